"""The figures against their targets, as Markdown."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from tests.benchmarks.overhead.bench import Run
from tests.benchmarks.overhead.measuring import GROWTH, SHAPES, Figures, W
from tests.benchmarks.overhead.tools import Promptfoo, Skillbench
from tests.benchmarks.overhead.workload import IN_FLIGHT

CALLS = 2 * W.answers
IDEAL_TENFOLD_SECONDS = 10 * CALLS * W.latency / IN_FLIGHT
MOST_OVER_IDEAL = 1.2
MOST_TENFOLD_MEGABYTES = 200
MOST_SLOWING = 1.2
MOST_HUNDREDFOLD_MEGABYTES = 500
_SHARES_OF_PROMPTFOOS = (
    ("Wall time", "run", "wall", 0.5),
    ("CPU", "run", "cpu", 0.5),
    ("Cached rerun, CPU", "rerun", "cpu", 0.25),
    ("Start-up (`--help`), CPU", "help", "cpu", 0.15),
)


class Row(NamedTuple):
    label: str
    cells: list[str]
    target: str
    is_met: bool | None  # None where what it needs was not measured


def rows_of(everyone: Sequence[Figures]) -> list[Row]:
    """The first of `everyone` is skillbench, on the protocol that the peers spoke."""
    promptfoo = next((each for each in everyone if isinstance(each.tool, Promptfoo)), None)

    def row(label: str, target: str, cell: Callable[[Figures], tuple[str, bool | None] | None]) -> Row:
        found = [(each, cell(each)) for each in everyone]
        results = [both[1] for each, both in found if both and both[1] is not None and _is_ours(each)]
        return Row(label, [both[0] if both else "" for _, both in found], target, all(results) if results else None)

    rows = [row("Calls", str(CALLS), _calls)]
    for label, kind, measure, most in _SHARES_OF_PROMPTFOOS:
        rows.append(row(label, f"at most {most} of promptfoo's", _share(kind, measure, most, promptfoo)))
    rows.insert(-1, row("Cached rerun, SDKs imported", "none", _sdks))
    target = f"at most {MOST_OVER_IDEAL} × {IDEAL_TENFOLD_SECONDS:g} s; under {MOST_TENFOLD_MEGABYTES} MB"
    rows += [row(f"10 × W, {shape}", target, lambda each, at=shape: _tenfold(each.tenfold.get(at))) for shape in SHAPES]
    target = f"a call costs at most {MOST_SLOWING} × as much; under {MOST_HUNDREDFOLD_MEGABYTES} MB"
    rows += [
        row(f"100 × W, {shape}, no latency", target, lambda each, at=shape: _growth(each.growth.get(at)))
        for shape in SHAPES
    ]
    return [each for each in rows if any(each.cells)]


def markdown(headings: Sequence[str], rows: Sequence[Row]) -> Iterator[str]:
    yield f"| On W | {' | '.join(headings)} | Target | Result |"
    yield "|---" * (len(headings) + 3) + "|"
    for row in rows:
        result = {True: "met", False: "**missed**", None: "not compared"}[row.is_met]
        yield f"| {' | '.join([row.label, *row.cells, row.target, result])} |"


def _is_ours(figures: Figures) -> bool:
    return isinstance(figures.tool, Skillbench)


def _calls(figures: Figures) -> tuple[str, bool]:
    most = max(run.calls for run in figures.rounds["run"])
    return str(most), most <= CALLS


def _share(kind: str, measure: str, most: float, promptfoo: Figures | None) -> Callable:
    def cell(figures: Figures) -> tuple[str, bool | None]:
        seconds = getattr(figures.typical(kind), measure)
        if promptfoo is None or not _is_ours(figures):
            return f"{seconds:.2f} s", None
        share = seconds / getattr(promptfoo.typical(kind), measure)
        is_like_for_like = figures.tool.protocol == promptfoo.tool.protocol
        return f"{seconds:.2f} s ({share:.2f})", share <= most if is_like_for_like else None

    return cell


def _sdks(figures: Figures) -> tuple[str, bool] | None:
    sdks = figures.sdks_in_rerun
    return None if sdks is None else (", ".join(sorted(sdks)) or "none", not sdks)


def _tenfold(run: Run | None) -> tuple[str, bool] | None:
    if run is None:
        return None
    is_met = run.wall <= MOST_OVER_IDEAL * IDEAL_TENFOLD_SECONDS and run.megabytes < MOST_TENFOLD_MEGABYTES
    return f"{run.wall:.1f} s, {run.megabytes:.0f} MB", is_met


def _growth(runs: Sequence[Run] | None) -> tuple[str, bool] | None:
    """By the time that each further call adds, so that start-up cannot hide a curve."""
    if runs is None:
        return None
    early, late = (1000 * (more.wall - less.wall) / (more.calls - less.calls) for less, more in pairwise(runs))
    text = (
        f"{runs[-1].wall:.0f} s, {runs[-1].megabytes:.0f} MB; {late:.1f} ms a call, {early:.1f} up to {GROWTH[1]} × W"
    )
    return text, late <= MOST_SLOWING * early and runs[-1].megabytes < MOST_HUNDREDFOLD_MEGABYTES
