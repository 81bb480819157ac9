"""Asking git when each file in a folder was first and last committed, to date the pages that state no date."""

import os
import subprocess
import threading
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from sitehub_core.sources.saved import SavedValue
from sitehub_core.text.hashing import digest

_GIT_TIMEOUT_S = 30
_LOG_OPTIONS = (
    "-z",
    "--format=/%at",  # The slash tells a commit's time from a file's status.
    "--name-status",
    "--relative",
    "-M100%",  # Follow only exact renames: finding others needs contents that a partial clone lacks.
    "--no-show-signature",
)


class CommitTimes(NamedTuple):
    """The Unix times of the first and the last git commit of one file."""

    first: int
    last: int


class _Log(NamedTuple):
    """The commit times of a folder's files, as of one HEAD."""

    real_root: str
    head: str
    times: dict[str, CommitTimes]
    """By the digest of each file's path. These are saved, and a path may give a draft away."""

    def is_of(self, real_root: Path, head: str) -> bool:
        return self.real_root == str(real_root) and self.head == head


class GitHistory:
    """Finds when each file in a folder was first and last committed. It runs `git log` again only when HEAD moves."""

    def __init__(self, root: Path, cache_dir: Path | None) -> None:
        self._root = root
        self._cache_dir = cache_dir
        self._lock = threading.Lock()
        self._log: _Log | None = None

    def commit_times(self, paths: Iterable[str]) -> Mapping[str, CommitTimes]:
        """Return the commit times of some files, by their relative paths. It is empty without a repository or git."""
        # The root may be a link into a repository, and may lead elsewhere after the next deployment.
        real_root = Path(os.path.realpath(self._root))
        is_in_repository = any(os.path.exists(folder / ".git") for folder in (real_root, *real_root.parents))
        if not is_in_repository:
            return {}
        head = self._run_git("rev-parse", "--is-shallow-repository", "HEAD")
        with self._lock:
            if self._log is None or not self._log.is_of(real_root, head):
                self._log = self._load_or_read_log(real_root, head)
            times = self._log.times
        keys = {path: digest(path) for path in paths}
        return {path: times[key] for path, key in keys.items() if key in times}

    def _load_or_read_log(self, real_root: Path, head: str) -> _Log:
        """Return the log that an earlier process saved for this HEAD, or else run `git log` and save its result."""
        saved = SavedValue(self._cache_dir, "commits", _Log)
        log = saved.load()
        if log and log.is_of(real_root, head):
            return log
        options = list(_LOG_OPTIONS)
        is_shallow = head.startswith("true")
        if is_shallow:  # The oldest commit of a shallow clone seems to add every file, so it dates none.
            options.append("--min-parents=1")
        times_by_path = _parse_log(self._run_git("log", *options, "--", "."))
        log = _Log(str(real_root), head, {digest(path): times for path, times in times_by_path.items()})
        # If git failed, the next process tries again. A shallow clone can be deepened while HEAD stays.
        if log.times and not is_shallow:
            saved.save(log)
        return log

    def _run_git(self, *arguments: str) -> str:
        """Run a git command in the folder, and return its output, or "" if it fails."""
        environment = dict(os.environ)
        environment.pop("GIT_DIR", None)
        environment.pop("GIT_WORK_TREE", None)
        environment["GIT_NO_LAZY_FETCH"] = "1"  # A partial clone must not fetch.
        environment["GIT_OPTIONAL_LOCKS"] = "0"
        try:
            finished = subprocess.run(
                ["git", "-C", str(self._root), *arguments],
                env=environment,
                stdin=subprocess.DEVNULL,  # The hub's own stdin may be the client's protocol stream.
                capture_output=True,
                timeout=_GIT_TIMEOUT_S,
                check=True,
            )
        except (OSError, subprocess.SubprocessError):
            return ""
        return finished.stdout.decode(errors="replace")


def _parse_log(log: str) -> dict[str, CommitTimes]:
    """Parse the output of `git log` into each file's commit times, by the path that the file has now.

    The log is newest first, with NULs between its entries: `/TIME`, then `STATUS PATH` or `R100 OLD NEW` for each file.
    """
    times: dict[str, CommitTimes] = {}
    current_paths: dict[str, str] = {}  # By the path that the file had in the commit being read.
    committed_at = 0
    entries = iter(log.split("\0"))
    for entry in entries:
        entry = entry.lstrip("\n")
        if not entry:
            continue
        if entry.startswith("/"):
            digits = entry.removeprefix("/")
            committed_at = int(digits) if digits.isdecimal() else 0
            continue

        is_rename = entry.startswith("R")
        old_path = next(entries, "")
        new_path = next(entries, "") if is_rename else old_path
        path = current_paths.get(new_path, new_path)
        current_paths[old_path] = path
        if committed_at:
            last = times[path].last if path in times else committed_at
            times[path] = CommitTimes(first=committed_at, last=last)
    return times
