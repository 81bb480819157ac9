"""Indexes that are damaged, half built, shared, or have nowhere to go."""

import json
import os
import shutil
import stat
import subprocess
from contextlib import AsyncExitStack, contextmanager

import pytest
from filelock import FileLock

from tests.faults.sites import LARGE, Pages, Posts, noise
from tests.faults.watching import (
    WORKER,
    all_end,
    errors,
    eventually,
    fail_the_last_save,
    found,
    healed,
    health,
    health_becomes,
    overview,
    paused_worker,
    search,
    stale,
    together,
)
from tests.support.hub import open_hub, open_stdio
from tests.support.processes import descendants
from tests.support.programs import IS_ROOT

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

BOTH = [("docs", "1.md"), ("other", "1.md")]
EDITED = sorted([*BOTH, ("docs", "2.md")])


def files_of(data_dir, pattern="*"):
    return [path for path in data_dir.rglob(pattern) if path.is_file()]


def truncate(data_dir):
    for file in files_of(data_dir):
        os.truncate(file, file.stat().st_size // 2)


def empty_the_segments(data_dir):
    for file in files_of(data_dir, "*.store") + files_of(data_dir, "*.idx"):
        os.truncate(file, 0)


def scramble(data_dir):
    for file in files_of(data_dir, "????????????????*"):
        with file.open("r+b") as stream:
            stream.write(b"\xff" * file.stat().st_size)


def delete_the_builds(data_dir):
    for build in data_dir.glob("*/build-*"):
        shutil.rmtree(build)


def make_another_version(data_dir):
    for file in files_of(data_dir, "meta.json"):
        meta = json.loads(file.read_text())
        file.write_text(json.dumps(meta | {"schema": meta["schema"][:-1]}))


DAMAGE = [truncate, empty_the_segments, scramble, shutil.rmtree, delete_the_builds, make_another_version]


async def matches(hub, site="docs"):
    """Of the first reply with no errors."""
    return (await hub.until(lambda reply: "errors" not in reply, keyword="缓存"))["sites"][site]["matches"]


@pytest.mark.parametrize("in_use", [True, False], ids=["in-use", "at-rest"])
@pytest.mark.parametrize("damage", DAMAGE)
async def test_a_damaged_index_is_rebuilt(tmp_path, hub_with, pages, damage, in_use):
    async with AsyncExitStack() as stack:
        hub = await stack.enter_async_context(hub_with({"docs": pages.table()}))
        await healed(hub)
        if not in_use:
            await stack.aclose()
        damage(tmp_path / "data")
        if not in_use:
            hub = await stack.enter_async_context(hub_with({"docs": pages.table()}))
        reply = await search(hub)
        assert (found(reply), errors(reply)) == (BOTH, {})
        pages.put(2, "缓存")
        reply = await search(hub)
        assert (found(reply), errors(reply)) == (EDITED, {})
        assert "warnings" not in (await overview(hub))["sites"]["docs"]
    assert len(list(tmp_path.glob("data/*/build-*"))) == 2


async def test_a_write_that_is_cut_short_after_its_commit_leaves_no_duplicate(hub_with, pages, monkeypatch):
    async with hub_with({"docs": pages.table()}) as hub:
        await healed(hub)
        pages.put(2, "缓存")
        with monkeypatch.context() as patch:
            fail_the_last_save(patch)
            assert list(errors(await search(hub))) == ["docs"]
        reply = await search(hub)
    assert (found(reply), reply["sites"]["docs"]) == (EDITED, {"matches": 2})


async def test_a_first_build_tells_its_progress_and_survives_its_worker(tmp_path, hub_with):
    pages = Pages(tmp_path / "large", LARGE)
    async with hub_with({"docs": pages.table(timeout_s=3)}) as hub:
        worker = await paused_worker()
        reply = await search(hub)
        building = f"the index is being built (0 of {LARGE} items done); try again in a few seconds"
        assert (found(reply), errors(reply)) == (BOTH[1:], {"docs": building})
        await health_becomes(hub, {"docs": "building", "other": "ok"})
        assert (await hub.call("get_content", site="docs", item_id="7.md"))["title"] == "第7篇"
        worker.kill()
        assert await matches(hub) == LARGE
    modes = {stat.S_IMODE(path.stat().st_mode) for path in [tmp_path / "data", *tmp_path.glob("data/**/*")]}
    assert modes == {0o600, 0o700}  # Of both the large index and the small one.


async def test_a_sql_site_answers_from_its_database_during_a_first_build(postgres, hub_with):
    posts = Posts(postgres.create_database(), LARGE)
    async with hub_with({"blog": posts.table(timeout_s=4)}) as hub:
        worker = await paused_worker()
        assert await matches(hub, "blog") == LARGE
        assert (await health(hub))["blog"] == "building"
        worker.resume()
    await all_end([worker])


async def test_three_gateways_share_a_data_dir_and_survive_the_one_that_writes(tmp_path, config_with):
    pages = Pages(tmp_path / "large", LARGE)
    config = config_with({"docs": pages.table()})
    async with open_stdio("serve", "--config", config):
        writer, *_ = descendants(str(config))  # For a moment, what it starts has the same arguments.
        [worker] = await eventually(lambda: descendants(WORKER, writer.pid))
        async with open_hub(config) as second, open_hub(config) as third:
            writer.kill()
            await all_end([writer, worker])
            assert await together([matches(second), matches(third)]) == [LARGE] * 2
            for number in range(1, 4):
                pages.delete(number)
                assert await together([matches(second), matches(third)]) == [LARGE - number] * 2
    async with open_hub(config) as again:
        assert await matches(again) == LARGE - 3
    assert len(list(tmp_path.glob("data/*/build-*"))) == 2


@contextmanager
def small_disk(folder):
    folder.mkdir()
    if not IS_ROOT or not shutil.which("mount") or mount("-t", "tmpfs", "-o", "size=4m", "tmpfs", folder):
        pytest.skip("a small file system cannot be mounted here")
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def mount(*arguments):
    return subprocess.run(["mount", *arguments], capture_output=True).returncode


def fill(folder):
    with pytest.raises(OSError, match="No space"):
        (folder / "ballast").write_bytes(bytes(8 << 20))
    return (folder / "ballast").unlink


def make_read_only(folder):
    if mount("-o", "remount,ro", folder):
        pytest.skip("the file system cannot be made read-only while it is in use")
    return lambda: mount("-o", "remount,rw", folder)


async def assert_serves_warns_and_returns_to_disk(hub, pages, mend, caplog):
    pages.put(2, "缓存")
    reply = await search(hub)
    assert (found(reply), errors(reply)) == (EDITED, {})
    pages.delete(2)
    assert found(await search(hub)) == BOTH
    [warning] = (await overview(hub))["sites"]["docs"]["warnings"]
    assert warning.startswith("data_dir is full or cannot be written")
    assert caplog.messages.count(f"docs: {warning}") == 1
    mend()
    pages.put(2, "缓存")
    assert found(await search(hub)) == EDITED
    assert "warnings" not in (await overview(hub))["sites"]["docs"]


@pytest.mark.parametrize("at_start", [True, False], ids=["at-start", "later"])
@pytest.mark.parametrize("spoil", [fill, make_read_only])
async def test_a_full_or_read_only_data_dir_still_serves(tmp_path, hub_with, pages, caplog, spoil, at_start):
    with small_disk(tmp_path / "data"):
        mend = at_start and spoil(tmp_path / "data")
        async with hub_with({"docs": pages.table()}) as hub:
            await healed(hub)
            await assert_serves_warns_and_returns_to_disk(
                hub, pages, mend or spoil(tmp_path / "data"), caplog
            )


async def test_a_data_dir_that_cannot_be_made_still_serves(tmp_path, hub_with, pages, caplog):
    (tmp_path / "data").touch()
    async with hub_with({"docs": pages.table()}) as hub:
        await assert_serves_warns_and_returns_to_disk(hub, pages, (tmp_path / "data").unlink, caplog)


async def test_a_large_build_that_runs_out_of_room_goes_to_memory(tmp_path, config_with):
    """A limit on the size of files stands in for a full disk, and needs no privilege."""
    pages = Pages(tmp_path / "large", 0)
    for number in range(LARGE):
        pages.put(number, f"缓存 {noise(100)}")
    async with open_hub(config_with({"docs": pages.table()})) as hub:
        with file_size_limit(32 << 10):
            assert await matches(hub) == LARGE
        assert "data_dir is full" in (await overview(hub))["sites"]["docs"]["warnings"][0]


@contextmanager
def file_size_limit(size):
    import resource

    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


async def test_while_a_paused_gateway_keeps_the_lock_the_others_answer_stale(tmp_path, hub_with, pages):
    async with hub_with({"docs": pages.table(timeout_s=2)}) as hub:
        before = await healed(hub)
        async with AsyncExitStack() as stack:
            for lock in tmp_path.glob("data/docs-*/lock"):
                stack.enter_context(FileLock(lock))
            pages.put(2, "缓存")
            reply = await hub.until(lambda reply: stale(reply) == ["docs"], keyword="缓存")
            assert found(reply) == before
        assert await healed(hub) == sorted([*before, ("docs", "2.md")])
