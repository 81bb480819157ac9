"""`doctor --visit` on a real WordPress, with a plugin whose shortcodes the hub has never heard of."""

import pytest

from tests.support.wordpress import WordPress

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]

PLUGIN = """<?php
add_shortcode('inner_circle', fn($options, $text) => is_user_logged_in() ? $text : '<i>请先登录</i>');
add_shortcode('fold', fn($options, $text) => "<details><summary>展开</summary>$text</details>");
add_shortcode('player', fn($options, $id) => "<iframe src='/player/$id'></iframe>");
add_shortcode('latex', fn() => '<img src="/formula.png">');
add_action('template_redirect', function () {
    if (is_single() && get_the_title() === '已下架') {
        status_header(410);
        exit;
    }
});
"""
HONEST = {
    "排版": '他说 "don\'t do it" -- 真的... 屏幕是 1920x1080 的 :-D 我用 Wordpress 写作 :smile: 很多年了 🎉',
    "代码": '<pre><code>if (a &lt; b &amp;&amp; c[0]) {\n  print("连接池已经用完");\n}</code></pre>',
    "折叠": '先看结论。\n\n[fold title="点击查看推导过程"]这一段折叠起来，但人人都能展开。[/fold]',
    "分页": "第一页讲连接池的上限。<!--nextpage-->第二页讲空闲连接回收。<!--nextpage-->第三页讲监控和告警。",
    "图片": '[caption width="9"]<img src="/a.png" alt="一张只有替代文字的架构图"> 图一：整体结构[/caption]',
    "播放器": "请看下面的演示视频。\n\n[player]BV1GJ411x7h7[/player]",
    "公式": r"勾股定理写作 [latex]\alpha^2 + \beta^2 = \gamma^2[/latex]，人人都学过。",
    "常见的隐藏": "公开的部分在这里。[hide]这一段本来就不会提供。[/hide]",
}
HIDING = {
    "整段": "公开的开头在这里。\n\n[inner_circle]内部价格是每年九百九十元。[/inner_circle]\n\n公开的结尾。",
    "提取码": "网盘的提取码是 [inner_circle]x7k9[/inner_circle]，请勿外传。",
    "第二页": "第一页没有秘密。<!--nextpage-->第二页才有：[inner_circle]后台入口在八号门[/inner_circle]",
}


def test_hidden_text_and_a_dead_link_are_named_and_nothing_else_is(command, configure, mysql):
    with WordPress(mysql.create_database(), PLUGIN) as blog:
        ids = blog.publish(HONEST | HIDING | {"已下架": "这篇文章被插件下架了。"})
        table = {"preset": "wordpress", "dsn": blog.database.reader_dsn}
        configure({"blog": table})
        done = command("doctor", "--visit", "--json")
        visit = done.json["sites"]["blog"]["visit"]
        assert {finding["id"]: finding["problem"] for finding in visit["findings"]} == {
            **{ids[title]: "hidden_text" for title in HIDING},
            ids["已下架"]: "dead_link",
        }
        assert (done.status, visit["opened"]) == (1, len(ids))
        assert 'add \\"inner_circle\\" to `hidden_shortcodes`' in done.out

        blog.database.sql("UPDATE wp_posts SET post_status = 'draft' WHERE ID = %s", ids["已下架"])
        configure({"blog": table | {"hidden_shortcodes": ["hide", "inner_circle"]}})
        done = command("doctor", "--visit", "--json")
        assert (done.status, done.json["sites"]["blog"]["visit"]["findings"]) == (0, [])
