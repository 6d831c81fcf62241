"""One workspace's grades."""

from pathlib import Path

from skillbench.core.errors import ExitCode, worst
from skillbench.core.scorecard import Standings
from skillbench.core.text import clip, shorten
from skillbench.render.presentation import Block, Presentation, Remark, Section, Table
from skillbench.render.standings import remarks, standings_document

_RESULTS = {True: "pass", False: "FAIL", None: "ungraded"}
_HEADLINES = {True: "Passed.", False: "Failed.", None: "Not passed: some checks could not be graded."}


def grade_presentation(standings: Standings, folder: Path) -> Presentation:
    [card] = standings.scorecards
    [report], [score] = card.cases, card.arms
    passed = next(iter(score.successes[0]), None)
    graded = [
        pair
        for answer in report.answers[score.arm.id]
        for pair in zip(report.case.assertions, answer.grades, strict=True)
    ]
    exit_code = worst([standings.exit_code, ExitCode.PASSED if passed else ExitCode.BLOCKED])
    checks = [
        {"id": each.id, "text": each.text, "passed": grade.passed, "reason": grade.reason} for each, grade in graded
    ]
    blocks: tuple[Block, ...] = (
        Table(("Result", "Check"), tuple((_RESULTS[grade.passed], shorten(each.text, 200)) for each, grade in graded)),
        *(
            Remark("Why", f"{shorten(each.label, 60)}: {clip(grade.reason, 1200)}")
            for each, grade in graded
            if grade.passed is False
        ),
        *remarks(card, standings.experiment.run_id),
    )
    return Presentation(
        title=f"{card.study.name}: {report.case.id}",
        headline=_HEADLINES[passed],
        sections=(Section("", blocks),),
        document=standings_document(standings, folder, exit_code) | {"passed": passed, "checks": checks},
        standings=standings,
        exit_code=exit_code,
        tone="good" if passed else "bad",
    )
