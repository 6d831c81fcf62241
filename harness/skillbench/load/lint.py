"""The pre-flight check: what would let a run go ahead, and make its verdict worth less."""

from pathlib import Path

from skillbench.core.skill import Skill
from skillbench.load.lint_evals import lint_evals
from skillbench.load.lint_skill import lint_skill
from skillbench.load.reader import read


def read_and_lint(folder: Path) -> Skill:
    """What `read_skill` gives, with lint's warnings among its problems, in the order of the files."""
    reading = read(folder)
    problems = list(reading.skill.problems)
    if reading.text:
        problems += lint_skill(reading.text, reading.skill.name)
    if reading.evals:
        lint_evals(reading.evals, reading.names)
        problems += reading.evals.root.findings.problems
    ordered = sorted(dict.fromkeys(problems), key=lambda each: (each.file, each.line or 0, each.column or 0))
    return reading.skill.model_copy(update={"problems": tuple(ordered)})
