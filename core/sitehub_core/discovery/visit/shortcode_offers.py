"""Find the shortcodes whose text the hub withholds although the site's pages show it to every visitor.

The hub withholds the text inside a shortcode that it does not recognise, unless the `shown_shortcodes` setting names
it. `add` offers to put the names found here in that setting. A wrong offer would leak text, while a missed offer only
leaves the owner to add the name by hand. So the text must be on the page exactly, in elements that no style hides.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sitehub_core.content.markdown_blocks import read_blocks
from sitehub_core.content.markdown_events import parse_events
from sitehub_core.content.placeholders import EMBEDDED_IMAGE, PLACEHOLDER
from sitehub_core.discovery.visit.css_visibility import CssFilter
from sitehub_core.discovery.visit.faults import LinkError
from sitehub_core.discovery.visit.pagination import ItemPages
from sitehub_core.discovery.visit.source_reader import LocalSite
from sitehub_core.discovery.visit.text_comparison import (
    find_added_texts,
    find_paired_shortcodes,
    letters_of,
    url_fingerprint,
)

_Names = frozenset[str]
_NO_NAMES: _Names = frozenset()

# Marks where a text is to be split. It is a private-use character, which the Markdown reader leaves alone.
_SPLIT_MARKER = "\ue000"
_SHORTCODE_TAG = re.compile(r"\[/?(?P<name>[\w-]++)[^\[\]]*+\]")  # [name a="b"] or [/name]
# A shorter text, in UTF-8 bytes, may be on a page by chance.
_MIN_DISTINCTIVE_BYTES = 12


@dataclass(frozen=True, slots=True)
class ItemWithShortcodes:
    """An item whose web page has been opened, with the names of the unrecognised shortcodes in the item's text.

    The hub withholds the text inside those shortcodes.
    """

    id: str
    names: _Names
    pages: ItemPages


@dataclass(frozen=True, slots=True)
class ShortcodeOffer:
    """A shortcode that `add` offers to put in `shown_shortcodes`, because the site's pages show its text."""

    name: str
    pages: int
    """The number of opened items whose pages show the shortcode's text. No opened page hides that text."""


class _AddedContent(NamedTuple):
    """The texts and links that the hub would add to an item if `shown_shortcodes` named more shortcodes.

    They are reduced to letters and digits, for comparing with a web page.
    """

    texts: Sequence[bytes]
    url_fingerprints: Sequence[bytes]
    is_distinctive: bool
    """Whether finding the added texts on a web page would prove that the page shows the shortcodes' content.

    It would if one of the texts is too long to match by chance, and does not also occur in the rest of the item.
    """


async def find_offers(
    site: LocalSite, items: Sequence[ItemWithShortcodes], css_filter: CssFilter
) -> list[ShortcodeOffer]:
    """Return the withheld shortcodes whose text at least one opened web page shows, and no opened page hides."""
    checker = _ShortcodeChecker(site, items, css_filter)
    all_names = _NO_NAMES.union(*(item.names for item in items))
    pages_showing: Counter[str] = Counter()
    for name in all_names:
        for item in items:
            if name in item.names and await checker.page_shows(item, name, all_names):
                pages_showing[name] += 1

    offered = frozenset(pages_showing)
    for item in items:
        offered -= await checker.find_hidden_names(item, offered)
    return [ShortcodeOffer(name, pages_showing[name]) for name in sorted(offered)]


