"""Counting the calls in flight in a gateway. A busy gateway shortens its sites' deadlines, so as to reply in time.

The count is not a concurrency limit. Each site has its own semaphore for that (`clients/circuit_breaker.py`), so a site
that hangs does not delay calls to other sites.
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
