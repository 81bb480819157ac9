"""Converts the raw values of a database row to the text, Markdown, tags, dates and links that an item needs."""

import html
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, datetime

from sitehub_core.content.markdown_blocks import plain_text
from sitehub_core.content.placeholders import PLACEHOLDER
from sitehub_core.content.rules import Rules
from sitehub_core.content.visible import visible_text
from sitehub_core.model.items import Withheld
from sitehub_core.sources.sql import latin1
from sitehub_core.sources.sql.database import as_text
from sitehub_core.sources.sql.presets import Treatment
from sitehub_core.sources.sql.settings import SqlSettings
from sitehub_core.sources.storage.links import join_base_url
from sitehub_core.text.dates import parse_date
from sitehub_core.text.decoding import normalise_text

_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_LINE_BREAK = re.compile(r"\s*\n\s*")
_COMMA = re.compile("[,，]")
# A start or end tag of inline HTML, such as `<font color="red">` or `</b>`.
_STYLING_TAG = re.compile(r"</?(?:a|b|br|em|font|i|img|span|strong|u)(?:[\s/][^<>]*+)?>", re.IGNORECASE)
_HTML_END_TAG = re.compile(r"</(?!script|style)[a-z]\w*>")
TRUE_SPELLINGS = ("\x01", "true", "t", "yes", "y")


@dataclass(frozen=True, slots=True)
class Row:
    """One row of a site's table, with a method for each way to read a column. An absent column reads as null."""

    values: Mapping[str, object]
    settings: SqlSettings
    site_options: Mapping[str, str]
    """The application's own settings, such as its URL, as the preset read them from the database."""
    rules: Rules | None = None
    """A cached `settings.rules`: the rules for what visitors see of a body. If None, the row computes them."""
    withheld: list[Withheld] = field(default_factory=list)
    """The parts of this row's bodies that visitors may not see, which the `markdown` method has removed so far."""

    def text(self, column: str) -> str:
        """Read a column as text, repairing latin1 mojibake if the site's settings ask for that."""
        text = as_text(self.values.get(column))
        if self.settings.repair_latin1:
            text = latin1.repair(text)
        return normalise_text(text)

    def line(self, column: str) -> str:
        """Read a column, such as a title, as a single line of text."""
        return self._to_one_line(self.text(column))

    def name(self, column: str) -> str:
        """Read the name of a forum board, album or tag as one line, without any HTML tags that style it."""
        text = self.text(column)
        if self.settings.escapes_titles:
            text = _STYLING_TAG.sub("", text)
        return self._to_one_line(text)

    def _to_one_line(self, text: str) -> str:
        if self.settings.escapes_titles:
            text = html.unescape(text)
        return _LINE_BREAK.sub(" ", text).strip()

    def markdown(self, column: str, page_url: str | None = None) -> str:
        """Read a body column as the Markdown that a visitor would see, with its links resolved against `page_url`."""
        body = self.text(column)
        body_format = self.settings.effective_body_format
        rules = self._site_rules
        for name, treatment in self._treatments().items():
            if treatment.is_locked:
                self.withheld.append(Withheld(name))
                return PLACEHOLDER
            if treatment.body_format:
                body_format = treatment.body_format
            if treatment.preview:
                rules = replace(rules, preview=treatment.preview)
        visible = visible_text(body, body_format, rules, page_url or "")
        self.withheld.extend(visible.withheld)
        return visible.markdown

    @property
    def _site_rules(self) -> Rules:
        return self.rules or self.settings.rules

    def _treatments(self) -> dict[str, Treatment]:
        """Return the preset's rules for special posts, such as paid ones, that the row's `treatment` column names."""
        preset = self.settings.loaded_preset
        if preset is None:
            return {}
        return {name: preset.treatments[name] for name in self.labels("treatment")}

    def summary(self, column: str, body_column: str) -> str:
        """Read a summary column without its HTML, and without any text that is hidden in the body it summarises."""
        text = self.text(column)
        body = self.text(body_column)
        visible = visible_text(
            text, self.settings.effective_body_format, self._site_rules, page_url="", excerpt_of=body
        )
        is_plain = visible.markdown == text and not _HTML_END_TAG.search(text)
        if is_plain:
            return text.strip()
        return plain_text(visible.markdown)

    def labels(self, column: str) -> tuple[str, ...]:
        """Read the distinct tags in a column that holds a JSON array or a comma-separated list."""
        labels = []
        for element in _parse_list(self.line(column)):
            if not isinstance(element, str | int | float):
                continue
            # JSON can spell half of a surrogate pair, which no reply could carry.
            label = str(element).strip().encode(errors="replace").decode()
            if label:
                labels.append(label)
        return tuple(dict.fromkeys(labels))

    def date(self, column: str) -> date | None:
        """Read a column as a date or a time. A time that the application stores in UTC is moved to the site's zone."""
        zone = self.settings.zone
        stored_zone = self.settings.stored_zone
        when = parse_date(self.values.get(column), stored_zone)
        if isinstance(when, datetime) and stored_zone != zone:
            return when.astimezone(zone)
        return when

    def number(self, column: str) -> float:
        """Read a column as a number. Any other value reads as 0."""
        text = self.line(column)
        return float(text) if _NUMBER.fullmatch(text) else 0

    def boolean(self, column: str) -> bool:
        """Read a column as true or false, whether it stores a boolean, a number, a BIT(1) or a word."""
        value = self.values.get(column)
        if value in (b"\0", b"\1"):
            return value == b"\1"
        return self.line(column).lower() in TRUE_SPELLINGS or self.number(column) > 0

    def url(self, column: str) -> str | None:
        """Read a column as a URL, putting the site's URL before a mere path. An empty column reads as None."""
        return self.resolve_url(self.line(column))

    def resolve_url(self, stored: str) -> str | None:
        """Put the site's URL before a stored link that is only a path. An empty link gives None."""
        base_url = self.settings.base_url or self.site_options.get("home", "")
        return join_base_url(base_url, stored) or None


def _parse_list(text: str) -> list[object]:
    """Parse text as a JSON array, or else split it at its commas."""
    if text.startswith("[") or text == "null":
        with suppress(ValueError, RecursionError):
            return json.loads(text) or []
    return list(_COMMA.split(text))
