"""Reads a JSON index's bytes from a file or a URL, and finds out cheaply when they have not changed."""

import hashlib
import stat
import time
from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import NamedTuple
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

_NEXT_STEPS: dict[type[FetchError], str] = {
    RedirectLoopError: "; check `path`",
    RedirectRefusedError: "; set `path` to the final address",
    TooLargeError: "; split it between two sites",
    UnreachableError: "; check the server and `path`",
}
_MIN_SILENCE_S = 10
_DOWNLOAD_TIMEOUT_S = 300
# FAT keeps a file's time to the nearest two seconds.
_COARSEST_FILE_CLOCK_S = 2


@dataclass(frozen=True, slots=True)
class IndexRevision:
    """One state of a JSON index's file: the digest of its bytes, and a function that gets the bytes."""

    digest: str
    read: Callable[[], bytes]
    """Returns the bytes, and blocks. A local file may have changed again since `digest` was taken."""

    @classmethod
    def from_bytes(cls, data: bytes, read: Callable[[], bytes]) -> "IndexRevision":
        """Create the revision for a JSON index's bytes. The bytes are not kept: `read` must return them when needed."""
        return cls(digest_of(data), read)


def digest_of(data: bytes) -> str:
    """Return the hash that identifies one revision of a JSON index."""
    return hashlib.sha256(data).hexdigest()


class _FileState(NamedTuple):
    """The parts of a file's status that change when the file is written or replaced."""

    inode: int
    size: int
    modified_ns: int
    changed_ns: int


class LocalFile:
    """A JSON index on disk, which is read again only when its size or times change."""

    def __init__(self, path: Path) -> None:
        self.label = path.name
        """The index's name in messages."""
        self._path = path
        # One attribute holds both, because several threads may check the file at once.
        self._cached: tuple[_FileState | None, IndexRevision] | None = None
        """The last revision, and the file's state then. The state is None if the file had only just been written."""

    async def revision(self) -> IndexRevision:
        """Return the file's current revision. Raise `SourceError` if it cannot be read or is too large."""
        return await anyio.to_thread.run_sync(self._check_file, abandon_on_cancel=True)

    async def aclose(self) -> None:
        """Do nothing, since a local file is not kept open."""

    def _check_file(self) -> IndexRevision:
        try:
            status = self._path.stat()
        except OSError as error:
            raise self._unreadable_error(error) from error
        if not stat.S_ISREG(status.st_mode):
            raise SourceError(f"{self.label} is not a file; set `path` to the JSON index itself")
        if status.st_size > limits.MAX_JSON_INDEX_BYTES:
            raise _explain_error(self.label, TooLargeError(limits.MAX_JSON_INDEX_BYTES))

        state = _FileState(status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        cached_state, revision = self._cached or (None, None)
        if revision and cached_state == state:
            return revision

        # A file written this moment could be written again with no change to its times.
        is_settled = abs(time.time() - status.st_mtime) > _COARSEST_FILE_CLOCK_S
        revision = IndexRevision.from_bytes(self._read(), self._read)
        self._cached = (state if is_settled else None, revision)
        return revision

    def _read(self) -> bytes:
        try:
            return self._path.read_bytes()
        except OSError as error:
            raise self._unreadable_error(error) from error

    def _unreadable_error(self, error: OSError) -> SourceError:
        return SourceError(f"{self.label} cannot be read ({error.strerror}); check the file and `path`")


class RemoteFile:
    """A JSON index at a URL, which is downloaded again only when the server says that it has changed."""

    def __init__(self, url: str, timeout_s: float) -> None:
        self.label = f"the index at {urlsplit(url).hostname}"
        """The index's name in messages. The whole URL may hold a secret."""
        self._url = url
        # A download belongs to a refresh, which outlives the deadline of the call that began it.
        self._fetcher = Fetcher(silence_s=max(timeout_s, _MIN_SILENCE_S), total_s=_DOWNLOAD_TIMEOUT_S)
        self._last_revision: IndexRevision | None = None
        self._conditions: dict[str, str] = {}

    async def revision(self) -> IndexRevision:
        """Return the index's current revision, by a conditional request. Raise `SourceError` if the request fails."""
        # Another call may replace the last revision meanwhile, and a 304 is about this one.
        last_revision = self._last_revision
        try:
            fetched = await self._fetcher.get(
                self._url, max_bytes=limits.MAX_JSON_INDEX_BYTES, conditions=self._conditions
            )
        except FetchError as error:
            raise _explain_error(self.label, error) from error
        if fetched.status == HTTPStatus.NOT_MODIFIED and last_revision:
            return last_revision
        if fetched.status != HTTPStatus.OK:
            message = f"{self.label} answered HTTP {fetched.status}; check the server and `path`"
            if fetched.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
                raise RefusedError(message)
            raise SourceError(message)

        revision = await anyio.to_thread.run_sync(
            IndexRevision.from_bytes, fetched.body, lambda: fetched.body
        )
        self._last_revision = revision
        self._conditions = fetched.conditions
        return revision

    async def aclose(self) -> None:
        """Close the open connections."""
        await self._fetcher.aclose()


def _explain_error(label: str, error: FetchError) -> SourceError:
    """Return an error that names the JSON index, what went wrong with it, and the owner's next step."""
    next_step = _NEXT_STEPS.get(type(error), "")
    return SourceError(f"{label} {error}{next_step}")
