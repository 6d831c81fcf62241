"""Hands each of a trial's assertions to its grader, cheapest first, as far as the trial's failure mode allows."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from skillbench.core.experiment import Panel
from skillbench.core.failures import Failure
from skillbench.core.records import Charge, Grade, GradeSheet, Trial
from skillbench.core.suite import Case, TextAssertion, TraceAssertion
from skillbench.core.text import is_blank
from skillbench.core.work import Transcript
from skillbench.engine.inspecting import Inspecting
from skillbench.engine.judging import Judging
from skillbench.graders.evidence import answer_with_work
from skillbench.graders.text import TextGrader
from skillbench.graders.trace import grade_trace


class Grading:
    def __init__(self, panel: Panel, judging: Judging, inspecting: Inspecting) -> None:
        self._panel = panel
        self._judging = judging
        self._inspecting = inspecting
        self._text_grader = TextGrader()

    async def sheet(
        self, case: Case, trial: Trial, earlier_charges: Sequence[Charge] = (), since: datetime | None = None
    ) -> GradeSheet:
        charges = list(earlier_charges)
        grades = {} if trial.gradable == "none" else self._free_grades(case, trial)
        is_whole = trial.gradable == "all" or (
            case.grades_partial_work and trial.failure.policy.keep and trial.answered
        )
        if is_whole and trial.work and case.checks:
            for each, finding in zip(case.checks, await self._inspecting.findings(case, trial.work), strict=True):
                grades[each.id] = Grade(assertion_id=each.id, **dict(finding))
        if is_whole and case.claims:
            grades |= {grade.assertion_id: grade for grade in await self._judged(case, trial, grades, charges, since)}
        return GradeSheet(
            slot=trial.slot,
            trial_created_at=trial.created_at,
            grades=tuple(
                grades.get(each.id) or Grade(assertion_id=each.id, failure=trial.failure, reason=trial.detail)
                for each in case.assertions
            ),
            charges=tuple(charges),
        )

    def _free_grades(self, case: Case, trial: Trial) -> dict[str, Grade]:
        grades, is_whole = {}, trial.gradable == "all"
        for each in case.assertions:
            if isinstance(each, TextAssertion) and is_whole and is_blank(trial.output):
                # An agent that left work but no answer. Silence must not pass "does not contain".
                grades[each.id] = Grade(assertion_id=each.id, passed=False, reason="The agent gave no answer.")
            elif isinstance(each, TextAssertion):
                grades[each.id] = self._text_grader.grade(each, trial.output, is_whole=is_whole)
            elif isinstance(each, TraceAssertion) and is_whole:
                grades[each.id] = grade_trace(each, trial.transcript or Transcript(), self._text_grader)
        return grades

    async def _judged(
        self, case: Case, trial: Trial, grades: Mapping[str, Grade], charges: list[Charge], since: datetime | None
    ) -> list[Grade]:
        if not self._panel.judges:
            reason = "there is no judge"
            return [Grade(assertion_id=each.id, failure=Failure.NO_JUDGE, reason=reason) for each in case.claims]
        answer = trial.output
        if trial.work:
            outcomes = [(each.text, grades[each.id].reason) for each in case.checks if each.advisory]
            answer = answer_with_work(answer, trial.work, outcomes)
        return await self._judging.grade(self._panel, case.task, answer, case.claims, charges, since)
