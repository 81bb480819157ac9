from dataclasses import replace
from datetime import date

import pytest

from sitehub_core import Item, Section, Skipped

pytestmark = pytest.mark.anyio

PAGE = "---\ntitle: 缓存设计\ndate: 2024-03-05\ntags: [缓存, Redis]\n---\n\n## 过期\n\n先删除缓存，再更新数据库。\n"
ITEM = Item(
    "a.md",
    "缓存设计",
    "## 过期\n\n先删除缓存，再更新数据库。",
    updated_at=date(2024, 3, 5),
    tags=("缓存", "Redis"),
    sections=(Section(0, "过期", 2, "过期"),),
    published_at=date(2024, 3, 5),
)


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
)
async def test_a_page_reads_the_same_however_it_was_saved(docs, encoding, newline):
    assert await docs.item(PAGE.replace("\n", newline).encode(encoding)) == ITEM


@pytest.mark.parametrize(
    "head",
    [
        "\n\n--- \ntitle: 缓存设计\ndate: 2024/3/5\ntag: 缓存，Redis\n---  ",
        "---\nTitle: '缓存设计'\npubDate: 2024年3月5日\ntags:\n- 缓存\n- Redis\n- 缓存\n-\n...",
        "---\n  title: 缓存设计 # 注释\n  date: 2020-01-01\n  updated: 2024.3.5\n  tags: 缓存、Redis\n---",
        '---\n{"title": "缓存设计", "date": "2024-03-05", "tags": ["缓存", "Redis"]}\n---',
        '+++\ntitle = "缓存设计"\ndate = 2024-03-05\ndraft = false\ntags = ["缓存", "Redis"]\n+++',
        "title: 缓存设计\ndate: Mar 5, 2024\ntags: [缓存, Redis]\n---",
        "<!-- 注释 -->\n---\ntitle: 缓存设计\n\ndate: 20240305\nlastUpdated: false\ntags: [[缓存], Redis]\n---",
    ],
)
async def test_every_style_of_front_matter_gives_the_same_item(docs, head):
    published = date(2020, 1, 1) if "2020" in head else ITEM.published_at
    assert await docs.item(f"{head}\n{ITEM.content}") == replace(ITEM, published_at=published)


@pytest.mark.parametrize(
    ("line", "title"),
    [
        ("title: 周刊: 第3期", "周刊: 第3期"),
        ("title: [译] 缓存", "[译] 缓存"),
        ("title: @Bean 注解", "@Bean 注解"),
        ('title: "没有闭合', "没有闭合"),
        ('title: "缓存"是什么', '"缓存"是什么'),
        ("title：全角冒号", "全角冒号"),
        ("title:没有空格", "没有空格"),
    ],
)
async def test_broken_yaml_is_read_field_by_field_with_a_warning(docs, line, title):
    item = await docs.item(f"---\n{line}\ndate: 2024-03-05\ntags:\n\t- 甲\n\t- 乙\n---\n正文")
    assert (item.title, item.updated_at, item.tags, item.content) == (
        title,
        date(2024, 3, 5),
        ("甲", "乙"),
        "正文",
    )
    assert "not valid YAML" in item.warnings[0]


@pytest.mark.parametrize("title", ["no", "1.10", "12:30", "2024-13-45", "周刊 #3：缓存", "C# 入门"])
async def test_a_title_stays_as_typed(docs, title):
    item = await docs.item(f"---\ntitle: {title}\n---\n正文")
    assert (item.title, item.warnings) == (title, ())


@pytest.mark.parametrize("body", ["正文", "正文\n\n---\n\n后文", "# 题\n\n正文\n\n注意：别删\n\n---\n\n后文"])
async def test_unclosed_front_matter_loses_none_of_the_body(docs, body):
    item = await docs.item(f"---\ntitle: 甲\n\n{body}")
    assert (item.title, item.content, item.warnings) == ("甲", body, ("the front matter has no closing ---",))


