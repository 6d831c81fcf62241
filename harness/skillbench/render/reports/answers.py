"""A skill's answers as JSON inside the page. The page's script parses it only when they are looked at."""

import json

from markupsafe import Markup

from skillbench.core.experiment import ROLES
from skillbench.core.failures import Failure
from skillbench.core.records import Grade
from skillbench.core.report import Answer, StudyReport
from skillbench.core.suite import Assertion, RubricAssertion
from skillbench.render import figures
from skillbench.render.reports.grid import Grid, Row
from skillbench.render.reports.portable import Scrub

Document = dict[str, object]


def answers_json(report: StudyReport, grid: Grid, scrub: Scrub) -> Markup:
    document = {
        "arms": [report.arms[role].name.capitalize() for role in ROLES],
        "labels": grid.labels,
        "cases": [_case(row, scrub) for row in grid.rows],
    }
    text = json.dumps(document, ensure_ascii=False, separators=(",", ":"))
    # Without a "<", nothing can close the script element or open a comment in it.
    return Markup(text.replace("<", "\\u003c"))


def _case(row: Row, scrub: Scrub) -> Document:
    case = row.report.case
    return {
        "id": str(case.id),
        "prompt": case.task.prompt,
        "context": case.task.context,
        "files": [each.name for each in case.task.fixtures],
        "assertions": [_assertion(each, cell.number) for each, cell in zip(case.assertions, row.cells, strict=True)],
        "answers": [[_answer(each, scrub) for each in row.report.answers[role]] for role in ROLES],
    }


def _assertion(assertion: Assertion, number: int) -> Document:
    document: Document = {"number": number, "text": assertion.text or assertion.id}
    if isinstance(assertion, RubricAssertion):
        document |= {"scale": assertion.scale, "threshold": assertion.threshold}
    return document


def _answer(answer: Answer, scrub: Scrub) -> Document:
    trial = answer.trial
    facts = [
        trial.usage and f"{figures.tokens(trial.usage.total)} tokens",
        trial.duration_ms is not None and figures.seconds(trial.duration_ms),
        trial.cost_usd and figures.dollars(trial.cost_usd),
        trial.served_model and scrub(trial.served_model),
        answer.cached and "cached",
    ]
    document: Document = {
        "repeat": trial.slot.repeat,
        "text": trial.output,
        "facts": " · ".join(fact for fact in facts if isinstance(fact, str)),
        "grades": [_grade(grade, scrub) for grade in answer.grades],
    }
    if trial.failure is not Failure.NONE:
        document["fault"] = _cause(trial.failure, scrub(trial.detail))
    return document


def _cause(failure: Failure, detail: str) -> str:
    return f"{failure.policy.label.capitalize()}: {detail}".removesuffix(": ")


def _grade(grade: Grade, scrub: Scrub) -> Document:
    document: Document = {"passed": grade.passed, "reason": grade.reason}
    if grade.passed is None:
        document["reason"] = _cause(grade.failure, scrub(grade.reason))
    if grade.spans:
        document["spans"] = grade.spans
    if grade.scores:
        document["scores"] = list(grade.scores.items())
    if len(grade.ballots) > 1:
        document["votes"] = [(scrub(ballot.judge), ballot.passed) for ballot in grade.ballots]
    return document
