"""The cache in a real Redis. A busy machine may miss its short wait, so a hit is something to wait for."""

import time
from dataclasses import replace
from datetime import date, datetime
from urllib.parse import parse_qs, urlsplit

import anyio
import pytest

from sitehub_core import Item, Section, SiteSettings, Source
from sitehub_core.model.deadline import Deadline
from sitehub_core.model.requests import ReadRequest
from sitehub_core.site.site import Site, SiteOptions
from tests.faults.sites import Downloads, site_in
from tests.faults.watching import (
    cache_states,
    errors,
    eventually,
    found,
    healed,
    outages,
    search,
    stale,
    together,
)
from tests.support.daemon import free_port
from tests.support.hub import open_hub, run_command, write_config
from tests.support.servers import Redis

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

EMPTY_TTL_S = 10
BOTH = [("docs", "1.md"), ("other", "1.md")]


@pytest.fixture
def store(redis):
    with redis.client() as client:
        yield client


@pytest.fixture
def cached(caplog):
    """Searches a site until the answer comes from the cache."""

    async def until_a_hit(hub, keyword="缓存", site="docs", **arguments):
        def is_a_hit(_):
            return cache_states(caplog, site)[-1] == "hit"

        return await hub.until(is_a_hit, "search_content", site=site, keyword=keyword, **arguments)

    return until_a_hit


@pytest.mark.usefixtures("patient_cache")
async def test_a_hit_is_the_same_reply_and_spares_the_site(hub_with, pages, redis, store, cached, door):
    async with hub_with({"docs": pages.table()}, redis_url=redis.url) as hub:
        first = await hub.call("search_content", site="docs", keyword="缓存")
        await cached(hub)
    [key] = store.keys("*")
    assert key.startswith(b"mcp:search:docs:") and 200 < store.ttl(key) <= 300
    async with hub_with({"docs": pages.table(timeout_s=30)}, redis_url=redis.url) as second:
        await cached(second, "预热")
        door.hold("docs")
        assert (await cached(second), door.arrived) == (first, {})


async def test_the_key_covers_every_argument_and_the_settings(hub_with, pages, redis, store, cached):
    variants = [
        {},
        {"keyword": "部署"},
        {"limit": 5},
        {"offset": 1},
        {"tag": "a"},
        {"since": "7d"},
        {"sort": "newest"},
    ]
    async with hub_with({"docs": pages.table()}, redis_url=redis.url) as hub:
        for arguments in variants:
            await cached(hub, **arguments)
    async with hub_with({"docs": pages.table(base_url="https://a.example/")}, redis_url=redis.url) as hub:
        assert (await cached(hub))["results"][0]["url"] == "https://a.example/1.html"
    async with hub_with({"docs": pages.table()}, redis_url=redis.url, synonyms=[["部署", "缓存"]]) as hub:
        assert found(await cached(hub, "部署")) == [("docs", "1.md")]
    assert len(store.keys("mcp:search:docs:*")) == len(variants) + 2


async def test_empty_results_are_cached_briefly_and_an_edit_shows_after_the_ttl(
    hub_with, pages, redis, store, cached
):
    async with hub_with({"docs": pages.table()}, redis_url=redis.url) as hub:
        await cached(hub, "部署")
        assert [0 < store.ttl(key) <= EMPTY_TTL_S for key in store.keys("*")] == [True]
    async with hub_with({"docs": pages.table()}, redis_url=redis.url, cache_ttl_s=1) as hub:
        await cached(hub)
        pages.put(2, "缓存")
        await anyio.sleep(1)
        assert sorted(await hub.ids("docs", "缓存")) == ["1.md", "2.md"]


async def test_errors_and_stale_answers_are_not_cached(tmp_path, hub_with, pages, redis, store, cached):
    sites = {"docs": pages.table(), "absent": pages.table(path=tmp_path / "absent")}
    async with hub_with(sites, redis_url=redis.url) as hub:
        await cached(hub)
        store.flushall()
        pages.path.rename(tmp_path / "away")
        while not store.keys("*"):
            reply = await search(hub)
        assert (stale(reply), list(errors(reply))) == (["docs"], ["docs", "absent"])
        await cached(hub, site="other")
    assert {key.split(b":")[2] for key in store.keys("*")} == {b"other"}


