"""Narrowing a suite, for --task and --difficulty."""

import re
from collections.abc import Iterable, Sequence

from skillbench.core.errors import SkillbenchError
from skillbench.core.suite import Case, Suite
from skillbench.core.text import did_you_mean, shorten
from skillbench.load.tasks import DIFFICULTIES, task_folder

_NUMBER = re.compile(r"^[0-9]+[-_]")


def select_cases(suite: Suite, ids: Sequence[str] = (), difficulties: Sequence[str] = ()) -> Suite:
    """The cases that have one of the names and one of the difficulties, in the suite's order."""
    cases = suite.cases
    if ids:
        wanted = {case.id for word in ids for case in _named(suite, str(word))}
        cases = tuple(case for case in cases if case.id in wanted)
    if levels := [word.lower() for word in _split(difficulties)]:
        known = dict.fromkeys((*DIFFICULTIES, *(case.difficulty for case in suite.cases if case.difficulty)))
        if unknown := next((level for level in levels if level not in known), None):
            advice = did_you_mean(unknown, known) or f" The difficulties are: {', '.join(known)}."
            raise SkillbenchError(f"There is no difficulty '{unknown}'.{advice}")
        cases = tuple(case for case in cases if case.difficulty in levels)
        if not cases:
            which = f"{_noun(suite)} of {suite.name}{' that was named' if ids else ''}"
            raise SkillbenchError(f"No {which} has the difficulty {' or '.join(levels)}.")
    return suite.model_copy(update={"cases": cases})


def _split(words: Iterable[str]) -> list[str]:
    return [part.strip() for word in words for part in word.split(",") if part.strip()]


def _noun(suite: Suite) -> str:
    return "eval" if suite.kind == "skill" else suite.kind.removesuffix("s")


def _names(suite: Suite, case: Case) -> list[str]:
    folder = task_folder(suite, case.id)
    names = [str(case.id), *([folder.name] if folder else [])]
    return [*names, *(_NUMBER.sub("", name) for name in names)] if suite.kind == "tasks" else names


def _named(suite: Suite, word: str) -> list[Case]:
    """An id wins over another task's folder name."""
    found = [case for case in suite.cases if str(case.id) == word]
    found = found or [case for case in suite.cases if word in _names(suite, case)]
    if found:
        return found
    if "," in word and (parts := _split([word])):
        return [case for part in parts for case in _named(suite, part)]
    nearest = did_you_mean(word, (name for case in suite.cases for name in _names(suite, case)))
    listing = f" It has: {shorten(', '.join(str(case.id) for case in suite.cases), 300)}."
    raise SkillbenchError(f"{suite.name} has no {_noun(suite)} '{word}'.{nearest or listing}")
