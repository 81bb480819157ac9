"""Giving each page a version: a string that changes whenever the item that is made from the page would change.

A version covers the page's file, the files that it includes, the URLs of the pages that it links to,
its scheduled dates, and the site's configuration.
"""

import os
import re
import time
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, tzinfo
from itertools import islice
from pathlib import Path

from sitehub_core.sources.folder.files import Folder, file_signature, is_settled, read_bounded
from sitehub_core.sources.folder.front_matter import front_matter_text, split_front_matter
from sitehub_core.sources.folder.include_syntax import included_paths
from sitehub_core.sources.folder.includes import MAX_INCLUDES
from sitehub_core.sources.folder.links import linked_pages
from sitehub_core.sources.folder.publication import Publication
from sitehub_core.sources.folder.schedule import Schedule, may_hold_future_date, read_schedule
from sitehub_core.sources.saved import SavedValue
from sitehub_core.text.dates import find_date, parse_date
from sitehub_core.text.decoding import Detection, decode_detected, decode_with_warning, detect
from sitehub_core.text.hashing import digest

_HEADING_LINE = re.compile(r"^#.*", re.M)
_HEADING_WINDOW_CHARS = 4096
"""How far after the front matter a page's first heading is looked for."""
_DATE_WINDOW_CHARS = 1000
"""How much of the front matter is searched for a date by which to order a scan."""
_LARGE_FILE_BYTES = 256 * 1024
# A file that holds none of these links to no page and includes no file. A NUL may mean UTF-16, which hides the rest.
_SIGNS_OF_OTHER_FILES = (b".md", b".MD", b".markdown", b"@include", b"<<<", b"@[code", b"\0")
_MAX_INCLUDED_PATHS = 3 * MAX_INCLUDES  # An include that starts with `@` has three candidate paths.
_SAVE_GAP_S = 1.0
"""How often a long scan saves what it has read, so that a process that is ended early has not worked in vain."""


@dataclass(frozen=True, slots=True)
class _FileState:
    """What a scan keeps about one file, so that the file is read again only when it changes."""

    signature: str
    """The file's size and times."""
    is_settled: bool = False
    """Whether `signature` can be trusted to reveal the next edit.

    It cannot if the file was read just after a change, because a second edit could get the same timestamps.
    """
    checksum: int = 0
    detection: Detection | None = None
    """The file's encoding, if the whole file was decoded."""
    address_checksum: int = 0
    """A checksum of the front matter and the first heading, which decide the page's URL."""
    included_paths: tuple[str, ...] = ()
    linked_paths: tuple[str, ...] = ()
    rough_date: str = ""
    """Roughly when the page was written, which is enough to list the newest pages first."""
    schedule: Schedule | None = None
    """The page's scheduled times, kept only if one of them may be in the future."""

    @property
    def phase(self) -> str:
        """A string that changes when one of the page's scheduled times passes."""
        return self.schedule.phase() if self.schedule else ""


_ABSENT = _FileState("absent")


class VersionScanner:
    """Computes the versions of a folder's pages. It reads a file once, and after that a check costs one `stat`.

    What it learns of each file is saved in `cache_dir`, so a new process reads only the files that have changed.
    """

    def __init__(self, folder: Folder, zone: tzinfo, cache_dir: Path | None) -> None:
        self._folder = folder
        self._saved = SavedValue(cache_dir, "files", dict[str, _FileState])
        self._saved_states = self._saved.load() or {}
        self._reader = _StateReader(folder, zone)
        self._reader.cache.update(self._saved_states)

    def scan(self, pages: Mapping[str, os.stat_result], publication: Publication) -> dict[str, str]:
        """Return the version of every page in a listing of the folder by its path, newest page first."""
        states = {}
        saved_at = time.monotonic()
        for path, status in pages.items():
            states[path] = self._reader.state_of(path, status)
            if time.monotonic() - saved_at > _SAVE_GAP_S:
                self._save(self._saved_states | _by_path_digest(states))
                saved_at = time.monotonic()
        paths = sorted(states)
        paths.sort(key=lambda path: states[path].rough_date, reverse=True)

        builder = _VersionBuilder(self._folder, self._reader, publication, states)
        versions = {path: builder.version(path) for path in paths}
        self._reader.cache = _by_path_digest(builder.states)  # This also forgets the files that are gone.
        self._save(self._reader.cache.copy())
        return versions

    def version(self, path: str, publication: Publication) -> str:
        """Return the current version of one page, without listing the folder."""
        builder = _VersionBuilder(self._folder, self._reader, publication, page_states={})
        version = builder.version(path)
        self._reader.cache.update(_by_path_digest(builder.states))
        return version

    def last_file_version(self, path: str) -> str:
        """Return the version of a page's own file as it was last read, ignoring what the page includes or links to.

        A page that has not been read, or is gone, gets a new value each time, so nothing cached for it is reused.
        """
        state = self._reader.cache.get(digest(path))
        if not state or not self._folder.page(path):
            return str(time.time_ns())
        return f"{state.signature} {state.checksum} {state.phase}"

    def decode(self, path: str, data: bytes) -> tuple[str, str]:
        """Decode a file's bytes as `decode_with_warning` does. The encoding is detected only if the bytes are new."""
        state = self._reader.cache.get(digest(path))
        if state and state.detection and state.checksum == zlib.crc32(data):
            return decode_detected(data, state.detection, self._folder.encoding)
        return decode_with_warning(data, self._folder.encoding)

    def _save(self, states: dict[str, _FileState]) -> None:
        """Save the states of some files in place of all others, unless they are saved already."""
        if states != self._saved_states:
            self._saved_states = states
            self._saved.save(states)


