"""Drafts as pull requests, on GitHub's stand-in."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path

import anyio
import pytest
from jsonschema import ValidationError

from sitehub_core.drafts.targets.forge import PullRequest, Repository
from sitehub_core.sources.sql.demo import build_demo_database
from tests.drafts.conftest import ARGUMENTS, call_once
from tests.drafts.description import Description
from tests.drafts.stand_in import REPO, TOKEN, Fault
from tests.support.hub import write_config

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

MAIN = {"README.md": "# 周刊\n"}
LINK = "https://example.com/owner/weekly/pull/1"
MARKDOWN = """---
title: "小报#42：缓存的代价"
issue: 42
draft: true
---

本期聊缓存。

1、[缓存击穿](https://example.com/a)

一次复盘。
"""
RELEASED_BRANCH = "weekly-draft/47b7ef16-561827cc"
REQUESTS = [
    ("GET", ""),
    ("GET", "/pulls"),
    ("GET", "/pulls"),
    ("GET", "/git/ref/{ref}"),
    ("POST", "/git/refs"),
    ("GET", "/contents/{path}"),
    ("PUT", "/contents/{path}"),
    ("POST", "/pulls"),
]
STEPS = len(REQUESTS)
FAILURES = pytest.mark.parametrize(
    ("status", "takes_effect"), [(502, False), (None, True)], ids=["refused", "reply lost"]
)
CALLS = {
    "weekly": ("create_weekly_draft", ARGUMENTS),
    "docs": ("create_post_draft", {"title": "连接池的大小", "content": "先量，再调。", "tags": "数据库"}),
    "qa": ("create_answer_draft", {"question_id": "5", "content": "调大 `client_max_body_size`。"}),
}
"""The tool and its usual arguments, by the code of the site that it drafts for."""
TEXTS = {
    "weekly": MARKDOWN,
    "docs": """---
title: "连接池的大小"
tags: ["数据库"]
draft: true
published: false
---

先量，再调。
""",
    "qa": """---
title: "Nginx 上传大文件返回 413"
question: "qa:5"
question_url: "https://qa.example.com/q/5"
draft: true
published: false
---

> [Nginx 上传大文件返回 413](https://qa.example.com/q/5)
>
> 小图片可以上传，超过 1 MB 就失败，后端没有收到任何请求。

---

调大 `client_max_body_size`。
""",
}
TITLES = {
    "weekly": "Draft of issue 42: 缓存的代价",
    "docs": "Draft of a post: 连接池的大小",
    "qa": "Draft of an answer: Nginx 上传大文件返回 413",
}


class Sites:
    """A newsletter, a site of pages and a forum, whose drafts all go to one repository."""

    def __init__(self, folder, archive, pages, drafts):
        self.forum = build_demo_database("sitehub_qa", folder)
        self.drafts = drafts
        self._folder = folder
        self._tables = {"weekly": {"path": archive}, "docs": pages, "qa": {"dsn": f"sqlite:///{self.forum}"}}

    def config(self, code, settings=None, folder=None):
        """Write the settings of one site, with `settings` added to its `drafts` table."""
        table = self._tables[code] | {"drafts": self.drafts | (settings or {})}
        return write_config(folder or self._folder, {code: table})

    async def draft(self, code, settings=None, folder=None, **arguments):
        """Call a site's drafting tool, with hub.toml in `folder`. Return the reply, or an error's text."""
        tool, usual = CALLS[code]
        return await call_once(self.config(code, settings, folder), tool, site=code, **usual | arguments)


@pytest.fixture
def sites(github, tmp_path, archive, pages):
    return Sites(tmp_path, archive, pages, {"repo": REPO, "token": TOKEN, "api_url": github.url})


def as_kept(text):
    """Return a pull request's file as a folder has it, where every draft gets both marks."""
    return text.replace("draft: true\n---", "draft: true\npublished: false\n---")


def kept_file(error):
    """Return the file in which an error says that the text is kept."""
    return Path(error.partition(". The text is kept in ")[2])


def assert_one_draft_for(code, github, reply):
    assert github.branches == {"main": MAIN, reply["branch"]: MAIN | {reply["path"]: TEXTS[code]}}
    pulls = [(pull["html_url"], pull["title"], pull["draft"], pull["head"]["ref"]) for pull in github.pulls]
    assert pulls == [(reply["url"], TITLES[code], True, reply["branch"])]


def assert_one_draft(github, reply):
    assert (reply["url"], reply["issue"], reply["path"]) == (LINK, 42, "drafts/issue-42.md")
    assert github.branches == {"main": MAIN, reply["branch"]: MAIN | {"drafts/issue-42.md": MARKDOWN}}
    assert [(pull["draft"], pull["head"], pull["base"]) for pull in github.pulls] == [
        (True, {"ref": reply["branch"]}, {"ref": "main"})
    ]


async def test_a_draft_is_one_new_file_on_a_new_branch_in_a_draft_pull_request(github, create):
    reply = await create()
    assert_one_draft(github, reply)
    assert reply == {
        "url": LINK,
        "created": True,
        "branch": RELEASED_BRANCH,
        "issue": 42,
        "path": "drafts/issue-42.md",
        "unknown_links": [],
        "repeats": {},
    }
    assert github.requests == REQUESTS
    assert github.pulls[0]["title"] == TITLES["weekly"]


async def test_untidy_arguments_give_the_branch_that_the_first_release_gave(create):
    items = [
        {"title": "甲", "url": "https://example.com/缓存 (1)?a=1&copy;", "comment": "一\n二"},
        {"title": "乙", "link": "http://example.com/"},
    ]
    reply = await create(title=" C# 与 <Vue>\n{{ x }} ", intro="第一段。\r\n\r\n第二段。", items=items)
    assert reply["branch"] == "weekly-draft/449cceb1-94ec9741"


@pytest.mark.parametrize("preview", [True, "true"])
async def test_a_preview_gives_the_markdown_and_contacts_nobody(github, create, preview):
    reply = await create(preview=preview)
    assert reply == {
        "preview": True,
        "issue": 42,
        "path": "drafts/issue-42.md",
        "markdown": MARKDOWN,
        "unknown_links": [],
        "repeats": {},
        "last_sections": [],
    }
    assert github.requests == []


async def test_a_second_call_gives_the_same_pull_request(github, create):
    first = await create()
    assert await create() == first | {"created": False}
    assert_one_draft(github, first)


async def test_calls_at_once_from_several_servers_give_one_pull_request(github, create):
    replies = []

    async def call():
        replies.append(await create())

    async with anyio.create_task_group() as group:
        for _ in range(4):
            group.start_soon(call)
    assert sorted(reply["created"] for reply in replies) == [False, False, False, True]
    assert_one_draft(github, replies[0])


@pytest.mark.parametrize("step", range(STEPS))
@FAILURES
@pytest.mark.parametrize("code", CALLS)
async def test_a_failure_at_any_step_keeps_the_text_and_a_retry_gives_one_pull_request(
    github, sites, tmp_path, code, step, status, takes_effect
):
    github.fault = Fault(step, status, takes_effect=takes_effect)
    first = await sites.draft(code)
    if takes_effect and REQUESTS[step][0] == "PUT":  # The same call finds the file, and goes on.
        assert first["created"]
    else:
        assert "call again" in first
        assert kept_file(first).parent == tmp_path / "drafts" / code
        assert kept_file(first).read_text(encoding="utf-8") == as_kept(TEXTS[code])
    assert_one_draft_for(code, github, await sites.draft(code))


async def test_a_copy_kept_inside_the_newsletters_folder_does_not_change_a_retrys_number(
    github, sites, archive
):
    github.fault = Fault(0, 502)
    error = await sites.draft("weekly", folder=archive)
    assert kept_file(error).parent == archive / "drafts/weekly"
    assert_one_draft(github, await sites.draft("weekly", folder=archive))


async def test_a_retry_keeps_its_file_when_the_archive_has_moved_on(github, create, archive):
    github.fault = Fault(STEPS - 1, 502)
    await create()
    (archive / "42.md").write_text("# 小报#42：别的\n\n正文", encoding="utf-8")
    assert_one_draft(github, await create())


async def test_the_number_follows_drafts_in_the_repository_and_in_review(github, create):
    github.branches["main"]["drafts/issue-42.md"] = "别人的草稿"
    first, second = await create(), await create(title="另一期")
    assert (first["issue"], second["issue"]) == (43, 44)
    assert {files["drafts/issue-42.md"] for files in github.branches.values()} == {"别人的草稿"}


async def test_an_open_draft_behind_pages_of_newer_pull_requests_keeps_its_number_and_title(github, create):
    github.max_page_size = 2
    await create()
    for number in range(5):
        github.pulls.append(pull_from_a_fork("patch") | {"html_url": f"https://example.com/fork/{number}"})
    assert f"is open at {LINK}" in await create(intro="改过了")
    assert (await create(title="另一期"))["issue"] == 43


def pull_from_a_fork(branch):
    head = {"ref": branch, "repo": {"full_name": "stranger/weekly"}}
    return {
        "html_url": "https://example.com/fork",
        "title": "Draft of issue 900",
        "state": "open",
        "head": head,
    }


async def test_a_pull_request_from_a_fork_takes_no_number(github, create):
    github.pulls.append(pull_from_a_fork("weekly-draft/anything"))
    assert (await create())["issue"] == 42


async def test_a_forks_branch_is_not_taken_for_the_draft_or_for_its_title(github, create):
    branch = (await create())["branch"]
    github.pulls[:] = [pull_from_a_fork(branch) | {"state": "closed"}, pull_from_a_fork(f"{branch}0")]
    reply = await create()
    assert (reply["created"], reply["issue"]) == (True, 42)


def test_a_pull_request_from_a_deleted_fork_is_not_the_repositorys():
    pull = PullRequest(**pull_from_a_fork("") | {"head": {"ref": "weekly-draft/a", "repo": None}})
    assert not pull.is_from(Repository(default_branch="main", full_name="owner/weekly"))


async def test_other_text_under_an_open_title_is_refused_until_that_draft_is_closed(github, create):
    await create()
    assert f"is open at {LINK}" in await create(intro="改过了")
    github.pulls[0]["state"] = "closed"
    assert (await create())["hint"] == "this same draft was closed, so no new one was made"
    assert (await create(intro="改过了"))["issue"] == 42


@pytest.mark.parametrize(
    ("settings", "state", "message"),
    [
        ({"token": "another-made-up-token"}, {}, "refused the token"),
        ({"repo": "owner/other"}, {}, "owner/other is not found; check drafts.repo"),
        ({"folder": "README.md"}, {}, "is a file"),
        ({}, {"allows_drafts": False}, "does not allow draft pull requests"),
        ({}, {"archived": True}, "is archived"),
        ({}, {"branches": {}}, "is empty"),
        ({}, {"fault": Fault(0, 301, headers={"Location": "/elsewhere"})}, "has moved"),
        ({}, {"fault": Fault(4, 403, f"Not accessible by {TOKEN}")}, "access to Contents and Pull requests"),
        ({}, {"fault": Fault(4, 422, "Repository rule violations found")}, "a branch rule of owner/weekly"),
        ({}, {"fault": Fault(1, 429, headers={"Retry-After": 30})}, "rate limit is reached; in 30 s"),
        ({}, {"fault": Fault(7, 403, "You have exceeded a secondary rate limit")}, "in a minute"),
        (
            {},
            {"fault": Fault(0, 403, headers={"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": 3600})},
            "rate limit is reached; after 01:00 UTC",
        ),
    ],
)
async def test_each_refusal_names_its_cause_and_no_token(github, create, settings, state, message):
    vars(github).update(state)
    error = await create(settings)
    assert message in error
    assert "made-up-token" not in error
    assert kept_file(error).read_text(encoding="utf-8") == as_kept(MARKDOWN)
    assert github.pulls == []


@pytest.mark.parametrize(
    ("code", "branch", "name"),
    [("docs", "post-draft", "连接池的大小"), ("qa", "answer-draft", "nginx-上传大文件返回-413")],
)
async def test_a_post_or_an_answer_is_one_new_file_in_one_draft_pull_request(
    github, sites, code, branch, name
):
    reply = await sites.draft(code)
    assert github.requests == REQUESTS
    assert (reply["created"], reply["unknown_links"]) == (True, [])
    assert re.fullmatch(f"{branch}/[0-9a-f]{{8}}-[0-9a-f]{{8}}", reply["branch"])
    assert re.fullmatch(f"drafts/{name}-[0-9a-f]{{8}}.md", reply["path"])
    assert await sites.draft(code) == reply | {"created": False}
    assert_one_draft_for(code, github, reply)


@pytest.mark.parametrize("code", ["docs", "qa"])
async def test_the_preview_of_a_post_or_an_answer_is_the_file_that_is_then_written(github, sites, code):
    preview = await sites.draft(code, preview=True)
    assert github.requests == []
    reply = await sites.draft(code)
    assert github.branches[reply["branch"]] == MAIN | {preview["path"]: preview["markdown"]}


@pytest.mark.parametrize(
    ("code", "subject"), [("docs", "with this title and"), ("qa", "for this question with")]
)
async def test_a_second_version_of_an_open_post_or_answer_is_refused(github, sites, code, subject):
    first = await sites.draft(code)
    assert f"a draft {subject} other text is open at {LINK}" in await sites.draft(code, content="改过了")
    assert_one_draft_for(code, github, first)


async def test_a_retried_answer_keeps_its_file_when_the_question_has_a_new_title(github, sites):
    github.fault = Fault(STEPS - 1, 502)
    await sites.draft("qa")
    with closing(sqlite3.connect(sites.forum)) as forum, forum:
        forum.execute("UPDATE questions SET title = '已解决' WHERE id = 5")
    reply = await sites.draft("qa")
    assert github.branches[reply["branch"]] == MAIN | {reply["path"]: TEXTS["qa"]}


@pytest.mark.parametrize(
    ("folder", "mark", "date"),
    [
        ("source/_posts", "published: false", r"\d{4}-\d\d-\d\d"),
        ("content/posts", "draft: true", r"\d{4}-\d\d-\d\dT00:00:00[+-]\d\d:\d\d"),
    ],
    ids=["Hexo", "Hugo"],
)
async def test_a_post_in_a_generators_folder_has_a_date_and_that_generators_mark(
    github, sites, folder, mark, date
):
    reply = await sites.draft("docs", {"folder": folder})
    assert reply["path"].startswith(f"{folder}/连接池的大小-")
    expected = f'---\ntitle: "连接池的大小"\ndate: {date}\ntags: \\["数据库"]\n{mark}\n---\n\n先量，再调。\n'
    assert re.fullmatch(expected, github.branches[reply["branch"]][reply["path"]])
    assert f"remove `{mark}` from" in github.pulls[0]["body"]


async def test_a_post_retried_on_a_later_day_keeps_its_first_file(github, sites):
    github.fault = Fault(STEPS - 1, 502)
    await sites.draft("docs", {"folder": "content/posts"})
    [branch] = github.branches.keys() - {"main"}
    [path] = github.branches[branch].keys() - MAIN.keys()
    earlier = re.sub(r"date: \d{4}", "date: 2001", github.branches[branch][path])
    github.branches[branch][path] = earlier
    assert (await sites.draft("docs", {"folder": "content/posts"}))["created"]
    assert github.branches[branch] == MAIN | {path: earlier}


@pytest.mark.parametrize(
    ("title", "shown"),
    [
        ("Closes #1, fixes other/site#2, resolves !3", "Closes ＃1, fixes other/site＃2, resolves ！3"),
        ("fixes gh-4", "fixes gh－4"),
        ("closes https://example.com/a/b/issues/5", "closes https://example.com/a/b／issues/5"),
        ("@someone 请看@org/team", "＠someone 请看＠org/team"),
        ("[skip ci] [CI SKIP] [no ci]", "［skip ci] ［CI SKIP] ［no ci]"),
        ("C# 12, vue@3, UTF-8, high-5, I/O and [notes]!", "C# 12, vue@3, UTF-8, high-5, I/O and [notes]!"),
    ],
)
async def test_a_title_gives_the_host_no_command_and_is_whole_in_the_file(github, sites, title, shown):
    reply = await sites.draft("docs", title=title)
    assert github.pulls[0]["title"] == f"Draft of a post: {shown}"
    assert f'title: "{title}"' in github.branches[reply["branch"]][reply["path"]]


def test_the_description_rejects_what_github_does_not_describe():
    description = Description()
    operation = description.operation("POST", "/pulls")
    with pytest.raises(ValidationError):
        description.check_request(operation, {}, {"head": "a", "base": "main", "draft": "yes"})
    with pytest.raises(ValidationError):
        description.check_reply(operation, 201, {"html_url": LINK})
