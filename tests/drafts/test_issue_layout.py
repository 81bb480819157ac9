"""A drafted issue follows the last issue's headings and its way of writing an entry."""

import pytest

from sitehub_core.model.source import load_items
from sitehub_weekly import WeeklySource
from tests.drafts.conftest import call_once
from tests.support.hub import write_config

pytestmark = pytest.mark.anyio

# Each way of writing two entries, and what is between them.
STYLES = {
    "numbered paragraphs": ("{n}、[{title}]({link})\n\n{comment}", "\n\n"),
    "ordered list": ("{n}. [{title}]({link}) - {comment}", "\n"),
    "ordered list with indented comments": ("{n}. [{title}]({link})\n\n   {comment}", "\n\n"),
    "bullets": ("- [{title}]({link})：{comment}", "\n"),
    "loose bold bullets": ("* **[{title}]({link})** — {comment}", "\n\n"),
    "bold inside the link": ("- [**{title}**]({link}): {comment}", "\n"),
    "nested comment": ("- [{title}]({link})\n  - {comment}", "\n"),
    "headings": ("### [{title}]({link})\n\n{comment}", "\n\n"),
    "numbered headings": ("### 0{n}. [{title}]({link})\n\n> {comment}", "\n\n"),
    "heading above an address": ("### {title}\n\n{link}\n\n{comment}", "\n\n"),
    "labelled lines": ("### {n}. {title}\n\n- 地址：{link}\n- 推荐理由：{comment}", "\n\n"),
    "bold title and read more": ("**{title}**\n\n{comment}\n\n[阅读原文]({link})", "\n\n"),
    "comment before the address": ("（{n}）{title}\n\n{comment} <{link}>", "\n\n"),
    "circled": ("{circled} [{title}]({link})\n{comment}", "\n\n"),
    "chinese": ("{chinese}、[{title}]({link})\n\n{comment}", "\n\n"),
    "book marks": ("{n}、《[{title}]({link})》\n\n{comment}", "\n\n"),
    "name and address": ("- {title}：{link}\n  {comment}", "\n"),
    "table": ("| [{title}]({link}) | {comment} |", "\n"),
}
OLD = [
    ("旧工具", "https://a.com/1", "旧的点评，写得很细。"),
    ("旧文章", "https://a.com/2", "另一条点评，也不错。"),
]
NEW = [(f"新{name}", f"https://b.com/{n}", f"第{name}条新点评。") for n, name in enumerate("甲乙丙", 1)]


def entries(style, items):
    pattern, separator = STYLES[style]
    written = [
        pattern.format(
            n=n, circled="①②③"[n - 1], chinese="一二三"[n - 1], title=title, link=link, comment=comment
        )
        for n, (title, link, comment) in enumerate(items, 1)
    ]
    head = "| 名称 | 说明 |\n|---|---|\n" if style == "table" else ""
    return head + separator.join(written)


def item(title, section="", comment="点评。", link="https://b.com/"):
    return {"title": title, "link": link, "comment": comment, "section": section}


@pytest.fixture
def follow(tmp_path, archive):
    """Publishes an issue, and previews the next one. The reply's `body` is the text below the front matter."""

    async def call(last_issue, items):
        (archive / "50.md").write_text(f"# 小报#50：上期\n\n上期的开场。\n\n{last_issue}\n", encoding="utf-8")
        config = write_config(tmp_path, {"weekly": {"path": archive}})
        reply = await call_once(
            config, "create_weekly_draft", title="新", intro="", items=items, preview=True
        )
        return reply | {"body": reply["markdown"].split("\n---\n", 1)[1].strip()}

    return call


@pytest.mark.parametrize("style", STYLES)
async def test_entries_are_written_as_the_last_issue_wrote_its_own(follow, archive, style):
    items = [item(title, "推荐", comment, link) for title, link, comment in NEW]
    reply = await follow(f"## 推荐\n\n{entries(style, OLD)}", items)
    assert reply["body"] == f"## 推荐\n\n{entries(style, NEW)}"

    (archive / "51.md").write_text(
        reply["markdown"].replace("draft: true\npublished: false\n", ""), encoding="utf-8"
    )
    [issue] = await load_items(WeeklySource(WeeklySource.settings_class(path=archive)), ["51.md"])
    assert [(entry.heading, entry.link) for entry in issue.sections if entry.is_part] == [
        each[:2] for each in NEW
    ]


