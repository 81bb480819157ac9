"""Drafts on a real WordPress, as they are stored and as a visitor sees them once they are published."""

import base64
import http.client
import json
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler
from urllib.parse import urlsplit

import anyio
import pytest
from selectolax.lexbor import LexborHTMLParser

from tests.drafts.conftest import ARGUMENTS, POST, call_once
from tests.support.daemon import free_port
from tests.support.hub import open_stdio, run_command, write_config
from tests.support.thread_server import ThreadServer
from tests.support.wordpress import WordPress

pytestmark = [pytest.mark.anyio, pytest.mark.slow, pytest.mark.timeout(600)]

PLUGIN = """<?php
// Over plain HTTP, WordPress would ignore application passwords.
add_filter('wp_is_application_passwords_available', '__return_true');
add_shortcode('run', fn() => 'A SHORTCODE RAN');
// As many themes do.
add_filter('the_title', 'do_shortcode');
add_filter('get_the_excerpt', 'do_shortcode');
wp_embed_register_handler('video', '#https://video\\.example\\.com/#', fn() => 'A PAGE WAS EMBEDDED');
echo get_option('stray_output');
"""
CODE = r"""List<String> names = a && b;
<script>alert("x")</script>
<!-- /wp:code --> <!--more--> <!--nextpage-->
[gallery] [run] [run]x[/run] [[run]] [embed]https://video.example.com/1[/embed]
&amp; &lt; &#91; &copy &nbsp; "quoted" -- it's... :-)
C:\new\table \\ \" \0 $1 %s

https://video.example.com/1

	tab,   spaces and 🎉"""


@pytest.fixture(scope="module")
def wordpress(mysql):
    with WordPress(mysql.create_database(), PLUGIN) as blog:
        blog.add_tags("Redis", "R&D", "性能", "2024", "it's", "C++")
        yield blog


@pytest.fixture(scope="module")
def password(wordpress):
    return wordpress.add_user("writer", "contributor")


@pytest.fixture
def blog(wordpress):
    wordpress.database.script("DELETE FROM wp_posts; DELETE FROM wp_term_relationships")
    return wordpress


@pytest.fixture
def drafts(blog, password):
    return {"to": "wordpress", "url": blog.base_url, "user": "writer", "password": password}


def statuses(blog):
    """Return the status of each post, by its id."""
    return dict(blog.database.sql("SELECT ID, post_status FROM wp_posts WHERE post_type = 'post'"))


def editor_url(base_url, post_id):
    return f"{base_url}/wp-admin/post.php?post={post_id}&action=edit"


def send(base_url, method, path, body=None, headers=None):
    with closing(http.client.HTTPConnection(urlsplit(base_url).netloc)) as connection:
        connection.request(method, path, body, headers or {})
        response = connection.getresponse()
        return response.status, response.read()


def publish(blog):
    """Publish the only post as the administrator, and return its page."""
    [post_id] = statuses(blog)
    blog.set_status(post_id, "publish")
    status, page = send(blog.base_url, "GET", f"/archives/{post_id}/")
    assert status == 200
    return LexborHTMLParser(page)


def texts(page, selector):
    return [node.text() for node in page.css(f".entry-content {selector}")]


@contextmanager
def losing_replies_to_writes(base_url):
    """Yield the address of a relay that passes every request on, and drops the reply to a POST."""

    class Relay(BaseHTTPRequestHandler):
        def do_GET(self):
            status, reply = send(base_url, "GET", self.path, headers=self.headers)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(reply)

        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            send(base_url, "POST", self.path, body, self.headers)

        def log_message(self, *_):
            pass

    with ThreadServer(Relay) as server:
        yield server.url


async def test_a_contributor_makes_a_draft_that_no_visitor_sees(create_post, blog):
    reply = await create_post(summary="一句话。")
    [(post_id, *stored)] = blog.database.sql("SELECT ID, post_status, post_title, post_excerpt FROM wp_posts")
    assert stored == ["draft", "连接池", "一句话。"]
    assert reply == {"created": True, "url": editor_url(blog.base_url, post_id), "unknown_links": []}
    assert send(blog.base_url, "GET", f"/?p={post_id}")[0] == 404


