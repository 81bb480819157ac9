"""The JSON Schemas of the MCP tools' arguments, and a lenient parser for the values that language models send."""

import json
import math
import re
import sys
import unicodedata
from collections.abc import Collection, Mapping
from contextlib import suppress
from datetime import UTC, timedelta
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
from sitehub_core.model.requests import (
    WORDS_FOR_NOTHING,
    ReadRequest,
    SearchRequest,
    parse_since,
    parse_until,
)
from sitehub_core.text.addresses import read_address

JsonSchema = dict[str, Any]

_SORTS = ("relevance", "newest", "oldest")
_FLAGS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False, "": False}
_MAX_TEXT_CHARS = 1024
_MAX_WORDINGS_CHARS = 2048
_CODE_SEPARATOR = re.compile(r"""[,、;\[\]"']""")
_WORDING_SEPARATOR = re.compile("[|｜]")


def text_property(description: str) -> JsonSchema:
    """Return the JSON Schema of a tool's text argument."""
    return {"type": "string", "description": description}


def _number_property(description: str, default: int) -> JsonSchema:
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

SEARCH_PROPERTIES: JsonSchema = {
    "keyword": KEYWORD,
    "limit": _number_property(f"1-{MAX_RESULTS}", DEFAULT_RESULTS),
    "offset": _number_property("Results to skip", 0),
    "tag": TAG,
    "since": SINCE,
    "sort": SORT,
    "also": ALSO,
    "until": UNTIL,
}
READ_PROPERTIES: JsonSchema = {
    "item_id": text_property("A result's id, or the item's URL"),
    "max_len": _number_property(f"Characters, up to {MAX_PAGE_CHARS}", DEFAULT_PAGE_CHARS),
    "offset": _number_property("The last reply's next_offset", 0),
    "section": text_property("Read just this heading: a result's section, or one from outline"),
    "keyword": text_property("Read around the best match of these words"),
    "image": {"type": "boolean", "description": "Also show its picture", "default": False},
}


