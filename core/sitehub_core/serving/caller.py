"""The identity and permissions of whoever sent the current request.

This module is outside `http/`, so that a stdio server can check write permission without loading any HTTP code.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

AllowedSites = frozenset[str] | None
"""The lower-case codes of the sites that a caller may see, or None for every site."""


def allowed_sites(codes: Iterable[str] | None) -> AllowedSites:
    """Return the site codes of a `sites` setting as a lower-case set. None, which allows every site, stays None."""
    if codes is None:
        return None
    return frozenset(code.lower() for code in codes)


@dataclass(frozen=True, slots=True)
class Caller:
    """The sender of a request, and what the sender may do."""

    id: str
    """The name under which the caller's SSE sessions and rate limit are kept."""
    sites: AllowedSites = None
    may_write: bool = False
    rate_per_minute: int | None = None
    """The caller's own rate limit. 0 means no limit, and None means the server's default."""
    is_oauth: bool = False


ANONYMOUS = Caller("anonymous", rate_per_minute=0)
_OWNER = Caller("owner", may_write=True)
_current_caller: ContextVar[Caller] = ContextVar("caller", default=_OWNER)


def current_caller() -> Caller:
    """Return the sender of the request that is being served. On stdio this is the owner, who may write."""
    return _current_caller.get()


@contextmanager
def acting_for(caller: Caller) -> Iterator[None]:
    """Make `caller` the current caller inside the `with` block, and in the tasks that the block starts."""
    token = _current_caller.set(caller)
    try:
        yield
    finally:
        _current_caller.reset(token)
