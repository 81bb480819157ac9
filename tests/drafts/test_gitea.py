"""Drafts as pull requests, on a real Gitea."""

import json
import time
from http.server import BaseHTTPRequestHandler
from itertools import product

import anyio
import httpx
import pytest
import yaml

from tests.drafts.test_pull_requests import CALLS, TEXTS, TITLES, Sites, as_kept, kept_file
from tests.support.gitea import Gitea
from tests.support.hub import open_stdio, run_command
from tests.support.thread_server import ThreadServer

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

STEPS = ["repository", "own pull", "other pulls", "new branch", "folder", "new file", "new pull"]
"""What each request of a first call is for."""
WRITES = ["new branch", "new file", "new pull"]
FIRST_WRITE = STEPS.index(WRITES[0])
FAILURES = ["refused", "reply lost"]


class Relay(ThreadServer):
    """A loopback server that passes requests on to Gitea, and can disturb one of them."""

    def __init__(self, gitea):
        super().__init__(_RelayHandler)
        self.client = httpx.Client(base_url=gitea.url, trust_env=False, verify=False, timeout=None)
        self.request_count = 0
        self.page_size = 50
        self.step = None
        """The step that is disturbed."""
        self.failure = None
        """What happens to that step: `refused`, `reply lost` or nothing."""
        self.before_step = None
        """A function to call before that step is passed on."""


class _RelayHandler(BaseHTTPRequestHandler):
    def _handle(self):
        relay = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        is_disturbed = relay.step is not None and relay.request_count == STEPS.index(relay.step)
        relay.request_count += 1
        if is_disturbed and relay.before_step:
            relay.before_step()
        if is_disturbed and relay.failure == "refused":
            self.send_error(502)
            return
        path = self.path.replace("limit=50", f"limit={relay.page_size}")
        response = relay.client.request(self.command, path, content=body, headers=dict(self.headers))
        if is_disturbed and relay.failure == "reply lost":
            return
        self.send_response(response.status_code)
        self.send_header("Link", response.headers.get("Link", ""))
        self.send_header("Content-Length", str(len(response.content)))
        self.end_headers()
        self.wfile.write(response.content)

    do_GET = do_POST = _handle

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def gitea():
    with Gitea() as server:
        yield server


@pytest.fixture
def repository(gitea):
    return gitea.create_repository()


@pytest.fixture
def sites(gitea, repository, tmp_path, archive, pages):
    drafts = {"to": "gitea", "repo": repository.name, "token": gitea.token, "api_url": gitea.url}
    return Sites(tmp_path, archive, pages, drafts)


@pytest.fixture
def relay(gitea, sites):
    """A relay through which `sites` reach Gitea."""
    with Relay(gitea) as server, server.client:
        sites.drafts["api_url"] = server.url
        yield server


def assert_one_draft(code, repository, reply, base="main"):
    """Assert that a repository has one branch besides `base`, with the site's usual draft, in one pull request."""
    branches = repository.branches()
    assert branches.keys() == {base, reply["branch"]}
    usual_files = repository.files(branches[base])
    assert usual_files.keys() == {"README.md"}
    assert repository.files(branches[reply["branch"]]) == usual_files | {reply["path"]: TEXTS[code]}
    [pull] = repository.pulls()
    assert (pull["html_url"], pull["title"], pull["draft"]) == (reply["url"], f"WIP: {TITLES[code]}", True)
    assert (pull["head"]["ref"], pull["base"]["ref"]) == (reply["branch"], base)


async def assert_refused(sites, message, **settings):
    """Assert that a draft fails with a message and without the token, and that its text is kept."""
    error = await sites.draft("weekly", settings)
    assert message in error
    assert (sites.drafts | settings)["token"] not in error
    assert kept_file(error).read_text(encoding="utf-8") == as_kept(TEXTS["weekly"])


