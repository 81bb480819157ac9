"""The markup of each block. The block editor of WordPress 6.1, and a later one, took each form as valid."""

import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from sitehub_core.drafts.harmless import make_harmless
from sitehub_core.drafts.targets.wordpress_blocks import escape_text, write_blocks


def markup(markdown):
    """Return the blocks on one line, without the line ends around their comments."""
    return re.sub(r"\n*(<!--.*?-->)\n*", r"\1", "".join(write_blocks(make_harmless(markdown))))


def wp(name, content, settings=""):
    opening = f"{name} {settings}".strip()
    return f"<!-- wp:{opening} -->{content}<!-- /wp:{name} -->"


def paragraph(content):
    return wp("paragraph", f"<p>{content}</p>")


def items(*contents):
    return "".join(wp("list-item", f"<li>{content}</li>") for content in contents)


def code(content):
    return wp("code", f'<pre class="wp-block-code"><code>{content}</code></pre>')


BLOCKS = {
    "## 二": wp("heading", "<h2>二</h2>"),
    "### 三": wp("heading", "<h3>三</h3>", '{"level":3}'),
    "---": wp("separator", '<hr class="wp-block-separator has-alpha-channel-opacity"/>'),
    "<!--more-->": wp("more", "<!--more-->"),
    "> 引文": wp("quote", f'<blockquote class="wp-block-quote">{paragraph("引文")}</blockquote>'),
    '![a "b"](/a.png "题")': wp(
        "image",
        '<figure class="wp-block-image"><img src="/a.png" alt="a &quot;b&quot;" title="题"/></figure>',
    ),
    "```\n<b> && a[i]\n```": code("&lt;b&gt; &amp;&amp; a&#91;i]"),
    "```\nhttps://example.com/\n```": code("https:&#47;&#47;example.com/"),
    "```js\nx\n```": wp(
        "code", '<pre class="wp-block-code language-js"><code>x</code></pre>', '{"className":"language-js"}'
    ),
    "| a |\n|--:|\n| b |": wp(
        "table",
        '<figure class="wp-block-table"><table>'
        '<thead><tr><th class="has-text-align-right" data-align="right">a</th></tr></thead>'
        '<tbody><tr><td class="has-text-align-right" data-align="right">b</td></tr></tbody>'
        "</table></figure>",
        '{"hasFixedLayout":false}',
    ),
    "- a\n  1. b": wp(
        "list",
        "<ul>" + items("a" + wp("list", f"<ol>{items('b')}</ol>", '{"ordered":true}')) + "</ul>",
    ),
    "- a\n\n  b": wp("list", f"<ul>{items('a<br>b')}</ul>"),
}
INLINE = {
    "*a* **b** ~~c~~ `d`": "<em>a</em> <strong>b</strong> <s>c</s> <code>d</code>",
    "a  \nb\nc": "a<br> b c",
    "**注意：**正文": "<strong>注意：</strong>正文",
    "[https://a.example/](/b?c&d)": '<a href="/b?c&amp;d">https://a.example/</a>',
    "见 https://a.example/?b[]=1。": '见 <a href="https://a.example/?b%5B%5D=1">https://a.example/?b&#91;]=1</a>。',
    "[![a](/a.png)](/b)": '<a href="/b"><img src="/a.png" alt="a"></a>',
    "[gallery] `[gallery]` [1]": "<span>&#91;</span>gallery] <code><span>&#91;</span>gallery]</code> &#91;1]",
    r"a ![\[gallery\]](/a.png)": 'a <img src="/a.png" alt="&#91;\u2060gallery]">',
    "`&#60;`": "<code>&#38;#60;</code>",
}


@pytest.mark.parametrize("markdown", BLOCKS)
def test_a_block_has_the_editors_own_markup(markdown):
    assert markup(markdown) == BLOCKS[markdown]


@pytest.mark.parametrize("markdown", INLINE)
def test_inline_markup_stays_in_its_paragraph(markdown):
    assert markup(markdown) == paragraph(INLINE[markdown])


def test_code_interrupts_a_list_and_the_numbers_go_on():
    assert markup("1. a\n   ```\n   x\n   ```\n   then\n2. b") == (
        wp("list", f"<ol>{items('a')}</ol>", '{"ordered":true}')
        + code("x")
        + paragraph("then")
        + wp("list", f'<ol start="2">{items("b")}</ol>', '{"ordered":true,"start":2}')
    )


def test_a_footnote_becomes_a_numbered_paragraph():
    assert markup("a[^n]\n\n[^n]: b") == paragraph("a<sup>1</sup>") + paragraph("<sup>1</sup> b")


@given(st.lists(st.sampled_from(["&", "#", "91;", "amp;", "[", "<", ">", "a"])).map("".join))
def test_escaped_text_reads_the_same_and_has_no_tag_or_bracket(text):
    escaped = escape_text(text)
    assert html.unescape(escaped) == text
    assert not re.search(r"[<>\[]|&amp;#", escaped)


def inside(marker, markdown):
    margin = marker if marker == "> " else " " * len(marker)
    return marker + markdown.replace("\n", f"\n{margin}")


NESTED = st.recursive(
    st.sampled_from(["字", "## 字", "```\n字\n```", "| 字 |\n|---|\n| 字 |", "**字** `字`", "***"]),
    lambda inner: st.builds(
        inside, st.sampled_from(["> ", "- ", "1. "]), st.lists(inner, min_size=1, max_size=3).map("\n\n".join)
    ),
    max_leaves=8,
)


@given(NESTED)
def test_no_text_is_lost_however_blocks_are_nested(markdown):
    shown = LexborHTMLParser(f"<body>{markup(markdown)}").body.text()
    assert shown.count("字") == markdown.count("字")
