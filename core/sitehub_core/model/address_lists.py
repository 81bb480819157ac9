"""Pick the addresses out of a search's `keyword` and `also`, however a model has listed them."""

import re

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
_AROUND_AN_ADDRESS = '|｜,，、;；。"<>*'
_LIST_MARKER = re.compile(r"\W+|\d+[.、)]")


def split_addresses(text: str) -> tuple[list[str], str]:
    """Return the addresses that a text lists, and the words that are left without them.

    Among words, only two or more addresses with a scheme make a list. So `curl http://localhost:80 refused` and
    `ASP.NET/MVC 和 ASP.NET/Core` are returned whole, with no addresses.
    """
    spaced = _ADDRESS_IN_TEXT.sub(r" \g<0> ", _MARKDOWN_LINK.sub(r" \1 ", text))
    pieces = _SEPARATOR.split(spaced)
    pieces = [piece for piece in pieces if piece and not _LIST_MARKER.fullmatch(piece)]
    has_words = not all(map(_addresses_in, pieces))
    addresses = []
    words = []
    for piece in pieces:
        found = _addresses_in(piece)
        if found and ("://" in piece or not has_words):
            addresses += found
        else:
            words.append(piece)
    if not addresses or (has_words and len(addresses) < 2):
        return [], text
    return addresses, " ".join(words)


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
