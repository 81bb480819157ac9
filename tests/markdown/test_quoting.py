"""Content that can be quoted: whole addresses, and text that reads as it looks on the site."""

import pytest

from sitehub_blog import BlogSettings, BlogSource
from sitehub_core.content.markdown_blocks import plain_text
from sitehub_core.model.source import load_items
from sitehub_core.sources.sql import Row
from sitehub_qa import QaSettings, QaSource
from tests.support.sources import versions_of

pytestmark = pytest.mark.anyio

BASE = "https://a.example/docs/"
BYTES = "data:image/png;base64," + "QUJD" * 30


def post(content, **columns):
    settings = BlogSettings(dsn="sqlite:///blog.db")
    row = Row({"content": content, "url": "https://a.example/p/1/", **columns}, settings, {})
    return BlogSource(settings).to_item("1", row, {})


@pytest.mark.parametrize(
    ("written", "served"),
    [
        (
            '![](/u/a.png "题") [x](../2/#b)',
            '![](https://a.example/u/a.png "题") [x](https://a.example/p/2/#b)',
        ),
        (
            "[![](a_(1).png)](<b c.png>)",
            "[![](https://a.example/p/1/a_(1).png)](<https://a.example/p/1/b%20c.png>)",
        ),
        ("[x][1]\n\n[1]: //b.example/c", "[x][1]\n\n[1]: https://b.example/c"),
        ("## 甲\n\n<img alt=a src='/a.png'>", "## 甲\n\n<img alt=a src='https://a.example/a.png'>"),
        ('<p><a href="/b">x</a> [y](/c)</p><p>z</p>', "[x](https://a.example/b) [y\\](/c)\n\nz"),
        (f"![图]({BYTES})", "![图](embedded-image)"),
        (f"![图]({BYTES}\nQUJD\nQQ==)", "![图](embedded-image)"),
        (f"![图][1]\n\n[1]:{BYTES}", "![图][1]\n\n[1]:embedded-image"),
        (f'## 甲\n<img src="{BYTES}">', '## 甲\n<img src="embedded-image">'),
        ("## 10<sup>6</sup> <strike>30</strike>19", "## 10^6 ~~30~~19"),
        ("<!--markdown-->##标题\n\n```\n#include\n```", "## 标题\n\n```\n#include\n```"),
    ],
)
def test_a_body_is_made_fit_to_quote(written, served):
    assert post(written).content == served


@pytest.mark.parametrize(
    "body",
    [
        f"`[x](/a)` `10<sup>6</sup>`\n\n```\n![](/a.png) {BYTES}\n```\n\n    [x](/a)",
        "[x](mailto:a@b.example) [y](https://b.example/a) a[i](x)\n\n[^1]: a.b",
    ],
)
def test_code_and_whole_addresses_stay_as_written(body):
    assert post(body).content == body


def test_links_stay_as_written_when_the_item_has_no_address():
    assert post("[x](/a)", url=None).content == "[x](/a)"


def test_an_answer_is_resolved_against_its_question():
    settings = QaSettings(dsn="sqlite:///qa.db")
    question = Row({"body": "[x](/a)", "url": "https://a.example/q/1"}, settings, {})
    item = QaSource(settings).to_item("1", question, {"answers": [Row({"body": "[y](/b)"}, settings, {})]})
    assert item.content[item.sections[0].start :] == "# 回答 1\n\n[y](https://a.example/b)"


@pytest.mark.parametrize(
    ("markdown", "text"),
    [
        ("10<sup>6</sup> 2<sup>n+1</sup> 1<sup>st</sup>", "10^6 2^(n+1) 1st"),
        ("<div>10<sup>6</sup> <s>30</s>19</div>", "10^6 ~~30~~19"),
        ('~~30~~19 <span style="text-decoration:line-through">3</span>1', "~~30~~19 ~~3~~1"),
        ("<dl><dt>tea</dt><dd>milk</dd></dl>", "tea milk"),
        ("a <h4>tea</h4><figcaption>milk</figcaption>", "a tea milk"),
        ("<ruby>魑<rp>(</rp><rt>chī</rt>魅<rt>mèi</rt></ruby>", "魑魅(chī mèi)"),
        ("<p><ruby>魑<rt>chī</rt>魅<rt>mèi</rt></ruby></p>", "魑魅(chī mèi)"),
        ("$a*b*c$ 与 *d*", "$a*b*c$ 与 d"),
    ],
)
def test_the_text_that_is_searched_reads_as_it_looks(markdown, text):
    assert plain_text(markdown) == text


