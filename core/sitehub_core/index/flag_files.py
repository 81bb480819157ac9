"""How the processes that share an index tell each other that it has changed, or that an item must be hidden.

They create empty files in the index's folder, so one directory listing shows everything. A file is named
`KIND-EPOCH-KEY`, where the *epoch* is the event's time in nanoseconds, and the *key* is a hash of an item's id.
The kinds are:

- `written`: the index was saved at this epoch, or a commit is about to remove items from it.
- `withdrawn`: the item with this key was found gone from the source, so it must be hidden if the index still holds it.
- `epoch`: only records an epoch, so that the latest epoch does not decrease when other flag files are deleted.
"""

import os
import re
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

EVERY_ITEM = "all"
"""A special item key that hides every item. It is used when the source denies access."""

_FILE_NAME = re.compile(r"(written|withdrawn|epoch)-(\d+)-(\w+)")


class _Flag(NamedTuple):
    kind: str
    epoch: int
    key: str = EVERY_ITEM

    @property
    def file_name(self) -> str:
        return f"{self.kind}-{self.epoch}-{self.key}"


@dataclass(slots=True)
class SharedNews:
    """What the processes that share an index have told each other through its flag files."""

    epoch: int = 0
    """The latest epoch (a time in nanoseconds) in any flag file: when the index last changed or an item was hidden."""
    written_epoch: int = 0
    """The epoch (a time in nanoseconds) of the latest write to the index."""
    withdrawals: dict[str, int] = field(default_factory=dict)
    """Maps the key (id hash) of each item that was found gone from the source to when that was, in nanoseconds."""


class FlagFiles:
    """The empty files in an index's folder, whose names tell other processes of writes and of items to hide."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def read(self) -> SharedNews:
        """Return a summary of the flag files that all processes have left. It is empty if the folder is unreadable."""
        news = SharedNews()
        for flag in self._flags():
            news.epoch = max(news.epoch, flag.epoch)
            if flag.kind == "written":
                news.written_epoch = max(news.written_epoch, flag.epoch)
            elif flag.kind == "withdrawn":
                news.withdrawals[flag.key] = max(flag.epoch, news.withdrawals.get(flag.key, 0))
        return news

    def next_epoch(self) -> int:
        """Return a new epoch: the current time in nanoseconds, raised if needed to be later than any flag file's."""
        return max(time.time_ns(), self.read().epoch + 1)

    def flag_write(self, epoch: int) -> None:
        """Create a flag file that tells other processes to reopen the index. Raise `OSError` if that fails."""
        self._create(_Flag("written", epoch))
        for flag in self._flags():
            if flag.kind == "written" and flag.epoch < epoch:
                self._delete(flag)

    def flag_withdrawal(self, key: str, epoch: int) -> None:
        """Tell other processes to hide an item, if the folder can be written."""
        with suppress(OSError):
            self._create(_Flag("withdrawn", epoch, key))
            for flag in self._flags():
                is_same_item = flag.kind == "withdrawn" and flag.key == key
                if is_same_item and flag.epoch < epoch:
                    self._delete(flag)

    def flag_epoch(self, epoch: int) -> None:
        """Create a flag file that only advances the site's epoch, which invalidates cached replies.

        Errors are ignored.
        """
        with suppress(OSError):
            self._create(_Flag("epoch", epoch))

    def forget_withdrawals(self, before: int) -> None:
        """Delete the flag files that hide items, if they are older than the epoch `before`.

        Call this once a refresh has removed those items from the index.
        """
        old_flags = [flag for flag in self._flags() if flag.kind != "written" and flag.epoch < before]
        if not any(flag.kind == "withdrawn" for flag in old_flags):
            return
        kept = _Flag("epoch", max(flag.epoch for flag in old_flags))
        with suppress(OSError):
            self._create(kept)
            for flag in old_flags:
                if flag != kept:
                    self._delete(flag)

    def _flags(self) -> list[_Flag]:
        try:
            names = os.listdir(self._folder)
        except OSError:
            return []
        flags = []
        for name in names:
            match = _FILE_NAME.fullmatch(name)
            if match:
                flags.append(_Flag(match[1], int(match[2]), match[3]))
        return flags

    def _create(self, flag: _Flag) -> None:
        (self._folder / flag.file_name).touch(mode=0o600)

    def _delete(self, flag: _Flag) -> None:
        (self._folder / flag.file_name).unlink(missing_ok=True)
