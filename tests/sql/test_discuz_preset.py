"""The preset for Discuz!. Its cases were compared with what a real X3.5 shows a guest."""

from datetime import UTC, datetime

import pytest

from sitehub_core.content.placeholders import PLACEHOLDER
from sitehub_core.model.errors import RefusedError
from sitehub_qa import QaSource
from tests.sql.application_sites import BASE, limited_account, load_application, served
from tests.sql.sites import MYSQLS, found, insert, on
from tests.support.sources import versions_of

pytestmark = [pytest.mark.anyio, on(*MYSQLS)]
PUBLIC = {10, 36, 37, 39, 40}
ASKED = 1704850200
GUARDS = ["forum_forumfield", "common_setting", "common_usergroup", "common_usergroup_field", "common_member"]


class Forum:
    """Adds boards and threads to the made-up forum."""

    def __init__(self, database):
        self.database = load_application(database, "discuz")
        self.script = database.script
        self._last_id = 1000

    def board(self, rules=None, **columns):
        self._last_id += 1
        board = {"fid": self._last_id, "fup": 1, "type": "forum", "name": "版块", "status": 1}
        insert(self.database, "pre_forum_forum", board | columns)
        insert(self.database, "pre_forum_forumfield", {"fid": self._last_id, **(rules or {})})
        return self._last_id

    def thread(self, first, *replies, table="pre_forum_thread", posts="pre_forum_post", **columns):
        """Each post is its message, or a dict of its columns."""
        self._last_id += 1
        tid = self._last_id
        thread = {"tid": tid, "fid": 2, "subject": "问", "dateline": ASKED, "lastpost": ASKED}
        insert(self.database, table, thread | columns)
        rows = []
        for place, post in enumerate([first, *replies]):
            usual = {"pid": tid * 100 + place, "tid": tid, "first": int(not place), "position": place}
            usual |= {"authorid": 1, "subject": "", "dateline": ASKED + 60 * place}
            rows.append(usual | ({"message": post} if isinstance(post, str) else post))
        insert(self.database, posts, *rows)
        return tid


@pytest.fixture
def forum(database):
    return Forum(database)


@pytest.fixture
def source(forum, connect):
    return connect(QaSource, forum.database, preset="discuz", base_url=BASE)


def formula(rule="", medals="N;", users=""):
    def text(value):
        return f's:{len(value)}:"{value}";'

    members = [f"i:0;{text(rule)}", f"i:1;{text(rule)}", text("message") + text('a "b"')]
    members += [text("medal") + medals, text("users") + text(users)]
    return {"formulaperm": f"a:5:{{{''.join(members)}}}"}


async def test_a_guest_reads_the_public_threads_as_markdown(source):
    items = await served(source)
    assert set(items) == PUBLIC
    item = items[10]
    assert (item.url, item.categories, item.extra, item.published_at, item.updated_at) == (
        f"{BASE}/forum.php?mod=viewthread&tid=10",
        ("默认版块",),
        {"answers": 2},
        datetime(2024, 1, 10, 1, 30, tzinfo=UTC),
        datetime(2024, 1, 10, 3, 30, tzinfo=UTC),
    )
    assert "```\nsize = 0\n```\n\n[参考](https://example.com/a)" in item.content
    assert items[36].content == f"这是免费的简介部分。{PLACEHOLDER}"
    assert await source.diagnose() == []


@pytest.mark.slow
async def test_a_board_is_public_only_if_it_and_all_above_it_admit_guests(forum, source):
    open_boards = [
        forum.board({"viewperm": "\t10\t7\t"}),
        forum.board({"viewperm": "7"}),
        forum.board(formula()),
        forum.board(type="sub", fup=2),
    ]
    closed_boards = [
        forum.board({"viewperm": "\t17\tv7\t"}),
        forum.board({"price": 1}),
        forum.board(formula("posts > 5")),
        forum.board(formula(medals='a:1:{i:0;s:1:"3";}')),
        forum.board(formula(users="admin")),
        forum.board({"formulaperm": "unreadable"}),
        forum.board(status=0),
        forum.board(status=3),
        forum.board(type="sub", fup=40),
        forum.board(type="sub", fup=forum.board(fup=forum.board(type="group", fup=0, status=0))),
        forum.board(fup=999),
    ]
    public = {forum.thread("文", fid=fid) for fid in open_boards}
    for fid in closed_boards:
        forum.thread("LEAK", fid=fid)
    public |= {
        forum.thread("文", **columns) for columns in [{"readperm": 1}, {"displayorder": 3}, {"closed": 1}]
    }
    for columns in [{"readperm": 2}, {"displayorder": -3}, {"closed": 10}]:
        forum.thread("LEAK", **columns)
    assert set(await served(source)) == PUBLIC | public


