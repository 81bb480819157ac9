"""How the processes that share an index tell each other of writes and withdrawals.

They leave empty files in the index's folder, so that listing the folder once is enough to learn all the news.
A file is named `KIND-EPOCH-KEY`:

- `written`: the index was saved with this epoch, or a commit is about to change it.
- `withdrawn`: a read found that the item with this key is gone, though the index may still hold it.
- `epoch`: the site has reached this epoch. It keeps the epoch from going back when other files are deleted.
"""

import os
import re
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

EVERY_ITEM = "all"
"""The key that withdraws every item, which happens when the source refuses to be read."""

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
    """What the flag files of one index say."""

    epoch: int = 0
    """The epoch of the latest write or withdrawal."""
    written_epoch: int = 0
    """The epoch of the latest write."""
    withdrawals: dict[str, int] = field(default_factory=dict)
    """The epoch at which each withdrawn item was found gone, by key."""


class FlagFiles:
    """The flag files in one index's folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def read(self) -> SharedNews:
        """Return what all processes have flagged. A folder that cannot be listed has no flags."""
        news = SharedNews()
        for flag in self._flags():
            news.epoch = max(news.epoch, flag.epoch)
            if flag.kind == "written":
                news.written_epoch = max(news.written_epoch, flag.epoch)
            elif flag.kind == "withdrawn":
                news.withdrawals[flag.key] = max(flag.epoch, news.withdrawals.get(flag.key, 0))
        return news

    def next_epoch(self) -> int:
        """Return the time in nanoseconds, or the epoch after the latest flag if the clock is behind that."""
        return max(time.time_ns(), self.read().epoch + 1)

    def flag_write(self, epoch: int) -> None:
        """Tell other processes to open the index again. Raises `OSError` if the flag cannot be left."""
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
        """Move the site to a new epoch without changing or hiding any item, if the folder can be written."""
        with suppress(OSError):
            self._create(_Flag("epoch", epoch))

    def forget_withdrawals(self, before: int) -> None:
        """Delete the flags of the withdrawals from before an epoch, once a refresh has removed their items."""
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
