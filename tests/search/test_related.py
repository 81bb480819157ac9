"""`like`: the items on the same subject as an item or a passage."""

import json

import pytest

from tests.search.test_entries import issue
from tests.support.blogs import FILLER, blog_site, hub_of, post
from tests.support.hub import open_hub, open_stdio, write_config

pytestmark = pytest.mark.anyio

LOCK = "Redis 分布式锁要设置过期时间，持有者靠看门狗续期。分布式锁释放之前，先比对锁的值。"
LOCK_URL = "https://blog.example.com/lock"
SITES = {
    "blog": [
        post("Redis 分布式锁", LOCK, url=LOCK_URL),
        post("分布式锁的续期", f"{FILLER * 9}\n\n## 看门狗\n\n看门狗给分布式锁续期。", url=f"{LOCK_URL}-2"),
        post("持久化", "Redis 的快照和追加日志各有取舍。"),
        post("散步", FILLER),
    ],
    "forum": [
        post("分布式锁过期了怎么办", "任务没做完，需要续期吗？", tags="求助", updated_at="2020-01-01"),
        post("红烧肉", "先炒糖色。"),
    ],
}
RELATED = {("blog", "2"), ("forum", "1")}


def names(reply):
    return {(hit["site"], hit["id"]) for hit in reply["results"]}


async def test_an_item_or_a_passage_finds_its_subject_on_every_site(tmp_path):
    async with hub_of(tmp_path, SITES) as hub:
        by_id = await hub.call("search_all", like="blog:1")
        by_address = await hub.call("search_all", like=LOCK_URL)
        by_passage = await hub.call("search_all", like=f"# 给分布式锁续期\n\n{LOCK}")
        elsewhere = await hub.call("search_content", site="forum", like="Blog:1")
        by_bare_id = await hub.ids("blog", like="1")

    assert (names(by_id), by_address) == (RELATED, by_id)
    assert {("blog", "1"), ("blog", "2")} <= names(by_passage) <= RELATED | {("blog", "1")}
    assert (names(elsewhere), by_bare_id) == ({("forum", "1")}, ["2"])
    [renewal] = [hit for hit in by_id["results"] if hit["site"] == "blog"]
    assert (renewal["section"], renewal["url"]) == ("看门狗", f"{LOCK_URL}-2")
    assert "看门狗给分布式锁续期" in renewal["summary"]


@pytest.mark.parametrize(
    "draft",
    [
        "---\ntitle: 红烧肉\nlayout: post\ndate: 2024-01-01\ndraft: true\ncomments: false\n---\n\n先炒糖色。",
        "\ufeff---\r\ntitle: 红烧肉\r\nlayout: post\r\ndraft: true\r\n---\r\n先炒糖色。",
        '+++\ntitle = "红烧肉"\nlayout = "post"\ndraft = true\n+++\n先炒糖色。',
        "红烧肉\n先炒糖色。https://example.com https://example.com/layout/post/draft/title",
        "```\n红烧肉\n```\n\n红烧肉先炒糖色。![](./layout/post/draft/title.png)",
    ],
)
async def test_the_syntax_of_a_pasted_draft_is_not_its_subject(tmp_path, draft):
    about_syntax = post("Layout, post, draft and title", "Set title, layout: post, date and draft: true.")
    posts = [post("红烧肉", "红烧肉先炒糖色。"), about_syntax, *SITES["blog"]]
    async with hub_of(tmp_path, {"blog": posts}) as hub:
        assert await hub.ids("blog", like=draft) == ["1"]


async def test_a_keyword_and_filters_narrow_the_related_items(tmp_path):
    async with hub_of(tmp_path, SITES) as hub:
        for narrowing in ({"keyword": "任务"}, {"tag": "求助"}, {"until": "2020"}, {"without": "看门狗"}):
            assert names(await hub.call("search_all", like="blog:1", **narrowing)) == {("forum", "1")}


async def test_a_related_item_that_only_another_wording_found_is_marked(tmp_path):
    async with hub_of(tmp_path, SITES) as hub:
        reply = await hub.call("search_all", like="blog:1", keyword="任务", also="看门狗")

    assert {hit["site"]: hit.get("matched") for hit in reply["results"]} == {"blog": "看门狗", "forum": None}


async def test_a_related_item_is_marked_when_the_keyword_is_an_address_that_it_lacks(tmp_path):
    async with hub_of(tmp_path, SITES) as hub:
        reply = await hub.call("search_all", like="blog:1", keyword="https://a.example/none", also="看门狗")

    assert [(hit["id"], hit.get("matched")) for hit in reply["results"]] == [("2", "看门狗")]


async def test_a_bare_id_of_any_form_names_its_item_and_other_short_texts_are_passages(tmp_path):
    entries = [
        {"id": item_id, "name": "Redis 分布式锁", "summary": LOCK} for item_id in ("my notes.zip", "b")
    ]
    entries.append({"id": "c", "name": "散步", "summary": FILLER})
    (tmp_path / "res.json").write_text(json.dumps(entries))
    async with open_hub(write_config(tmp_path, {"res": {"path": "res.json"}})) as hub:
        assert await hub.ids("res", like="my notes.zip") == ["b"]
        assert sorted(await hub.ids("res", like="Redis 分布式锁")) == ["b", "my notes.zip"]


