"""The arms of several runs, on only the cases that all of them answered."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from skillbench.analysis.answers import Ledger
from skillbench.analysis.scorecard import arm_score, repeats_of
from skillbench.analysis.success import ALPHA, lead_of, success_cells
from skillbench.core.base import digest
from skillbench.core.experiment import Arm, Experiment, Study
from skillbench.core.records import Records
from skillbench.core.report import CaseReport
from skillbench.core.scorecard import Comparison, Entry
from skillbench.core.suite import Case


@dataclass(frozen=True)
class _Answered:
    run: int
    experiment: Experiment
    study: Study
    cases: dict[str, CaseReport]  # by content, so that an edited case matches nothing


def comparisons_of(runs: Sequence[tuple[Experiment, Records]]) -> list[Comparison]:
    """One for each suite of the first run that has cases in all the others."""
    studies = [each for number, run in enumerate(runs) for each in _answered(number, *run)]
    found, taken = [], set[int]()
    for first in (each for each in studies if each.run == 0):
        group = [each for each in studies if id(each) not in taken and not each.cases.keys().isdisjoint(first.cases)]
        shared = [key for key in first.cases if all(key in each.cases for each in group)]
        if shared and len({each.run for each in group}) == len(runs):
            taken.update(map(id, group))
            found.append(_comparison(group, shared))
    return found


def _answered(number: int, experiment: Experiment, records: Records) -> Iterator[_Answered]:
    ledger = Ledger(experiment, records)
    for position, study in enumerate(experiment.studies):
        cases: dict[str, CaseReport] = {}
        for each in ledger.cases(position, repeats_of(study)):
            key = _content(each.case)
            while key in cases:  # duplicates pair off in order
                key += "+"
            if all(each.answers.values()):
                cases[key] = each
        yield _Answered(number, experiment, study, cases)


def _content(case: Case) -> str:
    asked = sorted(
        digest(each.kind, each.model_copy(update={"id": ""})) for each in case.assertions if not each.advisory
    )
    return digest(case.task, case.grading, asked)


def _comparison(group: Sequence[_Answered], shared: Sequence[str]) -> Comparison:
    columns = [(each, arm, _weighted(each, group[0], shared)) for each in group for arm in each.study.arms]
    _, first_arm, first_cases = columns[0]
    weights, alpha = [each.case.weight for each in first_cases], ALPHA / (len(columns) - 1)
    reference, first_trials = success_cells(first_cases, first_arm.id), _trials(first_cases, first_arm)
    entries = tuple(
        Entry(
            each.experiment.run_id,
            each.study,
            arm_score(arm, cases),
            lead_of(success_cells(cases, arm.id), reference, weights, alpha) if at else None,
            shared_trials=len(first_trials & _trials(cases, arm)) if at else 0,
        )
        for at, (each, arm, cases) in enumerate(columns)
    )
    paired = [{each.cases[key].case.id for key in shared} for each in group]
    left_out = [
        case.id
        for each, ids in zip(group, paired, strict=True)
        for case in each.study.suite.cases
        if case.id not in ids
    ]
    judges = {each.experiment.panel.name for each in group if any(case.case.claims for case in first_cases)}
    return Comparison(
        tuple(each.case for each in first_cases), entries, tuple(dict.fromkeys(left_out)), len(judges) > 1
    )


def _weighted(answered: _Answered, first: _Answered, shared: Sequence[str]) -> list[CaseReport]:
    """With the first run's weights, or an edited `importance` would pass for a difference between the arms."""
    pairs = ((answered.cases[key], first.cases[key].case.weight) for key in shared)
    return [replace(each, case=each.case.model_copy(update={"weight": weight})) for each, weight in pairs]


def _trials(cases: Sequence[CaseReport], arm: Arm) -> set[tuple[str, str]]:
    return {(answer.trial.key, answer.trial.run_id) for each in cases for answer in each.answers[arm.id]}
