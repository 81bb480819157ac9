"""`published_at`, `until` and `sort=oldest`."""

import json
import os

import pytest

from tests.support.blogs import blog_site, hub_of, post
from tests.support.hub import open_hub, write_config

pytestmark = pytest.mark.anyio

# Title, published, updated.
ITEMS = [
    ("缓存甲", "2019-03-01", "2024-06-01"),
    ("缓存乙", "2019-12-31", "2019-12-31"),
    ("缓存丙", None, "2020-01-01"),
    ("缓存丁", None, None),
]


def database(folder, **settings):
    posts = [post(title, "正文。", published_at=first, updated_at=last) for title, first, last in ITEMS]
    return blog_site(folder / "blog.db", posts, **settings)


def markdown(folder, kind):
    (folder / "pages").mkdir()
    for name, (title, first, last) in zip("abcd", ITEMS, strict=True):
        head = "".join(f"{key}: {day}\n" for key, day in (("date", first), ("updated", last)) if day)
        (folder / "pages" / f"{name}.md").write_text(f"---\ntitle: {title}\n{head}---\n正文。\n", "utf-8")
    return {"kind": kind, "path": "pages"}


def downloads(folder):
    entries = [{"name": title, "published_at": first, "updated_at": last} for title, first, last in ITEMS]
    (folder / "index.json").write_text(json.dumps(entries), "utf-8")
    return {"kind": "res", "path": "index.json"}


SITES = {
    "database": database,
    "no index": lambda folder: database(folder, index=False),
    "docs": lambda folder: markdown(folder, "docs"),
    "weekly": lambda folder: markdown(folder, "weekly"),
    "res": downloads,
}


@pytest.fixture(params=SITES)
async def hub(request, tmp_path):
    async with open_hub(write_config(tmp_path, {"site": SITES[request.param](tmp_path)})) as caller:
        yield caller


@pytest.mark.parametrize("keyword", ["", "缓存"])
async def test_until_and_oldest_go_by_publication_and_a_files_time_counts_as_none(hub, keyword):
    async def found(**arguments):
        reply = await hub.call("search_all", keyword=keyword, limit=9, **{"sort": "oldest", **arguments})
        return "".join(hit["title"][-1] for hit in reply["results"])

    assert await found() == "甲乙丙丁"
    assert await found(sort="newest") == "甲丙乙丁"
    assert await found(since="2019", until="2019") == "甲乙"
    assert await found(until="2019-03") == await found(until="2019-12-30") == "甲"
    assert await found(until="2019-12-31") == "甲乙"
    assert await found(since="2020", until="2030") == "丙"
    assert await found(since="2020") == "甲丙"
    assert await found(since="7d") == await found(until="2018") == ""


async def test_published_at_is_given_only_if_it_is_another_day(hub):
    results = (await hub.call("search_all", keyword="缓存", sort="oldest"))["results"]
    read = await hub.call("get_content", site="site", item_id=results[0]["id"])

    assert [(hit.get("published_at"), hit["updated_at"]) for hit in (read, *results)] == [
        ("2019-03-01", "2024-06-01"),
        ("2019-03-01", "2024-06-01"),
        (None, "2019-12-31"),
        (None, "2020-01-01"),
    ]


async def test_a_files_time_is_still_shown(tmp_path):
    site = markdown(tmp_path, "docs")
    os.utime(tmp_path / "pages/d.md", (1_718_452_800, 1_718_452_800))
    async with open_hub(write_config(tmp_path, {"docs": site})) as hub:
        [hit] = (await hub.call("search_all", keyword='"缓存丁"'))["results"]

    assert hit["updated_at"].startswith("2024-06-15")


async def test_oldest_is_one_order_across_sites(tmp_path):
    sites = {
        "a": [post("缓存甲", published_at="2018-01-01", updated_at="2025-01-01"), post("缓存丁")],
        "b": [post("缓存乙", updated_at="2019-01-01"), post("缓存丙", updated_at="2020-01-01")],
    }
    async with hub_of(tmp_path, sites) as hub:
        reply = await hub.call("search_all", keyword="缓存", sort="oldest")
        error = await hub.error("search_all", since="2020", until="2018")

    assert [hit["title"] for hit in reply["results"]] == ["缓存甲", "缓存乙", "缓存丙", "缓存丁"]
    assert error == "since is later than until; swap them"
