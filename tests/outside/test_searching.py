import json

import pytest

from tests.outside.scripting import FIELDS, SEARCH, hit, says, takes

pytestmark = pytest.mark.anyio

RESULT = {
    "site": "news",
    "type": "item",
    "id": "1",
    "title": "快讯 1",
    "summary": "连接池满了。",
    "url": "https://news.example.com/1",
    "updated_at": None,
}
BARE = SEARCH | {"items": ""}


@pytest.mark.parametrize(
    ("reply", "search"),
    [
        (says({"hits": [hit()]}), SEARCH),
        (says("Found 1 hit", structuredContent={"hits": [hit()]}), SEARCH),
        (says("Here you are:", {"hits": [hit()]}), SEARCH),
        (says(structuredContent={"result": json.dumps({"hits": [hit()]})}), SEARCH),
        (says({"data": {"a.b": [hit()]}}), SEARCH | {"items": "data.a.b"}),
        (says([hit()]), BARE),
        (says(hit()), BARE),
        (says(f"```json\n{json.dumps({'hits': [hit()]}, indent=2)}\n```"), SEARCH),
        (says(f"Found 1:\r\n```\r\n{json.dumps([hit()])}\r\n```\r\nAnything else?"), BARE),
        (says(structuredContent={"result": f"```json\n{json.dumps({'hits': [hit()]})}\n```"}), SEARCH),
        (says(f"{json.dumps(hit())}\n\n{json.dumps(hit())}\n"), BARE),
        (says(hit(), hit()), BARE),
        (says(structuredContent={"result": [hit()]}), BARE),
        (
            says({"hits": [hit(link=[{"href": RESULT["url"]}])]}),
            SEARCH | {"fields": FIELDS | {"url": "link.0.href"}},
        ),
    ],
)
async def test_hits_take_the_unified_shape_however_they_are_wrapped(news, reply, search):
    news.answers(find=reply)
    async with news.open(search=search) as hub:
        found = await hub.call("search_content", site="news", keyword="连接池")
    assert found == {"results": [RESULT], "sites": {"news": {"matches": 1}}}
    assert news.sent == [("find", {"q": "连接池", "n": 10})]


async def test_every_way_of_saying_nothing_is_no_result(news):
    async with news.open() as hub:
        for reply in (says({"hits": []}), says({"hits": None}), says(), says("No results found for 'x'")):
            news.answers(find=reply)
            assert await hub.ids("news", "连接池") == []


@pytest.mark.parametrize("search", [SEARCH, BARE])
async def test_a_count_of_zero_needs_no_list(news, search):
    async with news.open(search=search) as hub:
        for reply in ({"total": 0}, {"ok": True, "meta": {"totalCount": "0"}}, {"code": 0, "count": 0}, {}):
            news.answers(find=says(reply))
            assert await hub.ids("news", "连接池") == []
        for reply in (
            {"total": 3},
            {"code": 0},
            {"total": 0, "error": "offline"},
            {"count": 0, "rows": [hit()]},
            {"total": 0, "code": 401, "message": "log in"},
            {"count": 0, "status": "error"},
            {"total": 0, "errors": ["offline"]},
            {"total": 0, "meta": {"ok": False}},
            {"retry_count": 0},
        ):
            news.answers(find=says(reply))
            assert "search.items" in await hub.error("search_content", site="news", keyword="连接池")


async def test_a_refused_filter_is_not_worth_trying_again(news):
    (news.folder / "docs").mkdir()
    (news.folder / "docs/a.md").write_text("# 别的事", "utf-8")
    async with news.open(others={"docs": {"path": "docs"}}, in_search_all=True) as hub:
        alone = await hub.call("search_all", keyword="池", since="7d", sites="news")
        together = await hub.call("search_all", keyword="池", since="7d")
    assert "since cannot be applied" in alone["errors"][0]["error"]
    assert alone["hint"] == "No site takes this request; change it as errors says."
    assert "again" not in together["hint"]


async def test_arguments_are_nested_fixed_and_typed_as_the_tool_wants(news):
    count = {"anyOf": [{"type": "integer", "maximum": 5}, {"type": "null"}]}
    news.tools["find"] = takes(where={"$ref": "#/$defs/Where"}, n=count, lang="string")
    news.tools["find"]["$defs"] = {"Where": takes(words={"type": "array", "items": {"type": "string"}})}
    search = SEARCH | {"keyword": "where.words", "arguments": {"lang": "zh", "where": {"public": True}}}
    async with news.open(search=search) as hub:
        await hub.ids("news", "404")
    assert news.sent == [("find", {"lang": "zh", "where": {"public": True, "words": ["404"]}, "n": 5})]


async def test_a_bad_hit_does_not_lose_the_rest(news):
    odd = hit(2, name=None, text={"a": 1}, link=7, updated_at="soon")
    news.answers(find=says({"hits": [None, "x", {"name": "no id"}, hit([1]), hit("长" * 2000), odd, hit()]}))
    async with news.open() as hub:
        found = await hub.call("search_content", site="news", keyword="连接池")
    assert found == {
        "results": [RESULT | {"id": "2", "title": "2", "summary": '{"a": 1}', "url": None}, RESULT],
        "sites": {"news": {"matches": 2, "skipped": 5}},
    }


async def test_a_long_hit_is_cut_to_its_matching_passage(news):
    text = "无关的话。" * 400 + "<em>连接池</em>在**这里**。" + "无关的话。" * 20000
    news.answers(find=says({"hits": [hit(name="题" * 5000, text=text)]}))
    async with news.open() as hub:
        [result] = (await hub.call("search_content", site="news", keyword="连接池"))["results"]
    assert "连接池在这里。" in result["summary"]
    assert len(result["summary"]) <= 210 and len(result["title"]) == 300


