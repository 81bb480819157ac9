"""A newsletter's entries are unrelated, so each is found by itself."""

from contextlib import asynccontextmanager

import pytest

from tests.support.blogs import FILLER
from tests.support.hub import open_hub, open_stdio, write_config

pytestmark = pytest.mark.anyio


def issue(title, entries, front_matter=""):
    """`entries` maps each heading to its comment. A heading always has the same link."""
    listed = "".join(
        f"{number}、[{heading}](https://example.com/{heading.encode().hex()})\n\n{comment}\n\n"
        for number, (heading, comment) in enumerate(entries.items(), 1)
    )
    return f"{front_matter}# {title}\n\n## 文章\n\n{listed}"


@pytest.fixture
def archive(tmp_path):
    @asynccontextmanager
    async def opened(issues):
        (folder := tmp_path / "weekly").mkdir()
        for name, text in issues.items():
            (folder / name).write_text(text, encoding="utf-8")
        async with open_hub(write_config(tmp_path, {"weekly": {"path": folder}})) as hub:
            yield hub

    return opened


def apart(count):
    """Issues with `Gevent` in one entry and `部署` in another. No two have a paragraph in common."""

    def entries(mark):
        return {
            f"Gevent 上手{mark}": f"Gevent 很轻，Gevent 很快{mark}。",
            f"部署清单{mark}": f"部署前看，部署后看{mark}。",
        }

    return {f"2024-02-{day:02}.md": issue(f"第 {day} 期", entries("山" * day)) for day in range(1, count + 1)}


TOGETHER = {"2024-01-01.md": issue("新年", {"散步": FILLER * 5, "上线记": "把 Gevent 服务部署好。"})}


async def test_an_entry_with_all_the_words_beats_issues_that_have_them_apart(archive):
    async with archive(apart(12) | TOGETHER) as hub:
        reply = await hub.call("search_all", keyword="Gevent 部署")

    marks = {hit["section"]: hit.get("partial") for hit in reply["results"]}
    assert marks.pop("上线记") is None
    assert all(marks.values())
    assert reply["sites"] == {"weekly": {"matches": 1}}


@pytest.mark.parametrize("sort", ["relevance", "newest"])
@pytest.mark.parametrize("keyword", ["Gevent 很快", "部署", "期"])
@pytest.mark.slow
async def test_paging_reaches_every_matching_issue_once(archive, keyword, sort):
    async with archive(apart(28)) as hub:
        pages = [await hub.ids("weekly", keyword, limit=5, offset=at, sort=sort) for at in range(0, 35, 5)]

    assert sorted(name for page in pages for name in page) == sorted(apart(28))


async def test_the_order_does_not_change_which_issues_match(archive):
    async with archive(apart(3) | TOGETHER) as hub:
        reply = await hub.call("search_all", keyword="Gevent 部署", sort="newest")

    assert [hit["section"] for hit in reply["results"]] == ["上线记"]
    assert reply["sites"] == {"weekly": {"matches": 1}}


async def test_in_order_of_date_words_in_different_entries_are_no_whole_match(archive):
    async with archive(apart(3)) as hub:
        reply = await hub.call("search_all", keyword="Gevent 部署", sort="newest")

    assert [hit["id"] for hit in reply["results"] if not hit.get("partial")] == []
    assert reply["sites"] == {"weekly": {"matches": 0}}


async def test_entries_are_not_items(archive):
    async with archive(apart(2)) as hub:
        overview = await hub.call("search_all", limit=20)

    assert overview["sites"]["weekly"]["items"] == 2
    assert [hit["id"] for hit in overview["results"]] == ["2024-02-02.md", "2024-02-01.md"]


async def test_an_issues_name_and_filters_narrow_its_entries(archive):
    tagged = issue("中秋特刊", {"Gevent 上手": "很轻。", "月饼": "很甜。"}, "---\ntags: [节日]\n---\n")
    async with archive(apart(3) | {"2023-09-29.md": tagged}) as hub:
        named = (await hub.call("search_all", keyword="中秋 Gevent"))["results"][0]
        assert await hub.ids("weekly", "Gevent", tag="节日") == ["2023-09-29.md"]
        assert await hub.ids("weekly", "Gevent", since="2024-02-03") == ["2024-02-03.md"]

    assert (named["id"], named["section"], named.get("partial")) == ("2023-09-29.md", "Gevent 上手", None)


