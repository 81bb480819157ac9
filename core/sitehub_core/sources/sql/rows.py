"""Column values as databases really hold them, turned into what an item needs."""

import html
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, datetime

from sitehub_core.content.inline import PLACEHOLDER
from sitehub_core.content.reader import plain_text
from sitehub_core.content.visible import visible_text
from sitehub_core.model.items import Withheld
from sitehub_core.sources.sql import latin1
from sitehub_core.sources.sql.database import as_text
from sitehub_core.sources.sql.presets import Treatment
from sitehub_core.sources.sql.settings import SqlSettings
from sitehub_core.sources.storage.links import under_base
from sitehub_core.text.dates import parse_date
from sitehub_core.text.decoding import normalised

_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_STYLING_TAG = re.compile(r"</?(?:a|b|br|em|font|i|img|span|strong|u)(?:[\s/][^<>]*+)?>", re.I)
_END_TAG = re.compile(r"</(?!script|style)[a-z]\w*>")


@dataclass(frozen=True, slots=True)
class Row:
    """Reads one row's values as text, dates, tags and links. An absent column reads as null."""

    values: Mapping[str, object]
    settings: SqlSettings
    site_options: Mapping[str, str]
    """What a preset read from the application's own settings."""
    withheld: list[Withheld] = field(default_factory=list)
    """What `markdown` has kept out so far."""

    def text(self, column: str) -> str:
        text = as_text(self.values.get(column))
        if self.settings.repair_latin1:
            text = latin1.repaired(text)
        return normalised(text)

    def line(self, column: str) -> str:
        """A title or a name."""
        return self._one_line(self.text(column))

    def name(self, column: str) -> str:
        """A name that the application lets its owner colour with HTML, as a board's or an album's."""
        text = self.text(column)
        return self._one_line(_STYLING_TAG.sub("", text) if self.settings.escapes_titles else text)

    def _one_line(self, text: str) -> str:
        if self.settings.escapes_titles:
            text = html.unescape(text)
        return re.sub(r"\s*\n\s*", " ", text).strip()

    def markdown(self, column: str, page_url: str | None = None) -> str:
        """What a visitor sees of a body. Its links are resolved against the address of the page that shows it."""
        body = self.text(column)
        body_format = self.settings.written_in
        rules = self.settings.rules
        for name, treatment in self._treatments().items():
            if treatment.is_locked:
                self.withheld.append(Withheld(name))
                return PLACEHOLDER
            body_format = treatment.body_format or body_format
            if treatment.preview:
                rules = replace(rules, preview=treatment.preview)
        visible = visible_text(body, body_format, rules, page_url or "")
        self.withheld.extend(visible.withheld)
        return visible.markdown

    def _treatments(self) -> dict[str, Treatment]:
        """The preset's treatments that this row names, with commas between them."""
        preset = self.settings.application
        if preset is None:
            return {}
        return {name: preset.treatments[name] for name in self.labels("treatment")}

    def summary(self, column: str, body_column: str) -> str:
        """What a visitor sees of a body's summary, without the markup that an HTML one has."""
        text = self.text(column)
        settings = self.settings
        body = self.text(body_column)
        markdown = visible_text(
            text, settings.written_in, settings.rules, page_url="", excerpt_of=body
        ).markdown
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
        zone = self.settings.zone
        stored_zone = self.settings.stored_zone
        when = parse_date(self.values.get(column), stored_zone)
        return when.astimezone(zone) if isinstance(when, datetime) and stored_zone != zone else when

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
