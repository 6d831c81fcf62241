"""Does this skill help, or did this edit hurt? Two arms that differ in the system prompt alone."""

from collections.abc import Iterator

from skillbench.core.errors import SkillbenchError
from skillbench.core.experiment import Rule, Skipped, Study
from skillbench.core.settings import Policy, Settings
from skillbench.core.suite import AgentAssertion, Assertion, Case, Claim, Overlay, Suite
from skillbench.core.text import count
from skillbench.presets.models import Cast
from skillbench.presets.placebo import placebo_arm
from skillbench.providers.catalog import family_of

_NAMES_SHOWN = 8


def gate_study(
    suite: Suite, overlay: Overlay, path: str, cast: Cast, settings: Settings, earlier: Overlay | None = None
) -> Study:
    """With `earlier`, the baseline is that version of the skill and the rule is the regression rule."""
    runnable, skipped = _runnable(suite, has_judge=bool(cast.panel.judges))
    if not runnable.cases:
        raise SkillbenchError(f"{suite.name} has nothing to grade. " + " ".join(_skip_notes(suite, skipped, settings)))
    baseline = cast.arm("old version" if earlier else "baseline", "baseline", earlier)
    candidate = cast.arm("new version" if earlier else "with skill", "candidate", overlay)
    policy = settings.policy_for(suite.name).model_dump(include=set(Policy.model_fields))
    notes = [*suite.notes, *_skip_notes(suite, skipped, settings)]
    if settings.temperature == 0:
        policy["runs"] = 1
        notes.append("At temperature 0 repeats would be copies, so each prompt is answered once in each arm.")
    if overlay.omitted:
        left_out = _some([f"{each.path} ({each.reason})" for each in overlay.omitted])
        notes.append(f"The skill refers to files that were not sent with it: {left_out}.")
    if any(case.claims for case in runnable.cases):
        if not cast.panel.check:
            notes.append("The judge was trusted without its controls (--no-judge-check).")
        notes += [
            f"The answerer and the judge {judge.name} are of one family, and models can favour their own kind."
            for judge in cast.panel.judges
            if family_of(judge) == family_of(cast.model)
        ]
    return Study(
        name=suite.name,
        path=path,
        suite=runnable,
        evals_digest=suite.digest,
        arms=(baseline, candidate, *([placebo_arm(candidate)] if settings.placebo else [])),
        rule=Rule(kind="regression" if earlier else "publish", **policy),
        skipped=skipped,
        notes=tuple(notes),
    )


def _runnable(suite: Suite, *, has_judge: bool) -> tuple[Suite, tuple[Skipped, ...]]:
    cases, skipped = [], []
    for case in suite.cases:
        kept: list[Assertion] = []
        for each in case.assertions:
            if isinstance(each, AgentAssertion) or _binary_files(case):
                skipped.append(Skipped(case_id=case.id, assertion_id=each.id, text=each.text, cause="needs_agent"))
            elif isinstance(each, Claim) and not has_judge:
                skipped.append(Skipped(case_id=case.id, assertion_id=each.id, text=each.text, cause="judged"))
            else:
                kept.append(each)
        if kept:
            cases.append(case.model_copy(update={"assertions": tuple(kept)}))
    return suite.model_copy(update={"cases": tuple(cases)}), tuple(skipped)


def _binary_files(case: Case) -> list[str]:
    return [each.name for each in case.task.fixtures if each.kind == "binary"]


def _skip_notes(suite: Suite, skipped: tuple[Skipped, ...], settings: Settings) -> Iterator[str]:
    total = sum(len(case.assertions) for case in suite.cases)
    if judged := sum(each.cause == "judged" for each in skipped):
        why = "--skip-judged" if settings.skip_judged else "a small local model cannot judge; name a --judge-model"
        yield (
            f"Covered {total - len(skipped)} of {count(total, 'assertion')}: "
            f"{judged} judged {'one was' if judged == 1 else 'ones were'} skipped in both arms ({why})."
        )
    binary = {case.id: names for case in suite.cases if (names := _binary_files(case))}
    for case_id, names in binary.items():
        yield f"Eval {case_id} was skipped: {_some(names)} is neither text nor an image, so it needs an agent."
    if named := [
        f"{each.assertion_id} (eval {each.case_id})"
        for each in skipped
        if each.cause == "needs_agent" and each.case_id not in binary
    ]:
        yield (
            f"Skipped {count(len(named), 'assertion')} on files or a transcript, which one reply does not have. "
            f"They take an agent with a workspace, and skillbench has only `chat` so far: {_some(named)}."
        )


def _some(names: list[str]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more
