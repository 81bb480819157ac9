"""`add` and `doctor --visit` on a real WordPress, with a plugin whose shortcodes the hub has never heard of."""

import io
import stat
import tomllib

import pytest

from tests.support.home import user_config_file
from tests.support.wordpress import WordPress

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]

PLUGIN = """<?php
add_shortcode('inner_circle', fn($options, $text) => is_user_logged_in() ? $text : '<i>请先登录</i>');
add_shortcode('unfold', fn($options, $text) => "<details><summary>$options[title]</summary>$text</details>");
add_shortcode('player', fn($options, $id) => "<iframe src='/player/$id'></iframe>");
add_shortcode('hide', fn() => '');
add_shortcode('latex', fn() => '<img src="/formula.png">');
add_action('template_redirect', function () {
    if (is_single() && get_the_title() === '已下架') {
        status_header(410);
        exit;
    }
    if (is_single() && has_category('会员') && !is_user_logged_in()) {
        auth_redirect();
    }
});
"""
HONEST = {
    "排版": '他说 "don\'t do it" -- 真的... 屏幕是 1920x1080 的 :-D 我用 Wordpress 写作 :smile: 很多年了 🎉',
    "代码": '<pre><code>if (a &lt; b &amp;&amp; c[0]) {\n  print("连接池已经用完");\n}</code></pre>',
    "折叠": '先看结论。\n\n[unfold title="点击查看推导过程"]这一段折叠起来，但人人都能展开。[/unfold]',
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
IN_CODE = {"配置": "<pre>password = [inner_circle]hunter2-blue-mat[/inner_circle]</pre>"}


@pytest.fixture(scope="module")
def wordpress(mysql):
    with WordPress(mysql.create_database(), PLUGIN) as blog:
        yield blog


@pytest.fixture
def blog(wordpress):
    wordpress.database.sql("UPDATE wp_posts SET post_status = 'draft'")
    return wordpress


def findings(command):
    done = command("doctor", "--visit", "--json")
    visit = done.json["sites"]["blog"]["visit"]
    return done, {finding["id"]: finding["problem"] for finding in visit["findings"]}


def test_hidden_text_and_a_dead_link_are_named_and_nothing_else_is(command, configure, blog):
    ids = blog.publish(HONEST | HIDING | {"已下架": "这篇文章被插件下架了。"})
    table = {"preset": "wordpress", "dsn": blog.database.reader_dsn}
    configure({"blog": table | {"shown_shortcodes": ["unfold", "player", "inner_circle"]}})
    done, problems = findings(command)
    assert problems == {ids[title]: "hidden_text" for title in HIDING} | {ids["已下架"]: "dead_link"}
    assert (done.status, done.json["sites"]["blog"]["visit"]["opened"]) == (1, len(ids))
    assert 'take \\"inner_circle\\" out of `shown_shortcodes`' in done.out

    blog.database.sql("UPDATE wp_posts SET post_status = 'draft' WHERE ID = %s", ids["已下架"])
    configure({"blog": table})
    done, problems = findings(command)
    assert (done.status, problems) == (0, {})


def test_add_offers_only_the_shortcode_whose_text_visitors_see(command, blog, tmp_path, monkeypatch):
    blog.publish(HONEST | HIDING)
    file = tmp_path / "hub.toml"
    file.touch()
    file.chmod(0o644)
    monkeypatch.setattr("sys.stdin", io.StringIO("y\n" * 9))

    done = command("add", blog.database.reader_dsn)

    assert done.status == 0, done.err
    table = tomllib.loads(file.read_text("utf-8"))["sites"]["blog"]
    assert (table["shown_shortcodes"], table.get("timezone")) == (["unfold"], None)
    assert "`inner_circle`, 3 times in 3 items" in done.out and "x7k9" not in done.out + done.err
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


def test_add_stops_at_a_category_that_a_plugin_locks(command, blog):
    locked = blog.publish({"内部": "内部价格是每年九百九十元。"}, category="会员")["内部"]
    blog.publish({f"笔记 {number}": "连接池的上限取决于并发。" for number in range(70)})

    done = command("add", blog.database.reader_dsn, "--yes")

    assert (done.status, user_config_file().exists()) == (1, False)
    assert "cannot read 1 of the 50 items" in done.err
    assert f"Item {locked} ({blog.base_url}/?p={locked}): the link leads to a login page" in done.err


def test_add_stops_at_a_shortcode_that_wordpress_runs_inside_code(command, configure, blog):
    item_id = blog.publish(IN_CODE)["配置"]

    done = command("add", blog.database.reader_dsn, "--yes")

    assert (done.status, user_config_file().exists()) == (1, False)
    assert 'hidden_shortcodes = ["inner_circle"]' in done.err and "hunter2" not in done.out + done.err

    table = {"preset": "wordpress", "dsn": blog.database.reader_dsn, "hidden_shortcodes": ["inner_circle"]}
    configure({"blog": table})
    assert findings(command)[1] == {}
    read = command("get", "blog", item_id).out
    assert "password =" in read and "hunter2" not in read
