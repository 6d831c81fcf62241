"""From paths and settings to a frozen experiment. All bad input is found here, before any call is paid for."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from skillbench.core.errors import SkillbenchError
from skillbench.core.events import Watcher
from skillbench.core.experiment import Experiment, Limits, Model, Panel, Price, Study
from skillbench.core.keys import TrialKeys
from skillbench.core.records import Trial
from skillbench.core.saved import attempt_of, failures_before
from skillbench.core.settings import Settings
from skillbench.core.skill import Skill
from skillbench.core.suite import Problem
from skillbench.load import find_skills, is_shipped, read_skill
from skillbench.load.git import changes_since, head_commit
from skillbench.load.paths import shown
from skillbench.load.versions import earlier_overlay
from skillbench.presets.gate import gate_study
from skillbench.presets.models import Cast, cast_for
from skillbench.prices import prices_of
from skillbench.providers import local
from skillbench.providers.catalog import access_to
from skillbench.store.cache import Cache
from skillbench.store.results import read_verdict
from skillbench.store.runs import new_run_id

_PACKAGES = ("skillbench-ab", "anthropic", "openai", "genai-prices", "xllamacpp")


@dataclass(frozen=True)
class Selection:
    """Which skills to run, and what to compare them with."""

    paths: Sequence[Path] = ()
    names: Sequence[str] = ()
    changed_since: str | None = None
    against: str | None = None


def plan(selection: Selection, settings: Settings, cwd: Path, watcher: Watcher) -> Experiment | None:
    """None where --changed-since leaves nothing to run."""
    skills = [read_skill(folder) for folder in find_skills(selection.paths, selection.names, cwd)]
    is_only_skill = len(skills) == 1
    if selection.changed_since is not None:
        changes = changes_since(selection.changed_since, cwd)
        skills = [skill for skill in skills if changes.touch(skill)]
        for folder in changes.skills_without_evals():
            watcher.noted(f"{shown(folder)} has changed but has no evals, so nothing gates it.")
        if not skills:
            return None
    problems = [problem for skill in skills for problem in skill.errors]
    readable = [skill for skill in skills if not skill.errors]
    if not readable:
        raise _refusal(problems)

    cast, studies = cast_for(settings), []
    for skill in readable:
        try:
            studies.append(_study(skill, cast, settings, selection.against, cwd, is_only_skill))
        except SkillbenchError as error:
            problems.append(Problem(level="error", message=str(error), file=shown(skill.folder)))
        for problem in skill.problems:
            watcher.noted(str(problem))
    if not studies:
        raise _refusal(problems)

    experiment = new_experiment(studies, cast, settings, cwd).model_copy(
        update={"problems": (*dict.fromkeys(problems),)}
    )
    return experiment.model_copy(update={"studies": tuple(_with_alpha(experiment, settings, cwd))})


def new_experiment(studies: Sequence[Study], cast: Cast, settings: Settings, cwd: Path) -> Experiment:
    now = datetime.now(UTC)
    return Experiment(
        run_id=new_run_id(now),
        created_at=now,
        studies=tuple(studies),
        panel=cast.panel,
        limits=settings.limits(),
        prices=prices_of([cast.model, *cast.panel.judges], settings.prices),
        use_cache=not settings.no_cache,
        versions=versions(),
        git_commit=head_commit(cwd),
        notes=cast.notes,
    )


def cache_for(experiment: Experiment, settings: Settings) -> Cache:
    return Cache(settings.cache_dir, only_run=None if experiment.use_cache else experiment.run_id)


def check_access(models: Iterable[Model], prices: Mapping[str, Price | None], limits: Limits) -> None:
    for model in models:
        if model.provider != "local":
            access_to(model)
        elif local.identity(model.id) != model.endpoint:
            raise SkillbenchError(f"{model.name} has changed since this run began. Start a new run.")
        if limits.max_cost_usd is not None and prices[model.full_name] is None:
            raise SkillbenchError(
                f"--max-cost-usd cannot be kept, because the price of {model.name} is unknown. Give it in "
                f'skillbench.toml, in dollars per million tokens: prices."{model.name}" = {{input = 1, output = 5}}'
            )


def versions() -> dict[str, str]:
    found = {}
    for package in _PACKAGES:
        try:
            found[package] = version(package)
        except PackageNotFoundError:
            continue
    return found


def _study(skill: Skill, cast: Cast, settings: Settings, against: str | None, cwd: Path, is_only_skill: bool) -> Study:
    assert skill.suite is not None
    assert skill.overlay is not None
    notes, path, earlier = [], shown(skill.folder), None
    if is_shipped(skill.folder, cwd):
        path = ""
        notes.append(
            f"This folder has no skills of its own, so this is the {skill.name} example shipped with skillbench."
        )
    else:
        read_verdict(skill.folder)  # one of a newer format is refused now, not after the calls
    if against is not None:
        earlier = earlier_overlay(against, skill.folder, cwd, is_only_skill=is_only_skill)
        if earlier is None:
            notes.append(f"The skill is new since {against}, so it is compared with no skill, under the publish rule.")
    suite = skill.suite.model_copy(update={"notes": (*notes, *skill.suite.notes)})
    study = gate_study(suite, skill.overlay, path, cast, settings, earlier)
    return study.with_rule(against=against) if earlier else study


def with_attempts_counted(study: Study, panel: Panel, first_repeats: Iterable[Trial], cwd: Path) -> Study:
    """`first_repeats` are the candidate's answers that are already there. They tell a replay from a new attempt."""
    saved = read_verdict(cwd / study.path) if study.path and study.rule.kind == "publish" else None
    if saved is None:
        return study
    failed = failures_before(attempt_of(study, panel, first_repeats), saved.attempts)
    return study.with_rule(failed_attempts=max(failed, study.rule.failed_attempts))


def _with_alpha(experiment: Experiment, settings: Settings, cwd: Path) -> Iterator[Study]:
    cache = cache_for(experiment, settings)
    for position, study in enumerate(experiment.studies):
        keys = TrialKeys(study, experiment.salt)
        cached = (cache.get(keys[slot], Trial) for slot in study.slots(position, 1) if slot.arm == "candidate")
        counted = with_attempts_counted(study, experiment.panel, filter(None, cached), cwd)
        yield counted.with_rule(shared_among=len(experiment.studies) if settings.share_alpha else 1)


def _refusal(problems: list[Problem]) -> SkillbenchError:
    return SkillbenchError("\n".join(dict.fromkeys(map(str, problems))))
