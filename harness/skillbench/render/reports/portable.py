"""Takes the machine's absolute paths out of a report, since reports are sent to other people.

Prompts, answers and the judge's reasons are evidence, and stay as they were written.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache
from pathlib import PureWindowsPath

from skillbench.core.experiment import Experiment, Model, Study
from skillbench.core.report import RunReport, StudyReport

Scrub = Callable[[str], str]

_PART = r"""[^\s/\\:'"`,;()<>]+"""
_START = r"""(?:(?<![^\s'"`(=\[])|(?<=\blocal/))"""
_ABSOLUTE = re.compile(rf"{_START}(?:(?:/{_PART}){{2,}}|(?:[A-Za-z]:|\\\\{_PART})(?:[\\/]{_PART})+)")


def scrubber(experiment: Experiment) -> Scrub:
    # A path with spaces in it cannot be told from prose, so those that the plan names are replaced whole.
    named = [*(model.id for model in experiment.models), *(problem.file for problem in experiment.problems)]
    known = sorted({path for path in named if PureWindowsPath(path).root}, key=lambda path: (-len(path), path))

    @cache
    def scrub(text: str) -> str:
        for path in known:
            text = text.replace(path, _tail(path))
        return _ABSOLUTE.sub(lambda match: _tail(match[0]), text)

    return scrub


def portable(report: RunReport) -> RunReport:
    """All but the single answers, which are many: whoever shows their details scrubs those."""
    plan, scrub = report.experiment, scrubber(report.experiment)
    studies = tuple(_study_report(each, scrub) for each in report.studies)
    changes = {
        "studies": tuple(each.study for each in studies),
        "panel": plan.panel.model_copy(update={"judges": tuple(_model(each, scrub) for each in plan.panel.judges)}),
        "problems": tuple(
            each.model_copy(update={"file": scrub(each.file), "message": scrub(each.message)}) for each in plan.problems
        ),
    }
    return replace(
        report,
        experiment=plan.model_copy(update=changes),
        studies=studies,
        stop=report.stop and report.stop.model_copy(update={"message": scrub(report.stop.message)}),
        notes=_each(report.notes, scrub),
    )


def _tail(path: str) -> str:
    """The file's name, with the skill's folder where it is one of a skill's files."""
    parts = PureWindowsPath(path).parts[1:] or ("",)
    kept = 3 if parts[-2:-1] == ("evals",) else 2 if parts[-1].lower() in ("skill.md", "evals.json") else 1
    return "/".join(("…", *parts[-kept:]))


def _each(texts: Iterable[str], scrub: Scrub) -> tuple[str, ...]:
    return tuple(map(scrub, texts))


def _model(model: Model, scrub: Scrub) -> Model:
    return model.model_copy(update={"name": scrub(model.name)})


def _study(study: Study, scrub: Scrub) -> Study:
    arms = tuple(arm.model_copy(update={"model": _model(arm.model, scrub)}) for arm in study.arms)
    return study.model_copy(update={"arms": arms, "path": scrub(study.path)})


def _study_report(report: StudyReport, scrub: Scrub) -> StudyReport:
    return replace(
        report,
        study=_study(report.study, scrub),
        verdict=replace(report.verdict, advice=scrub(report.verdict.advice)),
        arms={role: replace(arm, served_models=_each(arm.served_models, scrub)) for role, arm in report.arms.items()},
        gaps=tuple(replace(gap, example=scrub(gap.example)) for gap in report.gaps),
        judges=tuple(
            replace(judge, name=scrub(judge.name), served_models=_each(judge.served_models, scrub))
            for judge in report.judges
        ),
        notes=_each(report.notes, scrub),
    )
