"""Draws judged results from a run, for a person to label."""

import random

from skillbench.core.prompts import images_of, message_of
from skillbench.core.report import RunReport
from skillbench.core.suite import JudgedAssertion


def blind_sample(report: RunReport, size: int, seed: int) -> list[tuple[str, str, JudgedAssertion]]:
    """Prompt, answer and claim, in random order and with no trace of the arm or of the judge's verdict."""
    judged = dict.fromkeys(
        (message_of(case.case.task), answer.trial.output, claim.model_copy(update={"id": ""}))
        for study in report.studies
        for case in study.cases
        if not images_of(case.case.task)  # a table cannot show them
        for answers in case.answers.values()
        for answer in answers
        for claim, grade in zip(case.case.assertions, answer.grades, strict=True)
        if isinstance(claim, JudgedAssertion) and grade.passed is not None
    )
    return random.Random(seed).sample(list(judged), min(size, len(judged)))
