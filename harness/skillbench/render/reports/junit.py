"""junit.xml: one test case for each skill's gate. Findings about single assertions never fail it."""

from collections.abc import Iterator

from skillbench.core.report import RunReport
from skillbench.render import figures
from skillbench.render.reports.gates import Gate, Status, gates_of
from skillbench.render.reports.templating import render

_ELEMENTS: dict[Status, str | None] = {
    "broken": "error",
    "incomplete": "error",
    "blocked": "failure",
    "expected": "skipped",
    "passed": None,
}


def junit_xml(report: RunReport) -> str:
    gates = gates_of(report)
    names = [gate.name for gate in gates]
    names = [
        name if names.count(name) == 1 else f"{name} ({gate.path})" for name, gate in zip(names, gates, strict=True)
    ]
    cases = [
        {
            # CI servers merge test cases that share a name.
            "name": name if names.count(name) == 1 else f"{name} {number}",
            "gate": gate,
            "element": _ELEMENTS[gate.status],
            "details": "\n".join(_details(gate, report)),
        }
        for number, (name, gate) in enumerate(zip(names, gates, strict=True), 1)
    ]
    return render("junit.xml", plan=report.experiment, cases=cases, elements=[case["element"] for case in cases])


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
    if report.verdict.advice:
        yield f"Next: {report.verdict.advice}"
    for gap in report.gaps:
        yield f"Ungraded: {gap.results} in the {report.arms[gap.arm].name} arm, {gap.failure.policy.label}."
    for each in report.assertions:
        if each.pattern != "unclear":
            yield f"Assertion {each.assertion.id}: {each.pattern}."
    yield from (f"Note: {note}" for note in report.notes)
