"""Letting identical calls that arrive together share one request."""

from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import anyio

T = TypeVar("T")


@dataclass(slots=True)
class _Flight(Generic[T]):
    done: anyio.Event = field(default_factory=anyio.Event)
    result: T | None = None


class SingleFlight(Generic[T]):
    """Runs one request at a time for each key, and gives its result to every caller that is waiting."""

    def __init__(self) -> None:
        self._flights: dict[Hashable, _Flight[T]] = {}

    def __contains__(self, key: Hashable) -> bool:
        return key in self._flights

    async def share(self, key: Hashable, fetch: Callable[[], Awaitable[T]]) -> tuple[T, bool]:
        """Return the result for a key, and whether it came from another caller's request.

        If the caller that sent the request gives up, the next caller sends it again.
        """
        while key in self._flights:
            flight = self._flights[key]
            await flight.done.wait()
            if flight.result is not None:
                return flight.result, True
        flight = _Flight()
        self._flights[key] = flight
        try:
            flight.result = await fetch()
            return flight.result, False
        finally:
            del self._flights[key]
            flight.done.set()
