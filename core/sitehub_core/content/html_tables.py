"""Lay out an HTML table on a plain grid, since a Markdown table has no cells that span rows or columns."""

from collections.abc import Sequence
from typing import NamedTuple

from selectolax.lexbor import LexborNode

_GROUP_ORDER = {"thead": 0, "tbody": 1, "tfoot": 2}
_MAX_DIGITS = 9

# These limits keep a few cells with huge spans from making a huge text.
_MAX_SPAN = 1000
_MAX_REPEATED_CHARS = 500
_MAX_SLOTS_PER_CELL = 20
_SPARE_CELLS = 10  # Added to the count of cells, so that a small table may still have wide spans.


class _RowSpan(NamedTuple):
    """A cell that spans rows: the text to repeat in each, and the index of the first row after the span."""

    text: str
    end_row: int


def rows_of(table: LexborNode) -> list[list[LexborNode]]:
    """Return a table's cells row by row, in the order in which a browser shows them. Nested tables are not entered."""
    groups = [child for child in table.iter() if child.tag in _GROUP_ORDER]
    groups.sort(key=lambda group: _GROUP_ORDER[group.tag or ""])
    rows = []
    for group in groups:
        for row in group.iter():
            if row.tag == "tr":
                rows.append([cell for cell in row.iter() if cell.tag in ("td", "th")])
    return rows


def lay_out_grid(
    rows: Sequence[Sequence[LexborNode]], texts: Sequence[Sequence[str]]
) -> list[list[str]] | None:
    """Arrange a table's cell texts in rows of equal length, or return None if the grid would be far too sparse.

    A cell's text is repeated in each row that it spans. A header cell's text is also repeated in each column that it
    spans.
    """
    cell_count = sum(len(row) for row in rows)
    max_columns = _MAX_SLOTS_PER_CELL * (cell_count + _SPARE_CELLS) // len(rows)
    grid: list[list[str]] = []
    row_spans: dict[int, _RowSpan] = {}  # By column.
    for row_index, row in enumerate(rows):
        row_spans = {column: span for column, span in row_spans.items() if span.end_row > row_index}
        slots = {column: span.text for column, span in row_spans.items()}
        column = 0
        for cell, text in zip(row, texts[row_index], strict=True):
            while column in slots:
                column += 1
            repeated_text = text if len(text) <= _MAX_REPEATED_CHARS else ""
            is_column_header = cell.tag == "th" and len(row) > 1
            height = _span_of(cell, "rowspan")
            first_column = column
            for _ in range(_span_of(cell, "colspan")):
                is_first = column == first_column
                copy = repeated_text if is_first or is_column_header else ""
                slots[column] = text if is_first else copy
                if height > 1:
                    row_spans[column] = _RowSpan(copy, row_index + height)
                column += 1
            if column > max_columns:
                return None
        if slots:
            grid.append([slots.get(column, "") for column in range(max(slots) + 1)])
    return _equalise_rows(grid)


def parse_number(attribute: str) -> int | None:
    """Parse the first nine characters of an HTML attribute's value as an integer, or return None if not all digits."""
    digits = attribute[:_MAX_DIGITS]
    return int(digits) if digits.isdecimal() else None


def _equalise_rows(grid: list[list[str]]) -> list[list[str]]:
    """Pad or cut each row, so that all end with the last column that has any text."""
    width = 0
    for row in grid:
        for column, text in enumerate(row):
            if text:
                width = max(width, column + 1)
    padding = [""] * width
    return [(row + padding)[:width] for row in grid]


def _span_of(cell: LexborNode, attribute: str) -> int:
    """Return a cell's `rowspan` or `colspan`, from 1 to `_MAX_SPAN`."""
    written = (cell.attrs.get(attribute) or "").strip()
    span = parse_number(written) or 1
    return min(span, _MAX_SPAN)
