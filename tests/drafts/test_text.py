import json

import pytest
import yaml
from hypothesis import assume, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from sitehub_core.content.markdown_blocks import plain_text
from sitehub_core.model.source import load_items
from sitehub_weekly import WeeklySource
from tests.drafts.conftest import ARGUMENTS

pytestmark = pytest.mark.anyio

ITEM = ARGUMENTS["items"][0]
PIECES = [
    "\n---\n",
    "draft: false",
    "<script>",
    "<!-- @include: a.md -->",
    "{{ 1 }}",
    "{%",
    "](x)",
    "![",
    "```",
]
PIECES += ["<<< a", "::: tip", "1. ", "&lt;", "\u2028", "\x85", "\0", "甲", *"\n\r\t \\\"'#*_-=+|>[]{}()@"]
TEXTS = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=7).map("".join)


async def load(folder, markdown):
    """The items of an archive that holds only this issue."""
    folder.mkdir(exist_ok=True)
    (folder / "1.md").write_text(markdown, encoding="utf-8")
    return list(await load_items(WeeklySource(WeeklySource.settings_class(path=folder)), ["1.md"]))


@given(title=TEXTS, intro=TEXTS, name=TEXTS, comment=TEXTS, path=TEXTS)
@pytest.mark.slow
async def test_no_text_becomes_front_matter_html_or_a_link(
    create, tmp_path, title, intro, name, comment, path
):
    item = {"title": name, "link": f"https://example.com/{path}", "comment": comment}
    reply = await create(title=title, intro=intro, items=[item], preview=True)
    if isinstance(reply, str):
        assert reply.startswith(("title ", "intro ", "items[0]."))
        assume(False)
    markdown = reply["markdown"]
    head, body = markdown.removeprefix("---\n").split("\n---\n")
    assert yaml.safe_load(head) | {"title": ""} == {"title": "", "issue": 42, "draft": True}
    assert await load(tmp_path / "merged", markdown) == []
    nodes = SyntaxTreeNode(MarkdownIt().enable(["table", "strikethrough"]).parse(body)).walk(
        include_self=False
    )
    assert [node.type for node in nodes if node.type not in ("paragraph", "inline", "text")] == ["link"]
    assert "<" not in markdown
    assert not any(mark in head + plain_text(body) for mark in ("{{", "{%"))


async def test_a_published_draft_reads_back_as_it_was_given(create, tmp_path):
    item = {
        "title": "List<T> 与 a[0]",
        "link": "https://example.com/维基_(甲)?a=1&b=2",
        "comment": "- 2*3 & 4 _a_ max_size",
    }
    reply = await create(title="题", intro="", items=[item], preview=True)
    [issue] = await load(tmp_path / "merged", reply["markdown"].replace("draft: true\n", ""))
    [entry] = issue.sections
    assert "max_size" in reply["markdown"]
    assert entry.heading == item["title"]
    assert entry.link == "https://example.com/%E7%BB%B4%E5%9F%BA_%28%E7%94%B2%29?a=1&b=2"
    assert plain_text(issue.content).endswith(item["comment"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"title": " "}, "title is required"),
        ({"title": "长" * 201}, "the limit is 200"),
        ({"intro": "长" * 2001}, "the limit is 2000"),
        ({"items": []}, "give 1 to 50"),
        ({"items": [ITEM] * 51}, "give 1 to 50"),
        ({"items": None}, "must be a list of objects"),
        ({"items": "[" * 100_000}, "must be a list of objects"),
        ({"items": [ITEM, ITEM | {"comment": "长" * 1001}]}, "items[1].comment has 1001 characters"),
        ({"items": [ITEM | {"title": ["甲"]}]}, "items[0].title must be text"),
        ({"items": [ITEM | {"note": "甲"}]}, "unknown key 'note'"),
        ({"items": [ITEM | {"link": "javascript:alert(1)"}]}, "items[0].link must be an http"),
        ({"items": [ITEM | {"link": "//example.com/a"}]}, "items[0].link must be an http"),
        ({"items": [ITEM | {"link": "https://me:pw@example.com/"}]}, "no password"),
        ({"items": [ITEM | {"link": "https://[oops"}]}, "items[0].link must be an http"),
        ({"preview": "maybe"}, "preview must be true or false"),
        ({"path": "README.md"}, "unknown argument 'path'"),
        ({"repo": "owner/other"}, "unknown argument 'repo'"),
    ],
)
async def test_a_bad_argument_is_named_and_nothing_is_sent(github, create, arguments, message):
    assert message in await create(**arguments)
    assert github.requests == []


async def test_items_may_come_as_json_text(create):
    assert await create(items=json.dumps([ITEM]), preview=True) == await create(preview=True)


@pytest.mark.parametrize(
    ("last_title", "prefix"),
    [
        ("小报（第 9 期）：甲", "小报（第 10 期）："),
        ("Weekly #09: A", "Weekly #10: "),
        ("甲", "第 10 期："),
        ("《某刊》第 9 期", "《某刊》第 10 期："),
        ("iOS 周报 #9 | 2024-01-01", "iOS 周报 #10 | "),
        ("前端周刊第九期：甲", "前端周刊第10期："),
        ("Foo Issue #9 - A", "Foo Issue #10 - "),
        ("小报 Vol.009：甲", "小报 Vol.010："),
        ("旧主题｜小报第 9 期", "小报第 10 期："),
    ],
)
async def test_a_title_is_numbered_like_the_last_one(archive, create, last_title, prefix):
    (archive / "41.md").unlink()
    (archive / "9.md").write_text(f"# {last_title}\n\n正文", encoding="utf-8")
    assert f'title: "{prefix}乙"' in (await create(title="乙", preview=True))["markdown"]


@pytest.mark.parametrize(
    ("titles", "title"),
    [
        (["2024 年第 52 期", "2025 年第 1 期"], "2025 年第 2 期：乙"),
        (["每周阅读 2024-12-13", "每周阅读 2024-12-20"], "乙"),
    ],
    ids=["numbered by year", "never numbered"],
)
async def test_a_title_follows_a_newsletter_that_does_not_just_count_up(archive, create, titles, title):
    for file, name, old_title in zip(sorted(archive.iterdir()), "ab", titles, strict=True):
        file.unlink()
        (archive / f"{name}.md").write_text(f"# {old_title}\n\n正文", encoding="utf-8")
    assert f'title: "{title}"' in (await create(title="乙", preview=True))["markdown"]
