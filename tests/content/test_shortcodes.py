"""What `visible_text` withholds from a body that plugins may act on."""

from dataclasses import replace

import pytest

from sitehub_core.content.markdown_blocks import plain_text
from sitehub_core.content.placeholders import PLACEHOLDER
from sitehub_core.content.rules import Rules
from sitehub_core.content.visible import visible_text
from sitehub_core.model.items import Withheld

STORED = Rules(has_plugins=True)
in_each_format = pytest.mark.parametrize("body_format", ["auto", "markdown", "html"])


def served(body, body_format="markdown", **rules):
    return visible_text(body, body_format, replace(STORED, **rules), "").markdown


def summary_of(body, summary):
    return plain_text(visible_text(summary, "auto", STORED, excerpt_of=body).markdown)


@in_each_format
@pytest.mark.parametrize(
    "hidden",
    [
        '[passster password="藏"]藏[/passster]',
        '[passster password="藏" area="7"]',
        "[lock pwd=藏]",
        "[Restrict]藏[/RESTRICT ]",
        "[回复可见]藏[/回复可见]",
        "[a.b-c_d]藏[/a.b-c_d]",
        "\\[my\\_lock\\]藏\\[/my\\_lock\\]",
        "[lock](藏)[/lock]",
        "{lock}藏{/lock}",
        "【隐藏】藏【/隐藏】",
        "{% lock 藏 %}藏{% endlock %}",
        '{{< lock "藏" >}}藏{{< /lock >}}',
        "[a]藏[z]藏[/a]藏[/z]",
        "[a]藏[a]藏[/a]",
        "[a]藏[/a]藏[/a]",
        "[lock]藏[tab]藏[/tab]藏[/lock]",
        "[su_members]藏[/su_members]",
        '[vc_row disable_element="yes"]藏[/vc_row]',
        '[et_pb_text user_roles="editor"]藏[/et_pb_text]',
        '[fusion_builder_container status="draft"]藏[/fusion_builder_container]',
        "<!--wechatfans start-->藏<!--wechatfans end-->",
        "<!-- BEGIN paid -->藏<!-- END paid -->",
        "<!-- paid_start price=5 -->藏<!-- paid_end -->",
        "<!-- 付费内容开始 -->藏<!-- 付费内容结束 -->",
        "<!--paidstart-->藏<!--paidend-->",
        "<!--friend-->藏<!--/friend-->",
        "<!-- vip start -->藏<!-- end -->",
        "<!-- vip start -->藏<!-- backend -->藏<!-- end -->",
        "<!-- start vip level 3 -->藏<!-- end vip -->",
        "<!-- vip start here -->藏<!-- vip ends here -->",
        "<!-- member content start -->藏<!-- member_content end -->",
        "<!-- vip start: ask the front end team -->藏<!-- vip end -->",
        "<!-- front-end start -->藏<!-- front-end end -->",
        '[toggle vip="1"]藏[/toggle]',
        '[expand level="vip"]藏[/expand]',
        '[et_pb_text disabled_on="on|on|on"]藏[/et_pb_text]',
        "<!--paid-->藏<!--/paid-->",
        '<!--kg-gated-block:begin nonMember:false memberSegment:"x" -->藏<!--kg-gated-block:end-->',
        '<!-- wp:acme/lock {"pw":"藏"} -->藏<!-- /wp:acme/lock -->',
        "<!-- wp:jetpack/premium-content -->藏<!-- /wp:jetpack/premium-content -->",
        '<!-- wp:group {"blockVisibility":{"hideBlock":true}} --><!-- wp:group -->藏<!-- /wp:group -->藏<!-- /wp:group -->',  # noqa: E501
    ],
)
def test_what_is_not_known_to_be_public_gives_way_to_the_placeholder(hidden, body_format):
    assert served(f"甲{hidden}乙", body_format) == f"甲{PLACEHOLDER}乙"


