"""When each page changed: a version that covers all that it includes, and the time of its last commit."""

import os
import re
import subprocess
import threading
import time
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, tzinfo
from itertools import islice
from pathlib import Path

from sitehub_core.sources.folder.files import Folder, is_settled, read_bounded
from sitehub_core.sources.folder.front_matter import front_matter_text, split_front_matter
from sitehub_core.sources.folder.includes import MAX_INCLUDES, included_paths
from sitehub_core.sources.folder.links import linked_pages
from sitehub_core.sources.folder.publication import Publication
from sitehub_core.sources.folder.schedule import Schedule, may_name_the_future, read_schedule
from sitehub_core.text.dates import find_date, parse_date
from sitehub_core.text.decoding import decode

_FIRST_HEADING = re.compile(r"^#.*", re.M)
_TOP_CHARS = 4096
_HEAD_BYTES = 1 << 18
_SIGNS_OF_OTHER_FILES = (b".md", b".MD", b".markdown", b"@include", b"<<<", b"@[code", b"\0")
_GIT_TIMEOUT_S = 30
_MAX_FOLLOWED = 3 * MAX_INCLUDES


@dataclass(frozen=True, slots=True)
class _Seen:
    stamp: str
    checksum: int = 0
    includes: tuple[str, ...] = ()
    settled: bool = False
    links: tuple[str, ...] = ()
    head: int = 0  # A checksum of the front matter and the title, which decide the page's address.
    day: str = ""  # Roughly when it is from.
    schedule: Schedule | None = None  # Only if one of its dates may be ahead.

    @property
    def phase(self) -> str:
        return self.schedule.phase() if self.schedule else ""


_ABSENT = _Seen("absent")


class VersionScanner:
    """Gives each page's version. It reads a file once, and after that a check costs one `stat`."""

    def __init__(self, folder: Folder, zone: tzinfo) -> None:
        self._folder = folder
        self._zone = zone
        self._known: dict[str, _Seen] = {}

    def scan(self, warnings: list[str], publication: Publication) -> dict[str, str]:
        """Newest first."""
        listed = self._folder.pages(warnings, publication.may_name)
        seen = {path: self._look(path, status) for path, status in listed}
        pages = dict.fromkeys(sorted(sorted(seen), key=lambda path: seen[path].day, reverse=True), True)
        versions = {path: self._version(path, seen, pages, publication) for path in list(pages)}
        self._known = seen
        return versions

    def stamp(self, path: str) -> str:
        """Of the file alone, as `version` last saw it."""
        seen = self._known.get(path)
        return (
            f"{seen.stamp} {seen.checksum} {seen.phase}"
            if seen and self._folder.page(path)
            else str(time.time_ns())
        )

    def version(self, path: str, publication: Publication) -> str:
        """Of one page, as it is now."""
        seen: dict[str, _Seen] = {}
        version = self._version(path, seen, {}, publication)
        self._known.update(seen)
        return version

    def _version(
        self, page: str, seen: dict[str, _Seen], pages: dict[str, bool], publication: Publication
    ) -> str:
        """`seen` and `pages` hold what is known of the folder, and grow."""

        def head(path: str) -> str | None:
            if path not in pages:
                pages[path] = bool(self._folder.page(path))
            if pages[path] and path not in seen:
                seen[path] = self._look_up(path)
            return f"{seen[path].head} {circumstances(path)}" if pages[path] else None

        def circumstances(path: str) -> str:
            """What decides, besides the file itself, whether it is published and where."""
            return "" if seen[path] is _ABSENT else f"{seen[path].phase} {publication.digest(path)}"

        reached, checksum = [page], 0
        for path in reached:
            if path not in seen:
                seen[path] = self._look_up(path)
            state = f"{seen[path].stamp} {seen[path].checksum} {circumstances(path)}"
            checksum = zlib.crc32(state.encode(errors="replace"), checksum)
            if len(reached) < _MAX_FOLLOWED:
                reached += [other for other in seen[path].includes if other not in reached]
            # Its links hold the addresses of the pages that they lead to.
            heads = list(map(head, seen[path].links))
            checksum = zlib.crc32(str(heads).encode(), checksum)
        return f"{seen[page].stamp}:{checksum:x}"

    def _look_up(self, path: str) -> _Seen:
        with suppress(OSError):
            if file := self._folder.file(path):
                return self._look(path, file.stat())
        return _ABSENT

    def _look(self, path: str, status: os.stat_result) -> _Seen:
        stamp = f"{status.st_size:x}:{status.st_mtime_ns:x}:{status.st_ctime_ns:x}"
        if (known := self._known.get(path)) and known.stamp == stamp and known.settled:
            return known
        settled = is_settled(status)
        try:
            data = read_bounded(self._folder.root / path)
            # Reading a huge page as text holds up every other call, and is needed only if it names other files.
            names_files = len(data) < _HEAD_BYTES or any(sign in data for sign in _SIGNS_OF_OTHER_FILES)
            text = decode(data if names_files else data[:_HEAD_BYTES], self._folder.encoding)
        except OSError:
            return _Seen(stamp)
        except UnicodeError:
            text = ""
        includes = tuple(dict.fromkeys(islice(included_paths(path, text), _MAX_FOLLOWED)))
        front = front_matter_text(text)
        heading = _FIRST_HEADING.search(text, len(front), len(front) + _TOP_CHARS)
        head = zlib.crc32(f"{front} {heading and heading[0]}".encode(errors="replace"))
        day = find_date(f"{front[:1000]} {path}") or parse_date(int(status.st_mtime), UTC)
        schedule = None
        if may_name_the_future(f"{front} {path}"):
            schedule = read_schedule(path, split_front_matter(text)[0], self._zone)
        links = linked_pages(path, text)
        return _Seen(stamp, zlib.crc32(data), includes, settled, links, head, str(day or ""), schedule)


