"""Delivering a draft to GitHub or Gitea as a branch, a file and a draft pull request.

Each step first looks for what an earlier attempt left, so that a repeated call never makes a second pull request.
"""

import hashlib
import posixpath
import re
from collections.abc import Sequence
from datetime import datetime, tzinfo
from pathlib import Path

from anyio import to_thread

from sitehub_core.drafts.conventions import Conventions, learn_conventions
from sitehub_core.drafts.draft import Draft
from sitehub_core.drafts.markdown_file import draft_marks, write_markdown
from sitehub_core.drafts.projects import generator_of_repository_folder, projects_around
from sitehub_core.drafts.targets.base import RETRY_ADVICE, DraftReply, Target
from sitehub_core.drafts.targets.forge import Forge, PullRequest, Repository, RepositoryFile
from sitehub_core.model.errors import RequestError, SourceError

_BRANCH_PREFIXES = {"post": "post-draft/", "answer": "answer-draft/", "issue": "weekly-draft/"}
_ISSUE_FILE_NAME = re.compile(r"issue-([0-9]{1,6})\.md")
_ISSUE_PULL_TITLE = re.compile(r"(?:WIP: )?Draft of issue ([0-9]{1,6})")
# The characters that make a git host act on a title, or on the merge commit that quotes it.
_TITLE_COMMAND = re.compile(
    r"""
    [#!](?=\d)                                # closes #1, closes owner/name!1
    | (?<=\bGH)-(?=\d)                        # closes GH-1
    | /(?=(?:issues|pulls?)/\d)               # closes https://host/owner/name/issues/1
    | (?<![a-z0-9])@(?=[\w-])                 # @someone, but not vue@3
    | \[(?=(?:skip|no|ci|actions)[ ](?:skip|ci|actions)\])  # [skip ci]
    """,
    re.ASCII | re.IGNORECASE | re.VERBOSE,
)
_FULL_WIDTH = str.maketrans("#!-/@[", "＃！－／＠［")
_PULL_BODIES = {
    "post": "An assistant drafted this post. To publish it, check the text and every link, "
    "remove {marks} from the front matter, and move the file to where the posts are.",
    "answer": "An assistant drafted this answer. Check the text and every link, paste what is below the rule "
    "into the forum, and close this pull request.",
    "issue": "An assistant drafted this issue. To publish it, check the text and every link, add a date, "
    "remove {marks} from the front matter, and move the file to where the issues are.",
}


class PullRequestTarget(Target):
    """A repository in which each draft is a pull request."""

    def __init__(self, forge: Forge, folder: str, site_folder: Path | None, zone: tzinfo) -> None:
        """`folder` is in the repository. `site_folder` is the folder that the site is read from, if any."""
        self._forge = forge
        self._folder = folder
        self._site_folder = site_folder
        self._zone = zone

    @property
    def place(self) -> str:
        return f"pull requests in {self._forge.repo}, at {self._forge.api_url}"

    async def preview(self, draft: Draft) -> DraftReply:
        file = await to_thread.run_sync(self._plan_file, draft, abandon_on_cancel=True)
        number = draft.next_number()
        return {**file.describe(number), "markdown": file.text(number)}

    async def deliver(self, draft: Draft) -> DraftReply:
        file = await to_thread.run_sync(self._plan_file, draft, abandon_on_cancel=True)
        return await _Submission(self._forge, file).run(await self._writable_repository())

    async def check(self) -> Sequence[str]:
        repository = await self._writable_repository()
        await self._forge.check_token_scope()
        await self._forge.list_pull_requests()
        await self._forge.list_files(self._folder, repository.default_branch)
        if repository.private:
            return ()
        return [f"{repository.full_name} is public, so anyone can read a draft there before it is reviewed"]

    async def aclose(self) -> None:
        await self._forge.aclose()

    async def _writable_repository(self) -> Repository:
        repository = await self._forge.get_repository()
        if repository.archived:
            raise SourceError(f"{repository.full_name} is archived; unarchive it, or change drafts.repo")
        if not repository.permissions.push:
            raise SourceError(
                f"the token may only read {repository.full_name}; {self._forge.permissions_advice}"
            )
        return repository

    def _plan_file(self, draft: Draft) -> "_DraftFile":
        """Work out how a draft's file is written, from the site's own folder or else from the folder's name."""
        projects = projects_around(self._site_folder) if self._site_folder else []
        project = next(iter(projects), None)
        generator = project.generator if project else generator_of_repository_folder(self._folder)
        # An issue's file is found again by its content, so that must not depend on the day or on other files.
        if draft.kind != "post":
            conventions = Conventions(generator, is_held_for_review=draft.kind == "issue")
            return _DraftFile(draft, self._folder, conventions, today=None)
        if project:
            conventions = learn_conventions(project, [project.posts])
        else:
            conventions = Conventions(generator, date_key="date" if generator else "")
        return _DraftFile(draft, self._folder, conventions, datetime.now(self._zone))