async def test_it_is_asked_only_by_name_and_never_with_no_keyword(news):
    (news.folder / "docs").mkdir()
    (news.folder / "docs/a.md").write_text("# 连接池", "utf-8")
    async with news.open(others={"docs": {"path": "docs"}}) as hub:
        assert list((await hub.call("search_all", keyword="连接池"))["sites"]) == ["docs"]
        assert await hub.call("search_content", site="news") == {
            "results": [],
            "sites": {"news": {"name": "news", "items": None, "updated_at": None}},
            "hint": "A site whose items is null lists nothing without a keyword. Pass one.",
        }
        assert news.sent == []
        assert (await hub.call("search_all", keyword="连接池", sites="news"))["results"] == [RESULT]


async def test_its_results_are_ranked_with_the_rest(news):
    (news.folder / "docs").mkdir()
    (news.folder / "docs/a.md").write_text("# 运维手册\n\n顺便提到连接池。", "utf-8")
    news.answers(find=says({"hits": [hit(1, text="别的事"), hit(2, name="连接池调优")]}))
    async with news.open(others={"docs": {"path": "docs"}}, in_search_all=True) as hub:
        found = await hub.call("search_all", keyword="连接池")
    assert [result["id"] for result in found["results"]] == ["2", "a.md", "1"]


async def test_offset_tag_since_and_sort_apply_to_the_hits(news):
    days = {1: "2024/1/5", 2: 1735689600, 3: None, 4: "2024年6月1日"}
    hits = [hit(key, day=day, tags="Redis，运维" if key % 2 else []) for key, day in days.items()]
    news.answers(find=says({"hits": hits}))
    async with news.open(search=SEARCH | {"fields": FIELDS | {"updated_at": "day"}}) as hub:
        assert await hub.ids("news", "池", offset=1, limit=2) == ["2", "3"]
        assert await hub.ids("news", "池", tag="redis") == ["1", "3"]
        assert await hub.ids("news", "池", since="2024-03-01") == ["2", "4"]
        assert await hub.ids("news", "池", sort="newest") == ["2", "4", "1", "3"]
        assert "first 100 hits" in await hub.error("search_content", site="news", keyword="池", offset=100)
    assert [arguments["n"] for _, arguments in news.sent] == [3, 50, 50, 50]


async def test_other_wordings_are_not_ignored_in_silence(news):
    news.answers(find=says({"hits": [hit(1)]}))
    async with news.open() as hub:
        found = await hub.call("search_content", site="news", keyword="池", also="pool")
    assert found["sites"]["news"] == {"matches": 1, "note": "it was searched by keyword alone, without also"}


async def test_a_filter_over_part_of_the_hits_says_so(news):
    news.answers(find=says({"hits": [hit(key, tags=["a"]) for key in range(50)]}))
    async with news.open() as hub:
        found = await hub.call("search_content", site="news", keyword="池", tag="b")
    assert found["sites"] == {"news": {"matches": 0, "note": "only its first 50 hits were looked at"}}


@pytest.mark.parametrize(
    ("argument", "value", "field"),
    [("tag", "a", "tags"), ("since", "7d", "updated_at"), ("sort", "newest", "updated_at")],
)
async def test_a_filter_that_cannot_be_applied_is_refused(news, argument, value, field):
    async with news.open() as hub:
        assert await hub.error("search_content", site="news", keyword="池", **{argument: value}) == (
            f"news: this site's hits have no {field}, so {argument} cannot be applied; leave it out, "
            f"or set search.fields.{field}"
        )


@pytest.mark.parametrize(
    ("reply", "problem"),
    [
        (
            says({"data": {"rows": []}}),
            "search.items: the reply has no list at 'hits'; its fields are data, data.rows",
        ),
        (
            says({"hits": [{"pk": 1, "name": "a", "text": "b", "link": "c"}]}),
            "no hit has the field 'key' (search.fields.id); their fields are pk, name, text, link",
        ),
        (says("1. 连接池"), "its tool 'find' must answer in JSON, but said: 1. 连接池"),
        (says("index offline", isError=True), "its tool 'find' failed: index offline"),
    ],
)
async def test_a_reply_that_does_not_fit_the_mapping_is_explained(news, reply, problem):
    news.answers(find=reply)
    async with news.open() as hub:
        assert await hub.error("search_content", site="news", keyword="池") == f"news: {problem}"


async def test_a_lesser_field_is_reported_missing_only_until_a_hit_has_had_it(news):
    without_link = says({"hits": [{"key": 1, "name": "快讯 1", "text": "连接池满了。"}]})
    problem = "no hit has the field 'link' (search.fields.url); their fields are key, name, text"
    replies = []
    async with news.open() as hub:
        for reply in (without_link, says({"hits": [hit()]}), without_link):
            news.answers(find=reply)
            replies.append(await hub.call("search_content", site="news", keyword="连接池"))
    assert [reply.get("errors") for reply in replies] == [[{"site": "news", "error": problem}], None, None]
    assert replies[0]["results"] == [RESULT | {"url": None}]


async def test_what_an_outside_server_cannot_honour_is_refused_and_never_sent(news):
    calls = [{"like": "连接池满了"}, {"without": "告警"}, {"count_by": "year"}, {"state": "solved"}]
    calls.append({"also": "https://a.example/1|https://a.example/2"})
    async with news.open() as hub:
        replies = [await hub.call("search_all", sites="news", keyword="连接池", **call) for call in calls]
        contents = await hub.error("get_content", site="news", item_id="/")

    assert [reply["results"] for reply in replies] == [[]] * len(calls)
    for error in (*(reply["errors"][0]["error"] for reply in replies), contents):
        assert "this site is an outside server" in error
    assert news.sent == []