def try_to_merge(repository, number):
    """Return Gitea's response to a merge, once it has finished checking the pull request."""
    while True:
        response = repository.send("POST", f"/pulls/{number}/merge", {"Do": "merge"})
        if "try again later" not in response.text:
            return response
        time.sleep(0.1)


def review_and_merge(repository, number):
    title = repository.call("GET", f"/pulls/{number}")["title"]
    repository.call("PATCH", f"/pulls/{number}", {"title": title.removeprefix("WIP: ")})
    response = try_to_merge(repository, number)
    assert response.is_success, response.text


def diagnose(sites, settings=None):
    """Return what `doctor` reports of the newsletter."""
    done = run_command("doctor", "--json", "--config", sites.config("weekly", settings))
    return json.loads(done.stdout)["sites"]["weekly"]


@pytest.mark.parametrize("code", CALLS)
async def test_a_draft_is_one_new_file_in_one_pull_request_that_cannot_be_merged(repository, sites, code):
    before = repository.branches()
    reply = await sites.draft(code)
    assert reply["created"]
    assert await sites.draft(code) == reply | {"created": False}
    refusal = try_to_merge(repository, 1)
    assert (refusal.status_code, refusal.json()["message"]) == (405, "Work in progress PRs cannot be merged")
    assert repository.branches()["main"] == before["main"]
    assert_one_draft(code, repository, reply)


async def test_a_failure_before_the_first_write_keeps_the_text_and_leaves_nothing(repository, sites, relay):
    for step, failure in product(STEPS[:FIRST_WRITE], FAILURES):
        relay.request_count = 0
        relay.step = step
        relay.failure = failure
        await assert_refused(sites, "call again")
    assert list(repository.branches()) == ["main"]
    assert_one_draft("weekly", repository, await sites.draft("weekly"))


@pytest.mark.parametrize("failure", FAILURES)
@pytest.mark.parametrize("step", STEPS[FIRST_WRITE:])
async def test_a_call_after_a_failure_at_a_later_step_gives_one_pull_request(
    repository, sites, relay, step, failure
):
    relay.step = step
    relay.failure = failure
    first = await sites.draft("weekly")
    if (step, failure) == ("new file", "reply lost"):  # The same call finds the file, and goes on.
        assert first["created"]
    else:
        assert "call again" in first
        assert kept_file(first).read_text(encoding="utf-8") == as_kept(TEXTS["weekly"])
    assert_one_draft("weekly", repository, await sites.draft("weekly"))


@pytest.mark.parametrize("code", ["docs", "qa"])
async def test_a_retry_finds_the_file_of_a_post_or_an_answer(repository, sites, relay, code):
    relay.step = "new pull"
    relay.failure = "refused"
    assert "Gitea answered 502" in await sites.draft(code)
    assert relay.request_count == len(STEPS)
    assert_one_draft(code, repository, await sites.draft(code))


@pytest.mark.parametrize("step", WRITES)
async def test_a_call_that_another_machine_overtakes_gives_its_pull_request(
    gitea, repository, sites, relay, tmp_path, step
):
    elsewhere = tmp_path / "elsewhere"  # With a data folder of its own, it shares no lock.
    elsewhere.mkdir()
    others = []
    relay.step = step
    relay.before_step = lambda: others.append(
        anyio.run(sites.draft, "weekly", {"api_url": gitea.url}, elsewhere)
    )
    reply = await sites.draft("weekly")
    assert (reply["created"], others) == (False, [reply | {"created": True}])
    assert_one_draft("weekly", repository, reply)


async def test_two_processes_at_once_give_one_pull_request(repository, sites):
    command = ("drafts", "--config", sites.config("weekly"))
    tool, arguments = CALLS["weekly"]
    async with open_stdio(*command) as first, open_stdio(*command) as second:
        replies = await anyio.gather(first.call(tool, **arguments), second.call(tool, **arguments))
    assert sorted(reply["created"] for reply in replies) == [False, True]
    assert replies[0]["url"] == replies[1]["url"]
    assert_one_draft("weekly", repository, replies[0])


