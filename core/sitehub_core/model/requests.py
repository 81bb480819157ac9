"""What a caller can ask: the tools' arguments, and reading them as models really send them."""

import json
import math
import re
import sys
import unicodedata
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any

from sitehub_core.model.errors import RequestError
from sitehub_core.model.limits import (
    DEFAULT_PAGE_CHARS,
    DEFAULT_RESULTS,
    DEFAULT_RESULTS_PER_SITE,
    MAX_KEYWORD_CHARS,
    MAX_LINK_CHARS,
    MAX_OFFSET,
    MAX_OTHER_WORDINGS,
    MAX_PAGE_CHARS,
    MAX_RESULTS,
)
from sitehub_core.text.addresses import read_address
from sitehub_core.text.dates import moment, parse_date

WORDS_FOR_NOTHING = ("", "null", "none", "undefined")
"""What clients send for an argument that is left out."""

_SPAN = re.compile(r"(\d{1,5}) ?(h|hours?|d|days?|天|w|weeks?|周|m|months?|个?月|y|years?|年)", re.ASCII)
_YEAR_OR_MONTH = re.compile(r"(\d{4})(?:年|[-/年](\d\d?)月?)?", re.ASCII)
_HOURS = {
    "h": 1,
    "d": 24,
    "天": 24,
    "w": 168,
    "周": 168,
    "m": 720,
    "个": 720,
    "月": 720,
    "y": 8760,
    "年": 8760,
}


@dataclass(frozen=True, slots=True)
class SearchRequest:
    """The arguments of a search."""

    keyword: str = ""
    limit: int = DEFAULT_RESULTS
    offset: int = 0
    tag: str = ""
    since: str = ""
    sort: str = "relevance"
    also: tuple[str, ...] = ()
    until: str = ""

    @property
    def by_date(self) -> bool:
        return self.sort != "relevance" or not self.keyword

    @property
    def oldest_first(self) -> bool:
        return self.sort == "oldest"

    @property
    def is_filtered(self) -> bool:
        return bool(self.tag or self.since or self.until)


@dataclass(frozen=True, slots=True)
class ReadRequest:
    """The arguments of `get_content`."""

    item_id: str
    max_len: int = DEFAULT_PAGE_CHARS
    offset: int = 0
    section: str = ""
    keyword: str = ""
    image: bool = False


def parse_since(text: str, zone: tzinfo) -> datetime | None:
    return _period("since", text, zone)[0] if text else None


def parse_until(text: str, zone: tzinfo) -> datetime | None:
    """The first moment after the day, month or year that it names."""
    return _period("until", text, zone)[1] if text else None


def _period(name: str, text: str, zone: tzinfo) -> tuple[datetime, datetime]:
    if span := _SPAN.fullmatch(text.lower()) if not _YEAR_OR_MONTH.fullmatch(text) else None:
        then = datetime.now(UTC) - timedelta(hours=min(int(span[1]) * _HOURS[span[2][0]], 200 * 8760))
        return then, then
    partial = _YEAR_OR_MONTH.fullmatch(text)
    if not (day := parse_date(f"{partial[1]}-{partial[2] or 1}-1" if partial else text, zone)):
        raise RequestError(
            f"{name} must be a date such as 2024-03-05, or a span such as 7d; got {text[:40]!r}"
        )
    start = moment(day, zone)
    if partial:
        return start, (start + timedelta(days=31 if partial[2] else 366)).replace(day=1)
    return start, start + (timedelta(seconds=1) if isinstance(day, datetime) else timedelta(days=1))


Schema = dict[str, Any]

_SORTS = ("relevance", "newest", "oldest")
_FLAGS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False, "": False}
_LONGEST_TEXT = 1024
_LONGEST_WORDINGS = 2048


def text_property(description: str) -> Schema:
    return {"type": "string", "description": description}


def _number_property(description: str, default: int) -> Schema:
    return {"type": "integer", "description": description, "default": default}


KEYWORD = text_property(
    'Key terms, Chinese or English. "Quotes" match exactly. A URL finds the item at it and items that link to it. '
    "Empty lists the newest."
)
ALSO = text_property("Up to 4 other wordings, separated by |. Keep each short: it must match whole")
TAG = text_property("Only this tag or category")
SINCE = text_property("Only items updated since a date (2024-03-05) or span (7d)")
UNTIL = text_property("Last day, month or year to include. With it, since and until go by publication")
SORT = {"type": "string", "enum": list(_SORTS), "default": "relevance"}
PER_SITE_LIMIT = _number_property(f"Results per site, 1-{MAX_RESULTS}", DEFAULT_RESULTS_PER_SITE)

SEARCH_PROPERTIES: Schema = {
    "keyword": KEYWORD,
    "limit": _number_property(f"1-{MAX_RESULTS}", DEFAULT_RESULTS),
    "offset": _number_property("Results to skip", 0),
    "tag": TAG,
    "since": SINCE,
    "sort": SORT,
    "also": ALSO,
    "until": UNTIL,
}
READ_PROPERTIES: Schema = {
    "item_id": text_property("A result's id, or the item's URL"),
    "max_len": _number_property(f"Characters, up to {MAX_PAGE_CHARS}", DEFAULT_PAGE_CHARS),
    "offset": _number_property("The last reply's next_offset", 0),
    "section": text_property("Read just this heading: a result's section, or one from outline"),
    "keyword": text_property("Read around the best match of these words"),
    "image": {"type": "boolean", "description": "Also show its picture", "default": False},
}


