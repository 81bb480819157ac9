"""Drafts as files: where they go, what they resemble, and that none is overwritten, lost or served."""

import os
import sys
import tomllib
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import anyio
import pytest
import yaml

from tests.drafts.conftest import ARGUMENTS, call_once, write_files
from tests.support.hub import open_drafts, open_hub, open_stdio, write_config

pytestmark = pytest.mark.anyio

POST = {"site": "docs", "title": "犀牛笔记", "content": "犀牛很重。"}


def files_in(folder):
    return sorted(file for file in folder.rglob("*") if file.is_file())


def front_matter(text):
    head, _ = text.removeprefix("---\n").split("\n---\n", 1)
    return yaml.load(head, yaml.BaseLoader)


def today():
    return f"{datetime.now(ZoneInfo('Asia/Shanghai')):%Y-%m-%d}"


@pytest.fixture
def post(tmp_path, pages):
    """Drafts a post, into the default folder or another."""

    async def call(folder=None, **arguments):
        drafts = {"drafts": {"path": folder}} if folder else {}
        return await call_once(
            write_config(tmp_path, {"docs": pages | drafts}), "create_post_draft", **POST | arguments
        )

    return call


async def test_with_no_setting_a_draft_is_a_file_beside_the_settings(tmp_path, post):
    reply = await post(summary="很重", tags="动物，笔记,动物")
    [file] = files_in(tmp_path / "drafts/docs")
    assert (reply["created"], reply["path"], reply["unknown_links"]) == (True, str(file), [])
    assert file.name == "犀牛笔记-58b728e9.md"  # A later release must find this draft by the same name.
    assert file.read_text(encoding="utf-8") == (
        '---\ntitle: "犀牛笔记"\ndescription: "很重"\ntags: ["动物", "笔记"]\n'
        "draft: true\npublished: false\n---\n\n犀牛很重。\n"
    )


async def test_a_preview_writes_nothing_and_shows_the_file_that_would_be_written(tmp_path, post):
    preview = await post(preview=True)
    assert not (tmp_path / "drafts").exists()
    assert (await post())["path"] == preview["path"]
    assert Path(preview["path"]).read_text(encoding="utf-8") == preview["markdown"]


async def test_a_repeated_call_leaves_the_reviewers_edits_and_other_text_is_another_file(tmp_path, post):
    first = await post()
    Path(first["path"]).write_text("改过了", encoding="utf-8")
    again = await post()
    assert (again["path"], again["created"], "made before" in again["hint"]) == (first["path"], False, True)
    assert (await post(content="另一个版本"))["created"]
    assert Path(first["path"]).read_text(encoding="utf-8") == "改过了"
    assert len(files_in(tmp_path / "drafts")) == 2


@pytest.mark.slow
async def test_processes_at_once_make_one_file_for_a_draft_and_a_number_for_each_issue(tmp_path, archive):
    config = write_config(tmp_path, {"weekly": {"path": archive}})
    async with (
        open_stdio("drafts", "--config", config) as one,
        open_stdio("drafts", "--config", config) as other,
    ):
        calls = [
            server.call("create_weekly_draft", **ARGUMENTS | {"title": title})
            for title in "甲乙丙"
            for server in (one, other)
        ]
        replies = await anyio.gather(*calls)
    assert sorted((reply["issue"], reply["created"]) for reply in replies) == [
        (number, created) for number in (42, 43, 44) for created in (False, True)
    ]
    assert len(files_in(tmp_path / "drafts")) == 3


async def test_a_draft_is_written_where_hard_links_are_not_supported(post, monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(os, "link", refuse)
    file = Path((await post())["path"])
    assert list(file.parent.iterdir()) == [file]
    assert file.read_text(encoding="utf-8").endswith("犀牛很重。\n")


@pytest.mark.parametrize(
    "title",
    [
        "../../x",
        "/etc/x",
        "C:\\x",
        "..",
        "CON",
        "🦏",
        "长" * 200,
        'a" \\',
        "a: b # c",
        "--- draft: false",
        "{{ a }} <b>",
        "no",
    ],
)
async def test_any_title_is_taken_and_stays_a_title(tmp_path, post, title):
    file = Path((await post(title=title))["path"])
    assert files_in(tmp_path / "drafts") == [file]
    assert file.parent == tmp_path / "drafts/docs"
    assert front_matter(file.read_text(encoding="utf-8")) == {
        "title": title,
        "draft": "true",
        "published": "false",
    }


async def test_no_argument_adds_front_matter(post):
    attack = "甲\n---\ndraft: false\u2028published: true\n---\n"
    reply = await post(title=attack, summary=attack, tags=[attack], content=f"---\n{attack}", preview=True)
    fields = front_matter(reply["markdown"])
    assert list(fields) == ["title", "description", "tags", "draft", "published"]
    assert (fields["draft"], fields["published"]) == ("true", "false")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"title": "\0 "}, "title is required"),
        ({"title": "长" * 201}, "the limit is 200"),
        ({"content": "\n"}, "content is required"),
        ({"content": "长" * 100_001}, "the limit is 100000"),
        ({"content": "> " * 200 + "a"}, "nested over 100 deep"),
        ({"content": "".join(f"{'  ' * depth}- a\n" for depth in range(60))}, "nested over 100 deep"),
        ({"content": {"a": 1}}, "content must be text"),
        ({"summary": "长" * 501}, "the limit is 500"),
        ({"tags": list("abcdefghijk")}, "the limit is 10"),
        ({"tags": "长" * 51}, "the limit is 50"),
        ({"site": "weekly"}, "create_post_draft is not for the site 'weekly'; its sites are docs"),
        ({"status": "publish"}, "unknown argument 'status'"),
        ({"path": "a.md"}, "unknown argument 'path'"),
    ],
)
async def test_a_bad_argument_is_named_and_nothing_is_written(tmp_path, post, arguments, message):
    assert message in await post(**arguments)
    assert not (tmp_path / "drafts").exists()


