"""The `_` and `*` in a bare address are part of it, and not emphasis."""

import pytest

from tests.support.blogs import blog_site, post
from tests.support.hub import open_hub, write_config

pytestmark = pytest.mark.anyio

PATHS = ["pkg/__init__.py", "x/_a_/c", "y/_a_", "a/*b*/c", "d/**b**/c", "~a/~b~/c", "文档/__a__.py"]
ADDRESSES = [f"https://example.com/{path}" for path in PATHS]


def issue(written):
    return f"## 工具\n\n1. 鸽子\n\n{written}\n\n认得归途。\n\n2. 乌鸦\n\nhttps://example.org/\n\n会用工具。\n"


async def test_a_bare_address_survives_whole(weekly, tmp_path):
    weekly.write({f"{number}.md": issue(address) for number, address in enumerate(ADDRESSES)})
    async with open_hub(write_config(tmp_path, {"weekly": {"path": "weekly"}})) as hub:
        for address in ADDRESSES:
            [hit] = (await hub.call("search_all", keyword=address))["results"]
            page = await hub.call("get_content", site="weekly", item_id=hit["id"])

            assert hit["link"] == address
            assert address in hit["summary"]
            assert address in page["content"]


async def test_other_kinds_keep_it_too_and_emphasis_beside_it_still_goes(docs, tmp_path):
    address = ADDRESSES[0]
    escaped = address.replace("_", "\\_")
    docs.write(
        {
            "around.md": f"**{address}** 和 _{address}_",
            "escaped.md": f"{escaped} 和 *鸽子*",
            "table.md": f"|甲|乙|\n|-|-|\n|{address} |*a*|\n|https://example.org|*b*|",
        }
    )
    blog = blog_site(tmp_path / "blog.db", [post("甲", f"<p>见 {address} 吧</p>")])
    async with open_hub(write_config(tmp_path, {"docs": {"path": "docs"}, "blog": blog})) as hub:
        by_words = await hub.call("search_all", keyword="init")
        by_address = await hub.call("search_all", keyword=address)

    summaries = {hit["id"]: hit["summary"] for hit in by_words["results"]}
    assert summaries == {
        "around.md": f"{address} 和 {address}",
        "escaped.md": f"{address} 和 鸽子",
        "table.md": f"甲 乙 {address} a https://example.org b",
        "1": f"见 {address} 吧",
    }
    assert {hit["id"] for hit in by_address["results"]} == set(summaries)
