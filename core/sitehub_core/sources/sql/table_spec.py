"""What a kind of site expects of a table."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class TableSpec:
    """The columns that a kind of site reads from one table."""

    name: str
    key: str
    """The column that holds the item's id."""
    required: tuple[str, ...]
    optional: tuple[str, ...] = ()
    body: str = ""
    """The column that may be too large to fetch."""
    searched: tuple[str, ...] = ()
    tag_lists: tuple[str, ...] = ()
    """Columns with several tags in each value. They are searched too, as are `tag_names`."""
    tag_names: tuple[str, ...] = ()
    preset_only: bool = False
    preset_columns: tuple[str, ...] = ()
    """Optional columns that only a preset gives."""
