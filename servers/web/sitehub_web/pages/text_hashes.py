"""Hashes of a page's text, by which a crawl tells a page that shows something new from another view of a known page."""

import re
import zlib
from collections.abc import Iterable
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from sitehub_web.dom import text_nodes
from sitehub_web.pages.next_page import without_page_marks

_MAX_PIECES = 2000
_MAX_PIECE_CHARS = 500
_MIN_PIECE_LETTERS = 4
_MAX_TITLES = 3
_VOLATILE_NUMBER = re.compile(
    r"(?:19|20)\d\d\s*[-/.年]\s*\d\d?(?:\s*[-/.月]\s*\d\d?)?"  # A date.
    r"|(?<!\d)\d++(?:[:.]\d+)+|#\d+"  # A time, a duration, or the number of a post.
)
_DIGITS = re.compile(r"\d+")
_NOT_LETTER = re.compile(r"[\W\d_]+")
_TITLE_SEPARATOR = re.compile(r"\s[-–—/>»]+\s|[|｜·•:：_]")


class TextHashes(NamedTuple):
    """The hashes of the parts of a page's titles, and of the pieces of text in its body."""

    titles: list[int]
    pieces: list[int]
    titles_without_numbers: list[int]
    pieces_without_numbers: list[int]


NO_TEXT = TextHashes([], [], [], [])


def hash_text(tree: LexborHTMLParser, body: LexborNode) -> TextHashes:
    """Return the hashes of an HTML page's text. `body` is the page's body, without its scripts."""
    title_parts = []
    for heading in tree.css("title, h1")[:_MAX_TITLES]:
        title_parts += _TITLE_SEPARATOR.split(stable_text(heading.text()[:_MAX_PIECE_CHARS]))
    texts = (node.text() for node in text_nodes(body))
    return hash_pieces(title_parts, texts)


def hash_pieces(title_parts: Iterable[str], texts: Iterable[str]) -> TextHashes:
    """Return the hashes of a page, given the parts of its titles and the pieces of its text."""
    titles = [part.strip() for part in title_parts]
    pieces = []
    for text in texts:
        piece = stable_text(text.strip()[:_MAX_PIECE_CHARS])
        if len(_NOT_LETTER.sub("", piece)) >= _MIN_PIECE_LETTERS:
            pieces.append(piece)
        if len(pieces) >= _MAX_PIECES:
            break
    return TextHashes(
        _hashes(titles),
        _hashes(pieces),
        _hashes(_DIGITS.sub("", title) for title in titles),
        _hashes(_DIGITS.sub("", piece) for piece in pieces),
    )


def is_among(text: str, hashes: TextHashes) -> bool:
    """Return whether a piece of text is one of a page's."""
    own_hashes = hash_pieces((), [text]).pieces
    return bool(own_hashes) and own_hashes[0] in hashes.pieces


def stable_text(text: str) -> str:
    """Remove what differs between two views of one page, such as the time of day and the page's number."""
    return _VOLATILE_NUMBER.sub("", without_page_marks(text))


def _hashes(texts: Iterable[str]) -> list[int]:
    return sorted({zlib.crc32(text.encode(errors="replace")) for text in texts})