class Arguments:
    """A tool call's arguments, read leniently: models send numbers as text, and "null" for nothing."""

    def __init__(self, values: Mapping[str, Any], known: Collection[str]) -> None:
        if unknown := [
            name for name, value in values.items() if name not in known and value not in (None, "")
        ]:
            raise RequestError(f"unknown argument {unknown[0][:40]!r}; this tool takes {', '.join(known)}")
        self._values = values

    def raw(self, name: str) -> Any:
        return self._values.get(name)

    def text(self, name: str, longest: int = _LONGEST_TEXT) -> str:
        """Taken literally: `404` and `null` are things that people search for."""
        if (value := self._values.get(name)) is None:
            return ""
        if isinstance(value, list) and all(isinstance(part, str | int | float) for part in value):
            value = " ".join(map(str, value))
        if isinstance(value, dict | list):
            raise RequestError(f"{name} must be text")
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        text = value.strip() if isinstance(value, str) else json.dumps(value)
        if len(text) > longest:
            raise RequestError(f"{name} has {len(text)} characters and the limit is {longest}; shorten it")
        return text.encode(errors="replace").decode()

    def option(self, name: str) -> str:
        """Text for which a client's word for "nothing" means nothing."""
        text = self.text(name)
        return "" if text.lower() in WORDS_FOR_NOTHING else text

    def number(self, name: str, default: int, lowest: int, highest: int) -> int:
        value = self._values.get(name)
        if value is None or (isinstance(value, str) and value.strip().lower() in WORDS_FOR_NOTHING):
            return default
        try:
            number = float(unicodedata.normalize("NFKC", str(value)))
        except ValueError:
            number = math.nan
        if math.isnan(number):
            raise RequestError(f"{name} must be a whole number such as {default}; got {str(value)[:40]!r}")
        return int(max(lowest, min(number, highest)))

    def flag(self, name: str) -> bool:
        if (text := self.option(name).lower()) not in _FLAGS:
            raise RequestError(f"{name} must be true or false")
        return _FLAGS[text]

    def codes(self, name: str) -> list[str]:
        """A list, a JSON list in a string, or codes separated by commas."""
        text = unicodedata.normalize("NFKC", self.option(name))
        return "".join(" " if character in ",、;[]\"'" else character for character in text).split()

    def keyword(self, name: str, longest: int) -> str:
        """An address may be as long as any link."""
        text = self.text(name, sys.maxsize)
        return self.text(name, MAX_LINK_CHARS if read_address(text[: MAX_LINK_CHARS + 1]) else longest)

    def wordings(self, name: str) -> list[str]:
        """A list, a JSON list in a string, or texts separated by bars."""
        value = self._values.get(name)
        if isinstance(value, str) and value.lstrip().startswith("["):
            with suppress(ValueError, RecursionError):
                value = json.loads(value)
        parts = [Arguments({name: part}, [name]) for part in (value if isinstance(value, list) else [value])]
        texts = [text for part in parts for text in re.split("[|｜]", part.text(name, _LONGEST_WORDINGS))]
        wordings = list(dict.fromkeys(text.strip() for text in texts))
        if any(len(text) > MAX_KEYWORD_CHARS for text in wordings):
            raise RequestError(f"each wording in {name} may have {MAX_KEYWORD_CHARS} characters; shorten it")
        return [text for text in wordings if text.lower() not in WORDS_FOR_NOTHING]

    def search_request(self, default_limit: int = DEFAULT_RESULTS) -> SearchRequest:
        sort, since, until = (
            self.option("sort").lower() or _SORTS[0],
            self.option("since"),
            self.option("until"),
        )
        if sort not in _SORTS:
            raise RequestError(f"sort must be relevance, newest or oldest; got {sort[:40]!r}")
        first, end = parse_since(since, UTC), parse_until(until, UTC)
        if first and end and first > end + timedelta(days=1):  # The site's zone is not known here.
            raise RequestError("since is later than until; swap them")
        keyword = self.keyword("keyword", MAX_KEYWORD_CHARS)
        also = [text for text in self.wordings("also") if text != keyword]
        if len(also) > MAX_OTHER_WORDINGS:
            raise RequestError(
                f"also has {len(also)} wordings and the limit is {MAX_OTHER_WORDINGS}; drop some"
            )
        keyword = keyword or (also.pop(0) if also else "")
        offset = self.number("offset", 0, 0, MAX_OFFSET + 1)
        if offset > MAX_OFFSET:
            raise RequestError(
                f"offset stops at {MAX_OFFSET}; narrow the search with more words, tag or since"
            )
        limit = self.number("limit", default_limit, 1, MAX_RESULTS)
        return SearchRequest(keyword, limit, offset, self.option("tag"), since, sort, tuple(also), until)

    def read_request(self) -> ReadRequest:
        if not (item_id := self.keyword("item_id", _LONGEST_TEXT)):
            raise RequestError("item_id is required; use the id of a search result")
        return ReadRequest(
            item_id,
            self.number("max_len", DEFAULT_PAGE_CHARS, 1, MAX_PAGE_CHARS),
            self.number("offset", 0, 0, 2**31),
            self.text("section"),
            self.text("keyword", MAX_KEYWORD_CHARS),
            self.flag("image"),
        )
