"""Running the searches of several indexes one after another in one thread.

A search takes about a millisecond, and lets go of the GIL dozens of times. Six searches in six threads spend longer
passing the GIL around than searching. A search that turns out to be slow keeps its thread, and the rest get another.
"""

import asyncio
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import anyio.from_thread
from anyio.lowlevel import RunVar

T = TypeVar("T")

_CHECK_GAP_S = 0.02
"""How often unfinished work is looked at. A job that runs from one look to the next counts as slow."""

_this_thread = threading.local()
_queue_of_loop: RunVar["_JobQueue"] = RunVar("index_jobs")


async def run_in_shared_thread(work: Callable[[], T]) -> T:
    """Run a short blocking function, and return its result. If the caller is cancelled, the function is abandoned."""
    queue = _queue_of_loop.get(None)
    if queue is None:
        queue = _JobQueue()
        _queue_of_loop.set(queue)
    job = _Job(work, asyncio.get_running_loop().create_future())
    queue.add(job)
    await job.done
    if job.error:
        raise job.error
    result: T = job.result
    return result


def check_cancelled() -> None:
    """Raise an error if nobody waits any longer for this thread's work. It may be a thread of anyio's too."""
    job: _Job | None = getattr(_this_thread, "job", None)
    if job is None:
        anyio.from_thread.check_cancelled()
    elif job.done.cancelled():
        raise asyncio.CancelledError


@dataclass(slots=True)
class _Job:
    work: Callable[[], Any]
    done: asyncio.Future[None]
    result: Any = None
    error: BaseException | None = None

    def run(self) -> None:
        _this_thread.job = self
        try:
            check_cancelled()
            self.result = self.work()
        except BaseException as error:
            self.error = error
        finally:
            _this_thread.job = None


class _JobQueue:
    """One event loop's jobs. Those that arrive together go to a thread together, and come back together."""

    def __init__(self) -> None:
        self._thread = _new_thread()
        self._waiting: deque[_Job] = deque()
        self._finished: deque[_Job] = deque()
        self._unreported = 0
        self._is_start_due = False
        self._timer: asyncio.TimerHandle | None = None

    def add(self, job: _Job) -> None:
        self._waiting.append(job)
        self._unreported += 1
        if not self._is_start_due:
            self._is_start_due = True
            asyncio.get_running_loop().call_soon(self._start_waiting)

    def _start_waiting(self) -> None:
        """Have the thread run the waiting jobs."""
        loop = asyncio.get_running_loop()
        self._is_start_due = False
        self._thread.submit(self._run_waiting, loop)
        if self._timer is None:
            self._timer = loop.call_later(_CHECK_GAP_S, self._check_progress)

    def _check_progress(self) -> None:
        """Hand over the results so far. If there are none, a slow job holds the thread, so replace that."""
        self._timer = asyncio.get_running_loop().call_later(_CHECK_GAP_S, self._check_progress)
        if self._waiting and not self._finished:
            self._thread.shutdown(wait=False)
            self._thread = _new_thread()
            self._start_waiting()
        self._report_finished()

    def _run_waiting(self, loop: asyncio.AbstractEventLoop) -> None:
        with suppress(IndexError):  # No job is left.
            while True:
                job = self._waiting.popleft()
                job.run()
                self._finished.append(job)
        with suppress(RuntimeError):  # The event loop has closed.
            loop.call_soon_threadsafe(self._report_finished)

    def _report_finished(self) -> None:
        while self._finished:
            job = self._finished.popleft()
            self._unreported -= 1
            if not job.done.cancelled():
                job.done.set_result(None)
        if self._timer and not self._unreported:
            self._timer.cancel()
            self._timer = None


def _new_thread() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max_workers=1, thread_name_prefix="index")
