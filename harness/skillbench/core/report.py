"""What analysis makes of a run's records: all that a renderer shows, already computed."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from skillbench.core.errors import ExitCode, worst
from skillbench.core.experiment import Experiment, Role, Study
from skillbench.core.failures import Failure
from skillbench.core.records import Grade, Stop, Trial
from skillbench.core.suite import Assertion, Case

Outcome = Literal["helps", "hurts", "no_strong_effect", "inconclusive", "not_worse", "regressed"]
Band = Literal["strong", "weak", "none", "negative"]
Pattern = Literal["discriminating", "already passed", "never passed", "made worse", "unclear"]
Interval = tuple[float, float]


@dataclass(frozen=True)
class Estimate:
    """Rates leave missing grades out; the interval counts them against the claim."""

    pass_rate: float | None
    baseline_pass_rate: float | None
    delta: float | None
    interval: Interval
    standard_error: float


@dataclass(frozen=True)
class LookResult:
    repeats: int
    answers: int  # in both arms
    alpha: float
    estimate: Estimate


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    publish: bool
    complete: bool  # false where faults or a stop kept the rule from deciding
    exit_code: ExitCode
    reason: str
    advice: str


@dataclass(frozen=True)
class Answer:
    trial: Trial
    grades: tuple[Grade, ...]  # one for each of the case's assertions, in order
    score: float | None
    cached: bool


@dataclass(frozen=True)
class Tally:
    passed: int
    graded: int
    ungraded: int
    mean_score: float | None = None  # a rubric's

    @property
    def rate(self) -> float | None:
        return self.passed / self.graded if self.graded else None


@dataclass(frozen=True)
class CaseReport:
    case: Case
    answers: dict[str, tuple[Answer, ...]]  # by arm, then by repeat
    pass_rates: dict[str, float | None]
    tallies: dict[str, tuple[Tally, ...]]  # one for each assertion


@dataclass(frozen=True)
class AssertionReport:
    """One assertion, pooled over the cases that share it. It never gates."""

    assertion: Assertion
    case_ids: tuple[str | int, ...]
    tallies: dict[Role, Tally]
    estimate: Estimate
    pattern: Pattern
    split_votes: int


@dataclass(frozen=True)
class Gap:
    """Assertion results that one failure mode took from one arm."""

    arm: str
    failure: Failure
    results: int
    answers: int
    example: str


@dataclass(frozen=True)
class ArmReport:
    name: str
    answers: int
    cached: int
    ungraded: int
    mean_tokens: float | None
    mean_input_tokens: float | None
    mean_output_tokens: float | None
    mean_duration_ms: float | None
    mean_cost_usd: float | None
    cost_usd: float | None  # of its answers, whichever run paid
    served_models: tuple[str, ...]
    oldest_answer: datetime | None


@dataclass(frozen=True)
class Overhead:
    """What the candidate adds to one answer."""

    tokens: float | None
    duration_ms: float | None
    cost_usd: float | None


@dataclass(frozen=True)
class JudgeReport:
    name: str
    served_models: tuple[str, ...]
    temperatures: tuple[float | None, ...]  # as sent; None is the model's own sampling


@dataclass(frozen=True)
class PlaceboReport:
    content: Estimate  # the skill against the placebo
    length: Estimate  # the placebo against the baseline
    ungraded: int
    finding: str


@dataclass(frozen=True)
class StudyReport:
    study: Study
    verdict: Verdict
    estimate: Estimate
    band: Band
    looks: tuple[LookResult, ...]
    prompts_like_these: Interval | None
    arms: dict[str, ArmReport]
    overhead: Overhead
    cases: tuple[CaseReport, ...]
    assertions: tuple[AssertionReport, ...]
    gaps: tuple[Gap, ...]
    judges: tuple[JudgeReport, ...]
    trials: int
    ungraded: int
    calls: int  # billed in this run, the judge's included
    cost_usd: float | None  # of those calls
    judge_cost_usd: float | None
    placebo: PlaceboReport | None
    notes: tuple[str, ...]  # on how far the verdict reaches
    hints: tuple[str, ...]  # on how to improve the skill or its evals

    @property
    def is_partial(self) -> bool:
        """Whether assertions were skipped, or another run could fill some gaps."""
        return bool(self.study.skipped) or any(not gap.failure.policy.keep for gap in self.gaps)


@dataclass(frozen=True)
class Substitution:
    """A cheaper model with the skill, against a dearer one without it. It never gates."""

    skill: str
    with_skill: str
    without_skill: str
    estimate: Estimate
    finding: Literal["beats", "matches", "falls_short", "unclear"]
    cost_usd: float | None  # of one answer
    baseline_cost_usd: float | None
    sentence: str


@dataclass(frozen=True)
class RunReport:
    experiment: Experiment
    studies: tuple[StudyReport, ...]
    stop: Stop | None
    notes: tuple[str, ...]
    calls: int
    cost_usd: float | None
    substitutions: tuple[Substitution, ...] = ()

    @property
    def by_skill(self) -> list[list[StudyReport]]:
        """A skill has a study for each model and delivery."""
        groups: dict[tuple[str, str], list[StudyReport]] = {}
        for each in self.studies:
            groups.setdefault((each.study.name, each.study.path), []).append(each)
        return list(groups.values())

    @property
    def to_save(self) -> list[tuple[StudyReport, list[StudyReport]]]:
        """Each skill's weakest result, and all of them, where the publish rule decided in every one."""
        return [
            (min(variants, key=lambda each: (each.verdict.publish, each.estimate.interval[0])), variants)
            for variants in self.by_skill
            if all(each.verdict.complete and each.study.rule.kind == "publish" for each in variants)
        ]

    @property
    def exit_code(self) -> ExitCode:
        codes = [study.verdict.exit_code for study in self.studies]
        # An outage or the cap matters only to the skills that it kept from a verdict, and they say so themselves.
        if self.stop and self.stop.exit_code is not ExitCode.INCOMPLETE:
            codes.append(self.stop.exit_code)
        if self.experiment.problems:
            codes.append(ExitCode.BAD_INPUT)
        return worst(codes)


@dataclass(frozen=True)
class Forecast:
    """What a part of a run can still cost, given the cache. Dollars are None where a price is unknown."""

    name: str
    least_calls: int
    most_calls: int
    least_cost_usd: float | None  # deciding at the first look, on short answers
    typical_cost_usd: float | None  # going on to the last look, on answers of a usual length
    most_cost_usd: float | None  # going on to the last look, with every reply at its token cap
    detectable_delta: float | None = None  # None where no effect would probably be detected
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class RunForecast:
    experiment: Experiment
    skills: tuple[Forecast, ...]
    controls: Forecast
    total: Forecast

    @property
    def exit_code(self) -> ExitCode:
        return ExitCode.BAD_INPUT if self.experiment.problems else ExitCode.PASSED