async def test_a_withdrawn_item_leaves_the_cache_and_a_mistyped_id_drops_nothing(
    hub_with, pages, redis, store, cached
):
    pages.put(2, "缓存 部署")
    async with hub_with({"docs": pages.table(refresh_s=3600)}, redis_url=redis.url) as hub:
        for keyword, site in ("缓存", "docs"), ("部署", "docs"), ("缓存", "other"):
            await cached(hub, keyword, site)
        await hub.error("get_content", site="docs", item_id="mistyped.md")
        await cached(hub)
        assert "cmdstat_unlink" not in store.info("commandstats")
        pages.unpublish(1)
        await hub.error("get_content", site="docs", item_id="1.md")
        await eventually(lambda: [key.split(b":")[2] for key in store.keys("*")] == [b"other"])
        assert await hub.ids("docs", "缓存") == ["2.md"]


async def test_a_later_page_of_a_withdrawn_item_with_a_bar_in_its_id_clears_the_cache(
    request, hub_with, redis, store, cached
):
    blog = site_in("sqlite", request)
    query = "SELECT id || '|b' AS id, title, content, url, updated_at FROM posts WHERE tags = 'public'"
    async with hub_with({"blog": blog.table(query=query, index=False)}, redis_url=redis.url) as hub:
        await cached(hub, site="blog")
        blog.unpublish(1)
        await hub.error("get_content", site="blog", item_id="1|b", offset=1)
        await eventually(lambda: not store.keys("*"))
        assert await hub.ids("blog", "缓存") == []


def holding(store, text):
    """The keys whose values hold the text."""
    return [key for key in store.keys("mcp:*") if text.encode() in (store.get(key) or b"")]


@pytest.mark.usefixtures("patient_cache")
@pytest.mark.parametrize("transport", ["memory", "stdio"])
async def test_text_that_an_edit_took_out_leaves_redis_with_the_index(
    hub_with, pages, redis, store, cached, transport
):
    pages.put(1, "缓存 电话号码")
    async with hub_with({"docs": pages.table(transport=transport)}, redis_url=redis.url) as hub:
        await cached(hub)
        await hub.call("get_content", site="docs", item_id="1.md")
        assert len(holding(store, "电话号码")) == {"memory": 1, "stdio": 3}[transport]
        pages.put(1, "缓存")
        assert await hub.ids("docs", "部署") == []  # Any search that reaches the site refreshes it.
        assert "电话号码" not in str(await hub.call("search_content", site="docs", keyword="缓存"))
        await eventually(lambda: not holding(store, "电话号码"))


@pytest.mark.usefixtures("patient_cache")
async def test_an_idle_gateway_clears_redis_when_another_process_updates_the_index(
    tmp_path, hub_with, pages, redis, store, cached
):
    pages.put(1, "缓存 电话号码")
    (tmp_path / "no-redis").mkdir()
    without_redis = write_config(tmp_path / "no-redis", {"docs": pages.table()}, data_dir=tmp_path / "data")
    async with hub_with({"docs": pages.table()}, redis_url=redis.url) as hub:
        await cached(hub)
        assert holding(store, "电话号码")
        pages.put(1, "缓存")
        run_command("index", "--config", without_redis, check=True)
        await eventually(lambda: not holding(store, "电话号码"))


@pytest.mark.usefixtures("patient_cache")
async def test_index_clears_redis_of_what_earlier_settings_served(config_with, pages, redis, store, cached):
    pages.put(1, "缓存 电话号码")
    config = config_with({"docs": pages.table()}, redis_url=redis.url)
    async with open_hub(config) as hub:
        await cached(hub)
    assert holding(store, "电话号码")
    pages.put(2, "缓存")
    config = config_with({"docs": pages.table(exclude=["1.md"])}, redis_url=redis.url)
    run_command("index", "--config", config, check=True)
    assert not holding(store, "电话号码")


