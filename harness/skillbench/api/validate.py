"""Read and lint skills, tasks and scenarios. No model is called and no key is needed."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from skillbench.core.base import FORMAT
from skillbench.core.errors import ExitCode
from skillbench.core.skill import Skill
from skillbench.load.paths import shown
from skillbench.load.suites import find_suites, kind_of, read_suite

AnyPath = str | PathLike[str]

_SKILLS_WORTH_A_PROCESS = 100
_MOST_PROCESSES = 8


@dataclass(frozen=True)
class Validation:
    skills: tuple[Skill, ...]
    paths: tuple[Path, ...]  # of each: a scenario file is not its folder
    kinds: tuple[str, ...]  # known even where an error leaves no suite

    @property
    def exit_code(self) -> ExitCode:
        return ExitCode.BAD_INPUT if any(skill.errors for skill in self.skills) else ExitCode.PASSED

    def to_dict(self) -> dict[str, Any]:
        """The document that `validate --json` prints."""
        return {"format": FORMAT, "skills": list(map(_describe, self.skills, self.paths))}


def validate(
    paths: AnyPath | Sequence[AnyPath] = (), *, skill: str | Sequence[str] | None = None, strict: bool = False
) -> Validation:
    """Check the skills, tasks or scenarios at these paths, or the skills under skills/ and .claude/skills/.

    What is wrong with a skill is among its problems; `strict` makes every warning an error.
    Raises `SkillbenchError` only where there is nothing to check.
    """
    places = [Path(paths)] if isinstance(paths, str | PathLike) else [Path(path) for path in paths]
    names = [skill] if isinstance(skill, str) else skill or ()
    found = find_suites(places, names, Path.cwd())
    skills = _read_all(found)
    checked = tuple(map(_without_leniency, skills) if strict else skills)
    return Validation(checked, tuple(found), tuple(map(kind_of, found)))


def _read_all(folders: list[Path]) -> list[Skill]:
    """A registry's worth of skills is shared among the cores."""
    read_and_lint = partial(read_suite, lints=True)
    workers = min(os.cpu_count() or 1, len(folders) // _SKILLS_WORTH_A_PROCESS, _MOST_PROCESSES)
    if workers > 1:
        from concurrent.futures import ProcessPoolExecutor

        with suppress(OSError, NotImplementedError), ProcessPoolExecutor(workers) as pool:  # sandboxes may forbid it
            return list(pool.map(read_and_lint, folders, chunksize=25))
    return list(map(read_and_lint, folders))


def _without_leniency(skill: Skill) -> Skill:
    problems = tuple(problem.model_copy(update={"level": "error"}) for problem in skill.problems)
    return skill.model_copy(update={"problems": problems})


def _describe(skill: Skill, path: Path) -> dict[str, Any]:
    return {
        "skill_name": skill.name,
        "path": shown(path),
        "evals": skill.evals,
        "assertions": skill.assertions,
        "problems": [problem.model_dump() | {"message": str(problem)} for problem in skill.problems],
        "notes": list(skill.suite.notes) if skill.suite else [],
    }