@pytest.mark.parametrize("text", ["---\n\n引言\n\n---\n\n正文", "---\n\n引言\n\n注意：别删\n\n---\n\n正文"])
async def test_rules_around_prose_are_not_front_matter(docs, text):
    assert (await docs.item(text)).content == text


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff---\ndraft: true\n---",
        "---\nDraft: 'Yes' # 未完\n---",
        "---\ndraft:true\n---",
        "---\ndraft：true\ntitle: 甲\n---",
        "---\ntitle: 周刊: 第3期\ndraft: true\n---",
        '---\ntitle: "甲\ndraft: true\nsummary: 乙"\n---',
        "---\ntitle: 甲\n  draft: true\n---",
        "---\ndraft: true\ndraft: false\n---",
        "---\nbase: &b {draft: true}\n<<: *b\n---",
        "---\ntitle: 甲\ndraft: true\n",
        "---\ntitle: 甲\n---\ndraft: true\n---",
        "# 甲\n---\ndraft: true\n---",
        "# 甲\n\n---\nkeys:\n  - abc\n---",
        "draft: true\n---",
        '---\n{"title": "甲", "draft": true,,}\n---',
        "+++\ndraft = true\n+++",
        "---\nkeys:\n - 'e10adc39'\n---",
        "---\ntitle: 甲: 乙\npassword: 123\n---",
        "---\npublished: false\n---",
        "---\nstatus: draft\n---",
        pytest.param("---\n" + "a: b\n" * 20_000 + "keys: [x]\n---", id="oversized"),
    ],
)
async def test_a_draft_or_locked_page_is_left_out(docs, text):
    assert await docs.item(f"{text}\n内部口径") is None


@pytest.mark.parametrize(
    "text",
    [
        "---\ndraft: false\nkeys: []\npassword:\npublished: 2024-03-05\n---\n正文",
        "写草稿时加上：\n\n```yaml\n---\ndraft: true\n---\n```",
        "默认账号\n\nuser: admin\npassword: admin\n",
        "`draft: true` 表示草稿",
    ],
)
async def test_a_page_that_only_mentions_drafts_is_served(docs, text):
    assert isinstance(await docs.item(text), Item)


@pytest.mark.parametrize(("generator", "served"), [("vitepress", False), ("vuepress1", True)])
async def test_search_false_keeps_a_page_out_where_it_means_that(docs, generator, served):
    assert bool(await docs.item("---\nsearch: false\n---\n正文", generator=generator)) == served


async def test_an_impossible_date_costs_only_the_date(docs):
    item = await docs.item(PAGE.replace("2024-03-05", "2024-13-45"))
    assert (item.title, item.tags, item.updated_at) == (ITEM.title, ITEM.tags, None)
    assert "'2024-13-45' is not a date" in item.warnings[0]


@pytest.mark.parametrize(
    ("name", "text", "title"),
    [
        ("a.md", "---\ntitle: 甲\n---\n# 乙", "甲"),
        ("a.md", "```sh\n# 注释\n```\n## 丙\n# **乙** <Badge text='新'/>", "乙"),
        ("快速开始.MD", "## 丙", "快速开始"),
        ("指南/README.md", "正文", "指南"),
    ],
)
async def test_the_title_is_from_front_matter_then_h1_then_the_name(docs, name, text, title):
    assert (await docs.item(text, name)).title == title


@pytest.mark.parametrize("content", [b"", b"\xef\xbb\xbf \r\n", b"---\n---\n"])
async def test_an_empty_file_is_skipped_by_name(docs, content):
    assert await docs.item(content) == Skipped("a.md", "it is empty")


async def test_a_binary_file_is_skipped_but_a_damaged_draft_is_not_named(docs):
    noise = bytes(range(256)) * 4
    items = await docs.items({"a.md": noise, "b.md": b"---\ndraft: true\n---\n" + noise})
    assert items == {"a.md": Skipped("a.md", "it is not text in a known encoding; save it as UTF-8")}


@pytest.mark.parametrize("text", ["Résumé: it’s a café", "It’s fine, don’t worry.", "Die Größe für Bücher"])
async def test_a_windows_1252_page_has_a_warning_until_encoding_names_it(docs, text):
    (warning,) = (await docs.item(text.encode("cp1252"))).warnings
    assert "`encoding`" in warning
    items = await docs.items({"a.md": text.encode("cp1252"), "b.md": "缓存"}, encoding="windows-1252")
    assert [(item.content, item.warnings) for item in items.values()] == [(text, ()), ("缓存", ())]


def test_an_unknown_encoding_is_a_config_error(docs):
    with pytest.raises(ValueError, match="is not a known encoding"):
        docs.source(encoding="klingon")


@pytest.mark.parametrize("setting", ["", "windows-1252", "big5", "utf-16"])
@pytest.mark.parametrize("saved", ["utf-8", "utf-8-sig", "gbk", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("field", ["draft: true", "status: 草稿"])
async def test_a_draft_stays_hidden_whatever_the_encoding(docs, field, saved, setting):
    draft = f"---\n{field}\n---\n还没有写完的内容 secret".encode(saved)
    items = await docs.items({"a.md": draft, "b.md": "Public\n\n<!-- @include: a.md -->"}, encoding=setting)
    assert {name: item.content for name, item in items.items()} == {"b.md": "Public"}
