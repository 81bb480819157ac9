"""Decide how inline HTML tags and strikethrough appear when Markdown is reduced to plain text.

`markdown_blocks.py` and `markdown_lines.py` share this code.
"""

import re
from functools import cached_property

from sitehub_core.content.html_elements import BLOCK_ELEMENTS, SUPERSCRIPT_OR_STRUCK, element_to_markdown
from sitehub_core.content.markdown_events import CharOffsets

WORD_BREAKING_ELEMENTS = BLOCK_ELEMENTS | {"br", "button", "label", "option"}
"""The HTML elements whose tags separate words, as a space does."""

_TAG_NAME = re.compile(r"</?(?P<name>[A-Za-z][\w-]*)")
_CAPITALISED_TAG = re.compile(r"<(?P<name>[A-Z]\w*)>")
_CAPITALISED_END_TAG = re.compile(r"</([A-Z]\w*)>")


def element_name(html: str) -> str:
    """Return the lower-case element name of an HTML start or end tag. It is empty for a comment."""
    tag = _TAG_NAME.match(html)
    return tag["name"].lower() if tag else ""


class InlineMarkup:
    """Interprets the inline HTML tags and strikethrough of one Markdown text, as a parser meets them in order."""

    def __init__(self, source: str, char_offset: CharOffsets) -> None:
        self._source = source
        self._char_offset = char_offset
        # The text that replaces the end tag of each open superscript or struck element, by the element's name.
        self._closing_symbols: dict[str, str] = {}

    def is_type_parameter(self, html: str) -> bool:
        """Return whether a supposed HTML tag is really prose, like the `<String>` of `List<String>`."""
        tag = _CAPITALISED_TAG.fullmatch(html)
        return tag is not None and tag["name"] not in self._component_names

    def symbols_for_tag(self, html: str, element: str, start: int) -> str | None:
        """Return the symbols that replace a tag of superscript or struck text: `^` for `<sup>`, `~~` for `</del>`.

        The result is None for any other tag. `start` is the tag's offset in bytes.
        """
        if html.startswith("</") and element in self._closing_symbols:
            return self._closing_symbols.pop(element)
        match = SUPERSCRIPT_OR_STRUCK.match(self._source, self._char_offset(start))
        if not match:
            return None
        words = match["text"].strip() or " "
        opening, _, closing = element_to_markdown(match).partition(words)
        self._closing_symbols[element] = closing.strip()
        return opening.strip()

    def strikethrough_tildes(self, start: int, end: int, *, opens: bool) -> str:
        """Return the `~` or `~~` that opens or closes the struck text between two byte offsets.

        The tildes are kept in plain text, since a reader would otherwise take a struck-out statement for a current one.
        """
        offset = self._char_offset(start) if opens else self._char_offset(end) - len("~~")
        return "~~" if self._source.startswith("~~", offset) else "~"

    @cached_property
    def _component_names(self) -> frozenset[str]:
        """The capitalised names that have an end tag in the text, such as `Badge` for `</Badge>`.

        These are components, as in Vue, and not type parameters such as the `<String>` of `List<String>`.
        """
        return frozenset(_CAPITALISED_END_TAG.findall(self._source))
