"""A hit gives the link of its own entry, or none."""

from urllib.parse import unquote

import pytest

from tests.support.hub import open_hub, write_config

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

A, B, C = (f"https://example.com/{name}" for name in "abc")
BIRDS = [("鸽子", "认得归途", A), ("乌鸦", "会用工具", B), ("麻雀", "成群觅食", C)]
STYLES = [
    "{n}. {name}\n\n{url}\n\n{note}。",
    "{n}. **{name}**\n\n{note}。\n\n{url}",
    "**{n}. {name}**\n\n{note}。\n\n{url}",
    "- {name}\n\n{note}。\n\n{url}",
    "- {name}\n\n{note}。\n\n[阅读原文]({url})",
    "- {name}\n\n{note}。[阅读原文]({url})",
    "{name}\n{url}\n{note}",
    "{name}\n\n{url}\n\n{note}。",
    "{name}\n\n{note}\n\n{url}",
    "{name}\n\n- {note}\n\n官网：{url}\n\n文档：{url}/docs",
    "{name}\n\n{note}。[阅读原文]({url})",
    "{name}\n\n{note}。\n\n> [某站]({url})",
    "0{n} {name}\n\n{note}\n\n{url}",
    "1{n} [{name}]({url})\n\n{note}",
    "{url}\n\n{name}。{note}。",
    "{url} {name}。{note}。",
    "::: tip {name}\n{note}\n{url}\n:::",
    "::: tip\n{n}. [{name}]({url})\n{note}\n:::",
    "::: tip {name}\n据[报道]({url})，{note}。\n:::",
    "{han}、[{name}]({url})\n\n{note}",
    "{han}、{name}\n\n{note}。\n\n{url}",
    "{han}、第{n}组\n\n1、[{name}]({url})\n\n{note}",
    "### 第{n}组\n\n- [{name}]({url})：{note}\n- [别的]({url}x)",
    "### {name}\n\n{note}\n\n- [官网]({url})\n- [文档]({url}/docs)",
    "### {name}\n\n{note}：{url}",
    "{name}：{url}\n\n{note}",
    "• {name} {url} {note}",
    "推荐：[{name}]({url})\n\n{note}",
    "> [{name}]({url})\n\n{note}",
]


async def hits(tmp_path, weekly, text, words, **settings):
    """The section and link of each word's hit."""
    weekly.write({"2024/7.md": f"# 第 7 期\n\n{text}"})
    async with open_hub(write_config(tmp_path, {"weekly": {"path": weekly.root, **settings}})) as hub:
        found = [(await hub.call("search_all", keyword=word))["results"][0] for word in words]
    return [(hit.get("section"), hit.get("link")) for hit in found]


@pytest.mark.parametrize("heading", ["", "## 文章\n\n", "### 文章\n\n"], ids=["h1", "h2", "h3"])
@pytest.mark.parametrize("style", STYLES)
async def test_a_title_and_its_comment_give_their_own_link(tmp_path, weekly, style, heading):
    text = "\n\n".join(
        style.format(n=n, han="一二三"[n - 1], name=name, note=note, url=url)
        for n, (name, note, url) in enumerate(BIRDS, 1)
    )
    words = [word for name, note, _ in BIRDS for word in (name, note)]
    *found, sign_off = await hits(tmp_path, weekly, f"{heading}{text}\n\n下期见", [*words, "下期见"])
    assert found == [(name, url) for name, _, url in BIRDS for _ in range(2)]
    assert sign_off[1] is None


@pytest.mark.parametrize(
    ("text", "links"),
    [
        (f"1. 鸽子\n\n{A}\n\n2. 乌鸦\n\n{B}", [A, B]),
        (f"两则：\n\n{A}\n\n鸽子很好。\n\n{B}\n\n乌鸦也是。", [A, B]),
        (f"[鸽子]({A})\n\n乌鸦：{B}", [A, B]),
        (f"1. 鸽子\n\n{A}\n\n2. 乌鸦\n\n没有地址。", [A, None]),
        (f"鸽子\n\n{A}\n\n很好。\n\n乌鸦\n\n没有地址。\n\n麻雀\n\n{C}\n\n也好。", [A, None]),
        (f"::: tip 鸽子\n{A}\n:::\n::: tip 乌鸦\n没有地址\n:::", [A, None]),
        (f"1、[鸽子]({A})\n\n配套课程：{B}\n\n也谈乌鸦。\n\n2、[麻雀]({C})", [A, A]),
        (f"[鸽子]({A})\n\n在线体验：{B}\n\n也谈乌鸦。\n\n[麻雀]({C})", [A, A]),
        (f"1、鸽子\n\n{A}\n\n{B}\n\n2、乌鸦\n\n{C}", [A, C]),
        (f"- 鸽子\n- 乌鸦\n\n{A}", [A, A]),
        (f"先说一句。\n\n{A}\n\n鸽子很好。\n\n{B}\n\n乌鸦也是。", [None, None]),
        (f"鸽子很好。\n\n乌鸦也是。\n\n{A}\n\n{B}", [None, None]),
        (f"**两则**\n\n鸽子见[甲]({A})，不错。\n\n乌鸦见[乙]({B})，也好。", [None, None]),
        (f"1、[鸽子]({A})\n\n乌鸦\n\n{B}\n\n2、[麻雀]({C})", [A, None]),
        (f"::: tip\n- [鸽子]({A})\n:::\n::: warning 乌鸦\n别的事\n:::", [A, None]),
    ],
)
async def test_text_whose_address_is_in_doubt_has_no_link(tmp_path, weekly, text, links):
    found = await hits(tmp_path, weekly, f"### 文章\n\n{text}", ["鸽子", "乌鸦"])
    assert [link for _, link in found] == links


@pytest.mark.parametrize(
    ("target", "settings", "link"),
    [
        ("/posts/a", {}, "https://example.com/posts/a"),
        ("/posts/a.html", {"generator": "vuepress2"}, "https://example.com/w/posts/a.html"),
        ("a.pdf", {}, "https://example.com/w/2024/a.pdf"),
        ("../notes/a.md#b", {}, "https://example.com/w/notes/a#b"),
        ("6.md", {"url_template": "issues/{issue}"}, None),
        ("#top", {}, None),
        ("//[", {}, None),
        ("/posts/a", {"base_url": ""}, None),
    ],
)
async def test_a_relative_link_leads_where_it_does_on_the_site(tmp_path, weekly, target, settings, link):
    text = f"## 文章\n\n- [鸽子]({target})\n\n## 其他\n\n[上一期](6.md)"
    settings = {"base_url": "https://example.com/w/"} | settings
    found = await hits(tmp_path, weekly, text, ["鸽子", "上一期"], **settings)
    assert [each for _, each in found] == [link, None]


@pytest.mark.parametrize("path", ["wiki/分布式锁", "wiki/Go_(game)", "s?q=缓存&p=2"])
@pytest.mark.parametrize(
    "style", ["鸽子\n\n认得归途。\n\n{url}", "鸽子：{url}，认得归途。", "鸽子（{url}）认得归途。"]
)
async def test_a_bare_address_is_whole(tmp_path, weekly, path, style):
    url = f"https://x.example/{path}"
    weekly.write({"1.md": f"1、{style.format(url=url)}\n\n2、乌鸦 {B}\n\n3、麻雀 {C}"})
    async with open_hub(write_config(tmp_path, {"weekly": {"path": weekly.root}})) as hub:
        [hit] = (await hub.call("search_all", keyword="鸽子"))["results"]
    assert unquote(hit["link"]) == url
