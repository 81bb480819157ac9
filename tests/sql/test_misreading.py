"""Markup that misleads once its tags are gone, in a body and a summary of either format."""

import pytest

from sitehub_core.content.markdown_blocks import plain_text
from sitehub_core.content.rewriting import make_quotable
from tests.sql.test_html import KATEX
from tests.support.blogs import hub_of, post

FORMATS = ("html", "markdown")
READINGS = {
    "10<sup>6</sup>": "10^6",
    "10<sup><b>6</b></sup>": "10^6",
    '10<span style="vertical-align: super">6</span>': "10^6",
    "<code>2<sup>31</sup>-1</code>": "2^31-1",
    "<pre>2<sup>31</sup></pre>": "2^31",
    "<code><s>30</s>19</code>": "~~30~~19",
    "<del><b>30</b></del>19": "~~30~~19",
    "<div><del><b>30</b></del>19</div>": "~~30~~19",
    '<b style="text-decoration: line-through">30</b>19': "~~30~~19",
    "<s>30\n元</s>19": "~~30 元~~19",
    "<pre><code>a = 1</code><code>b = 2</code></pre>": "a = 1 b = 2",
    '<pre><span style="display:block">a</span><span style="display:block">b</span></pre>': "a b",
    f"设 {KATEX}": "设 $a_1 * b < c$",
    '设 <script type="math/tex">a*b</script>': "设 $a*b$",
    "<dt>tea</dt><dd>milk</dd>": "tea milk",
    "<strong>甲</strong><strong>乙</strong>": "甲乙",
}
RUBIES = (
    "<ruby>魑<rt>chī</rt>魅<rt>mèi</rt></ruby>",
    "<ruby>魑<rt>chī<rb>魅<rt>mèi</ruby>",
    "<ruby>魑<rt>chī</rt></ruby><ruby>魅<rt>mèi</rt></ruby>",
    "<p><ruby>魑<rt>chī</rt></ruby><ruby>魅<rt>mèi</rt></ruby></p>",
)


@pytest.mark.anyio
@pytest.mark.parametrize("body_format", FORMATS)
async def test_content_and_summaries_read_as_they_look(tmp_path, body_format):
    posts = [post("题", written, summary=written) for written in READINGS]
    async with hub_of(tmp_path, {"blog": posts}, site_settings={"body_format": body_format}) as hub:
        listing = await hub.call("search_content", site="blog", keyword="", limit=20)
        summaries = {result["id"]: result["summary"] for result in listing["results"]}
        for number, text in enumerate(READINGS.values(), 1):
            item = await hub.call("get_content", site="blog", item_id=str(number))
            assert (plain_text(item["content"]), summaries[str(number)]) == (text, text)


@pytest.mark.anyio
@pytest.mark.parametrize("body_format", FORMATS)
async def test_a_word_is_found_whatever_its_readings(tmp_path, body_format):
    posts = [post("题", written) for written in RUBIES]
    async with hub_of(tmp_path, {"blog": posts}, site_settings={"body_format": body_format}) as hub:
        assert sorted(await hub.ids("blog", '"魑魅"')) == ["1", "2", "3", "4"]
        assert [plain_text(written) for written in RUBIES] == ["魑魅(chī mèi)"] * 4


@pytest.mark.anyio
async def test_a_comment_in_a_markdown_post_is_not_served_unless_a_visitor_sees_it(tmp_path):
    seen = {
        "甲<!-- 藏 -->乙<!-- 藏\n藏 -->丙": "甲乙丙",
        "甲\n\n<!--\n藏\n\n```\n藏\n```\n-->\n\n乙": "甲 乙",
        "- 甲\n  <!-- 藏 -->\n- 乙": "- 甲 - 乙",
        "<div><!-- 藏 -->甲</div>": "<div>甲</div>",
        "> " * 101 + "甲<!-- 藏 -->": "> " * 101 + "甲",
        "```html\n<!-- 例 -->\n```": "```html <!-- 例 --> ```",
        "`<!--` 甲 `-->` \\<!-- 乙 -->": "`<!--` 甲 `-->` \\<!-- 乙 -->",
        "甲 <!-- 乙": "甲 <!-- 乙",
        "甲\n\n<!-- 藏": "甲",
    }
    posts = [post("题", written, summary="丁<!-- 藏 -->") for written in seen]
    async with hub_of(tmp_path, {"blog": posts}, site_settings={"body_format": "markdown"}) as hub:
        listing = await hub.call("search_content", site="blog", keyword="", limit=20)
        assert [result["summary"] for result in listing["results"]] == ["丁"] * len(seen)
        for number, text in enumerate(seen.values(), 1):
            item = await hub.call("get_content", site="blog", item_id=str(number))
            assert item["content"].split() == text.split()


@pytest.mark.parametrize(
    "markdown",
    [
        "`<del>` 与 `</del>`，`<del><b>30</b></del>`",
        f"```html\n{KATEX}\n<del><b>30</b></del>\n```",
        "    10<sup><b>6</b></sup> <del><b>30</b></del>",
        '甲<sup><a href="https://a.example/#1">1</a></sup>',
        "<del>\n\n甲\n\n乙\n\n</del>",
    ],
)
def test_code_footnotes_and_struck_blocks_in_markdown_stay_as_written(markdown):
    assert make_quotable(markdown) == markdown


def test_a_struck_link_is_still_made_whole():
    served = make_quotable('<s><a href="/b">甲</a></s>', "https://a.example/")
    assert served == '<s>~~<a href="https://a.example/b">甲</a>~~</s>'
