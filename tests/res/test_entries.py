import json
from datetime import date, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitehub_core import Item, SourceError
from sitehub_core.model.source import load_items
from sitehub_res import ResSettings, ResSource
from tests.support.sources import versions_of

pytestmark = pytest.mark.anyio

URL = "https://example.com/a.zip"
ENTRY = {"name": "部署模板", "url": URL}
ITEM = Item(
    id="7",
    title="部署模板",
    content="一键上线。\n\n模板 · 1.10 · 1.5 MB",
    url=URL,
    updated_at=date(2024, 3, 5),
    tags=("Docker", "Nginx"),
    categories=("模板",),
    extra={"size": "1.5 MB"},
)


async def test_an_entry_becomes_an_item_and_its_unknown_keys_stay_out(site):
    index = f"""[{{"id": 7, "name": "部署模板", "description": "一键上线。", "url": "{URL}", "size": 1572864,
        "version": 1.10, "category": "模板", "tags": ["Docker", "Nginx"], "updated_at": "2024-03-05",
        "uploader_ip": "192.0.2.1"}}]"""
    assert await site.read(index) == [ITEM]


async def test_common_other_keys_need_no_settings(site):
    entry = {"ID": "7", "Title": " 部署模板 ", "desc": "一键上线。", "downloadUrl": URL, "大小": "1.5mb"}
    entry |= {
        "version": "1.10",
        "category": {"name": "模板"},
        "tags": "Docker， Nginx,",
        "date": "2024年3月5日",
    }
    assert await site.read([entry]) == [ITEM]


async def test_fields_renames_keys_and_reaches_into_objects_and_lists(site):
    entry = {"name": "x", "appName": "部署模板", "no": 7, "file": {"mirrors": [URL], "len": 2048}}
    fields = {"id": "no", "name": "appName", "url": "file.mirrors.0", "size": "file.len"}
    expected = Item(id="7", title="部署模板", content="2 KB", url=URL, extra={"size": "2 KB"})
    assert await site.read([entry], fields=fields) == [expected]


async def test_a_renamed_key_that_no_entry_has_is_a_warning(site):
    await site.read([ENTRY], fields={"description": "intro"})
    assert site.warnings == ["index.json: no entry has a value at 'intro'; check `fields.description`"]


async def test_an_entry_with_no_name_takes_its_file_name(site):
    [item] = await site.read([{"url": "https://example.com/%E6%89%8B%E5%86%8C.pdf?v=2"}])
    assert item.title == "手册.pdf"


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("0", "0 B"),
        ("1023", "1023 B"),
        ("1048575", "1 MB"),
        ("1,572,864 bytes", "1.5 MB"),
        ("1.572864e6", "1.5 MB"),
        ("1.5 MB", "1.5 MB"),
        ("１．５ＭＢ", "1.5 MB"),
        ("2g", "2 GB"),
        ("300KiB", "300 KiB"),
        ("约 2 GB", "约 2 GB"),
        ("1,5 MB", "1,5 MB"),
        ("-1", ""),
        ("N/A", ""),
    ],
)
async def test_a_size_is_shown_one_way(site, written, shown):
    assert await shown_size(site, written) == shown


async def shown_size(site, written):
    [item] = await site.read(json.dumps([{"name": "甲", "size": written}]))
    return item.extra.get("size", "")


@given(written=st.text() | st.text("09,.e+ kMiB"))
async def test_any_size_gives_short_text(site, written):
    assert len(await shown_size(site, written)) < 150


@pytest.mark.parametrize("written", [1709640000, 1709640000000, "/Date(1709640000000)/", "2024/3/5 20:00"])
async def test_times_are_read_in_their_usual_forms(site, written):
    [item] = await site.read([{**ENTRY, "date": written}])
    assert item.updated_at == datetime(2024, 3, 5, 20, tzinfo=ZoneInfo("Asia/Shanghai"))


