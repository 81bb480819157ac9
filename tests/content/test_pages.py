"""A page reads as a visitor sees it: with Cloudflare's and React's scripts run, and with MathML laid out."""

import re

import pytest

from sitehub_core.content.html_parsing import parse_page
from sitehub_core.content.placeholders import PLACEHOLDER
from sitehub_core.content.rules import Rules
from sitehub_core.content.visible import visible_text

PROTECTION = "/cdn-cgi/l/email-protection"


def read(html, body_format="page"):
    return visible_text(html, body_format, Rules(), "https://a.example/").markdown


def cipher(text, key=0x5A):
    return bytes([key, *(byte ^ key for byte in text.encode())]).hex()


def protected(text, tag="a"):
    attributes = f'href="{PROTECTION}" class="__cf_email__" data-cfemail="{cipher(text)}"'
    return f"<{tag} {attributes}>[email&#160;protected]</{tag}>"


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        (f"<p>装 {protected('pear@2.1.0')} 即可", "装 pear@2.1.0 即可"),
        (f"<p><code>npm i {protected('pear@2.1.0')}</code>", "`npm i pear@2.1.0`"),
        (
            f"<pre><code>ssh {protected('张@a.example')} <b>-v</b></code></pre>",
            "```\nssh 张@a.example -v\n```",
        ),
        (f"<pre>{protected('<b>@a', 'span')}</pre>", "```\n<b>@a\n```"),
        (
            f'<a href="{PROTECTION}#{cipher("me@a.example", 7)}">{protected("me@a.example", "span")}</a>',
            "[me@a.example](mailto:me@a.example)",
        ),
        (f'<a href="{PROTECTION}#{cipher("me@a.example")}">写信</a>', "[写信](mailto:me@a.example)"),
        ('<span data-cfemail="5az">甲</span><span data-cfemail>乙</span>', "甲乙"),
    ],
)
def test_text_that_cloudflare_took_for_an_email_address_is_restored(html, markdown):
    assert read(html) == markdown
    assert read(parse_page(html).html) == markdown


def suspended(number, fallback="加载中…"):
    return f'<!--$?--><template id="B:{number}"></template>{fallback}<!--/$-->'


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        ('<div hidden id="S:0"><p>正文</p></div><div hidden id="S:x">藏</div><p hidden>藏', "正文"),
        (f'<main>{suspended(0)}<p>后</p></main><div hidden id="S:0"><p>正文<p hidden>藏</div>', "正文\n\n后"),
        (f'{suspended("a", suspended(1) + "等")}丙<div hidden id="S:a">甲</div>', "甲丙"),
        (
            f'{suspended(0)}丁<div hidden id="S:0">甲{suspended(1)}丙</div><div hidden id="S:1">乙</div>',
            "甲乙丙丁",
        ),
        (
            f'{suspended(0)}丙<div hidden id="S:1">乙</div><div hidden id="S:0">甲{suspended(1)}</div>',
            "甲乙丙",
        ),
        ('<template id="B:0"></template>乙<div hidden id="S:0">甲</div>', "甲乙"),
        ('<template id="app-P:2"></template>乙<div hidden id="app-S:2">甲</div>', "甲乙"),
        (
            f"<table><tr><th>甲</tr>{suspended(0, '<tr><td>等</tr>')}</table>"
            '<table hidden><tbody id="S:0"><tr><td>乙</table>',
            "| 甲 |\n| --- |\n| 乙 |",
        ),
        (f'<div hidden id="S:0">甲{suspended(0)}</div>', "甲"),
        (f'<div hidden>{suspended(0)}</div><div hidden id="S:0">藏</div>甲', "甲"),
    ],
)
def test_content_that_react_streams_takes_the_place_of_its_fallback(html, markdown):
    assert read(html) == markdown
    assert read(parse_page(f"<body>{html}").html) == markdown


def test_a_hidden_element_in_a_stored_body_is_not_streamed_content():
    assert read('<p>甲</p><div hidden id="S:0">藏</div>', "html") == "甲"


def mathml(outline):
    """Expand `mfrac[1 x]` to `<mfrac><mn>1</mn><mi>x</mi></mfrac>`."""
    html = []
    open_tags = []
    for token in re.findall(r"\w+\[|\]|[^\s\]]+", outline):
        if token.endswith("["):
            open_tags.append(token[:-1])
            html.append(f"<{token[:-1]}>")
        elif token == "]":
            html.append(f"</{open_tags.pop()}>")
        else:
            tag = "mn" if token.isdigit() else "mi" if token.isalpha() else "mo"
            html.append(f"<{tag}>{token}</{tag}>")
    return "<math>\n  {}\n</math>".format("\n  ".join(html))


@pytest.mark.parametrize(
    ("outline", "text"),
    [
        ("mfrac[1 2]", "1/2"),
        ("1 mfrac[1 2]", "1 1/2"),
        ("mrow[mfrac[1 2]] x + mfrac[1 3]", "(1/2)x+1/3"),
        ("mfrac[mrow[a + b] mrow[2 a]]", "(a+b)/(2a)"),
        ("mfrac[1 mrow[a b]]", "1/(ab)"),
        ("mfrac[mfrac[1 2] mfrac[3 4]]", "(1/2)/(3/4)"),
        ("mfrac[mrow[( a ) ( b )] mrow[( c + d )]]", "((a)(b))/(c+d)"),
        ("mfrac[msup[x 2] msqrt[2]]", "x^2/√2"),
        ("msup[10 6]", "10^6"),
        ("msup[x 2] y", "x^2 y"),
        ("msup[e mrow[- x]]", "e^(-x)"),
        ("msup[mfrac[1 2] n]", "(1/2)^n"),
        ("msup[f ′]", "f′"),
        ("msub[a mrow[n + 1]]", "a_(n+1)"),
        ("munderover[∑ mrow[i = 1] n] msubsup[x i 2]", "∑_(i=1)^n x_i^2"),
        ("msqrt[x + 1]", "√(x+1)"),
        ("mroot[x 3]", "x^(1/3)"),
        ("mfenced[mtable[mtr[mtd[1] mtd[2]] mtr[mtd[3] mtd[4]]]]", "(1, 2; 3, 4)"),
        ("sin &#x2061; x", "sin x"),
        ("semantics[mfrac[1 2] annotation[half]]", "1/2"),
        ("mfrac[1]", "1"),
        ("mrow[" * 500 + "1" + "]" * 500, "1"),
    ],
    ids=lambda value: value[:40],
)
def test_mathml_without_tex_is_written_on_one_line(outline, text):
    assert read(f"<p>得 {mathml(outline)} 个").replace("\\", "") == f"得 {text} 个"


def test_mathml_is_read_once_inside_katex_and_also_inside_markdown():
    half = "<math><mfrac><mn>1</mn><mn>2</mn></mfrac></math>"
    katex = f'<span class="katex"><span class="katex-mathml">{half}</span><span class="katex-html">21</span></span>'
    assert read(katex) == "1/2"
    assert read(f"得 {half} 个，写作 `{half}`", "markdown") == f"得 1/2 个，写作 `{half}`"


@pytest.mark.parametrize("piece", ["<div>", "<b>", "<ul><li>", "<table><tr><td>"])
def test_a_stored_body_that_nests_too_deep_is_flattened(piece):
    assert "甲" in read(piece * 5000 + "甲", "html")


@pytest.mark.parametrize("piece", ["<dd><li>", "<span><div></span>", "<div hidden>"])
def test_a_stored_body_that_cannot_be_flattened_is_withheld(piece):
    assert read(piece * 5000 + "甲", "html") == PLACEHOLDER