async def test_if_the_folder_cannot_be_written_the_text_is_kept_in_the_default_one(tmp_path, post):
    (tmp_path / "taken").write_text("a file", encoding="utf-8")
    error = await post(tmp_path / "taken/drafts")
    [kept] = files_in(tmp_path / "drafts/docs")
    assert "cannot be written" in error
    assert error.endswith(f"The text is kept in {kept}")
    assert kept.read_text(encoding="utf-8").endswith("犀牛很重。\n")


async def test_if_no_folder_can_be_written_the_error_says_that_nothing_was_kept(tmp_path, post):
    (tmp_path / "drafts").write_text("a file", encoding="utf-8")
    assert "could not be kept" in await post()


async def test_an_issue_is_kept_while_the_archive_cannot_be_read_and_numbered_once_it_can(tmp_path, archive):
    config = write_config(tmp_path, {"weekly": {"path": archive}})
    archive.rename(tmp_path / "away")
    error = await call_once(config, "create_weekly_draft", **ARGUMENTS)
    [kept] = files_in(tmp_path / "drafts")
    assert error.endswith(f"The text is kept in {kept}")
    assert "一次复盘。" in kept.read_text(encoding="utf-8")
    (tmp_path / "away").rename(archive)
    reply = await call_once(config, "create_weekly_draft", **ARGUMENTS)
    assert (reply["created"], reply["issue"]) == (True, 42)


@pytest.mark.parametrize("in_archive", [False, True])
async def test_a_new_version_of_an_issue_keeps_its_number_and_another_issue_takes_the_next(
    tmp_path, archive, in_archive
):
    drafts = {"drafts": {"path": archive}} if in_archive else {}
    async with open_drafts(write_config(tmp_path, {"weekly": {"path": archive} | drafts})) as server:
        changes = [{}, {"intro": "改过了"}, {"title": "另一期"}, {}]
        replies = [await server.call("create_weekly_draft", **ARGUMENTS | change) for change in changes]
    assert [(reply["issue"], reply["created"]) for reply in replies] == [
        (42, True),
        (42, True),
        (43, True),
        (42, False),
    ]


@pytest.mark.parametrize("kind", ["docs", "weekly", "web"])
async def test_a_draft_inside_a_served_folder_is_never_served(tmp_path, kind):
    site = tmp_path / "site"
    write_files(site, {"1.md": "# 第 1 期\n\n连接池", "README.md": "# 首页\n\n[一](1.md)"})
    if kind == "web":
        write_files(site, {"index.html": "<div id=app></div><script>window.$docsify = {}</script>"})
    config = write_config(tmp_path, {kind: {"path": site, "drafts": {"path": site}}})
    if kind == "weekly":
        reply = await call_once(config, "create_weekly_draft", **ARGUMENTS | {"intro": "犀牛"})
    else:
        reply = await call_once(config, "create_post_draft", **POST | {"site": kind})
    async with open_hub(config) as hub:
        assert await hub.ids(kind, "连接池")
        assert await hub.ids(kind, "犀牛") == []
        assert "not found" in await hub.error("get_content", site=kind, item_id=Path(reply["path"]).name)


@pytest.mark.parametrize("folder", ["static/drafts", "public"])
async def test_a_folder_that_is_published_as_it_is_is_refused(tmp_path, post, folder):
    write_files(tmp_path / "hugo", {"hugo.toml": 'title = "a"'})
    assert "is published with the site; set drafts.path" in await post(tmp_path / "hugo" / folder)
    assert files_in(tmp_path / "hugo") == [tmp_path / "hugo/hugo.toml"]


