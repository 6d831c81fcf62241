"""What `validate` prints."""

from collections.abc import Iterator, Sequence

from rich.console import Console
from rich.segment import Segment, Segments
from rich.style import Style

from skillbench.core.skill import Skill
from skillbench.core.suite import AgentAssertion, Assertion, Case, Overlay, RubricAssertion, TextAssertion
from skillbench.core.text import count
from skillbench.render.safe import terminal_text

_STYLES = {"ok": Style(color="green"), "warning": Style(color="yellow"), "error": Style(color="red", bold=True)}
_LABEL_WIDTH = len("warning ")

Line = tuple[int, str, str]  # depth, label, text


def print_validation(console: Console, skills: Sequence[Skill], verbose: bool = False) -> None:
    """Lines are never wrapped, so that editors and CI can follow `file:line:column`."""
    lines = [line for skill in skills for line in _skill(skill, verbose)]
    segments = [segment for line in lines for segment in _segments(line)]
    console.print(Segments([*segments, Segment.line(), Segment(_summary(skills)), Segment.line()]), soft_wrap=True)


def _segments(line: Line) -> Iterator[Segment]:
    depth, label, text = line
    yield Segment("  " * depth)
    yield Segment(f"{label} ".ljust(_LABEL_WIDTH), _STYLES.get(label))
    yield Segment(terminal_text(" ".join(text.splitlines())))
    yield Segment.line()


def _skill(skill: Skill, verbose: bool) -> Iterator[Line]:
    counts = f"{count(skill.evals, 'eval')}, {count(skill.assertions, 'assertion')}"
    yield 0, "error" if skill.errors else "ok", f"{skill.name}: {counts}"
    yield from ((1, problem.level, str(problem)) for problem in skill.problems)
    yield from ((1, "note", note) for note in (skill.suite.notes if skill.suite else ()))
    if verbose and skill.overlay:
        yield from _overlay(skill.overlay)
    for case in skill.suite.cases if verbose and skill.suite else ():
        yield from _case(case)


def _overlay(overlay: Overlay) -> Iterator[Line]:
    yield 1, "skill", f"{count(len(overlay.text), 'character')} in the system prompt"
    yield from ((2, "with", name) for name in ("SKILL.md", *overlay.included))
    yield from ((2, "without", f"{file.path} ({file.reason})") for file in overlay.omitted)


def _case(case: Case) -> Iterator[Line]:
    yield 1, "eval", str(case.id) + ("" if case.weight == 1 else f" (importance {case.weight:g})")
    yield from ((2, "file", f"{fixture.name} ({fixture.kind})") for fixture in case.task.fixtures)
    yield from ((2, each.kind, f"{each.id}: {_grading(each)}") for each in case.assertions)


def _grading(assertion: Assertion) -> str:
    if isinstance(assertion, TextAssertion):
        operands = ", ".join(f'"{operand}"' for operand in assertion.operands)
        if assertion.is_pattern:
            return f"matches {assertion.require} of {operands}{', line by line' if assertion.by_line else ''}"
        return f"contains {assertion.require} of {operands}{', case-sensitive' if assertion.case_sensitive else ''}"
    if isinstance(assertion, RubricAssertion):
        dimensions = ", ".join(dimension.name for dimension in assertion.dimensions)
        return f"{assertion.text} (passes at {assertion.threshold:g} of {assertion.scale} on {dimensions})"
    if isinstance(assertion, AgentAssertion):
        return f"{assertion.text} (needs an agent's {assertion.needs})"
    return assertion.text


def _summary(skills: Sequence[Skill]) -> str:
    levels = [problem.level for skill in skills for problem in skill.problems]
    totals = ", ".join(count(levels.count(level), level) for level in ("error", "warning"))
    return f"{count(len(skills), 'skill')}: {totals}."
