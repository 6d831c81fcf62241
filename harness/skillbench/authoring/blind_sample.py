"""Draws judged results from a run, for a person to label."""

import random
from collections.abc import Iterator

from skillbench.core.experiment import Experiment
from skillbench.core.prompts import images_of, message_of
from skillbench.core.records import Records
from skillbench.core.suite import JudgedAssertion
from skillbench.graders.evidence import answer_with_work

Row = tuple[str, str, JudgedAssertion]  # prompt, answer and claim, as the judge saw them


def blind_sample(experiment: Experiment, records: Records, size: int, seed: int) -> list[Row]:
    """In random order, and with no trace of the arm or of the judge's verdict."""
    rows = list(dict.fromkeys(_judged(experiment, records)))
    return random.Random(seed).sample(rows, min(size, len(rows)))


def _judged(experiment: Experiment, records: Records) -> Iterator[Row]:
    for slot in sorted(records.trials):
        trial, sheet = records.trials[slot], records.sheet(slot)
        case = experiment.studies[slot.study].suite.cases[slot.case]
        if sheet is None or images_of(case.task):  # a table cannot show them
            continue
        grades, answer = {grade.assertion_id: grade for grade in sheet.grades}, trial.output
        if trial.work:
            outcomes = [(each.text, grades[each.id].reason) for each in case.checks if each.advisory]
            answer = answer_with_work(answer, trial.work, outcomes)
        for claim in case.claims:
            if isinstance(claim, JudgedAssertion) and grades[claim.id].passed is not None and answer.strip():
                yield message_of(case.task), answer, claim.model_copy(update={"id": ""})
