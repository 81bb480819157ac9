"""Running a gateway for the length of one command. Unlike a server, a command waits until the indexes are built."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager
from typing import NamedTuple, TypeVar

import anyio

from sitehub_core.model.deadline import Deadline
from sitehub_core.model.errors import HubError
from sitehub_core.search.query import parse_query
from sitehub_gateway.cli.output.terminal import IndexingBars, show_indexing_bars
from sitehub_gateway.clients.circuit_breaker import CircuitBreaker
from sitehub_gateway.config import Config
from sitehub_gateway.hub import Hub
from sitehub_gateway.hub.cached_site import CachedSite

T = TypeVar("T")

SiteChooser = Callable[[Hub], Iterable[CachedSite]]
"""A function that picks some of a hub's sites."""

_POLL_INTERVAL_S = 0.1
# How long a build may show no progress before a command stops waiting: at its start, and once it is under way.
_MAX_START_WAIT_S = 20
_MAX_STALL_S = 120


class _BuildState(NamedTuple):
    """How far a site has got with building its index."""

    progress: tuple[int, int] | None
    has_index: bool


def run_async(work: Callable[[], Awaitable[T]]) -> T:
    """Run an async function to its end, as `anyio.run` does.

    If a task group wraps a `HubError` or `KeyboardInterrupt` in an exception group, raise the unwrapped exception.
    """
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
async def open_hub(config: Config, wait_for: SiteChooser | None = None) -> AsyncIterator[Hub]:
    """Start a hub, and yield it once its sites have built their indexes or have stopped making progress.

    `wait_for` picks the sites to wait for. The default is all of them.
    """
    # Load the Chinese and English dictionaries now, so that loading does not use up the first call's deadline.
    parse_query("字典 words")
    hub = Hub.of(config)
    sites = wait_for(hub) if wait_for else hub.sites.values()
    async with hub.running():
        with show_indexing_bars() as bars:
            waits = [_wait_for_index(site.breaker, bars) for site in sites]
            await anyio.gather(*waits)
        yield hub


async def _wait_for_index(breaker: CircuitBreaker, bars: IndexingBars) -> None:
    """Wait for a site to finish building its index, and show the progress. Give up if the progress stops."""
    code = breaker.site.code
    last_state = _BuildState(progress=None, has_index=False)
    with anyio.move_on_after(max(breaker.timeout_s, _MAX_START_WAIT_S)) as timeout:
        while True:
            status = await breaker.status(Deadline.for_command(breaker.timeout_s))
            if status.state != "building":
                break
            bars.update(code, status.progress)
            state = _BuildState(status.progress, has_index=status.items is not None)
            if state != last_state:
                last_state = state
                timeout.deadline = anyio.current_time() + _max_wait_s(state, breaker.timeout_s)
            await anyio.sleep(_POLL_INTERVAL_S)
    bars.hide(code)


def _max_wait_s(state: _BuildState, site_timeout_s: float) -> float:
    """Return how many seconds to wait for an index build to make progress, before giving up.

    If the site already has an index and is only waiting for its source to respond, the wait is just `site_timeout_s`.
    """
    is_only_checking_source = state.has_index and state.progress is None
    if is_only_checking_source:
        return site_timeout_s
    return _MAX_STALL_S