@pytest.mark.usefixtures("patient_cache")
async def test_a_read_of_a_version_that_the_index_lacks_is_not_kept(hub_with, pages, redis, store):
    """If the edit were undone before the next refresh, no new epoch would clear it."""
    table = pages.table(transport="stdio", refresh_s=3600)
    async with hub_with({"docs": table}, redis_url=redis.url) as hub:
        await healed(hub)
        await hub.call("get_content", site="docs", item_id="1.md")
        assert holding(store, '"total_len"')
        pages.put(1, "缓存 电话号码")
        assert "电话号码" in (await hub.call("get_content", site="docs", item_id="1.md"))["content"]
        assert not holding(store, "电话号码")


class Notes(Source[SiteSettings]):
    """A kind whose records have no versions. Its notes share a footer, which the index takes for boilerplate."""

    settings_class = SiteSettings
    default_name = "Notes"
    content_type = "note"
    FOOTER = "欢迎订阅本站的每周通讯，转载请注明出处，并保留这一段版权声明和原文的链接。"

    def __init__(self, settings):
        super().__init__(settings)
        self.notes = {}
        for number in range(30):
            name = chr(ord("一") + number)  # Text that differs only in its digits would be boilerplate too.
            self.notes[str(number)] = Item(
                id=str(number),
                title="缓存",
                content=f"{name}号笔记的正文\n\n{self.FOOTER}",
                updated_at=date(2024, 3, 5),
                tags=("部署",),
                sections=[Section(0, "开头", link="https://example.com/a")],
            )

    async def versions(self):
        return {item_id: repr(note) for item_id, note in self.notes.items()}

    async def load(self, ids):
        return [self.notes[item_id] for item_id in ids]


@pytest.mark.parametrize(
    "edit",
    [
        {"content": "电话号码"},
        {"title": "电话号码"},
        {"summary": "电话号码"},
        {"tags": ("电话号码",)},
        {"sections": [Section(0, "开头", link="https://example.com/private")]},
    ],
    ids=lambda edit: next(iter(edit)),
)
async def test_an_unversioned_read_may_be_cached_only_if_it_equals_the_index_copy(tmp_path, edit):
    source = Notes(SiteSettings(refresh_s=3600))
    site = Site("notes", source, SiteOptions(tmp_path))
    async with site.running():
        await site.freshness.refresh_now(Deadline.after(60))
        copy = await site.freshness.view().read(lambda index: index.document("1"))
        assert Notes.FOOTER not in copy.readable.card["summary"]
        assert (await site.read(ReadRequest("1"), Deadline.after(60), ())).is_cacheable

        source.notes["1"] = replace(source.notes["1"], **edit)
        assert not (await site.read(ReadRequest("1"), Deadline.after(60), ())).is_cacheable


@pytest.mark.usefixtures("patient_cache")
async def test_a_site_with_no_index_loses_its_cached_answers_when_a_read_finds_nothing(
    request, hub_with, redis, store, cached
):
    posts = site_in("sqlite", request, count=2)
    async with hub_with({"blog": posts.table(index=False)}, redis_url=redis.url) as hub:
        assert len(found(await cached(hub, site="blog"))) == 2
        posts.delete(1)
        await hub.error("get_content", site="blog", item_id="1")
        assert await hub.ids("blog", "缓存") == ["2"]
        await eventually(lambda: not holding(store, "第1篇"))
        assert found(await cached(hub, site="blog")) == [("blog", "2")]


@pytest.mark.usefixtures("patient_cache")
async def test_a_read_of_several_items_clears_a_site_with_no_index_only_if_one_is_missing(
    request, hub_with, redis, store, cached, caplog
):
    posts = site_in("sqlite", request, count=2)
    async with hub_with({"blog": posts.table(index=False)}, redis_url=redis.url) as hub:
        await cached(hub, site="blog")
        await hub.call("get_content", site="blog", item_id="1|2")
        await hub.ids("blog", "缓存")
        assert cache_states(caplog, "blog")[-1] == "hit"
        posts.delete(1)
        await hub.call("get_content", site="blog", item_id="1|2")
        assert await hub.ids("blog", "缓存") == ["2"]


