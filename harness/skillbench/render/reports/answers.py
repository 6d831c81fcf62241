"""A study's answers as JSON inside the page. The page's script parses it only when they are looked at."""

import json
from collections.abc import Sequence

from markupsafe import Markup

from skillbench.analysis.success import failure_mode
from skillbench.core.experiment import ROLES, Experiment
from skillbench.core.report import CaseReport, StudyReport
from skillbench.core.scorecard import Scorecard
from skillbench.core.suite import Assertion, Case, RubricAssertion
from skillbench.core.text import clip
from skillbench.render.reports import allowance
from skillbench.render.reports.evidence import Document, answer_document, room_for_each
from skillbench.render.reports.grid import Grid, Row, specifics
from skillbench.render.reports.portable import scrubber
from skillbench.render.reports.trials import Attempt, attempts_in


class Answers:
    """Those of a whole run, since its studies share the room on one page."""

    def __init__(self, plan: Experiment, studies: Sequence[StudyReport | Scorecard]) -> None:
        cases = [case for study in studies for case in study.cases]
        tasks = [each.case.task for each in cases]
        self._scrub = scrubber(plan)
        self._room = room_for_each(answer for case in cases for cell in case.answers.values() for answer in cell)
        texts = (text for task in tasks for text in (task.prompt, task.context))
        self._prompt_cap = allowance.text_cap(texts, allowance.PROMPTS_CHARACTERS)

    def of_gate(self, report: StudyReport, grid: Grid) -> Markup:
        arms = [report.arms[role].name.capitalize() for role in ROLES]
        return _embedded({"arms": arms, "labels": grid.labels, "cases": [self._pairs(row) for row in grid.rows]})

    def of_scorecard(self, card: Scorecard) -> Markup:
        cases = [
            {
                **self._case(each.case),
                "assertions": [_assertion(assertion) for assertion in each.case.assertions],
                "answers": [[*map(self._trial, attempts_in(card, at, score))] for score in card.arms],
            }
            for at, each in enumerate(card.cases)
        ]
        return _embedded({"arms": [score.arm.name for score in card.arms], "cases": cases})

    def _pairs(self, row: Row) -> Document:
        numbered = zip(row.report.case.assertions, row.cells, strict=True)
        return {
            **self._case(row.report.case),
            "assertions": [{"number": cell.number, **_assertion(each)} for each, cell in numbered],
            "answers": [self._answers(row.report, role) for role in ROLES],
        }

    def _answers(self, report: CaseReport, arm: str) -> list[Document]:
        return [
            answer_document(each, failure_mode(report.case, each), self._room, self._scrub)
            for each in report.answers[arm]
        ]

    def _trial(self, attempt: Attempt) -> Document:
        document = answer_document(attempt.answer, attempt.mode, self._room, self._scrub)
        return {"name": attempt.answer.trial.slot.name, "passed": attempt.passed, **document}

    def _case(self, case: Case) -> Document:
        return {
            "id": str(case.id),
            "prompt": clip(case.task.prompt, self._prompt_cap),
            "context": clip(case.task.context, self._prompt_cap),
            "files": [each.name for each in case.task.fixtures],
            "tools": [each.name for each in case.task.tools],
        }


def _embedded(document: Document) -> Markup:
    text = json.dumps(document, ensure_ascii=False, separators=(",", ":"))
    # Without a "<", nothing can close the script element or open a comment in it.
    return Markup(text.replace("<", "\\u003c"))


def _assertion(assertion: Assertion) -> Document:
    document: Document = {"kind": assertion.kind, "text": assertion.text or assertion.id}
    if isinstance(assertion, RubricAssertion):
        document |= {"scale": assertion.scale, "threshold": assertion.threshold}
    if assertion.advisory:
        document["advisory"] = True
    if exact := specifics(assertion):
        document["specifics"] = exact
    return document
