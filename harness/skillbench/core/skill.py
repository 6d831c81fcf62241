"""A skill as the reader found it."""

from pathlib import Path

from skillbench.core.base import Frozen
from skillbench.core.suite import Overlay, Problem, Suite


class Skill(Frozen):
    """`suite` and `overlay` are both there whenever no problem is an error."""

    name: str
    folder: Path
    suite: Suite | None
    overlay: Overlay | None
    evals: int = 0  # entries in the file's main list
    assertions: int = 0  # those written in the file
    problems: tuple[Problem, ...] = ()
    sources: tuple[Path, ...] = ()  # every file that the suite and the overlay were made from

    @property
    def errors(self) -> tuple[Problem, ...]:
        return tuple(problem for problem in self.problems if problem.level == "error")
