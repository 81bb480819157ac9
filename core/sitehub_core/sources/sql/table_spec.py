"""The description that a kind of site gives of each database table it reads."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class TableSpec:
    """The columns that a kind of site reads from one table, and what it uses them for."""

    name: str
    key: str
    """The column that holds the id of the item which a row belongs to."""
    required: tuple[str, ...]
    optional: tuple[str, ...] = ()
    body: str = ""
    """The column of the main text, whose size is checked because it may be too large to fetch."""
    searched: tuple[str, ...] = ()
    """The text columns that a search with no index looks in, besides `tag_lists` and `tag_names`."""
    tag_lists: tuple[str, ...] = ()
    """The columns that hold several tags in each value, as a comma-separated list or a JSON array."""
    tag_names: tuple[str, ...] = ()
    """The columns that hold a single tag or category in each value."""
    preset_only: bool = False
    """Whether the table is read only through a preset (an application's built-in SQL), and never looked up by name."""
    preset_columns: tuple[str, ...] = ()
    """Optional columns that are read only from a preset's SELECT."""