async def test_in_a_hugo_project_of_toml_posts_a_draft_is_toml_with_their_keys(tmp_path, post):
    old = '+++\ntitle = "旧"\ndate = 2020-01-02T03:04:05Z\nsummary = "旧的"\nauthor = "山间"\ntoc = true\n+++\n\n正文'
    write_files(tmp_path / "hugo", {"hugo.toml": 'title = "a"', "content/posts/old.md": old})
    reply = await post(
        tmp_path / "hugo/content/posts", title='a "b" {c}', summary="新的", tags="甲", preview=True
    )
    _, head, _ = reply["markdown"].split("+++\n")
    assert tomllib.loads(head) == {
        "title": 'a "b" {c}',
        "date": datetime.fromisoformat(f"{today()}T00:00:00+08:00"),
        "summary": "新的",
        "tags": ["甲"],
        "author": "山间",
        "toc": True,
        "draft": True,
    }


async def test_in_a_jekyll_project_a_draft_is_named_and_dated_like_its_posts(tmp_path, post):
    old = (
        "---\nlayout: post\ntitle: 旧\ndate: 2020-01-02 03:04:05\nexcerpt: 旧的\npermalink: /old\n---\n\n正文"
    )
    locked = "---\nlayout: secret\nauthor: 密\npassword: 1\n---\n\n正文"
    files = {
        "_config.yml": "title: a",
        "_posts/2020-01-02-old.md": old,
        "_posts/a.md": locked,
        "_posts/b.md": locked,
    }
    write_files(tmp_path / "jekyll", files)
    reply = await post(
        tmp_path / "jekyll/_posts",
        title="犀牛笔记 Map<K, V> <script>",
        content="`{{ a }}`",
        summary="<b>",
        preview=True,
    )
    assert Path(reply["path"]).name.startswith(f"{today()}-犀牛笔记-")
    assert front_matter(reply["markdown"]) == {
        "title": "犀牛笔记 Map<K, V> ＜script>",
        "date": f"{today()} 00:00:00",
        "excerpt": "&lt;b&gt;",
        "layout": "post",
        "render_with_liquid": "false",
        "published": "false",
    }


async def test_a_draft_in_the_default_folder_follows_the_project_that_the_site_is_read_from(pages, post):
    page = "---\ntag:\n  - 旧\n---\n\n# 旧\n\n正文"
    write_files(pages["path"], {".vuepress/config.js": "export default {}", "a.md": page})
    reply = await post(tags="甲", preview=True)
    assert (
        reply["markdown"]
        == '---\ntitle: "犀牛笔记"\ntag: ["甲"]\ndraft: true\n---\n\n# 犀牛笔记\n\n犀牛很重。\n'
    )
    assert not Path(reply["path"]).name.startswith(".")


@pytest.mark.parametrize(
    ("files", "marks"),
    [({}, {"draft": "true", "published": "false"}), ({"_config.yml": "title: 周刊"}, {"published": "false"})],
    ids=["unknown generator", "GitHub Pages"],
)
async def test_an_issue_has_the_mark_that_jekyll_honours(tmp_path, archive, files, marks):
    write_files(tmp_path, files)
    reply = await call_once(
        write_config(tmp_path, {"weekly": {"path": archive}}), "create_weekly_draft", **ARGUMENTS
    )
    fields = front_matter(Path(reply["path"]).read_text(encoding="utf-8"))
    assert {key: fields[key] for key in fields.keys() & {"draft", "published"}} == marks


async def test_the_draft_of_a_post_in_the_newsletters_folder_takes_no_number(tmp_path, archive, pages):
    config = write_config(
        tmp_path, {"weekly": {"path": archive}, "docs": pages | {"drafts": {"path": archive}}}
    )
    await call_once(config, "create_post_draft", **POST | {"title": "第 99 期回顾"})
    assert (await call_once(config, "create_weekly_draft", **ARGUMENTS))["issue"] == 42


async def test_if_the_lock_cannot_be_taken_the_text_is_kept(tmp_path, post):
    await post(tmp_path / "elsewhere")
    [lock] = (tmp_path / "data/draft-locks").iterdir()
    lock.unlink()
    lock.mkdir()
    error = await post(tmp_path / "elsewhere", content="新的")
    [kept] = files_in(tmp_path / "drafts")
    assert error.endswith(f"check that data_dir can be written. The text is kept in {kept}")


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux names files in the locale's encoding")
async def test_a_chinese_title_is_drafted_under_an_ascii_locale(tmp_path, pages):
    env = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    async with open_stdio("drafts", "--config", write_config(tmp_path, {"docs": pages}), env=env) as drafts:
        reply = await drafts.call("create_post_draft", **POST)
    assert front_matter(Path(reply["path"]).read_text(encoding="utf-8"))["title"] == "犀牛笔记"
