"""Claims whose truth is known, for testing a judge."""

from dataclasses import dataclass

from skillbench.core.errors import ExitCode
from skillbench.core.records import Grade, Stop
from skillbench.core.report import Interval
from skillbench.core.suite import JudgedAssertion, Task


@dataclass(frozen=True)
class Labelled:
    task: Task
    answer: str
    claim: JudgedAssertion
    label: bool


@dataclass(frozen=True)
class Rate:
    hits: int
    total: int
    interval: Interval | None

    @property
    def value(self) -> float | None:
        return self.hits / self.total if self.total else None


@dataclass(frozen=True)
class Agreement:
    """How one judge, or the majority of a panel, compares with the labels."""

    judge: str
    agreement: Rate
    false_pass: Rate
    false_fail: Rate
    kappa: float | None
    kappa_interval: Interval | None
    mistakes: tuple[tuple[Labelled, Grade], ...]
    ungraded: tuple[tuple[Labelled, Grade], ...]


@dataclass(frozen=True)
class JudgeCheck:
    source: str | None  # the file of labels; None for the controls
    results: tuple[Agreement, ...]
    objections: tuple[Stop, ...]
    unlabelled: int
    cost_usd: float | None
    exit_code: ExitCode
