"""Drafts on a stand-in for Typecho."""

import re

import anyio
import pytest

from tests.drafts.conftest import ARGUMENTS, POST, call_once
from tests.drafts.typecho_stand_in import MARKDOWN_MARK, PASSWORD, Post, TypechoStandIn
from tests.support.daemon import free_port
from tests.support.hub import open_stdio, run_command, write_config

pytestmark = pytest.mark.anyio

CODE = '```xml\n<?xml version="1.0"?>\n<!DOCTYPE a>\n\t<![CDATA[ a && b ]]>  \n\n  &amp; C:\\new 🎉\n<script>\n```'
STORED = re.compile(r"<!--markdown-->\n(.*)\n\n<!-- hex-site-hub draft [0-9a-f-]+ -->", re.S)


@pytest.fixture
def blog():
    with TypechoStandIn() as stand_in:
        yield stand_in


@pytest.fixture
def drafts(blog):
    return {"to": "typecho", "url": blog.url, "user": "contributor", "password": PASSWORD}


def stored_markdown(blog):
    [post] = blog.posts
    return STORED.fullmatch(post.text)[1]


@pytest.mark.parametrize("path", ["", "/index.php", "/index.php/action/xmlrpc"])
async def test_a_contributor_makes_a_draft_in_markdown(create_post, blog, path):
    reply = await create_post({"url": blog.url + path})
    [post] = blog.posts
    assert (post.type, post.title, stored_markdown(blog)) == ("post_draft", "连接池", POST["content"])
    url = f"{blog.url}/admin/write-post.php?cid={post.cid}"
    assert reply == {"created": True, "url": url, "unknown_links": []}


async def test_a_preview_contacts_no_one(create_post, blog):
    reply = await create_post(preview=True)
    assert reply == {"preview": True, "title": "连接池", "markdown": POST["content"], "unknown_links": []}
    assert blog.methods == []


async def test_code_arrives_as_written_and_html_in_prose_is_escaped(create_post, blog):
    await create_post(content=f"{CODE}\n\n<script>alert(1)</script>")
    assert stored_markdown(blog) == f"{CODE}\n\n&lt;script>alert(1)&lt;/script>"


async def test_a_fence_still_starts_its_line_when_typecho_adds_a_markdown_mark(create_post, blog):
    blog.xmlrpc_markdown = True
    await create_post(content=CODE)
    assert blog.posts[0].text.startswith(f"{MARKDOWN_MARK * 2}\n{CODE}\n")


@pytest.mark.parametrize(
    ("summary", "written"),
    [
        ("一句话。", "一句话。"),
        ("# max_size <b>", "&#35; max&#95;size &#60;b&#62;"),
        ("1. 版本 2.0", "1&#46; 版本 2.0"),
    ],
)
async def test_the_summary_is_plain_text_before_the_read_more_mark(create_post, blog, summary, written):
    await create_post(summary=summary)
    assert stored_markdown(blog) == f"{written}\n\n<!--more-->\n\n{POST['content']}"


async def test_a_title_is_escaped_once(create_post, blog):
    await create_post(title='<script> & "a" 🎉')
    assert blog.posts[0].title == "&lt;script&gt; &amp; &quot;a&quot; 🎉"


@pytest.mark.parametrize(
    ("title", "stored"),
    [("长" * 150, "长" * 150), ("长" * 151, "长" * 149 + "…"), ("'" * 26, "&#039;" * 24 + "…")],
    ids=["fits", "too long", "too long as HTML"],
)
async def test_a_title_is_cut_to_what_typecho_can_store(create_post, blog, title, stored):
    reply = await create_post(title=title)
    assert blog.posts[0].title == stored
    assert ("The title was cut short" in reply.get("hint", "")) == (stored != title)


async def test_existing_tags_are_attached_and_none_is_created(create_post, blog):
    blog.tags += ["Redis", "R&D", "性能", "007"]
    reply = await create_post(tags=["redis", "REDIS", "r&d", "性能", "007", "Red", "新标签"])
    assert blog.posts[0].tags == ("Redis", "R&D", "性能", "007")
    assert blog.tags == ["Redis", "R&D", "性能", "007"]
    assert reply["skipped_tags"] == ["Red", "新标签"]