async def test_a_preview_contacts_no_one(create_post, blog):
    requests_before = blog.requests
    reply = await create_post(preview=True)
    assert reply == {"preview": True, "title": "连接池", "markdown": POST["content"], "unknown_links": []}
    assert blog.requests == requests_before


async def test_code_is_shown_as_it_was_written(create_post, blog):
    spans = ["List<String>", "[run]", "&amp;", "a\\b", '"x" -- y', "<script>"]
    prose = " ".join(f"`{span}`" for span in spans)
    await create_post(content=f"```java\n{CODE}\n```\n\n{prose}")
    page = publish(blog)
    assert texts(page, "pre.language-java > code") == [CODE]
    assert texts(page, "p > code") == spans


async def test_tables_links_and_nested_lists_arrive_whole(create_post, blog):
    content = (
        "| 名称 | 值 |\n|:-:|--:|\n| `a\\|b` | 一<br>二 |\n\n"
        "[文档](https://example.com/a?b=1&c[]=2#d) 和 https://example.com/bare\n\n"
        "3. 三\n   - 甲\n     - 乙\n4. 四"
    )
    await create_post(content=content)
    page = publish(blog)
    assert texts(page, "th.has-text-align-center") == ["名称"]
    assert [cell.inner_html for cell in page.css("td")] == ["<code>a|b</code>", "一<br>二"]
    assert [link.attributes["href"] for link in page.css(".entry-content a")] == [
        "https://example.com/a?b=1&c%5B%5D=2#d",
        "https://example.com/bare",
    ]
    assert [text.strip() for text in texts(page, "ol[start='3'] > li > ul > li > ul > li")] == ["乙"]
    assert [text.split() for text in texts(page, "ol > li")] == [["三", "甲", "乙"], ["四"]]


async def test_no_shortcode_runs_and_no_page_is_embedded(create_post, blog):
    paragraphs = [
        "[run]",
        "&#91;run]",
        "[RUN] [run a=1]b[/run] [[run]]",
        "`[run]`",
        r"[\[run\]](https://example.com/)",
        r'![\[run\]](/a.png "[run]")',
        "## [run]",
        "| [run] |\n|---|\n| [run] |",
        "```\n[run]\nhttps://video.example.com/1\n```",
        "https://video.example.com/1",
        "[embed]https://video.example.com/1[/embed]",
    ]
    await create_post(title="[run]", summary="[run]", content="\n\n".join(paragraphs))
    page = publish(blog)
    _, home = send(blog.base_url, "GET", "/")
    assert "A SHORTCODE RAN" not in page.html
    assert "A PAGE WAS EMBEDDED" not in page.html
    assert texts(page, "p")[:3] == ["[run]", "[run]", "[RUN] [run a=1]b[/run] [[run]]"]
    assert LexborHTMLParser(home).css_first(".wp-block-post-excerpt__excerpt").text().strip() == "[run]"


async def test_no_shortcode_runs_after_the_editor_has_undone_the_escapes(create_post, blog):
    await create_post(
        content="[run] `[run]` **[run]：**好 ![&#91;run&#93;](/a.png)\n\n## [run]\n\n- [run a=1]"
    )
    blog.database.sql("UPDATE wp_posts SET post_content = REPLACE(post_content, '&#091;', '[')")
    page = publish(blog)
    assert "A SHORTCODE RAN" not in page.html
    assert texts(page, "p > code") == ["[run]"]


async def test_the_same_text_from_an_administrator_does_run(blog):
    blog.publish({"对照": "[run]\n\nhttps://video.example.com/1"})
    page = publish(blog)
    assert "A SHORTCODE RAN" in page.html
    assert "A PAGE WAS EMBEDDED" in page.html