class _ShortcodeChecker:
    """Compares items' web pages with the texts that the items would have under different `shown_shortcodes`."""

    def __init__(self, site: LocalSite, items: Sequence[ItemWithShortcodes], css_filter: CssFilter) -> None:
        self._site = site
        self._items = items
        self._css_filter = css_filter
        self._text_cache: dict[tuple[str, _Names], str] = {}

    async def page_shows(self, item: ItemWithShortcodes, name: str, all_names: _Names) -> bool:
        """Return whether an item's web page shows all the text inside one shortcode."""
        only_name = frozenset({name})
        if await self._page_shows_addition(item, _NO_NAMES, only_name):
            return True
        # A shortcode that is nested in another adds its text only when the outer shortcode is shown too.
        return await self._page_shows_addition(item, all_names - only_name, all_names)

    async def find_hidden_names(self, item: ItemWithShortcodes, offered: _Names) -> _Names:
        """Return the shortcodes in `offered` that are unsafe to serve, because an item's web page hides their text."""
        missing = await self._missing_when_shown(item, offered)
        if not missing:
            return _NO_NAMES

        used_names = item.names & offered
        responsible = set()
        for name in used_names:
            missing_without_name = await self._missing_when_shown(item, offered - {name})
            if missing_without_name != missing:
                responsible.add(name)
        if not responsible:  # No single shortcode explains the missing text, so none of them is safe.
            return used_names
        return frozenset(responsible) | await self.find_hidden_names(item, offered - responsible)

    async def _page_shows_addition(self, item: ItemWithShortcodes, before: _Names, after: _Names) -> bool:
        """Return whether an item's web page shows the extra text that a change of `shown_shortcodes` would serve.

        The change is from `before` to `after`. Return False if the extra text could be on the page by chance.
        """
        added = await self._find_added_content(item, before, after)
        return added.is_distinctive and not await _find_missing(added, item.pages, self._css_filter)

    async def _missing_when_shown(self, item: ItemWithShortcodes, shown: _Names) -> list[bytes]:
        """Return the texts and links that are inside the shortcodes in `shown`, but not on an item's web pages."""
        added = await self._find_added_content(item, _NO_NAMES, shown)
        return await _find_missing(added, item.pages, self._css_filter)

    async def _find_added_content(
        self, item: ItemWithShortcodes, before: _Names, after: _Names
    ) -> _AddedContent:
        """Return the texts and links that an item gains when `shown_shortcodes` changes from `before` to `after`."""
        old_text = await self._load_text(item, before)
        new_text = await self._load_text(item, after)
        if old_text == new_text:
            return _AddedContent((), (), is_distinctive=False)

        old_pieces = _split_plain_text(old_text)
        texts = []
        for text in find_added_texts(old_pieces, _split_plain_text(new_text)):
            letters = letters_of(text)
            if letters:
                texts.append(letters)
        added_urls = _find_link_urls(new_text) - _find_link_urls(old_text)
        fingerprints = [url_fingerprint(url) for url in sorted(added_urls)]

        public_letters = letters_of("".join(old_pieces))
        long_texts = [text for text in texts if len(text) >= _MIN_DISTINCTIVE_BYTES]
        is_distinctive = any(text not in public_letters for text in long_texts)
        return _AddedContent(texts, fingerprints, is_distinctive)

    async def _load_text(self, item: ItemWithShortcodes, shown: _Names) -> str:
        """Return an item's text as the hub would serve it if `shown_shortcodes` were `shown`. Texts are cached."""

        def cache_key(cached_item: ItemWithShortcodes) -> tuple[str, _Names]:
            return cached_item.id, cached_item.names & shown

        if cache_key(item) not in self._text_cache:
            # Each load opens a connection, so the other items' texts are loaded along with this one.
            uncached = [other for other in self._items if cache_key(other) not in self._text_cache]
            texts = await self._site.load_texts([other.id for other in uncached], shown)
            for other in uncached:
                self._text_cache[cache_key(other)] = texts.get(other.id, "")
        return self._text_cache[cache_key(item)]


async def _find_missing(added: _AddedContent, pages: ItemPages, css_filter: CssFilter) -> list[bytes]:
    """Return the added texts and links that none of an item's web pages shows, opening later pages as needed."""
    while True:
        contents = [await css_filter.visible_content(page) for page in pages.opened]
        page_text = b" ".join(content.text for content in contents)
        page_attributes = b" ".join(content.attributes for content in contents)
        text_and_attributes = page_text + b" " + page_attributes
        missing = [text for text in added.texts if text not in page_text]
        missing += [url for url in added.url_fingerprints if url not in text_and_attributes]
        if not missing:
            return missing
        try:
            has_next_page = await pages.open_next()
        except LinkError:  # A page that cannot be opened shows nothing.
            has_next_page = False
        if not has_next_page:
            return missing


def _split_plain_text(markdown: str) -> list[str]:
    """Convert Markdown to a list of pieces of plain text.

    The text is split between blocks such as paragraphs, at shortcode tags, and at the placeholders that stand for
    withheld text.
    """
    paired_names = find_paired_shortcodes(markdown)

    def mark_if_paired(tag: re.Match[str]) -> str:
        return _SPLIT_MARKER if tag["name"].lower() in paired_names else tag[0]

    pieces = []
    for block in read_blocks(markdown.replace(PLACEHOLDER, _SPLIT_MARKER)):
        marked_text = _SHORTCODE_TAG.sub(mark_if_paired, block.text)
        pieces += marked_text.split(_SPLIT_MARKER)
    return pieces


def _find_link_urls(markdown: str) -> set[str]:
    """Return the URLs of the links and images in Markdown, except for images that are embedded as data."""
    urls = set()
    for name, tag, value, _, _ in parse_events(markdown):
        if name == "Start" and tag in ("Link", "Image"):
            urls.add(value["dest_url"])
    return urls - {EMBEDDED_IMAGE}