@pytest.mark.parametrize(
    ("user", "problem"),
    [("editor", "can publish"), ("administrator", "can publish"), ("subscriber", "权限不足")],
)
async def test_any_other_role_is_refused_with_the_role_to_use(create_post, blog, user, problem):
    error = await create_post({"user": user})
    assert problem in error
    assert "use an account with the role contributor" in error
    assert blog.posts == []


@pytest.mark.parametrize("summary", ["", "一句话。"])
async def test_a_repeat_finds_the_first_draft_and_another_text_makes_a_second(create_post, blog, summary):
    first = await create_post(summary=summary)
    assert (await create_post(summary=summary, content="另一稿。"))["created"]
    assert await create_post(summary=summary) == first | {"created": False}
    assert len(blog.posts) == 2


async def test_a_repeat_after_publication_makes_no_second_post(create_post, blog):
    first = await create_post()
    blog.posts[0].type = "post"
    assert await create_post() == first | {"created": False}
    assert len(blog.posts) == 1


async def test_a_repeat_after_a_lost_reply_makes_no_second_post(create_post, blog):
    blog.loses_reply_to = "metaWeblog.newPost"
    assert "call again with the same arguments" in await create_post()
    assert not (await create_post())["created"]
    assert len(blog.posts) == 1


@pytest.mark.slow
async def test_two_processes_at_once_make_one_post(configure, blog):
    arguments = ("drafts", "--config", configure())
    async with open_stdio(*arguments) as one, open_stdio(*arguments) as other:
        replies = await anyio.gather(
            one.call("create_post_draft", **POST), other.call("create_post_draft", **POST)
        )
    assert sorted(reply["created"] for reply in replies) == [False, True]
    assert len(blog.posts) == 1


async def test_a_control_character_in_an_older_post_does_no_harm(create_post, blog):
    blog.posts.append(Post(1, "旧文", "粘贴来的\x08退格"))
    assert (await create_post())["created"]


async def test_a_byte_order_mark_before_each_reply_does_no_harm(create_post, blog):
    blog.stray_output = "\ufeff\n"
    assert (await create_post())["created"]


async def test_a_reply_that_is_not_typechos_is_named(create_post, blog):
    blog.stray_output = "<!DOCTYPE html><p>维护中"
    assert "the reply is not one of Typecho's; set drafts.url" in await create_post()


async def test_a_wrong_password_is_named_and_not_shown(create_post, blog):
    error = await create_post({"password": "made-up wrong password"})
    assert "(无法登录, 密码错误); check drafts.user and drafts.password" in error
    assert "made-up" not in error
    assert blog.posts == []


async def test_a_site_with_its_interface_off_is_told_where_to_turn_it_on(create_post, blog):
    blog.allows_xmlrpc = False
    error = await create_post()
    assert "Typecho answered 404" in error
    assert "turn on its XMLRPC interface (设置 > 基本)" in error


async def test_the_text_is_kept_when_the_site_is_down(create_post, tmp_path):
    error = await create_post({"url": f"http://127.0.0.1:{free_port()}"})
    [kept] = (tmp_path / "drafts" / "blog").glob("*.md")
    assert "Typecho did not answer" in error
    assert f"The text is kept in {kept}" in error
    assert POST["content"] in kept.read_text(encoding="utf-8")


@pytest.mark.slow
def test_doctor_checks_the_account_without_writing(drafts, blog, pages, tmp_path):
    sites = {"good": pages | {"drafts": drafts}, "bad": pages | {"drafts": drafts | {"user": "editor"}}}
    done = run_command("doctor", "--config", write_config(tmp_path, sites))
    assert done.returncode == 1
    assert f"Typecho at {blog.url}, as contributor" in done.stdout
    assert "the Typecho account editor can publish" in done.stdout
    assert PASSWORD not in done.stdout + done.stderr
    assert blog.methods == ["wp.getProfile", "wp.getProfile"]


async def test_a_newsletters_issue_becomes_a_numbered_draft(drafts, blog, archive, tmp_path):
    config = write_config(tmp_path, {"weekly": {"path": archive, "drafts": drafts}})
    await call_once(config, "create_weekly_draft", **ARGUMENTS)
    assert [(post.type, post.title) for post in blog.posts] == [("post_draft", "小报#42：缓存的代价")]
    assert "[缓存击穿](https://example.com/a)" in stored_markdown(blog)
