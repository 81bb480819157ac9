"""The one record shape that every source maps to."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Literal, NamedTuple


class FileTime(datetime):
    """A date that is only a file's time. Copying changes it, so it is shown, but never filtered or sorted by."""


@dataclass(frozen=True, slots=True)
class Section:
    """A stretch of an item's content. It runs from `start` to the next section of its level or above."""

    start: int
    """Offset into `Item.content`, in characters, of the start of the section's first line."""
    heading: str
    """Plain text."""
    level: int = 2
    anchor: str = ""
    """The fragment on the real site, not percent-encoded. A hit in this section links to it."""
    link: str = ""
    """The address that this section recommends."""
    role: Literal["heading", "entry", "label"] = "heading"
    """An entry is a part of the item with a subject of its own, and is searched by itself. A label is a heading
    that the source added ("Accepted answer"): it can be read by name, but is not searched."""

    @property
    def is_part(self) -> bool:
        return self.role == "entry"


class Withheld(NamedTuple):
    """A shortcode, a block or a pair of comments whose text was kept out of an item."""

    name: str
    is_unknown: bool = False
    """Whether that was only because nothing says that it is public, so `shown_shortcodes` would let it in."""


@dataclass(frozen=True, slots=True)
class Item:
    """One public thing on a site: an article, a page, a question with its answers, a file, an image."""

    id: str
    title: str
    content: str = ""
    """Markdown, with `\\n` line ends."""
    summary: str = ""
    url: str | None = None
    updated_at: date | None = None
    """A date, or a datetime. One with no zone is taken to be in the site's `timezone`."""
    tags: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    """Searched and filtered like tags, but not listed in replies."""
    extra: Mapping[str, str | int | float | bool] = field(default_factory=dict)
    """The kind's own reply keys, such as `size`. Leave out those with nothing to say."""
    sections: tuple[Section, ...] | None = None
    """In order of `start`. By default, the headings of `content`."""
    warnings: tuple[str, ...] = ()
    """What was wrong with it but could be worked around. Logged, and shown by `doctor`."""
    aliases: tuple[str, ...] = field(default=(), kw_only=True)
    """Other names for it. They are searched as its title is, and not shown."""
    unanswered: bool = field(default=False, kw_only=True)
    """It only asks, so it follows an item that matches as well and has something to say."""
    published_at: date | None = None
    """When it first appeared, if that is known."""
    withheld: tuple[Withheld, ...] = field(default=(), kw_only=True, compare=False)
    """One for each placeholder's cause. `doctor` counts them."""
    is_screened: bool = field(default=False, kw_only=True, compare=False, repr=False)
    """Whether its text came from `visible_text`. If not, the hub passes it through that as Markdown."""


@dataclass(frozen=True, slots=True)
class Skipped:
    """Something that should have been an item and could not be read. Never use it for a draft."""

    id: str
    reason: str
