"""Hands each of a trial's assertions to its grader, as far as the trial's failure mode allows."""

from collections.abc import Sequence
from datetime import datetime

from skillbench.core.experiment import Panel
from skillbench.core.records import Charge, Grade, GradeSheet, Trial
from skillbench.core.suite import Case, TextAssertion
from skillbench.engine.judging import Judging
from skillbench.graders.text import TextGrader


class Grading:
    def __init__(self, panel: Panel, judging: Judging) -> None:
        self._panel = panel
        self._judging = judging
        self._text_grader = TextGrader()

    async def sheet(
        self, case: Case, trial: Trial, earlier_charges: Sequence[Charge] = (), since: datetime | None = None
    ) -> GradeSheet:
        gradable, charges = trial.failure.policy.grade, list(earlier_charges)
        grades: dict[str, Grade] = {}
        if gradable != "none":
            for each in case.assertions:
                if isinstance(each, TextAssertion):
                    grades[each.id] = self._text_grader.grade(each, trial.output, is_whole=gradable == "all")
        if gradable == "all" and case.claims:
            judged = await self._judging.grade(self._panel, case.task, trial.output, case.claims, charges, since)
            grades.update((grade.assertion_id, grade) for grade in judged)
        return GradeSheet(
            slot=trial.slot,
            trial_created_at=trial.created_at,
            grades=tuple(
                grades.get(each.id) or Grade(assertion_id=each.id, failure=trial.failure, reason=trial.detail)
                for each in case.assertions
            ),
            charges=tuple(charges),
        )
