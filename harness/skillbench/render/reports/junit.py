"""junit.xml: one test case for each gate of each skill. Findings about single assertions never fail it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from skillbench.core.experiment import Experiment
from skillbench.core.report import RunReport
from skillbench.render import figures
from skillbench.render.reports.gates import Gate, Status, gates_of
from skillbench.render.reports.provenance import agent_sentence
from skillbench.render.reports.templating import render

_ELEMENTS: dict[Status, str | None] = {
    "broken": "error",
    "incomplete": "error",
    "blocked": "failure",
    "expected": "skipped",
    "passed": None,
}


@dataclass(frozen=True)
class Check:
    """One test case."""

    name: str
    element: str | None = None  # None for a pass
    kind: str = ""
    message: str = ""
    details: str = ""
    output: str = ""
    seconds: float = 0


def junit_of(plan: Experiment, suites: Sequence[tuple[str, Sequence[Check]]]) -> str:
    names = _distinct([name for name, _ in suites])
    renamed = [
        [replace(check, name=name) for check, name in zip(checks, _distinct([c.name for c in checks]), strict=True)]
        for _, checks in suites
    ]
    return render("junit.xml", plan=plan, suites=list(zip(names, renamed, strict=True)))


def junit_xml(report: RunReport) -> str:
    gates = gates_of(report)
    uses = Counter(gate.title for gate in gates)
    checks = [
        _check(gate.title if uses[gate.title] == 1 else f"{gate.title} ({gate.path})", gate, report) for gate in gates
    ]
    return junit_of(report.experiment, [("skillbench", checks)])


def _distinct(names: Sequence[str]) -> list[str]:
    """CI servers merge test cases that share a name."""
    uses = Counter(names)
    return [name if uses[name] == 1 else f"{name} {number}" for number, name in enumerate(names, 1)]


def _check(name: str, gate: Gate, run: RunReport) -> Check:
    details, message = "\n".join(_details(gate, run)), gate.problems[0] if gate.problems else gate.reason
    if gate.status == "expected":
        message = f"Expected not to pass. {message}"
    return Check(name, _ELEMENTS[gate.status], gate.outcome, message, details, details)


def _details(gate: Gate, run: RunReport) -> Iterator[str]:
    yield f"{gate.decision}: {gate.outcome}. {gate.reason}"
    yield from (f"Error: {problem}" for problem in gate.problems)
    if not (report := gate.report):
        return
    if run.stop and gate.status == "incomplete":
        yield f"Stopped: {run.stop.message}"
    if gate.interval:
        interval = f"{figures.confidence(report)} interval {figures.span(gate.interval)}"
        yield f"Delta {figures.points(gate.delta)} points, {interval}."
    if agent := agent_sentence(report.study):
        yield agent
    if report.verdict.advice:
        yield f"Next: {report.verdict.advice}"
    for gap in report.gaps:
        yield f"Ungraded: {gap.results} in the {report.arms[gap.arm].name} arm, {gap.failure.policy.label}."
    for each in report.assertions:
        if each.pattern != "unclear":
            yield f"Assertion {each.assertion.id}: {each.pattern}."
    yield from (f"Note: {note}" for note in (*report.notes, *run.notes))
