"""`doctor --visit`, against pages that a server on loopback gives."""

import sqlite3
import threading
from contextlib import ExitStack, closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import pytest

from tests.support.daemon import free_port

TEXT = "连接池的上限取决于数据库能承受多少并发。"
SECRET = "内部价格是每年九百九十元"
POSTS = "CREATE TABLE posts (id INT PRIMARY KEY, title, summary, content, url, updated_at)"


class Pages(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(unquote(self.path))
        self.server.headers.update(name.lower() for name in self.headers)
        page = self.server.pages.get(unquote(self.path), (404, {}))
        page = page.pop(0) if isinstance(page, list) else page
        status, headers = page if isinstance(page, tuple) else (200, {"Content-Type": "text/html"})
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        if not isinstance(page, tuple):
            self.wfile.write(page if isinstance(page, bytes) else page.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def serve():
    """A page is its HTML, a status with headers, or a list of those to give in turn."""
    with ExitStack() as stack:

        def serve(pages):
            server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Pages))
            server.pages, server.asked, server.headers = pages, [], set()
            server.url = f"http://127.0.0.1:{server.server_port}/"
            threading.Thread(target=server.serve_forever, args=(0.01,)).start()
            stack.callback(server.shutdown)
            return server

        yield serve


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
        "{% lock %}8848{% endlock %}",
        "[box]https://pan.example.com/s/1aBcD3fGh[/box]",
        "[box][连接池](https://pan.example.com/s/1aBcD3fGh)[/box]",
        "\n\n```sh\nexport TOKEN=abcdef0123456789\n```",
        f"\n\n| 套餐 | 价格 |\n|---|---|\n| 年付 | {SECRET} |",
    ]
    site = serve({f"/{key}/": TEXT for key in range(len(hidden))})
    blog({key: TEXT + text for key, text in enumerate(hidden)}, site.url)
    assert visit(command)[:2] == (1, {str(key): "hidden_text" for key in range(len(hidden))})


def test_formatting_and_folded_text_are_not_leaks(command, blog, serve):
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
        ("# 回答 1（已采纳）\n\n这个问题很简单", "這個問題很簡單"),
    ]
    pages = {f"/{key}/": f"<p>{TEXT}</p>{html}" for key, (_, html) in enumerate(cases)}
    site = serve(pages | {"/99/": f"<meta charset=gbk>{TEXT}".encode("gbk")})
    blog({key: f"{TEXT}\n\n{text}" for key, (text, _) in enumerate(cases)} | {99: TEXT}, site.url)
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
def test_a_large_sites_sample_holds_the_item_with_a_rare_shortcode(command, blog, serve):
    site = serve({f"/{key}/": f"{TEXT}请先备份数据" for key in range(200)})
    bodies = dict.fromkeys(range(200), f"{TEXT}[note]请先备份数据[/note]")
    blog(bodies | {173: f"{TEXT}[zz]{SECRET}[/zz]"}, site.url)
    status, problems, report = visit(command)
    assert (status, problems, report["opened"], len(site.asked)) == (1, {"173": "hidden_text"}, 50, 50)
