"""Column values as databases really hold them, turned into what an item needs."""

import html
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from sitehub_core.markup.reader import plain_text
from sitehub_core.markup.rewriting import quotable
from sitehub_core.sources.sql import latin1
from sitehub_core.sources.sql.database import as_text
from sitehub_core.sources.sql.settings import SqlSettings
from sitehub_core.sources.storage.links import under_base
from sitehub_core.text.dates import parse_date
from sitehub_core.text.decoding import normalised

_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_END_TAG = re.compile(r"</(?!script|style)[a-z]\w*>")


@dataclass(frozen=True, slots=True)
class Row:
    """Reads one row's values as text, dates, tags and links. An absent column reads as null."""

    values: Mapping[str, object]
    settings: SqlSettings
    site_options: Mapping[str, str]
    """What a preset read from the application's own settings."""

    def text(self, column: str) -> str:
        text = as_text(self.values.get(column))
        if self.settings.repair_latin1:
            text = latin1.repaired(text)
        return normalised(text)

    def line(self, column: str) -> str:
        """A title or a name."""
        text = self.text(column)
        return re.sub(r"\s*\n\s*", " ", html.unescape(text) if self.settings.escapes_titles else text).strip()

    def markdown(self, column: str, page_url: str | None = None) -> str:
        """A body. Its links and images are resolved against the address of the page that shows it."""
        base_url = page_url if page_url and page_url.startswith(("http://", "https://")) else ""
        return quotable(self.settings.to_markdown(self.text(column)), base_url)

    def plain(self, column: str) -> str:
        """A summary, without the markup that an HTML one has."""
        text, markdown = self.text(column), self.markdown(column)
        return text.strip() if markdown == text and not _END_TAG.search(text) else plain_text(markdown)

    def labels(self, column: str) -> tuple[str, ...]:
        """Tags, from a JSON array or a list with commas."""
        text = self.line(column)
        names: list[object] = list(re.split("[,，]", text))
        if text.startswith("[") or text == "null":
            with suppress(ValueError, RecursionError):
                names = json.loads(text) or []
        stripped = (str(name).strip() for name in names if isinstance(name, str | int | float))
        # JSON can spell half of a surrogate pair, which no reply could carry.
        return tuple(dict.fromkeys(name.encode(errors="replace").decode() for name in stripped if name))

    def date(self, column: str) -> date | None:
        return parse_date(self.values.get(column), self.settings.zone)

    def number(self, column: str) -> float:
        text = self.line(column)
        return float(text) if _NUMBER.fullmatch(text) else 0

    def flag(self, column: str) -> bool:
        """True however the schema spells it: a boolean, a number, BIT(1) or a word."""
        if self.values.get(column) in (b"\0", b"\1"):
            return self.values[column] == b"\1"
        text = self.line(column).lower()
        return text in ("\x01", "true", "t", "yes", "y") or self.number(column) > 0

    def url(self, column: str) -> str | None:
        return self.under_site(self.line(column))

    def under_site(self, stored: str) -> str | None:
        """The address, under `base_url` if it is a path."""
        return under_base(self.settings.base_url or self.site_options.get("home", ""), stored) or None
