"""Pick the addresses out of a search's `keyword` and `also`, however a model has listed them."""

import re
from itertools import islice

from sitehub_core.text.addresses import read_address

_SCHEME = "https?://"
# A bar, a comma or a semicolon may also be part of an address, so it separates only where another address starts.
_SEPARATOR = re.compile(rf"""\s+|[|｜,，、;；](?=["'<]?{_SCHEME})""", re.I)
_MARKDOWN_LINK = re.compile(rf"\[[^\[\]]*+\]\(({_SCHEME}(?:[^\s()]|\([^\s()]*+\))++)\)", re.I)
BARS = re.compile("[|｜]")
_CHINESE_PUNCTUATION = "，。、；：！？（）【】「」《》“”"
# An address that may touch a label, brackets or quotes: `工具：https://a.com/x（好用）`.
_ADDRESS_IN_TEXT = re.compile(
    rf"""(?<![/=])'?{_SCHEME}(?:       # After a slash or `=`, it is part of another address.
        [^\s()\[\]<>`"{_CHINESE_PUNCTUATION}]
        |\([^\s()]*+\)|\[[^\s\[\]]*+\]  # Brackets, if they are balanced.
        |(?<![!-~])[{_CHINESE_PUNCTUATION}](?=[^\W\x00-\x7f])  # Punctuation within a Chinese title.
    )++""",
    re.I | re.VERBOSE,
)
_CHINESE_MARK = re.compile(f"[{_CHINESE_PUNCTUATION}]")
_MAX_CUTS = 3
"""How many Chinese punctuation marks are tried as the end of an address. Each costs a look-up."""
_AROUND_A_WORD = re.compile(f"[()`{_CHINESE_PUNCTUATION}]")
_AROUND_AN_ADDRESS = '|｜,，、;；。"<>*'
_LIST_MARKER = re.compile(r"\W+|\d+[.、)]")


def split_addresses(text: str) -> tuple[list[str], str]:
    """Return the addresses that a text lists, and the words that are left without them.

    Among words, only two or more addresses with a scheme make a list. So `curl http://localhost:80 refused` and
    `ASP.NET/MVC 和 ASP.NET/Core` are returned whole, with no addresses.
    """
    if "/" not in text:  # Every address has one.
        return [], text
    pieces = []
    for piece in _SEPARATOR.split(_MARKDOWN_LINK.sub(r" \1 ", text)):
        pieces += _split_off_words(piece)
    addresses = []
    words = []
    for piece in pieces:
        found = _addresses_in(piece)
        addresses += found
        if not found and not _LIST_MARKER.fullmatch(piece):
            words.append(piece)
    with_scheme = [address for address in addresses if "://" in address]
    if not addresses or (words and len(with_scheme) < 2):
        return [], text
    return addresses, " ".join(words)


def address_readings(typed: str) -> list[str]:
    """Return the addresses that a typed one may mean, the longest first.

    Punctuation may be the address's own, as in `/Apple_Inc.` and `/周刊（一）`, or belong to the sentence around it.
    """
    *_, after_last_bar = BARS.split(typed)  # A cut before a bar would drop the rest of a list.
    marks = _CHINESE_MARK.finditer(typed, len(typed) - len(after_last_bar))
    cuts = [mark.start() for mark in islice(marks, _MAX_CUTS)]
    readings = []
    for end in (len(typed), *reversed(cuts)):
        readings += [typed[:end], typed[:end].rstrip(".!")]
    return list(dict.fromkeys(readings))


def _split_off_words(piece: str) -> list[str]:
    """Split a text with no spaces into its addresses and the labels, brackets and quotes around them."""
    starts = [address.start() for address in _ADDRESS_IN_TEXT.finditer(piece)]
    if starts == [0] and _CHINESE_MARK.search(piece):  # Only a site can tell where this address ends.
        return [piece]
    parts: list[str] = []
    for part in _ADDRESS_IN_TEXT.sub(r" \g<0> ", piece).split():
        if _addresses_in(part):
            parts.append(part)
        else:
            parts += _AROUND_A_WORD.split(part)
    return [part for part in parts if part]


def _addresses_in(piece: str) -> list[str]:
    """Return the addresses that a text with no spaces consists of, or none if some of it is not an address."""
    piece = piece.strip(_AROUND_AN_ADDRESS)
    if piece.startswith("'"):  # An apostrophe may also be an address's own last character.
        piece = piece.strip("'")
    parts = [part for part in BARS.split(piece) if part]
    if parts and all(map(read_address, parts)):
        return parts
    if read_address(piece):
        return [piece]
    return []