class Arguments:
    """Parses a tool call's arguments leniently, since AI models send numbers as strings, and "null" for no value."""

    def __init__(self, values: Mapping[str, Any], known: Collection[str]) -> None:
        for name, value in values.items():
            if name not in known and value not in (None, ""):
                raise RequestError(f"unknown argument {name[:40]!r}; this tool takes {', '.join(known)}")
        self._values = values

    def raw(self, name: str) -> Any:
        """Return an argument as it was sent."""
        return self._values.get(name)

    def text(self, name: str, longest: int = _MAX_TEXT_CHARS) -> str:
        """Return an argument as a string. `404` and "null" are kept as text, since people search for such things."""
        return _as_text(name, self._values.get(name), longest)

    def option(self, name: str) -> str:
        """Return an optional string argument. Return "" if it is absent, or is a stand-in such as "null" or "none"."""
        text = self.text(name)
        if text.lower() in WORDS_FOR_NOTHING:
            return ""
        return text

    def number(self, name: str, default: int, lowest: int, highest: int) -> int:
        """Return an argument as a whole number. A number outside the range becomes the nearest end of the range."""
        value = self._values.get(name)
        if value is None or str(value).strip().lower() in WORDS_FOR_NOTHING:
            return default
        try:
            number = float(unicodedata.normalize("NFKC", str(value)))
        except ValueError:
            number = math.nan
        if math.isnan(number):
            raise RequestError(f"{name} must be a whole number such as {default}; got {str(value)[:40]!r}")
        return int(max(lowest, min(number, highest)))

    def flag(self, name: str) -> bool:
        text = self.option(name).lower()
        if text not in _FLAGS:
            raise RequestError(f"{name} must be true or false")
        return _FLAGS[text]

    def codes(self, name: str) -> list[str]:
        """Parse an argument that lists site codes (the short names of sites in the config file).

        It may be a list, a JSON list inside a string, or a comma-separated string.
        """
        text = unicodedata.normalize("NFKC", self.option(name))
        return _CODE_SEPARATOR.sub(" ", text).split()

    def keyword(self, name: str, longest: int) -> str:
        """Return a string argument that may be a URL, and raise `RequestError` if it is too long.

        The limit is `MAX_LINK_CHARS` for a URL, and `longest` characters for anything else.
        """
        text = self.text(name, sys.maxsize)
        if read_address(text[: MAX_LINK_CHARS + 1]):
            longest = MAX_LINK_CHARS
        return self.text(name, longest)

    def wordings(self, name: str) -> list[str]:
        """Parse an argument that lists alternative wordings of a search, and drop duplicates.

        It may be a list, a JSON list inside a string, or a string with `|` between the wordings.
        """
        value = self._values.get(name)
        if isinstance(value, str) and value.lstrip().startswith("["):
            with suppress(ValueError, RecursionError):
                value = json.loads(value)
        parts = value if isinstance(value, list) else [value]
        texts = []
        for part in parts:
            texts += _WORDING_SEPARATOR.split(_as_text(name, part, _MAX_WORDINGS_CHARS))
        wordings = list(dict.fromkeys(text.strip() for text in texts))
        if any(len(wording) > MAX_KEYWORD_CHARS for wording in wordings):
            raise RequestError(f"each wording in {name} may have {MAX_KEYWORD_CHARS} characters; shorten it")
        return [wording for wording in wordings if wording.lower() not in WORDS_FOR_NOTHING]

    def search_request(self, default_limit: int = DEFAULT_RESULTS) -> SearchRequest:
        """Read and check the arguments of a search."""
        sort = self.option("sort").lower() or "relevance"
        if sort not in _SORTS:
            raise RequestError(f"sort must be relevance, newest or oldest; got {sort[:40]!r}")
        since = self.option("since")
        until = self.option("until")
        _check_period(since, until)

        keyword = self.keyword("keyword", MAX_KEYWORD_CHARS)
        also = [wording for wording in self.wordings("also") if wording != keyword]
        if len(also) > MAX_OTHER_WORDINGS:
            raise RequestError(
                f"also has {len(also)} wordings and the limit is {MAX_OTHER_WORDINGS}; drop some"
            )
        if also and not keyword:
            keyword = also.pop(0)

        offset = self.number("offset", 0, 0, MAX_OFFSET + 1)
        if offset > MAX_OFFSET:
            raise RequestError(
                f"offset stops at {MAX_OFFSET}; narrow the search with more words, tag or since"
            )
        limit = self.number("limit", default_limit, 1, MAX_RESULTS)
        return SearchRequest(keyword, limit, offset, self.option("tag"), since, sort, tuple(also), until)

    def read_request(self) -> ReadRequest:
        """Read and check the arguments of `get_content`."""
        item_id = self.keyword("item_id", _MAX_TEXT_CHARS)
        if not item_id:
            raise RequestError("item_id is required; use the id of a search result")
        return ReadRequest(
            item_id,
            max_len=self.number("max_len", DEFAULT_PAGE_CHARS, 1, MAX_PAGE_CHARS),
            offset=self.number("offset", 0, 0, 2**31),
            section=self.text("section"),
            keyword=self.text("keyword", MAX_KEYWORD_CHARS),
            image=self.flag("image"),
        )


def _as_text(name: str, value: Any, max_chars: int) -> str:
    """Convert an argument's JSON value to a string of at most `max_chars` characters, or raise `RequestError`.

    A list of words is joined with spaces, and the number `404` becomes "404".
    """
    if value is None:
        return ""
    if isinstance(value, list) and all(isinstance(part, str | int | float) for part in value):
        value = " ".join(map(str, value))
    if isinstance(value, dict | list):
        raise RequestError(f"{name} must be text")
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = value.strip() if isinstance(value, str) else json.dumps(value)
    if len(text) > max_chars:
        raise RequestError(f"{name} has {len(text)} characters and the limit is {max_chars}; shorten it")
    return text.encode(errors="replace").decode()  # JSON can carry a lone surrogate, which UTF-8 cannot.


def _check_period(since: str, until: str) -> None:
    start = parse_since(since, UTC)
    end = parse_until(until, UTC)
    # A day's margin is allowed, because each site reads the dates in its own time zone.
    if start and end and start > end + timedelta(days=1):
        raise RequestError("since is later than until; swap them")
