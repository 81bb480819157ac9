"""Which files of a folder may be read, and reading them."""

import os
import re
import time
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from sitehub_core.model.errors import SourceError
from sitehub_core.model.limits import MAX_DOCUMENT_BYTES
from sitehub_core.text.decoding import UNENCODABLE

_NEVER_PUBLISHED = frozenset({"node_modules", "_drafts", "__macosx"})
# Some file systems keep times to two seconds, so a file this young can change again and look the same.
_SETTLES_AFTER_S = 2.0


def matcher(patterns: Sequence[str]) -> Callable[[str], bool]:
    """Matches paths as .gitignore would, but in any case, since some file systems ignore it."""
    if not patterns:
        return lambda path: False
    from pathspec import GitIgnoreSpec

    lines = (re.sub(r"^\./", "/", _folded(pattern).replace("\\", "/")) for pattern in patterns)
    spec = GitIgnoreSpec.from_lines(lines)
    return lambda path: spec.match_file(_folded(path))


def is_settled(status: os.stat_result) -> bool:
    return abs(time.time() - max(status.st_mtime, status.st_ctime)) > _SETTLES_AFTER_S


def _folded(path: str) -> str:
    return unicodedata.normalize("NFC", path).casefold()


class Folder:
    """Finds the files that a site publishes. Every path is relative to the root, with `/`."""

    def __init__(
        self,
        root: Path,
        exclude: Sequence[str] = (),
        snippets: Sequence[str] = (),
        encoding: str = "",
        suffixes: tuple[str, ...] = (".md", ".markdown"),
        holds: str = "Markdown page",
    ) -> None:
        self._suffixes, self._holds = suffixes, holds
        self.root = root
        self.encoding = encoding
        self._is_excluded = matcher(exclude)
        self._is_snippet = matcher(snippets)

    def pages(
        self, warnings: list[str], may_name: Callable[[str], bool] = lambda path: True
    ) -> Iterator[tuple[str, os.stat_result]]:
        """Raises `SourceError` if there are none: that is how an unmounted folder looks.

        `may_name` says whether a warning may give a path.
        """
        found = False
        for path, entry in self._files(warnings, may_name):
            if UNENCODABLE.search(path):
                if may_name(path):
                    warnings.append(f"{path!a}: its name is not UTF-8; rename it")
            elif entry.is_file(follow_symlinks=False) or self.page(path):
                try:
                    status = entry.stat()
                except OSError:  # Deleted since it was listed.
                    continue
                found = True
                yield path, status
        if not found:
            raise SourceError(
                f"the folder holds no {self._holds}; check that it is mounted, `path` and `exclude`"
            )

    def _files(
        self, warnings: list[str], may_name: Callable[[str], bool]
    ) -> Iterator[tuple[str, os.DirEntry[str]]]:
        waiting = [""]
        while waiting:
            prefix = waiting.pop()
            for entry in self._listing(prefix, warnings, may_name):
                path = prefix + entry.name
                if entry.is_dir(follow_symlinks=False):
                    if not _is_hidden(entry.name) and not self._is_excluded(path + "/"):
                        waiting.append(path + "/")
                elif self._is_page_name(path) and not _is_hidden(entry.name) and not self._is_excluded(path):
                    yield path, entry

    def _listing(
        self, prefix: str, warnings: list[str], may_name: Callable[[str], bool]
    ) -> list[os.DirEntry[str]]:
        try:
            with os.scandir(self.root / prefix) as entries:
                return list(entries)
        except OSError as error:
            if not prefix:
                advice = "check `path`, and that the folder is mounted and readable"
                raise SourceError(f"the folder cannot be read ({error.strerror}); {advice}") from error
            if may_name(f"{prefix}index.md"):
                warnings.append(f"{prefix}: the folder cannot be read ({error.strerror})")
            return []

    def page(self, path: str) -> Path | None:
        """The file behind an id, which may have come from a caller."""
        if not self._is_page_name(path) or not (file := self.file(path)):
            return None
        parent = (self.root.resolve() / path).parent
        # The listing follows no link to a folder, so no id leads through one.
        return file if self._is_page_name(file.name) and os.path.realpath(parent) == str(parent) else None

    def file(self, path: str) -> Path | None:
        """A regular file that is in the folder and not withheld, both by its name and by where it leads."""
        if UNENCODABLE.search(path) or self.withholds(path):
            return None
        # Checked before any system call: on Windows these could name another drive or a network share.
        if os.name == "nt" and re.search(r"[\\:]", path):
            return None
        try:
            real = (self.root / path).resolve()
            inside = real.relative_to(self.root.resolve()).as_posix()
            return real if real.is_file() and not self.withholds(inside) else None
        except (OSError, ValueError, RuntimeError):
            return None

    def withholds(self, path: str) -> bool:
        names = path.split("/")
        if len(path) > 4096 or any(not name or _is_hidden(name) for name in names):
            return True
        folders = ("/".join(names[:count]) + "/" for count in range(1, len(names)))
        return self._is_excluded(path) or any(map(self._is_excluded, folders))

    def _is_page_name(self, path: str) -> bool:
        return path.lower().endswith(self._suffixes) and not self._is_snippet(path)


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name.casefold() in _NEVER_PUBLISHED


def read_bounded(file: Path) -> bytes:
    """The file's bytes, up to one past the size limit."""
    with file.open("rb") as stream:
        size = os.fstat(stream.fileno()).st_size
        return stream.read(min(size, MAX_DOCUMENT_BYTES) + 1)


def is_oversized(data: bytes) -> bool:
    return len(data) > MAX_DOCUMENT_BYTES
