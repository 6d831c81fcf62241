"""What one attempt at a scenario earns."""

from skillbench.analysis.success import succeeded
from skillbench.core.failures import Failure
from skillbench.core.race import RaceSettings, Sample
from skillbench.core.report import Answer
from skillbench.core.suite import Case

# Left out, these would let a model raise its score by refusing the hard scenarios.
OWN_DOING = (Failure.CUT_OFF, Failure.REFUSED, Failure.EMPTY_ANSWER, Failure.CONTEXT_LENGTH_EXCEEDED)


def sample_of(case: Case, answer: Answer) -> Sample:
    trial, passed = answer.trial, succeeded(case, answer)
    if passed is None and any(grade.passed is None and grade.failure in OWN_DOING for grade in answer.grades):
        passed = False
    calls = trial.transcript.calls if trial.transcript else ()
    mocks = {tool.name for tool in case.task.tools}
    return Sample(
        passed=passed,
        tokens=trial.usage.total if trial.usage else None,
        cost_usd=trial.cost_usd if trial.answered else None,
        duration_ms=trial.duration_ms,
        # In a workspace, running a test that fails is part of the job.
        tool_errors=sum(step.failed and (trial.work is None or step.tool in mocks) for step in calls),
    )


def points_of(case: Case, sample: Sample, terms: RaceSettings) -> float:
    """Before the latency penalty."""
    penalties = terms.budget_penalty * is_over_budget(case, sample) + terms.tool_error_penalty * sample.tool_errors
    return case.weight * bool(sample.passed) - penalties


def latency_penalty(sample: Sample, terms: RaceSettings) -> float:
    excess = max(0, (sample.duration_ms or 0) - terms.latency_allowed_ms)
    return terms.latency_penalty * (excess // terms.latency_step_ms)


def is_over_budget(case: Case, sample: Sample) -> bool:
    return case.budget_usd is not None and sample.cost_usd is not None and round(sample.cost_usd, 12) > case.budget_usd
