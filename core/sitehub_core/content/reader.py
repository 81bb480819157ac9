"""Former names, until their importers are renamed."""

from sitehub_core.content.markdown_blocks import Block, heading_sections, plain_text
from sitehub_core.content.markdown_blocks import read_blocks as blocks
from sitehub_core.content.markdown_lines import Line, LineKind, LinkSpan, read_lines
from sitehub_core.content.markdown_lines import tidy_line as tidy

__all__ = [
    "Block",
    "Line",
    "LineKind",
    "LinkSpan",
    "blocks",
    "heading_sections",
    "plain_text",
    "read_lines",
    "tidy",
]