async def test_an_impossible_date_costs_only_the_date(site):
    expected = Item(
        id="1",
        title="部署模板",
        url=URL,
        warnings=("'2024-13-45' is not a clear date; write it as 2024-03-05",),
    )
    assert await site.read([{**ENTRY, "id": 1, "date": "2024-13-45"}]) == [expected]


async def test_half_an_emoji_and_control_codes_are_dropped(site):
    [item] = await site.read(r'[{"name": "\u001b[32m火\u0000箭\ud83d\ude80\ud83d"}]')
    assert item.title == "火箭🚀"


@pytest.mark.parametrize(
    "flag",
    [
        {"draft": True},
        {"Hidden": "yes"},
        {"private": 1},
        {"published": False},
        {"status": "Draft"},
        {"is_draft": True},
        {"isPublic": False},
        {"visibility": "private"},
    ],
)
async def test_a_withheld_entry_appears_nowhere(site, flag):
    items = await site.read([{"id": 1, "name": "内部", "url": "a.zip", **flag}, {**ENTRY, "draft": False}])
    assert ([item.title for item in items], site.warnings) == (["部署模板"], [])
    assert await load_items(site.source(), ["1"]) == []


async def test_bad_entries_are_skipped_and_named(site):
    items = await site.read(
        [None, ENTRY, "text", {"size": 3}, {"name": "大", "description": "x" * (20 * 2**20 + 1)}]
    )
    assert [item.title for item in items] == ["部署模板"]
    assert site.warnings == [
        "index.json: entry 1 is null, so it was skipped",
        "index.json: entry 3 is not an object, so it was skipped",
        "index.json: entry 4 has no name and no link, so it was skipped",
        "index.json: entry 5 is over 20 MB, so it was skipped",
    ]


async def test_a_flood_of_bad_entries_is_summed_up(site):
    await site.read([ENTRY, *[None] * 500])
    assert site.warnings[20:] == ["index.json: 480 more entries have faults"]


async def test_an_index_with_other_keys_lists_them(site):
    with pytest.raises(SourceError, match=r"set `fields\.name` and `fields\.url` from its keys: 'app', 'at'"):
        await site.read([{"app": "部署模板", "at": URL}])


async def test_keys_with_no_storage_are_a_warning(site):
    await site.read([ENTRY, {"name": "手册", "url": "books/a.pdf"}])
    assert site.warnings == ["index.json: object keys give no link until `storage` is set (1 of 2 entries)"]


async def test_ids_survive_inserts_and_reordering_even_when_names_and_links_repeat(site):
    entries = [
        {**ENTRY, "category": "甲"},
        {**ENTRY, "category": "乙"},
        {**ENTRY, "url": "https://example.com/b.zip"},
        {"name": "手册", "url": URL},
    ]
    before = {item.id: item for item in await site.read(entries)}
    after = {item.id: item for item in await site.read([{"id": "new", "name": "新"}, *reversed(entries)])}
    assert len(before) == 4
    assert after == {**before, "new": Item(id="new", title="新")}


async def test_a_repeated_id_loses_no_entry_and_takes_no_other_entrys_id(site):
    items = await site.read([{"id": 7, "name": "b"}, {"id": 7, "name": "a"}, {"id": "7-2", "name": "c"}])
    assert {item.id: item.title for item in items} == {"7": "a", "7-3": "b", "7-2": "c"}
    assert site.warnings == ["index.json: 2 entries have the id '7'; give each its own"]


async def test_zero_and_long_numbers_are_ids(site):
    items = await site.read([{"id": 0, "name": "a"}, {"id": 10010000000000123, "name": "b"}])
    assert [item.id for item in items] == ["0", "10010000000000123"]


async def test_the_demo_has_links_and_covers_the_sample_searches(tmp_path):
    source = ResSource(ResSettings(**ResSource.demo(tmp_path)))
    items = await load_items(source, list(await versions_of(source)))
    assert (len(items), source.warnings) == (10, [])
    assert all(source.link(item.url).url.startswith("https://downloads.example.com/") for item in items)
    for words in ["FastAPI 部署", "数据库连接池", "缓存策略"]:
        assert sum(words in item.title for item in items) == 1