async def test_pasted_yaml_is_a_passage_and_not_front_matter(tmp_path):
    manifest = "---\nkind: Ingress\nmetadata:\n  name: nginx-ingress\n---"
    posts = [post("Nginx Ingress", "kind Ingress metadata nginx ingress " * 5), post("散步", FILLER)]
    async with hub_of(tmp_path, {"blog": posts}) as hub:
        assert await hub.ids("blog", like=manifest) == ["1"]


async def test_a_site_counts_only_the_related_items_that_hold_up_beside_the_others(tmp_path):
    sites = {
        "blog": [post("Redis 分布式锁", LOCK * 9)] * 3,
        "forum": [post("Redis 分布式锁和红烧肉的几种家常做法", LOCK + FILLER * 9)],
    }
    async with hub_of(tmp_path, sites) as hub:
        alone = await hub.ids("forum", like="blog:1")
        together = await hub.call("search_all", like="blog:1")

    assert (alone, names(together)) == (["1"], {("blog", "2"), ("blog", "3")})
    assert together["sites"] == {"blog": {"matches": 2}, "forum": {"matches": 0}}


async def test_a_subject_that_no_item_has_gives_nothing_and_a_hint(tmp_path):
    async with hub_of(tmp_path, SITES) as hub:
        reply = await hub.call("search_all", like="钢琴的踏板和琴弦需要定期调律，湿度高的时候尤其如此。")

    assert (reply["results"], "try its key terms as a keyword" in reply["hint"]) == ([], True)


async def test_pages_of_related_items_neither_repeat_nor_skip(tmp_path):
    posts = [post(f"分布式锁{'之' * n}", LOCK + "好" * n) for n in range(20)]
    async with hub_of(tmp_path, {"blog": posts}) as hub:
        pages = [await hub.ids("blog", like="blog:1", limit=6, offset=at) for at in range(0, 24, 6)]

    assert sorted(int(item_id) for page in pages for item_id in page) == list(range(2, 21))


async def test_a_wrong_like_is_refused_with_the_next_step(tmp_path):
    async with hub_of(tmp_path, SITES) as hub:
        errors = [
            await hub.error("search_all", like=like)
            for like in ("blog:99", "wiki:1", "1", "https://example.com/none", "的了吗？", "锁" * 3001)
        ]
        errors.append(await hub.error("search_all", like="blog:1", count_by="year"))

    assert errors == [
        "blog: item '99' not found; use an id from a search result",
        "unknown site 'wiki'; the sites are blog, forum",
        "site is required, or write the id as site:id; the sites are blog, forum",
        "item not found at that address; search for it to see which items link to it",
        "like has no word that names a subject; give a longer passage, or an item as site:id",
        "like has 3001 characters and the limit is 3000; shorten it",
        "like and count_by cannot be used together; count by a keyword for the subject",
    ]


async def test_a_site_with_no_index_says_so_but_its_item_can_be_the_subject(tmp_path):
    sites = {
        "blog": blog_site(tmp_path / "blog.db", SITES["blog"], index=False),
        "forum": blog_site(tmp_path / "forum.db", SITES["forum"]),
    }
    async with open_hub(write_config(tmp_path, sites)) as hub:
        reply = await hub.call("search_all", like="blog:1")

    assert names(reply) == {("forum", "1")}
    assert reply["errors"] == [
        {"site": "blog", "error": "this site has no index, which like needs; search it by keyword"}
    ]


async def test_a_newsletter_goes_by_entry_and_its_reprints_are_not_related(tmp_path):
    entries = {"分布式锁的续期": "看门狗给分布式锁续期。", "红烧肉": "红烧肉先炒糖色。"}
    filler = {f"杂记{n}": "随便看看。" for n in range(110)}
    (tmp_path / "weekly").mkdir()
    (tmp_path / "weekly/1.md").write_text(issue("第 1 期", entries), "utf-8")
    (tmp_path / "weekly/all.md").write_text(issue("合集", entries | filler), "utf-8")
    sites = {code: blog_site(tmp_path / f"{code}.db", posts) for code, posts in SITES.items()}
    async with open_hub(write_config(tmp_path, sites | {"weekly": {"path": "weekly"}})) as hub:
        [entry] = (await hub.call("search_all", like="blog:1", sites="weekly"))["results"]
        from_issue = (await hub.call("search_all", like="weekly:1.md"))["results"]

    assert (entry["id"], entry["section"], "link" in entry) == ("1.md", "分布式锁的续期", True)
    assert {hit["related_to"] for hit in from_issue[:2]} == set(entries)
    assert "weekly" not in {hit["site"] for hit in from_issue}


@pytest.mark.slow
async def test_a_sites_own_server_takes_like_and_several_items(tmp_path):
    config = write_config(tmp_path, {"blog": blog_site(tmp_path / "blog.db", SITES["blog"])})
    async with open_stdio("site", "blog", "--config", config) as site:
        found = [names(await site.call("search_content", like=like)) for like in ("1", "blog:1", LOCK)]
        read = await site.call("get_content", item_id=f"blog:3|{LOCK_URL}|99")

    assert found == [{("blog", "2")}, {("blog", "2")}, {("blog", "1"), ("blog", "2")}]
    assert [(item["id"], "error" in item) for item in read["items"]] == [
        ("3", False),
        ("1", False),
        ("99", True),
    ]