async def test_html_in_prose_is_shown_as_text(create_post, blog):
    paragraphs = [
        "<script>alert(1)</script>",
        "<img src=x onerror=alert(1)>",
        "List<String> & a < b",
        "<iframe src=/>",
    ]
    await create_post(content="\n\n".join(paragraphs))
    assert texts(publish(blog), "> *") == paragraphs


@pytest.mark.parametrize(
    "title",
    ["<script>alert(1)</script> List<String>", "a & b &amp; &#60; C:\\new\\ 100% 🎉", "长" * 200],
    ids=["tags", "escapes", "longest"],
)
async def test_any_title_is_shown_as_text(create_post, blog, title):
    await create_post(title=title)
    assert publish(blog).css_first("h1.wp-block-post-title").text() == title


@pytest.mark.parametrize(
    ("role", "problem"),
    [
        ("author", "can publish"),
        ("editor", "can publish"),
        ("administrator", "can publish"),
        ("subscriber", "cannot write drafts"),
    ],
)
async def test_any_other_role_is_refused_with_the_role_to_use(create_post, blog, role, problem):
    error = await create_post({"user": role, "password": blog.add_user(role, role)})
    assert f"the WordPress account {role} {problem}" in error
    assert "use an account with the role Contributor" in error
    assert statuses(blog) == {}


async def test_existing_tags_are_attached_and_none_is_created(create_post, blog):
    terms_before = blog.database.sql("SELECT * FROM wp_terms")
    reply = await create_post(tags=["redis", "REDIS", "r&d", "性能", "2024", "it's", "C++", "Red", "新标签"])
    attached = blog.database.sql(
        "SELECT name FROM wp_terms JOIN wp_term_taxonomy USING (term_id) "
        "JOIN wp_term_relationships USING (term_taxonomy_id) WHERE taxonomy = 'post_tag' ORDER BY term_id"
    )
    assert [name for (name,) in attached] == ["Redis", "R&amp;D", "性能", "2024", "it's", "C++"]
    assert reply["skipped_tags"] == ["Red", "新标签"]
    assert blog.database.sql("SELECT * FROM wp_terms") == terms_before


async def test_a_repeat_finds_the_first_draft_and_another_text_makes_a_second(create_post, blog):
    first = await create_post()
    assert await create_post() == first | {"created": False}
    assert (await create_post(content="另一稿。"))["created"]
    assert list(statuses(blog).values()) == ["draft", "draft"]


@pytest.mark.parametrize("status", ["pending", "publish"])
async def test_a_repeat_after_a_review_makes_no_second_post(create_post, blog, status):
    first = await create_post(content="开头。\n\n<!--more-->\n\n其余。")
    [post_id] = statuses(blog)
    blog.set_status(post_id, status)
    again = await create_post(content="开头。\n\n<!--more-->\n\n其余。")
    hint = f"This same draft now has the status {status}, so no new one was made."
    assert again == first | {"created": False, "hint": hint}
    assert statuses(blog) == {post_id: status}


async def test_a_draft_in_the_bin_can_be_made_again(create_post, blog):
    await create_post()
    [post_id] = statuses(blog)
    blog.set_status(post_id, "trash")
    assert (await create_post())["created"]
    assert sorted(statuses(blog).values()) == ["draft", "trash"]


async def test_a_repeat_after_a_lost_reply_makes_no_second_post(create_post, blog):
    with losing_replies_to_writes(blog.base_url) as url:
        error = await create_post({"url": url})
        [post_id] = statuses(blog)
        again = await create_post({"url": url})
    assert "call again with the same arguments" in error
    assert again == {"created": False, "url": editor_url(url, post_id), "unknown_links": []}
    assert statuses(blog) == {post_id: "draft"}


async def test_two_processes_at_once_make_one_post(configure, blog):
    arguments = ("drafts", "--config", configure())
    async with open_stdio(*arguments) as one, open_stdio(*arguments) as other:
        replies = await anyio.gather(
            one.call("create_post_draft", **POST), other.call("create_post_draft", **POST)
        )
    assert sorted(reply["created"] for reply in replies) == [False, True]
    assert list(statuses(blog).values()) == ["draft"]