async def test_a_paid_thread_gives_its_free_parts_and_its_replies(forum, source):
    bodies = [
        "LEAK[FREE]甲[hide]LEAK[/hide][/free]LEAK",
        "[free]甲[/free]LEAK[/free]LEAK",
        "[free]甲[free][/free]LEAK[/free]",
        "[free]甲[/free]{free}LEAK{/free}[free=1]LEAK[/free][free]LEAK",
    ]
    paid = [forum.thread({"message": body, "tags": "1,LEAK\t"}, "答", price=5) for body in bodies]
    reward = forum.thread("[free]甲[/free]乙", price=5, special=3)
    items = await served(source)
    # Discuz! too shows a stray tag as text.
    assert {items[tid].content.replace("[free]", "") for tid in paid} == {
        f"甲{PLACEHOLDER}\n\n# 回答 1\n\n答"
    }
    assert items[reward].content == "甲乙"


async def test_hidden_text_stays_out_in_every_spelling(forum, source):
    bodies = [
        *(f"[{tag}]LEAK[/{tag[:4]}]" for tag in ["HIDE", "hide=d3", "hide=d3,50"]),
        "[Code][hide]LEAK[/hide][/Code]",
        "[code=php][hide]LEAK[/hide][/code]",
        "<pre>[hide]LEAK[/hide]</pre> `[hide]LEAK[/hide]`",
        "[hide](LEAK)[/hide](甲)",
        "[hide][code]LEAK[/code][/hide]",
        "<!--markdown-->`[hide]LEAK[/hide]`",
        "[pay2see]LEAK[/pay2see]",
    ]
    ways = [{}, {"htmlon": 1}, {"bbcodeoff": 1}]
    tid = forum.thread("问", *({"message": body, **way} for body in bodies for way in ways))
    assert (await served(source))[tid].extra == {"answers": len(bodies) * len(ways)}


async def test_a_locked_opening_post_leaves_the_title_and_the_replies(forum, source):
    locks = [{"message": "[code][password]LEAK[/password][/code]LEAK"}, {"status": 1}, {"authorid": 99}]
    posts = [{"message": "LEAK", "tags": "1,LEAK\t", **lock} for lock in locks]
    threads = [forum.thread(post, "答", post) for post in posts]
    threads.append(forum.thread("LEAK", "答", status=16384))
    forum.thread(posts[1], subject="LEAK")
    items = await served(source)
    assert {items[tid].content for tid in threads} == {f"{PLACEHOLDER}\n\n# 回答 1\n\n答"}


async def test_banned_and_deleted_authors_are_hidden_as_the_settings_say(forum, source):
    forum.script("""
        INSERT INTO pre_common_member VALUES (4, '', 4, 0), (5, '', 5, 0), (6, '', 10, -1);
        CREATE TABLE pre_common_member_archive LIKE pre_common_member;
        INSERT INTO pre_common_member_archive VALUES (7, '', 10, 0)""")
    replies = [{"message": f"u{uid}", "authorid": uid} for uid in (0, 4, 5, 6, 7, 99)]
    plain = forum.thread("", *replies)
    digest = forum.thread("", *replies, digest=1)

    async def authors(tid):
        return [line for line in (await served(source))[tid].content.split() if line.startswith("u")]

    assert await authors(plain) == ["u0", "u7"]
    assert await authors(digest) == ["u0", "u4", "u5", "u6", "u7"]
    forum.script("UPDATE pre_common_setting SET svalue = '6' WHERE skey = 'bannedmessages'")
    assert len(await authors(plain)) == len(replies)


async def test_each_post_is_read_as_the_forum_shows_it(forum, source):
    forum.script("ALTER TABLE pre_forum_forum ADD allowhtml tinyint DEFAULT 0")
    message = "[b]甲[/b]<!--乙-->"
    expected = {
        forum.thread({"message": message, "htmlon": 1}, fid=forum.board(allowhtml=1)): "**甲**",
        forum.thread({"message": message, "htmlon": 1}): "**甲**\\<!--乙-->",
        forum.thread({"message": message, "bbcodeoff": 1}): "[b]甲[/b]\\<!--乙-->",
        forum.thread("", {"message": "乙", "subject": "A&amp;B"}): "# 回答 1\n\nA&B\n\n乙",
    }
    items = await served(source)
    assert {tid: items[tid].content for tid in expected} == expected


