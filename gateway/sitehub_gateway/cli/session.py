"""A gateway that lives for one command, and waits for its sites' indexes where a server would not."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager
from typing import TypeVar

import anyio

from sitehub_core.model.deadline import Deadline
from sitehub_core.model.errors import HubError
from sitehub_core.search.query import parse_query
from sitehub_gateway.cli.output.terminal import Report, showing_progress
from sitehub_gateway.clients.circuit_breaker import CircuitBreaker
from sitehub_gateway.config import Config
from sitehub_gateway.hub import Hub
from sitehub_gateway.hub.cache import CachedSite

T = TypeVar("T")

_POLL_S = 0.1
_PATIENCE_TO_START_S = 20
_PATIENCE_MID_BUILD_S = 120


def run(work: Callable[[], Awaitable[T]]) -> T:
    """Like `anyio.run`, but our errors come out of task groups as themselves."""
    try:
        return anyio.run(work)
    except BaseExceptionGroup as group:
        error: BaseException = group
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, HubError | KeyboardInterrupt):
            raise error from None
        raise


@asynccontextmanager
async def ready_hub(config: Config, wait_for: Callable[[Hub], Iterable[CachedSite]]) -> AsyncIterator[Hub]:
    """`wait_for` picks the sites whose first build must end first."""
    # Loading the dictionaries would otherwise eat into the first call's deadline.
    parse_query("字典 words")
    hub = Hub.of(config)
    sites = wait_for(hub)
    async with hub.running():
        with showing_progress() as report:
            await anyio.gather(*(_wait_for_index(site.breaker, report) for site in sites))
        yield hub


async def _wait_for_index(breaker: CircuitBreaker, report: Report) -> None:
    """Waits while the build moves. A site that has an index, and whose source is silent, gets one deadline."""
    seen: tuple[tuple[int, int] | None, bool] = (None, False)
    with anyio.move_on_after(max(breaker.timeout_s, _PATIENCE_TO_START_S)) as patience:
        while True:
            status = await breaker.status(Deadline.for_command(breaker.timeout_s))
            if status.state != "building":
                break
            report(breaker.site.code, status.progress)
            now = (status.progress, status.items is not None)
            if now != seen:
                seen = now
                wait_s = breaker.timeout_s if now == (None, True) else _PATIENCE_MID_BUILD_S
                patience.deadline = anyio.current_time() + wait_s
            await anyio.sleep(_POLL_S)
    report(breaker.site.code, None)
