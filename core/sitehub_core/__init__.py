"""What every site shares. The names here are the public API for a new kind of site: see docs/extending.md."""

from sitehub_core.content.from_html import html_to_markdown
from sitehub_core.model.errors import RefusedError, SourceError
from sitehub_core.model.items import Item, Section, Skipped
from sitehub_core.model.settings import LocalPath, SiteSettings
from sitehub_core.model.simple_source import Source
from sitehub_core.model.source import Link, Listing, Record

__all__ = [
    "Item",
    "Link",
    "Listing",
    "LocalPath",
    "Record",
    "RefusedError",
    "Section",
    "SiteSettings",
    "Skipped",
    "Source",
    "SourceError",
    "html_to_markdown",
]
