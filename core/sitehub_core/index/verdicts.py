"""The four answers to "may this site's index be served?": `Fresh`, `Stale`, `Building` and `Refused`.

Each carries the site's *epoch*: the time, in nanoseconds, at which the index last changed or an item was last found
gone from the source. A reply from an earlier epoch may show deleted text, so it must not be served again.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import anyio

from sitehub_core.index.shared_thread import run_in_shared_thread
from sitehub_core.index.tantivy.engine import Snapshot
from sitehub_core.index.tantivy.retriever import IndexRetriever
from sitehub_core.model.errors import DamagedIndexError, SourceError

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class IndexView:
    """A snapshot of an index, which hides the items that have since been found gone from the source."""

    snapshot: Snapshot
    hidden_keys: tuple[str, ...]
    as_of: float
    """The Unix time at which the snapshot last matched its source."""
    turns: anyio.Semaphore
    """Limits how many threads the site's slow searches can hold."""
    on_damage: Callable[[Snapshot, DamagedIndexError], None]

    async def read(self, work: Callable[[IndexRetriever], T]) -> T:
        """Run `work` on the index in a thread. If that raises `DamagedIndexError`, a rebuild is arranged."""

        def read_snapshot() -> T:
            with self.snapshot.reading(self.hidden_keys) as index:
                return work(index)

        try:
            async with self.turns:
                return await run_in_shared_thread(read_snapshot)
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
    """What an unfinished first build has indexed so far, which is the newest items. None if nothing may be served."""
    reason: str
    """The notice to attach to a reply that comes from the unfinished index."""
    error: SourceError
    """The error to raise if neither the source nor the unfinished index can answer a call."""


@dataclass(frozen=True, slots=True)
class Refused:
    """Nothing may be served: the source denies access, or it is down and the index is missing or too old."""

    epoch: int
    error: SourceError


Verdict = Fresh | Stale | Building | Refused
