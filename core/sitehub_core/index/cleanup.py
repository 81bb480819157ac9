"""The rules for cleaning up `data_dir`: when to erase deleted items' text, and when to remove unused folders."""

import re
import shutil
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

import anyio

from sitehub_core.index.state import IndexState
from sitehub_core.index.store import OWNER_PREFIX, DiskStore

PURGE_AFTER_S = 86400
"""How long a deleted item's text may stay in the index's files.

Erasing it takes a full rebuild, so edits are batched.
"""
UNUSED_FOR_S = 7 * 86400
"""How long an unused index, such as one left by earlier settings or an older format, is kept after its last use."""
_CLEANUP_GAP_S = 3600

_HUB_FOLDER = re.compile(r".*-(v\d+|copies)-[0-9a-f]{16}")
"""The name of an index's folder, or of a source's folder of copies."""


async def repeat_hourly(clean_up: Callable[[], Awaitable[None]]) -> None:
    """Run a clean-up now, and then every hour until cancelled."""
    while True:
        await clean_up()
        await anyio.sleep(_CLEANUP_GAP_S)


def is_purge_due(state: IndexState | None, *, at_once: bool) -> bool:
    """Return whether it is time to rebuild an index to erase the text of deleted items from its files.

    It is time once that text has been there for `PURGE_AFTER_S`. With `at_once`, any such text is enough.
    """
    if state is None or not state.complete or not state.deleted_since:
        return False
    return at_once or time.time() - state.deleted_since > PURGE_AFTER_S


def remove_unused_indexes(store: DiskStore, replaced_too: bool) -> None:
    """Remove the indexes and folders of copies that no process has used for a week, except those of `store`.

    Changing a site's settings gives it a new index, and changing its address gives it a new folder of copies. With
    `replaced_too`, the folders that this site left behind are removed whatever their age, unless another site has used
    them too.
    """
    for folder in _other_folders(store):
        with suppress(OSError):
            times = {path.name: path.stat().st_mtime for path in folder.iterdir()}
            last_used = max(times.values(), default=folder.stat().st_mtime)
            is_unused = time.time() - last_used > UNUSED_FOR_S
            owners = [name for name in times if name.startswith(OWNER_PREFIX)]
            is_replaced = owners == [store.owner_file.name]
            if is_unused or (replaced_too and is_replaced):
                shutil.rmtree(folder, ignore_errors=True)


def _other_folders(store: DiskStore) -> set[Path]:
    return set(hub_folders(store.folder.parent)) - {store.folder, store.copies_folder}


def hub_folders(data_dir: Path) -> list[Path]:
    """Return every index and every folder of copies in `data_dir`, and nothing else that is there."""
    try:
        paths = sorted(data_dir.iterdir())
    except OSError:
        return []
    return [path for path in paths if _HUB_FOLDER.fullmatch(path.name)]
