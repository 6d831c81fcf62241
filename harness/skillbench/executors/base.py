"""What the engine needs of an executor."""

from collections.abc import Awaitable, Callable
from typing import Protocol, TypeVar

from skillbench.core.calls import Ask
from skillbench.core.experiment import Model
from skillbench.providers.base import Access, Provider

J = TypeVar("J")
R = TypeVar("R")


class Executor(Protocol):
    def require(self, check: Callable[[], None], *, inherits_keys: bool = False) -> None:
        """Any other machine must pass `check`, which raises SkillbenchError, before it is given work.

        `inherits_keys` says that the work starts a program which looks for its keys in the environment.
        """

    async def run(self, work: Callable[[J, Ask], Awaitable[R]], job: J, ask: Ask) -> R:
        """Work that needs a workspace. `work` is a module's own function, and cancelling this ends it."""

    def provider(self, model: Model, access: Access) -> Provider:
        """What sends this model's calls."""

    async def ready(self) -> None:
        """Waits until the providers can be called, so that starting a cluster is no part of a call's time."""

    async def close(self) -> None: ...
