"""BBCode and Flarum's XML, as Markdown."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sitehub_blog import BlogSource
from sitehub_core.content.markdown_blocks import plain_text
from sitehub_core.content.placeholders import PLACEHOLDER
from sitehub_core.content.rules import Rules
from sitehub_core.content.visible import visible_text
from sitehub_core.model.source import load_items
from tests.sql.sites import create_posts, on


def markdown(body, body_format):
    return visible_text(body, body_format, Rules(has_plugins=True), "https://a.example/forum.php").markdown


@pytest.mark.parametrize(
    ("bbcode", "expected"),
    [
        ("[B]甲[/b] [i]乙[/i] [s]丙[/s] [size=4][color=red]丁[/color][/size]", "**甲** *乙* ~~丙~~ 丁"),
        ("a[i] = b[b] [color=red]x[/size]", "a[i] = b[b] x"),
        ("[url=a.php?x=1&y=2]甲[/url]", "[甲](https://a.example/a.php?x=1&y=2)"),
        ("[url]www.b.example[/url]", "[www.b.example](http://www.b.example)"),
        ("[email]a@b.example[/email]", "[a@b.example](mailto:a@b.example)"),
        ("[img=80,60]/a.png[/img]", "![](https://a.example/a.png)"),
        ("[media=x,5,4]https://v.example/1[/media]", "[https://v.example/1](https://v.example/1)"),
        ("[url=JavaScript:alert(1)]甲[/url][url=java\tscript:x]乙[/url][url=data:x]丙[/url]", "甲乙丙"),
        ("[list]\n[*]甲\n[list=1][*]乙[/list]\n[*]丙\n[/list]", "- 甲\n  1. 乙\n- 丙"),
        ("[table=50%]\n[tr][td]甲[/td][td]乙[/td][/tr]\n[/table]", "| 甲 | 乙 |\n| --- | --- |"),
        ('[quote="bob"]甲[/quote]乙[hr]丙[page]丁', "> bob:  \n> 甲\n\n乙\n\n---\n\n丙\n\n丁"),
        ("[i=s] 本帖最后由 bob 于 2024-1-1 10:00 编辑 [/i]\n\n[postbg]a.png[/postbg]甲{:1_2:}", "甲"),
        ("甲[attach]12[/attach]", f"甲{PLACEHOLDER}"),
        ("[code]  f[i](x) <b> &amp; [hide]y[/hide][/code]", "```\n  f[i](x) <b> &amp; [hide]y[/hide]\n```"),
        ("[php]$a[b] = 1;[/php]", "```php\n$a[b] = 1;\n```"),
        ("[mw_shl_code=python,true]a[i][/mw_shl_code]", "```python\na[i]\n```"),
        ("[b]" * 200 + "甲" + "[/b]" * 200, "**甲**"),
    ],
)
def test_bbcode_becomes_markdown(bbcode, expected):
    assert markdown(bbcode, "bbcode") == expected


@pytest.mark.parametrize(
    ("xml", "expected"),
    [
        ("<r><STRONG><s>**</s>词<e>**</e></STRONG></r>", "**词**"),
        ("<t><p>List&lt;String&gt; &#128516;<br/>\na &lt; b</p></t>", "List<String> 😄\na < b"),
        ("<r><C><s>`</s>&lt;a&gt; &amp;lt;<e>`</e></C></r>", "`<a> &lt;`"),
        ('<r><POSTMENTION displayname="明" id="1">@"明"#p1</POSTMENTION> 好</r>', "@明 好"),
        (
            "<r><B><s>[b]</s>甲<e>[/b]</e></B><COLOR><s>[color=red]</s>乙<e>[/color]</e></COLOR></r>",
            "**甲**乙",
        ),
        ("<r><B><s>[b]</s>x <e>[/b]</e></B>y<I><s>[i]</s> <e>[/i]</e></I>z", "**x** y z"),
        ("<r>w<B><s>[b]</s><I><s>[i]</s> x <e>[/i]</e></I><e>[/b]</e></B>y</r>", "w ***x*** y"),
        ("<r><QUOTE><s>[quote]</s><B><s>[b]</s>x\n<e>[/b]</e></B>y</QUOTE></r>", "> **x**\n> y"),
        ("<r>" + "<B><s>[b]</s>" * 5000 + "甲", "**甲**"),
        ('<r><URL url="/a"><s>[url=/a]</s>甲<e>[/url]</e></URL></r>', "[甲](https://a.example/a)"),
        (
            '<r><IMG src="https://b.example/a"><s>[img]</s>x<e>[/img]</e></IMG></r>',
            "![](https://b.example/a)",
        ),
        (
            "<r><QUOTE><s>[quote]</s><p>甲<br/>\n乙</p><e>[/quote]</e></QUOTE><p>丙</p></r>",
            "> 甲\n> 乙\n\n丙",
        ),
        ("<r><LIST><s>[list]</s>\n<LI><s>[*]</s>甲</LI>\n<LI><s>[*]</s>乙</LI></LIST></r>", "- 甲\n- 乙"),
        ('<r><CODE lang="py"><s>[code=py]</s>[a]x[/a]<e>[/code]</e></CODE></r>', "```py\n[a]x[/a]\n```"),
        ("<r>甲<REPLY><s>[reply]</s>never closed</REPLY></r>", f"甲{PLACEHOLDER}"),
        ("<r>`<PAY><s>[pay pw=1]</s>(x)<e>[/pay]</e></PAY>`</r>", f"\\`{PLACEHOLDER}\\`"),
        ("<r><VEIL><s>%%</s>x<e>%%</e></VEIL></r>", PLACEHOLDER),
        ("<t>&lt;pre&gt;[login]x[/login]&lt;/pre&gt;</t>", f"\\<pre>{PLACEHOLDER}\\</pre>"),
        ("imported, with <b> and no XML", "imported, with \\<b> and no XML"),
        ("<r>" + "<p>" * 5000 + "甲", "甲"),
    ],
    ids=lambda text: text[:40],
)
def test_flarums_xml_becomes_markdown(xml, expected):
    assert markdown(xml, "flarum") == expected


def test_html_in_a_forums_post_stays_text_that_can_be_searched():
    text = "<div hidden>甲</div> <!-- 乙 --> <script>丙</script> &amp; [丁](javascript:x)"
    xml = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    assert plain_text(markdown(text, "bbcode")) == text
    assert plain_text(markdown(f"<t><p>{xml}</p></t>", "flarum")) == text


_NAMES = [
    "b",
    "url",
    "url=x",
    "img",
    "quote",
    "list",
    "*",
    "table",
    "td",
    "attach",
    "php",
    "code=c",
    "postbg",
]
_NOISE = st.lists(
    st.sampled_from([*(f"[{name}]" for name in _NAMES), *(f"[/{name}]" for name in _NAMES), *"(`<\n甲"]),
    max_size=6,
).map("".join)


@settings(derandomize=True, deadline=None)
@given(_NOISE, _NOISE, _NOISE, _NOISE, st.sampled_from(["bbcode", "html_bbcode", "raw_bbcode"]))
def test_no_bbcode_around_hidden_text_lets_it_out(before, opening, closing, after, body_format):
    assert "LEAK" not in markdown(f"{before}[hide]{opening}LEAK{closing}[/hide]{after}", body_format)


@pytest.mark.anyio
@on("sqlite")
async def test_any_sql_site_can_be_written_in_bbcode(database, connect):
    create_posts(database, {"id": 1, "title": "甲", "summary": "[b]摘要[/b]", "content": "[b]乙[/b]"})
    [item] = await load_items(connect(BlogSource, database, body_format="bbcode"), ["1"])
    assert (item.summary, item.content) == ("摘要", "**乙**")