class _DraftFile:
    """A draft's file in a repository. An issue's name and text depend on its number."""

    def __init__(self, draft: Draft, folder: str, conventions: Conventions, today: datetime | None) -> None:
        self.draft = draft
        self.folder = folder
        self._conventions = conventions
        self._today = today

    def path(self, number: int | None) -> str:
        name = f"issue-{number}.md" if number else self.draft.file_name
        return posixpath.join(self.folder, name)

    def text(self, number: int | None) -> str:
        return write_markdown(self.draft, number, self._conventions, self._today)

    def describe(self, number: int | None) -> DraftReply:
        """Return the keys of a reply that say which file this is."""
        reply: DraftReply = {"issue": number} if number else {}
        return {**reply, "path": self.path(number)}

    def instructions(self) -> str:
        """Return the text of the pull request, which tells the reviewer what to do."""
        marks = draft_marks(self._conventions)
        listed = " and ".join(f"`{key}: {value}`" for key, value in marks.items())
        return _PULL_BODIES[self.draft.kind].format(marks=listed)


class _Submission:
    """One attempt to open the pull request for a draft."""

    def __init__(self, forge: Forge, file: _DraftFile) -> None:
        self._forge = forge
        self._file = file
        self._draft = file.draft
        self._branch_prefix = _BRANCH_PREFIXES[self._draft.kind]
        self._branch = self._branch_prefix + self._draft.key

    async def run(self, repository: Repository) -> DraftReply:
        """Open the draft's pull request, or find the one that it already has, and return the tool's reply."""
        if repository.default_branch == self._branch:
            raise SourceError(f"{self._branch} has been made the default branch; nothing was written")

        existing = await self._find_pull_request(repository)
        if existing:
            return self._make_reply(existing, created=False)
        pulls = await self._forge.list_pull_requests()
        # Gitea looks a pull request up by its base too, which may no longer be the default branch.
        existing = self._own_among(pulls, repository)
        if existing:
            return self._make_reply(existing, created=False)
        other_drafts = self._other_drafts_among(pulls, repository)
        self._refuse_second_version(other_drafts)

        await self._forge.ensure_branch(self._branch, repository.default_branch)
        number, path = await self._ensure_file(other_drafts)
        title = f"Draft of {self._subject(number)}: {_without_commands(self._draft.title)}"
        body = self._file.instructions()
        opened = await self._forge.open_draft(self._branch, repository.default_branch, title, body)
        if opened:
            return {**self._make_reply(opened, created=True), "path": path}

        # Another process opened the pull request meanwhile.
        existing = await self._find_pull_request(repository)
        if existing:
            return self._make_reply(existing, created=False)
        raise SourceError(
            f"{self._forge.name} has a pull request for this draft but does not list it yet; {RETRY_ADVICE}"
        )

    async def _find_pull_request(self, repository: Repository) -> PullRequest | None:
        """Look up the pull request from this draft's branch, if there is one."""
        pulls = await self._forge.list_pull_requests_from(self._branch, repository)
        return self._own_among(pulls, repository)

    def _own_among(self, pulls: Sequence[PullRequest], repository: Repository) -> PullRequest | None:
        """Return the first of some pull requests that is from this draft's branch."""
        for pull in pulls:
            if pull.branch == self._branch and pull.is_from(repository):
                return pull
        return None

    def _other_drafts_among(self, pulls: Sequence[PullRequest], repository: Repository) -> list[PullRequest]:
        """Return the open or merged pull requests that this tool made for other drafts."""
        drafts = []
        for pull in pulls:
            # Anyone can open one from a fork, with any title and branch name.
            if not pull.is_from(repository):
                continue
            is_other_draft = pull.branch.startswith(self._branch_prefix) and pull.branch != self._branch
            is_open_or_merged = pull.state == "open" or pull.merged_at
            if is_other_draft and is_open_or_merged:
                drafts.append(pull)
        return drafts

    def _refuse_second_version(self, other_drafts: Sequence[PullRequest]) -> None:
        """Raise `RequestError` if another open draft has the same title as this draft, or the same question."""
        subject = "for this question with" if self._draft.kind == "answer" else "with this title and"
        for pull in other_drafts:
            has_same_subject = pull.branch.startswith(self._branch_prefix + self._draft.subject_key)
            if pull.state == "open" and has_same_subject:
                raise RequestError(
                    f"a draft {subject} other text is open at {pull.html_url}, and was left as it "
                    "is; edit it there, or close it and call again"
                )

    async def _ensure_file(self, other_drafts: Sequence[PullRequest]) -> tuple[int | None, str]:
        """Commit the draft's file to its branch, unless it is there. Return an issue's number, and the path."""
        files = await self._forge.list_files(self._file.folder, self._branch)
        committed = self._find_committed(files)
        if committed:
            number = _issue_number(_ISSUE_FILE_NAME, committed.name)
            return number, posixpath.join(self._file.folder, committed.name)

        number = None
        if self._draft.numbering:
            taken = [_issue_number(_ISSUE_FILE_NAME, file.name) for file in files]
            taken += [_issue_number(_ISSUE_PULL_TITLE, pull.title) for pull in other_drafts]
            number = self._draft.numbering.next_number(filter(None, taken))
        path = self._file.path(number)
        try:
            await self._forge.add_file(
                self._branch, path, self._file.text(number), f"Draft {self._subject(number)}"
            )
        except SourceError:
            # Another process may have just written the file, or only the reply was lost.
            committed = self._find_committed(await self._forge.list_files(self._file.folder, self._branch))
            if committed is None or committed.name != posixpath.basename(path):
                raise
        return number, path

    def _find_committed(self, files: Sequence[RepositoryFile]) -> RepositoryFile | None:
        """Return the file that holds this draft. A post's name tells, but for an issue only the content does."""
        for file in files:
            if self._draft.numbering is None:
                is_this_draft = file.name.endswith(self._draft.file_suffix)
            else:
                number = _issue_number(_ISSUE_FILE_NAME, file.name)
                is_this_draft = number is not None and _is_blob_of(self._file.text(number), file.sha)
            if is_this_draft:
                return file
        return None

    def _subject(self, number: int | None) -> str:
        """Return what the draft is, for a title: `issue 42`, `a post` or `an answer`."""
        if number:
            return f"issue {number}"
        return "an answer" if self._draft.kind == "answer" else "a post"

    def _make_reply(self, pull: PullRequest, *, created: bool) -> DraftReply:
        reply: DraftReply = {"url": pull.html_url, "created": created, "branch": self._branch}
        number = _issue_number(_ISSUE_PULL_TITLE, pull.title)
        if number or self._draft.numbering is None:  # A reviewer may have taken the number out of the title.
            reply |= self._file.describe(number)
        if pull.state != "open":
            outcome = "merged" if pull.merged_at else "closed"
            reply["hint"] = f"this same draft was {outcome}, so no new one was made"
        return reply


def _without_commands(title: str) -> str:
    """Return a title that cannot close an issue, mention anyone or skip a build. It may be a stranger's question."""
    return _TITLE_COMMAND.sub(lambda match: match[0].translate(_FULL_WIDTH), title)


def _issue_number(pattern: re.Pattern[str], text: str) -> int | None:
    """Return the issue number that `pattern` captures at the start of a file name or title, if it has one."""
    match = pattern.match(text)
    return int(match[1]) if match else None


def _is_blob_of(text: str, blob_id: str) -> bool:
    """Return whether git gives this id to a file with this text. A repository uses either SHA-1 or SHA-256."""
    data = text.encode()
    blob = f"blob {len(data)}\0".encode() + data
    return blob_id in (
        hashlib.sha1(blob, usedforsecurity=False).hexdigest(),
        hashlib.sha256(blob).hexdigest(),
    )
