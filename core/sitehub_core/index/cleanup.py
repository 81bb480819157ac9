"""When deleted text and unused indexes are removed from `data_dir`."""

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
"""How long deleted text stays in an index's files. A purge is a whole rebuild, so it is not done for each edit."""
UNUSED_FOR_S = 7 * 86400
"""How long an index of other settings, or of another format, is kept after any process last used it."""
_CLEANUP_GAP_S = 3600

_INDEX_FOLDER = re.compile(r".*-v\d+-[0-9a-f]{16}")


async def repeat_hourly(clean_up: Callable[[], Awaitable[None]]) -> None:
    """Run a clean-up now, and then every hour until cancelled."""
    while True:
        await clean_up()
        await anyio.sleep(_CLEANUP_GAP_S)


def is_purge_due(state: IndexState | None, *, at_once: bool) -> bool:
    """Return whether an index holds deleted text that has waited long enough, or any at all with `at_once`."""
    if state is None or not state.complete or not state.deleted_since:
        return False
    return at_once or time.time() - state.deleted_since > PURGE_AFTER_S


def remove_unused_indexes(store: DiskStore, replaced_too: bool) -> None:
    """Remove the other indexes in `data_dir` that no process has used for a week.

    With `replaced_too`, also remove the indexes of this site's earlier settings, unless another site has used them.
    """
    for folder in _other_index_folders(store):
        with suppress(OSError):
            times = {path.name: path.stat().st_mtime for path in folder.iterdir()}
            last_used = max(times.values(), default=folder.stat().st_mtime)
            is_unused = time.time() - last_used > UNUSED_FOR_S
            owners = [name for name in times if name.startswith(OWNER_PREFIX)]
            is_replaced = owners == [store.owner_file.name]
            if is_unused or (replaced_too and is_replaced):
                shutil.rmtree(folder, ignore_errors=True)


def _other_index_folders(store: DiskStore) -> list[Path]:
    try:
        paths = set(store.folder.parent.iterdir()) - {store.folder}
    except OSError:
        return []
    return [path for path in paths if _INDEX_FOLDER.fullmatch(path.name)]
