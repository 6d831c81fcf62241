"""report.md, which always fits a pull-request comment. Details give way first, then the rows of passing skills."""

from collections.abc import Iterable, Iterator, Sequence

from skillbench.core.experiment import ROLES
from skillbench.core.report import AssertionReport, RunReport, StudyReport, Tally
from skillbench.core.text import count
from skillbench.render import figures
from skillbench.render.reports.gates import (
    STATUS_NAMES,
    Gate,
    Status,
    gates_of,
    run_title,
    status_counts,
)
from skillbench.render.reports.grid import by_concern
from skillbench.render.reports.markdown_text import prose, text

# GitHub allows 65,536 characters. Bytes are never fewer, and the rest is left to whoever posts the comment.
MOST_BYTES = 60_000
_KEPT_FOR_OMISSIONS = 300
_ASSERTIONS_SHOWN = 15
_REMARKS_SHOWN = 6
_MARKS: dict[Status, str] = {"broken": "❌", "incomplete": "⚠️", "blocked": "❌", "expected": "➖", "passed": "✅"}
_TABLE_HEAD = "| Skill | Verdict | Delta | Interval | Pass rate | Answers |\n|:--|:--|--:|--:|--:|--:|\n"


def markdown(report: RunReport) -> str:
    gates = gates_of(report)
    head, foot = "".join(f"{block}\n\n" for block in _head(report, gates)) + _TABLE_HEAD, _foot(report)
    room = MOST_BYTES - _KEPT_FOR_OMISSIONS - _size([head, foot])
    rows = _fitting(map(_row, gates), room)
    room -= _size(rows)
    sections = _fitting((_section(gate, in_full=False) for gate in gates), room)
    room -= _size(sections)
    for at, brief in enumerate(sections):
        full = _section(gates[at], in_full=True)
        if (growth := _size([full]) - _size([brief])) > room:
            break
        sections[at], room = full, room - growth
    else:
        if len(sections) == len(gates):
            return "".join([head, *rows, *sections, foot])
    missing = f" and {count(len(gates) - len(rows), 'more skill')}" if len(rows) < len(gates) else ""
    omission = f"\nTo fit a comment, this leaves out some details{missing}. `report.html` has everything.\n"
    return "".join([head, *rows, *sections, omission, foot])


def _size(parts: Iterable[str]) -> int:
    return sum(len(part.encode()) for part in parts)


def _fitting(parts: Iterable[str], room: int) -> list[str]:
    kept = []
    for part in parts:
        room -= _size([part])
        if room < 0:
            break
        kept.append(part)
    return kept


def _head(report: RunReport, gates: Sequence[Gate]) -> Iterator[str]:
    yield f"## skillbench: {text(run_title(gates), 120)}"
    if len(gates) > 1:
        yield " · ".join(
            f"{_MARKS[key]} {number:,} {STATUS_NAMES[key]}" for key, number in status_counts(gates).items()
        )
    if report.stop:
        yield f"> **The run stopped.** {prose(report.stop.message)}"
    if report.notes:
        yield "\n".join(_remarks("Note", report.notes))


def _foot(report: RunReport) -> str:
    run = f"Run {text(report.experiment.run_id)} made {count(report.calls, 'call')}"
    cost = figures.dollars(report.cost_usd).replace("$", "\\$")
    scope = "Deltas are in points of pass rate, on these prompts."
    return f"\n<sub>{scope} {text(figures.cast(report.experiment))} {run}; cost {cost}.</sub>\n"


def _row(gate: Gate) -> str:
    cells = [text(gate.name, 64), f"{_MARKS[gate.status]} **{gate.decision}**: {gate.outcome}", "", "", "", ""]
    if gate.status == "expected":
        cells[1] += " (expected)"
    if report := gate.report:
        found = report.estimate
        if report.study.skipped:
            cells[1] += f" ({count(len(report.study.skipped), 'assertion')} skipped)"
        cells[2:] = [
            figures.points(gate.delta),
            figures.span(gate.interval) if gate.interval else "none",
            f"{figures.percent(found.baseline_pass_rate)} → {figures.percent(found.pass_rate)}",
            f"{report.trials:,}" + (f" ({count(report.ungraded, 'result')} ungraded)" if report.ungraded else ""),
        ]
    return f"| {' | '.join(cells)} |\n"


def _section(gate: Gate, *, in_full: bool) -> str:
    blocks = [f"{_MARKS[gate.status]} **Skill {text(gate.name, 64) or 'without a name'}:** {prose(gate.reason)}"]
    if gate.problems:
        blocks.append("\n".join(_remarks("Error", gate.problems)))
    if (report := gate.report) and report.verdict.advice:
        blocks[0] += f" **Next:** {prose(report.verdict.advice)}"
    if report and report.trials and in_full:
        blocks += ["<details><summary>Assertions, cost and notes</summary>", *_details(report), "</details>"]
    return "".join(f"\n{block}\n" for block in blocks)


def _details(report: StudyReport) -> Iterator[str]:
    names = [text(report.arms[role].name.capitalize()) for role in ROLES]
    shown = by_concern(report.assertions)[:_ASSERTIONS_SHOWN]
    table = [f"| Assertion | {' | '.join(names)} | Finding |", "|:--|--:|--:|:--|", *map(_assertion_row, shown)]
    if hidden := len(report.assertions) - len(shown):
        table.append(f"| and {hidden:,} more | | | |")
    yield "\n".join(table)

    added, lines = report.overhead, []
    if report.looks:
        lines.append(f"- The interval's confidence is {figures.confidence(report)}.")
    if report.prompts_like_these:
        lines.append(f"- For other prompts like these: {figures.span(report.prompts_like_these)} points.")
    lines.append(
        f"- Added to each answer: tokens {figures.tokens(added.tokens, signed=True)}, "
        f"time {figures.seconds(added.duration_ms, signed=True)}, "
        + f"cost {figures.dollars(added.cost_usd, signed=True)}.".replace("$", "\\$")
    )
    lines += [
        f"- Ungraded: {count(gap.results, 'result')} in the {text(report.arms[gap.arm].name)} arm, "
        f"{gap.failure.policy.label} ({text(gap.example, 160)})"
        for gap in report.gaps
    ]
    yield "\n".join([*lines, *_remarks("Note", report.notes), *_remarks("Hint", report.hints)])


def _assertion_row(report: AssertionReport) -> str:
    tallies = " | ".join(_tally(report.tallies[role]) for role in ROLES)
    finding = "" if report.pattern == "unclear" else report.pattern
    return f"| {text(report.assertion.text or report.assertion.id, 100)} | {tallies} | {finding} |"


def _tally(tally: Tally) -> str:
    score = "" if tally.mean_score is None else f" (score {tally.mean_score:.1f})"
    return f"{tally.passed}/{tally.graded}{score}" if tally.graded else "no data"


def _remarks(label: str, remarks: Sequence[str]) -> Iterator[str]:
    yield from (f"- {label}: {prose(remark, 400)}" for remark in remarks[:_REMARKS_SHOWN])
    if len(remarks) > _REMARKS_SHOWN:
        yield f"- and {len(remarks) - _REMARKS_SHOWN:,} more"
