"""Writing plain text and addresses into Markdown, so that they show as they were given."""

import re
from urllib.parse import quote

_HTML_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
# The `&` of `&copy;` or `&#169;`, which Markdown would read as one character.
_ENTITY_START = re.compile(r"&(?=#?\w+;)")
# An underscore inside a word, as in `max_size`, is no markup.
_INLINE_MARKUP = re.compile(rf"[<>\\`*\[\]{{}}|~$]|(?<![^\W_])_|_(?![^\W_])|{_ENTITY_START.pattern}")
# What would make a line a heading, list, rule, container, import or entry of its own: `#`, `-`, `:::`, `1.`
_BLOCK_MARKUP = re.compile(r"^(?P<digits>\d*)(?P<mark>[#+=:-]|(?<=\d)[.)](?!\d))")


def escape_inline(text: str) -> str:
    """Escape the characters that Markdown or HTML would read as markup within a line."""

    def escape(match: re.Match[str]) -> str:
        char = match[0]
        return _HTML_ENTITIES.get(char, "\\" + char)

    return _INLINE_MARKUP.sub(escape, text)


def escape_line(text: str) -> str:
    """Escape a text that may start a line, where it could also be read as a heading or a list."""
    return _BLOCK_MARKUP.sub(r"\g<digits>\\\g<mark>", escape_inline(text))


def escape_paragraphs(text: str) -> list[str]:
    """Return each line of plain text as a Markdown paragraph."""
    return [escape_line(line) for line in text.splitlines()]


def encode_address(address: str) -> str:
    """Percent-encode what could end an address early, in a Markdown link or in a list of addresses."""
    return quote(address, safe="%/;,:@&=+!?#[]")


def escape_address(address: str) -> str:
    """Return an address as the target of a Markdown link."""
    return _ENTITY_START.sub(r"\\&", encode_address(address))
