"""The four answers to "may this site's index be served?": `Fresh`, `Stale`, `Building` and `Refused`.

Each carries the site's *epoch*: the time, in nanoseconds, at which the index last changed or an item was last
withdrawn. A reply that was made in an earlier epoch may show text that is gone, so it must not be served again.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import anyio

from sitehub_core.index.tantivy.engine import Snapshot
from sitehub_core.index.tantivy.retriever import IndexRetriever
from sitehub_core.model.errors import DamagedIndexError, SourceError

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class IndexView:
    """A snapshot of an index, without the items that have been withdrawn since it was written."""

    snapshot: Snapshot
    hidden_keys: tuple[str, ...]
    as_of: float
    """The Unix time at which the snapshot last matched its source."""
    on_damage: Callable[[Snapshot, DamagedIndexError], None]

    async def read(
        self, work: Callable[[IndexRetriever], T], threads: anyio.CapacityLimiter | None = None
    ) -> T:
        """Run `work` on the index in a thread. If that raises `DamagedIndexError`, a rebuild is arranged."""

        def read_snapshot() -> T:
            with self.snapshot.reading(self.hidden_keys) as index:
                return work(index)

        try:
            return await anyio.to_thread.run_sync(read_snapshot, limiter=threads, abandon_on_cancel=True)
        except DamagedIndexError as error:
            self.on_damage(self.snapshot, error)
            raise


@dataclass(frozen=True, slots=True)
class Fresh:
    """The index matched its source at most `refresh_s` ago."""

    epoch: int
    view: IndexView


@dataclass(frozen=True, slots=True)
class Stale:
    """The index could not be brought up to date, and may be served with a notice that gives the reason."""

    epoch: int
    view: IndexView
    reason: str


@dataclass(frozen=True, slots=True)
class Building:
    """No complete index may be served yet, but the source is up, so a search can go to the source itself."""

    epoch: int
    view: IndexView | None
    """The finished part of a first build, which holds the newest items."""
    reason: str
    """The notice for a reply from that part."""
    error: SourceError
    """The error for a call that neither the source nor that part can answer."""


@dataclass(frozen=True, slots=True)
class Refused:
    """Nothing may be served: the source refuses to be read, or it is down and there is no copy that is fit to serve."""

    epoch: int
    error: SourceError


Verdict = Fresh | Stale | Building | Refused
