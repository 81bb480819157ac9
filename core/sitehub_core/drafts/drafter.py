"""`Drafter`, which composes one site's drafts, checks their links, and delivers them without ever losing the text."""

import hashlib
import logging
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import aclosing, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import anyio
from filelock import AsyncFileLock

from sitehub_core.drafts.arguments import read_content
from sitehub_core.drafts.draft import Draft
from sitehub_core.drafts.issue_layout import IssueLayout
from sitehub_core.drafts.issues import ProposedIssue
from sitehub_core.drafts.link_check import DraftLink, LinkReport, check_links, links_in
from sitehub_core.drafts.own_sites import OwnSite
from sitehub_core.drafts.posts import (
    MAX_QUOTED_CHARS,
    Question,
    compose_answer,
    compose_answer_without_question,
    compose_post,
)
from sitehub_core.drafts.settings import DraftingSiteSettings, DraftSettings
from sitehub_core.drafts.targets.base import RETRY_ADVICE, DraftReply, Target
from sitehub_core.drafts.targets.folder import FolderTarget
from sitehub_core.drafts.targets.gitea import Gitea
from sitehub_core.drafts.targets.github import GitHub
from sitehub_core.drafts.targets.pull_request import PullRequestTarget
from sitehub_core.drafts.targets.typecho import TypechoTarget
from sitehub_core.drafts.targets.wordpress import WordPressTarget
from sitehub_core.model.arguments import Arguments
from sitehub_core.model.errors import HubError, NotFoundError, RequestError, SourceError
from sitehub_core.model.item_lists import possible_items
from sitehub_core.model.items import Item
from sitehub_core.model.limits import MAX_ID_CHARS, MAX_RESULTS
from sitehub_core.model.requests import CONTENTS_ID, ReadRequest, SearchRequest
from sitehub_core.model.source import BaseSource, DraftKind, PastIssues

logger = logging.getLogger(__name__)

# Together they stay under the minute after which most clients give up. Links are checked during the delivery.
_READING_TIME_S = 15
_DELIVERY_TIME_S = 35
_KEEPING_TIME_S = 5
_LOCKS_FOLDER = "draft-locks"


@dataclass(frozen=True, slots=True)
class DraftingSite:
    """A site that drafts can be made for."""

    code: str
    name: str
    kind: DraftKind
    settings: DraftingSiteSettings
    source_class: type[BaseSource[Any]] | None
    """The class of the site's source, or None if the site runs elsewhere."""
    default_folder: Path
    """Where drafts go if the settings name no other place, and where a draft is kept if its target fails."""
    data_dir: Path

    def open_target(self) -> Target:
        """Return the target that the site's `drafts` table names."""
        drafts = self.settings.drafts or DraftSettings()
        match drafts.to:
            case "folder":
                return self.open_folder(drafts.path or self.default_folder)
            case "github":
                return PullRequestTarget(GitHub(drafts), drafts.folder, self._site_folder, self.settings.zone)
            case "gitea":
                return PullRequestTarget(Gitea(drafts), drafts.folder, self._site_folder, self.settings.zone)
            case "wordpress":
                return WordPressTarget(drafts)
            case "typecho":
                return TypechoTarget(drafts)

    def open_folder(self, folder: Path) -> FolderTarget:
        """Return a folder as a target for this site's drafts."""
        return FolderTarget(folder, self._site_folder, self.settings.zone)

    @property
    def _site_folder(self) -> Path | None:
        return getattr(self.settings, "path", None)


