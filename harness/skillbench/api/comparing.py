"""Stored runs, side by side. It needs no key and calls no model."""

from collections.abc import Sequence
from pathlib import Path

from skillbench.analysis.comparison import comparisons_of
from skillbench.core.errors import SkillbenchError
from skillbench.core.scorecard import Comparison
from skillbench.store.runs import RunFolder


def compare_runs(runs: Sequence[str], reports_dir: Path) -> list[Comparison]:
    if len(runs) < 2:
        raise SkillbenchError("compare takes two runs or more. `skillbench list runs` shows them.")
    folders = [RunFolder.find(run, reports_dir) for run in runs]
    found = comparisons_of([(folder.experiment(), folder.records()) for folder in folders])
    if not found:
        raise SkillbenchError(
            "These runs have no case in common. Cases are paired only where the prompt, files and checks are the same."
        )
    return found