@in_each_format
@pytest.mark.parametrize(
    "shown",
    [
        '[caption id="1"]文[/caption]',
        "[b][color=red]文[/color][/b]",
        "[url=https://a.example/?login=1&access=2]文[/url]",
        '[tabs][tab title="一"]文[/tab][/tabs]',
        "[vc_row][vc_column][vc_column_text]文[/vc_column_text][/vc_column][/vc_row]",
        '[et_pb_section disabled_on="off|off|off"][et_pb_text]文[/et_pb_text][/et_pb_section]',
        "{% raw %}{% if a %}文{% endif %}{% endraw %}",
        '<!-- wp:group {"lock":{"move":true}} -->文<!-- /wp:group -->',
        "<!-- wp:kadence/rowlayout -->文<!-- /wp:kadence/rowlayout -->",
        "<!-- wp:core-embed/youtube -->文<!-- /wp:core-embed/youtube -->",
        "[main id=3] 文",
        "<!--StartFragment-->文<!--EndFragment-->",
        "<!--kg-card-begin: html-->文<!--kg-card-end: html-->",
        "<!-- toc -->文<!-- tocstop -->",
        "<!-- frontend -->文<!-- backend -->",
        "<!-- wp:acme/map /-->文",
        "<!-- TOC -->文<!-- /TOC -->",
        "a[i] [mysqld] [hide] 文",
        "[docs](https://a.example/) 文 [/docs](https://a.example/docs)",
        "[usr] 文 [/usr/local]",
    ],
)
def test_known_formatting_and_mere_brackets_keep_their_text(shown, body_format):
    visible = visible_text(f"甲{shown}乙", body_format, STORED)
    assert ("文" in visible.markdown, visible.withheld) == (True, [])


def test_a_page_builder_leaves_its_text_and_titles_alone():
    assert served('[vc_row css="x"][vc_tta_section title="安装"]文[/vc_tta_section][/vc_row]') == "安装\n\n文"


@pytest.mark.parametrize(
    "opening", ["<!-- wp:acme/lock -->", "<!-- wp:jetpack/paywall /-->", "<!--members-only-->"]
)
def test_an_open_block_of_a_plugin_and_a_paywall_run_to_the_end(opening):
    assert served(f"甲{opening}藏", "html") == f"甲{PLACEHOLDER}"


def test_a_shown_name_keeps_its_text_and_loses_its_attributes():
    body = '[note key="藏"]甲[/note]<!-- wp:acme/box -->乙<!-- /wp:acme/box --><!--ad start-->丙<!--ad end-->'
    assert served(f"文{body}", shown=frozenset({"note", "acme/box", "ad"})) == "文甲乙丙"


@pytest.mark.parametrize(
    ("body", "rules"),
    [
        ("[note]藏[/note]", {"hidden": frozenset({"note"})}),
        ("[quote]藏[/quote]", {"hidden": frozenset({"quote"})}),
        ("[note][vip]藏[/vip][/note]", {}),
        ("[vip][note]藏[/note][/vip]", {}),
        ("[note][vip]藏[/note]藏[/vip]", {}),
        ("[vi[note][/note]p]藏[/vip]", {}),
    ],
)
def test_hidden_beats_shown(body, rules):
    assert served(body, shown=frozenset({"note"}), **rules) == PLACEHOLDER


@pytest.mark.parametrize(
    "code",
    [
        "```\n[vip]例[/vip]\n<!--a start-->例<!--a end-->\n[caption]例[/caption]\n```",
        "用 `[vip]` 和 `[/vip]` 包住",
        "文\n\n    [lock]例[/lock]",
        "[code][vip]例[/vip][/code]",
        "[php]$a[key] = '[/key]';[/php]",
        "<pre>[vip]例[/vip]</pre>",
        "[vip] 这样写：\n\n```\n[vip]例[/vip]\n```",
    ],
)
def test_code_is_never_touched(code):
    assert served(code) == code


def test_code_in_html_is_never_touched():
    assert served("<p><code>[vip]例[/vip]</code></p>", "html") == "`[vip]例[/vip]`"


