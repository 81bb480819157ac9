"""Hidden text reaches no item through an include, or through anything that is taken from a page."""

import time
from datetime import UTC, datetime

import pytest

from sitehub_core.model.source import load_items
from tests.support.sources import versions_of

pytestmark = pytest.mark.anyio

REGION = "<!-- #region key -->\nLEAK\n<!-- #endregion key -->"
HIDERS = {
    "encrypt": '::: encrypt password="LEAKWORD"\n{}\n:::',
    "div": '<div style="display:none">\n\n{}\n\n</div>',
    "comment": "<!--\n{}\n-->",
}


@pytest.mark.parametrize(
    "directive",
    [
        "<!-- @include: ./b.md -->",
        "<!-- @include: ./b.md#key -->",
        "<!-- @include: ./b.md#key{1,1} -->",
        *(f"<!-- @include: ./b.md{{{line},{line}}} -->" for line in range(1, 12)),
        "<!-- @include: ./b.md{8,} -->",
        "<!-- @include: ./via.snippet.md -->",
    ],
)
@pytest.mark.parametrize("hider", HIDERS)
async def test_an_include_of_a_hidden_part_is_empty(docs, hider, directive):
    part = "#region key\nLEAK\n#endregion key" if hider == "comment" else REGION
    docs.write({"b.md": f"---\nnote: |\n  ``` LEAK\n---\n公开\n\n{HIDERS[hider].format(part)}"})
    docs.write({"via.snippet.md": "<!-- @include: ./b.md#key -->"})
    item = await docs.item(f"前\n\n{directive}\n\n后")
    assert "LEAK" not in repr(item)
    assert item.content.replace("公开", "").split() == ["前", "后"]


@pytest.mark.parametrize("directive", ["<<< @/b.md", "<<< @/b.md#key", "@[code](b.md)", "@[code{6-9}](b.md)"])
async def test_a_code_import_leaves_out_a_locked_container(docs, directive):
    docs.write({"b.md": f"---\nnote: |\n  ```\n---\n公开\n{HIDERS['encrypt'].format(REGION)}"})
    assert "LEAK" not in repr(await docs.item(f"前\n\n{directive}"))


async def test_lines_after_a_hidden_part_keep_their_numbers(docs):
    docs.write({"b.md": "---\ntitle: 乙\n---\n::: encrypt\nLEAK\n:::\n七\n八\n九"})
    assert (await docs.item("<!-- @include: b.md{5,8} -->")).content == "七\n八"


@pytest.mark.parametrize("directive", ["<!-- @include: b.snippet.md -->", "<<< @/b.snippet.md"])
@pytest.mark.parametrize("hider", HIDERS)
async def test_an_include_inside_a_hidden_part_is_not_filled_in(docs, hider, directive):
    docs.write({"b.snippet.md": "LEAK"})
    assert "LEAK" not in repr(await docs.item(f"前\n\n{HIDERS[hider].format(directive)}"))


@pytest.mark.parametrize(
    ("snippet", "part"), [("::: encrypt", ""), ("<div hidden>", ""), ("```\n::: encrypt\n```", "{2,2}")]
)
async def test_an_include_that_opens_a_hidden_part_hides_what_follows(docs, snippet, part):
    docs.write({"b.snippet.md": snippet})
    assert (await docs.item(f"前\n\n<!-- @include: b.snippet.md{part} -->\n\nLEAK")).content == "前"


@pytest.mark.parametrize("hider", HIDERS)
async def test_nothing_is_taken_from_a_hidden_part(docs, weekly, hider):
    hidden = "# LEAK 第 99 期\n\n<h1>LEAK</h1>\n\n2019-01-01\n\n本期主题：LEAK\n\n## v9.9\n\n1、[LEAK](https://a.example/LEAK)"
    text = f"{HIDERS[hider].format(hidden)}\n\n1、[鸽子](https://a.example/a)"
    for site in (docs, weekly):
        item = await site.item(text)
        assert "LEAK" not in repr(item)
        assert (item.title, item.extra, item.published_at) == ("a", {}, None)


