"""What `validate` prints."""

from collections.abc import Iterator, Sequence

from rich.console import Console
from rich.segment import Segment, Segments
from rich.style import Style

from skillbench.core.skill import Skill
from skillbench.core.suite import (
    AgentAssertion,
    Assertion,
    Case,
    CommandAssertion,
    FileAssertion,
    Overlay,
    RubricAssertion,
    TextAssertion,
    TraceAssertion,
)
from skillbench.core.text import count, shorten
from skillbench.render.safe import terminal_text

_STYLES = {"ok": Style(color="green"), "warning": Style(color="yellow"), "error": Style(color="red", bold=True)}
_NOUNS = {"skill": "eval", "tasks": "task", "scenarios": "scenario"}
_LABEL_WIDTH = len("warning ")

Line = tuple[int, str, str]  # depth, label, text


def print_validation(console: Console, skills: Sequence[Skill], kinds: Sequence[str], verbose: bool = False) -> None:
    """Lines are never wrapped, so that editors and CI can follow `file:line:column`."""
    lines = [line for skill, kind in zip(skills, kinds, strict=True) for line in _skill(skill, _NOUNS[kind], verbose)]
    segments = [segment for line in lines for segment in _segments(line)]
    console.print(
        Segments([*segments, Segment.line(), Segment(_summary(skills, kinds)), Segment.line()]), soft_wrap=True
    )


def _segments(line: Line) -> Iterator[Segment]:
    depth, label, text = line
    yield Segment("  " * depth)
    yield Segment(f"{label} ".ljust(_LABEL_WIDTH), _STYLES.get(label))
    yield Segment(terminal_text(" ".join(text.splitlines())))
    yield Segment.line()


def _skill(skill: Skill, noun: str, verbose: bool) -> Iterator[Line]:
    counts = f"{count(skill.evals, noun)}, {count(skill.assertions, 'assertion')}"
    yield 0, "error" if skill.errors else "ok", f"{skill.name}: {counts}"
    yield from ((1, problem.level, str(problem)) for problem in skill.problems)
    yield from ((1, "note", note) for note in (skill.suite.notes if skill.suite else ()))
    if verbose and skill.overlay:
        yield from _overlay(skill.overlay)
    for case in skill.suite.cases if verbose and skill.suite else ():
        yield from _case(case, noun)


def _overlay(overlay: Overlay) -> Iterator[Line]:
    yield 1, "skill", f"{count(len(overlay.text), 'character')} in the system prompt"
    yield from ((2, "with", name) for name in ("SKILL.md", *overlay.included))
    yield from ((2, "without", f"{file.path} ({file.reason})") for file in overlay.omitted)


def _case(case: Case, noun: str) -> Iterator[Line]:
    facts = [case.difficulty, case.category, "" if case.weight == 1 else f"importance {case.weight:g}"]
    facts += [] if case.budget_usd is None else [f"budget ${case.budget_usd:g}"]
    yield 1, noun, str(case.id) + (f" ({', '.join(filter(None, facts))})" if any(facts) else "")
    yield from ((2, "input", f"{fixture.name} ({fixture.kind})") for fixture in case.task.fixtures)
    for label, files in (("starts", case.task.files), ("grading", case.grading)):
        if files:
            yield 2, label, f"with {count(len(files), 'file')}: {shorten(', '.join(file.name for file in files), 200)}"
    if case.task.setup:
        yield 2, "setup", shorten(case.task.setup, 200)
    if case.task.tools:
        yield 2, "tools", ", ".join(tool.name for tool in case.task.tools)
    for each in case.assertions:
        yield 2, "skipped" if isinstance(each, AgentAssertion) else each.kind, f"{each.id}: {_grading(each)}"


def _grading(assertion: Assertion) -> str:
    if isinstance(assertion, TextAssertion):
        return _matching(assertion)
    if isinstance(assertion, RubricAssertion):
        dimensions = ", ".join(dimension.name for dimension in assertion.dimensions)
        return f"{assertion.text} (passes at {assertion.threshold:g} of {assertion.scale} on {dimensions})"
    if isinstance(assertion, CommandAssertion):
        output = f", and its output {_matching(assertion.output)}" if assertion.output else ""
        return f"`{assertion.command}` exits {assertion.exit_code} within {assertion.seconds:g} s{output}"
    if isinstance(assertion, FileAssertion):
        state = _matching(assertion.content) if assertion.content else f"is {assertion.expect}"
        return f"{' and '.join(assertion.paths)} {state}"
    return _tracing(assertion) if isinstance(assertion, TraceAssertion) else assertion.text


def _matching(assertion: TextAssertion) -> str:
    operands = ", ".join(f'"{operand}"' for operand in assertion.operands)
    if assertion.is_pattern:
        return f"matches {assertion.require} of {operands}{', line by line' if assertion.by_line else ''}"
    return f"contains {assertion.require} of {operands}{', case-sensitive' if assertion.case_sensitive else ''}"


def _tracing(assertion: TraceAssertion) -> str:
    match = _matching(assertion.match) if assertion.match else ""
    if not assertion.tool:
        return f"the transcript {match}"
    return (
        f"{assertion.tool} is {'called' if assertion.used else 'never called'}{match and f' with input that {match}'}"
    )


def _summary(skills: Sequence[Skill], kinds: Sequence[str]) -> str:
    levels = [problem.level for skill in skills for problem in skill.problems]
    totals = ", ".join(count(levels.count(level), level) for level in ("error", "warning"))
    return f"{count(len(skills), 'skill' if set(kinds) <= {'skill'} else 'suite')}: {totals}."
