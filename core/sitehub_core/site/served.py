"""The result of searching or reading a site, with how up to date it is and whether it may be cached."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")


class Staleness(NamedTuple):
    """Why a result comes from an out-of-date index, and the Unix time at which the index last matched its source."""

    reason: str
    as_of: float


@dataclass(frozen=True, slots=True)
class Served(Generic[T]):
    """What a search or a read found, and how up to date it is."""

    value: T
    epoch: int | None = None
    """The time, in nanoseconds, of the site's latest change when this result was made. None if the site has no index.

    A cache drops the result once the site reports a later time.
    """
    is_cacheable: bool = True
    """False if the result must not be cached, because its text could change or vanish without `epoch` changing."""
    stale: Staleness | None = None
    problems: Sequence[str] = ()
    """Messages that say why the result may be incomplete."""
