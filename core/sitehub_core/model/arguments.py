"""A lenient parser for the values that language models send as a tool's arguments."""

import json
import math
import re
import sys
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, timedelta
from typing import Any

from sitehub_core.model.address_lists import BARS, split_addresses
from sitehub_core.model.errors import RequestError
from sitehub_core.model.item_lists import ItemList
from sitehub_core.model.lengths import check_length, length_limit
from sitehub_core.model.limits import (
    DEFAULT_PAGE_CHARS,
    DEFAULT_RESULTS,
    MAX_ADDRESSES,
    MAX_EXCLUDED_WORDS,
    MAX_ID_CHARS,
    MAX_KEYWORD_CHARS,
    MAX_LIKE_CHARS,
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
from sitehub_core.model.tool_schemas import COUNT_UNITS, SORTS, STATES
from sitehub_core.text.addresses import read_address
from sitehub_core.text.tokens import tokenise

_FLAGS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False, "": False}
_MAX_TEXT_CHARS = 1024
_MAX_LIST_CHARS = (MAX_ADDRESSES + 1) * MAX_LINK_CHARS
"""The length limit of an argument that lists addresses or ids. Each of them has a limit of its own too."""
_CODE_SEPARATOR = re.compile(r"""[,、;\[\]"']""")
_WORD_SEPARATOR = re.compile(r"[|｜，、]|(?<!\d),|,(?!\d{3}\b)")  # The comma of `1,000` is no separator.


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

    def option(self, name: str, longest: int = _MAX_TEXT_CHARS) -> str:
        """Return an optional string argument. Return "" if it is absent, or is a stand-in such as "null" or "none"."""
        if name not in self._values:
            return ""
        text = self.text(name, longest)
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
        check_length(name, text, length_limit(text, longest))
        return text

    def choice(self, name: str, choices: Sequence[str]) -> str:
        """Return an optional argument that must be one of `choices`, or "" if it is absent."""
        text = self.option(name).lower()
        if text and text not in choices:
            listed = f"{', '.join(choices[:-1])} or {choices[-1]}"
            raise RequestError(f"{name} must be {listed}; got {text[:40]!r}")
        return text

    def texts(self, name: str) -> list[str]:
        """Return the members of a list argument, or of a JSON list in a string. Any other value is one member."""
        value = self._values.get(name)
        if isinstance(value, str) and value.lstrip().startswith("[") and len(value) <= _MAX_LIST_CHARS:
            value = _flat_json_list(value) or value
        if value is None or value == "[]":
            return []
        members = value if isinstance(value, list) else [value]
        texts = [_as_text(name, member, sys.maxsize) for member in members]
        check_length(name, "".join(texts), _MAX_LIST_CHARS)
        return texts

    def search_request(self, default_limit: int = DEFAULT_RESULTS) -> SearchRequest:
        """Read and check the arguments of a search."""
        sort = self.choice("sort", SORTS) or "relevance"
        since = self.option("since")
        until = self.option("until")
        if since or until:
            _check_period(since, until)
        keyword, also = self._keyword_and_also()

        like = self.option("like", MAX_LIKE_CHARS)
        count_by = self.choice("count_by", COUNT_UNITS)
        if like and count_by:
            raise RequestError(
                "like and count_by cannot be used together; count by a keyword for the subject"
            )

        offset = self.number("offset", 0, 0, MAX_OFFSET + 1)
        if offset > MAX_OFFSET:
            raise RequestError(
                f"offset stops at {MAX_OFFSET}; narrow the search with more words, tag or since"
            )
        return SearchRequest(
            keyword,
            limit=self.number("limit", default_limit, 1, MAX_RESULTS),
            offset=offset,
            tag=self.option("tag"),
            since=since,
            sort=sort,
            also=also,
            until=until,
            like=like,
            without=self._excluded_words(),
            state=self.choice("state", STATES),
            count_by=count_by,
        )

    def read_request(self, item_id: str) -> ReadRequest:
        """Read and check the arguments of `get_content` that say which part of an item to read."""
        return ReadRequest(
            item_id,
            max_len=self.number("max_len", DEFAULT_PAGE_CHARS, 1, MAX_PAGE_CHARS),
            offset=self.number("offset", 0, 0, 2**31),
            section=self.text("section"),
            keyword=self.keyword("keyword", MAX_KEYWORD_CHARS),
            image=self.flag("image"),
        )

    def item_id(self) -> str:
        """Read the `item_id` of a `get_content` call from a gateway, which is always one item's id or address."""
        return self.keyword("item_id", MAX_ID_CHARS)

    def item_list(self) -> ItemList:
        """Read and check the `item_id` of `get_content`, which names one item or several."""
        members = self.texts("item_id")
        if len(members) != 1 or self._is_list("item_id"):
            return ItemList.of_ids(members)
        return ItemList.of_text(self.text("item_id", _MAX_LIST_CHARS))

    def _is_list(self, name: str) -> bool:
        """Return whether an argument is a list, or a string that holds a JSON list of strings."""
        value = self._values.get(name)
        return isinstance(value, list) or str(value).lstrip().startswith('["')

    def _keyword_and_also(self) -> tuple[str, tuple[str, ...]]:
        """Return a search's keyword, which is words or one address, and its other wordings and addresses."""
        addresses, keyword = self._split_keyword()
        if not keyword and addresses:
            keyword = addresses[0]
        wordings = []
        for text in self._parts_of_also():
            more_addresses, wording = split_addresses(text)
            addresses += more_addresses
            wordings.append(wording)

        wordings = _distinct([wording for wording in wordings if wording != keyword])
        if any(len(wording) > MAX_KEYWORD_CHARS for wording in wordings):
            raise RequestError(f"each wording in also may have {MAX_KEYWORD_CHARS} characters; shorten it")
        _check_count("also", wordings, "wordings", MAX_OTHER_WORDINGS)
        addresses = _distinct(addresses)
        _check_count("the search", addresses, "addresses", MAX_ADDRESSES)
        for address in addresses:
            check_length("an address", address, MAX_LINK_CHARS)

        # With no keyword, the first of the others takes its place.
        texts = _distinct([*wordings, *addresses], first=keyword)
        if not texts:
            return "", ()
        return texts[0], tuple(texts[1:])

    def _split_keyword(self) -> tuple[list[str], str]:
        """Return the addresses that the `keyword` argument lists, and its words."""
        addresses, words = split_addresses(" ".join(self.texts("keyword")))
        if not addresses:  # `[1]` is then text, and not a JSON list.
            return [], self.text("keyword", MAX_KEYWORD_CHARS)
        check_length("keyword", words, MAX_KEYWORD_CHARS)
        return addresses, words

    def _parts_of_also(self) -> list[str]:
        """Split the `also` argument at its bars. An address that is a member of a list keeps any bar of its own."""
        is_list = self._is_list("also")
        parts = []
        for text in self.texts("also"):
            if is_list and read_address(text):
                parts.append(text)
            else:
                parts += [part.strip() for part in BARS.split(text)]
        return parts

    def _excluded_words(self) -> tuple[str, ...]:
        """Return the words of the `without` argument."""
        words = []
        for text in self.texts("without"):
            words += [word.strip() for word in _WORD_SEPARATOR.split(text)]
        # `null` alone stands for no value. Among other words, it is one of them.
        if len(words) == 1 and words[0].lower() in WORDS_FOR_NOTHING:
            return ()
        words = [word for word in dict.fromkeys(words) if word]
        _check_count("without", words, "words", MAX_EXCLUDED_WORDS)
        for word in words:
            check_length("a word in without", word, MAX_KEYWORD_CHARS)
            if not tokenise(word):
                raise RequestError(f"{word[:40]!r} in without has no letter or digit to look for; drop it")
        return tuple(words)


