"""From a draft to its one pull request. Each step first looks for what an earlier attempt left."""

import hashlib
import posixpath
import re
from collections.abc import Sequence
from typing import Any

from sitehub_core.model.errors import RequestError, SourceError
from sitehub_weekly.drafts.draft import Draft
from sitehub_weekly.drafts.github import RETRY, File, GitHub, PullRequest
from sitehub_weekly.drafts.numbering import Series

_BRANCH_PREFIX = "weekly-draft/"
_FILE_NAME = re.compile(r"issue-([0-9]{1,6})\.md")
_PULL_TITLE = re.compile(r"Draft of issue ([0-9]{1,6})")
_PULL_BODY = (
    "An assistant drafted this issue. To publish it, check the text and every link, add a date, "
    "remove `draft: true`, and move the file to where the issues are."
)


def draft_path(folder: str, number: int) -> str:
    return posixpath.join(folder, f"issue-{number}.md")


class Submission:
    """One attempt to open a draft's pull request."""

    def __init__(self, github: GitHub, folder: str, draft: Draft, series: Series) -> None:
        self._github = github
        self._folder = folder
        self._draft = draft
        self._series = series
        self._branch = _BRANCH_PREFIX + draft.key

    async def run(self) -> dict[str, Any]:
        repository = await self._github.repository()
        if repository.archived:
            raise SourceError(f"{repository.full_name} is archived; unarchive it, or change drafts.repo")
        if repository.default_branch == self._branch:
            raise SourceError(f"{self._branch} has been made the default branch; nothing was written")
        head = f"{repository.full_name.partition('/')[0]}:{self._branch}"
        if existing := await self._own_pull_request(head):
            return self._reply(existing, created=False)
        others = [pull for pull in await self._github.pull_requests() if self._is_another_draft(pull)]
        self._refuse_a_second_version(others)
        await self._github.ensure_branch(self._branch, await self._github.tip(repository.default_branch))
        number = await self._write_file(others)
        title = f"Draft of issue {number}: {self._draft.title}"
        if opened := await self._github.open_draft(
            self._branch, repository.default_branch, title, _PULL_BODY
        ):
            return self._reply(opened, created=True)
        if existing := await self._own_pull_request(head):
            return self._reply(existing, created=False)
        raise SourceError(f"GitHub has a pull request for this draft but does not list it yet; {RETRY}")

    async def _own_pull_request(self, head: str) -> PullRequest | None:
        # GitHub ignores a `head` that it cannot resolve, and lists them all.
        return next(
            (pull for pull in await self._github.pull_requests(head) if pull.head.ref == self._branch), None
        )

    def _is_another_draft(self, pull: PullRequest) -> bool:
        is_live = pull.state == "open" or bool(pull.merged_at)
        return is_live and pull.head.ref.startswith(_BRANCH_PREFIX) and pull.head.ref != self._branch

    def _refuse_a_second_version(self, others: Sequence[PullRequest]) -> None:
        for pull in others:
            if pull.state == "open" and pull.head.ref.startswith(_BRANCH_PREFIX + self._draft.title_key):
                raise RequestError(
                    f"a draft with this title and other text is open at {pull.html_url}, and was left as it "
                    "is; edit it there, or close it and call again"
                )

    async def _write_file(self, others: Sequence[PullRequest]) -> int:
        files = await self._github.files(self._folder, self._branch)
        if (written := self._number_written(files)) is not None:
            return written
        taken = [_number(_FILE_NAME, file.name) for file in files] + [
            _number(_PULL_TITLE, p.title) for p in others
        ]
        number = self._series.next_number(filter(None, taken))
        path, message = draft_path(self._folder, number), f"Draft issue {number}"
        try:
            await self._github.add_file(self._branch, path, self._markdown(number), message)
        except SourceError:
            # Another process may have just written it, or only the reply was lost.
            if self._number_written(await self._github.files(self._folder, self._branch)) != number:
                raise
        return number

    def _number_written(self, files: Sequence[File]) -> int | None:
        numbered = ((_number(_FILE_NAME, file.name), file.sha) for file in files)
        return next(
            (number for number, sha in numbered if number and sha == _blob_id(self._markdown(number))), None
        )

    def _markdown(self, number: int) -> str:
        return self._draft.markdown(number, self._series.title_prefix(number))

    def _reply(self, pull: PullRequest, *, created: bool) -> dict[str, Any]:
        reply: dict[str, Any] = {"url": pull.html_url, "created": created, "branch": self._branch}
        if number := _number(_PULL_TITLE, pull.title):
            reply |= {"issue": number, "path": draft_path(self._folder, number)}
        if pull.state != "open":
            reply["hint"] = (
                f"this same draft was {'merged' if pull.merged_at else 'closed'}, so no new one was made"
            )
        return reply


def _number(pattern: re.Pattern[str], text: str) -> int | None:
    found = pattern.match(text)
    return int(found[1]) if found else None


def _blob_id(text: str) -> str:
    """The id that git gives a file with this text."""
    data = text.encode()
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()
