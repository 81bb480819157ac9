"""Who is calling. The gate for writing can ask this without loading any HTTP code."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

Sites = frozenset[str] | None
"""Lower-case codes, or None for every site."""


def site_set(codes: Iterable[str] | None) -> Sites:
    return None if codes is None else frozenset(code.lower() for code in codes)


@dataclass(frozen=True, slots=True)
class Caller:
    """Who sent a request, and what they may do."""

    id: str
    """Owns SSE sessions and an allowance of requests."""
    sites: Sites = None
    may_write: bool = False
    rate_per_minute: int | None = None
    """None leaves it to the server."""
    is_oauth: bool = False


ANONYMOUS = Caller("anonymous", rate_per_minute=0)
_OWNER = Caller("owner", may_write=True)
_current: ContextVar[Caller] = ContextVar("caller", default=_OWNER)


def current_caller() -> Caller:
    """The sender of the HTTP request that is being served. On stdio it is the owner, who may write."""
    return _current.get()


@contextmanager
def acting_for(caller: Caller) -> Iterator[None]:
    token = _current.set(caller)
    try:
        yield
    finally:
        _current.reset(token)
