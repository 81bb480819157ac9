"""Gets the index's bytes from a file or an address, and learns cheaply that they have not changed."""

import hashlib
import stat
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import anyio
import anyio.to_thread

from sitehub_core.model import limits
from sitehub_core.model.errors import RefusedError, SourceError
from sitehub_core.sources.fetcher import (
    Fetcher,
    FetchError,
    RedirectLoopError,
    RedirectRefusedError,
    TooLargeError,
    UnreachableError,
)
from sitehub_res.publication import may_hold_a_schedule

_NEXT_STEPS: dict[type[FetchError], str] = {
    RedirectLoopError: "; check `path`",
    RedirectRefusedError: "; set `path` to the final address",
    TooLargeError: "; split it between two sites",
    UnreachableError: "; check the server and `path`",
}
_MIN_SILENCE_S = 10
_DOWNLOAD_S = 300
_COARSEST_FILE_CLOCK_S = 2


@dataclass(frozen=True, slots=True)
class IndexRevision:
    """One state of the index: its digest, and a way to get its bytes."""

    digest: str
    read: Callable[[], bytes]
    """Blocks. A file may have changed again since `digest` was taken."""
    may_hold_a_schedule: bool

    @classmethod
    def of(cls, data: bytes, read: Callable[[], bytes]) -> "IndexRevision":
        return cls(digest_of(data), read, may_hold_a_schedule(data))


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _check_size(size: int, label: str) -> None:
    if size > limits.MAX_JSON_INDEX_BYTES:
        megabytes = limits.MAX_JSON_INDEX_BYTES // 2**20
        raise SourceError(f"{label} is over the limit of {megabytes} MB; split it between two sites")


class LocalFile:
    """An index on disk, read again only when its size or times change."""

    def __init__(self, path: Path) -> None:
        self.label = path.name
        self._path = path
        self._known: tuple[tuple[int, ...], IndexRevision] | None = None

    async def revision(self) -> IndexRevision:
        return await anyio.to_thread.run_sync(self._revision, abandon_on_cancel=True)

    async def aclose(self) -> None:
        pass

    def _revision(self) -> IndexRevision:
        try:
            status = self._path.stat()
        except OSError as error:
            raise self._unreadable(error) from error
        if not stat.S_ISREG(status.st_mode):
            raise SourceError(f"{self.label} is not a file; set `path` to the JSON index itself")
        _check_size(status.st_size, self.label)
        stamp = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        if (known := self._known) and known[0] == stamp:
            return known[1]
        # A file written this moment could be written again with no change to its times.
        settled = abs(time.time() - status.st_mtime) > _COARSEST_FILE_CLOCK_S
        revision = IndexRevision.of(self._read(), self._read)
        self._known = (stamp, revision) if settled else None
        return revision

    def _read(self) -> bytes:
        try:
            return self._path.read_bytes()
        except OSError as error:
            raise self._unreadable(error) from error

    def _unreadable(self, error: OSError) -> SourceError:
        return SourceError(f"{self.label} cannot be read ({error.strerror}); check the file and `path`")


class RemoteFile:
    """An index at an HTTPS address, downloaded again only when the server says that it has changed."""

    def __init__(self, address: str, timeout_s: float) -> None:
        self.label = f"the index at {urlsplit(address).hostname}"
        self._address = address
        # A download belongs to a refresh, which outlives the deadline of the call that began it.
        self._fetcher = Fetcher(silence_s=max(timeout_s, _MIN_SILENCE_S), total_s=_DOWNLOAD_S)
        self._known: tuple[dict[str, str], IndexRevision] | None = None

    async def revision(self) -> IndexRevision:
        known = self._known
        try:
            fetched = await self._fetcher.get(
                self._address, max_bytes=limits.MAX_JSON_INDEX_BYTES, conditions=known[0] if known else None
            )
        except FetchError as error:
            raise SourceError(f"{self.label} {error}{_NEXT_STEPS.get(type(error), '')}") from error
        if fetched.status == 304 and known:
            return known[1]
        if fetched.status != 200:
            failure = RefusedError if fetched.status in (401, 403) else SourceError
            raise failure(f"{self.label} answered HTTP {fetched.status}; check the server and `path`")
        revision = await anyio.to_thread.run_sync(IndexRevision.of, fetched.body, lambda: fetched.body)
        self._known = (fetched.conditions, revision)
        return revision

    async def aclose(self) -> None:
        await self._fetcher.aclose()
