"""Pick the addresses out of a search's `keyword` and `also`, however a model has listed them."""

import re

from sitehub_core.text.addresses import read_address

_SCHEME = "https?://"
# A bar, a comma or a semicolon may also be part of an address, so it separates only where another address starts.
_SEPARATOR = re.compile(rf"""\s+|[|｜,，、;；]["'<]?(?={_SCHEME})""", re.I)
_MARKDOWN_LINK = re.compile(rf"\[[^\[\]]*+\]\(({_SCHEME}(?:[^\s()]|\([^\s()]*+\))++)\)", re.I)
_BARS = re.compile("[|｜]")
_AROUND_AN_ADDRESS = "|｜,，、;；。\"'<>"
_LIST_MARKER = re.compile(r"[-*+•|｜,，、;；]+|\d+[.、)]")


def split_addresses(text: str) -> tuple[list[str], str]:
    """Return the addresses that a text lists, and the words that are left without them.

    One address among words is no list, as in the error message `curl http://localhost:80 refused`. Such a text is
    returned whole, with no addresses.
    """
    addresses = []
    words = []
    for piece in _SEPARATOR.split(_MARKDOWN_LINK.sub(r" \1 ", text)):
        found = _addresses_in(piece)
        addresses += found
        if piece and not found and not _LIST_MARKER.fullmatch(piece):
            words.append(piece)
    if words and len(addresses) < 2:
        return [], text
    return addresses, " ".join(words)


def _addresses_in(piece: str) -> list[str]:
    """Return the addresses that a text with no spaces consists of, or none if some of it is not an address."""
    piece = piece.strip(_AROUND_AN_ADDRESS)
    parts = [part for part in _BARS.split(piece) if part]
    if all(map(read_address, parts)):
        return parts
    if read_address(piece):
        return [piece]
    return []
