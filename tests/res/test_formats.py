import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitehub_core import Item, SourceError

pytestmark = pytest.mark.anyio

ENTRIES = [{"id": 1, "name": "缓存手册"}, {"id": 2, "name": "连接池"}, {"id": 3, "name": "部署"}]
ITEMS = [Item(id="1", title="缓存手册"), Item(id="2", title="连接池"), Item(id="3", title="部署")]
PRETTY = json.dumps(ENTRIES, ensure_ascii=False, indent=2)
LINES = "".join(json.dumps(entry, ensure_ascii=False) + "\n" for entry in ENTRIES)
ROWS = LINES.strip().replace("\n", ",\n")


@pytest.mark.parametrize("text", [PRETTY, LINES, LINES.strip(), LINES.replace("\n", "\n\n")])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16"])
async def test_every_saved_form_reads_like_the_clean_one(site, text, line_end, encoding):
    assert await site.read(text.replace("\n", line_end).encode(encoding)) == ITEMS
    assert site.warnings == []


@pytest.mark.parametrize(
    "index",
    [
        {"软件": ENTRIES},
        {"value": ENTRIES, "Count": 3},
        {"code": 0, "data": {"total": 3, "list": ENTRIES}},
        {"name": "下载站", "url": "https://example.com/", "categories": [{"name": "书"}], "files": ENTRIES},
        {"items": [], "files": ENTRIES},
    ],
)
async def test_a_wrapped_array_is_found(site, index):
    assert await site.read(index) == ITEMS


@pytest.mark.parametrize("index", [[], {"files": []}, {"categories": [{"name": "书"}], "files": []}])
async def test_an_index_may_list_nothing(site, index):
    assert await site.read(index) == []


async def test_a_lone_object_is_one_entry(site):
    assert await site.read({**ENTRIES[0], "tags": []}) == ITEMS[:1]


async def test_items_chooses_between_several_lists(site):
    index = {"apps": [{"name": "别的"}], "shelf": {"Books": ENTRIES}}
    with pytest.raises(SourceError, match=r"set `items` to one of: 'apps', 'shelf\.books'"):
        await site.read(index)
    with pytest.raises(SourceError, match="no list at `items` = 'books'; its lists are: 'apps'"):
        await site.read(index, items="books")
    assert await site.read(index, items="shelf.Books") == ITEMS


@pytest.mark.parametrize(
    "text",
    [
        '// 下载\n[{"id": 1, /* 唯一 */ "name": "a,] // b",},\n{"id": 2, "name": "/* c */"}, // 新\n]',
        '// 下载\n{"id": 1, "name": "a,] // b",},\n{"id": 2, "name": "/* c */"}\n',
    ],
)
async def test_comments_and_last_commas_are_forgiven_and_text_is_untouched(site, text):
    assert await site.read(text) == [Item(id="1", title="a,] // b"), Item(id="2", title="/* c */")]
    assert site.warnings == []


async def test_one_bad_line_costs_only_itself(site):
    assert await site.read('{"id": 0, "name": \n\n' + LINES) == ITEMS
    assert site.warnings == ["index.json: line 1 is not valid JSON, so it was skipped"]


async def test_a_line_separator_inside_a_string_does_not_end_the_line(site):
    items = await site.read(LINES + '{"name": "甲", "description": "上\u2028下"}\n')
    assert items[3].content == "上\u2028下"


@pytest.mark.parametrize(
    "text",
    [
        PRETTY,
        json.dumps({"files": ENTRIES}, indent=1),
        f"[\n{ROWS}\n]",
        f'{{"files": [\n{ROWS}\n]}}',
        f'{{\n"files": [\n{ROWS}\n]}}',
        f'{{"v": 1,\n"files": [\n{ROWS}\n]}}',
        f"// 注\n[\n{ROWS}\n]",
    ],
)
@pytest.mark.slow
async def test_no_beginning_of_an_array_passes_for_an_index(site, text):
    data = text.encode()
    for length in range(len(data)):
        with pytest.raises(SourceError, match=r"^index\.json (is|has|holds) "):
            await site.read(data[:length])


@pytest.mark.parametrize(
    ("index", "message"),
    [
        ("", "is empty"),
        (LINES + '{"id": 4, "na', "is not valid JSON at line 4"),
        ('[\n{"name": “甲”}]', "is not valid JSON at line 2, column 10"),
        (b"\xff\xff\xff", "is cut short or is not text"),
        ("<!doctype html><title>登录</title>", "is HTML or XML"),
        ("null", "holds no list"),
        ('{"error": "denied"}', "has no list of entries"),
        ("[null]", "has no usable entry"),
        pytest.param("[" * 1_000_000, "is nested too deeply", id="deep arrays"),
        pytest.param('{"a":' * 1_000_000, "is nested too deeply", id="deep objects"),
    ],
)
async def test_an_unusable_index_is_an_error_that_names_the_file_and_the_cause(site, index, message):
    with pytest.raises(SourceError, match=f"^index.json {message}"):
        await site.read(index)


KEYS = st.sampled_from(["id", "name", "url", "size", "date", "tags", "category", "files", "draft", "\ud83d"])
LEAVES = st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters())
VALUES = st.recursive(LEAVES, lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner), max_leaves=20)


@given(value=VALUES | st.lists(st.dictionaries(KEYS, VALUES), max_size=4))
@pytest.mark.slow
async def test_any_json_gives_items_that_can_be_sent_or_a_clear_error(site, value):
    try:
        items = await site.read(json.dumps(value))
    except SourceError as error:
        assert str(error).encode().startswith((b"index.json has ", b"index.json holds "))
    else:
        assert all(item.id.encode() and item.title.encode() for item in items)


async def test_a_windows_1252_index_has_a_warning_until_encoding_names_it(site):
    index = '[{"id": 1, "name": "Café menu"}]'.encode("cp1252")
    await site.read(index)
    (warning,) = site.warnings
    assert "`encoding`" in warning
    items = await site.read(index, encoding="windows-1252")
    assert (items, site.warnings) == ([Item("1", "Café menu")], [])


async def test_a_wrong_encoding_publishes_no_draft(site):
    index = '[{"id": 1, "name": "甲", "status": "草稿"}, {"id": 2, "name": "b"}]'.encode("gbk")
    assert [item.id for item in await site.read(index, encoding="windows-1252")] == ["2"]