@pytest.mark.parametrize(
    ("options", "usual"),
    [
        ({"permalink_structure": ""}, {"permalink_structure": "/archives/%post_id%/"}),
        ({"stray_output": "\ufeff\n"}, {"stray_output": ""}),
    ],
    ids=["plain permalinks", "a byte-order mark"],
)
async def test_an_unusual_site_takes_one_draft(create_post, blog, options, usual):
    blog.set_options(**options)
    try:
        replies = [await create_post(), await create_post()]
    finally:
        blog.set_options(**usual)
    assert [reply["created"] for reply in replies] == [True, False]


async def test_a_wrong_password_is_named_and_nothing_is_written(create_post, blog):
    error = await create_post({"password": "made-up wrong password"})
    assert "WordPress refused the login; set drafts.password to an application password" in error
    assert statuses(blog) == {}


async def test_an_address_that_is_not_the_sites_home_is_named(create_post, blog):
    error = await create_post({"url": f"{blog.base_url}/wp-content"})
    assert "WordPress answered 404 (no reason given); check drafts.url" in error


async def test_a_page_in_place_of_the_api_is_named(create_post, blog):
    (blog.root / "welcome").mkdir()
    (blog.root / "welcome" / "index.html").write_text("<h1>欢迎</h1>", encoding="utf-8")
    error = await create_post({"url": f"{blog.base_url}/welcome"})
    assert "the reply is not one of WordPress's; set drafts.url to the site's home" in error


async def test_the_text_is_kept_when_the_site_is_down(create_post, tmp_path):
    error = await create_post({"url": f"http://127.0.0.1:{free_port()}"})
    [kept] = (tmp_path / "drafts" / "blog").glob("*.md")
    assert "WordPress did not answer" in error
    assert f"The text is kept in {kept}" in error
    assert POST["content"] in kept.read_text(encoding="utf-8")


async def test_the_password_is_in_no_reply_log_or_file(configure, blog, password, tmp_path):
    config = configure()
    with (tmp_path / "server.log").open("w") as log:
        async with open_stdio("drafts", "--config", config, log=log) as server:
            reply = await server.call("create_post_draft", **POST)
            with blog.stopped():
                error = await server.error("create_post_draft", **POST)
    files = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file() and path != config]
    everything = b"".join([json.dumps(reply).encode(), error.encode(), blog.log.encode(), *files])
    assert password.encode() not in everything
    assert base64.b64encode(f"writer:{password}".encode()) not in everything


def test_doctor_checks_the_account_without_writing(drafts, blog, pages, tmp_path):
    publisher = {"user": "owner", "password": blog.add_user("owner", "editor")}
    sites = {"good": pages | {"drafts": drafts}, "bad": pages | {"drafts": drafts | publisher}}
    requests_before = len(blog.requests)
    done = run_command("doctor", "--config", write_config(tmp_path, sites))
    assert done.returncode == 1
    assert f"WordPress at {blog.base_url}, as writer" in done.stdout
    assert "the WordPress account owner can publish" in done.stdout
    assert drafts["password"] not in done.stdout + done.stderr
    assert set(blog.requests[requests_before:]) == {"/?rest_route=%2Fwp%2Fv2%2Fusers%2Fme&context=edit"}


async def test_a_newsletters_issue_becomes_a_numbered_draft(drafts, blog, archive, tmp_path):
    config = write_config(tmp_path, {"weekly": {"path": archive, "drafts": drafts}})
    replies = [await call_once(config, "create_weekly_draft", **ARGUMENTS) for _ in range(2)]
    assert [reply["created"] for reply in replies] == [True, False]
    assert list(statuses(blog).values()) == ["draft"]
    page = publish(blog)
    assert page.css_first("h1.wp-block-post-title").text() == "小报#42：缓存的代价"
    assert texts(page, "a[href='https://example.com/a']") == ["缓存击穿"]
