"""The ways in which a caller names items: by id, as `site:id`, by address, and several at once."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sitehub_core.model.errors import NotFoundError, RequestError
from sitehub_core.model.lengths import check_length, length_limit
from sitehub_core.model.limits import MAX_ID_CHARS, MAX_ITEMS_PER_READ
from sitehub_core.text.addresses import address_key, read_address

_ID_LIKE = re.compile(
    r"[0-9]+"
    r"|\S+\.(?:md|html)"
    r"|[!-~]+/"  # The path of a web page.
    r"|[\w-]+:(?!:)[!-~]+",  # `site:id`, for a site that does not exist or that the caller may not read.
    re.ASCII,
)
_SEPARATOR = re.compile(r"[|｜\n]")


@dataclass(frozen=True, slots=True)
class ItemList:
    """The `item_id` of a read. A text with a bar may be one id or several, which only the site can tell."""

    as_one: str
    """The argument as one item's id or address, or "" if it cannot be one."""
    as_several: tuple[str, ...]
    """The argument as a list of items, to read if there is no item `as_one`. Empty if it cannot be a list."""

    @classmethod
    def of_ids(cls, ids: Sequence[str]) -> "ItemList":
        """Return the list for an argument that came as a JSON list, whose members are never split."""
        ids = [item_id for item_id in ids if item_id]
        if len(ids) > 1:
            return cls("", tuple(ids))
        return cls(_checked_id("".join(ids)), ())

    @classmethod
    def of_text(cls, text: str) -> "ItemList":
        """Return the list for an argument that came as a string."""
        if not is_split_as_list(text):
            return cls(_checked_id(text), ())
        pieces = [piece.strip() for piece in _SEPARATOR.split(text)]
        ids = tuple(piece for piece in pieces if piece)
        if not ids:
            return cls(_checked_id(text), ())
        if len(text) > length_limit(text, MAX_ID_CHARS) or _is_address_of_first(text, ids[0]):
            return cls("", ids)
        return cls(text, ids)

    def checked_several(self) -> tuple[str, ...]:
        """Return `as_several`, or raise `RequestError` if it is past a limit."""
        count = len(self.as_several)
        if count > MAX_ITEMS_PER_READ:
            raise RequestError(
                f"item_id has {count} items and the limit is {MAX_ITEMS_PER_READ}; read them in several calls"
            )
        return tuple(map(_checked_id, self.as_several))


class ItemName(NamedTuple):
    """An item's id or address, and its site's code. The code may be "" for an address."""

    site: str
    item_id: str


def possible_items(text: str, site: str, codes: Collection[str]) -> list[ItemName]:
    """Return the items that a text may name, in the order to try them. `codes` are the sites that the caller may read.

    With a `site`, `blog:780` is first an id of that site, since an id may hold a colon.
    """
    names = []
    if site or read_address(text):
        names.append(ItemName(site, text))
    prefixed = _split_site_prefix(text, codes)
    if prefixed:
        names.append(prefixed)
    if names:
        return names
    prefix, colon, _ = text.partition(":")
    problem = f"unknown site {prefix[:40]!r}" if colon else "site is required, or write the id as site:id"
    raise NotFoundError(f"{problem}; the sites are {', '.join(codes)}")


def names_an_item(like: str, codes: Collection[str]) -> bool:
    """Return whether the `like` of a search names an item. If so, it is never taken for a passage."""
    if "\n" in like:
        return False
    return bool(read_address(like) or _split_site_prefix(like, codes) or _ID_LIKE.fullmatch(like))


def may_be_an_id(text: str) -> bool:
    """Return whether a text is one line, and short enough to be an item's id."""
    return "\n" not in text and len(text) <= MAX_ID_CHARS


def is_split_as_list(item_id: str) -> bool:
    """Return whether an id holds a character that also separates the ids of a list."""
    return bool(_SEPARATOR.search(item_id))


def _split_site_prefix(text: str, codes: Collection[str]) -> ItemName | None:
    """Split `blog:780` into a site's code and an id. Return None unless the text starts with one of `codes`."""
    prefix, _, item_id = text.partition(":")
    if not item_id or item_id[0].isspace():
        return None
    for code in codes:
        if code.lower() == prefix.lower():
            return ItemName(code, item_id)
    return None


def _is_address_of_first(text: str, first: str) -> bool:
    """Return whether a list would pass for its first address, as `https://a.com/#x|blog:2` does by its fragment."""
    address = read_address(first)
    return address is not None and address_key(first) == address_key(text)


def _checked_id(item_id: str) -> str:
    if not item_id:
        raise RequestError("item_id is required; use the id of a search result")
    check_length("item_id", item_id, length_limit(item_id, MAX_ID_CHARS))
    return item_id
