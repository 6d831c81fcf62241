"""One exchange with a model, in terms that no provider owns."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Literal

from skillbench.core.base import Frozen
from skillbench.core.failures import Failure
from skillbench.core.suite import Fixture

# Parts of a request that some servers reject, and that a call can do without.
Feature = Literal["temperature", "schema", "max_completion_tokens"]


class Usage(Frozen):
    input_tokens: int  # cached tokens included, whichever way the provider counts
    output_tokens: int
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    unsplit_tokens: int = 0  # from a tool that recorded only a total

    @property
    def total(self) -> int:
        return self.input_tokens + self.output_tokens + self.unsplit_tokens


@dataclass(frozen=True)
class Request:
    text: str
    max_tokens: int
    system: str = ""
    images: tuple[Fixture, ...] = ()
    schema: Mapping[str, object] | None = None
    temperature: float | None = None
    temperature_is_optional: bool = False


@dataclass(frozen=True)
class Reply:
    """What came of a call. A failure is a value, and `text` never holds an error message."""

    text: str = ""
    failure: Failure = Failure.NONE
    detail: str = ""
    usage: Usage | None = None
    served_model: str | None = None
    answered: bool = False  # the model ran, so the call was billed
    duration_ms: int | None = None
    cost_usd: float | None = 0.0
    temperature: float | None = None  # as it was really sent
    retry_after: float | None = None
    rejected: Feature | None = None


Ask = Callable[[Request], Awaitable[Reply]]