async def test_the_original_comes_before_the_compilations_that_repeat_it(archive):
    def compilation(size):
        return issue("合集", {"上线记": "部署 Gevent。"} | {f"杂记{n}": "随便看看。" for n in range(size)})

    async with archive(TOGETHER | {f"2024-12-0{n}.md": compilation(110 + n) for n in range(1, 4)}) as hub:
        reply = await hub.call("search_all", keyword="Gevent 部署")
        listed = await hub.ids("weekly", "Gevent 部署")

    assert reply["results"][0]["id"] == "2024-01-01.md"
    assert (listed[0], len(listed)) == ("2024-01-01.md", 4)


async def test_a_removed_issue_takes_its_entries_with_it(archive, tmp_path):
    async with archive(apart(1) | TOGETHER) as hub:
        assert await hub.ids("weekly", "上线记") == ["2024-01-01.md"]
        (tmp_path / "weekly" / "2024-01-01.md").unlink()

        assert (await hub.call("search_all", keyword="上线记"))["results"] == []


async def test_a_compilation_stays_if_only_its_copy_has_the_words(archive):
    entries = {"上线记": "Gevent 前面放 Nginx 来部署。"} | {f"杂记{n}": "随便看看。" for n in range(110)}
    async with archive(TOGETHER | {"2024-12-01.md": issue("合集", entries)}) as hub:
        reply = await hub.call("search_all", keyword="Gevent Nginx 部署")

    assert reply["results"][0]["id"] == "2024-12-01.md"


@pytest.mark.parametrize("padding", [0, 100], ids=["short issue", "long issue"])
async def test_words_in_different_entries_are_never_a_false_nothing(archive, padding):
    entries = {
        "甲": "说到 Gevent。",
        "乙": "说到 Nginx。",
        "丙": "说到 Redis。",
        "丁": f"{FILLER * padding}完。",
    }
    async with archive({"2024-01-01.md": issue("新年", entries)}) as hub:
        reply = await hub.call("search_all", keyword="gevent nginx redis")
        assert await hub.ids("weekly", "gevent nginx redis") == ["2024-01-01.md"]

    assert [(hit["id"], hit["partial"]) for hit in reply["results"]] == [("2024-01-01.md", True)]
    assert reply["sites"] == {"weekly": {"matches": 0}}


@pytest.mark.parametrize("sort", ["relevance", "newest"])
@pytest.mark.slow
async def test_issues_with_many_matching_entries_do_not_use_up_the_candidates(archive, sort):
    def entries(day):
        return {f"Gevent {'山' * day}{'水' * n}": "" for n in range(90)}

    async with archive({f"2024-02-{day:02}.md": issue("周报", entries(day)) for day in range(1, 22)}) as hub:
        reply = await hub.call("search_all", keyword="Gevent", limit=20, sort=sort)

    assert len({hit["id"] for hit in reply["results"]}) == 20


async def test_a_sites_own_server_counts_no_matches_as_a_number(archive, tmp_path):
    async with archive(TOGETHER), open_stdio("site", "weekly", "--config", tmp_path / "hub.toml") as site:
        reply = await site.call("search_content", keyword="haskell")

    assert repr(reply["sites"]["weekly"]["matches"]) == "0"
    assert reply["hint"].endswith("No item has: haskell.")


@pytest.mark.parametrize("address", ["https://example.com/{}", "链接：https://example.com/same"])
async def test_an_entrys_address_keeps_its_place_in_the_summary(archive, address):
    def text(day):
        return f"## 文章\n\n1、鸽子{'山' * day}\n\n{address.format(day)}\n\n认得归途{'山' * day}。"

    async with archive({f"{day}.md": text(day) for day in range(1, 9)}) as hub:
        hit = (await hub.call("search_all", keyword="鸽子 example 归途"))["results"][0]

    assert hit["summary"].index("鸽子") < hit["summary"].index("example") < hit["summary"].index("归途")


@pytest.mark.parametrize("keyword", ["第 300 期", "第300期", "周刊第 300 期"])
async def test_an_issue_is_found_by_its_number(archive, keyword):
    issues = {
        f"issue-{n}.md": issue(f"周刊（第 {n} 期）", {f"第 {n % 7} 个工具": f"有 300 个用户，为期 {n} 天。"})
        for n in range(260, 340)
    }
    async with archive(issues) as hub:
        assert (await hub.ids("weekly", keyword))[0] == "issue-300.md"