@pytest.mark.parametrize("value", ["甲<!-- LEAK -->", "甲<span hidden>LEAK</span>", "甲<i hidden>LEAK"])
async def test_a_hidden_part_of_a_front_matter_value_stays_out(docs, weekly, value):
    names = ("title", "description", "tags", "theme", "heroText", "tagline", "note")
    fields = "".join(f"{name}: {value}\n" for name in names)
    for site in (docs, weekly):
        item = await site.item(f"---\nhome: true\n{fields}---\n# {{{{ $frontmatter.note }}}}")
        assert "LEAK" not in repr(item)
        assert item.title == "甲"


@pytest.mark.parametrize("public", ["", "公开的一段。\n\n"])
async def test_a_description_that_quotes_a_locked_part_is_dropped(docs, public):
    body = public + HIDERS["encrypt"].format("保险箱在书架后面。")
    item = await docs.item(f"---\ntitle: 甲\ndescription: 保险箱在书架后面\n---\n{body}")
    assert (item.title, item.summary, item.content) == ("甲", "", public.strip())


@pytest.mark.parametrize(
    ("hidden", "description"),
    [
        ("behind the bookshelf", "BEHIND THE BOOKSHELF"),
        ("保险<b>箱在</b>书架<i>后面</i>", "保险箱在书架后面"),
    ],
)
async def test_a_description_that_quotes_a_locked_part_in_another_form_is_dropped(docs, hidden, description):
    body = "公开的一段。\n\n" + HIDERS["encrypt"].format(hidden)
    item = await docs.item(f"---\ntitle: 甲\ndescription: {description}\n---\n{body}")
    assert item.summary == ""


async def test_a_description_of_the_public_part_stays_beside_a_locked_part(docs):
    body = "公开的一段。\n\n" + HIDERS["encrypt"].format("保险箱在书架后面。")
    item = await docs.item(f"---\ntitle: 甲\ndescription: 公开的一段\n---\n{body}")
    assert item.summary == "公开的一段"


@pytest.mark.parametrize(
    ("field", "is_served"),
    [
        ("hidden: true", False),
        ("unlisted: true", False),
        ("secret: true", False),
        ("public: false", False),
        ("_build: {render: never}", False),
        ("visibility: members", False),
        ("status: in review", False),
        ("expiryDate: 2001-01-01", False),
        ("publishDate: 2999-01-01", False),
        ("date: 2999-01-01", False),
        ("hide: [toc]", True),
        ("hidden: false", True),
        ("status: [Experimental, non-standard]", True),
        ("status: 已发布", True),
        ("expiryDate: 2999-01-01", True),
    ],
)
async def test_front_matter_says_whether_a_page_is_public(docs, field, is_served):
    items = await docs.items({"a.md": f"---\n{field}\n---\nTEXT", "b.md": "乙<!-- @include: a.md -->"})
    assert ("a.md" in items, "TEXT" in items["b.md"].content) == (is_served, is_served)
    assert len(await docs.source().diagnose()) == (not is_served)


async def test_doctor_gives_the_line_that_lets_a_status_in(docs):
    docs.write({"a.md": "---\nstatus: Living\n---\n甲"})
    [warning] = await docs.source().diagnose()
    assert warning.endswith('set public_statuses = ["Living"]')
    assert list(await docs.items({}, public_statuses=["living"])) == ["a.md"]


async def test_vuepress_publishes_a_page_that_is_dated_in_the_future(docs):
    assert await docs.item("---\ndate: 2999-01-01\n---\n甲", generator="vuepress2")


@pytest.mark.parametrize(
    ("name", "text"), [("b.md", "---\ndate: 2999-01-01\n---\n乙"), ("2999-01-01-b.md", "乙")]
)
async def test_a_scheduled_page_comes_in_with_no_edit(weekly, monkeypatch, name, text):
    weekly.write({name: text, "a.md": f"[乙]({name})", "c.md": "丙"})
    source = weekly.source()
    before = await versions_of(source)
    assert await load_items(source, [name]) == []
    monkeypatch.setattr(time, "time", datetime(2999, 1, 2, tzinfo=UTC).timestamp)
    after = await versions_of(source)
    assert {path for path in after if after[path] != before[path]} == {name, "a.md"}
    assert [item.id for item in await load_items(source, [name])] == [name]
