import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitehub_blog import BlogSettings
from sitehub_core import html_to_markdown
from sitehub_core.content.formats import converter_for
from sitehub_core.content.markdown_blocks import plain_text
from sitehub_core.content.visible import visible_text

BLOG = BlogSettings(dsn="sqlite:///blog.db")


def served(body, settings=BLOG):
    return visible_text(body, settings.effective_body_format, settings.rules).markdown


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        ("<!-- wp:heading -->\n<h2>甲</h2>\n<!-- /wp:heading -->\n\n<p>乙</p>", "## 甲\n\n乙"),
        ("<p>甲<script>x()</script><style>a{}</style><span hidden>藏</span></p>", "甲"),
        (
            "甲\n\n<b>乙</b>\n\n<b>丙</b>\n<h3>丁</h3>\n    戊\n\n    己",
            "甲\n\n**乙**\n\n**丙**\n\n### 丁\n\n戊\n\n己",
        ),
        (
            '<pre><code class="language-py">a &lt; b<br>```\n\n\n_c</code></pre>',
            "````py\na < b\n```\n\n\n_c\n````",
        ),
        ('<p><a href="javascript:x()">点</a><img src="data:image/png;base64,AA"></p>', "点"),
        ('<img src="data:," data-src="https://a.example/a.png" alt="图">', "![图](https://a.example/a.png)"),
        ("<ul><li>甲<li>乙<li>丙</ul>", "- 甲\n- 乙\n- 丙"),
        ("<table><tr><td>a</td></tr><tr><td>1</td></tr></table>", "| a |\n| --- |\n| 1 |"),
        ("<p>max_len &amp; 99%</p>", "max_len & 99%"),
        ("<p>甲<![if x]>乙<![endif]></p>", "甲乙"),
    ],
)
def test_html_becomes_clean_markdown(html, markdown):
    assert served(html) == markdown
    assert html_to_markdown(html) == markdown


@pytest.mark.parametrize(
    "text", ["<script>x</script>", "# 不是标题", "__init__ a*b*c `d`", "[a](b) &amp; \\*"]
)
def test_text_that_looks_like_markup_stays_text(text):
    escaped = text.replace("&", "&amp;").replace("<", "&lt;")
    assert plain_text(html_to_markdown(f"<p>{escaped}</p>")) == text


@pytest.mark.parametrize(
    "body",
    [
        "怎样让 <div> 居中？",
        "<div> 和 <span> 的区别",
        "List<String> 与 <ruby>池<rt>pool</rt></ruby>",
        '<p align="center"><img src="a.png"></p>\n\n# 标题\n\n正文',
        "<!-- TOC -->\n\n- 甲\n- 乙",
        "见 <https://a.example>\n\n```html\n<p>甲</p>\n```",
        "<div>\n\n## 标题\n\n<p>甲</p></div>",
        "写成 `<p>甲</p>` 即可",
        "例如：\n\n    <p>甲</p>",
        "为什么 <br> 不换行？",
        "**注意**：甲<br>乙",
        "见[文档](https://a.example)<br>甲<br>乙<script src='a.js'></script>",
        "为什么 <div> 不居中？<b>急</b>\n\n- 甲\n  - 乙",
        "1. 甲\n\n     ```html\n     <script>x()</script>\n     ```",
        "`<p>甲</p>\n<p>乙</p>`",
        "用 List<String> 就<b>好</b>",
        "写成 `<script>x()</script>` 即可",
        "if (failed) {\n  return <div>出错</div>;\n}",
        '如图\n\n<img src="a.png" width="80%">',
        "用 List<String> 就<b>好</b>，<b>很好</b><br>真的",
        "见<https://a.example><br><b>甲</b>",
        "# 标题\n甲<br>乙<br>丙",
        "甲 | 乙\n-|-\n<b>1</b> | 2<br>3",
        "代码写在<script>和</script>之间",
        "**甲**\n\n<style>a{}</style>",
        "<details><summary><b>甲</b></summary>\n\n**乙**\n\n</details>",
        "要<b>这样</b>写：\n\n    a = 1",
    ],
)
def test_markdown_with_some_html_is_not_html(body):
    assert converter_for(body, "auto").is_markdown


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        ("甲<script>x()</script>", "甲"),
        ("<h2>甲</h2> <script>x</script>", "## 甲"),
        ("<p>甲</p>a <b", "甲\n\na \\<b"),
        ("甲<br>乙", "甲  \n乙"),
        ("<i>甲</i>乙", "*甲*乙"),
        ("甲<div>乙</div>", "甲\n\n乙"),
        ('甲\n\n见 <a href="/b">乙</a>', "甲\n\n见 [乙](/b)"),
        ("<strong>步骤</strong>\n\n1. 甲\n2. 乙\n\n- 丙", "**步骤**\n\n1. 甲\n2. 乙\n\n- 丙"),
        ("取 a[0][1] 的 2**8 倍，<em>甲</em>", "取 a[0][1] 的 2\\*\\*8 倍，*甲*"),
        ("<p>甲</p>\n# yum update\n<p>乙</p>", "甲\n\n\\# yum update\n\n乙"),
        ("<p>甲</p>\n\n    <p>乙</p>", "甲\n\n乙"),
    ],
)
def test_html_is_known_whatever_it_starts_with_and_whatever_was_typed_in_it(html, markdown):
    assert served(html) == markdown
    assert html_to_markdown(html) == markdown


