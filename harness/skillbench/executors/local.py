"""Everything in this process."""

from collections.abc import Awaitable, Callable

from skillbench.core.calls import Ask
from skillbench.core.experiment import Model
from skillbench.executors.base import J, R
from skillbench.providers.base import Access, Provider
from skillbench.providers.connect import open_provider


class LocalExecutor:
    def require(self, check: Callable[[], None], *, inherits_keys: bool = False) -> None:
        pass

    async def run(self, work: Callable[[J, Ask], Awaitable[R]], job: J, ask: Ask) -> R:
        return await work(job, ask)

    def provider(self, model: Model, access: Access) -> Provider:
        return open_provider(model, access)

    async def ready(self) -> None:
        pass

    async def close(self) -> None:
        pass
