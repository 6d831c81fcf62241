"""Where the work happens. Budget, rate limits and the store stay with the scheduler, wherever that is."""

from skillbench.core.experiment import Limits
from skillbench.executors.base import Executor
from skillbench.executors.local import LocalExecutor


def executor_for(limits: Limits) -> Executor:
    """Starts nothing until it is used."""
    return LocalExecutor()
