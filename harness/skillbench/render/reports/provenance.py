"""What was run, as labelled facts: enough to tell two runs apart, or to repeat one."""

from collections.abc import Iterator
from datetime import UTC, datetime

from skillbench.core.experiment import ROLES, Experiment, Rule
from skillbench.core.report import ArmReport, RunReport, StudyReport
from skillbench.core.scorecard import Standings
from skillbench.core.text import count
from skillbench.render import figures

Fact = tuple[str, str]


def moment(when: datetime) -> str:
    return f"{when.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def run_facts(report: RunReport | Standings) -> Iterator[Fact]:
    plan = report.experiment
    yield "Run", f"{plan.run_id}, begun {moment(plan.created_at)}"
    yield "Exit code", f"{int(report.exit_code)} ({report.exit_code.name.lower().replace('_', ' ')})"
    yield "Billed", f"{count(report.calls, 'call')}, cost {figures.dollars(report.cost_usd)}"
    if plan.git_commit:
        yield "Commit", plan.git_commit
    if plan.judges:
        controls = "with controls" if plan.panel.check else "without controls (--no-judge-check)"
        yield "Judging", f"{count(len(plan.judges), 'judge')}, {count(plan.panel.votes, 'vote')} each, {controls}"
    limits = [f"{count(plan.limits.concurrency, 'call')} at once", f"retries {plan.limits.retries}"]
    if plan.limits.timeout is not None:
        limits.append(f"time limit {plan.limits.timeout:g} s")
    if plan.limits.max_cost_usd is not None:
        limits.append(f"cost cap {figures.dollars(plan.limits.max_cost_usd)}")
    yield "Limits", ", ".join(limits)
    yield "Cache", "used" if plan.use_cache else "not used (--no-cache)"
    yield "Versions", ", ".join(f"{name} {version}" for name, version in plan.versions.items())


def study_facts(report: StudyReport, plan: Experiment) -> Iterator[Fact]:
    study = report.study
    if study.path:
        yield "Folder", study.path
    yield "Rule", _rule(study.rule)
    if study.imported_repeats:
        yield "Answers", "imported, with their grades, from a workspace"
    for role in () if study.imported_repeats else ROLES:
        arm, found = study.arm(role), report.arms[role]
        settings = f"agent {arm.agent}, {_temperature(arm.temperature)}, at most {count(arm.max_tokens, 'token')}"
        served = _served(found.served_models)
        yield arm.name.capitalize(), f"{arm.model.name}, {served}; {settings}; {_cache(found, plan.created_at)}"
    for judge in report.judges:
        yield (
            "Judge",
            f"{judge.name}, {_served(judge.served_models)}; {', '.join(map(_temperature, judge.temperatures))}",
        )
    for arm in study.arms:
        if arm.overlay:
            label = "Skill" if study.rule.kind == "publish" else arm.name.capitalize()
            yield f"{label} digest", arm.overlay.digest
            yield f"{label} files", ", ".join(dict.fromkeys(("SKILL.md", *arm.overlay.included)))
    yield "Evals digest", study.evals_digest


def _rule(rule: Rule) -> str:

    sampling = (
        f"exactly {count(rule.runs, 'repeat')}" if rule.runs else f"looks up to {rule.max_answers:,} answers an arm"
    )
    return (
        f"{rule.kind}: the interval must lie above {100 * rule.must_exceed:g} points; "
        f"alpha {rule.alpha:.3g} on each side; {sampling}{'; --fail-fast' if rule.fail_fast else ''}"
    )


def _served(names: tuple[str, ...]) -> str:
    return f"served as {', '.join(names)}" if names else "no served model was named"


def _temperature(value: float | None) -> str:
    return "default temperature" if value is None else f"temperature {value:g}"


def _cache(arm: ArmReport, run_began: datetime) -> str:
    if not arm.cached or arm.oldest_answer is None:
        return "nothing from the cache"
    minutes = int((run_began - arm.oldest_answer).total_seconds() // 60)
    units = ((minutes // 1440, "day"), (minutes // 60, "hour"), (minutes, "minute"))
    age = next((count(number, unit) for number, unit in units if number > 0), "under a minute")
    return f"{arm.cached:,} of {count(arm.answers, 'answer')} from the cache, the oldest {age} old"
