"""Which runs are made, and in what order."""

import sys
from dataclasses import dataclass, field, replace
from math import ceil
from statistics import median

from skillbench.load import limits
from tests.benchmarks.overhead.bench import Run, bench
from tests.benchmarks.overhead.tools import Skillbench, Tool
from tests.benchmarks.overhead.workload import Workload

W = Workload()
GROWTH = (1, 10, 100)


def _more_prompts(times: int) -> Workload:
    skills = ceil(W.prompts * times / limits.EVALS)
    return replace(W, prompts=W.prompts * times // skills, skills=skills)


SHAPES = {"more prompts": _more_prompts, "more skills": lambda times: replace(W, skills=times)}


@dataclass
class Figures:
    """One tool's. A measure that was not taken is absent."""

    tool: Tool
    rounds: dict[str, list[Run]] = field(default_factory=dict)  # "run", "rerun" and "help"
    sdks_in_rerun: set[str] | None = None
    tenfold: dict[str, Run] = field(default_factory=dict)  # by shape
    growth: dict[str, list[Run]] = field(default_factory=dict)  # by shape, then by GROWTH

    def typical(self, kind: str) -> Run:
        return Run(*map(median, zip(*self.rounds[kind], strict=True)))


def measure_w(everyone: list[Figures], rounds: int) -> None:
    """The tools take turns, so that a machine that slows down slows them all."""
    for number in range(rounds):
        for figures in everyone:
            with bench(figures.tool, W) as place:
                if number == 0 and isinstance(figures.tool, Skillbench):
                    _compile(figures.tool)
                for kind, measure in (("run", place.run), ("rerun", place.rerun), ("help", place.help)):
                    figures.rounds.setdefault(kind, []).append(_told(figures.tool, f"W, {kind}", measure()))
                    if number == 0 and kind != "help":
                        place.check_grades()
                if number == 0 and isinstance(figures.tool, Skillbench):
                    figures.sdks_in_rerun = place.sdks_imported()


def measure_tenfold(figures: Figures, shape: str) -> None:
    figures.tenfold[shape] = _checked_run(figures.tool, SHAPES[shape](10), f"10 x W, {shape}")


def measure_growth(figures: Figures, shape: str) -> None:
    figures.growth[shape] = [
        _checked_run(figures.tool, replace(SHAPES[shape](times), latency=0), f"{times} x W, {shape}, no latency")
        for times in GROWTH
    ]


def _compile(tool: Tool) -> None:
    """A checkout may lack the bytecode that an installed package has."""
    with bench(tool, Workload(prompts=1, latency=0)) as place:
        place.run()


def _checked_run(tool: Tool, workload: Workload, label: str) -> Run:
    with bench(tool, workload) as place:
        run = _told(tool, label, place.run())
        place.check_grades()
    return run


def _told(tool: Tool, label: str, run: Run) -> Run:
    said = f"{run.wall:.2f} s, {run.cpu:.2f} s of CPU, {run.megabytes:.0f} MB, {run.calls} calls"
    print(f"{tool.name} ({tool.protocol}), {label}: {said}", file=sys.stderr)
    return run
