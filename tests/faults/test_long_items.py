"""A long item is converted once, and nothing is converted or ranked for a caller who has gone."""

import threading
from collections import Counter

import anyio
import pytest

from sitehub_core.site import site as site_module
from tests.faults.sites import noise, site_in
from tests.faults.watching import eventually, indexed
from tests.support.kinds import KINDS

pytestmark = pytest.mark.anyio


@pytest.fixture
def posts(request):
    posts = site_in("sqlite", request, count=0)
    posts.put_all({number: noise(3000) for number in (1, 2, 3)})
    return posts


class Conversions:
    def __init__(self):
        self.begun, self.may_end = Counter(), threading.Event()
        self.may_end.set()


@pytest.fixture
def conversions(monkeypatch):
    conversions, to_item = Conversions(), KINDS["blog"].to_item

    def counting(source, item_id, *rest):
        conversions.begun[item_id] += 1
        conversions.may_end.wait()
        return to_item(source, item_id, *rest)

    monkeypatch.setattr(KINDS["blog"], "to_item", counting)
    yield conversions
    conversions.may_end.set()


async def whole(hub, item_id):
    text, pages = "", 0
    while True:
        page = await hub.call("get_content", site="blog", item_id=item_id, offset=len(text))
        text, pages = text + page["content"], pages + 1
        if len(text) >= page["total_len"]:
            assert pages > 2
            return text


@pytest.mark.parametrize("index", [True, False], ids=["index", "no-index"])
async def test_each_version_of_a_long_item_is_converted_once(hub_with, posts, conversions, index):
    async with hub_with({"blog": posts.table(index=index, refresh_s=3600)}) as hub:
        if index:
            await indexed(hub)
        await whole(hub, "1")
        assert conversions.begun["1"] == 1
        posts.put(1, edited := noise(3000))
        assert (await whole(hub, "1"), conversions.begun["1"]) == (edited, 2)


async def test_a_conversion_that_has_not_begun_is_dropped_with_its_caller(hub_with, posts, conversions):
    async with hub_with({"blog": posts.table(index=False, timeout_s=1)}) as hub:
        conversions.may_end.clear()
        for item_id in ("1", "2"):
            assert "no answer within" in await hub.error("get_content", site="blog", item_id=item_id)
        conversions.may_end.set()
        await whole(hub, "3")
        await whole(hub, "1")
    assert conversions.begun == {"1": 1, "3": 1}


async def test_ranking_stops_when_its_caller_has_gone(hub_with, pages, monkeypatch):
    run_search, may_go_on, steps = site_module.run_search, threading.Event(), []

    def late(*arguments):
        steps.append("begun")
        may_go_on.wait()
        try:
            results = run_search(*arguments)
        except BaseException:
            steps.append("stopped")
            raise
        steps.append("finished")
        return results

    async with hub_with({"docs": pages.table()}) as hub:
        await indexed(hub)
        monkeypatch.setattr(site_module, "run_search", late)
        async with anyio.create_task_group() as caller:
            caller.start_soon(hub.ids, "docs", "缓存")
            await eventually(lambda: steps)
            caller.cancel_scope.cancel()
        await anyio.wait_all_tasks_blocked()
        may_go_on.set()
        assert await eventually(lambda: steps[1:]) == ["stopped"]
