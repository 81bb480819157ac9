"""Finding the withheld shortcodes whose text the pages do show, so that `add` can offer to serve them.

A wrong offer would leak, and a missing one costs a line of settings. So the comparison is exact.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from sitehub_core.content.events import events
from sitehub_core.content.inline import EMBEDDED_IMAGE, PLACEHOLDER
from sitehub_core.content.reader import blocks
from sitehub_core.discovery.visit.faults import LinkError
from sitehub_core.discovery.visit.local import LocalSite
from sitehub_core.discovery.visit.paging import ItemPages
from sitehub_core.discovery.visit.passages import added_texts, key_of, letters_of, shortcodes_in
from sitehub_core.discovery.visit.plain_sight import PlainSight

_Names = frozenset[str]

_CUT = "\ue000"
"""Marks where a text was withheld. It is a private character, which the Markdown reader keeps."""
_TAG = re.compile(r"\[/?(?P<name>[\w-]++)[^\[\]]*+\]")
_SHORTEST_PROOF = 12
"""In UTF-8 bytes. A shorter text may be on a page by chance."""


@dataclass(frozen=True, slots=True)
class WithheldOnPage:
    """An opened item, with the unknown shortcodes whose text was withheld from it."""

    id: str
    names: _Names
    pages: ItemPages


@dataclass(frozen=True, slots=True)
class Offer:
    """A name for `shown_shortcodes`."""

    name: str
    pages: int
    """How many opened items show its text. None hides it."""


class _Addition(NamedTuple):
    """What showing some names adds to an item, as letters."""

    texts: Sequence[bytes]
    addresses: Sequence[bytes]
    is_proof: bool
    """Whether a page could not hold it by chance, or because the public text says the same."""


async def find_offers(site: LocalSite, items: Sequence[WithheldOnPage], sight: PlainSight) -> list[Offer]:
    judge = _Judge(site, items, sight)
    every_name = _Names().union(*(item.names for item in items))
    proofs = dict.fromkeys(every_name, 0)
    for name in every_name:
        for item in items:
            if name in item.names:
                proofs[name] += await judge.shows(item, name, every_name)

    offered = _Names(name for name, count in proofs.items() if count)
    for item in items:
        offered -= await judge.hiding(item, offered)
    return [Offer(name, proofs[name]) for name in sorted(offered)]


class _Judge:
    """Compares items' pages with their texts under several values of `shown_shortcodes`."""

    def __init__(self, site: LocalSite, items: Sequence[WithheldOnPage], sight: PlainSight) -> None:
        self._site = site
        self._items = items
        self._sight = sight
        self._texts: dict[tuple[str, _Names], str] = {}

    async def shows(self, item: WithheldOnPage, name: str, every_name: _Names) -> bool:
        """Whether the page shows the shortcode's text. One that is nested adds text only along with the others."""
        alone = _Names({name})
        for before, after in ((_Names(), alone), (every_name - alone, every_name)):
            addition = await self._addition(item, before, after)
            if addition.is_proof and not await self._lacking(item, addition):
                return True
        return False

    async def hiding(self, item: WithheldOnPage, offered: _Names) -> _Names:
        """The names that must not be offered, because with them the item has text that its page lacks."""
        lacking = await self._lacking(item, await self._addition(item, _Names(), offered))
        if not lacking:
            return _Names()
        suspects = item.names & offered
        guilty = set()
        for name in suspects:
            without = await self._addition(item, _Names(), offered - {name})
            if await self._lacking(item, without) != lacking:
                guilty.add(name)
        if guilty:
            return _Names(guilty) | await self.hiding(item, offered - guilty)
        return suspects

    async def _addition(self, item: WithheldOnPage, before: _Names, after: _Names) -> _Addition:
        old = await self._text(item, before)
        new = await self._text(item, after)
        if old == new:
            return _Addition((), (), is_proof=False)
        old_pieces = _pieces(old)
        texts = list(filter(None, map(letters_of, added_texts(old_pieces, _pieces(new)))))
        addresses = [key_of(address) for address in sorted(_addresses(new) - _addresses(old))]
        public = letters_of("".join(old_pieces))
        is_proof = any(len(text) >= _SHORTEST_PROOF and text not in public for text in texts)
        return _Addition(texts, addresses, is_proof)

    async def _text(self, item: WithheldOnPage, shown: _Names) -> str:
        """One connection loads every item for which these names give a text that is not yet known."""
        if (item.id, item.names & shown) not in self._texts:
            keys = {each.id: (each.id, each.names & shown) for each in self._items}
            ids = [item_id for item_id, key in keys.items() if key not in self._texts]
            texts: Mapping[str, str] = await self._site.texts(ids, shown)
            self._texts |= {keys[item_id]: texts.get(item_id, "") for item_id in ids}
        return self._texts[item.id, item.names & shown]

    async def _lacking(self, item: WithheldOnPage, addition: _Addition) -> list[bytes]:
        """What none of the item's pages shows. A page that cannot be opened shows nothing."""
        while True:
            sights = [await self._sight.of(page) for page in item.pages.opened]
            text = b" ".join(sight.text for sight in sights)
            anywhere = b" ".join([text, *(sight.attributes for sight in sights)])
            lacking = [each for each in addition.texts if each not in text]
            lacking += [each for each in addition.addresses if each not in anywhere]
            if not (lacking and await _opens_another(item.pages)):
                return lacking


async def _opens_another(pages: ItemPages) -> bool:
    with suppress(LinkError):
        return await pages.open_next()
    return False


def _pieces(markdown: str) -> list[str]:
    """The plain text, cut at each block, each placeholder and each tag of known formatting."""
    paired = shortcodes_in(markdown)
    pieces = []
    for block in blocks(markdown.replace(PLACEHOLDER, _CUT)):
        pieces += _without_tags(block.text, paired).split(_CUT)
    return pieces


def _without_tags(text: str, names: Collection[str]) -> str:
    return _TAG.sub(lambda tag: _CUT if tag["name"].lower() in names else tag[0], text)


def _addresses(markdown: str) -> set[str]:
    return set(_destinations(markdown)) - {EMBEDDED_IMAGE}


def _destinations(markdown: str) -> Iterator[str]:
    for name, tag, value, _, _ in events(markdown):
        if name == "Start" and tag in ("Link", "Image"):
            yield value["dest_url"]