def _flat_json_list(text: str) -> list[Any]:
    """Parse a text that starts with `[` as a JSON list of plain values. Return an empty list if it is not one."""
    with suppress(ValueError, RecursionError):
        members: list[Any] = json.loads(text)
        if not any(isinstance(member, list | dict) for member in members):
            return members
    return []


def _distinct(texts: Sequence[str], first: str = "") -> list[str]:
    """Return `first`, if given, and then some texts, without repeats and without stand-ins such as "null"."""
    kept = [first] if first else []
    kept += [text for text in texts if text.lower() not in WORDS_FOR_NOTHING]
    return list(dict.fromkeys(kept))


def _check_count(name: str, members: Sequence[str], unit: str, limit: int) -> None:
    if len(members) > limit:
        raise RequestError(f"{name} has {len(members)} {unit} and the limit is {limit}; drop some")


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
    check_length(name, text, max_chars)
    return text.encode(errors="replace").decode()  # JSON can carry a lone surrogate, which UTF-8 cannot.


def _check_period(since: str, until: str) -> None:
    start = parse_since(since, UTC)
    end = parse_until(until, UTC)
    # A day's margin is allowed, because each site reads the dates in its own time zone.
    if start and end and start > end + timedelta(days=1):
        raise RequestError("since is later than until; swap them")
