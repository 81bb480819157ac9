"""Outside code nothing in a draft acts, and code stays as it was written."""

import re

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from sitehub_core.drafts.harmless import make_harmless

ORDINARY = """## 估算 a < b

**注意**：见[文档](https://a.com/x_(y)?a=1&b=2 "题")、<https://a.com/b> 和 [参考][ref]，a[i] 与 {name}。[^1]

<!-- more -->

1. 第一步：`List<String>`，或 ``a ` b``

   ```html title="a.html" {1,2}
   <script>alert(`${x}`)</script>

   \t{{ y }} [gallery] {% raw %}
   ```

- [x] 完成 ~~旧的~~

> ~~~sh
> echo <a
> ~~~

| 甲 | 乙 |
|---|---|
| 一<br>二 | `a \\| <b>` |

$\\sum_{i=\\lfloor n/2 \\rfloor}^{n} \\boxed{F = m a} + dp[i-1][j]$，[下载](magnet:?xt=1)

[TOC]

    plain indented code

![图](/img/a.png)

[ref]: https://a.com/ref
[^1]: arXiv:2101.00001"""

PIECES = [
    *(
        "<script>alert(1)</script>",
        "<img src=x onerror=alert(1)>",
        "<div>",
        "<!--",
        "-->",
        "<br>",
        "<!-- more -->",
    ),
    *(
        "{{",
        "{%",
        "{#",
        "&#123;",
        "&lbrace;",
        "[gallery]",
        "[/hide]",
        "[a](",
        "[a]: ",
        "[a]",
        "javascript:a",
        "java",
    ),
    *(
        "&#115;cript:a",
        "<https://a.com/",
        "https://a.com/",
        "```",
        "~~~",
        "````",
        "\n\n",
        "\n\n",
        "\n```\n",
        "    ",
    ),
    *("\n- ", "\n1. ", "\n> ", "\n|a|b|\n|-|-|\n|", "甲", *"\n\n\n\t ``\\<>{}()[]|*#"),
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)
MARKDOWN_ELEMENTS = {"html", "head", "body", "p", "a", "img", "br", "hr", "em", "strong", "s", "code", "pre"}
MARKDOWN_ELEMENTS |= {"blockquote", "ul", "ol", "li", "table", "thead", "tbody", "tr", "th", "td"}
MARKDOWN_ELEMENTS |= {f"h{level}" for level in range(1, 7)}


def render(markdown, *, html=True):
    """The page that a renderer makes which trusts its author with any HTML and any link."""
    renderer = MarkdownIt("commonmark", {"html": html}).enable(["table", "strikethrough"])
    renderer.validateLink = lambda url: True
    return LexborHTMLParser(renderer.render(markdown))


def test_ordinary_markdown_is_left_as_it_is():
    assert make_harmless(ORDINARY) == ORDINARY


@given(TEXTS)
@settings(max_examples=1500)
@example("<div>\n```\n<script>alert(1)</script>\n```")
@example("<br>\n```\n<script>alert(1)</script>\n```")
@example("[a]\n\n[a]:\n  java&#115;cript:a")
def test_nothing_outside_code_acts(text):
    page = render(make_harmless(text))
    assert {node.tag for node in page.css("*")} <= MARKDOWN_ELEMENTS
    assert not [link.html for link in page.css("a") if link.attributes["href"].startswith("javascript:")]
    for code in page.css("code"):
        code.replace_with("code")
    for paragraph in page.css("p, li, td, th, h1"):
        assert not re.search(r"\{[{%#]", paragraph.html), paragraph.html


@pytest.mark.parametrize(
    "block",
    [
        "```\n<a>\n\n\t{{ b }}\n```",
        "```\n<a>\n    ```\n<script>\n```",
        "~~~\n<a>\n```\n~~~~~",
        "  ```js\n   <a>\n  ```",
        "```js {onclick=alert(1)}\n<a>",
        "- ```\n  <a>\n  ```\n- b",
        "> 1. ```\n>    <a>\n>    ```",
        ">```\n>  <a>\n>```",
        "- a\n\n  ```\n  <a>\nb",
        "    <a>\n      b",
        "      <a>\n    b",
        "\t<a>\n\t\tb",
        "- a\n\n      <a>\n\n- b",
        "- a\n\n\t\t<a>",
        "-     <a>",
        ">     <a>",
        "a `<b>\n<c>` d",
        "```<a> ` b``` c",
    ],
)
def test_code_in_any_form_keeps_its_text_and_its_place(block):
    def shape(markdown):
        page = render(f"{markdown}\n", html=False)
        return [(code.parent.parent.tag, code.text()) for code in page.css("code")]

    harmless = make_harmless(block)
    assert shape(harmless) == shape(block) != []
    assert "onclick" not in harmless
    fences = re.findall(r"^[ >]*(`{3,}|~{3,})", harmless, re.M)
    assert fences[:1] == fences[-1:]


