"""The result of crawling a site or scanning its built folder: which stored pages a visitor can reach."""

from typing import Literal

from pydantic import BaseModel

UnreadReason = Literal["forbidden", "unlinked", "fruitless"]
"""Why a page was not read: robots.txt forbids it, nothing leads to it, or links like it showed nothing new."""


class Inventory(BaseModel):
    """The pages that a visitor can reach by the sitemap, the feed or links, and those that were passed over."""

    reached: set[str] = set()
    """The paths of the pages that a visitor can reach, including lists, redirects and pages that fail."""
    repeats: set[str] = set()
    """The pages that only links led to, and that showed no text which earlier pages had not shown."""
    feed_dates: dict[str, str] = {}
    """The date of publication that the feed gives, by the path at which the feed lists the page."""
    unread: dict[UnreadReason, list[str]] = {}
    warnings: list[str] = []
