"""A skill, or a suite of tasks or scenarios, as the reader found it."""

from pathlib import Path

from skillbench.core.base import Frozen
from skillbench.core.suite import Overlay, Problem, Suite


class Skill(Frozen):
    """Whenever no problem is an error, `suite` is there, and for a skill so is `overlay`."""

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
