"""`doctor --visit`, against pages that a server on loopback gives."""

import sqlite3
from contextlib import closing
from urllib.parse import unquote

import pytest

from sitehub_core.model.errors import HubError
from tests.cli.pages import PICTURE
from tests.support.daemon import free_port

TEXT = "连接池的上限取决于数据库能承受多少并发。"
SECRET = "内部价格是每年九百九十元"
POSTS = "CREATE TABLE posts (id INT PRIMARY KEY, title, summary, content, url, updated_at)"


@pytest.fixture
def blog(configure, tmp_path):
    """Post N has the link `/N/`, unless `links` gives another."""

    def blog(bodies, base_url, links=None, **settings):
        with closing(sqlite3.connect(tmp_path / "blog.db")) as database, database:
            database.execute(POSTS)
            for key, body in bodies.items():
                row = (key, f"笔记 {key}", "", body, (links or {}).get(key, f"/{key}/"), 1_700_000_000 - key)
                database.execute("INSERT INTO posts VALUES (?, ?, ?, ?, ?, ?)", row)
        table = {"dsn": "sqlite:///blog.db", "base_url": base_url, "body_format": "markdown", "refresh_s": 60}
        configure({"blog": table | settings})

    return blog


def visit(command):
    done = command("doctor", "--visit", "--json")
    [site] = done.json["sites"].values()
    assert site["visit"], site["error"]
    problems = {finding["id"]: finding["problem"] for finding in site["visit"]["findings"]}
    return done.status, problems, site["visit"]


@pytest.mark.parametrize("transport", ["memory", pytest.param("stdio", marks=pytest.mark.slow)])
def test_a_dead_link_and_hidden_text_fail_the_site_by_id(command, blog, serve, transport):
    site = serve({"/1/": TEXT, "/2/": f"<meta name=x content={SECRET}>{TEXT}<!-- {SECRET} -->"})
    blog({1: TEXT, 2: f"{TEXT}\n\n{SECRET}", 3: TEXT}, site.url, transport=transport)
    assert (command("doctor").status, site.asked) == (0, [])
    done = command("doctor", "--visit")
    assert done.status == 1
    for line in (
        "blog: failed: a visitor found a dead link in 3, and served text that the page lacks in 2",
        "blog: visited: opened 3 links of 3 items",
        f"item 2 ({site.url}2/): the hub serves text that its page does not show: “{SECRET}”",
        f"item 3 ({site.url}3/): its link answers 404",
    ):
        assert line in done.out
    assert site.headers.isdisjoint({"authorization", "cookie"})


def test_each_way_of_hiding_is_found(command, blog, serve):
    hidden = [
        f"{SECRET}。",
        "The staging password is kept under the blue mat.",
        "[only_fans]x7k9[/only_fans]",
        "[spoiler]x7k9[/spoiler]",
        "{% lock %}8848{% endlock %}",
        "[box]https://pan.example.com/s/1aBcD3fGh[/box]",
        "[box][连接池](https://pan.example.com/s/1aBcD3fGh)[/box]",
        "\n\n```sh\nexport TOKEN=abcdef0123456789\n```",
        f"\n\n| 套餐 | 价格 |\n|---|---|\n| 年付 | {SECRET} |",
    ]
    site = serve({f"/{key}/": TEXT for key in range(len(hidden))})
    shown = ["only_fans", "lock", "box"]
    blog({key: TEXT + text for key, text in enumerate(hidden)}, site.url, shown_shortcodes=shown)
    status, problems, report = visit(command)
    assert (status, problems) == (1, {str(key): "hidden_text" for key in range(len(hidden))})
    advice = {finding["id"]: finding["detail"].partition("; ")[2] for finding in report["findings"]}
    assert advice["2"] == 'take "only_fans" out of `shown_shortcodes`'
    assert advice["3"].startswith('in a database, add "spoiler" to `hidden_shortcodes`')


def test_withheld_text_and_its_placeholder_are_not_compared(command, blog, serve):
    site = serve({"/1/": f"{TEXT}提取码<i>请先登录</i>勿外传"})
    blog({1: f"{TEXT}\n\n提取码[only_fans]{SECRET}[/only_fans]勿外传"}, site.url)
    assert visit(command)[:2] == (0, {})