def test_deep_nesting_keeps_the_text():
    assert html_to_markdown("<div>" * 3000 + "甲<script>x()</script>") == "甲"


@given(
    st.lists(
        st.sampled_from(
            [
                "<p>",
                "</p>",
                "<li>",
                "<pre>",
                "<td>",
                "<tr>",
                "<![",
                "<!--",
                "<ol start=²>",
                "<a",
                ">",
                "&#",
                "甲",
                "\n\n",
                "</body>",
            ]
        )
    )
)
def test_no_tag_soup_lets_a_script_through(pieces):
    html = "<script>secret()</script>" + "".join(pieces)
    assert "secret" not in html_to_markdown(html)


@pytest.mark.parametrize(
    "hidden",
    [
        '<div style="display:none"><p>藏</p></div>',
        '<span style="color: red; DISPLAY : None !important">藏</span>',
        '<p style="display:none">藏',
    ],
)
def test_text_that_a_style_hides_is_left_out(hidden):
    assert html_to_markdown(f'{hidden}<p style="display:block; --display:none">甲') == "甲"


@pytest.mark.parametrize(
    "attributes", ['style="visibility: hidden"', 'class="tab-pane" style="display:none"']
)
def test_text_that_a_script_shows_is_kept(attributes):
    assert html_to_markdown(f"<div {attributes}><p>甲</p></div>") == "甲"


@pytest.mark.parametrize(
    ("cell", "written"),
    [("a|b", "a\\|b"), ("<code>a || b</code>", "`a \\|\\| b`"), ("<pre>ls | wc</pre>", "`ls \\| wc`")],
)
def test_a_cell_stays_one_cell(cell, written):
    html = f"<table><tr><th>甲|乙</th><th>丙</th></tr><tr><td>1</td><td>{cell}</td></tr></table>"
    assert html_to_markdown(html) == f"| 甲\\|乙 | 丙 |\n| --- | --- |\n| 1 | {written} |"


def test_a_table_that_holds_blocks_gives_way_to_them():
    html = "<table><tr><td>甲</td><td><pre>a\nb</pre><table><tr><td>乙</td></tr></table></td></tr></table>"
    assert html_to_markdown(html) == "甲\n\n```\na\nb\n```\n\n| 乙 |\n| --- |"


HIGHLIGHTED = {
    "Hexo": '<figure class="highlight py"><table><tr><td class="gutter"><pre><span class="line">1</span><br>'
    '<span class="line">2</span><br></pre></td><td class="code"><pre><span class="line">if a | b:</span><br>'
    '<span class="line">  c</span><br></pre></td></tr></table></figure>',
    "Hugo": '<table class="lntable"><tr><td><pre><code>1\n2\n</code></pre></td>'
    '<td><pre><code class="language-py">if a | b:\n  c\n</code></pre></td></tr></table>',
    "Rouge": '<div class="language-py"><pre><code><table class="rouge-table"><tbody><tr><td><pre>1\n2\n</pre></td>'
    "<td><pre>if a | b:\n  c\n</pre></td></tr></tbody></table></code></pre></div>",
    "SyntaxHighlighter": '<div class="syntaxhighlighter py"><table><tr><td class="gutter"><div>1</div><div>2</div></td>'
    '<td class="code"><div>\n<div><code>if </code><code>a | b:</code></div>\n'
    "<div><code>&nbsp;&nbsp;</code><code>c</code></div></div></td></tr></table></div>",
    "highlight.js": '<pre><code class="language-py"><table><tr><td data-line-number="1"></td><td>if a | b:</td></tr>'
    '<tr><td data-line-number="2"></td><td>  c</td></tr></table></code></pre>',
    "Pygments": '<pre class="lang-py"><span class="linenos">1</span>if a | b:\n<span class="linenos">2</span>  c</pre>',
    "CSDN": '<pre><code class="language-py">if a | b:\n  c</code><ul class="pre-numbering"><li>1<li>2</ul></pre>',
}


