"""Every call to a model goes through here: limits, retries, cost and the removal of keys from text."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping, Set
from contextlib import AsyncExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar
from urllib.parse import urlsplit

from skillbench.core.calls import Feature, Outcome, Reply, Request, Usage
from skillbench.core.errors import ExitCode
from skillbench.core.events import Watcher
from skillbench.core.experiment import Limits, Model, Price
from skillbench.core.failures import Failure
from skillbench.core.text import rough_tokens, shorten
from skillbench.engine import retry
from skillbench.engine.brakes import Budget, Halt, Throttle
from skillbench.executors import executor_for
from skillbench.providers import local
from skillbench.providers.base import Access, Provider
from skillbench.providers.catalog import SHORTEST_KEY_IN_ANSWERS
from skillbench.providers.connect import Connection, connect

R = TypeVar("R", bound=Reply)

DEFAULT_TIMEOUT_SECONDS = 600.0
SILENCE_SECONDS = 30.0
PING_SECONDS = 15.0
_SHORTEST_KEY_IN_ERRORS = 5
_WITHOUT: dict[Feature, str] = {
    "temperature": "rejects a temperature, so it judges with its own sampling. --judge-votes 3 steadies it.",
    "schema": "rejects a JSON schema, so it is asked for JSON in words. Its replies are read just as strictly.",
    "max_completion_tokens": "rejects max_completion_tokens, so it is sent max_tokens.",
    "seed": "rejects a seed, so it samples without one.",
}


@dataclass
class Switchboard:
    """The callers of one run, and what they share."""

    limits: Limits
    prices: Mapping[str, Price | None]
    watcher: Watcher
    halt: Halt = field(default_factory=Halt)
    cleanup: AsyncExitStack = field(default_factory=AsyncExitStack)
    notes: list[str] = field(default_factory=list)
    rivals: Set[str] = frozenset()  # identities of models that the run can go on without

    def __post_init__(self) -> None:
        self.budget = Budget(self.limits.max_cost_usd, self.halt)
        self._callers: dict[tuple[str, str], Caller] = {}
        self.executor = executor_for(self.limits)
        self.cleanup.push_async_callback(self.executor.close)

    def caller(self, model: Model) -> "Caller":
        line = model.identity, model.key_variable
        if line not in self._callers:
            self._callers[line] = Caller(model, self)
        return self._callers[line]

    def note(self, message: str) -> None:
        self.notes.append(message)
        self.watcher.noted(message)


class Caller:
    def __init__(self, model: Model, board: Switchboard) -> None:
        self._model = model
        self._board = board
        is_local = model.provider == "local"
        most = min(board.limits.concurrency, board.limits.per_model or board.limits.concurrency)
        self._throttle = Throttle(min(most, local.SLOTS) if is_local else most)
        self._given_up = ""
        self._price = board.prices.get(model.full_name)
        self._is_free = self._price is not None and not self._price.cost(Usage(input_tokens=1, output_tokens=1))
        self._outage = retry.Outage()
        self._dropped: set[Feature] = set()
        self._connection: asyncio.Task[Connection] | None = None
        self._ping: asyncio.Task[bool] | None = None
        self._is_known_alive = is_local or board.limits.timeout is not None
        self._first_schema_call = asyncio.Lock()
        self._has_tried_a_schema = False

    async def ask(self, request: Request) -> Reply:
        """Raises HaltedError if the run stopped before the first attempt. Any other fault is in the reply."""
        self._board.halt.check()
        # The first such call goes alone, so that what the server rejects is found out once.
        if request.schema is not None and not self._has_tried_a_schema:
            async with self._first_schema_call:
                if not self._has_tried_a_schema:
                    reply = await self._asked(request)
                    self._has_tried_a_schema = True
                    return reply
        return await self._asked(request)

    async def delegate(self, work: Callable[[Access], Awaitable[Outcome]]) -> Outcome:
        """For an agent that calls the model itself. Its whole trial is limited, retried and charged as one call."""

        async def attempt(connection: Connection) -> Outcome:
            outcome = await work(connection.access)
            return self._charged(outcome, "") if outcome.answered else outcome

        self._board.halt.check()
        return await self._with_retries(attempt, Outcome, None)

    async def _asked(self, request: Request) -> Reply:
        return await self._with_retries(partial(self._attempt, request), Reply, request)

    def _connected(self) -> Awaitable[Connection]:
        if self._connection is None:
            board = self._board
            opening = connect(self._model, board.cleanup, board.watcher, board.executor.provider)
            self._connection = asyncio.create_task(opening)
        return self._connection

    async def _with_retries(
        self, attempt: Callable[[Connection], Awaitable[R]], kind: type[R], request: Request | None
    ) -> R:
        halt, retries = self._board.halt, 0
        connection = await self._connected()
        reply: R | None = None
        while True:
            async with (
                self._throttle.turn() as token,
                self._board.budget.reserve(self._model.identity, is_free=self._is_free),
            ):
                if reply and halt.stop:
                    return reply
                halt.check()
                if self._given_up:
                    return kind(failure=Failure.PROVIDER_ERROR, detail=self._given_up)
                sent_at = time.monotonic()
                reply = await attempt(connection)
            if request and self._can_do_without(reply, request):
                continue
            if reply.failure.policy.stops_run:
                halt.pull(self._denied(reply, request), reply.failure.policy.exit_code)
            if not reply.failure.policy.retry:
                self._throttle.succeeded()
                self._outage.succeeded(time.monotonic())
                return reply
            self._throttle.faulted(token)
            is_last = retries >= self._board.limits.retries
            wait = 0 if is_last else retry.wait_after(reply, retries)
            self._count_fault(reply, sent_at, wait, is_last)
            if is_last or self._given_up:
                return reply
            await halt.sleep(wait)
            retries += 1

    def _count_fault(self, reply: Reply, sent_at: float, wait: float, was_last_try: bool) -> None:
        self._outage.faulted(sent_at, was_last_try=was_last_try)
        now = time.monotonic()
        if self._outage.is_hopeless(now + retry.delay_of_next_try(reply, wait, now - sent_at)):
            # A slow call that is still in flight may yet show that the endpoint lives, so wait for that alone.
            self._throttle.narrow()
            if not self._throttle.in_flight:
                self._give_up(reply.detail)

    async def _attempt(self, request: Request, connection: Connection) -> Reply:
        provider = connection.provider
        if request.temperature_is_optional and ("temperature" in self._dropped or not provider.takes_temperature()):
            request = replace(request, temperature=None)
        seconds = request.seconds_left or self._board.limits.timeout or DEFAULT_TIMEOUT_SECONDS
        started = time.monotonic()
        try:
            async with asyncio.timeout(seconds):
                reply = await self._unless_silent(provider, request)
        except TimeoutError:
            if request.seconds_left:
                return Reply(failure=Failure.AGENT_TIMEOUT, duration_ms=round(1000 * seconds))
            reply = Reply(failure=Failure.PROVIDER_ERROR, detail=f"no reply within {seconds:g} seconds (--timeout)")
        reply = replace(
            reply,
            text=_hidden(reply.text, connection.access, SHORTEST_KEY_IN_ANSWERS),
            detail=shorten(_hidden(reply.detail, connection.access, _SHORTEST_KEY_IN_ERRORS), 400),
        )
        if not reply.answered:
            return reply
        reply = replace(reply, duration_ms=round(1000 * (time.monotonic() - started)), temperature=request.temperature)
        return self._charged(reply, request.system + request.text)

    def _charged(self, reply: R, sent: str) -> R:
        price = self._price
        if reply.cost_is_reported:
            self._board.budget.charge(self._model.identity, reply.cost_usd or 0)
            return reply
        if price:
            # Without reported usage the cost is unknown, but the cap must still hold.
            guess = Usage(input_tokens=rough_tokens(sent), output_tokens=rough_tokens(reply.text))
            self._board.budget.charge(self._model.identity, price.cost(reply.usage or guess) or 0)
        return replace(reply, cost_usd=price.cost(reply.usage) if price else None)

    async def _unless_silent(self, provider: Provider, request: Request) -> Reply:
        """A slow model and a hung server look alike, until the server is asked something that costs no thought."""
        if self._is_known_alive:
            return await provider.complete(request, self._dropped)
        call = asyncio.create_task(provider.complete(request, self._dropped))
        try:
            await asyncio.wait([call], timeout=SILENCE_SECONDS)
            if not call.done() and not self._is_known_alive:
                self._ping = self._ping or asyncio.create_task(_answers_ping(provider))
                await asyncio.wait([call, self._ping], return_when=asyncio.FIRST_COMPLETED)
                if not call.done() and not self._ping.result() and not self._is_known_alive:
                    detail = "it accepts connections but says nothing; if it is only slow, set --timeout"
                    self._give_up(detail)
                    return Reply(failure=Failure.PROVIDER_ERROR, detail=detail)
            reply = await call
        finally:
            call.cancel()
        self._is_known_alive |= reply.answered
        return reply

    def _can_do_without(self, reply: Reply, request: Request) -> bool:
        feature = reply.rejected
        if feature is None or (feature == "temperature" and not request.temperature_is_optional):
            return False
        if feature not in self._dropped:
            self._dropped.add(feature)
            self._board.note(f"{self._model.name} {_WITHOUT[feature]}")
        return True

    def _denied(self, reply: Reply, request: Request | None) -> str:
        model, is_judge = self._model, request is not None and request.temperature_is_optional
        advice = f"Check {model.key_variable} and the model's name" if model.key_variable else "Check the model's name"
        advice += ", choose another with --judge-model, or use --skip-judged." if is_judge else "."
        return f"Cannot use {'the judge ' * is_judge}{model.name} at {model.endpoint}: {reply.detail}. {advice}"

    def _give_up(self, detail: str) -> None:
        message = f"{self._model.name} at {self._model.endpoint} keeps failing: {detail}"
        if self._model.identity not in self._board.rivals:
            self._board.halt.pull(message.rstrip(".") + ".", ExitCode.INCOMPLETE)
        elif not self._given_up:
            self._given_up = detail or "it keeps failing"
            self._board.note(f"{message.rstrip('.')}. The other models go on.")


async def _answers_ping(provider: Provider) -> bool:
    try:
        await asyncio.wait_for(provider.ping(), PING_SECONDS)
    except TimeoutError:
        return False
    return True


def _hidden(text: str, access: Access, shortest: int) -> str:
    """Servers echo a refused key in their error message."""
    for secret in (access.key, urlsplit(access.url).password):
        if secret and len(secret) >= shortest:
            text = text.replace(secret, "[key]")
    return text
