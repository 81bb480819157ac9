"""Where an index is kept: a folder that several processes share, or memory when that cannot be written."""

import os
import re
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, Field, ValidationError

from sitehub_core.index.tantivy.engine import Index
from sitehub_core.model.errors import StoreError
from sitehub_core.model.settings import SiteSettings

FORMAT_VERSION = 4
"""Raise it whenever tokens, fields or stored values change. It is part of the folder's name."""
UNUSED_FOR_S = 7 * 86400
EVERY_ITEM = "all"
"""Stands for an item's key in a withdrawal, when the source refuses to be read."""

_PROBE_BYTES = 1 << 20
_INDEX_FOLDER = re.compile(r".*-v\d+-[0-9a-f]{16}")
_MARK = re.compile(r"(written|withdrawn|forgotten)-(\d+)-(\w+)")
_REPLACE_TRIES, _REPLACE_GAP_S = 50, 0.02


class IndexState(BaseModel):
    """What is known about an index besides its documents.

    An item's *key* is a hash of its id. Its *stamp* names its bucket, its key and the version that was read.
    """

    build: str = Field(pattern=r"^build-[0-9a-f]+$")
    """The subfolder with the engine's files. A rebuild fills a new one, so readers never see half of it."""
    generation: str = ""
    """Changes with every commit."""
    complete: bool = False
    """Whether its first build has ended."""
    checksums: dict[str, str] = {}
    """For each bucket, the source's checksum that the index is known to equal. Empty while it may equal none."""
    passed: dict[str, str] = {}
    """Stamps of what was read and gave no item, such as drafts, so that it is not read again."""
    skipped: dict[str, str] = {}
    warnings: dict[str, list[str]] = {}
    """All three by key. The source's own warnings are under the empty key."""
    withheld: dict[str, str] = {}
    """`Item.withheld` by key, as JSON. A forum may have one for every thread, and strings are quick to copy."""
    files: dict[str, str] = {}
    """The size and time of each of the engine's files, which never change once they are written."""
    boilerplate: list[int] | None = None
    sampled: int = 0
    """How many items the boilerplate was found from."""
    withdrawn_at: int = Field(default_factory=time.time_ns)
    """When an item last left the index. A new build may lack any item of the old."""
    deleted_since: float | None = None
    """When the engine's files first held text that is no longer served."""

    @property
    def is_settled(self) -> bool:
        return self.complete and all(self.checksums.values())


class Marks(NamedTuple):
    """What all processes know of an index. They are names of empty files, so one listing reads them all."""

    generation: str
    withdrawn: dict[str, int]
    """When a read found each item gone that the index may still hold, by key."""
    withdrawn_at: int
    """The time of the latest withdrawal, in the index or not. It never goes back."""
    removed_at: int
    """When an item last left the index."""


class Store:
    """Keeps the index in memory."""

    def __init__(self) -> None:
        self._state: IndexState | None = None
        self._indexes: dict[str, Index] = {}
        self._progress: tuple[int, int] | None = None

    def path(self, build: str) -> Path | None:
        return None

    def state(self) -> IndexState | None:
        return self._state

    def save(self, state: IndexState) -> None:
        self._state = state.model_copy(deep=True)

    def announce_removal(self) -> None:
        """Before a commit that removes items, so that others learn of it even if it is never saved."""

    def files(self, build: str) -> dict[str, str]:
        return {}

    def is_intact(self, state: IndexState) -> bool:
        return True

    def create(self) -> str:
        build = f"build-{secrets.token_hex(6)}"
        index = Index.create(self.path(build))
        if not index.folder:
            self._indexes[build] = index
        return build

    def open(self, build: str) -> Index:
        folder = self.path(build)
        return Index.open(folder) if folder else self._indexes[build]

    @contextmanager
    def writing(self) -> Iterator[bool]:
        """Yields whether this process may write now."""
        try:
            yield True
        finally:
            kept = [self._state.build] if self._state else []
            self._indexes, self._progress = {build: self._indexes[build] for build in kept}, None

    def report(self, done: int, total: int) -> None:
        self._progress = done, total

    def read_progress(self) -> tuple[int, int] | None:
        return self._progress

    def confirm(self, when: float) -> None:
        """Record that the index matched its source at that time."""

    def confirmed_at(self) -> float | None:
        return None