async def test_a_thread_has_its_tags_its_class_and_its_best_answer(forum, source):
    forum.script("""
        ALTER TABLE pre_forum_thread ADD typeid int DEFAULT 0;
        CREATE TABLE pre_forum_threadclass AS SELECT 3 AS typeid, 2 AS fid, '<b>求助</b>' AS name;
        CREATE TABLE pre_forum_hotreply_number (pid int, support int unsigned, `against` int unsigned)""")
    posts = [
        {"message": "问", "tags": "1,MySQL\t22,连接池\t"},
        "差",
        "平",
        {"message": "好", "dateline": ASKED + 1},
    ]
    solved = forum.thread(*posts, special=3, price=-5, typeid=3, subject="R&amp;D &lt;b&gt;")
    unsolved = forum.thread(*posts, special=3, price=5)
    forum.script(f"INSERT INTO pre_forum_hotreply_number VALUES ({solved}01, 0, 2)")
    items = await served(source)
    assert (items[solved].title, items[solved].tags, items[solved].content) == (
        "R&D <b>",
        ("MySQL", "求助", "连接池"),
        "问\n\n# 回答 1（已采纳）\n\n好\n\n# 回答 2\n\n平\n\n# 回答 3\n\n差",
    )
    assert items[unsolved].extra == {"answers": 3}
    assert await found(source, tag="mysql") == [str(unsolved), str(solved)]


@pytest.mark.slow
async def test_split_tables_are_read_and_one_that_is_not_granted_is_reported(forum, source, connect):
    forum.script("""
        CREATE TABLE pre_forum_post_2 LIKE pre_forum_post; CREATE TABLE pre_forum_thread_1 LIKE pre_forum_thread;
        INSERT INTO pre_forum_post_2 (pid, tid, first, authorid, message, position) VALUES (1, 10, 0, 1, 'LEAK', 9)""")
    split = forum.thread("甲", "乙", posts="pre_forum_post_2", posttableid=2)
    archived = forum.thread("甲", "乙", table="pre_forum_thread_1")
    forum.thread("LEAK", table="pre_forum_thread_1", readperm=9)
    items = await served(source)
    assert set(items) == PUBLIC | {split, archived}
    assert items[split].content == items[archived].content == "甲\n\n# 回答 1\n\n乙"

    tables = ["forum_thread", "forum_post", "forum_forum", *GUARDS]
    dsn = limited_account(forum.database, *(f"pre_{table}" for table in tables))
    limited = connect(QaSource, dsn, preset="discuz", base_url=BASE)
    assert set(await served(limited)) == PUBLIC
    assert ["forum_post_N" in warning for warning in await limited.diagnose()] == [True]


@pytest.mark.parametrize(
    ("change", "advice"),
    [
        ("UPDATE pre_common_setting SET svalue = '1' WHERE skey = 'bbclosed'", "is closed"),
        ("INSERT INTO pre_common_setting VALUES ('forumstatus', '0')", "is closed"),
        ("INSERT INTO pre_common_setting VALUES ('ipaccess', '192.0.2.')", "members_only"),
        ("UPDATE pre_common_usergroup SET allowvisit = 0 WHERE groupid = 7", "members_only"),
        ("UPDATE pre_common_usergroup_field SET readaccess = 0 WHERE groupid = 7", "members_only"),
    ],
)
@pytest.mark.slow
async def test_a_forum_that_admits_no_guest_serves_nothing(forum, source, connect, change, advice):
    forum.script(change)
    assert await served(source) == {}
    assert [advice in warning for warning in await source.diagnose()] == [True]
    for_members = await served(connect(QaSource, forum.database, preset="discuz", members_only=True))
    assert set(for_members) == (PUBLIC if advice == "members_only" else set())


@pytest.mark.slow
async def test_nothing_is_served_without_a_table_that_guards_privacy(forum, connect):
    for withheld in GUARDS:
        tables = {"forum_thread", "forum_post", "forum_forum", *GUARDS} - {withheld}
        dsn = limited_account(forum.database, *(f"pre_{table}" for table in tables))
        with pytest.raises(RefusedError, match=f"read `pre_{withheld}`.*grant SELECT"):
            await versions_of(connect(QaSource, dsn, preset="discuz"))
