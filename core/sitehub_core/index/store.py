"""Where an index is kept: in a folder that several processes share, or in memory if that cannot be written."""

import hashlib
import os
import secrets
import shutil
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from sitehub_core.index.flag_files import FlagFiles
from sitehub_core.index.state import IndexState
from sitehub_core.index.tantivy.engine import Index
from sitehub_core.model.errors import StoreError
from sitehub_core.model.settings import SiteSettings
from sitehub_core.text.hashing import digest

FORMAT_VERSION = 9
"""The version of the index's format, and part of its folder's name.

Raise it when tokens or stored fields change, or the meaning of what a source saves beside the index.
"""
OWNER_PREFIX = "owner-"
"""The name prefix of the empty marker files that record which sites use a folder. Each site creates one."""

_PROBE_BYTES = 1 << 20
# Windows cannot replace a file that another process has open. A reader soon closes it, so the writer tries again.
_REPLACE_TRIES = 50
_REPLACE_GAP_S = 0.02


class Progress(NamedTuple):
    """How many items a write has indexed, and how many it must index in all."""

    done: int
    total: int


def index_folder(data_dir: Path, settings: SiteSettings) -> Path:
    """Return the folder of a site's index.

    Its name depends on the site's settings and on the index format's version.
    """
    digest = settings.digest(exclude=settings.serving_keys)
    return data_dir / f"{settings.kind}-v{FORMAT_VERSION}-{digest}"


def copies_folder(data_dir: Path, kind: str, copies_key: str) -> Path | None:
    """Return the folder in which a source keeps copies of what it has fetched, or None if its key is empty."""
    if not copies_key:
        return None
    digest = hashlib.sha256(copies_key.encode(errors="surrogatepass")).hexdigest()[:16]
    return data_dir / f"{kind}-copies-{digest}"


def owner_id(config: str, code: str) -> str:
    """Return the hash by which a site's marker files name it, given its configuration file's path and its code."""
    return digest(f"{config}\0{code}")


def _new_build_name() -> str:
    return f"build-{secrets.token_hex(6)}"


class Store(ABC):
    """A place that holds an index's state and its builds. A *build* is one complete set of tantivy's files."""

    @abstractmethod
    def state(self) -> IndexState | None:
        """Return the saved state, or None if there is none that can be read."""

    @abstractmethod
    def save(self, state: IndexState) -> None:
        """Set the state's `epoch` to the current time in nanoseconds (always increasing), and save the state."""

    @abstractmethod
    def create_build(self) -> str:
        """Make an empty build, and return its name."""

    @abstractmethod
    def open_build(self, build: str) -> Index: ...

    @abstractmethod
    def write_lock(self) -> AbstractContextManager[bool]:
        """Return a context manager that tries to take the write lock without waiting, and yields whether it did."""

    @abstractmethod
    def report_progress(self, progress: Progress) -> None: ...

    @abstractmethod
    def progress(self) -> Progress | None:
        """Return the progress of the write that any process is making."""

    @abstractmethod
    def announce_commit(self) -> None:
        """Tell other processes that a commit will remove items, so that they notice even if this process then dies."""

    def describe_files(self, build: str) -> dict[str, str]:
        """Return the size and modification time of each of a build's files, by name."""
        return {}

    def has_build(self, build: str) -> bool:
        return True

    def is_intact(self, state: IndexState) -> bool:
        """Return whether the index's files still have the sizes and modification times that `state` recorded."""
        return True


class MemoryStore(Store):
    """Keeps an index in this process's memory."""

    def __init__(self) -> None:
        self._state: IndexState | None = None
        self._builds: dict[str, Index] = {}
        self._progress: Progress | None = None

    def state(self) -> IndexState | None:
        return self._state

    def save(self, state: IndexState) -> None:
        state.epoch = max(time.time_ns(), state.epoch + 1)
        self._state = state.model_copy(deep=True)

    def announce_commit(self) -> None:
        pass  # No other process sees this index.

    def create_build(self) -> str:
        build = _new_build_name()
        self._builds[build] = Index.create(None)
        return build

    def open_build(self, build: str) -> Index:
        return self._builds[build]

    @contextmanager
    def write_lock(self) -> Iterator[bool]:
        try:
            yield True
        finally:
            self._progress = None
            for build in list(self._builds):
                if self._state is None or build != self._state.build:
                    del self._builds[build]

    def report_progress(self, progress: Progress) -> None:
        self._progress = progress

    def progress(self) -> Progress | None:
        return self._progress


