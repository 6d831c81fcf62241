"""What one attempt at a scenario earns."""

from collections.abc import Iterable

from skillbench.analysis.success import succeeded
from skillbench.core.failures import Failure
from skillbench.core.race import RaceSettings, Sample
from skillbench.core.report import Answer
from skillbench.core.suite import Case

# Left out, these would let a model raise its score by refusing the hard scenarios.
OWN_DOING = (Failure.CUT_OFF, Failure.REFUSED, Failure.EMPTY_ANSWER, Failure.CONTEXT_LENGTH_EXCEEDED)


def sample_of(case: Case, answer: Answer) -> Sample:
    trial = answer.trial
    calls = trial.transcript.calls if trial.transcript else ()
    mocks = {tool.name for tool in case.task.tools}
    return Sample(
        passed=_passed(case, answer),
        tokens=trial.usage.total if trial.usage else None,
        cost_usd=trial.cost_usd if trial.answered else None,
        duration_ms=trial.duration_ms,
        # In a workspace, running a test that fails is part of the job.
        tool_errors=sum(step.failed and (trial.work is None or step.tool in mocks) for step in calls),
    )


def on_equal_terms(case: Case, samples: Iterable[Sample]) -> Case:
    """A budget that cannot be checked for every side of a comparison is held against none."""
    is_unchecked = any(each.passed is not None and each.cost_usd is None for each in samples)
    return case.model_copy(update={"budget_usd": None}) if is_unchecked else case


def points_of(case: Case, sample: Sample, terms: RaceSettings) -> float:
    """Before the latency penalty."""
    penalties = terms.budget_penalty * is_over_budget(case, sample) + terms.tool_error_penalty * sample.tool_errors
    return case.weight * bool(sample.passed) - penalties


def latency_penalty(sample: Sample, terms: RaceSettings) -> float:
    excess = max(0, (sample.duration_ms or 0) - terms.latency_allowed_ms)
    return terms.latency_penalty * (excess // terms.latency_step_ms)


def is_over_budget(case: Case, sample: Sample) -> bool:
    return case.budget_usd is not None and sample.cost_usd is not None and round(sample.cost_usd, 12) > case.budget_usd


def _passed(case: Case, answer: Answer) -> bool | None:
    """Without the judge no answer can pass, so counting those that failed a text check would count failures alone."""
    pairs = zip(case.assertions, answer.grades, strict=True)
    gaps = [grade.failure for each, grade in pairs if grade.passed is None and not each.advisory]
    if any(each in OWN_DOING for each in gaps):
        return False
    if any(each is Failure.NO_JUDGE or not each.policy.keep for each in gaps):
        return None
    return succeeded(case, answer)
