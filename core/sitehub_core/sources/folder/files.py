"""Listing and reading the files in a site's folder, without ever reaching a hidden, excluded or outside file."""

import os
import re
import time
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from sitehub_core.model.errors import SourceError
from sitehub_core.model.limits import MAX_DOCUMENT_BYTES
from sitehub_core.text.decoding import UNENCODABLE

MARKDOWN_SUFFIXES = (".md", ".markdown")

_NEVER_PUBLISHED = frozenset({"node_modules", "_drafts", "__macosx"})
_MAX_PATH_CHARS = 4096
# Some file systems keep times to two seconds, so a file this young can change again and look the same.
_SETTLES_AFTER_S = 2.0


class Folder:
    """A site's folder, limited to the files that may be read. Every path is relative to the root and uses `/`."""

    def __init__(
        self,
        root: Path,
        exclude: Sequence[str] = (),
        snippets: Sequence[str] = (),
        encoding: str = "",
        suffixes: tuple[str, ...] = MARKDOWN_SUFFIXES,
        holds: str = "Markdown page",
    ) -> None:
        """Files that match `exclude` are never read. Files that match `snippets` may be read, but are not pages.

        `suffixes` are the file extensions of pages. `holds` is the noun for a page in the error message "the folder
        holds no Markdown page".
        """
        self.root = root
        self.encoding = encoding
        self._is_excluded = gitignore_matcher(exclude)
        self._is_snippet = gitignore_matcher(snippets)
        self._suffixes = suffixes
        self._page_noun = holds

    def pages(
        self, warnings: list[str], may_name: Callable[[str], bool] = lambda path: True
    ) -> Iterator[tuple[str, os.stat_result]]:
        """Yield the path and the `stat` result of each page in the folder, at any depth.

        A problem with a path is added to `warnings` only if `may_name(path)` is true, since a path may be private.
        Raises `SourceError` if there is no page, because that is how an unmounted folder looks.
        """
        has_pages = False
        with self.staying_in_place():
            for path, entry in self._walk(warnings, may_name):
                if UNENCODABLE.search(path):
                    if may_name(path):
                        warnings.append(f"{path!a}: its name is not UTF-8; rename it")
                    continue
                is_regular_file = entry.is_file(follow_symlinks=False)
                if not is_regular_file and not self.page(path):  # `page` checks where a symbolic link leads.
                    continue
                try:
                    status = entry.stat()
                except OSError:  # The file was deleted after it was listed.
                    continue
                has_pages = True
                yield path, status
        if not has_pages:
            raise SourceError(
                f"the folder holds no {self._page_noun}; check that it is mounted, `path` and `exclude`"
            )

    @contextmanager
    def staying_in_place(self) -> Iterator[None]:
        """Raise `SourceError` after the block if the folder was unmounted, moved or replaced during the block.

        The files that the block did not find would otherwise be taken for deleted pages.
        """
        before = self._identity()
        try:
            yield
        finally:
            if self._identity() != before:
                raise SourceError("the folder was moved or unmounted while it was being read; try again")

    def _identity(self) -> tuple[int, int]:
        """Return the folder's device and inode numbers, or raise `SourceError` if the folder is not there."""
        try:
            status = os.stat(self.root)
        except OSError as error:
            raise _unreadable_root(error) from error
        return status.st_dev, status.st_ino

    def page(self, path: str) -> Path | None:
        """Return the real file of the page at `path`, or None if there is no such page. The path may be untrusted."""
        if not self._is_page_name(path):
            return None
        file = self.file(path)
        if not file or not self._is_page_name(file.name):
            return None
        # The listing follows no symbolic link to a folder, so no page's path leads through such a link.
        parent = (self.root.resolve() / path).parent
        if os.path.realpath(parent) != str(parent):
            return None
        return file

    def file(self, path: str) -> Path | None:
        """Return the real file at `path`, or None unless it is a regular file in the folder that may be read.

        For a symbolic link, both the link and its target must be allowed.
        """
        if UNENCODABLE.search(path) or self.withholds(path):
            return None
        # Checked before any system call: on Windows these could name another drive or a network share.
        if os.name == "nt" and re.search(r"[\\:]", path):
            return None
        try:
            real_file = (self.root / path).resolve()
            real_path = real_file.relative_to(self.root.resolve()).as_posix()
            if real_file.is_file() and not self.withholds(real_path):
                return real_file
        except (OSError, ValueError, RuntimeError):
            return None
        return None

    def withholds(self, path: str) -> bool:
        """Return whether a path is malformed, or it or a folder above it is hidden or excluded. No file is read."""
        if len(path) > _MAX_PATH_CHARS:
            return True
        names = path.split("/")
        if any(not name or _is_hidden(name) for name in names):
            return True
        folder = ""
        for name in names[:-1]:
            folder += f"{name}/"
            if self._is_excluded(folder):
                return True
        return self._is_excluded(path)

    def _walk(
        self, warnings: list[str], may_name: Callable[[str], bool]
    ) -> Iterator[tuple[str, os.DirEntry[str]]]:
        """Yield the path and `os.DirEntry` of each file that has a page's suffix, and is not hidden or excluded."""
        folders = [""]
        while folders:
            folder = folders.pop()
            for entry in self._list_folder(folder, warnings, may_name):
                if _is_hidden(entry.name):
                    continue
                path = folder + entry.name
                if entry.is_dir(follow_symlinks=False):
                    if not self._is_excluded(f"{path}/"):
                        folders.append(f"{path}/")
                elif self._is_page_name(path) and not self._is_excluded(path):
                    yield path, entry

    def _list_folder(
        self, folder: str, warnings: list[str], may_name: Callable[[str], bool]
    ) -> list[os.DirEntry[str]]:
        """Return a folder's entries. An unreadable subfolder gives a warning, and an unreadable root an error."""
        try:
            with os.scandir(self.root / folder) as entries:
                return list(entries)
        except OSError as error:
            if not folder:
                raise _unreadable_root(error) from error
            if may_name(f"{folder}index.md"):
                warnings.append(f"{folder}: the folder cannot be read ({error.strerror})")
            return []

    def _is_page_name(self, path: str) -> bool:
        return path.lower().endswith(self._suffixes) and not self._is_snippet(path)