@pytest.mark.usefixtures("patient_cache")
async def test_a_read_by_address_clears_a_site_with_no_index_only_if_no_site_has_the_item(
    request, hub_with, pages, redis, store, cached, caplog
):
    posts = site_in("sqlite", request, count=1)
    sites = {"docs": pages.table(base_url="https://a.example/"), "blog": posts.table(index=False)}
    async with hub_with(sites, redis_url=redis.url) as hub:
        await cached(hub, site="blog")
        await hub.call("get_content", item_id="https://a.example/1.html")
        await hub.ids("blog", "缓存")
        assert cache_states(caplog, "blog")[-1] == "hit"
        await hub.error("get_content", item_id="https://a.example/absent.html")
        await hub.ids("blog", "缓存")
        assert cache_states(caplog, "blog")[-1] == "miss"
        await cached(hub, site="blog")
        with pages.away():  # Another site's failure does not excuse it.
            assert "docs" in await hub.error("get_content", item_id="https://a.example/absent.html")
        await hub.ids("blog", "缓存")
        assert cache_states(caplog, "blog")[-1] == "miss"


@pytest.mark.usefixtures("patient_cache")
async def test_an_entry_from_a_clock_that_is_ahead_is_swept_too(request, hub_with, redis, store, cached):
    posts = site_in("sqlite", request, count=2)
    async with hub_with({"blog": posts.table(index=False)}, redis_url=redis.url) as hub:
        await cached(hub, site="blog")
        [key] = store.keys("*")
        store.setrange(key, 0, "9")
        posts.delete(1)
        await hub.error("get_content", site="blog", item_id="1")
        await eventually(lambda: not store.exists(key))


class ClusterNode(Redis):
    def command(self):
        cluster = ["--cluster-enabled", "yes", "--cluster-port", str(free_port())]
        return [*super().command(), *cluster, "--cluster-config-file", self.folder / "nodes.conf"]


@pytest.mark.usefixtures("patient_cache")
async def test_redis_in_cluster_mode_is_swept_and_its_refusals_are_explained(hub_with, pages, cached, caplog):
    pages.put(2, "缓存")
    with ClusterNode() as node, node.client() as store:
        async with hub_with({"docs": pages.table()}, redis_url=node.url) as hub:
            assert errors(await search(hub)) == {}  # No node serves any key yet.
            assert "one node of a cluster" in caplog.text and "maxmemory" not in caplog.text
            store.execute_command("CLUSTER", "ADDSLOTSRANGE", 0, 16383)
            for limit in range(2, 8):
                await cached(hub, limit=limit)
            assert len(holding(store, '"1.md"')) == 6
            pages.delete(1)
            await hub.error("get_content", site="docs", item_id="1.md")
            await eventually(lambda: not holding(store, '"1.md"'))


async def test_an_item_withdrawn_while_redis_is_away_does_not_return_with_it(
    hub_with, pages, redis, store, cached
):
    pages.put(2, "缓存")
    async with hub_with({"docs": pages.table()}, redis_url=redis.url) as hub:
        await cached(hub)
        [key] = store.keys("*")
        kept = store.get(key)
        redis.kill()
        pages.delete(1)
        await hub.error("get_content", site="docs", item_id="1.md")
        redis.start()
        store.set(key, kept)
        assert found(await cached(hub)) == [("docs", "2.md")]


async def test_a_signed_link_is_never_served_past_its_expiry(tmp_path, hub_with, redis, store, cached):
    bucket = {"endpoint": "s3.example.com", "bucket": "files", "key_id": "id", "secret": "s", "link_ttl_s": 4}
    downloads = Downloads(tmp_path / "index.json")

    def expiry(reply):
        signed = parse_qs(urlsplit(reply["results"][0]["url"]).query)
        return datetime.fromisoformat(signed["X-Amz-Date"][0]).timestamp() + int(signed["X-Amz-Expires"][0])

    async with hub_with({"res": downloads.table(storage=bucket)}, redis_url=redis.url) as hub:
        while not (keys := store.keys("*")):  # The entry lasts for little more than a second.
            await cached(hub, site="res")
        [key] = keys
        assert store.pttl(key) <= 4000
        store.persist(key)  # Even a Redis that keeps it does not get it served.
        first = expiry(await cached(hub, site="res"))
        await anyio.sleep(first + 1 - time.time())
        asked = time.time()
        assert expiry(await hub.call("search_content", site="res", keyword="缓存")) > asked


