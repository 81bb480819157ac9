"""The draft of an answer: the question with its link, and then the text to paste."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.drafts.conftest import call_once
from tests.support.hub import write_config

pytestmark = pytest.mark.anyio

ANSWER = {"site": "qa", "question_id": "1", "content": "调大 `max_size`。"}


@pytest.fixture
def config(tmp_path):
    questions = [
        (1, "连接池 [满] 了", "报错：\n\n```\n<timeout>\n```", "https://qa.example.com/q/1", 0),
        (2, "草稿", "还没发", "https://qa.example.com/q/2", 1),
        (3, "长问题", "{{ 7*7 }} [hide\n\n---\n\n```\n" + "很长\n" * 2000, None, 0),
    ]
    with closing(sqlite3.connect(tmp_path / "qa.db")) as database, database:
        database.execute("CREATE TABLE questions (id INTEGER PRIMARY KEY, title, body, url, is_draft)")
        database.executemany("INSERT INTO questions VALUES (?, ?, ?, ?, ?)", questions)
        database.execute("CREATE TABLE answers (id INTEGER PRIMARY KEY, question_id, body)")
        database.execute("CREATE TABLE tags (question_id, name)")
        database.execute("INSERT INTO answers VALUES (1, 1, '别人的回答')")
    return write_config(tmp_path, {"qa": {"dsn": "sqlite:///qa.db"}})


async def test_an_answer_is_a_file_with_the_question_and_its_link_and_the_forum_is_untouched(
    tmp_path, config
):
    forum = (tmp_path / "qa.db").read_bytes()
    reply = await call_once(config, "create_answer_draft", **ANSWER)
    assert reply["question"] == {"id": "1", "title": "连接池 [满] 了", "url": "https://qa.example.com/q/1"}
    assert Path(reply["path"]).parent == tmp_path / "drafts/qa"
    assert Path(reply["path"]).read_text(encoding="utf-8") == (
        '---\ntitle: "连接池 [满] 了"\nquestion: "qa:1"\nquestion_url: "https://qa.example.com/q/1"\n'
        "draft: true\npublished: false\n---\n\n"
        "> [连接池 \\[满\\] 了](https://qa.example.com/q/1)\n>\n> 报错：\n>\n> ```\n> <timeout>\n> ```\n\n"
        "---\n\n调大 `max_size`。\n"
    )
    assert (tmp_path / "qa.db").read_bytes() == forum


@pytest.mark.parametrize("name", [1, "qa:1", "https://qa.example.com/q/1"])
async def test_every_way_of_naming_the_question_gives_the_same_draft(config, name):
    first = await call_once(config, "create_answer_draft", **ANSWER)
    again = await call_once(config, "create_answer_draft", **ANSWER | {"question_id": name})
    assert (again["path"], again["created"]) == (first["path"], False)


@pytest.mark.parametrize(
    ("name", "message"), [("2", "no public question"), ("9", "no public question"), ("/", "required")]
)
async def test_a_question_that_no_visitor_sees_gets_no_draft(tmp_path, config, name, message):
    assert message in await call_once(config, "create_answer_draft", **ANSWER | {"question_id": name})
    assert not (tmp_path / "drafts").exists()


async def test_a_long_or_hostile_question_stays_inside_its_quote(config):
    reply = await call_once(config, "create_answer_draft", **ANSWER | {"question_id": "3"}, preview=True)
    _, quote, answer = reply["markdown"].split("\n---\n")
    assert answer == "\n调大 `max_size`。\n"
    assert {line[0] for line in quote.split("\n") if line} == {">"}
    assert quote.endswith("> ```\n>\n> ……\n")
    assert "{{" not in quote


async def test_while_the_forum_is_down_the_answer_is_kept(tmp_path, config):
    (tmp_path / "qa.db").unlink()
    error = await call_once(config, "create_answer_draft", **ANSWER)
    [kept] = (tmp_path / "drafts/qa").iterdir()
    assert error.endswith(f"The text is kept in {kept}")
    assert kept.read_text(encoding="utf-8").endswith("调大 `max_size`。\n")


async def test_the_kept_copy_does_not_pass_for_the_draft_once_the_forum_is_back(tmp_path, config):
    forum = (tmp_path / "qa.db").rename(tmp_path / "away.db")
    await call_once(config, "create_answer_draft", **ANSWER)
    forum.rename(tmp_path / "qa.db")
    reply = await call_once(config, "create_answer_draft", **ANSWER)
    assert reply["created"]
    assert "https://qa.example.com/q/1" in Path(reply["path"]).read_text(encoding="utf-8")


async def test_the_same_answer_makes_no_second_file_after_its_question_is_retitled(tmp_path, config):
    first = await call_once(config, "create_answer_draft", **ANSWER)
    with closing(sqlite3.connect(tmp_path / "qa.db")) as database, database:
        database.execute("UPDATE questions SET title = '已解决' WHERE id = 1")
    again = await call_once(config, "create_answer_draft", **ANSWER)
    assert again["question"]["title"] == "已解决"
    assert (again["path"], again["created"]) == (first["path"], False)
