"""report.md for a run that is no gate. Like the gate's, it fits a job summary or a pull-request comment."""

from collections.abc import Iterator, Sequence

from skillbench.render.presentation import Block, Presentation, Remark, Section, Table
from skillbench.render.reports.markdown import ROOM, alerts, fitting, foot, size
from skillbench.render.reports.markdown_text import html_text, paragraph, prose, text

_ROWS_SHOWN = 100
_TRIALS_NAMED = 3
_MARKS = {"good": "✅ ", "bad": "❌ ", "neutral": ""}
_OMISSION = "To fit a comment, this leaves out some details. `report.html` has more.\n"


def scorecard_markdown(shown: Presentation) -> str:
    plan = shown.experiment
    opening = [f"## skillbench: {text(shown.title, 120)}", _MARKS[shown.tone] + paragraph(shown.headline, 1500)]
    if shown.gate_failure and shown.gate_failure not in shown.headline:
        opening.append(f"> **The gate failed.** {prose(shown.gate_failure)}")
    head = "".join(f"{block}\n\n" for block in (*opening, *alerts(shown.stop, shown.notes, plan.problems)))
    end = foot(plan, shown.calls, shown.standings.cost_usd)
    room, is_whole = ROOM - size([head, end]), True
    written = [""] * len(shown.sections)
    for at, section in sorted(enumerate(shown.sections), key=lambda pair: pair[1].is_detail):
        written[at], fits = _section(section, room)
        room, is_whole = room - size([written[at]]), is_whole and fits
    return "".join([head, *written, "" if is_whole else _OMISSION, end])


def _section(section: Section, room: int) -> tuple[str, bool]:
    """As much as fits in `room` bytes, and whether that is all of it."""
    title = text(section.title, 120)
    start, end = f"### {title}\n\n" if title else "", ""
    if section.is_detail:
        start, end = f"<details><summary>{html_text(section.title, 120) or 'Details'}</summary>\n\n", "</details>\n\n"
    parts = [part for block in section.blocks for part in _parts(block)]
    kept = fitting(parts, room - size([start, end, "\n"]))
    return (f"{start}{''.join(kept).rstrip()}\n\n{end}" if kept else ""), len(kept) == len(parts)


def _parts(block: Block) -> Iterator[str]:
    """The text can end after any of them. Plots have none."""
    if isinstance(block, str):
        yield f"{paragraph(block, 2000)}\n\n"
    elif isinstance(block, Remark):
        label = text(block.label, 120)
        yield f"**{label or 'Note'}:** {prose(block.text, 1000)}{_trials(block)}\n\n"
    elif isinstance(block, Table):
        rule = "|".join("--:" if each.startswith(">") else ":--" for each in block.headers)
        yield f"{_row([each.removeprefix('>') for each in block.headers])}|{rule}|\n"
        yield from map(_row, block.rows[:_ROWS_SHOWN])
        hidden = len(block.rows) - _ROWS_SHOWN
        yield f"| and {hidden:,} more |\n\n" if hidden > 0 else "\n"


def _row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(text(each, 600) for each in cells)} |\n"


def _trials(remark: Remark) -> str:
    names, more = (
        ", ".join(text(slot.name) for slot in remark.trials[:_TRIALS_NAMED]),
        len(remark.trials) - _TRIALS_NAMED,
    )
    return f" Trials: {names}{f' and {more:,} more' * (more > 0)}." if names else ""
