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

_ENTITIES = {
    "<": "&lt;",
    "`": "&#96;",
    "~": "&#126;",
    "[": "&#91;",
    "]": "&#93;",
    "@": "&#64;",
    "{": "&#123;",
}
_LONGEST_ENTITY_CHARS = 12
# The renderers that may have a plugin for `[shortcodes]`. No static site generator does.
_WITH_SHORTCODES = ("", "typecho")

# Everything in prose that may need an escape. An earlier alternative wins.
_SUSPECT = re.compile(
    r"""
    # An escaped backslash, an address in angle brackets, a blog's "read more" mark, and a table of contents.
      (?P<kept> \\\\ | <https?://[^\s<>`{}"\\]+> | <[\w.+-]+@[\w.-]+>
               | ^<!--[ ]?(?:more|truncate)[ ]?-->$ | ^\[\[?toc\]\]?$ )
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
_BARE_ADDRESS_START = re.compile(r"(?<!\]\()(?<![<a-z/])(?:[a-z]++://|www\.)", re.IGNORECASE)
# TeX within one paragraph: `$$a$$` or `$a$`, but not two prices.
_FORMULA = re.compile(r"\$\$(?:[^$\n]|\n(?!\n))++\$\$|\$(?=\S)[^$\n]++(?<=\S)\$(?!\d)")
# A link's target that runs something, or that hides its scheme with an escape.
_UNSAFE_TARGET = re.compile(
    r"<?(?:javascript|vbscript|data|file|blob):|[^/?]*?(?:\\|&#|&\w+;)", re.IGNORECASE
)
# `{name=…}` and kramdown's `{: …}` give an element attributes.
_ATTRIBUTES = re.compile(r":|[^{}=]*+=")
# A formula has many an `=` in braces, so there only the attributes that act count.
_ACTIVE_ATTRIBUTES = re.compile(
    r":|[^{]*?(?<![\w\\])(?:on\w+|v-[\w:.-]+|[@:][\w.-]+|href|src|style)=", re.IGNORECASE
)

# Typecho puts an image's title into the element unquoted, where `onerror=` would be an attribute.
_EVENT_ATTRIBUTE = re.compile(r"(?<![\w?&])(?P<name>on\w++\s*+)=", re.IGNORECASE)
# Typecho shows the backslash of these escapes.
_ESCAPE_UNKNOWN_TO_TYPECHO = re.compile(r"\\\\|\\(?P<char>[_~#=:&])")


def make_harmless(markdown: str, renderer: str = "") -> str:
    """Return Markdown in which only Markdown itself acts. `renderer` names the generator or application, if known."""
    markdown = with_plain_code(markdown, renderer)
    parts = find_parts(markdown, renderer)
    pieces = []
    position = 0
    for code, protected in zip(parts.code, protect_code(markdown, parts.code, renderer), strict=True):
        prose = _Prose(markdown, position, code.start, parts, renderer).escape()
        if not code.is_block and _ends_in_bare_address(prose):
            prose += " "
        pieces += [prose, protected]
        position = code.end
    pieces.append(_Prose(markdown, position, len(markdown), parts, renderer).escape())
    return "".join(pieces)


def _ends_in_bare_address(prose: str) -> bool:
    """Return whether a renderer that links bare addresses would take in the backtick after a text, and undo the code.

    Such an address runs to the next space, which Chinese prose may not have.
    """
    if not prose or prose[-1].isspace():
        return False
    *_, last_word = prose.rsplit(maxsplit=1)
    return bool(_BARE_ADDRESS_START.search(last_word))


class _Prose:
    """A stretch of Markdown between two pieces of code."""

    def __init__(self, markdown: str, start: int, end: int, parts: Parts, renderer: str) -> None:
        self._markdown = markdown
        self._start = start
        self._end = end
        self._parts = parts
        self._renderer = renderer
        self._addresses = [range(*address.span()) for address in _ADDRESS.finditer(markdown, start, end)]
        self._formulas = [range(*formula.span()) for formula in _FORMULA.finditer(markdown, start, end)]

    def escape(self) -> str:
        """Return the text with its HTML, templates and shortcodes escaped."""
        edits = []
        for suspect in _SUSPECT.finditer(self._markdown, self._start, self._end):
            edits.append(
                Edit(suspect.start() - self._start, suspect.end() - self._start, self._escape(suspect))
            )
        text = apply_edits(self._markdown[self._start : self._end], edits)
        if self._renderer == "typecho":
            text = _ESCAPE_UNKNOWN_TO_TYPECHO.sub(_escape_as_entity, text)
            text = _EVENT_ATTRIBUTE.sub(r"\g<name>&#61;", text)
        return text

    def _escape(self, suspect: re.Match[str]) -> str:
        """Return what to write for one match of `_SUSPECT`. In a formula, an entity would be an error."""
        is_in_formula = _covers(self._formulas, suspect.start())
        if suspect["kept"]:
            return suspect[0]
        if suspect["line_break"]:
            # Outside a table it could start a block of raw HTML, and take in the code below.
            is_in_cell = _covers(self._parts.table_cells, suspect.start())
            return suspect[0] if is_in_cell else html.escape(suspect[0])
        if suspect[0] == "<" and is_in_formula:
            return "< "
        if suspect["char"]:
            return _ENTITIES[suspect["char"]]
        if suspect["brace"]:
            return self._escape_brace(suspect, _ACTIVE_ATTRIBUTES if is_in_formula else _ATTRIBUTES)
        if suspect["shortcode"]:
            is_text = suspect.start("shortcode") in self._parts.literal_brackets
            may_run = self._renderer in _WITH_SHORTCODES and not is_in_formula
            is_in_link = _covers(self._parts.links, suspect.start())
            return _ENTITIES["["] if is_text and (may_run or is_in_link) else suspect[0]
        return self._escape_bracket(suspect)

    def _escape_brace(self, brace: re.Match[str], attributes: re.Pattern[str]) -> str:
        """Return what to write for an opening brace, so that it starts no template tag and no attributes.

        `{{`, `{%` and `{#` get a space inside. An escape would not do, as it is undone before the template engine runs.
        """
        if _covers(self._addresses, brace.start()):
            return "%7B"
        text = brace[0]
        if text.endswith("{") and attributes.match(self._markdown, brace.end()):
            text = _ENTITIES["{"]
        following = html.unescape(self._markdown[brace.end() : brace.end() + _LONGEST_ENTITY_CHARS])
        if following.removeprefix("\\").startswith(("{", "%", "#")):
            text += " "
        return text

    def _escape_bracket(self, bracket: re.Match[str]) -> str:
        """Return what to write for a square bracket that starts no shortcode, and for the `(` or `:` after it."""
        is_text = bracket.start() in self._parts.literal_brackets
        escaped = _ENTITIES[bracket[0][0]] + (bracket["opening"] or "")
        # In a link's text, brackets must balance, and the partner of this one may be escaped.
        if is_text and _covers(self._parts.links, bracket.start()):
            return escaped
        if not bracket["target"] or not _UNSAFE_TARGET.match(bracket["target"]):
            return bracket[0]
        # A definition stays one, since a broken one would break those below it.
        if not is_text and bracket["opening"].startswith(":"):
            return f"{bracket[0]}#"
        return escaped


def _escape_as_entity(escape: re.Match[str]) -> str:
    return f"&#{ord(escape['char'])};" if escape["char"] else escape[0]


def _covers(ranges: list[range], offset: int) -> bool:
    """Return whether an offset is in one of some ranges, which are in order."""
    ranges_before = bisect_right(ranges, offset, key=lambda each: each.start)
    return ranges_before > 0 and offset in ranges[ranges_before - 1]
