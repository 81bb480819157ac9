"""Where a Markdown text has its code and its blocks of HTML."""

import re
from bisect import bisect_right
from functools import cached_property

from sitehub_core.content.edits import edited
from sitehub_core.content.events import CharOffsets, blanking, events, excess

_ADMONITION = re.compile(r"^(?P<indent> *+)(?P<marks>(?:!!!|\?\?\?|===)\+? )(?=\S)", re.M)


class MarkdownSource:
    """A text, and where its code and its blocks of HTML are. In one too slow to parse, nothing is code."""

    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def prose(self) -> str:
        """The text with its code blanked out."""
        return self._blanked("Code", "CodeBlock")

    @cached_property
    def outside_code_blocks(self) -> str:
        return self._blanked("CodeBlock")

    def is_in_html_block(self, offset: int) -> bool:
        blocks = self._html_blocks
        earlier = bisect_right(blocks, offset, key=lambda block: block[0])
        return earlier > 0 and offset < blocks[earlier - 1][1]

    @cached_property
    def _html_blocks(self) -> list[tuple[int, int]]:
        if excess(self.text):
            return [(0, len(self.text))]
        return [(start, end) for kind, start, end in self._spans if kind == "HtmlBlock"]

    @cached_property
    def _spans(self) -> list[tuple[str, int, int]]:
        if excess(self.text):
            return []
        chars = CharOffsets(self.text)
        spans = []
        for name, tag, _, start, end in events(_ADMONITION.sub(_as_list_item, self.text)):
            if name == "Code" or (name == "Start" and tag in ("CodeBlock", "HtmlBlock")):
                spans.append((tag or name, chars(start), chars(end)))
        return spans

    def _blanked(self, *kinds: str) -> str:
        edits = [blanking(self.text, start, end) for kind, start, end in self._spans if kind in kinds]
        return edited(self.text, edits)


def _as_list_item(admonition: re.Match[str]) -> str:
    """A list's marker of the same length. What MkDocs indents under `!!! note` or a tab is then prose, not code."""
    return admonition["indent"] + "-   ".ljust(len(admonition["marks"]), "x")
