"""Locate the code and the blocks of raw HTML in a Markdown text. The modules that find hidden text need both."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property

from sitehub_core.content.edits import apply_edits
from sitehub_core.content.markdown_events import (
    VerbatimSpan,
    blanking_edit,
    too_complex_reason,
    verbatim_spans,
)

# The start of an MkDocs admonition or tab: `!!! note`, `???+ tip`, `=== "npm"`.
_ADMONITION = re.compile(r"^(?P<indent> *+)(?P<marker>(?:!!!|\?\?\?|===)\+? )(?=\S)", re.M)


class ParsedMarkdown:
    """A Markdown text that knows where its code and its blocks of HTML are. It is parsed on first use.

    A text that is too complex to parse is treated as one block of HTML with no code. That is the safe choice, since
    hidden markup is then removed wherever it occurs.
    """

    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def prose(self) -> str:
        """The text with its inline code and code blocks overwritten by backticks."""
        return self._blank_out("Code", "CodeBlock")

    @cached_property
    def outside_code_blocks(self) -> str:
        """The text with its code blocks overwritten by backticks. Inline code stays."""
        return self._blank_out("CodeBlock")

    def is_in_html_block(self, offset: int) -> bool:
        """Return whether the character at an offset is in a block of raw HTML."""
        blocks = self._html_blocks
        blocks_before = bisect_right(blocks, offset, key=lambda block: block.start)
        return blocks_before > 0 and offset < blocks[blocks_before - 1].end

    @cached_property
    def _html_blocks(self) -> list[VerbatimSpan]:
        return [span for span in self._spans if span.kind == "HtmlBlock"]

    @cached_property
    def _spans(self) -> Sequence[VerbatimSpan]:
        if too_complex_reason(self.text):
            return [VerbatimSpan("HtmlBlock", 0, len(self.text))]
        return verbatim_spans(admonitions_as_lists(self.text))

    def _blank_out(self, *kinds: str) -> str:
        edits = [blanking_edit(self.text, span.start, span.end) for span in self._spans if span.kind in kinds]
        return apply_edits(self.text, edits)


def admonitions_as_lists(markdown: str) -> str:
    """Replace the marker of each MkDocs admonition, such as `!!! `, with a list item's marker of the same length.

    The parser then takes the indented text below it for prose, as MkDocs does, and not for code.
    """
    return _ADMONITION.sub(_to_list_marker, markdown)


def _to_list_marker(admonition: re.Match[str]) -> str:
    return admonition["indent"] + "-   ".ljust(len(admonition["marker"]), "x")
