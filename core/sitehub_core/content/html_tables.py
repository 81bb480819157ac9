"""A table's cells laid out on a plain grid, which is all that Markdown has."""

from collections.abc import Sequence

from selectolax.lexbor import LexborNode

_GROUP_ORDER = {"thead": 0, "tbody": 1, "tfoot": 2}
_MAX_SPAN = 1000
_MAX_REPEATED_CHARS = 500
_MAX_PLACES_PER_CELL = 20


def rows_of(table: LexborNode) -> list[list[LexborNode]]:
    """The table's own cells, in the order in which a browser shows them."""
    groups = [child for child in table.iter() if child.tag in _GROUP_ORDER]
    groups.sort(key=lambda group: _GROUP_ORDER[group.tag or ""])
    rows = (row for group in groups for row in group.iter() if row.tag == "tr")
    return [[cell for cell in row.iter() if cell.tag in ("td", "th")] for row in rows]


def grid(rows: Sequence[Sequence[LexborNode]], texts: Sequence[Sequence[str]]) -> list[list[str]] | None:
    """Rows of one length. A cell is repeated in each row that it spans. None if it would be mostly gaps."""
    most_columns = _MAX_PLACES_PER_CELL * (sum(map(len, rows)) + 10) // len(rows)
    laid_out: list[list[str]] = []
    hanging: dict[int, tuple[str, int]] = {}  # For a column, the text from above and the row where it ends.
    for number, row in enumerate(rows):
        hanging = {column: held for column, held in hanging.items() if held[1] > number}
        places = {column: text for column, (text, _) in hanging.items()}
        column = 0
        for cell, text in zip(row, texts[number], strict=True):
            while column in places:
                column += 1
            repeated = text if len(text) <= _MAX_REPEATED_CHARS else ""
            height = _span(cell, "rowspan")
            for step in range(_span(cell, "colspan")):
                # A heading is over each of its columns; a value is said once in its row.
                is_said = step == 0 or (cell.tag == "th" and len(row) > 1)
                places[column] = text if step == 0 else repeated * is_said
                if height > 1:
                    hanging[column] = (repeated * is_said, number + height)
                column += 1
            if column > most_columns:
                return None
        laid_out.append([places.get(column, "") for column in range(max(places, default=-1) + 1)])
    width = max((place + 1 for row in laid_out for place, text in enumerate(row) if text), default=0)
    return [(row + [""] * width)[:width] for row in laid_out if row]


def _span(cell: LexborNode, name: str) -> int:
    written = (cell.attrs.get(name) or "").strip()[:9]
    return min(max(int(written), 1), _MAX_SPAN) if written.isdecimal() else 1
