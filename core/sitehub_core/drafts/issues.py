"""Composing the draft of a newsletter's issue from a tool's arguments, in the layout of the last issue."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self
from urllib.parse import urlsplit

from sitehub_core.drafts.arguments import (
    MAX_COMMENT_CHARS,
    MAX_INTRO_CHARS,
    MAX_ITEMS,
    MAX_LINK_CHARS,
    MAX_SECTION_CHARS,
    MAX_TITLE_CHARS,
    read_line,
    read_required_line,
    read_text,
)
from sitehub_core.drafts.draft import Draft, short_hash
from sitehub_core.drafts.issue_layout import Group, IssueLayout
from sitehub_core.drafts.link_check import DraftLink
from sitehub_core.drafts.numbering import Numbering
from sitehub_core.drafts.plain_text import escape_address, escape_paragraphs
from sitehub_core.model.arguments import Arguments
from sitehub_core.model.errors import RequestError
from sitehub_core.model.source import PastIssues
from sitehub_core.text.addresses import written_addresses

_ITEM_KEYS = frozenset({"title", "link", "url", "comment", "section"})
_ITEMS_ADVICE = "items must be a list of objects, each with title, link, comment and perhaps section"
_HOST_NAME = re.compile(r"[\w.:-]+")


@dataclass(frozen=True, slots=True)
class Recommendation:
    """One recommended link in a drafted issue. Its texts are plain, and its link is as it was typed."""

    title: str
    link: str
    comment: str
    section: str


@dataclass(frozen=True, slots=True)
class ProposedIssue:
    """The validated arguments of `create_weekly_draft`."""

    title: str
    intro: str
    recommendations: tuple[Recommendation, ...]

    @classmethod
    def from_arguments(cls, arguments: Arguments) -> Self:
        """Read a tool call's arguments. Raise `RequestError` if one is invalid."""
        title = read_required_line(arguments.raw("title"), "title", MAX_TITLE_CHARS)
        intro = read_text(arguments.raw("intro"), "intro", MAX_INTRO_CHARS)
        recommendations = []
        for index, item in enumerate(_read_items(arguments.raw("items"))):
            recommendations.append(_read_recommendation(item, f"items[{index}]"))
        return cls(title, intro, tuple(recommendations))

    def addresses(self) -> list[str]:
        """Return the address of each recommendation, as it was typed."""
        return [each.link for each in self.recommendations]

    def links(self) -> list[DraftLink]:
        """Return the recommended addresses, and any others that the texts mention."""
        texts = [self.intro, *(each.comment for each in self.recommendations)]
        mentioned = [address for text in texts for _, address in written_addresses(text)]
        return [DraftLink(address) for address in (*self.addresses(), *mentioned)]

    def compose(self, layout: IssueLayout, past: PastIssues | None) -> Draft:
        """Return the issue as a draft. With no `past` issues to follow, it gets no number."""
        blocks = escape_paragraphs(self.intro)
        position = 0
        for group, recommendations in self._by_group(layout):
            if group.heading:
                blocks.append(group.heading)
            if not layout.numbers_run_on:
                position = 0
            entries = []
            for each in recommendations:
                position += 1
                entries.append(group.style.write(position, each.title, each.link, each.comment))
            blocks.append(group.style.join(entries))

        draft = Draft("issue", self.title, "\n\n".join(blocks), short_hash(self.title), self._text_key())
        if past is None:
            return draft
        return replace(draft, numbering=Numbering.after(past, draft.slug))

    def _by_group(self, layout: IssueLayout) -> list[tuple[Group, Sequence[Recommendation]]]:
        """Return the recommendations by heading: those with none, then in the last issue's order, then new ones."""
        groups: dict[Group, list[Recommendation]] = {
            group: [] for group in (layout.group_for(""), *layout.groups)
        }
        for recommendation in self.recommendations:
            groups.setdefault(layout.group_for(recommendation.section), []).append(recommendation)
        return [(group, members) for group, members in groups.items() if members]

    def _text_key(self) -> str:
        items = []
        for each in self.recommendations:
            section = [each.section] if each.section else []
            items.append([each.title, escape_address(each.link), each.comment, *section])
        return short_hash([self.intro, items])


def _read_items(items: object) -> list[dict[str, Any]]:
    """Return the `items` argument as a list of 1 to `MAX_ITEMS` objects, or raise `RequestError`."""
    if isinstance(items, str):  # Some clients send a list as JSON text.
        with suppress(ValueError, RecursionError):
            items = json.loads(items)
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise RequestError(_ITEMS_ADVICE)
    if not 1 <= len(items) <= MAX_ITEMS:
        raise RequestError(f"items has {len(items)} entries; give 1 to {MAX_ITEMS}")
    return items


def _read_recommendation(item: dict[str, Any], name: str) -> Recommendation:
    """Validate one object of the `items` argument. Errors call it by `name`, such as `items[0]`."""
    unknown_keys = item.keys() - _ITEM_KEYS
    if unknown_keys:
        raise RequestError(f"{name} has the unknown key {min(unknown_keys)[:40]!r}; {_ITEMS_ADVICE}")
    title = read_required_line(item.get("title"), f"{name}.title", MAX_TITLE_CHARS)
    link = read_required_line(item.get("link") or item.get("url"), f"{name}.link", MAX_LINK_CHARS)
    if not _is_web_url_without_login(link):
        raise RequestError(f"{name}.link must be an http:// or https:// address, with no password in it")
    comment = read_line(item.get("comment"), f"{name}.comment", MAX_COMMENT_CHARS)
    section = read_line(item.get("section"), f"{name}.section", MAX_SECTION_CHARS)
    return Recommendation(title, link, comment, section)


def _is_web_url_without_login(link: str) -> bool:
    try:
        parts = urlsplit(link)
    except ValueError:
        return False
    if parts.scheme not in ("http", "https") or "@" in parts.netloc:
        return False
    return bool(_HOST_NAME.fullmatch(parts.hostname or ""))
