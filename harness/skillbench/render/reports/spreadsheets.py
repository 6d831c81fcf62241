"""results.csv and history.csv. No cell can be taken for a formula, and numbers stay numbers."""

import json
from collections.abc import Iterable, Iterator
from functools import lru_cache

from skillbench.analysis.success import failure_mode
from skillbench.core.cells import to_cell
from skillbench.core.experiment import ROLES
from skillbench.core.failures import Failure
from skillbench.core.records import Grade
from skillbench.core.report import Answer, RunReport, StudyReport
from skillbench.core.scorecard import Scorecard, Standings
from skillbench.render.reports.portable import Scrub, scrubber
from skillbench.render.reports.trials import RESULT_NAMES, attempts_of
from skillbench.render.safe import without_controls
from skillbench.store.history import History, Point

Cell = str | int | float | None

_SHARED_COLUMNS = (
    *("arm", "repeat", "served_model", "cached", "tokens", "input_tokens", "output_tokens", "duration_ms", "cost_usd"),
    *("assertion_id", "kind", "assertion", "result", "passed", "failure", "votes_for", "votes", "scores", "reason"),
    *("failure_mode", "tool_calls", "workspace"),
)
_RESULT_COLUMNS = ("run_id", "skill", "skill_path", "eval_id", "weight", "role", *_SHARED_COLUMNS, "variant")
_TRIAL_COLUMNS = (
    "run_id",
    "suite",
    "suite_path",
    "case_id",
    "weight",
    "arm_id",
    *_SHARED_COLUMNS,
    "trial_result",
    "advisory",
)
_HISTORY_COLUMNS = (
    *("skill", "skill_path", "run_id", "created_at", "model", "rule", "verdict"),
    *("delta", "low", "high", "trials", "evidence", "differences", "variant"),
)


def results_csv(report: RunReport) -> str:
    scrub, run_id = scrubber(report.experiment), report.experiment.run_id
    rows = (row for study in report.studies for row in _result_rows(run_id, study, scrub))
    return _table(_RESULT_COLUMNS, rows)


def trials_csv(standings: Standings) -> str:
    scrub, run_id = scrubber(standings.experiment), standings.experiment.run_id
    return _table(_TRIAL_COLUMNS, (row for card in standings.scorecards for row in _trial_rows(run_id, card, scrub)))


def history_csv(history: History) -> str:
    return _table(_HISTORY_COLUMNS, (_history_row(point) for points in history.values() for point in points))


def _history_row(point: Point) -> str:
    found = point.result
    return _cells(
        *(found.skill_name, found.skill_path, found.run_id, found.created_at.isoformat(timespec="seconds")),
        *(found.model, found.rule, found.verdict),
        *(round(value, 6) for value in (found.delta, *found.interval)),
        *(found.trials, point.evidence, "; ".join(point.differences), found.variant or ""),
    )


def _result_rows(run_id: str, report: StudyReport, scrub: Scrub) -> Iterator[str]:
    """Most cells repeat from row to row, so each part of a row is spelled once."""
    for case in report.cases:
        of_case = _cells(run_id, report.study.name, report.study.path, case.case.id, case.case.weight)
        of_assertions = [_cells(each.id, each.kind, each.text) for each in case.case.assertions]
        for role in ROLES:
            for answer in case.answers[role]:
                of_answer = _answer_cells(answer, report.arms[role].name, scrub)
                ending = _cells(*_work(answer, failure_mode(case.case, answer)), report.study.variant)
                for of_assertion, grade in zip(of_assertions, answer.grades, strict=True):
                    yield f"{of_case},{of_answer},{of_assertion},{_grade_cells(grade, scrub)},{ending}"


def _trial_rows(run_id: str, card: Scorecard, scrub: Scrub) -> Iterator[str]:
    for attempt in attempts_of(card):
        case, answer = attempt.case, attempt.answer
        of_case = _cells(run_id, card.study.title, card.study.path, case.id, case.weight)
        start = f"{of_case},{_answer_cells(answer, attempt.arm.name, scrub)}"
        ending = _cells(*_work(answer, attempt.mode), RESULT_NAMES[attempt.passed])
        for each, grade in zip(case.assertions, answer.grades, strict=True):
            of_assertion = _cells(each.id, each.kind, each.text)
            yield f"{start},{of_assertion},{_grade_cells(grade, scrub)},{ending},{int(each.advisory)}"


def _work(answer: Answer, mode: Failure) -> tuple[Cell, ...]:
    trial = answer.trial
    calls = len(trial.transcript.calls) if trial.transcript else None
    return mode.value, calls, trial.slot.workspace if trial.work else None


def _answer_cells(answer: Answer, arm: str, scrub: Scrub) -> str:
    trial, usage = answer.trial, answer.trial.usage
    return _cells(
        *(trial.slot.arm, arm, trial.slot.repeat, scrub(trial.served_model or ""), int(answer.cached)),
        usage.total if usage else None,
        *((usage.input_tokens, usage.output_tokens) if usage and not usage.unsplit_tokens else (None, None)),
        trial.duration_ms,
        None if trial.cost_usd is None else round(trial.cost_usd, 9),
    )


def _grade_cells(grade: Grade, scrub: Scrub) -> str:
    votes = [ballot.passed for ballot in grade.ballots]
    return _cells(
        RESULT_NAMES[grade.passed],
        None if grade.passed is None else int(grade.passed),
        None if grade.failure is Failure.NONE else grade.failure.value,
        *((votes.count(True), len(votes)) if votes else (None, None)),
        json.dumps(grade.scores, ensure_ascii=False) if grade.scores else None,
        scrub(grade.reason) if grade.passed is None else grade.reason,
    )


def _table(columns: Iterable[str], rows: Iterable[str]) -> str:
    return "\n".join([",".join(columns), *rows, ""])


def _cells(*cells: Cell) -> str:
    return ",".join(map(_cell, cells))


@lru_cache(maxsize=4096, typed=True)
def _cell(value: Cell) -> str:
    """Text is always quoted, and numbers never are."""
    if isinstance(value, str):
        return '"' + to_cell(without_controls(value)).replace('"', '""') + '"'
    return "" if value is None else str(value)
