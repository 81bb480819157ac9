import pytest

from tests.support.blogs import hub_of, post

pytestmark = pytest.mark.anyio


@pytest.fixture
async def hub(tmp_path):
    numbered = [post(f"缓存 {'山' * n}", "正文" * 10_000 if n == 1 else "") for n in range(1, 31)]
    sites = {"blog": [*numbered, post("404"), post("null"), post("true")], "docs": [post("缓存")], "qa": []}
    async with hub_of(tmp_path, sites) as caller:
        yield caller


async def test_a_limit_is_read_as_models_send_it_and_clamped(hub):
    counts = {
        5: 5,
        "5": 5,
        " ５ ": 5,
        "5.0": 5,
        None: 10,
        "": 10,
        "null": 10,
        0: 1,
        -3: 1,
        99: 20,
        "1e999": 20,
    }

    assert {limit: len(await hub.ids("blog", "缓存", limit=limit)) for limit in counts} == counts


async def test_max_len_is_clamped_and_next_offset_leads_on(hub):
    lengths = {"null": 3000, "7": 7, 999_999: 15_000}
    pages = {asked: await hub.call("get_content", site="blog", item_id=1, max_len=asked) for asked in lengths}

    assert {asked: (len(page["content"]), page["next_offset"]) for asked, page in pages.items()} == {
        asked: (length, length) for asked, length in lengths.items()
    }


async def test_a_keyword_stays_text(hub):
    found = [await hub.ids("blog", keyword) for keyword in ("404", 404, "null", "[404]", True)]

    assert found == [["31"], ["31"], ["32"], ["31"], ["33"]]


async def test_unset_options_may_be_null_or_empty(hub):
    unset = {"offset": None, "tag": "null", "since": "", "sort": None}

    assert await hub.ids("Docs", "缓存", **unset) == ["1"]


async def test_sites_may_be_a_list_or_separated_in_any_way(hub):
    for sites in ("docs,qa", " Docs， QA ", ["docs", "qa"], '["docs", "qa"]', "docs,qa,docs"):
        assert list((await hub.call("search_all", keyword="缓存", sites=sites))["sites"]) == ["docs", "qa"]


async def test_bad_arguments_name_the_cause_and_the_next_step(hub):
    calls = [
        ("search_content", {"site": "wiki"}),
        ("search_content", {}),
        ("search_all", {"sites": "blog,wiki"}),
        ("search_all", {"limit": "五条"}),
        ("search_all", {"keyword": "长" * 257}),
        ("search_all", {"keyword": {"a": 1}}),
        ("search_all", {"sort": "best"}),
        ("search_all", {"since": "2024-13-45"}),
        ("search_all", {"query": "缓存"}),
        ("search_content", {"site": "blog", "offset": 5000}),
        ("get_content", {"site": "blog"}),
        ("get_content", {"site": "blog", "item_id": "1abc"}),
    ]

    assert [await hub.error(tool, **arguments) for tool, arguments in calls] == [
        "unknown site 'wiki'; the sites are blog, docs, qa",
        "site is required; the sites are blog, docs, qa",
        "unknown site 'wiki'; the sites are blog, docs, qa",
        "limit must be a whole number such as 3; got '五条'",
        "keyword has 257 characters and the limit is 256; shorten it",
        "keyword must be text",
        "sort must be relevance, newest or oldest; got 'best'",
        "since must be a date such as 2024-03-05, or a span such as 7d; got '2024-13-45'",
        "unknown argument 'query'; this tool takes keyword, also, like, without, tag, since, until, "
        "state, count_by, sort, sites, limit",
        "offset stops at 1000; narrow the search with more words, tag or since",
        "item_id is required; use the id of a search result",
        "blog: item '1abc' not found; use an id from a search result",
    ]