class DiskStore(Store):
    """Keeps the index in a folder of `data_dir`. All processes read it, and one at a time writes."""

    def __init__(self, data_dir: Path, settings: SiteSettings, owner: str = "") -> None:
        """`owner` names the site and the configuration that it is in."""
        super().__init__()
        self._owner = f"owner-{owner}"
        digest = settings.digest(exclude=settings.serving_keys)
        self.folder = data_dir / f"{settings.kind}-v{FORMAT_VERSION}-{digest}"
        self._state_file = self.folder / "state.json"

    def path(self, build: str) -> Path:
        return self.folder / build

    def state(self) -> IndexState | None:
        try:
            return IndexState.model_validate_json(self._state_file.read_bytes())
        except (OSError, ValidationError):
            return None

    def save(self, state: IndexState) -> None:
        # The file's time is when the index last matched its source, which a write does not make any later.
        self._replace(self._state_file, state.model_dump_json(), self.confirmed_at())
        mark = self.folder / f"written-{state.withdrawn_at}-{state.generation}"
        mark.touch(mode=0o600)
        for old in set(self.folder.glob("written-*")) - {mark}:
            old.unlink(missing_ok=True)

    def announce_removal(self) -> None:
        (self.folder / f"written-{time.time_ns()}-unsaved").touch(mode=0o600)

    def marks(self) -> Marks:
        generation, withdrawn, latest, removed_at = "", dict[str, int](), 0, 0
        for kind, when, name in self._marks():
            latest = max(latest, when)
            if kind == "written":
                generation += name  # There are two for a moment, which must not pass for the old one.
                removed_at = max(removed_at, when)
            elif kind == "withdrawn":
                withdrawn[name] = max(when, withdrawn.get(name, 0))
        return Marks(generation, withdrawn, latest, removed_at)

    def withdraw(self, key: str, when: int) -> None:
        with suppress(OSError):
            (self.folder / f"withdrawn-{when}-{key}").touch(mode=0o600)
            for older in self.folder.glob(f"withdrawn-*-{key}"):
                if int(older.name.split("-")[1]) < when:
                    older.unlink(missing_ok=True)

    def forget_withdrawals(self, before: int) -> None:
        """The time of the latest is kept, since cached answers are judged by it."""
        old = [mark for mark in self._marks() if mark[0] != "written" and mark[1] < before]
        if not any(kind == "withdrawn" for kind, _, _ in old):
            return
        kept = "forgotten", max(when for _, when, _ in old), EVERY_ITEM
        with suppress(OSError):
            (self.folder / "{}-{}-{}".format(*kept)).touch(mode=0o600)
            for mark in set(old) - {kept}:
                (self.folder / "{}-{}-{}".format(*mark)).unlink(missing_ok=True)

    def note_use(self) -> None:
        with suppress(OSError):
            (self.folder / self._owner).touch(mode=0o600)

    def remove_unused(self, replaced_too: bool) -> None:
        """Remove the indexes that nothing has used for a week, and perhaps those that only this owner used."""
        others: list[Path] = []
        with suppress(OSError):
            others = [path for path in self.folder.parent.iterdir() if _INDEX_FOLDER.fullmatch(path.name)]
        for folder in set(others) - {self.folder}:
            with suppress(OSError):
                used = {path.name: path.stat().st_mtime for path in folder.iterdir()}
                owners = [name for name in used if name.startswith("owner-")]
                unused_s = time.time() - max(used.values(), default=folder.stat().st_mtime)
                if unused_s > UNUSED_FOR_S or (replaced_too and owners == [self._owner]):
                    shutil.rmtree(folder, ignore_errors=True)

    def files(self, build: str) -> dict[str, str]:
        found = {}
        with suppress(OSError):
            for file in self.path(build).glob("[0-9a-f]*"):
                with suppress(FileNotFoundError):
                    status = file.stat()
                    found[file.name] = f"{status.st_size} {status.st_mtime_ns}"
        return found

    def is_intact(self, state: IndexState) -> bool:
        """The engine checks no sums as it reads, so an overwritten file would just find nothing."""
        # A file may be missing for a good reason: another process has merged it away.
        return os.path.exists(self.path(state.build) / "meta.json") and all(
            state.files.get(name, seen) == seen for name, seen in self.files(state.build).items()
        )

    @contextmanager
    def writing(self) -> Iterator[bool]:
        with self._locked("lock") as allowed:
            if not allowed:
                yield False
                return
            try:
                self.note_use()
                self._tidy()
                yield True
            finally:
                self._tidy()

    def purging(self) -> AbstractContextManager[bool]:
        """Yields whether this process may fill a build of its own, while others go on writing the current one."""
        return self._locked("purge-lock")

    @contextmanager
    def _locked(self, name: str) -> Iterator[bool]:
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

    def report(self, done: int, total: int) -> None:
        with suppress(OSError):
            self._replace(self.folder / "progress", f"{done} {total}")

    def read_progress(self) -> tuple[int, int] | None:
        try:
            done, total = map(int, (self.folder / "progress").read_bytes().split())
        except (OSError, ValueError):
            return None
        return done, total

    def confirm(self, when: float) -> None:
        with suppress(OSError):
            os.utime(self._state_file, (when, when))

    def confirmed_at(self) -> float | None:
        try:
            return self._state_file.stat().st_mtime
        except OSError:
            return None

    def has_room(self) -> bool:
        try:
            self._make_folder()
            self._replace(self.folder / "probe", "0" * _PROBE_BYTES)
            (self.folder / "probe").unlink(missing_ok=True)
        except OSError:
            return False
        return True

    def _marks(self) -> list[tuple[str, int, str]]:
        try:
            found = filter(None, map(_MARK.fullmatch, os.listdir(self.folder)))
        except OSError:
            return []
        return [(mark[1], int(mark[2]), mark[3]) for mark in found]

    def _make_folder(self) -> None:
        self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder.mkdir(mode=0o700, exist_ok=True)

    def _replace(self, path: Path, text: str, mtime: float | None = None) -> None:
        draft = path.with_suffix(f".{os.getpid()}")
        try:
            draft.touch(mode=0o600)
            draft.write_text(text, encoding="utf-8")
            if mtime:
                os.utime(draft, (mtime, mtime))
            for _ in range(_REPLACE_TRIES if os.name == "nt" else 0):
                # Windows replaces no file that another process has open, and a reader soon closes it.
                with suppress(PermissionError):
                    draft.replace(path)
                    return
                time.sleep(_REPLACE_GAP_S)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)

    def _tidy(self) -> None:
        """Remove replaced and abandoned builds, and keep the current one's files to their owner."""
        state = self.state()
        with suppress(OSError):
            for leftover in (*self.folder.glob("progress*"), *self.folder.glob("state.[0-9]*")):
                leftover.unlink(missing_ok=True)
            if others := [
                path for path in self.folder.glob("build-*") if not state or path.name != state.build
            ]:
                with self.purging() as is_unclaimed:
                    for build in others if is_unclaimed else ():
                        shutil.rmtree(build, ignore_errors=True)
            for file in self.path(state.build).iterdir() if state else ():
                file.chmod(0o600)
