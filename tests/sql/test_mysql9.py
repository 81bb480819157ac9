"""The other files' main cases again, on MySQL 9.6, which no longer has MD5 or SHA1."""

import pytest

from tests.sql import test_blog_presets as blog_presets
from tests.sql import test_changes as changes
from tests.sql import test_qa_presets as qa_presets
from tests.sql import test_through_the_gateway as through_the_gateway
from tests.support.servers import MySql9

pytestmark = [pytest.mark.anyio, pytest.mark.slow]
typecho = blog_presets.typecho


@pytest.fixture(scope="module")
def mysql9():
    with MySql9() as server:
        assert server.sql("SELECT VERSION()")[0][0].startswith("9.6.")
        yield server


@pytest.fixture
def database(mysql9):
    return mysql9.create_database()


@pytest.mark.parametrize("index", [True, False])
async def test_searches_and_reads_follow_the_database(database, tmp_path, index):
    case = through_the_gateway.test_inserts_edits_and_withdrawals_show_in_the_next_search
    await case(database, tmp_path, index)


@pytest.mark.parametrize(
    "case",
    [
        changes.test_edits_to_posts_show_without_updated_at,
        changes.test_edits_to_answers_and_tags_change_their_question,
        blog_presets.test_wordpress_serves_only_what_a_visitor_sees,
        qa_presets.test_answer_serves_only_what_a_visitor_sees,
    ],
)
async def test_edits_and_presets(database, connect, case):
    await case(database, connect)


async def test_the_typecho_preset(typecho, connect):
    await blog_presets.test_typecho_serves_only_what_a_visitor_sees(typecho, connect)
