"""A site's answer, with what the caller must know about its age."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")


class Staleness(NamedTuple):
    """Why an answer comes from an old copy, and the Unix time at which the copy last matched its source."""

    reason: str
    as_of: float


@dataclass(frozen=True, slots=True)
class Served(Generic[T]):
    """What a search or a read found, and how up to date it is."""

    value: T
    epoch: int | None = None
    """The site's epoch when the answer was made. A site that keeps no index has no epoch."""
    is_cacheable: bool = True
    """False if the text could change or go without a new epoch, so that no cache would learn to drop it."""
    stale: Staleness | None = None
    problems: Sequence[str] = ()
    """Why the answer may be incomplete."""
