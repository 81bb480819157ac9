"""Making a draft's Markdown harmless: nothing in it runs in a browser, in a site's build or in a theme.

An assistant writes from what it has read, which may be a stranger's forum post. Outside code, HTML, template tags and
shortcodes are escaped, so that they show as text. Code shows as it was written.
"""

import html
import re
from bisect import bisect_right

from sitehub_core.content.edits import Edit, apply_edits
from sitehub_core.drafts.code import Parts, find_parts, with_plain_code
from sitehub_core.drafts.code_protection import protect_code

_ENTITIES = {"<": "&lt;", "`": "&#96;", "~": "&#126;", "[": "&#91;", "]": "&#93;", "@": "&#64;"}
_SAFE_SCHEMES = ("http", "https", "mailto", "tel", "ftp")
_LONGEST_ENTITY_CHARS = 12

# Everything in prose that may need an escape. An earlier alternative wins.
_SUSPECT = re.compile(
    r"""
    # An escaped backslash, an address in angle brackets, and a blog's "read more" mark.
      (?P<kept> \\\\ | <https?://[^\s<>`{}"\\]+> | <[\w.+-]+@[\w.-]+>
               | (?:(?<=\n\n)|\A) <!--[ ]?more[ ]?--> (?=\n\n|\Z) )
    | (?P<line_break> <br[ ]?/?> )
    # A tag, a stray fence that another renderer might pair up, and VuePress's `@[code](file)`.
    | \\? (?P<char> <(?![\s\d=]|$) | ` | ~(?=~~) | @(?=\[) )
    | (?P<brace> \\?\{ | &\#0*123; | &\#x0*7b; | &lbrace; | &lcub; )
    | \\? (?P<shortcode> \[ ) (?= /[a-z] | [a-z][a-z0-9_-]++ (?:\\?\]|[\s=/]) )
    # The end of a link's text, or of the label in a link's definition.
    | \] (?P<opening> [(:] [\s>]*+ ) (?= (?P<target>[^\s)]{1,200}) )
    | (?<!\\) [\[\]]
    """,
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)
_ADDRESS = re.compile(r"(?:https?://|\]\()[^\s<>)\u3000-\u303f\uff00-\uffef]*", re.IGNORECASE)
_BEFORE_PATH = re.compile(r"[^/?]*")
_SCHEME = re.compile(r"<?(?P<name>[a-z][a-z0-9+.-]*)(?::.|.{100})", re.IGNORECASE)
_HIDDEN_CHARACTER = re.compile(r"\\|&#|&\w+;")
# `{onclick=…}` and kramdown's `{: …}` give an element attributes. The `{i=1}` of a formula gives none that acts.
_ATTRIBUTES = re.compile(r""":|(?!(?:\w|\\\w+) ?= ?[^\s{}="']*[{}])[^{}=]*+=""")
# Typecho puts an image's title into the element unquoted, where `onerror=` would be an attribute.
_EVENT_ATTRIBUTE = re.compile(r"(?<![\w?&])(?P<name>on\w++\s*+)=", re.IGNORECASE)
# Typecho shows the backslash of these escapes.
_ESCAPE_UNKNOWN_TO_TYPECHO = re.compile(r"\\\\|\\(?P<char>[_~#=:&])")


def make_harmless(markdown: str, renderer: str = "") -> str:
    """Return Markdown in which only Markdown itself acts. `renderer` names the generator or application, if known."""
    markdown = with_plain_code(markdown)
    parts = find_parts(markdown)
    pieces = []
    position = 0
    for code, protected in zip(parts.code, protect_code(markdown, parts.code, renderer), strict=True):
        pieces += [_escape_prose(markdown, position, code.start, parts, renderer), protected]
        position = code.end
    pieces.append(_escape_prose(markdown, position, len(markdown), parts, renderer))
    return "".join(pieces)


def _escape_prose(markdown: str, start: int, end: int, parts: Parts, renderer: str) -> str:
    """Return a stretch of Markdown that has no code, with its HTML, templates and shortcodes escaped."""
    addresses = [range(*address.span()) for address in _ADDRESS.finditer(markdown, start, end)]

    def escape(suspect: re.Match[str]) -> str:
        if suspect["kept"]:
            return suspect[0]
        if suspect["line_break"]:  # Elsewhere it could start a block of raw HTML, and take in the code below.
            is_in_cell = _covers(parts.table_cells, suspect.start())
            return suspect[0] if is_in_cell else html.escape(suspect[0])
        if suspect["char"]:
            return _ENTITIES[suspect["char"]]
        if suspect["brace"]:
            return "%7B" if _covers(addresses, suspect.start()) else _escape_brace(suspect)
        if suspect["shortcode"]:
            starts_link = suspect.start("shortcode") not in parts.literal_brackets
            return suspect[0] if starts_link else _ENTITIES["["]
        return _escape_bracket(suspect, parts)

    suspects = _SUSPECT.finditer(markdown, start, end)
    edits = [Edit(each.start() - start, each.end() - start, escape(each)) for each in suspects]
    prose = apply_edits(markdown[start:end], edits)
    if renderer == "typecho":
        prose = _ESCAPE_UNKNOWN_TO_TYPECHO.sub(_escape_as_entity, prose)
        prose = _EVENT_ATTRIBUTE.sub(r"\g<name>&#61;", prose)
    return prose


def _escape_as_entity(escape: re.Match[str]) -> str:
    return f"&#{ord(escape['char'])};" if escape["char"] else escape[0]


def _covers(ranges: list[range], offset: int) -> bool:
    """Return whether an offset is in one of some ranges, which are in order."""
    ranges_before = bisect_right(ranges, offset, key=lambda each: each.start)
    return ranges_before > 0 and offset in ranges[ranges_before - 1]


def _escape_brace(brace: re.Match[str]) -> str:
    """Return what to write for an opening brace, so that it starts no template tag and no attributes.

    `{{`, `{%` and `{#` get a space inside. An escape would not do, as it is undone before the template engine runs.
    """
    markdown = brace.string
    text = brace[0]
    if text == "{" and _ATTRIBUTES.match(markdown, brace.end()):
        text = "\\{"
    following = html.unescape(markdown[brace.end() : brace.end() + _LONGEST_ENTITY_CHARS])
    if following.removeprefix("\\").startswith(("{", "%", "#")):
        text += " "
    return text


def _escape_bracket(bracket: re.Match[str], parts: Parts) -> str:
    """Return what to write for a square bracket that starts no shortcode, and for the `(` or `:` after it."""
    is_text = bracket.start() in parts.literal_brackets
    escaped = _ENTITIES[bracket[0][0]] + (bracket["opening"] or "")
    if is_text and _covers(
        parts.links, bracket.start()
    ):  # Its partner may be escaped, and the two must balance.
        return escaped
    if not bracket["target"] or _is_safe_target(bracket["target"]):
        return bracket[0]
    if not is_text and bracket["opening"].startswith(":"):  # A broken definition would break those below it.
        return f"{bracket[0]}#"
    return escaped


def _is_safe_target(target: str) -> bool:
    """Return whether a link's target is relative, or has a scheme that runs nothing, unlike `javascript:`."""
    before_path, *_ = _BEFORE_PATH.findall(target)
    if _HIDDEN_CHARACTER.search(before_path):
        return False
    scheme = _SCHEME.match(target)
    if scheme is None or ":" not in before_path:
        return True
    return scheme["name"].lower() in _SAFE_SCHEMES