@pytest.mark.parametrize("style", STYLES)
async def test_an_entry_without_a_comment_leaves_no_stray_mark(follow, style):
    reply = await follow(f"## 推荐\n\n{entries(style, OLD)}", [item("新", "推荐", "")])
    assert reply["body"].endswith(("https://b.com/", ")", ")**", ")》", "/>", "|"))
    assert "推荐理由" not in reply["body"]


async def test_sections_take_the_last_issues_headings_order_and_styles(follow):
    last = f"## [🦄文章&教程](https://w.com/)\n\n{entries('numbered paragraphs', OLD)}"
    last += f"\n\n## 🐿️工具\n\n{entries('bullets', OLD)}"
    items = [item("丁", "播客 #1"), item("丙", "🐿工具"), item("乙", "文章"), item("甲")]
    reply = await follow(f"{last}\n\n## 欢迎订阅\n\n- [邮件](https://w.com/mail)", items)
    assert reply["last_sections"] == ["🦄文章&教程", "🐿️工具"]
    assert reply["body"].split("\n\n") == [
        *("1、[甲](https://b.com/)", "点评。"),
        *("## [🦄文章&教程](https://w.com/)", "1、[乙](https://b.com/)", "点评。"),
        *("## 🐿️工具", "- [丙](https://b.com/)：点评。"),
        *("## 播客 \\#1", "1、[丁](https://b.com/)", "点评。"),
    ]


async def test_numbers_run_on_under_bold_headings_if_they_did(follow):
    last = "**文章**\n\n① 旧一\n\n② 旧二\n\n**项目**\n\n③ 旧三\n\n④ 旧四"
    reply = await follow(last, [item("甲", "文章"), item("乙", "视频")])
    assert (
        reply["body"]
        == "**文章**\n\n① [甲](https://b.com/)\n\n点评。\n\n**视频**\n\n② [乙](https://b.com/)\n\n点评。"
    )


async def test_no_words_or_pictures_of_an_old_entry_are_copied(follow):
    entry = "{}、【旧标签】[旧题]({})（旧注）\n\n![旧图](https://a.com/a.png)\n\n旧点评，见[旧链](https://a.com/x)。\n\n旧的第二段。"
    last = "\n\n".join(entry.format(n, f"https://a.com/{n}") for n in (1, 2))
    body = (await follow(f"## 推荐\n\n{last}", [item("甲", "推荐")]))["body"]
    assert body == "## 推荐\n\n1、[甲](https://b.com/)\n\n点评。"


async def test_an_essay_with_no_entries_is_passed_over(follow, archive):
    (archive / "49.md").write_text(f"# 小报#49\n\n## 推荐\n\n{entries('bullets', OLD)}", encoding="utf-8")
    reply = await follow("## 感想\n\n这期只有感想。", [item("甲", "推荐")])
    assert (reply["issue"], reply["body"]) == (51, "## 推荐\n\n- [甲](https://b.com/)：点评。")


async def test_headings_that_differ_only_in_a_sign_are_told_apart(follow):
    last = "\n\n".join(f"## {name} 项目\n\n{entries('bullets', OLD)}" for name in ("C", "C#", "C++"))
    body = (await follow(last, [item("甲", "c++项目"), item("乙", "C# 项目")]))["body"]
    assert [line for line in body.split("\n") if line.startswith("#")] == ["## C# 项目", "## C++ 项目"]


@pytest.mark.parametrize(
    ("last", "written"),
    [
        (
            "1. [旧甲][1] - 旧的点评\n2. [旧乙][2] - 旧的点评\n\n[1]: https://a.com/1\n[2]: https://a.com/2",
            "1. [甲](https://b.com/) - 点评。",
        ),
        (
            "| 名称 | Star | 简介 |\n|-|-|-|\n| [旧甲](https://a.com/1) | 12k | 旧的点评 |",
            "| 名称 | Star | 简介 |\n|-|-|-|\n| [甲](https://b.com/) |  | 点评。 |",
        ),
        ("- [旧甲](https://a.com/1) `#前端` ⭐⭐\n  > 旧的点评", "- [甲](https://b.com/)\n  > 点评。"),
    ],
    ids=["reference links", "more columns", "tags before the comment"],
)
async def test_the_comment_goes_where_the_longest_prose_was(follow, last, written):
    assert (await follow(f"## 推荐\n\n{last}", [item("甲", "推荐")]))["body"] == f"## 推荐\n\n{written}"