@pytest.mark.parametrize(
    "body",
    [
        "[lock]\n```\n藏\n[/lock]",
        "it`s [lock]藏`藏[/lock]",
        "[lock]`[/lock]`藏[/lock]",
        "[a]\n```\n[/a]\n[z]藏[/z]",
        "[lock](注)藏[/lock](注)",
        "[lock](https://a.example/)藏[/lock](https://b.example/)",
        "`<pre>` [lock]藏[/lock] `</pre>`",
        "[lock][code]藏[/lock][/code]",
        "文\n\n    [hide]藏[/hide]",
        "[text][vip]藏[/vip][/text]",
        "> " * 101 + "`[lock]藏[/lock]`",
        "::: hide\n藏\n:::",
    ],
)
def test_what_only_looks_like_code_hides_nothing_from_the_rule(body):
    assert "藏" not in served(body)


def test_where_plugins_run_in_code_too_those_known_to_hide_still_do():
    body = "<pre>口令 [reply]藏[/reply] [lock]例[/lock]</pre>"
    expected = f"```\n口令 {PLACEHOLDER} [lock]例[/lock]\n```"
    assert served(body, "html", runs_shortcodes_in_code=True) == expected


def test_a_locking_shortcode_withholds_the_whole_body():
    assert served("藏[password]藏[/password]藏", locking=frozenset({"password"})) == PLACEHOLDER


def test_only_a_preview_is_served_and_not_what_it_hides():
    body = "藏[free]甲[hide]藏[/hide]乙[/free]藏[hide][free]藏[/free][/hide][free]丙[/free]藏"
    assert plain_text(served(body, preview="free")).replace(" ", "") == "甲乙丙"
    assert served("藏", preview="free") == PLACEHOLDER
    assert served("[free]甲[/free]藏[/free][free=1]藏[/free]", preview="free") == f"甲{PLACEHOLDER}"


def test_each_withheld_name_is_given_with_whether_a_setting_would_let_it_in():
    rules = replace(STORED, hidden=frozenset({"tab"}))
    visible = visible_text("[a][z]藏[/z][/a] [a]藏[/a] [tab]藏[/tab]", "markdown", rules)
    unknown = [Withheld(name, is_unknown=True) for name in "aaz"]
    assert sorted(visible.withheld) == sorted([*unknown, Withheld("tab")])


def test_the_placeholder_makes_no_link_and_is_not_searched():
    markdown = served("[vip]藏[/vip](见附件)")
    assert (markdown, plain_text(markdown)) == (f"{PLACEHOLDER} (见附件)", "(见附件)")


@pytest.mark.parametrize(
    ("summary", "expected"),
    [
        ("开头[lock key=1]内部口", "开头"),
        ("开头[lock key=", "开头"),
        ("开头 内部口径不外传", ""),
        ("口令 x7k9", ""),
        ("结尾 编辑的备注", ""),
        ("作者自己写的摘要", "作者自己写的摘要"),
    ],
)
def test_a_summary_gives_nothing_that_its_body_hides(summary, expected):
    body = "开头[lock key=1]内部口径不外传[/lock]口令[pw]x7k9[/pw]结尾<!-- 编辑的备注 -->"
    assert summary_of(body, summary) == expected


@pytest.mark.parametrize(
    "piece",
    ["[a]", "[/a]", "[a][/a]", "[a ", "{a", "{% a %}", "<!--", "<!--a start-->", "<!-- wp:a/b -->", "[code]"],
)
def test_a_flood_of_tags_is_read_to_its_end(piece):
    assert "藏" not in served("[lock]藏[/lock]" + piece * 20_000 + "[/z][lock]藏[/lock]")


def test_a_file_has_no_plugins():
    assert visible_text("[vip]文[/vip]", "markdown", Rules()).markdown == "[vip]文[/vip]"


@pytest.mark.parametrize(
    ("body", "summary"),
    [
        ("pub [gate]The Door Code Is 4821[/gate]", "the door code is 4821"),
        ("pub [gate]4821 opens the side door[/gate]", "pub 4821 opens…"),
        (
            "<p>pub</p>[gate]<p>a&amp;b&nbsp;Tom&rsquo;s&nbsp;code&nbsp;4821</p>[/gate]",
            "pub a&b Tom’s code 4821",
        ),
        ("公开 [vip]提取码 ab12[/vip]", "公开 提取码 ab…"),
    ],
)
def test_a_summary_that_is_respelt_or_cut_short_still_counts_as_quoting(body, summary):
    assert summary_of(body, summary) == ""