def test_a_summary_keeps_its_powers():
    assert post("", summary="10<sup>6</sup> 次").summary == "10^6 次"


async def test_a_link_to_a_page_becomes_its_published_address_and_sections_follow(docs):
    links = "[b](./b.md#二) [c](/c.md) [d](d.md) [e](e.md) [f](#后) ![](/a.png) ![](./a.png)"
    files = {"g/a.md": f"{links}\n\n## 后<sup>2</sup>\n\n## 末", "g/b.md": "乙"}
    files |= {"c.md": "---\npermalink: /p/3/\n---\n丙", "g/d.md": "---\ndraft: true\npermalink: /s/\n---\n丁"}
    item = (await docs.items(files, base_url=BASE, generator="vuepress2"))["g/a.md"]
    assert item.content.splitlines()[0] == (
        f"[b]({BASE}g/b.html#二) [c]({BASE}p/3/) [d](d.md) [e](e.md) [f]({BASE}g/a.html#后) "
        f"![]({BASE}a.png) ![](./a.png)"
    )
    assert [(item.content[each.start :].splitlines()[0], each.anchor) for each in item.sections] == [
        ("## 后^2", "后2"),
        ("## 末", "末"),
    ]


async def test_a_page_follows_the_address_of_the_page_that_it_links_to(docs):
    docs.write({"a.md": "[b](b.md)", "b.md": "乙"})
    source = docs.source(base_url=BASE, generator="vuepress2")
    before = await versions_of(source)
    await load_items(source, ["a.md"])
    docs.write({"b.md": "---\npermalink: /new/\n---\n乙"})
    assert (await versions_of(source))["a.md"] != before["a.md"]
    assert (await load_items(source, ["a.md"]))[0].content == f"[b]({BASE}new/)"


async def test_an_issue_links_to_another_through_the_template(weekly):
    files = {"issue-1.md": "# 第 1 期\n\n甲", "issue-2.md": "# 第 2 期\n\n见[上期](issue-1.md)"}
    items = await weekly.items(files, url_template="https://a.example/n/{issue}")
    assert items["issue-2.md"].content.endswith("[上期](https://a.example/n/1)")


async def test_a_front_matter_template_shows_its_value(docs):
    item = await docs.item("---\ntitle: 安装\n---\n# {{ $frontmatter.title }}\n\n`{{ $frontmatter.title }}`")
    assert item.content == "# 安装\n\n`{{ $frontmatter.title }}`"
    assert item.sections[0].heading == "安装"


TEMPLATE_FIELDS = """\
---
app_name: 山间
appVersion: 1.10
release-name: 春分
名称: 笔记
hero:
  sub_title: 建站
features:
  - title: 快速
---
"""


@pytest.mark.parametrize(
    ("template", "value"),
    [
        ("{{ $frontmatter.app_name }}", "山间"),
        ("{{$page.frontmatter.app_name}}", "山间"),
        ("{{\t$frontmatter?.app_name\t}}", "山间"),
        ("{{ $frontmatter.appVersion }}", "1.10"),
        ("{{ $frontmatter.名称 }}", "笔记"),
        ("{{ $frontmatter['release-name'] }}", "春分"),
        ('{{ $frontmatter["release-name"] }}', "春分"),
        ("{{ $frontmatter.hero.sub_title }}", "建站"),
        ("{{ $frontmatter.features[0].title }}", "快速"),
        ("{{ $frontmatter.app_name }} {{ $frontmatter.hero.sub_title }}", "山间 建站"),
    ],
)
async def test_a_template_is_filled_however_it_names_its_field(docs, template, value):
    item = await docs.item(f"{TEMPLATE_FIELDS}# {template}\n\n见 {template}。")
    assert item.content == f"# {value}\n\n见 {value}。"
    assert (item.title, item.sections[0].heading) == (value, value)


@pytest.mark.parametrize(
    "template",
    ["{{ $frontmatter.no_such }}", "{{ $frontmatter.hero }}", "{{ $frontmatter.app_name.trim() }}"],
)
async def test_a_template_whose_value_is_unknown_stays_as_written(docs, template):
    item = await docs.item(f"{TEMPLATE_FIELDS}见 {template}。")
    assert item.content == f"见 {template}。"
