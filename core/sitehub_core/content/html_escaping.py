"""Escaping text for Markdown, only where it would change meaning: `max\\_len` is harder to read and to quote.

The library that writes Markdown escapes more than that in some places and less in others. So text is escaped
here, and its punctuation passes through the library masked as Unicode noncharacters.
"""

import re

LINE_BREAK = "\r"
"""Stands for `<br>` until text is escaped, so that a formula can run across one."""

_MASKS = {char: chr(0xFDD0 + place) for place, char in enumerate("<&\\`*_#+-.)>=~!")}
_LESS, _AND = _MASKS["<"], _MASKS["&"]
_TAG_OR_CODE = re.compile(r"(<code>[^<]*</code>|<[^>]*>)")
_FORMULA = (
    r"\$\$[^$]+\$\$|\$(?=\S)[^$]+(?<=\S)\$(?![0-9])"
    r"|\\\((?:[^\\]|\\[^()])++\\\)|\\\[(?:[^\\]|\\\\|\\[^\[\]]){1,2000}+\\\]"
)
_FORMULA_OR_SYNTAX = re.compile(
    rf"({_FORMULA})|[`*]|\\(?=[^\w\s]|_)|{_LESS}(?=[A-Za-z/!?])|{_AND}(?=#?\w+;)|(?<![^\W_])_|\](?=\()"
    r"|(?<![^\n\r])(?:#(?=#* )|>|[-=](?=[-= ]*+(?![^\n\r]))|~(?=~~))"
)


def as_text(text: str) -> str:
    """Text that can stand between tags."""
    return text.replace("<", _LESS).replace("&", _AND)


def escaped(inline: str) -> str:
    """Takes inline HTML whose text has been through `as_text`."""
    parts = _TAG_OR_CODE.split(inline)
    parts[::2] = map(_escaped_text, parts[::2])
    return "".join(parts)


def _escaped_text(text: str) -> str:
    text = _FORMULA_OR_SYNTAX.sub(lambda found: found[1] or "\\" + found[0], text)
    for char, mask in _MASKS.items():
        if char in text:
            text = text.replace(char, mask)
    return text.replace(LINE_BREAK, "<br>")


def unmasked(markdown: str) -> str:
    for char, mask in _MASKS.items():
        markdown = markdown.replace(mask, char)
    return markdown