def _by_path_digest(states: Mapping[str, _FileState]) -> dict[str, _FileState]:
    return {digest(path): state for path, state in states.items()}


class _StateReader:
    """Reads the `_FileState` of files (what a page's version depends on), and caches it until a file changes."""

    def __init__(self, folder: Folder, zone: tzinfo) -> None:
        self.cache: dict[str, _FileState] = {}
        """By the digest of each file's path. These are saved, and a path may give a draft away."""
        self._folder = folder
        self._zone = zone

    def look_up(self, path: str) -> _FileState:
        """Return the state of the file at `path`, or `_ABSENT` if it is missing or may not be read."""
        with suppress(OSError):
            file = self._folder.file(path)
            if file:
                return self.state_of(path, file.stat())
        return _ABSENT

    def state_of(self, path: str, status: os.stat_result) -> _FileState:
        """Return the state of a file whose `stat` result is known, reading the file only if it may have changed."""
        signature = file_signature(status)
        cached = self.cache.get(digest(path))
        if cached and cached.is_settled and cached.signature == signature:
            return cached
        try:
            return self._read(path, status)
        except OSError:
            return _FileState(signature)

    def _read(self, path: str, status: os.stat_result) -> _FileState:
        # Checked before reading: a file that settles only after it was read may have changed in between.
        was_settled = is_settled(status)
        data = read_bounded(self._folder.root / path)
        text, detection = self._decode_needed_part(data)
        head = front_matter_text(text)
        includes = islice(included_paths(path, text), _MAX_INCLUDED_PATHS)
        day = find_date(f"{head[:_DATE_WINDOW_CHARS]} {path}") or parse_date(int(status.st_mtime), UTC)

        schedule = None
        if may_hold_future_date(f"{head} {path}"):
            front, _body = split_front_matter(text)
            schedule = read_schedule(path, front, self._zone)

        return _FileState(
            signature=file_signature(status),
            is_settled=was_settled,
            checksum=zlib.crc32(data),
            detection=detection,
            address_checksum=_address_checksum(text, head),
            included_paths=tuple(dict.fromkeys(includes)),
            linked_paths=linked_pages(path, text),
            rough_date=str(day or ""),
            schedule=schedule,
        )

    def _decode_needed_part(self, data: bytes) -> tuple[str, Detection | None]:
        """Return a file's text and its encoding. The text is "" if the bytes are not text.

        Only the start of a large file is decoded, unless the file may include or link to other files. The encoding of
        the whole is then unknown.
        """
        # Decoding a huge page holds up every other call.
        is_large = len(data) >= _LARGE_FILE_BYTES
        is_cut = is_large and not any(sign in data for sign in _SIGNS_OF_OTHER_FILES)
        if is_cut:
            data = data[:_LARGE_FILE_BYTES]
        try:
            detection = detect(data, self._folder.encoding)
            text, _warning = decode_detected(data, detection, self._folder.encoding)
        except UnicodeError:
            return "", None
        return text, None if is_cut else detection


def _address_checksum(text: str, head: str) -> int:
    """Return a checksum of a page's front matter, `head`, and of its first heading."""
    heading = _HEADING_LINE.search(text, len(head), len(head) + _HEADING_WINDOW_CHARS)
    heading_line = heading[0] if heading else None
    return zlib.crc32(f"{head} {heading_line}".encode(errors="replace"))


class _VersionBuilder:
    """Combines the states of files into the versions of pages, looking at each file at most once."""

    def __init__(
        self,
        folder: Folder,
        reader: _StateReader,
        publication: Publication,
        page_states: dict[str, _FileState],
    ) -> None:
        """`page_states` holds the states of the files that are already known to be pages, by their paths."""
        self.states = dict(page_states)
        """The state of every file that has been looked at so far."""
        self._is_page = dict.fromkeys(page_states, True)
        self._folder = folder
        self._reader = reader
        self._publication = publication

    def version(self, page_path: str) -> str:
        """Return a page's version: its file's size and times, and a checksum of everything that it depends on."""
        checksum = 0
        paths = [page_path]
        for path in paths:  # The list grows as includes are found.
            state = self._state(path)
            file_version = f"{state.signature} {state.checksum} {self._publishing_version(path, state)}"
            checksum = zlib.crc32(file_version.encode(errors="replace"), checksum)

            # A served page holds the addresses of the pages that it links to.
            address_versions = [self._address_version(linked) for linked in state.linked_paths]
            checksum = zlib.crc32(str(address_versions).encode(), checksum)

            if len(paths) < _MAX_INCLUDED_PATHS:
                paths += [included for included in state.included_paths if included not in paths]
        return f"{self.states[page_path].signature}:{checksum:x}"

    def _state(self, path: str) -> _FileState:
        if path not in self.states:
            self.states[path] = self._reader.look_up(path)
        return self.states[path]

    def _address_version(self, path: str) -> str | None:
        """Return a string that changes when a page's URL may change, or None if the file is not a page."""
        if path not in self._is_page:
            self._is_page[path] = bool(self._folder.page(path))
        if not self._is_page[path]:
            return None
        state = self._state(path)
        return f"{state.address_checksum} {self._publishing_version(path, state)}"

    def _publishing_version(self, path: str, state: _FileState) -> str:
        """Return a string that changes when the clock or the site's configuration changes how a file is published."""
        if state is _ABSENT:
            return ""
        return f"{state.phase} {self._publication.digest(path)}"
