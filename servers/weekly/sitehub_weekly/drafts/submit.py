"""Submits a draft to GitHub as a branch, a file and a pull request.

Each step first looks for what an earlier attempt left, so that a repeated call never makes a second pull request.
"""

import hashlib
import posixpath
import re
from collections.abc import Sequence
from typing import Any

from sitehub_core.model.errors import RequestError, SourceError
from sitehub_weekly.drafts.draft import Draft
from sitehub_weekly.drafts.github import RETRY_ADVICE, GitHub, PullRequest, Repository, RepositoryFile
from sitehub_weekly.drafts.numbering import Numbering

_BRANCH_PREFIX = "weekly-draft/"
_FILE_NAME = re.compile(r"issue-([0-9]{1,6})\.md")
_PULL_TITLE = re.compile(r"Draft of issue ([0-9]{1,6})")
_PULL_BODY = (
    "An assistant drafted this issue. To publish it, check the text and every link, add a date, "
    "remove `draft: true`, and move the file to where the issues are."
)


def draft_path(folder: str, number: int) -> str:
    """Return the path of a drafted issue's file in the repository, such as `drafts/issue-42.md`."""
    return posixpath.join(folder, f"issue-{number}.md")


class Submission:
    """One attempt to open the pull request for a draft."""

    def __init__(self, github: GitHub, folder: str, draft: Draft, numbering: Numbering) -> None:
        self._github = github
        self._folder = folder
        self._draft = draft
        self._numbering = numbering
        self._branch = _BRANCH_PREFIX + draft.key

    async def run(self) -> dict[str, Any]:
        """Open the draft's pull request, or find the one that it already has, and return the tool's reply."""
        repository = await self._github.get_repository()
        if repository.archived:
            raise SourceError(f"{repository.full_name} is archived; unarchive it, or change drafts.repo")
        if repository.default_branch == self._branch:
            raise SourceError(f"{self._branch} has been made the default branch; nothing was written")

        existing = await self._find_pull_request(repository)
        if existing:
            return self._make_reply(existing, created=False)
        other_drafts = await self._list_other_drafts(repository)
        self._refuse_duplicate_title(other_drafts)

        latest_commit = await self._github.get_latest_commit(repository.default_branch)
        await self._github.ensure_branch(self._branch, latest_commit)
        number = await self._ensure_file(other_drafts)
        title = f"Draft of issue {number}: {self._draft.title}"
        opened = await self._github.open_draft(self._branch, repository.default_branch, title, _PULL_BODY)
        if opened:
            return self._make_reply(opened, created=True)

        # Another process opened the pull request meanwhile.
        existing = await self._find_pull_request(repository)
        if existing:
            return self._make_reply(existing, created=False)
        raise SourceError(
            f"GitHub has a pull request for this draft but does not list it yet; {RETRY_ADVICE}"
        )

    async def _find_pull_request(self, repository: Repository) -> PullRequest | None:
        """Return the pull request from this draft's branch, if there is one."""
        owner, _, _ = repository.full_name.partition("/")
        for pull in await self._github.list_pull_requests(head=f"{owner}:{self._branch}"):
            # GitHub ignores a `head` that it cannot resolve, and lists every pull request.
            if pull.head.ref == self._branch and pull.is_from(repository):
                return pull
        return None

    async def _list_other_drafts(self, repository: Repository) -> list[PullRequest]:
        """Return the open or merged pull requests that this tool made for other drafts."""
        drafts = []
        for pull in await self._github.list_pull_requests():
            # Anyone can open one from a fork, with any title and branch name.
            if not pull.is_from(repository):
                continue
            is_other_draft = pull.head.ref.startswith(_BRANCH_PREFIX) and pull.head.ref != self._branch
            is_open_or_merged = pull.state == "open" or pull.merged_at
            if is_other_draft and is_open_or_merged:
                drafts.append(pull)
        return drafts

    def _refuse_duplicate_title(self, other_drafts: Sequence[PullRequest]) -> None:
        """Raise `RequestError` if another open draft has the same title as this draft."""
        for pull in other_drafts:
            has_same_title = pull.head.ref.startswith(_BRANCH_PREFIX + self._draft.title_key)
            if pull.state == "open" and has_same_title:
                raise RequestError(
                    f"a draft with this title and other text is open at {pull.html_url}, and was left as it "
                    "is; edit it there, or close it and call again"
                )

    async def _ensure_file(self, other_drafts: Sequence[PullRequest]) -> int:
        """Commit the draft's file to its branch, unless it is there already, and return its issue number."""
        files = await self._github.list_files(self._folder, self._branch)
        committed_number = self._find_committed_number(files)
        if committed_number:
            return committed_number

        taken = [_issue_number(_FILE_NAME, file.name) for file in files]
        taken += [_issue_number(_PULL_TITLE, pull.title) for pull in other_drafts]
        number = self._numbering.next_number(taken)
        path = draft_path(self._folder, number)
        try:
            await self._github.add_file(self._branch, path, self._markdown(number), f"Draft issue {number}")
        except SourceError:
            # Another process may have just written the file, or only the reply was lost.
            files = await self._github.list_files(self._folder, self._branch)
            if self._find_committed_number(files) != number:
                raise
        return number

    def _find_committed_number(self, files: Sequence[RepositoryFile]) -> int | None:
        """Return the issue number of the file that holds exactly this draft, or None if no file does."""
        for file in files:
            number = _issue_number(_FILE_NAME, file.name)
            if number and file.sha == _git_blob_id(self._markdown(number)):
                return number
        return None

    def _markdown(self, number: int) -> str:
        return self._draft.to_markdown(number, self._numbering.title_prefix(number))

    def _make_reply(self, pull: PullRequest, *, created: bool) -> dict[str, Any]:
        reply: dict[str, Any] = {"url": pull.html_url, "created": created, "branch": self._branch}
        number = _issue_number(_PULL_TITLE, pull.title)
        if number:
            reply["issue"] = number
            reply["path"] = draft_path(self._folder, number)
        if pull.state != "open":
            outcome = "merged" if pull.merged_at else "closed"
            reply["hint"] = f"this same draft was {outcome}, so no new one was made"
        return reply


def _issue_number(pattern: re.Pattern[str], text: str) -> int:
    """Return the issue number that `pattern` captures at the start of a file name or title, or 0 if it has none."""
    match = pattern.match(text)
    return int(match[1]) if match else 0


def _git_blob_id(text: str) -> str:
    """Return the id that git gives a file with this text."""
    data = text.encode()
    header = f"blob {len(data)}\0".encode()
    return hashlib.sha1(header + data, usedforsecurity=False).hexdigest()
