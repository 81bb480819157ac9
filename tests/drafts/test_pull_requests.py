import anyio
import pytest
from jsonschema import ValidationError

from sitehub_weekly.drafts.github import PullRequest, Repository
from tests.drafts.description import Description
from tests.drafts.stand_in import TOKEN, Fault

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
STEPS = 8


def assert_one_draft(github, reply):
    assert (reply["url"], reply["issue"], reply["path"]) == (LINK, 42, "drafts/issue-42.md")
    assert github.branches == {"main": MAIN, reply["branch"]: MAIN | {"drafts/issue-42.md": MARKDOWN}}
    assert [(pull["draft"], pull["head"], pull["base"]) for pull in github.pulls] == [
        (True, {"ref": reply["branch"]}, {"ref": "main"})
    ]


async def test_a_draft_is_one_new_file_on_a_new_branch_in_a_draft_pull_request(github, create):
    reply = await create()
    assert_one_draft(github, reply)
    assert (reply["created"], len(github.requests)) == (True, STEPS)


@pytest.mark.parametrize("preview", [True, "true"])
async def test_a_preview_gives_the_markdown_and_contacts_nobody(github, create, preview):
    reply = await create(preview=preview)
    assert reply == {"preview": True, "issue": 42, "path": "drafts/issue-42.md", "markdown": MARKDOWN}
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
@pytest.mark.parametrize(
    ("status", "takes_effect"), [(502, False), (None, True)], ids=["refused", "reply lost"]
)
async def test_a_call_after_a_failure_at_any_step_gives_one_pull_request(
    github, create, step, status, takes_effect
):
    github.fault = Fault(step, status, takes_effect=takes_effect)
    first = await create()
    assert "call again" in first or first["url"] == LINK
    assert_one_draft(github, await create())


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
    assert github.pulls == []


def test_the_description_rejects_what_github_does_not_describe():
    description = Description()
    operation = description.operation("POST", "/pulls")
    with pytest.raises(ValidationError):
        description.check_request(operation, {}, {"head": "a", "base": "main", "draft": "yes"})
    with pytest.raises(ValidationError):
        description.check_reply(operation, 201, {"html_url": LINK})