class GitHistory:
    """Finds when each file was first and last committed, with one `git log` for each new commit."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._lock = threading.Lock()
        self._read_at = (root, "")
        self._times: dict[str, tuple[int, int]] = {}

    def commit_times(self) -> Mapping[str, tuple[int, int]]:
        """Unix times by relative path. Empty where there is no repository, or no git."""
        # The root may be a link into a repository, and may lead elsewhere after the next deployment.
        real = Path(os.path.realpath(self._root))
        if not any(os.path.exists(folder / ".git") for folder in (real, *real.parents)):
            return {}
        state = (real, self._git("rev-parse", "HEAD"))
        with self._lock:
            if state != self._read_at:
                self._read_at, self._times = state, self._read_log()
            return self._times

    def _read_log(self) -> dict[str, tuple[int, int]]:
        # Only exact renames are followed, since finding others needs contents that a partial clone lacks.
        options = ("-z", "--format=/%at", "--name-status", "--relative", "-M100%", "--no-show-signature")
        times: dict[str, tuple[int, int]] = {}
        committed, names_now = 0, dict[str, str]()
        words = iter(self._git("log", *options, "--", ".").split("\0"))
        for word in words:
            word = word.lstrip("\n")
            if word.startswith("/"):  # No status does.
                committed = int(word[1:]) if word[1:].isdecimal() else 0
            elif word:
                before = next(words, "")
                after = next(words, "") if word.startswith("R") else before
                path = names_now[before] = names_now.get(after, after)
                if committed:
                    times[path] = committed, times.get(path, (0, committed))[1]
        return times

    def _git(self, *arguments: str) -> str:
        inherited = {
            name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_WORK_TREE")
        }
        try:
            return subprocess.run(
                ["git", "-C", str(self._root), *arguments],
                # A partial clone must not fetch, and stdin may be the client's protocol stream.
                env=inherited | {"GIT_NO_LAZY_FETCH": "1", "GIT_OPTIONAL_LOCKS": "0"},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_GIT_TIMEOUT_S,
                check=True,
            ).stdout.decode(errors="replace")
        except (OSError, subprocess.SubprocessError):
            return ""