@pytest.mark.parametrize("html", HIGHLIGHTED.values(), ids=HIGHLIGHTED)
def test_highlighted_code_is_a_fence_without_line_numbers(html):
    assert html_to_markdown(html) == "```py\nif a | b:\n  c\n```"


def test_a_table_of_numbered_rows_is_still_a_table():
    html = "<table><tr><td>1</td><td><code>a</code></td></tr><tr><td>2</td><td>b</td></tr></table>"
    assert html_to_markdown(html) == "| 1 | `a` |\n| --- | --- |\n| 2 | b |"


@pytest.mark.parametrize("preset", ["", "wordpress"])
@pytest.mark.parametrize(
    "shortcode",
    [
        '[code lang="php"]\n## a\n\n  <b>[video]\n[/code]',
        "[sourcecode language='php' gutter=false]## a\n\n  &lt;b&gt;[video][/sourcecode]",
        "<pre>[PHP]## a\n\n  &lt;b&gt;[video][/PHP]</pre>",
        "<p>[code lang=php]<br />\n## a</p>\n<p>  &lt;b&gt;[video]<br />\n[/code]</p>",
    ],
)
def test_a_code_shortcode_becomes_a_fence(shortcode, preset):
    settings = BlogSettings(dsn="mysql://reader@127.0.0.1/blog", preset=preset)
    assert served(f"甲\n{shortcode}\n乙", settings) == "甲\n\n```php\n## a\n\n  <b>[video]\n```\n\n乙"


@pytest.mark.parametrize(
    ("body", "markdown"),
    [
        ("<p>写 <code>[code]a[/code]</code>，取 a[c]</p>", "写 `[code]a[/code]`，取 a[c]"),
        ("取 a[c] 或 [c] 时[c]b[c][/c]", "取 a[c] 或 [c] 时\n\n```c\nb[c]\n```"),
        ("写 `[code]a[/code]`", "写 `[code]a[/code]`"),
        ("## 甲\n\n[code]a[/code]", "## 甲\n\n[code]a[/code]"),
        ('[caption id="1"]<img src="a.png"> <b>图</b>[/caption]', "![](a.png) **图**"),
    ],
)
def test_shortcodes_are_expanded_only_in_the_prose_of_an_html_body(body, markdown):
    assert served(body) == markdown


LINES = {
    "code": '<pre class="lang-py"><code>if a:</code><code></code><code>  1</code></pre>',
    "li": '<pre class="lang-py"><ol class="linenums"><li>if a:</li>\n<li></li>\n<li>  1</li></ol></pre>',
    "div": '<pre class="lang-py"><div>if a:</div>\n  <div><br></div>\n  <div>  1</div></pre>',
    "block span": '<pre data-lang="py"><span style="display:block">if a:</span>'
    '<span style="display:block"></span><span style="display:block">  1</span></pre>',
    "Hexo": '<figure class="highlight py"><div class="highlight-tools"><div>PY</div></div><table><tr><td>'
    '<pre><span class="line">if a:</span><br><span class="line"></span><br><span class="line">  1</span><br>'
    "</pre></td></tr></table></figure>",
    "Shiki": '<div class="language-py"><button class="copy">Copy</button><span class="lang">py</span><pre><code>'
    '<span class="line">if a:</span>\n<span class="line"></span>\n<span class="line">  1</span></code></pre>'
    '<div class="line-numbers-wrapper"><span>1</span><br><span>2</span></div></div>',
    "Chroma": '<pre><code data-lang="py"><span class="line"><span class="ln">1</span><span>if a:\n</span></span>'
    '<span class="line"><span class="ln">2</span><span>\n</span></span>'
    '<span class="line"><span class="ln">3</span><span>  1\n</span></span></code></pre>',
    "Docusaurus": '<pre class="language-py"><code><span class="token-line">if a:<br></span>'
    '<span class="token-line"><span>\n</span><br></span><span class="token-line">  1<br></span></code></pre>',
    "CSDN": '<pre><code class="language-py"><ol>'
    + "".join(
        '<li><div class="hljs-ln-numbers"><div data-line-number="1"></div></div>'
        f'<div class="hljs-ln-code"><div class="hljs-ln-line">{line}</div></div></li>'
        for line in ("if a:", "", "  1")
    )
    + "</ol></code></pre>",
}


