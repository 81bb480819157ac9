"""Running a large index write in a separate process.

Tokenising holds the GIL, so in a thread it would slow every other site's searches. The server would also keep the
memory that the write used.
"""

import asyncio
import gc
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress
from typing import Any

import anyio
import anyio.to_process
from anyio.lowlevel import RunVar

from sitehub_core.index.state import IndexState
from sitehub_core.index.writer import Write
from sitehub_core.model.errors import DamagedIndexError, SourceError, StoreError
from sitehub_core.model.source import BaseSource

_MAX_POOL_SIZE = 2
"""The most extra processes that a worker starts to encode items in parallel. On a single core it starts none."""
_NICENESS = 5
"""The worker's `nice` value: enough to give searches priority, but not so much that a busy machine starves it."""
_GC_THRESHOLD_ALLOCATIONS = 300_000
"""A write makes millions of objects and next to no cycles, so looking for garbage often is wasted."""
_HEAD_START_S = 4
"""How long a worker has a core to itself. Six that started together on two cores would save nothing for seconds."""

_cores: RunVar[asyncio.Semaphore] = RunVar("cores")


class WorkerUnavailableError(Exception):
    """No worker process could run this write, so the caller must run the write itself."""


async def write_in_worker(source: BaseSource[Any], write: Write) -> IndexState:
    """Run an index write in a new process, which creates its own source object. Return the index's new state."""
    async with _head_start():
        return await _write_in_new_process(source, write)


@asynccontextmanager
async def _head_start() -> AsyncIterator[None]:
    """Wait until a core has no new worker on it, and claim that core until the block ends or its head start is over."""
    cores = _cores.get(None)
    if cores is None:
        cores = asyncio.Semaphore(os.cpu_count() or 1)
        _cores.set(cores)
    await cores.acquire()
    claim = ExitStack()
    claim.callback(cores.release)
    timer = asyncio.get_running_loop().call_later(_HEAD_START_S, claim.close)
    try:
        yield
    finally:
        timer.cancel()
        claim.close()


async def _write_in_new_process(source: BaseSource[Any], write: Write) -> IndexState:
    try:
        work = (type(source), source.settings, source.cache_dir, source.copies_dir, write)
        # The search path goes first, since the worker needs it to import the source's class.
        job = pickle.dumps(sys.path) + pickle.dumps(work)
        process = await anyio.open_process([sys.executable, "-P", "-m", __name__], stderr=subprocess.DEVNULL)
    except (OSError, pickle.PicklingError, AttributeError) as error:
        raise WorkerUnavailableError from error
    # Leaving the block closes the worker's stdin, which ends a worker that is still running.
    async with process:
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


async def _run_write(source: BaseSource[Any], write: Write) -> IndexState | Exception:
    """Run the write in the worker, and return the new state or the error to raise in the server."""
    spare_cores = (os.cpu_count() or 1) - 1
    pool = [anyio.to_process.run_sync] * min(spare_cores, _MAX_POOL_SIZE)
    try:
        return await write.run(source, pool)
    except (SourceError, StoreError, DamagedIndexError) as error:
        return error
    except Exception:
        return WorkerUnavailableError()  # The server runs the write again, so that the fault reaches its log.
    finally:
        with anyio.move_on_after(1, shield=True):
            await source.aclose()


def _exit_when_stdin_closes() -> None:
    while os.read(0, 1):
        pass
    os._exit(1)


def _main() -> None:
    """Read one job from stdin, run it, and write the result to stdout."""
    gc.set_threshold(_GC_THRESHOLD_ALLOCATIONS)
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever a source prints must not get into the reply.
    os.umask(0o077)
    os.environ["PYTHONSAFEPATH"] = "1"  # This does for the pool's processes what -P does for the worker.
    if sys.platform != "win32":
        os.nice(_NICENESS)
    result: IndexState | Exception
    try:
        sys.path[:] = pickle.load(sys.stdin.buffer)
        source_class, settings, cache_dir, copies_dir, write = pickle.load(sys.stdin.buffer)
        source = source_class(settings)
        source.cache_dir = cache_dir
        source.copies_dir = copies_dir
    except Exception:
        result = WorkerUnavailableError()
    else:
        threading.Thread(target=_exit_when_stdin_closes, daemon=True).start()
        result = anyio.run(_run_write, source, write)
    pickle.dump(result, replies)
    replies.flush()
    os._exit(0)


if __name__ == "__main__":
    # Import this module under its real name, so that the server knows the classes that it pickles.
    from sitehub_core.index import worker

    worker._main()
