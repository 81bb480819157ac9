"""`add` offers a site's root for the address of a feed, a sitemap or a page."""

import gzip
import io
import tomllib

import pytest
from pydantic import ValidationError

from sitehub_web.adding.site_root import find_root
from sitehub_web.settings import WebSettings
from tests.cli.conftest import only_loopback
from tests.support.home import user_config_file
from tests.web import made_up


def links(*addresses):
    return "".join(f'<a href="{address}">link</a>' for address in addresses)


def menu(*addresses):
    return f"<nav>{links(*addresses)}</nav>"


def rss(home, *entries):
    items = "".join(f"<item><link>{entry}</link></item>" for entry in entries)
    return f'\n<?xml version="1.0" encoding="gbk"?><rss><channel><link>{home}</link>{items}</channel></rss>'


ATOM = (
    '<feed xmlns="http://www.w3.org/2005/Atom"><link rel="self" href="/feeds/a.xml"/><link href="/blog"/>'
    '<entry><link href="/blog/a/"/></entry></feed>'
)
LOGO = '<a class="site-logo" href="/">logo</a>'


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("path", "page", "root"),
    [
        ("feed.xml", rss("/", "/a/"), ""),
        ("blog/feed/", rss("/blog", "/blog/a/"), "blog/"),
        ("blog/feed/atom/", rss("https://elsewhere.test/"), "blog/"),
        ("tag/a/feed/", rss("/tag/a/", "/2024/a/"), ""),
        ("blog/?feed=rss2", rss("/blog/", "/blog/?p=1"), "blog/"),
        ("feeds/broken.xml", rss("/blog/", "/blog/&nbsp;"), "blog/"),
        ("feeds/a.xml", ATOM, "blog/"),
        ("docs/sitemap.xml", "<urlset><url><loc>/docs/a/</loc></url></urlset>", "docs/"),
        ("maps/posts.xml", "<urlset><url><loc>/a/</loc></url></urlset>", ""),
        ("docs/sitemap.xml.gz", gzip.compress(b"<urlset></urlset>", mtime=0), "docs/"),
        ("2024/03/post/", LOGO + links("2/", "feed/", "a.png", "comment-page-2/#c", "?p=2"), ""),
        ("blog/2024/post/", links("/") + '<a rel="home" href="/blog">home</a>', "blog/"),
        ("docs/a/b.html", '<h1 id="logo"><a href="../index.html">x</a></h1>' + menu("c", "d", "e"), "docs/"),
        ("archives/12.html", menu("11.html", "13.html") + links("/about.html"), ""),
        ("blog/a/", menu("/blog/", "/blog/tags/", "/blog/about/") + links("/"), "blog/"),
        ("blog/a/", '<base href="/blog/">' + links("b/", "https://elsewhere.test/", "http://["), "blog/"),
        ("博客/文章/", links("/%e5%8d%9a%e5%ae%a2/"), "%E5%8D%9A%E5%AE%A2/"),
        ("bbs/forum.php?tid=1", menu("/", "forum.php", "home.php"), "bbs/"),
        ("index.php/archives/3/", links("/index.php/archives/4/"), ""),
        ("old/", (301, {"Location": "/moved/post/"}), ""),
        # These stay as typed.
        ("blog/", LOGO + links("post/"), "blog/"),
        ("blog/", LOGO + links("12/"), "blog/"),
        ("blog/", LOGO + links("?p=12"), "blog/"),
        ("docs/index.html", LOGO + links("guide.html"), "docs/"),
        ("docs/", '<div id="app"></div>', "docs/"),
        ("docs/", (500, {}), "docs/"),
        ("docs/", (302, {"Location": "https://elsewhere.test/"}), "docs/"),
    ],
    ids=lambda value: value if isinstance(value, str) and "<" not in value else "",
)
async def test_the_root_is_found_from_one_address(serve, path, page, root):
    site = serve({f"/{path}": page, "/moved/post/": LOGO})

    with only_loopback():
        assert await find_root(site.url + path) == site.url + root
    assert set(site.asked) <= {f"/{path}", "/moved/post/"}


@pytest.fixture
def site(tmp_path):
    folder = made_up.build(tmp_path / "served")
    made_up.write(folder, "news/feed.xml", rss("/"))
    with made_up.Server(folder) as server:
        yield server


def added_sites():
    return tomllib.loads(user_config_file().read_text("utf-8"))["sites"]


@pytest.mark.slow
@pytest.mark.parametrize("path", ["news/feed.xml", "?p=12", "index.php"])
def test_yes_takes_the_root_and_says_so(command, site, path):
    done = command("add", site.url + path, "--yes")

    assert f"That address is part of the site at {site.url}, which is read instead.\n" in done.out
    assert added_sites() == {"blog": {"kind": "web", "base_url": site.url}}


@pytest.mark.slow
@pytest.mark.parametrize(("letter", "path"), [("a", ""), ("b", "news/feed.xml/")])
def test_the_owner_chooses_between_the_root_and_the_address(command, site, monkeypatch, letter, path):
    monkeypatch.setattr("sys.stdin", io.StringIO(f"{letter}\nn\n"))

    done = command("add", f"{site.url}news/feed.xml")

    assert f"a) the whole site, {site.url}\n" in done.err
    assert f'base_url = "{site.url}{path}"' in done.out


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("HTTPS://Blog.Example.COM", "https://blog.example.com/"),
        ("https://例子.cn/博客", "https://xn--fsqu00a.cn/%E5%8D%9A%E5%AE%A2/"),
        ("https://a.test/bbs/forum.php", "https://a.test/bbs/"),
        ("https://a.test/index.php/", "https://a.test/"),
        ("https://a.test/docs/INDEX.HTM", "https://a.test/docs/"),
        ("https://a.test/vue.js", "https://a.test/vue.js/"),
        ("https://a.test/a.html/", "https://a.test/a.html/"),
    ],
)
def test_base_url_means_a_folder_as_a_browser_writes_it(written, meant):
    assert WebSettings(base_url=written).base_url == meant
    assert WebSettings(base_url=meant).base_url == meant


def test_a_base_url_that_no_browser_opens_is_refused():
    with pytest.raises(ValidationError, match="must be an address"):
        WebSettings(base_url="https://a b.test/")