class Drafter:
    """Answers the calls of the drafting tool for one site."""

    def __init__(self, site: DraftingSite, own_sites: Sequence[OwnSite]) -> None:
        """`own_sites` are the sites that a draft's links are checked against. They include `site` itself."""
        self.site = site
        self._own_sites = own_sites
        self._reader = next(own for own in own_sites if own.code == site.code)

    async def create(self, arguments: Arguments) -> DraftReply:
        """Preview or deliver the draft that a tool's arguments describe, and return the tool's reply."""
        is_preview = arguments.flag("preview")
        match self.site.kind:
            case "post":
                draft = compose_post(arguments)
                return await self._finish(draft, links_in(draft.body), is_preview=is_preview)
            case "answer":
                return await self._create_answer(arguments, is_preview=is_preview)
            case "issue":
                return await self._create_issue(arguments, is_preview=is_preview)

    async def _create_answer(self, arguments: Arguments, *, is_preview: bool) -> DraftReply:
        question_id = arguments.keyword("question_id", MAX_ID_CHARS)
        if question_id in ("", CONTENTS_ID):
            raise RequestError("question_id is required; give the id of a result from the forum")
        content = read_content(arguments)
        unread = compose_answer_without_question(self.site.code, question_id, content)
        async with self._keeping_on_failure(None if is_preview else unread, _READING_TIME_S):
            question = await self._read_question(question_id)
        draft = compose_answer(self.site.code, question, content)
        reply = await self._finish(draft, links_in(content), is_preview=is_preview)
        return {
            **reply,
            "question": {"id": question.id, "title": question.title, "url": question.url or None},
        }

    async def _read_question(self, name: str) -> Question:
        """Read the question that an id, a `site:id` or an address names."""
        for guess in possible_items(name, self.site.code, [self.site.code]):
            with suppress(NotFoundError):
                return Question.from_page(
                    await self._reader.read(ReadRequest(guess.item_id, MAX_QUOTED_CHARS))
                )
        raise NotFoundError(
            f"{self.site.code} has no public question {name[:80]!r}; use the id of a search result"
        )

    async def _create_issue(self, arguments: Arguments, *, is_preview: bool) -> DraftReply:
        issue = ProposedIssue.from_arguments(arguments)
        unnumbered = issue.compose(IssueLayout(), past=None)
        async with self._keeping_on_failure(None if is_preview else unnumbered, _READING_TIME_S):
            past = await self._read_past_issues()
        layout = IssueLayout.of_last(past.published)
        draft = issue.compose(layout, past)
        reply = await self._finish(draft, issue.links(), is_preview=is_preview, recommended=issue.addresses())
        if is_preview:
            reply["last_sections"] = layout.names
        return reply

    async def _read_past_issues(self) -> PastIssues:
        """Return a newsletter's issues. Of one that runs elsewhere, only the newest titles and numbers are known."""
        if self.site.source_class:
            async with aclosing(self.site.source_class(self.site.settings)) as source:
                return await source.past_issues()
        found = await self._reader.search(SearchRequest(limit=MAX_RESULTS))
        numbered = [result for result in found.results if "issue" in result]
        return PastIssues(
            [Item(each["id"], each["title"], extra={"issue": each["issue"]}) for each in numbered]
        )

    async def _finish(
        self, draft: Draft, links: Sequence[DraftLink], *, is_preview: bool, recommended: Sequence[str] = ()
    ) -> DraftReply:
        """Preview or deliver a draft, and add what the owner's sites know of its links."""
        outcome, report = await anyio.gather(
            self._outcome_of(draft, is_preview=is_preview),
            check_links(links, self._own_sites, self._reader, recommended),
        )
        if isinstance(outcome, HubError):
            raise outcome
        return _with_report(outcome, report, has_repeats=draft.kind == "issue")

    async def _outcome_of(self, draft: Draft, *, is_preview: bool) -> DraftReply | HubError:
        """Return the target's reply, or its error. A raised error would reach the caller in an exception group."""
        keeping_on_failure = self._keeping_on_failure(None if is_preview else draft, _DELIVERY_TIME_S)
        try:
            async with keeping_on_failure, aclosing(self.site.open_target()) as target:
                if is_preview:
                    return {"preview": True, **await target.preview(draft)}
                async with _lock_for(target, self.site.data_dir):
                    return await target.deliver(draft)
        except HubError as error:
            return error

    @asynccontextmanager
    async def _keeping_on_failure(self, draft: Draft | None, time_limit_s: float) -> AsyncIterator[None]:
        """Limit the time of a `with` block. If it fails, keep a draft in the default folder, and say where."""
        try:
            with anyio.move_on_after(time_limit_s):
                yield
                return
            raise SourceError(f"the draft was not finished within {time_limit_s} s; {RETRY_ADVICE}")
        except Exception as error:
            if draft is None or isinstance(error, RequestError):
                raise
            raise SourceError(f"{_describe_failure(error)}. {await self._keep(draft)}") from error

    async def _keep(self, draft: Draft) -> str:
        """Write a draft to the default folder, and return the sentence that says where it is."""
        with suppress(SourceError), anyio.move_on_after(_KEEPING_TIME_S):
            kept = await self.site.open_folder(self.site.default_folder).deliver(draft)
            return f"The text is kept in {kept['path']}"
        return "The text could not be kept in the default folder, so show it to the person"


def _describe_failure(error: Exception) -> str:
    """Return what a reply may say of an error. An unforeseen message could hold anything, a password included."""
    if isinstance(error, HubError):
        return str(error)
    logger.debug("a draft failed", exc_info=error)
    if isinstance(error, OSError):
        return f"a file cannot be used ({error.strerror}); check that data_dir can be written"
    return f"an internal error ({type(error).__name__}); set log_level to debug to see where"


def _lock_for(target: Target, data_dir: Path) -> AsyncFileLock:
    """Return the lock that lets one process of this machine at a time deliver to a target.

    WordPress and Typecho would make two posts for two calls at once, and two issues could get one number.
    """
    folder = data_dir / _LOCKS_FOLDER
    try:
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(exist_ok=True)
    except OSError:  # The hub also runs on a disk that it cannot write.
        folder = Path(tempfile.gettempdir())
    name = hashlib.sha256(target.place.encode(errors="replace")).hexdigest()[:16]
    return AsyncFileLock(folder / f"hex-site-hub-{name}.lock", mode=0o600)


def _with_report(outcome: DraftReply, report: LinkReport, *, has_repeats: bool) -> DraftReply:
    """Return a target's reply with the findings on the draft's links, and a hint on what to do about them."""
    reply = {**outcome, "unknown_links": report.unknown}
    hints = [reply.pop("hint", "")]
    if has_repeats:
        reply["repeats"] = report.repeats
    if report.unknown:
        hints.append("No item is at the unknown_links: use the url of a search result, or tell the person.")
    if report.unchecked:
        reply["unchecked_links"] = report.unchecked
    if report.expiring:
        reply["expiring_links"] = report.expiring
        hints.append("The expiring_links are signed, and will stop working: tell the person to replace them.")
    if report.errors:
        reply["errors"] = [{"site": code, "error": error} for code, error in report.errors.items()]
        hints.append("Links to the sites in errors were not all checked.")
    if "skipped_tags" in reply:
        hints.append("The site has no such skipped_tags, and a draft creates none.")
    hint = " ".join(filter(None, hints))
    if hint:
        reply["hint"] = hint
    return reply