@pytest.mark.parametrize("outcome", ["closed", "merged"])
async def test_a_reviewed_draft_whose_branch_is_deleted_is_not_made_again(repository, sites, outcome):
    first = await sites.draft("weekly")
    if outcome == "merged":
        review_and_merge(repository, 1)
    else:
        repository.call("PATCH", "/pulls/1", {"state": "closed"})
    repository.call("DELETE", f"/branches/{first['branch']}")
    hint = f"this same draft was {outcome}, so no new one was made"
    assert await sites.draft("weekly") == first | {"created": False, "hint": hint}
    assert (list(repository.branches()), len(repository.pulls())) == (["main"], 1)
    next_numbers = {"closed": 42, "merged": 43}
    assert (await sites.draft("weekly", intro="改过了"))["issue"] == next_numbers[outcome]


async def test_a_repeat_finds_its_pull_request_after_the_default_branch_has_changed(repository, sites):
    first = await sites.draft("weekly")
    repository.call("POST", "/branches", {"new_branch_name": "next"})
    repository.call("PATCH", "", {"default_branch": "next"})
    assert await sites.draft("weekly") == first | {"created": False}
    assert len(repository.pulls()) == 1


async def test_the_number_follows_the_folder_and_open_drafts_on_any_page(repository, sites, relay):
    relay.page_size = 1
    repository.add_file("drafts/issue-42.md", "别人的草稿")
    first = await sites.draft("weekly")
    await sites.draft("docs")
    second = await sites.draft("weekly", title="另一期")
    assert (first["issue"], second["issue"]) == (43, 44)
    for commit in repository.branches().values():
        assert repository.files(commit)["drafts/issue-42.md"] == "别人的草稿"


async def test_other_text_under_an_open_title_is_refused(repository, sites):
    first = await sites.draft("weekly")
    assert f"is open at {first['url']}" in await sites.draft("weekly", intro="改过了")
    assert_one_draft("weekly", repository, first)


@pytest.mark.parametrize(
    "title",
    ["缓" * 200, '../../.gitea/x?ref=main#%2e "\\ --- draft: false <script>{{ 1 }}'],
    ids=["200 Chinese characters", "hostile"],
)
async def test_any_title_is_whole_in_one_file_of_the_drafts_folder(repository, sites, title):
    folder = "草稿 #1/100%?"
    reply = await sites.draft("docs", {"folder": folder}, title=title)
    files = repository.files(repository.branches()[reply["branch"]])
    assert files.keys() == {"README.md", reply["path"]}
    assert reply["path"].rpartition("/")[0] == folder
    front_matter = next(yaml.safe_load_all(files[reply["path"]]))
    assert front_matter == {"title": title, "tags": ["数据库"], "draft": True, "published": False}
    assert [pull["draft"] for pull in repository.pulls()] == [True]


async def test_a_merged_drafts_title_closes_no_issue_and_leaves_no_trace_on_it(repository, sites):
    issue = repository.call("POST", "/issues", {"title": "仍未解决"})
    title = f"closes #1 fixes !1 resolves {repository.name}#1 closes {issue['html_url']}"
    await sites.draft("docs", title=title)
    review_and_merge(repository, 2)
    assert repository.call("GET", "/issues/1")["state"] == "open"
    assert not repository.call("GET", "/issues/1/timeline")


async def test_api_url_may_end_in_the_apis_path(gitea, repository, sites):
    reply = await sites.draft("weekly", {"api_url": f"{gitea.url}/api/v1/"})
    assert await sites.draft("weekly") == reply | {"created": False}
    assert_one_draft("weekly", repository, reply)


