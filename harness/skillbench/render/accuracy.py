"""How one agent did on tasks or scenarios."""

from collections.abc import Iterator
from pathlib import Path

from skillbench.core.scorecard import Scorecard, Standings
from skillbench.core.text import count
from skillbench.render import figures
from skillbench.render.presentation import Presentation, Remark, Section
from skillbench.render.standings import arms_table, cases_table, percent_span, remarks, standings_document, success_plot


def accuracy_presentation(standings: Standings, folder: Path) -> Presentation:
    cards = standings.scorecards
    return Presentation(
        title=", ".join(card.study.name for card in cards),
        headline=" ".join(sentence for card in cards for sentence in _sentences(card)),
        sections=tuple(section for card in cards for section in _sections(card, standings, folder)),
        document=standings_document(standings, folder, standings.exit_code),
        standings=standings,
        exit_code=standings.exit_code,
    )


def _sentences(card: Scorecard) -> Iterator[str]:
    cases = count(len(card.cases), card.study.suite.kind.removesuffix("s"))
    for score in card.arms:
        unsettled = sum(each.count(None) for each in score.successes)
        if score.success.value is None:
            yield f"{score.arm.name} has no pass rate: no trial could be graded in full."
        else:
            passed, span = figures.percent(score.success.value), percent_span(score.success.interval)
            trials = "graded trials" if unsettled else "trials"
            yield f"{score.arm.name} passed {passed} of its {trials} on {cases} (95% interval {span})."
        if unsettled:
            yield f"{unsettled} of {count(score.trials, 'trial')} neither passed nor failed."


def _sections(card: Scorecard, standings: Standings, folder: Path) -> Iterator[Section]:
    yield Section(card.study.name if len(standings.scorecards) > 1 else "", (success_plot(card), arms_table(card.arms)))
    yield Section("", (cases_table(card),), is_by_case=True)
    has_work = any(each.trial.work for case in card.cases for cell in case.answers.values() for each in cell)
    workspaces = [Remark("Workspaces", str(folder / "workspaces"))] * has_work
    if said := (*remarks(card, standings.experiment.run_id), *workspaces):
        yield Section("", said)
