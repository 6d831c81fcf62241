"""Where the work happens. Budget, rate limits and the store stay with the scheduler, wherever that is."""

from collections.abc import Callable

from skillbench.core.experiment import Limits
from skillbench.executors.base import Executor
from skillbench.executors.local import LocalExecutor


def executor_for(limits: Limits, note: Callable[[str], None] = lambda message: None) -> Executor:
    """Starts nothing until it is used."""
    if limits.executor == "local":
        return LocalExecutor()
    from skillbench.executors.cluster.executor import ClusterExecutor
    from skillbench.executors.cluster.ray_link import RayLink

    return ClusterExecutor(RayLink(note), note)
