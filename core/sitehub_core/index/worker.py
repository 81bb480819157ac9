"""Running a large write in a process of its own.

Tokenising holds the interpreter's lock, so in a thread it would slow every other site's searches, and its
memory would stay with the server afterwards.
"""

import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Any

import anyio
import anyio.to_process

from sitehub_core.index.store import IndexState
from sitehub_core.index.writer import Write
from sitehub_core.model.errors import DamagedIndexError, SourceError, StoreError
from sitehub_core.model.source import BaseSource

_MOST_HELPERS = 2


class WorkerUnavailableError(Exception):
    """No process could be started for this source, so the caller must do the work itself."""


async def write_in_worker(source: BaseSource[Any], write: Write) -> IndexState:
    try:
        job = pickle.dumps(sys.path) + pickle.dumps((type(source), source.settings, source.cache_dir, write))
        process = await anyio.open_process([sys.executable, "-P", "-m", __name__], stderr=subprocess.DEVNULL)
    except (OSError, pickle.PicklingError, AttributeError) as error:
        raise WorkerUnavailableError from error
    async with process:  # Leaving closes its stdin, which ends it if it is still at work.
        assert process.stdin and process.stdout
        with suppress(anyio.BrokenResourceError, OSError):
            await process.stdin.send(job)
        reply = b"".join([chunk async for chunk in process.stdout])
        await process.wait()
    if process.returncode or not reply:
        raise SourceError("the process that builds the index was stopped; the next call starts it again")
    result: IndexState | Exception = pickle.loads(reply)
    if isinstance(result, Exception):
        raise result
    return result


async def _work(source: BaseSource[Any], write: Write) -> IndexState | Exception:
    helpers = [anyio.to_process.run_sync] * min((os.cpu_count() or 1) - 1, _MOST_HELPERS)
    try:
        return await write.run(source, helpers)
    except (SourceError, StoreError, DamagedIndexError) as error:
        return error
    except Exception:
        return WorkerUnavailableError()  # Done again in the server, the fault reaches its log.
    finally:
        with anyio.move_on_after(1, shield=True):
            await source.aclose()


def _exit_with_parent() -> None:
    while os.read(0, 1):
        pass
    os._exit(1)


def _main() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever a source prints must not reach the reply.
    os.umask(0o077)
    os.environ["PYTHONSAFEPATH"] = "1"  # For the helpers, as -P is for this process.
    if sys.platform != "win32":
        os.nice(5)  # Searches come first, but a busy machine must not starve the build.
    result: IndexState | Exception
    try:
        sys.path[:] = pickle.load(sys.stdin.buffer)
        source_class, settings, cache_dir, write = pickle.load(sys.stdin.buffer)
        source = source_class(settings)
        source.cache_dir = cache_dir
    except Exception:
        result = WorkerUnavailableError()
    else:
        threading.Thread(target=_exit_with_parent, daemon=True).start()
        result = anyio.run(_work, source, write)
    pickle.dump(result, replies)
    replies.flush()
    os._exit(0)


if __name__ == "__main__":
    # Through its real name, so that what it pickles is known to the parent.
    from sitehub_core.index import worker

    worker._main()