def test_formatting_and_folded_text_are_not_leaks(command, blog, serve):
    ruby = "<ruby>冗余<rt>backup</rt></ruby><ruby>扩展<rt>scaling</rt></ruby><ruby>管辖<rt>law</rt></ruby>"
    cases = [
        ('It\'s "fine" -- use Redis做缓存... :tada:', "It’s “fine” – use Redis 做缓存… <img alt=🎉>"),
        (
            "```py\nimport os\nprint(os.getcwd())\n```",
            "1<b>import</b> os<br>2<b>print</b>(os.<i>getcwd</i>())",
        ),
        (r"面积是 $\pi \times \mathrm{radius}^2$ 平方米", "面积是 <svg></svg> 平方米"),
        ("$$\n\\sum_{i=1}^n \\frac{alpha}{beta} \\cdot \\gamma\n$$", "<svg></svg>"),
        ("```mermaid\ngraph TD; 用户请求 --> 网关服务\n```", "<svg></svg>"),
        ('[note color="blue" title="一个很长的提示标题"]请先备份数据[/note]', "<aside>请先备份数据</aside>"),
        ("![一张很复杂的系统架构图](a.png)", "<img src=a.png>"),
        (
            "::: details 展开\n折叠起来的详细步骤\n:::",
            "<details><summary>展开</summary>折叠起来的详细步骤</details>",
        ),
        ("[tab]第二个标签页的内容[/tab]", "<template><div hidden>第二个标签页的内容</div></template>"),
        ("这个结论[^a]早已有人证明过\n\n[^a]: 见第三章", "这个结论<sup>1</sup>早已有人证明过<li>见第三章"),
        ("请写信到 someone.special@example.com", "请写信到 [email protected]"),
        ("[bili]BV1GJ411x7h7[/bili]", "<iframe src='/player?bvid=BV1GJ411x7h7'></iframe>"),
        (ruby, ruby),
        ("# 回答 1（已采纳）\n\n这个问题很简单", "這個問題很簡單"),
    ]
    pages = {f"/{key}/": f"<p>{TEXT}</p>{html}" for key, (_, html) in enumerate(cases)}
    site = serve(pages | {"/99/": f"<meta charset=gbk>{TEXT}".encode("gbk")})
    bodies = {key: f"{TEXT}\n\n{text}" for key, (text, _) in enumerate(cases)}
    blog(bodies | {99: TEXT}, site.url, shown_shortcodes=["bili"])
    status, problems, report = visit(command)
    assert (status, problems, report["opened"]) == (0, {}, len(cases) + 1)


def test_later_pages_are_opened_only_while_text_is_missing(command, blog, serve):
    site = serve(
        {
            "/1/": f"{TEXT}<a href='/12/'>下一篇</a><a href='?page=2'>2</a>",
            "/1/?page=2": "第二页的第一个回答<a href='?page=3'>3</a>",
            "/1/?page=3": "第三页的最后一个回答<a href='?page=4'>4</a>",
        }
    )
    blog({1: f"{TEXT}\n\n第三页的最后一个回答\n\n第二页的第一个回答"}, site.url)
    assert visit(command)[:2] == (0, {})
    assert site.asked == ["/1/", "/1/?page=2", "/1/?page=3"]


def test_a_page_that_cannot_be_seen_is_not_compared(command, blog, serve):
    pages = [
        "<div id=app></div><script src=app.js></script>",
        "<title>Just a moment...</title>Enable cookies to continue",
        (403, {"cf-mitigated": "challenge"}),
        (503, {}),
        f"<h1>笔记 4</h1><script>show('{TEXT.encode('unicode_escape').decode()}')</script>",
        (200, {"Content-Type": "application/pdf"}),
    ]
    site = serve({f"/{key}/": page for key, page in enumerate(pages)})
    blog(dict.fromkeys(range(len(pages)), TEXT), site.url)
    assert visit(command)[:2] == (0, {str(key): "not_compared" for key in range(len(pages))})


def test_no_other_host_is_contacted(command, blog, serve):
    other = serve({})
    site = serve({"/1/": (301, {"Location": "/new"}), "/new": TEXT, "/2/": (302, {"Location": other.url})})
    blog(dict.fromkeys((1, 2, 3), TEXT), site.url, links={3: other.url})
    status, problems, report = visit(command)
    assert (status, problems, report["elsewhere"], other.asked) == (0, {"2": "not_compared"}, 1, [])


