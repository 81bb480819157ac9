"""How what Markdown has no syntax for is written, whether it came in HTML or in Markdown."""

import re
from collections.abc import Mapping
from urllib.parse import quote

from sitehub_core.text.urls import resolve_link

EMBEDDED_IMAGE = "embedded-image"
"""Stands for the address of an image whose bytes are in the text."""
PLACEHOLDER = "[withheld: the page has more]"
"""Stands for text that a visitor may not be able to read. It is not searched."""
WITHHELD_MARK = "\ufdef"
"""Stands for the placeholder while a body is converted. It is a Unicode noncharacter, which no reader escapes."""
STRUCK_ELEMENTS = frozenset({"del", "s", "strike"})
STRUCK_STYLE = re.compile(r"text-decoration[\w-]*\s*:[^;\"']*line-through", re.I)
RAISED_STYLE = re.compile(r"vertical-align\s*:\s*super", re.I)
BLOCK_STYLE = re.compile(r"display\s*:\s*(?:block|flex)")
BLOCK_ELEMENTS = frozenset(
    {"address", "article", "aside", "blockquote", "caption", "center", "dd", "details", "dialog", "div", "dl"}
    | {"dt", "fieldset", "figcaption", "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6"}
    | {"header", "hgroup", "hr", "legend", "li", "main", "menu", "nav", "ol", "p", "pre", "section"}
    | {"summary", "table", "td", "th", "tr", "ul"}
)
VOID_ELEMENTS = frozenset(
    {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "wbr"}
)
MARKED_TEXT = re.compile(
    r"<(?<!\\<)(?P<tag>sup|del|s|strike|(?:span|font)(?=\s[^<>]*?line-through))(?:\s[^<>]*+)?>"
    r"(?P<text>[^<\n]++)</(?P=tag)>",
    re.I,
)
"""Raised or struck text, which reads as something else once its tags are gone."""

# Not `visibility: hidden`: WeChat wraps a whole article in it, until a script has run.
_HIDING_STYLE = re.compile(r"(?<![\w-])display\s*:\s*none", re.I)
_OPENS_ON_CLICK = re.compile(
    r"(?:(?<![A-Za-z])|(?=[A-Z]))(?i:tab(?!le)|pane(?!l)|collaps|accordion|toggle|spoiler|fold(?!er))"
)
_NO_POWER = re.compile(r"st|nd|rd|th|TM|\W*|\[.*\]")
_ONE_TERM = re.compile(r"[-+−]?[\w.]+|\([^()]*\)")
_BREAKS_A_LINK = re.compile(r'[\s<>"\\|]')
_NOT_A_PATH = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:|www\.")


def is_hidden(attributes: Mapping[str, str | None]) -> bool:
    """Whether an element's attributes hide it. A closed tab or fold is not hidden, since anyone can open it."""
    if _HIDING_STYLE.search(attributes.get("style") or ""):
        return not _OPENS_ON_CLICK.search(f"{attributes.get('class')} {attributes.get('role')}")
    is_shown_later = attributes.get("role") == "tabpanel" or attributes.get("hidden") == "until-found"
    return "hidden" in attributes and not is_shown_later


def superscript(text: str) -> str:
    """`10^6` and `2^(n+1)`. An ordinal's ending, a sign or a footnote's mark stays as it is."""
    term = text.strip()
    if _NO_POWER.fullmatch(term):
        return text
    return f"^{term}" if _ONE_TERM.fullmatch(term) else f"^({term})"


def written_out(marked: re.Match[str]) -> str:
    """A match of `MARKED_TEXT`, with Markdown's marks for its tags."""
    text = marked["text"]
    if marked["tag"].lower() == "sup":
        return text if "](" in text else superscript(text)
    return text.replace(text.strip(), f"~~{text.strip()}~~") if text.strip() and "~~" not in text else text


def is_relative(address: str) -> bool:
    return not _NOT_A_PATH.match(address)


def absolute(address: str, base_url: str) -> str:
    """The address as a browser on the page at `base_url` would follow it, fit to stand in a Markdown link."""
    address = _BREAKS_A_LINK.sub(lambda char: quote(char[0]), address.strip())
    if not base_url or not is_relative(address):
        return address
    return resolve_link(base_url, address) or address