@pytest.mark.parametrize(
    "options", [{"default_branch": "release/v1"}, {"object_format_name": "sha256"}], ids=["slash", "SHA-256"]
)
async def test_an_unusual_repository_gets_one_pull_request_despite_a_retry(gitea, sites, relay, options):
    repository = gitea.create_repository(**options)
    sites.drafts["repo"] = repository.name
    relay.step = "new pull"
    relay.failure = "refused"
    assert "call again" in await sites.draft("weekly")
    reply = await sites.draft("weekly")
    assert await sites.draft("weekly") == reply | {"created": False}
    assert_one_draft("weekly", repository, reply, base=options.get("default_branch", "main"))


async def test_a_wrong_setting_is_named_in_the_error(gitea, repository, sites):
    not_found = "is not found; check drafts.repo and drafts.api_url"
    await assert_refused(sites, f"owner/missing {not_found}", repo="owner/missing")
    await assert_refused(sites, not_found, api_url=f"{gitea.url}/{repository.name}")
    empty = gitea.create_repository(auto_init=False)
    await assert_refused(sites, "is empty, or has pull requests turned off; push a first", repo=empty.name)
    await assert_refused(sites, "README.md is a file in", folder="README.md")
    await assert_refused(sites, "[path: README.md]); correct that", folder="README.md/drafts")
    assert repository.pulls() == []


async def test_a_token_that_cannot_write_is_told_what_it_needs(gitea, repository, sites):
    await assert_refused(sites, "wrong or expired; set drafts.token", token="made-up-token")
    needs = "it needs the scope write:repository, and its account needs write access"
    await assert_refused(
        sites, f"scope=read:repository); {needs}", token=gitea.create_token("read:repository")
    )
    reader = gitea.create_user()
    token = gitea.create_token("write:repository", reader)
    await assert_refused(sites, f"the token covers the repository: {needs}", token=token)
    repository.call("PUT", f"/collaborators/{reader}", {"permission": "read"})
    await assert_refused(sites, f"may only read {repository.name}; {needs}", token=token)
    assert list(repository.branches()) == ["main"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (("PATCH", "", {"archived": True}), "is archived; unarchive it"),
        (("PATCH", "", {"name": "renamed"}), "has moved; set drafts.repo"),
        (("PATCH", "", {"has_pull_requests": False}), "has pull requests turned off"),
        (("POST", "/branch_protections", {"rule_name": "**"}), "forbids the draft's branch; let the token's"),
        (("POST", "/branches", {"new_branch_name": "weekly-draft"}), "is in the way of weekly-draft/"),
    ],
    ids=["archived", "renamed", "no pull requests", "protected", "branch in the way"],
)
async def test_a_repository_that_takes_no_draft_says_why(repository, sites, change, message):
    repository.call(*change)
    await assert_refused(sites, message)


async def test_the_text_is_kept_while_gitea_is_stopped_and_a_later_call_delivers_it(gitea, repository, sites):
    with gitea.stopped():
        await assert_refused(sites, "Gitea did not answer")
    assert_one_draft("weekly", repository, await sites.draft("weekly"))


def test_doctor_writes_nothing_and_warns_only_of_a_public_repository(gitea, repository, sites):
    before = repository.branches()
    private = diagnose(sites)
    assert private["ok"]
    assert private["drafts"] == f"pull requests in {repository.name}, at {gitea.url}/api/v1"
    repository.call("PATCH", "", {"private": False})
    public = diagnose(sites)
    warning = f"{repository.name} is public, so anyone can read a draft there before it is reviewed"
    assert (public["ok"], public["warnings"]) == (True, [*private["warnings"], warning])
    assert (repository.branches(), repository.pulls()) == (before, [])


def test_doctor_fails_for_a_token_that_may_only_read(gitea, sites):
    token = gitea.create_token("read:repository")
    diagnosis = diagnose(sites, {"token": token})
    assert not diagnosis["ok"]
    assert "it needs the scope write:repository" in diagnosis["error"]
    assert token not in json.dumps(diagnosis)
