"""Find the HTML in a Markdown text that a browser does not show: comments, scripts, styles and hidden elements."""

import re
from collections import Counter
from collections.abc import Iterator
from html import unescape

from sitehub_core.content.edits import Edit
from sitehub_core.content.hidden_elements import is_hidden
from sitehub_core.content.html_elements import BLOCK_ELEMENTS, VOID_ELEMENTS
from sitehub_core.content.markdown_events import line_prefix, mask_unclosed_scripts
from sitehub_core.content.parsed_markdown import ParsedMarkdown
from sitehub_core.content.rules import Rules

# The `<!--` of a comment, or a whole start or end tag. A quoted attribute value may hold `>`.
_TAG_OR_COMMENT = re.compile(
    r"<(?:(?P<comment>!--)|(?P<closes>/)?(?P<element>[A-Za-z][\w-]*+)"
    r"""(?P<attributes>(?:[^<>"']|"[^"<]*+"|'[^'<]*+'|["'])*+)>)"""
)
_ATTRIBUTE = re.compile(r"""(?P<name>[^\s"'=/]++)(?:\s*+=\s*+(?P<value>"[^"]*+"|'[^']*+'|\S*+))?""")
_ATTRIBUTE_NAME = re.compile(r"[A-Za-z_:@#][\w:.@#-]*", re.A)
# More attributes than this without a value are probably the words of a sentence.
_MAX_BARE_ATTRIBUTES = 2
_MAY_HIDE = re.compile(r"hidden|display|v-if|v-show", re.I)
_INVISIBLE_STYLE = re.compile(r"(?<![\w-])visibility\s*:\s*hidden", re.I)
_INCLUDE_COMMENT = re.compile(r"<!--\s*+@include:[^\n]{1,510}?-->")
_COMMENT_END = re.compile("-->")
_BLANK_LINE = re.compile(r"\n[ \t>]*+\n")
_SCRIPT_END_TAGS = {
    "script": re.compile(r"</script\s*+>", re.I),
    "style": re.compile(r"</style\s*+>", re.I),
}

# For each start tag, the open elements that it closes. HTML lets their end tags be left out.
_IMPLICITLY_CLOSES = {
    "p": ("p",),
    "li": ("p", "li"),
    "dt": ("p", "dt", "dd"),
    "dd": ("p", "dt", "dd"),
    "td": ("p", "td", "th"),
    "th": ("p", "td", "th"),
    "tr": ("p", "td", "th", "tr"),
}

_Tag = re.Match[str]
"""A match of `_TAG_OR_COMMENT`."""


def may_have_hidden_html(body: str) -> bool:
    """Return whether a body has any HTML comment, script, style or hiding attribute, even inside code.

    This quick test saves parsing most bodies.
    """
    for tag in _TAG_OR_COMMENT.finditer(body):
        if tag["comment"] or _element_name(tag) in _SCRIPT_END_TAGS or _hides_element(tag):
            return True
    return False


def hidden_html_edits(source: ParsedMarkdown, rules: Rules) -> Iterator[Edit]:
    """Yield the edits that remove HTML comments, scripts, styles and hidden elements from Markdown.

    Code is left alone. The edits may overlap, and are not in order.
    """
    return _HiddenHtmlScanner(source, rules).scan()


