"""`add` on addresses, built folders and generators' projects."""

import tomllib

import pytest

from tests.web import made_up
from tests.web.projects import PROJECTS


@pytest.fixture
def server(tmp_path):
    with made_up.Server(made_up.build(tmp_path / "served")) as server:
        yield server


@pytest.fixture
def add(command, tmp_path):
    def add(*arguments):
        file = tmp_path / "hub.toml"
        done = command("add", *arguments, "--yes", "--config", file)
        assert (done.status == 0) == file.exists()
        return done, tomllib.loads(file.read_text("utf-8"))["sites"] if file.exists() else None

    return add


def write(folder, files):
    for name, text in files.items():
        made_up.write(folder, name, text)


@pytest.mark.slow
def test_an_address_is_added_and_then_searched(add, command, server):
    done, sites = add(f"{server.url}?utm_source=chat#/")

    assert sites == {"blog": {"kind": "web", "base_url": server.url}}
    newest = command("search", "--site", "blog", "--limit", "3", "--json").json["results"]
    assert len(newest) == 3
    assert all(f"  {each['title']}\n    {each['url']}\n" in done.out for each in newest)


def test_an_address_with_a_login_is_refused_unrepeated(add, server):
    done, sites = add(server.url.replace("://", "://me:hunter2@"))

    assert sites is None and "must hold no login" in done.err and "hunter2" not in done.out + done.err


@pytest.mark.parametrize(
    ("files", "base_url"),
    [
        ({"CNAME": "b.test\n", "README.md": "# 说明"}, "https://b.test/"),
        (
            {"index.html": '<link rel="canonical" href="https://b.test/sub/index.html">'},
            "https://b.test/sub/",
        ),
        ({"index.html": '<meta property="og:url" content="http://localhost:1313/">'}, None),
        ({"sitemap.xml": made_up.sitemap(["a/"], host="https://b.test/sub/")}, "https://b.test/sub/"),
    ],
)
def test_a_built_folder_says_where_it_is_published(add, tmp_path, files, base_url):
    pages = {"index.html": made_up.listing("首页", ["a/"]), "a/index.html": made_up.post("连接池")}
    write(tmp_path / "out", pages | files)

    done, sites = add("out")

    assert sites == {"blog": {"kind": "web", "path": "out"} | ({"base_url": base_url} if base_url else {})}
    assert ("no links to cite" in done.err) == (not base_url)


def test_markdown_with_a_page_of_html_is_still_docs(add, docs, tmp_path):
    write(tmp_path / "docs", {"index.html": made_up.post("演示")})

    assert add("docs")[1]["docs"]["kind"] == "docs"


@pytest.mark.parametrize("is_built", [True, False])
@pytest.mark.parametrize(
    ("generator", "built", "code"),
    [
        ("hexo", "public", "blog"),
        ("hugo", "public", "blog"),
        ("mkdocs", "site", "docs"),
        ("docusaurus", "build", "docs"),
    ],
)
def test_a_project_leads_to_its_build_or_its_address(add, server, tmp_path, generator, built, code, is_built):
    write(tmp_path / "p", PROJECTS[generator].files(server.url))
    if is_built:
        made_up.build(tmp_path / "p" / built)

    path = {"path": f"p/{built}"} if is_built else {}
    assert add("p")[1] == {code: {"kind": "web", "base_url": server.url} | path}


@pytest.mark.parametrize(
    "files",
    [
        {"_config.yml": "url: https://b.test # 域名\nroot: /sub/\npublic_dir: out", "source/_posts/a.md": "a"},
        {"config/_default/config.toml": "baseurl = 'https://b.test/sub'\npublishDir = 'out'", "content/a.md": "a"},
        {"mkdocs.yml": "site_url: https://b.test/sub/\nsite_dir: out\nemoji: !!python/name:material.emoji"},
        {"_config.yml": "url: https://b.test\nbaseurl: /sub\ndestination: out", "_posts/a.md": "a"},
    ],
)  # fmt: skip
def test_a_project_names_its_own_folder_and_base(add, tmp_path, files):
    write(tmp_path / "p", files)
    made_up.build(tmp_path / "p" / "out")

    assert list(add("p")[1].values()) == [{"kind": "web", "path": "p/out", "base_url": "https://b.test/sub/"}]


@pytest.mark.parametrize(
    ("page", "message"), [(None, "is not built"), ('<script src="/livereload.js?v=2">', "may hold drafts")]
)
def test_a_project_that_leads_nowhere_is_not_read_as_markdown(add, tmp_path, page, message):
    files = PROJECTS["hugo"].files("https://example.org/")
    write(tmp_path / "p", files | ({"public/index.html": page} if page else {}))

    done, sites = add("p")

    assert sites is None and message in done.err and "--base-url" in done.err