class DiskStore(Store):
    """Keeps an index in a folder of `data_dir`. All processes read the folder, and one at a time writes."""

    def __init__(self, data_dir: Path, settings: SiteSettings, owner: str = "", copies_key: str = "") -> None:
        """Work out the folder's path without touching the disk.

        `owner` identifies the site and its configuration file. `copies_key` is that of the site's source.
        """
        self.folder = index_folder(data_dir, settings)
        self.copies_folder = copies_folder(data_dir, settings.kind, copies_key)
        self.flags = FlagFiles(self.folder)
        self.owner_file = self.folder / f"{OWNER_PREFIX}{owner}"
        self._state_file = self.folder / "state.json"

    def state(self) -> IndexState | None:
        try:
            return IndexState.model_validate_json(self._state_file.read_bytes())
        except (OSError, ValidationError):
            return None

    def save(self, state: IndexState) -> None:
        state.epoch = self.flags.next_epoch()
        # The file's time says when the index last matched its source, which saving does not make any later.
        self._replace_file(self._state_file, state.model_dump_json(), mtime=self.confirmed_at())
        self.flags.flag_write(state.epoch)

    def announce_commit(self) -> None:
        self.flags.flag_write(self.flags.next_epoch())

    def create_build(self) -> str:
        build = _new_build_name()
        Index.create(self.folder / build)
        return build

    def open_build(self, build: str) -> Index:
        return Index.open(self.folder / build)

    def has_build(self, build: str) -> bool:
        return os.path.isdir(self.folder / build)

    def describe_files(self, build: str) -> dict[str, str]:
        descriptions = {}
        with suppress(OSError):
            for file in (self.folder / build).glob("[0-9a-f]*"):
                with suppress(FileNotFoundError):
                    status = file.stat()
                    descriptions[file.name] = f"{status.st_size} {status.st_mtime_ns}"
        return descriptions

    def is_intact(self, state: IndexState) -> bool:
        # The engine verifies no checksums as it reads, so an overwritten file would just find nothing.
        if not os.path.exists(self.folder / state.build / "meta.json"):
            return False
        # Only files that exist are compared, since another process may have merged some away.
        for name, description in self.describe_files(state.build).items():
            if name in state.files and state.files[name] != description:
                return False
        return True

    @contextmanager
    def write_lock(self) -> Iterator[bool]:
        with self._lock("lock") as is_held:
            if not is_held:
                yield False
                return
            try:
                self.note_use()
                self._remove_leftovers()
                yield True
            finally:
                self._remove_leftovers()

    def purge_lock(self) -> AbstractContextManager[bool]:
        """Try to take the lock for a purge, which rebuilds the index in a new subfolder to erase deleted items' text.

        It is separate from the write lock, so that other processes can keep updating the current index meanwhile.
        """
        return self._lock("purge-lock")

    def report_progress(self, progress: Progress) -> None:
        with suppress(OSError):
            self._replace_file(self.folder / "progress", f"{progress.done} {progress.total}")

    def progress(self) -> Progress | None:
        try:
            done, total = (self.folder / "progress").read_bytes().split()
            return Progress(int(done), int(total))
        except (OSError, ValueError):
            return None

    def confirm(self, when: float) -> None:
        """Record that the index matched its source at this Unix time."""
        with suppress(OSError):
            os.utime(self._state_file, (when, when))

    def confirmed_at(self) -> float | None:
        """Return the Unix time at which any process last found that the index matched its source."""
        try:
            return self._state_file.stat().st_mtime
        except OSError:
            return None

    def note_use(self) -> None:
        """Record that this site uses its index and its copies, so that no other process removes them as unused."""
        with suppress(OSError):
            self.owner_file.touch(mode=0o600)
        self.note_use_of_copies()

    def note_use_of_copies(self) -> None:
        """Record that this site uses its folder of copies, if the source has created that folder."""
        if self.copies_folder:
            with suppress(OSError):
                (self.copies_folder / self.owner_file.name).touch(mode=0o600)

    def has_room(self) -> bool:
        """Return whether a small file can be written in the folder."""
        probe = self.folder / "probe"
        try:
            self._make_folder()
            self._replace_file(probe, "0" * _PROBE_BYTES)
            probe.unlink(missing_ok=True)
        except OSError:
            return False
        return True

    @contextmanager
    def _lock(self, name: str) -> Iterator[bool]:
        from filelock import FileLock, Timeout

        lock = FileLock(self.folder / name, mode=0o600, thread_local=False)
        try:
            self._make_folder()
            lock.acquire(blocking=False)
        except Timeout:
            yield False
            return
        except OSError as error:
            raise StoreError(error.strerror or "it cannot be locked") from error
        try:
            yield True
        finally:
            lock.release()

    def _make_folder(self) -> None:
        self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder.mkdir(mode=0o700, exist_ok=True)

    def _replace_file(self, path: Path, text: str, mtime: float | None = None) -> None:
        """Write a file atomically, so that a reader sees the old text or the new text."""
        temporary = path.with_suffix(f".{os.getpid()}")
        try:
            temporary.touch(mode=0o600)
            temporary.write_text(text, encoding="utf-8")
            if mtime:
                os.utime(temporary, (mtime, mtime))
            _move_over(temporary, path)
        finally:
            temporary.unlink(missing_ok=True)

    def _remove_leftovers(self) -> None:
        """Remove temporary files and outdated index subfolders, and make the current index's files owner-only."""
        state = self.state()
        with suppress(OSError):
            for pattern in ("progress*", "state.[0-9]*"):
                for file in list(self.folder.glob(pattern)):
                    file.unlink(missing_ok=True)
            self._remove_other_builds(state)
            if state:
                for file in (self.folder / state.build).iterdir():
                    file.chmod(0o600)

    def _remove_other_builds(self, state: IndexState | None) -> None:
        other_builds = set(self.folder.glob("build-*"))
        if state:
            other_builds.discard(self.folder / state.build)
        if not other_builds:
            return
        with self.purge_lock() as is_held:
            if not is_held:  # One of the builds is being filled by a purge.
                return
            for build in other_builds:
                shutil.rmtree(build, ignore_errors=True)


def _move_over(file: Path, target: Path) -> None:
    if os.name == "nt":
        for _ in range(_REPLACE_TRIES):
            with suppress(PermissionError):
                file.replace(target)
                return
            time.sleep(_REPLACE_GAP_S)
    file.replace(target)