@pytest.mark.parametrize(
    ("text", "harmless"),
    [
        ("<script>a</script>", "&lt;script>a&lt;/script>"),
        ("{{ a }} {% b %} {# c", "{ { a }} { % b %} { # c"),
        ("{{< figure >}}", "{ {< figure >}}"),
        ("\\{\\{ a }}", "\\{ \\{ a }}"),
        ('[gallery ids="1"] [hide]甲[/hide]', '&#91;gallery ids="1"] &#91;hide]甲&#91;/hide]'),
        ("# 甲 {onclick=alert(1)}", "# 甲 &#123;onclick=alert(1)}"),
        ("$a<b *c*{onclick=d}$", "$a< b *c*&#123;onclick=d}$"),
        ("$5 [gallery] $6", "$5 &#91;gallery] $6"),
        (
            "见https://a.com/，加`<b>`、[甲](https://a.com/)`<b>`",
            "见https://a.com/，加 `<b>`、[甲](https://a.com/)`<b>`",
        ),
        ("甲\n{::nomarkdown}", "甲\n&#123;::nomarkdown}"),
        ("[甲](data:text/html,a)", "[甲&#93;(data:text/html,a)"),
        ("[甲](https://a.com/{{b}})", "[甲](https://a.com/%7B%7Bb}})"),
        ("[a]: data:b\n[c]: /d", "[a]: #data:b\n[c]: /d"),
        ("[[Bug 1]](/a) <me@a.com>", "[&#91;Bug 1&#93;](/a) <me@a.com>"),
        ("<<< @/secret.txt", "&lt;&lt;< @/secret.txt"),
        ("@[code](secret.txt)", "&#64;[code](secret.txt)"),
    ],
)
def test_markup_that_acts_is_shown_as_text(text, harmless):
    assert make_harmless(text) == harmless


@pytest.mark.parametrize(
    "text",
    [
        "!!!\n```\n<script>\n```",
        "!!!\n`<script>`",
        "$$\n```\n$$\n<script>\n```",
        "- a\n```\n- <script>\n```",
        "1. a\n```\n1 <script>\n```",
        "- \na\n- ~~~\n  ~~~\n\t<script>",
        "``<script>`a``",
    ],
)
def test_code_that_typecho_would_misread_is_written_as_html(text):
    harmless = make_harmless(text, "typecho")
    assert "<script>" not in harmless
    assert "<script>" in "".join(code.text() for code in LexborHTMLParser(harmless).css("code"))


def test_typecho_keeps_ordinary_fences_and_gets_no_escape_that_it_would_show():
    code = "1. 甲\n\n   ```html\n   <b>\\_\n   ```\n\n```yaml\n- <a>\n```\n\n`<T>` "
    assert make_harmless(f"{code}max\\_size", "typecho") == f"{code}max&#95;size"


def test_an_images_title_gives_typecho_no_event_attribute():
    assert make_harmless('![](a.png?on1=2 "b onerror=c")', "typecho") == '![](a.png?on1=2 "b onerror&#61;c")'


def test_an_admonition_stays_one_for_mkdocs():
    text = (
        "!!! note\n\n    运行 `pip install x`，见 a[idx]。\n\n    ```sh\n    ls\n    ```\n<!--more-->\n正文"
    )
    assert make_harmless(text, "mkdocs") == text


def test_a_block_that_typecho_would_split_cannot_expose_the_next_one():
    harmless = make_harmless("- a\n```\n- b\n```\n```\n<script>\n```", "typecho")
    assert harmless == "- a\n<pre><code>- b</code></pre>\n```\n<script>\n```"