@pytest.mark.parametrize("fault", ["stopped", "frozen"])
async def test_redis_that_is_down_or_hung_fails_no_call(hub_with, pages, redis, cached, caplog, fault):
    async with hub_with({"docs": pages.table()}, redis_url=redis.url) as hub:
        await cached(hub)
        with getattr(redis, fault)():
            while not outages(caplog):
                reply = await search(hub)
                assert (found(reply), errors(reply)) == (BOTH, {})
                await hub.error("get_content", site="docs", item_id="absent.md")
                await anyio.sleep(0.1)
        assert (found(await cached(hub, "部署")), found(await cached(hub))) == ([], BOTH[:1])
    assert outages(caplog) == ["Redis is down", "Redis is back"]


async def test_no_call_waits_for_a_hung_redis_to_time_out(hub_with, pages, redis, cached, monkeypatch):
    monkeypatch.setattr("sitehub_gateway.hub.redis_client._COMMAND_TIMEOUT_S", 3600)
    async with hub_with({"docs": pages.table()}, redis_url=redis.url) as hub:
        await cached(hub)
        with redis.frozen():
            assert [found(await search(hub)) for _ in range(3)] == [BOTH] * 3
        assert (found(await cached(hub, "部署")), found(await cached(hub))) == ([], BOTH[:1])


@pytest.mark.parametrize("options", ["", "?socket_timeout=soon", "?colour=red"])
async def test_redis_that_is_absent_or_misnamed_at_start_fails_no_call(
    hub_with, pages, redis, caplog, options
):
    redis.kill()
    async with hub_with({"docs": pages.table()}, redis_url=redis.url + options) as hub:
        reply = await search(hub)
        assert (found(reply), errors(reply)) == (BOTH, {})
        assert await eventually(lambda: outages(caplog)) == ["Redis is down"]


async def test_redis_that_is_full_fails_no_call_and_is_warned_of_once(
    hub_with, pages, redis, store, cached, caplog
):
    store.config_set("maxmemory", 1)
    async with hub_with({"docs": pages.table()}, redis_url=redis.url) as hub:
        while store.info("errorstats").get("errorstat_OOM", {}).get("count", 0) < 4:
            reply = await search(hub)
            assert (found(reply), errors(reply)) == (BOTH, {})
        store.config_set("maxmemory", 0)
        await cached(hub)
    assert caplog.text.count("Redis refused a command (OutOfMemoryError)") == 1


async def test_rubbish_in_redis_is_ignored_and_replaced(hub_with, pages, redis, store, cached):
    async with hub_with({"docs": pages.table()}, redis_url=redis.url) as hub:
        good = await cached(hub)
        [key] = store.keys("*")
        entry = store.get(key)
        await cached(hub, "部署")
        another_entry = store.get(*set(store.keys("*")) - {key})
        for rubbish in (b"\xff\0", b"{}", b"[" * 9999, entry[:-9], b" " * (3 << 20), another_entry, None):
            store.delete(key)
            store.set(key, rubbish) if rubbish else store.rpush(key, "a list")
            assert await hub.call("search_content", site="docs", keyword="缓存") == good
            assert await cached(hub) == good


async def test_redis_sees_at_most_ten_connections(hub_with, pages, redis, store):
    sites = {f"docs{number}": pages.table() for number in range(6)}
    async with hub_with(sites, redis_url=redis.url) as hub:
        await healed(hub)
        await together([search(hub, f"缓存 {number}") for number in range(20)])
        assert 1 <= len(store.client_list()) - 1 <= 10  # One is this test's own.