class _HiddenHtmlScanner:
    """Finds the hidden HTML in one Markdown text, in one pass. A hidden element ends where a browser would end it."""

    def __init__(self, source: ParsedMarkdown, rules: Rules) -> None:
        self._source = source
        self._rules = rules
        self._prose = mask_unclosed_scripts(source.prose)
        # The latest result of `_find_next` for each pattern, so that no text is searched twice.
        self._latest_matches: dict[re.Pattern[str], re.Match[str] | None] = {}
        # How many elements of each name are open.
        self._depths: Counter[str] = Counter()
        self._open_blocks: list[_Tag] = []
        # Inline elements need not nest properly, so the open hidden ones are kept by name and depth.
        self._hidden_inlines: dict[tuple[str, int], _Tag] = {}

    def scan(self) -> Iterator[Edit]:
        """Yield one edit for each comment, script, style sheet or hidden element, which removes it."""
        position = 0
        while tag := _TAG_OR_COMMENT.search(self._prose, position):
            position = tag.end()
            if not self._is_html(tag):
                continue
            if tag["comment"]:
                end = self._comment_end(tag)
            elif self._opens_script(tag):
                end = self._script_end(tag)
            else:
                yield from self._on_element_tag(tag)
                continue
            if end is not None:
                position = end
                yield Edit(tag.start(), end, "")
        yield from self._remove_unclosed_elements()

    def _is_html(self, tag: _Tag) -> bool:
        """Return whether a regex match is really HTML, and not an escaped `\\<` or a comparison in a sentence.

        For example, the text between `<` and `>` in `if i<n and the hidden size h>1` is prose.
        """
        if self._source.is_in_html_block(tag.start()):
            return True
        is_escaped = self._prose.endswith("\\", 0, tag.start())
        if is_escaped:
            return False
        return bool(tag["comment"]) or _looks_like_attributes(tag["attributes"])

    def _comment_end(self, opening: _Tag) -> int | None:
        """Return the offset at which an HTML comment ends, or None if it is not to be removed.

        None is for an `@include` directive that the rules keep, and for a `<!--` in a sentence that is not closed in
        the same paragraph.
        """
        text = self._source.text
        if self._rules.has_includes and _INCLUDE_COMMENT.match(text, opening.start()):
            return None
        closing = self._find_next(_COMMENT_END, opening.start() + len("<!"))  # `<!-->` is a whole comment.
        if self._source.is_in_html_block(opening.start()):
            return closing.end() if closing else len(text)
        # A comment that opens in a sentence must end in the same paragraph. Otherwise it is just text.
        if closing and closing.end() <= self._paragraph_end(opening):
            return closing.end()
        return None

    def _opens_script(self, tag: _Tag) -> bool:
        """Return whether a tag opens a script or a style sheet. A `<script>` in mid-sentence is taken for prose."""
        if self._rules.scripts_are_text:
            return False
        if tag["closes"] or _element_name(tag) not in _SCRIPT_END_TAGS:
            return False
        is_formula = "math/tex" in tag["attributes"]
        if is_formula:
            return False
        starts_line = not line_prefix(self._prose, tag.start()).strip()
        return starts_line or self._source.is_in_html_block(tag.start())

    def _script_end(self, opening: _Tag) -> int | None:
        closing = self._find_next(_SCRIPT_END_TAGS[_element_name(opening)], opening.end())
        return closing.end() if closing else None

    def _paragraph_end(self, tag: _Tag) -> int:
        blank_line = self._find_next(_BLANK_LINE, tag.end())
        return blank_line.start() if blank_line else len(self._prose)

    def _find_next(self, pattern: re.Pattern[str], start: int) -> re.Match[str] | None:
        """Return a pattern's first match at or after `start`, which must not decrease from one call to the next."""
        if pattern in self._latest_matches:
            latest = self._latest_matches[pattern]
            if latest is None or latest.start() >= start:
                return latest
        match = pattern.search(self._source.text, start)
        self._latest_matches[pattern] = match
        return match

    def _on_element_tag(self, tag: _Tag) -> Iterator[Edit]:
        """Track a start or end tag, and yield an edit for each hidden element that it closes."""
        name = _element_name(tag)
        if name in BLOCK_ELEMENTS and name not in VOID_ELEMENTS:
            return self._on_block_tag(tag, name)
        return self._on_inline_tag(tag, name)

    def _on_block_tag(self, tag: _Tag, name: str) -> Iterator[Edit]:
        if not tag["closes"]:
            closed_names = _IMPLICITLY_CLOSES.get(name, ())
            while self._open_blocks and _element_name(self._open_blocks[-1]) in closed_names:
                yield from self._close_innermost_block(tag.start())
            self._open_blocks.append(tag)
            self._depths[name] += 1
        elif self._depths[name]:
            while _element_name(self._open_blocks[-1]) != name:
                yield from self._close_innermost_block(tag.start())
            yield from self._close_innermost_block(tag.end())

    def _close_innermost_block(self, end: int) -> Iterator[Edit]:
        opening = self._open_blocks.pop()
        self._depths[_element_name(opening)] -= 1
        if _hides_element(opening):
            yield Edit(opening.start(), end, "")

    def _on_inline_tag(self, tag: _Tag, name: str) -> Iterator[Edit]:
        if tag["closes"]:
            opening = self._hidden_inlines.pop((name, self._depths[name]), None)
            if opening:
                yield Edit(opening.start(), tag.end(), "")
            self._depths[name] -= 1
        elif name in VOID_ELEMENTS or tag["attributes"].endswith("/"):
            if _hides_element(tag):
                yield Edit(*tag.span(), "")
        else:
            self._depths[name] += 1
            if _hides_element(tag):
                self._hidden_inlines[name, self._depths[name]] = tag

    def _remove_unclosed_elements(self) -> Iterator[Edit]:
        """Yield an edit for each hidden element that is never closed.

        A `<p>`, or an inline element in a sentence, is removed up to the end of its paragraph. Any other element is
        removed up to the end of the text.
        """
        self._latest_matches.clear()  # The searches start again from the top.
        unclosed = [tag for tag in self._open_blocks if _hides_element(tag)]
        unclosed.extend(self._hidden_inlines.values())
        for tag in sorted(unclosed, key=lambda tag: tag.start()):
            name = _element_name(tag)
            is_in_sentence = name not in BLOCK_ELEMENTS and not self._source.is_in_html_block(tag.start())
            if is_in_sentence or name == "p":
                yield Edit(tag.start(), self._paragraph_end(tag), "")
            else:
                yield Edit(tag.start(), len(self._prose), "")


def _element_name(tag: _Tag) -> str:
    return tag["element"].lower()


def _looks_like_attributes(text: str) -> bool:
    """Return whether the text between a supposed tag's name and its `>` is HTML attributes, and not prose."""
    if _BLANK_LINE.search(text):
        return False
    attributes = list(_ATTRIBUTE.finditer(text))
    values = [attribute["value"] for attribute in attributes if attribute["value"] is not None]
    bare_count = len(attributes) - len(values)
    if bare_count > _MAX_BARE_ATTRIBUTES:
        return any(value.startswith(('"', "'")) for value in values)
    return all(_ATTRIBUTE_NAME.fullmatch(attribute["name"]) for attribute in attributes)


def _hides_element(tag: _Tag) -> bool:
    """Return whether a start tag's attributes hide its element.

    Unlike `is_hidden`, this also counts `visibility: hidden`. A web page may have a script that reveals such an
    element, but a Markdown text does not.
    """
    if not _MAY_HIDE.search(tag["attributes"]):
        return False
    attributes: dict[str, str | None] = {}
    for attribute in _ATTRIBUTE.finditer(tag["attributes"]):
        value = (attribute["value"] or "").strip("\"'")
        attributes.setdefault(attribute["name"].lower(), unescape(value))
    is_off_in_vue = "false" in (attributes.get("v-if"), attributes.get("v-show"))
    is_invisible = bool(_INVISIBLE_STYLE.search(attributes.get("style") or ""))
    return is_off_in_vue or is_invisible or is_hidden(attributes)
