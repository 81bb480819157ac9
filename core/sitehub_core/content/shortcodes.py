"""Decide which shortcodes, WordPress blocks and pairs of comments in a body hide their text from visitors.

This works as an allowlist. Text inside tags is served only if those tags are known to show it to everyone. Any other
enclosed text is *withheld*: replaced by a placeholder.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from html import escape
from typing import NamedTuple

from sitehub_core.content.code_spans import CodeSpan
from sitehub_core.content.edits import Edit
from sitehub_core.content.placeholders import WITHHELD_MARK
from sitehub_core.content.public_shortcodes import (
    is_formatting,
    is_layout_shortcode,
    is_restricted,
    is_switched_off,
    parse_attributes,
)
from sitehub_core.content.rules import KNOWN_TO_HIDE, Rules
from sitehub_core.content.tags import Syntax, Tag, find_tags, is_paywall_divider, pair_tags, unclosed_tags
from sitehub_core.model.items import Withheld

_QUOTED_ATTRIBUTE = re.compile(r"""\s+[\w-]+=(?:["']|&quot;)""")
_TAG_WITH_ATTRIBUTE = re.compile(r"\[[\w-]++\s++[\w-]++=")

# What a character of the text is part of.
_PROSE = 0
_POSSIBLE_CODE = 1
_CERTAIN_CODE = 2


class TagKey(NamedTuple):
    """The syntax and name of a tag. Only tags with the same key can open and close each other."""

    syntax: Syntax
    name: str


@dataclass(slots=True)
class Redactions:
    """The edits that take the hidden shortcodes out of a text, with a record of what they remove."""

    edits: list[Edit] = field(default_factory=list)
    """The edits to make. They may overlap."""
    withheld: list[Withheld] = field(default_factory=list)
    """One record, with the tag's name, for each stretch of text that is replaced by the placeholder."""
    secrets: list[Edit] = field(default_factory=list)
    """Where the hidden texts are: the range between each withheld pair of opening and closing tags."""


def find_redactions(
    text: str,
    rules: Rules,
    find_code: Callable[[str], list[CodeSpan]],
    closed_later: frozenset[TagKey] = frozenset(),
) -> Redactions:
    """Return the edits that replace a text's hidden shortcodes with a placeholder, and remove layout-only tags.

    If the text is an excerpt, it may have been cut off before a closing tag. `closed_later` lists the tags that have a
    closing tag in the full body. If one of them is left open in the excerpt, it extends to the excerpt's end.
    """
    return _Redactor(text, rules, find_code).redact(closed_later)


def closed_tag_keys(text: str) -> frozenset[TagKey]:
    """Return a `TagKey` for each closing tag in a text, such as `[/vip]` or `<!-- /wp:group -->`."""
    return frozenset(TagKey(tag.syntax, tag.name) for tag in find_tags(text) if tag.closes)


class _Redactor:
    """Works out the edits that remove one text's hidden shortcodes. Tags that share a name are handled together."""

    def __init__(self, text: str, rules: Rules, find_code: Callable[[str], list[CodeSpan]]) -> None:
        self._text = text
        self._rules = rules
        self._find_code = find_code
        self._redactions = Redactions()

    def redact(self, closed_later: frozenset[TagKey]) -> Redactions:
        """Return the edits that remove the text's hidden shortcodes. See `find_redactions` for `closed_later`."""
        rules = self._rules
        for key, tags in self._tags_by_key(closed_later).items():
            is_closed = any(tag.closes for tag in tags)
            if is_closed and key.name in rules.locking:
                self._withhold(Withheld(key.name), 0, len(self._text))
            if key.name == rules.preview and key.name not in rules.hidden:
                continue

            is_divider = key.syntax == "comment" and is_paywall_divider(key.name)
            unclosed_runs_to_end = key.syntax == "block" or key in closed_later or is_divider
            if is_closed or unclosed_runs_to_end:
                self._redact_pairs(tags, unclosed_runs_to_end)
            elif key.syntax == "[":
                self._redact_lone_tags(tags)
        if rules.preview:
            self._keep_only_previews(rules.preview)
        return self._redactions

    def _tags_by_key(self, closed_later: frozenset[TagKey]) -> dict[TagKey, list[Tag]]:
        # These syntaxes matter even if nothing in the text is closed in them.
        syntaxes = {key.syntax for key in closed_later}
        if self._rules.media or _TAG_WITH_ATTRIBUTE.search(self._text):
            syntaxes.add("[")
        groups: dict[TagKey, list[Tag]] = defaultdict(list)
        for tag in find_tags(self._text, syntaxes):
            groups[TagKey(tag.syntax, tag.name)].append(tag)
        return groups

    def _redact_pairs(self, tags: Sequence[Tag], unclosed_runs_to_end: bool) -> None:
        """Pair up opening and closing tags that share a name, and record the edits that each pair needs.

        With `unclosed_runs_to_end`, an opening tag that is never closed encloses the rest of the text.
        """
        if not any(self._needs_edit(tag) for tag in tags):
            return  # This saves searching most bodies for their code.
        in_prose, in_code = self._split_by_code(tags)
        for opening, closing in pair_tags(in_prose, in_code):
            self._redact_pair(opening, content_end=closing.start, end=closing.end)
        if unclosed_runs_to_end:
            for opening in unclosed_tags(in_prose):
                self._redact_pair(opening, content_end=len(self._text), end=len(self._text))
        self._remove_tags(tag for tag in in_prose if self._is_removable(tag))

    def _needs_edit(self, tag: Tag) -> bool:
        return self._reason_to_withhold(tag) is not None or is_switched_off(tag) or self._is_removable(tag)

    def _redact_pair(self, opening: Tag, content_end: int, end: int) -> None:
        if is_switched_off(opening):  # No visitor sees this block, so it gets no placeholder.
            self._redactions.edits.append(Edit(opening.start, end, ""))
            return
        reason = self._reason_to_withhold(opening)
        if reason:
            self._withhold(reason, opening.start, end)
            self._redactions.secrets.append(Edit(opening.end, content_end, ""))

    def _redact_lone_tags(self, tags: Sequence[Tag]) -> None:
        """Record the edits for shortcodes that share a name and have no closing tag, such as `[lock password="x"]`.

        On the real site a plugin replaces such a tag, so visitors never see its attributes, which may hold a password.
        """
        first = tags[0]
        if first.name in self._rules.media or is_layout_shortcode(first):
            self._remove_tags(tag for tag in tags if not self._is_in_code(tag))
            return
        for tag in tags:
            is_shortcode = _has_shortcode_attributes(tag) and not tag.is_link
            if not is_shortcode or self._is_in_code(tag):
                continue
            reason = self._reason_to_withhold(tag)
            if reason:
                self._withhold(reason, tag.start, tag.end)

    def _reason_to_withhold(self, opening: Tag) -> Withheld | None:
        """Return a `Withheld` record if the text inside a tag must be hidden, or None if it is public."""
        name = opening.name
        if name in self._rules.hidden:
            return Withheld(name)
        if name in self._rules.shown:
            # The owner's setting is about the block in general. Another plugin may still restrict one use of it.
            is_restricted_block = opening.syntax == "block" and is_restricted(opening)
            return Withheld(name) if is_restricted_block else None
        if name in self._rules.media or is_formatting(opening):
            return Withheld(name) if is_restricted(opening) else None
        return Withheld(name, is_unknown=True)

    def _is_removable(self, tag: Tag) -> bool:
        """Return whether a tag is removed while the text that it encloses stays."""
        if tag.syntax in ("block", "comment"):  # These are removed later, with all other HTML comments.
            return False
        return tag.name in self._rules.shown or tag.name in self._rules.media or is_layout_shortcode(tag)

    def _withhold(self, reason: Withheld, start: int, end: int) -> None:
        self._redactions.withheld.append(reason)
        self._redactions.edits.append(Edit(start, end, WITHHELD_MARK))

    def _remove_tags(self, tags: Iterable[Tag]) -> None:
        """Remove tags and keep the text that they enclose. A `title` attribute, as on a tab, is kept as a paragraph."""
        for tag in tags:
            is_escaped = self._text.endswith("[", 0, tag.start)  # WordPress shows `[[name]]` as `[name]`.
            is_link_text = tag.is_link and not tag.closes
            if is_escaped or is_link_text:
                continue
            title = parse_attributes(tag).get("title", "")
            replacement = f"{escape(title, quote=False)}\n\n" if title else ""
            self._redactions.edits.append(Edit(tag.start, tag.end, replacement))

    def _keep_only_previews(self, name: str) -> None:
        """Withhold all of the text except what stands between `[name]` and `[/name]`.

        That shortcode marks a free preview. If the tags nest, a preview ends at the first closing tag, which reveals
        the least.
        """
        hidden_from = 0
        opening = None
        for tag in re.finditer(rf"\[(?P<closes>/)?{re.escape(name)}\]", self._text, re.I | re.A):
            if not tag["closes"]:
                opening = opening or tag
            elif opening:
                separator = "\n\n" if hidden_from else ""
                self._redactions.edits.append(Edit(hidden_from, opening.end(), separator))
                hidden_from = tag.start()
                opening = None
        self._withhold(Withheld(f"outside {name}"), hidden_from, len(self._text))

    def _split_by_code(self, tags: Sequence[Tag]) -> tuple[list[Tag], list[Tag]]:
        """Return the tags that are outside code, and the tags that are inside it."""
        in_prose = []
        in_code = []
        for tag in tags:
            if self._is_in_code(tag):
                in_code.append(tag)
            else:
                in_prose.append(tag)
        return in_prose, in_code

    def _is_in_code(self, tag: Tag) -> bool:
        """Return whether a tag is inside code, and so is only an example.

        For most tags, text that might be code is enough. For a tag that is known to hide text, it must certainly be
        code, and the site must not run shortcodes in code.
        """
        context = self._character_contexts[tag.start]
        is_known_to_hide = tag.name in KNOWN_TO_HIDE or tag.name in self._rules.hidden
        if is_known_to_hide:
            return context == _CERTAIN_CODE and not self._rules.runs_shortcodes_in_code
        return context != _PROSE

    @cached_property
    def _character_contexts(self) -> bytearray:
        """For each character of the text, `_PROSE`, `_POSSIBLE_CODE` or `_CERTAIN_CODE`."""
        contexts = bytearray([_PROSE]) * len(self._text)
        # Certain code is written last, so that it wins where two spans overlap.
        for span in sorted(self._find_code(self._text), key=lambda span: span.is_certain):
            context = _CERTAIN_CODE if span.is_certain else _POSSIBLE_CODE
            contexts[span.start : span.end] = bytes([context]) * (span.end - span.start)
        return contexts


def _has_shortcode_attributes(tag: Tag) -> bool:
    """Return whether a tag's attributes look like a shortcode's: the first value is quoted, or one restricts access.

    Bracketed text with neither, such as `[main id=3]`, is as likely to be part of a pasted log as a shortcode.
    """
    return bool(_QUOTED_ATTRIBUTE.match(tag.attributes)) or is_restricted(tag)
