"""Escape text for Markdown, only where its meaning would change: `max\\_len` is harder to read than `max_len`.

The html-to-markdown library escapes too much in some places and too little in others, so text is escaped here instead.
To keep the library from escaping it again, punctuation is *masked*: swapped for Unicode noncharacters until the library
has finished.
"""

import re

LINE_BREAK = "\r"
"""A temporary stand-in for `<br>`. Escaping splits text at tags, so a real `<br>` would cut a TeX formula in two."""

_FIRST_NONCHARACTER = 0xFDD0
_MASKED_PUNCTUATION = "<&\\`*_#+-.)>=~!"
_MASKS = {character: chr(code) for code, character in enumerate(_MASKED_PUNCTUATION, _FIRST_NONCHARACTER)}
_MASKED_LESS_THAN = _MASKS["<"]
_MASKED_AMPERSAND = _MASKS["&"]

_TAG_OR_CODE = re.compile(r"(<code>[^<]*</code>|<[^>]*>)")
_FORMULA = (
    r"\$\$[^$]+\$\$"  # $$x$$
    r"|\$(?=\S)[^$]+(?<=\S)\$(?![0-9])"  # $x$
    r"|\\\((?:[^\\]|\\[^()])++\\\)"  # \(x\)
    r"|\\\[(?:[^\\]|\\\\|\\[^\[\]]){1,2000}+\\\]"  # \[x\]
)
_FORMULA_OR_SYNTAX = re.compile(
    rf"(?P<formula>{_FORMULA})"
    r"|[`*]"
    r"|\\(?=[^\w\s]|_)"  # A backslash before punctuation.
    rf"|{_MASKED_LESS_THAN}(?=[A-Za-z/!?])"  # A tag.
    rf"|{_MASKED_AMPERSAND}(?=#?\w+;)"  # An entity.
    r"|(?<![^\W_])_"  # An underscore at the start of a word.
    r"|\](?=\()"  # A link.
    r"|(?<![^\n\r])(?:#(?=#* )|>|[-=](?=[-= ]*+(?![^\n\r]))|~(?=~~))"  # A heading, quote, rule or fence.
)


def mask_html_syntax(text: str) -> str:
    """Swap each `<` and `&` in plain text for a stand-in character, so that the text can be embedded in HTML."""
    return text.replace("<", _MASKED_LESS_THAN).replace("&", _MASKED_AMPERSAND)


def escape_inline_html(html: str) -> str:
    """Escape Markdown syntax in the text of inline HTML, and swap its punctuation for stand-in characters.

    Tags and code are left alone. The text must already have been through `mask_html_syntax`.
    """
    parts = _TAG_OR_CODE.split(html)
    for index in range(0, len(parts), 2):  # The odd parts are the tags and code.
        parts[index] = _escape_text(parts[index])
    return "".join(parts)


def unmask(markdown: str) -> str:
    """Turn the stand-in characters back into punctuation, once the html-to-markdown library has run."""
    for character, mask in _MASKS.items():
        markdown = markdown.replace(mask, character)
    return markdown


def _escape_text(text: str) -> str:
    text = _FORMULA_OR_SYNTAX.sub(_escape_unless_formula, text)
    for character, mask in _MASKS.items():
        if character in text:
            text = text.replace(character, mask)
    return text.replace(LINE_BREAK, "<br>")


def _escape_unless_formula(match: re.Match[str]) -> str:
    return match["formula"] or f"\\{match[0]}"
