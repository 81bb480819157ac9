"""Facts about HTML elements that both the HTML converter and the Markdown parsers need.

They say which elements are blocks, and how superscript and struck text are written as plain text.
"""

import re

from sitehub_core.text.words import word_set

BLOCK_ELEMENTS = word_set(
    "address article aside blockquote caption center dd details dialog div dl dt fieldset figcaption figure "
    "footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li main menu nav ol p pre section summary table td "
    "th tr ul"
)
VOID_ELEMENTS = word_set("area base br col embed hr img input link meta source wbr")
STRUCK_ELEMENTS = word_set("del s strike")

BLOCK_STYLE = re.compile(r"display\s*:\s*(?:block|flex)")
STRUCK_STYLE = re.compile(r"text-decoration[\w-]*\s*:[^;\"']*line-through", re.I)
SUPERSCRIPT_STYLE = re.compile(r"vertical-align\s*:\s*super", re.I)

SUPERSCRIPT_OR_STRUCK = re.compile(
    r"<(?<!\\<)(?P<tag>sup|del|s|strike|(?:span|font)(?=\s[^<>]*?line-through))(?:\s[^<>]*+)?>"
    r"(?P<text>[^<\n]++)</(?P=tag)>",
    re.I,
)
"""Matches a superscript or struck element that holds only one line of text: `<sup>6</sup>`, `<del>old</del>`.

Such text changes its meaning if the tags are just dropped: `10<sup>6</sup>` would read as 106.
"""

_NOT_AN_EXPONENT = re.compile(r"st|nd|rd|th|TM|\W*|\[.*\]")
# An exponent that needs no added parentheses: `6`, `-1.5`, `(n+1)`.
_SINGLE_TERM = re.compile(r"[-+−]?[\w.]+|\([^()]*\)")


def superscript(text: str) -> str:
    """Write the text of a superscript as an exponent: `6` gives `^6`, and `n+1` gives `^(n+1)`.

    An ordinal's ending (`th`), a symbol (`®`) and a footnote's label (`[1]`) are returned unchanged.
    """
    term = text.strip()
    if _NOT_AN_EXPONENT.fullmatch(term):
        return text
    if _SINGLE_TERM.fullmatch(term):
        return f"^{term}"
    return f"^({term})"


def element_to_markdown(element: re.Match[str]) -> str:
    """Return the Markdown for an element that `SUPERSCRIPT_OR_STRUCK` matched, such as `^6` or `~~old~~`."""
    text = element["text"]
    if element["tag"].lower() == "sup":
        is_footnote_link = "](" in text
        return text if is_footnote_link else superscript(text)
    words = text.strip()
    if not words or "~~" in text:
        return text
    return text.replace(words, f"~~{words}~~")
