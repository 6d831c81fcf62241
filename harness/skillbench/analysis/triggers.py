"""How often a skill was loaded, on the prompts that call for it and on those that do not."""

from skillbench.analysis.interval import Score
from skillbench.analysis.success import rate_of, success_cells
from skillbench.core.scorecard import Loading, Rate, Scorecard
from skillbench.core.suite import TraceAssertion


def loadings_of(card: Scorecard) -> list[Loading]:
    """One for each arm."""
    wanted = tuple(
        any(isinstance(each, TraceAssertion) and each.used for each in at.case.assertions) for at in card.cases
    )
    found = []
    for score in card.arms:
        cells = [
            cell if is_wanted else [Score(each.failed, each.passed, each.ungraded) for each in cell]
            for cell, is_wanted in zip(success_cells(card.cases, score.arm.id), wanted, strict=True)
        ]
        rates = [
            _rate([cell for cell, each in zip(cells, wanted, strict=True) if each is side]) for side in (True, False)
        ]
        counts = tuple((sum(each.passed for each in cell), sum(not each.ungraded for each in cell)) for cell in cells)
        found.append(Loading(card, score, rates[0], rates[1], wanted, counts))
    return found


def _rate(cells: list[list[Score]]) -> Rate | None:
    return rate_of(cells, [1] * len(cells)) if cells else None
