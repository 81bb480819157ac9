"""Searches of several indexes share a thread, and a slow one holds up no other."""

import asyncio
import threading

import anyio
import pytest

from sitehub_core.index import shared_thread
from sitehub_core.index.shared_thread import check_cancelled, run_in_shared_thread

pytestmark = pytest.mark.anyio


async def test_jobs_that_arrive_together_run_in_one_thread(monkeypatch):
    monkeypatch.setattr(shared_thread, "_CHECK_GAP_S", 600)

    threads = await anyio.gather(*(run_in_shared_thread(threading.get_ident) for _ in range(6)))

    assert len(set(threads)) == 1
    assert threading.get_ident() not in threads


async def test_a_job_that_hangs_holds_up_neither_the_jobs_before_it_nor_those_after():
    release = threading.Event()
    before = asyncio.create_task(run_in_shared_thread(lambda: "before"))
    hanging = asyncio.create_task(run_in_shared_thread(release.wait))
    after = asyncio.create_task(run_in_shared_thread(lambda: "after"))

    assert [await before, await after, hanging.done()] == ["before", "after", False]
    release.set()
    assert await hanging


async def test_an_error_reaches_only_its_own_caller():
    failing = asyncio.create_task(run_in_shared_thread(lambda: int("no number")))
    working = asyncio.create_task(run_in_shared_thread(lambda: "found"))

    assert await working == "found"
    with pytest.raises(ValueError, match="no number"):
        await failing


async def test_a_job_learns_that_its_caller_has_given_up():
    started = threading.Event()
    stopped = threading.Event()

    def work():
        started.set()
        try:
            while True:
                check_cancelled()
        finally:
            stopped.set()

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(run_in_shared_thread, work)
        await anyio.to_thread.run_sync(started.wait)
        assert not stopped.is_set()
        tasks.cancel_scope.cancel()

    assert await anyio.to_thread.run_sync(stopped.wait, 60)
