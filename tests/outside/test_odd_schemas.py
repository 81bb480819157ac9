"""A tool's schema is another server's data, and may have any shape."""

import pytest

from sitehub_core.model.wire import ReplyMeta
from tests.outside.scripting import says, takes

pytestmark = pytest.mark.anyio

ODD_SCHEMAS = [
    {"properties": None},
    {"properties": None, "required": None},
    {
        "properties": {"q": {"anyOf": 1, "$ref": None}, "n": {"anyOf": [None]}, "site": {"enum": 1}},
        "additionalProperties": True,
        "$defs": [],
    },
]
INVALID_SCHEMAS = [{"properties": 7}, {"properties": ["q"], "required": "q"}, {"properties": {"q": None}}]
RESULT = {
    "site": "blog",
    "type": "post",
    "id": "1",
    "title": "池",
    "summary": "",
    "url": None,
    "updated_at": None,
}


def as_hub(news, **schemas):
    news.tools = schemas
    return news.open(hub=True, search=None, get=None)


def refusal(text):
    return says(text, isError=True, _meta=ReplyMeta(fault="request").as_meta())


@pytest.mark.parametrize("schema", ODD_SCHEMAS, ids=range(len(ODD_SCHEMAS)))
async def test_a_hub_with_an_odd_schema_is_sent_every_filter(news, schema):
    news.answers(search_all=says({"results": [RESULT], "sites": {}}), get_content=refusal("no such section"))
    async with as_hub(news, search_all=schema, get_content=schema) as hub:
        found = await hub.call("search_content", site="news", keyword="池", until="2100", tag="Docker")
        error = await hub.error("get_content", site="news", item_id="blog/1")
    assert [result["id"] for result in found["results"]] == ["blog/1"]
    assert news.calls[0]["arguments"].items() >= {"until": "2100", "tag": "Docker"}.items()
    assert error.endswith("no such section")


@pytest.mark.parametrize("schema", ODD_SCHEMAS, ids=range(len(ODD_SCHEMAS)))
async def test_a_mapped_server_with_an_odd_schema_is_searched_and_read(news, schema):
    news.tools = {"find": schema, "read": schema}
    async with news.open() as hub:
        assert await hub.ids("news", "池") == ["1"]
        assert (await hub.call("get_content", site="news", item_id="1"))["content"] == "正文"


@pytest.mark.parametrize("schema", INVALID_SCHEMAS, ids=str)
async def test_a_schema_that_the_protocol_forbids_is_reported_as_malformed(news, schema):
    async with as_hub(news, search_all=schema) as hub:
        assert "malformed" in await hub.error("search_content", site="news", keyword="池", until="2100")


@pytest.mark.parametrize("maximum", [True, "5", float("-inf")])
async def test_a_maximum_that_is_no_number_does_not_lower_the_limit(news, maximum):
    news.tools["find"] = takes(q="string", n={"type": "integer", "maximum": maximum})
    async with news.open() as hub:
        await hub.ids("news", "池", limit=7)
    assert news.sent == [("find", {"q": "池", "n": 7})]


async def test_a_hubs_refusal_means_not_found_only_for_a_site_that_its_schema_lacks(news):
    news.answers(get_content=refusal("refused"))
    schema = takes(site={"enum": ["blog"]}) | {"additionalProperties": True}
    async with as_hub(news, get_content=schema) as hub:
        assert (await hub.error("get_content", site="news", item_id="blog/1")).endswith("refused")
        assert "'wiki/1' not found" in await hub.error("get_content", site="news", item_id="wiki/1")
