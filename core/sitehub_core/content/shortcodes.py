"""Deciding which of a body's shortcodes, blocks and pairs of comments keep their text from a visitor.

What is known to be public is served, and all else is withheld.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from html import escape

from sitehub_core.content.edits import Edit
from sitehub_core.content.formatting import (
    attributes_of,
    is_formatting,
    is_restricted,
    is_scaffolding,
    is_switched_off,
)
from sitehub_core.content.inline import WITHHELD_MARK
from sitehub_core.content.listings import CodeSpan
from sitehub_core.content.rules import KNOWN_TO_HIDE, Rules
from sitehub_core.content.tags import Syntax, Tag, enclosures, find_tags, is_divider, unclosed_tags
from sitehub_core.model.items import Withheld

_QUOTED_ATTRIBUTE = re.compile(r"""\s+[\w-]+=(?:["']|&quot;)""")
_LONE_TAG = re.compile(r"\[[\w-]++\s++[\w-]++=")
_PROSE, _PERHAPS_CODE, _CODE = range(3)

_Key = tuple[Syntax, str]


@dataclass(slots=True)
class Verdict:
    """What is to be taken out of a text."""

    edits: list[Edit] = field(default_factory=list)
    """They may overlap."""
    withheld: list[Withheld] = field(default_factory=list)
    secrets: list[Edit] = field(default_factory=list)
    """The stretches between the tags of what is withheld."""


class ShortcodeJudge:
    """Judges the tags of one text."""

    def __init__(self, text: str, rules: Rules, code_spans: Callable[[str], list[CodeSpan]]) -> None:
        self._text = text
        self._rules = rules
        self._code_spans = code_spans
        self._verdict = Verdict()

    def verdict(self, closed_later: frozenset[_Key] = frozenset()) -> Verdict:
        """`closed_later` names the tags whose closing tag the text may have lost, being an excerpt."""
        syntaxes = {syntax for syntax, _ in closed_later}
        if self._rules.media or _LONE_TAG.search(self._text):
            syntaxes.add("[")
        for key, tags in _by_name(find_tags(self._text, syntaxes)).items():
            syntax, name = key
            is_closed = any(tag.closes for tag in tags)
            runs_to_the_end = (
                syntax == "block" or key in closed_later or (syntax == "comment" and is_divider(name))
            )
            if is_closed and name in self._rules.locking:
                self._withhold(Withheld(name), 0, len(self._text))
            if name == self._rules.preview and name not in self._rules.hidden:
                continue
            if is_closed or runs_to_the_end:
                self._judge_enclosures(tags, runs_to_the_end)
            elif syntax == "[":
                self._judge_lone_tags(tags)
        if self._rules.preview:
            self._keep_only_previews(self._rules.preview)
        return self._verdict

    def _judge_enclosures(self, tags: Sequence[Tag], runs_to_the_end: bool) -> None:
        if not any(self._reason(tag) or is_switched_off(tag) or self._loses_tags(tag) for tag in tags):
            return  # This spares most bodies the search for their code.
        outside, in_code = self._by_place(tags)
        for opening, closing in enclosures(outside, in_code):
            self._judge(opening, closing.start, closing.end)
        if runs_to_the_end:
            for opening in unclosed_tags(outside):
                self._judge(opening, len(self._text), len(self._text))
        self._drop(tag for tag in outside if self._loses_tags(tag))

    def _judge(self, opening: Tag, text_end: int, end: int) -> None:
        if is_switched_off(opening):  # The page has no more, so nothing takes its place.
            self._verdict.edits.append(Edit(opening.start, end, ""))
        elif reason := self._reason(opening):
            self._withhold(reason, opening.start, end)
            self._verdict.secrets.append(Edit(opening.end, text_end, ""))

    def _judge_lone_tags(self, tags: Sequence[Tag]) -> None:
        """A plugin replaces such a tag, so a visitor does not see its attributes, which may hold a password."""
        first = tags[0]
        if first.name in self._rules.media or is_scaffolding(first):
            self._drop(self._by_place(tags)[0])
            return
        suspects = [tag for tag in tags if _has_settings(tag) and not tag.is_link]
        for tag in self._by_place(suspects)[0]:
            if reason := self._reason(tag):
                self._withhold(reason, tag.start, tag.end)

    def _reason(self, opening: Tag) -> Withheld | None:
        """Why the tag's text is withheld, or None if it is public."""
        name = opening.name
        if name in self._rules.hidden:
            return Withheld(name)
        if name in self._rules.shown:
            # The owner speaks of the block, and another plugin may restrict one use of it.
            return Withheld(name) if opening.syntax == "block" and is_restricted(opening) else None
        if name in self._rules.media or is_formatting(opening):
            return Withheld(name) if is_restricted(opening) else None
        return Withheld(name, is_unknown=True)

    def _loses_tags(self, tag: Tag) -> bool:
        if tag.syntax in ("block", "comment"):  # These go with the other comments.
            return False
        return tag.name in self._rules.shown or tag.name in self._rules.media or is_scaffolding(tag)

    def _withhold(self, reason: Withheld, start: int, end: int) -> None:
        self._verdict.withheld.append(reason)
        self._verdict.edits.append(Edit(start, end, WITHHELD_MARK))

    def _drop(self, tags: Iterable[Tag]) -> None:
        """Take out tags whose text stays. The title of a tab or a fold stays too."""
        for tag in tags:
            is_escaped = self._text.endswith("[", 0, tag.start)  # WordPress shows `[[name]]` as `[name]`.
            if is_escaped or (tag.is_link and not tag.closes):
                continue
            title = attributes_of(tag).get("title", "")
            kept = f"{escape(title, quote=False)}\n\n" if title else ""
            self._verdict.edits.append(Edit(tag.start, tag.end, kept))

    def _keep_only_previews(self, name: str) -> None:
        """Keep the text from each `[name]` to the first `[/name]` after it: for what shows, the narrowest reading."""
        resume = 0
        opening = None
        for tag in re.finditer(rf"\[(?P<closes>/)?{re.escape(name)}\]", self._text, re.I | re.A):
            if not tag["closes"]:
                opening = opening or tag
            elif opening:
                self._verdict.edits.append(Edit(resume, opening.end(), "\n\n" if resume else ""))
                resume = tag.start()
                opening = None
        self._withhold(Withheld(f"outside {name}"), resume, len(self._text))

    def _by_place(self, tags: Sequence[Tag]) -> tuple[list[Tag], list[Tag]]:
        """Split the tags of one name into those outside code and those in it."""
        outside: list[Tag] = []
        in_code: list[Tag] = []
        for tag in tags:
            (in_code if self._is_in_code(tag) else outside).append(tag)
        return outside, in_code

    def _is_in_code(self, tag: Tag) -> bool:
        place = self._places[tag.start]
        if tag.name not in KNOWN_TO_HIDE and tag.name not in self._rules.hidden:
            return place != _PROSE
        return place == _CODE and not self._rules.runs_shortcodes_in_code

    @cached_property
    def _places(self) -> bytearray:
        """For each character, whether it is in code."""
        places = bytearray(len(self._text))
        for span in sorted(self._code_spans(self._text), key=lambda each: each.is_certain):
            place = _CODE if span.is_certain else _PERHAPS_CODE
            places[span.start : span.end] = bytes([place]) * (span.end - span.start)
        return places


def closed_names(text: str) -> frozenset[_Key]:
    """The syntax and name of each tag that the text closes."""
    return frozenset((tag.syntax, tag.name) for tag in find_tags(text) if tag.closes)


def _has_settings(tag: Tag) -> bool:
    """Whether a lone tag is written as a shortcode is. `[main id=3]` may as well be a line of a log."""
    return bool(_QUOTED_ATTRIBUTE.match(tag.attributes)) or is_restricted(tag)


def _by_name(tags: Iterator[Tag]) -> dict[_Key, list[Tag]]:
    grouped: dict[_Key, list[Tag]] = defaultdict(list)
    for tag in tags:
        grouped[tag.syntax, tag.name].append(tag)
    return grouped
