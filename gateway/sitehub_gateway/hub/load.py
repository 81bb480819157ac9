"""Counting the calls that a gateway has in hand. A busy gateway shortens its sites' deadlines, to reply in time.

The count limits nothing. Calls queue at each site's own semaphore (`clients/circuit_breaker.py`), so a site that hangs
holds up no call to another site.
"""

from collections.abc import Iterator
from contextlib import contextmanager


class Load:
    """How many calls one gateway is answering."""

    def __init__(self) -> None:
        self.calls = 0

    @contextmanager
    def counting_call(self) -> Iterator[None]:
        self.calls += 1
        try:
            yield
        finally:
            self.calls -= 1
