"""What `visible_text` takes out of Markdown on every kind of site."""

import pytest

from sitehub_core import Item, Section
from sitehub_core.content.rules import Rules
from sitehub_core.content.visible import screen_item, visible_text


def served(markdown, **rules):
    return visible_text(markdown, "markdown", Rules(**rules)).markdown


@pytest.mark.parametrize(
    "hidden",
    [
        "<!-- 藏 -->",
        "<!--\n藏\n\n```\n藏\n```\n-->",
        '<div style="display:none">藏</div>',
        "<DIV class=a STYLE='color: red; Display : None'>\n\n# 藏\n\n<div>藏</div>\n\n`</div>`藏\n\n</DIV>",
        '<div title="a > b" style="display:none">藏</div>',
        '<div class="vip-panel" style="display:none">藏</div>',
        '<span style="visibility:hidden">藏</span>',
        "<p hidden>藏</p>",
        '<img hidden alt="藏" src="a.png">',
        '<div v-if="false">藏</div>',
        "<script>藏</script >",
        "[//]: # don't 藏",
        "[//]: # (藏)",
        "[//]: # (藏 (藏) 藏)",
        "[//]: # (藏\n藏)",
        '[//]: <> "藏"',
        "[//]: 藏",
        "[comment]: <> (藏)",
        "[藏]: #",
        "[^_^]:\n    藏\n    藏",
        "<script>\nconst key = '藏'\n\nrun()\n</script>",
        "<style scoped>\n.藏 {}\n</style>",
    ],
)
def test_what_a_page_does_not_show_is_taken_out(hidden):
    assert served(f"甲\n\n{hidden}\n\n乙") == "甲\n\n乙"


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        ("甲\n\n<div hidden>\n\n藏\n\n藏", "甲\n\n"),
        ("甲<span hidden>藏\n\n乙", "甲\n\n乙"),
        ("甲\n\n<!-- 藏\n\n藏", "甲\n\n"),
        ("<div>甲<!-- 藏\n\n藏 --></div>", "<div>甲</div>"),
        ("<ul><li hidden>藏<ul><li>藏</ul><li>甲</ul>\n\n乙", "<ul><li>甲</ul>\n\n乙"),
        ("<table><tr><td hidden>藏<td>甲<tr hidden><td>藏</table>", "<table><tr><td>甲</table>"),
        ("<p hidden>藏\n\n甲", "\n\n甲"),
        ("<div>甲\\<!-- 藏 --><script>藏</script></div>", "<div>甲\\</div>"),
        ("!!! note\n\n    甲<!-- 藏 -->\n\n        <!-- 例 -->", "!!! note\n\n    甲\n\n        <!-- 例 -->"),
        ('=== "A"\n\n    甲<b hidden>藏</b>', '=== "A"\n\n    甲'),
        ("[//]: # don't\n\n甲 it's", "\n\n甲 it's"),
        ("- 甲\n\n  [//]: # (藏)\n  乙", "- 甲\n\n  \n  乙"),
        ("> [//]: # (藏)\n> 甲", "> \n> 甲"),
        ("[//]: # (藏)\n甲 (乙)", "\n甲 (乙)"),
        ("[//]: #\n甲 (乙)", "\n甲 (乙)"),
    ],
)
def test_it_ends_where_a_browser_would_end_it(markdown, expected):
    assert served(markdown) == expected


@pytest.mark.parametrize(
    "markdown",
    [
        '```html\n<!-- 例 -->\n<div style="display:none">例</div>\n[//]: # (例)\n```',
        "`<p hidden>` 与 `<!-- 例 -->`，\\<p hidden>例",
        "以 <!-- 开头。\n\n以 --> 结束。",
        '<div class="tab-pane" style="display:none">文</div>',
        '<div aria-hidden="true" class="hidden" style="overflow: hidden">文</div>',
        '<Tabs hidden-title="a" :hidden="b">文</Tabs>',
        "[回到顶部][top]\n\n[top]: #",
        "见[评论][comment]\n\n[comment]: https://a.example/1",
        "For $i<p$ the hidden size is $h>1$.\n\n文",
        "If i<n and the hidden size is h>1, 文",
        "If i<n hidden\n\n> 文",
        "[a]: #section\n[b]: https://a.example/",
        '<script type="math/tex">a*b</script>',
    ],
)
def test_code_and_what_a_visitor_can_see_stay(markdown):
    assert served(markdown) == markdown


def test_an_application_that_shows_html_as_text_hides_nothing_with_it():
    markdown = "<!-- 文 -->\n\n<p hidden>文</p>"
    assert served(markdown, html_is_text=True) == markdown


@pytest.mark.parametrize(
    "piece", ["<!--", "<p hidden>", "<b hidden>\n\n", "<a '", "[//]: # (\n", "<script>\n"]
)
def test_a_flood_of_markup_is_read_to_its_end(piece):
    assert "藏" not in served("<!-- 藏 -->\n\n" + piece * 20_000)


def test_an_item_of_another_package_is_screened_and_keeps_its_sections():
    content = "<!-- 藏 -->甲\n<div hidden>\n藏题\n</div>乙题\n乙"
    sections = (Section(content.index("藏题"), "藏题"), Section(content.index("乙题"), "乙题"))
    item = screen_item(Item("1", "题", content, "摘<!-- 藏 -->", sections=sections))
    assert item == Item("1", "题", "甲\n乙题\n乙", "摘", sections=(Section(2, "乙题"),))


def test_such_an_item_hides_nothing_in_its_title_headings_or_summary():
    sections = (Section(0, "节 <!-- 藏 -->"),)
    item = Item("1", "题 <!-- 藏 -->", "甲<b hidden>内部的口径</b>", "内部的口径", sections=sections)
    assert screen_item(item) == Item("1", "题", "甲", sections=(Section(0, "节"),))
