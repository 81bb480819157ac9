import os
from contextlib import aclosing
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitehub_blog import BlogSettings, BlogSource
from sitehub_core import Item
from sitehub_core.model.source import load_items

pytestmark = pytest.mark.anyio

ZONE = timezone(timedelta(hours=8))
EVENING = datetime(2024, 3, 5, 20, 7, tzinfo=ZONE)
SQL_TYPES = {
    bool: "boolean",
    float: "float8",
    date: "date",
    datetime: "timestamp",
    bytes: "bytea",
    str: "text",
}


@pytest.fixture(scope="module")
def empty_database(postgres):
    return postgres.create_database()


@pytest.fixture
def read_date(docs, empty_database):
    """The date of a page that gives this text, or of a post whose column holds this value."""

    async def read(value):
        if isinstance(value, str) and value:  # A page with no date gets its file's.
            return (await docs.item(f'---\ndate: "{value}"\n---\n正文', timezone="Asia/Shanghai")).updated_at
        text = value.decode() if isinstance(value, bytes) else value
        column = "NULL" if value is None else f"CAST('{text}' AS {SQL_TYPES.get(type(value), 'numeric')})"
        if type(value) is int and value < 2**63:
            column = value
        query = f"SELECT 1 id, '甲' title, '' summary, '' AS content, '' url, {column} updated_at"
        settings = BlogSettings(
            dsn=empty_database.reader_dsn, query=query, timezone="Asia/Shanghai", timeout_s=30
        )
        async with aclosing(BlogSource(settings)) as source:
            [item] = await load_items(source, ["1"])
        return item.updated_at

    return read


@pytest.mark.parametrize(
    "value",
    [
        "2024-3-5",
        "2024/03/05",
        "2024.3.5",
        "2024 年 3 月 5 号",
        "２０２４－０３－０５",
        "20240305",
        20240305,
        b"2024-03-05",
        "March 5th, 2024",
        "5 Mar 2024",
        "2024年3月5日 星期二",
        date(2024, 3, 5),
    ],
)
async def test_a_day_is_read_in_every_usual_form(read_date, value):
    assert await read_date(value) == date(2024, 3, 5)


@pytest.mark.parametrize(
    "value",
    [
        "2024-03-05 20:07",
        "2024-03-05T12:07:00.000Z",
        "2024-03-05 12:07:00+00",
        "2024-03-05 20:07:00 +0800",
        "2024/3/5 下午8:07",
        "2024年3月5日20时07分",
        "Mar 5, 2024 8:07 PM",
        "Tue, 05 Mar 2024 12:07:00 GMT",
        1709640420,
        "1709640420",
        1709640420000,
        1709640420123,
        1709640420.5,
        20240305200700,
        Decimal(1709640420),
        datetime(2024, 3, 5, 20, 7),
    ],
)
async def test_a_time_that_names_no_zone_is_in_the_sites(read_date, value):
    assert await read_date(value) == EVENING


@pytest.mark.parametrize(
    "value",
    [
        None,
        "",
        True,
        0,
        2024,
        float("nan"),
        10**400,
        "2024-13-45",
        "0000-00-00 00:00:00",
        "0001-01-01",
        "03/05/2024",
    ],
    ids=lambda value: str(value)[:20],
)
async def test_an_absent_impossible_or_ambiguous_date_is_none(read_date, value):
    assert await read_date(value) is None


async def test_a_day_over_twelve_settles_which_part_is_the_month(read_date):
    assert await read_date("25/03/2024") == await read_date("3/25/2024") == date(2024, 3, 25)


async def test_a_date_is_found_in_a_name_but_not_in_a_longer_number(docs):
    names = ["周刊20240305.md", "2024/03/05/a.md", "120240305.md"]
    docs.write(dict.fromkeys(names, "正文"))
    os.utime(docs.root / names[2], (0, 1_600_000_000))
    dates = {item.id: item.updated_at for item in await load_items(docs.source(), names)}
    assert [dates[name] for name in names] == [date(2024, 3, 5)] * 2 + [
        datetime.fromtimestamp(1_600_000_000, ZONE)
    ]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("缓存", "gbk"),
        ("連接池與緩存設計，請先閱讀說明。", "gbk"),
        ("連接池與緩存設計，請先閱讀說明。", "big5"),
        ("发布🚀", "gb18030"),
        pytest.param(
            "# 一\n" + "没有字节序标记的长段落" * 100 + "\n",
            "utf-16-le",
            marks=pytest.mark.xfail(
                strict=True, raises=AssertionError, reason="chardet needs 3% of unmarked UTF-16 to be ASCII"
            ),
        ),
    ],
    ids=lambda value: value[:9],
)
async def test_an_unmarked_encoding_is_recognised(docs, text, encoding):
    item = await docs.item(text.encode(encoding))
    assert isinstance(item, Item)
    assert item.content == text.strip()


async def test_a_damaged_byte_costs_one_character_and_not_the_file(docs):
    assert (await docs.item("连接池配置说明".encode()[:-1])).content == "连接池配置说\ufffd"


@given(text=st.text(st.characters(exclude_categories=["Cc", "Cs"], exclude_characters="\ufeff")))
async def test_utf8_is_never_taken_for_anything_else(docs, text):
    # In a fence, so that none of it is markup.
    page = f"~~~\n.{text}\n~~~"
    assert (await docs.item(page)).content == page


async def test_a_short_ascii_page_is_not_said_to_be_misread(docs):
    assert (await docs.item("# C\n")).warnings == ()