@pytest.mark.parametrize("html", LINES.values(), ids=LINES)
@pytest.mark.parametrize(
    ("around", "markdown"),
    [
        ("{}", "```py\nif a:\n\n  1\n```"),
        ("<ul><li>甲{}</li></ul>", "- 甲\n\n  ```py\n  if a:\n\n    1\n  ```"),
        ("<blockquote>{}</blockquote>", "> ```py\n> if a:\n>\n>   1\n> ```"),
        ("<details><summary>甲</summary>{}</details>", "甲\n\n```py\nif a:\n\n  1\n```"),
        ('<div role="tabpanel" hidden>{}</div>', "```py\nif a:\n\n  1\n```"),
    ],
)
def test_code_comes_out_line_by_line_wherever_it_is(html, around, markdown):
    assert html_to_markdown(around.format(html)) == markdown


KATEX = (
    '<span class="katex"><span class="katex-mathml"><math><semantics><mi>a</mi>'
    '<annotation encoding="application/x-tex">a_1 * b &lt; c</annotation></semantics></math></span>'
    '<span class="katex-html" aria-hidden="true">a1∗b</span></span>'
)


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        ("10<sup>6</sup> 2<sup>n+1</sup> 1<sup>st</sup> H<sub>2</sub>O", "10^6 2^(n+1) 1st H2O"),
        ("<strike>30</strike>19", "~~30~~19"),
        ('<span style="text-decoration: line-through">30</span>19', "~~30~~19"),
        (KATEX, "$a_1 * b < c$"),
        ('<span class="MathJax_Preview">ab</span><script type="math/tex">a*b</script>', "$a*b$"),
        ('<script type="math/tex; mode=display">\\{a\\}</script>', "$$\\{a\\}$$"),
        ("<p>$$a * b \\\\ _c$$ 与 \\(a*b\\) *</p>", "$$a * b \\\\ _c$$ 与 \\(a*b\\) \\*"),
        ("<dl><dt>tea</dt><dd>milk</dd></dl>", "tea\n\nmilk"),
        ("<label>tea</label><label>milk</label>", "tea milk"),
        ('<iframe src="//v.example/1"></iframe>', "[iframe](https://v.example/1)"),
        ("<strong>甲</strong><b>乙<b>丙</b></b>", "**甲乙丙**"),
        ("<ruby>魑<rp>(</rp><rt>chī</rt>魅<rt>mèi</rt></ruby>", "魑魅(chī mèi)"),
        ('<img alt="图" src="data:image/png;base64,AA">', "![图](embedded-image)"),
        ('<img src="/wait.gif" data-lazy-src="a b.png">', "![](https://a.example/p/a%20b.png)"),
        ('<h2>甲\U000f0001<a href="#a">¶</a><a href="#a"><i></i></a></h2>', "## 甲\U000f0001"),
        ('<h2><a href="#a">#\U000f0001</a> 甲</h2>', "## \U000f0001 甲"),
        ('<h2><a href="/p/#a">1. 甲</a></h2>', "## 1. 甲"),
        ('<h2><a href="/q#a">甲</a></h2>', "## [甲](https://a.example/q#a)"),
        (
            '<table><caption>题</caption><colgroup><col></colgroup><tfoot><tr><td colspan="2">计</td><td>3</td>'
            '</tr></tfoot><tr><th>甲</th><th>乙</th></tr><tr><td rowspan="2">a</td><td>b</td><td>1</td></tr>'
            '<tr><td><img src="/c.png"></td><td>2</td></tr></table>',
            "题\n\n| 甲 | 乙 |  |\n| --- | --- | --- |\n| a | b | 1 |\n"
            "| a | ![](https://a.example/c.png) | 2 |\n| 计 |  | 3 |",
        ),
    ],
)
def test_html_reads_as_its_author_meant(html, markdown):
    assert html_to_markdown(html, "https://a.example/p/") == markdown


def test_what_is_hidden_stays_hidden_past_any_depth():
    assert html_to_markdown("<div>" * 9000 + "<div hidden><div>藏</div>藏</div>甲") == "甲"


def test_a_long_list_keeps_every_number():
    assert html_to_markdown("<ol>" + "<li>甲" * 8000).splitlines() == [f"{n}. 甲" for n in range(1, 8001)]