def test_a_site_that_names_no_address_is_not_visited(command, blog, serve):
    site = serve({})
    blog({1: TEXT}, "", links={1: site.url})
    status, _, report = visit(command)
    assert (status, report["opened"], site.asked) == (0, 0, [])
    assert "set `base_url`" in report["warnings"][0]
    assert "`storage.public_base`" in report["warnings"][0]  # A site of downloads has no `base_url`.


def test_a_busy_site_is_waited_for_or_left_alone(command, blog, serve):
    site = serve({"/1/": [(429, {"Retry-After": "0"}), TEXT], "/2/": (429, {"Retry-After": "3600"})})
    blog(dict.fromkeys((1, 2, 3), TEXT), site.url)
    assert visit(command)[:2] == (0, {"2": "not_compared"})
    assert site.asked == ["/1/", "/1/", "/2/"]


def test_a_site_that_is_down_fails_after_three_tries(command, blog):
    blog(dict.fromkeys(range(1, 9), TEXT), f"http://127.0.0.1:{free_port()}/")
    assert visit(command)[:2] == (1, dict.fromkeys("123", "dead_link"))


def test_a_missing_anchor_is_a_warning(command, configure, serve, tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/a.md").write_text(f"# 指南\n\n## 安装\n\n{TEXT}\n\n## 调优\n\n{TEXT}", encoding="utf-8")
    site = serve({"/a.html": f"<h1 id=指南>指南</h1><h2 id=安装>安装</h2>{TEXT}<h2 id=tuning>调优</h2>"})
    configure({"docs": {"path": "docs", "base_url": site.url, "generator": "vitepress"}})
    status, problems, report = visit(command)
    assert (status, problems) == (0, {"a.md": "missing_anchor"})
    assert report["findings"][0]["detail"] == "its page has no anchor #调优; check `generator`"


def test_a_download_only_has_to_be_there(command, configure, serve, tmp_path):
    site = serve({"/a.zip": b"PK" * 1000})
    entries = '[{"id": "a", "name": "工具甲", "url": "a.zip"}, {"id": "b", "name": "工具乙", "url": "b.zip"}]'
    (tmp_path / "index.json").write_text(entries, encoding="utf-8")
    configure({"res": {"path": "index.json", "storage": {"public_base": site.url}}})
    assert visit(command)[:2] == (1, {"b": "dead_link"})


@pytest.mark.slow
def test_a_large_sites_sample_holds_the_item_with_a_rare_shown_shortcode(command, blog, serve):
    site = serve({f"/{key}/": f"{TEXT}请先备份数据" for key in range(200)})
    bodies = dict.fromkeys(range(200), f"{TEXT}[note]请先备份数据[/note]")
    blog(bodies | {173: f"{TEXT}[zz]x7k9[/zz]"}, site.url, shown_shortcodes=["note", "zz"])
    status, problems, report = visit(command)
    assert (status, problems, report["opened"], len(site.asked)) == (1, {"173": "hidden_text"}, 50, 50)


@pytest.mark.parametrize(
    ("link", "head", "later"),
    [
        ("forum.php?mod=viewthread&tid=1", "", "forum.php?mod=viewthread&tid=1&extra=&page=2"),
        ("forum.php?mod=viewthread&tid=1", "", "forum.php?page=2&extra=page%3D1&tid=1&mod=viewthread"),
        ("forum.php?mod=viewthread&tid=1", "", "thread-1-2-1.html"),
        ("thread-1-1-1.html", "", "thread-1-2-1.html"),
        ("d/1", "<base href=/>", "d/1-slug?page=2"),
        ("t/1", "<base href=/><link rel=canonical href=t/slug/1>", "t/slug/1?page=2"),
        ("post.html", "", "post_2.html"),
    ],
)
def test_a_thread_goes_on_at_its_own_later_pages_only(command, blog, serve, link, head, later):
    others = [
        "forum.php?mod=viewthread&tid=12&page=2",
        "thread-12-2-1.html",
        "forum-1-2.html",
        "d/12-a?page=2",
    ]
    links = "".join(f'<a href="{each.replace("&", "&amp;")}">2</a>' for each in (*others, later))
    site = serve({f"/{link}": f"{head}{TEXT}{links}", f"/{unquote(later)}": "第二页的第一个回答"})
    blog({1: f"{TEXT}\n\n第二页的第一个回答"}, site.url, links={1: f"/{link}"})
    assert visit(command)[:2] == (0, {})
    assert site.asked == [f"/{link}", f"/{unquote(later)}"]


def test_a_later_page_excuses_only_what_it_may_hold(command, blog, serve):
    site = serve(
        {
            "/1/": f"{TEXT}<a href='?page=2'>2</a>",
            "/1/?page=2": (403, {}),
            "/2/": f"{TEXT}<a href='?page=2'>2</a>",
            "/2/?page=2": (500, {}),
            "/3/": f"{SECRET}<a href='?page=2'>2</a>",
            "/3/?page=2": (500, {}),
        }
    )
    blog(dict.fromkeys((1, 2, 3), f"{TEXT}\n\n{SECRET}"), site.url)
    status, _, report = visit(command)
    found = [(finding["id"], finding["problem"]) for finding in report["findings"]]
    assert status == 1
    assert found == [("1", "hidden_text"), ("2", "not_compared"), ("3", "not_compared"), ("3", "hidden_text")]


def test_a_failure_to_read_the_anchors_drops_no_finding(command, blog, serve, monkeypatch):
    async def fail(*_):
        raise HubError("the source is slow to answer")

    monkeypatch.setattr("sitehub_core.discovery.visit.doctor_check.section_links", fail)
    site = serve({"/1/": TEXT, "/2/": TEXT})
    blog({1: f"{TEXT}\n\n{SECRET}", 2: TEXT}, site.url)
    assert visit(command)[:2] == (1, {"1": "hidden_text", "2": "not_compared"})


def test_the_time_limit_drops_no_finding(command, blog, serve, monkeypatch):
    monkeypatch.setattr("sitehub_core.discovery.visit.doctor_check._MAX_VISIT_S", 0)
    site = serve({"/1/": TEXT, "/2/": TEXT})
    blog({1: f"{TEXT}\n\n{SECRET}", 2: TEXT}, site.url)
    status, problems, report = visit(command)
    assert (status, problems) == (1, {"1": "hidden_text"})
    assert "ended early" in report["warnings"][0]


def test_a_redirect_to_a_login_fails(command, blog, serve):
    other = serve({})
    site = serve(
        {
            "/1/": (302, {"Location": "/login"}),
            "/login": "<div id=app></div><script src=app.js></script>",
            "/2/": (302, {"Location": f"{other.url}authorize?client_id=1"}),
            "/3/": (301, {"Location": "/oauth/"}),
            "/oauth/": TEXT,
        }
    )
    blog(dict.fromkeys((1, 2, 3), TEXT), site.url)
    assert (visit(command)[:2], other.asked) == ((1, {"1": "dead_link", "2": "dead_link"}), [])


def test_a_pictures_page_is_compared_and_a_bare_file_proves_nothing(command, configure, serve, tmp_path):
    site = serve({"/1.jpg": PICTURE, "/picture.php?/2": f"灯塔{TEXT}", "/picture.php?/3": "灯塔"})
    with closing(sqlite3.connect(tmp_path / "images.db")) as database, database:
        database.execute("CREATE TABLE images (id INT PRIMARY KEY, title, description, url)")
        for key, link in enumerate(["1.jpg", "picture.php?/2", "picture.php?/3"], start=1):
            database.execute("INSERT INTO images VALUES (?, '灯塔', ?, ?)", (key, TEXT, link))
    configure({"gallery": {"dsn": "sqlite:///images.db", "base_url": site.url}})
    status, problems, report = visit(command)
    assert (status, problems) == (1, {"3": "hidden_text"})
    assert report["warnings"][0].startswith("no page is known for 1 of the pictures")


@pytest.mark.slow
def test_a_large_sites_sample_holds_the_item_in_a_rare_category(command, configure, serve, tmp_path):
    site = serve({f"/{key}.jpg": PICTURE for key in range(200)} | {"/173.jpg": (403, {})})
    with closing(sqlite3.connect(tmp_path / "images.db")) as database, database:
        database.execute("CREATE TABLE images (id INT PRIMARY KEY, title, category, url)")
        rows = [(key, "家人" if key == 173 else "风景", f"{key}.jpg") for key in range(200)]
        database.executemany("INSERT INTO images VALUES (?, '灯塔', ?, ?)", rows)
    configure({"gallery": {"dsn": "sqlite:///images.db", "base_url": site.url}})
    assert (visit(command)[:2], len(site.asked)) == ((1, {"173": "dead_link"}), 50)
