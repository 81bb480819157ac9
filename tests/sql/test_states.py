"""`state`: unanswered, unsolved and solved questions, with and without an index."""

import pytest

from tests.sql.sites import THREADS, SqliteFile, insert
from tests.support.blogs import blog_site, post
from tests.support.hub import open_hub, write_config

pytestmark = pytest.mark.anyio


def fill(database):
    database.script(THREADS)
    titles = ["缓存无人答", "缓存有人答", "缓存已采纳", "索引无人答"]
    rows = [
        {"id": n, "title": title, "body": "", "updated_at": f"202{n}-01-01"}
        for n, title in enumerate(titles, 1)
    ]
    insert(database, "questions", *rows)
    database.script(
        "INSERT INTO answers (id, question_id, body, accepted) VALUES "
        "(1, 2, '甲', FALSE), (2, 2, '乙', NULL), (3, 3, '丙', FALSE), (4, 3, '丁', TRUE), (5, NULL, '戊', TRUE)"
    )


@pytest.mark.parametrize("index", [True, False], ids=["index", "no index"])
async def test_a_state_works_alone_and_with_a_keyword_filters_paging_and_counts(database, tmp_path, index):
    fill(database)
    async with open_hub(write_config(tmp_path, {"qa": {"dsn": database.reader_dsn, "index": index}})) as hub:
        by_state = {state: await hub.ids("qa", state=state) for state in ("unanswered", "unsolved", "solved")}
        assert await hub.ids("qa", "缓存", state="unanswered") == ["1"]
        assert await hub.ids("qa", state="unsolved", since="2022", offset=1) == ["2"]
        assert await hub.ids("qa", state="unanswered", without="索引") == ["1"]
        counted = await hub.call("search_all", state="unanswered", count_by="year")

    assert by_state == {"unanswered": ["4", "1"], "unsolved": ["4", "2", "1"], "solved": ["3"]}
    assert counted["sites"] == {"qa": {"matches": 2, "counts": {"2021": 1, "2024": 1}}}


async def test_only_sites_of_questions_are_asked_and_a_named_other_site_says_why(tmp_path):
    database = SqliteFile(tmp_path / "qa.db")
    fill(database)
    sites = {"qa": {"dsn": database.reader_dsn}, "blog": blog_site(tmp_path / "blog.db", [post("缓存")])}
    async with open_hub(write_config(tmp_path, sites)) as hub:
        by_default = await hub.call("search_all", keyword="缓存", state="solved")
        named = await hub.call("search_all", keyword="缓存", state="solved", sites="qa,blog")
    async with open_hub(write_config(tmp_path, {"blog": sites["blog"]})) as hub:
        no_forum = await hub.error("search_all", state="solved")

    assert (by_default["sites"], by_default.get("errors")) == ({"qa": {"matches": 1}}, None)
    assert named["errors"] == [
        {"site": "blog", "error": "this site has no questions, so state does not apply to it"}
    ]
    assert no_forum.startswith("state is for sites of questions")


@pytest.mark.parametrize("index", [True, False], ids=["index", "no index"])
async def test_a_forum_whose_answers_are_not_read_refuses_a_state(tmp_path, index):
    database = SqliteFile(tmp_path / "qa.db")
    fill(database)
    site = {"dsn": database.reader_dsn, "index": index, "query": {"answers": ""}}
    async with open_hub(write_config(tmp_path, {"qa": site})) as hub:
        error = await hub.error("search_content", site="qa", state="unanswered")

    assert error == "qa: this site's answers are not read, so no question has a state; leave out state"