def _unreadable_root(error: OSError) -> SourceError:
    advice = "check `path`, and that the folder is mounted and readable"
    return SourceError(f"the folder cannot be read ({error.strerror}); {advice}")


def _is_hidden(name: str) -> bool:
    """Return whether a name is that of a dot file, an editor's lock file, or a folder that no site publishes."""
    return name.startswith((".", "~$")) or name.casefold() in _NEVER_PUBLISHED


def gitignore_matcher(patterns: Sequence[str]) -> Callable[[str], bool]:
    """Return a function that tests a path against .gitignore-style patterns. Raises `ValueError` for a bad pattern.

    Letter case is ignored, because some file systems ignore it.
    """
    if not patterns:
        return lambda path: False
    from pathspec import GitIgnoreSpec

    spec = GitIgnoreSpec.from_lines(_as_gitignore_line(pattern) for pattern in patterns)
    return lambda path: spec.match_file(fold_path(path))


def _as_gitignore_line(pattern: str) -> str:
    """Convert a pattern to .gitignore syntax, by rewriting its Windows backslashes and its leading `./`."""
    line = fold_path(pattern).replace("\\", "/")
    return re.sub(r"^\./", "/", line)


def fold_path(path: str) -> str:
    """Return a path case-folded and in Unicode's NFC form, so that all spellings of one file's name are equal."""
    return unicodedata.normalize("NFC", path).casefold()


def join_normalised(folder: Path, path: str) -> Path:
    """Join a path to a folder and collapse each `.` and `..`, without following symbolic links."""
    return Path(os.path.normpath(folder / path))


def file_signature(status: os.stat_result) -> str:
    """Return a file's size and times as one string, which changes when the file is changed."""
    return f"{status.st_size:x}:{status.st_mtime_ns:x}:{status.st_ctime_ns:x}"


def is_settled(status: os.stat_result) -> bool:
    """Return whether a file's last change is old enough that a new edit would give it different timestamps.

    File systems round timestamps, so two edits in quick succession can get the same ones.
    """
    changed_at = max(status.st_mtime, status.st_ctime)
    return abs(time.time() - changed_at) > _SETTLES_AFTER_S


def read_bounded(file: Path) -> bytes:
    """Read a file's bytes, stopping one byte past the size limit so that `is_oversized` can tell it was too large."""
    with file.open("rb") as stream:
        size = os.fstat(stream.fileno()).st_size
        return stream.read(min(size, MAX_DOCUMENT_BYTES) + 1)


def is_oversized(data: bytes) -> bool:
    """Return whether a file's bytes are over the size limit for one document."""
    return len(data) > MAX_DOCUMENT_BYTES
