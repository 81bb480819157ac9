"""Finds the list of entries in an index: an array, an object that wraps one, or JSON Lines."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

_USUAL_LISTS = frozenset({"data", "downloads", "entries", "files", "items", "list", "resources", "results"})
_MAX_WRAPPERS = 4
_STRING = r'"(?:[^"\\]++|\\.)*+"?'
_COMMENT = re.compile(rf"{_STRING}|(//[^\n]*|/\*.*?(?:\*/|\Z))", re.DOTALL)
_OPENS_LIST = re.compile(r"^[ \t]*+\[|\[[ \t]*+$", re.MULTILINE)
_LAST_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*+(?:[\]}}]|\Z))", re.DOTALL)


class BadIndexError(Exception):
    """The whole index is unusable. The text follows the index's name."""


@dataclass(frozen=True, slots=True)
class BadLine:
    """Stands for a line of JSON Lines that is not valid JSON."""

    number: int


def parse_entries(text: str, items: str, is_entry: Callable[[Any], bool]) -> list[Any]:
    """Keys come in lower case and numbers as written, so that version 1.10 is not 1.1."""
    if not text or text.isspace():
        raise BadIndexError(
            "is empty; if it is not being written now, restore it, or write [] for no entries"
        )
    decoder = json.JSONDecoder(object_pairs_hook=_object, parse_float=str, parse_int=str, strict=False)
    try:
        value = _document(text, decoder)
    except RecursionError:
        raise BadIndexError("is nested too deeply; it should be a list of flat entries") from None
    return _unwrap(value, items, is_entry)


def pick(value: Any, path: str) -> Any:
    """The value at a key, or at a dotted path of keys and list positions. None if there is none."""
    if isinstance(value, dict) and path in value:
        return value[path]
    step, dot, rest = path.partition(".")
    if isinstance(value, list) and step.isdecimal() and int(step) < len(value):
        return pick(value[int(step)], rest) if dot else value[int(step)]
    return pick(value.get(step), rest) if dot and isinstance(value, dict) else None


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    # Being Python, this also lets the event loop's thread run during a long parse.
    return {key.strip().lower(): value for key, value in pairs}


def _document(text: str, decoder: json.JSONDecoder) -> Any:
    if text.lstrip().startswith("<"):
        raise BadIndexError("is HTML or XML, not JSON; check `path`")
    with suppress(json.JSONDecodeError):
        return decoder.decode(text)
    try:
        return decoder.decode(_strict_json(text))
    except json.JSONDecodeError as error:
        if lines := _json_lines(text, decoder):
            return lines
        raise _half_written(f"line {error.lineno}, column {error.colno}") from error


def _strict_json(text: str) -> str:
    """Blank out the comments and last commas that editing by hand leaves, keeping every position."""

    def blank(found: re.Match[str]) -> str:
        return re.sub(".", " ", found[1]) if found[1] else found[0]

    return _LAST_COMMA.sub(blank, _COMMENT.sub(blank, text))


def _half_written(place: str) -> BadIndexError:
    return BadIndexError(f"is not valid JSON at {place}; if it is not being written now, mend it there")


def _json_lines(text: str, decoder: json.JSONDecoder) -> list[Any] | None:
    """None unless most lines are objects."""
    if _OPENS_LIST.search(text):
        return None  # An array with an entry on each line, cut short.
    # Not splitlines, which also splits at characters that a JSON string may hold.
    lines = text.split("\n")
    written = {number: line for number, line in enumerate(lines, 1) if line.strip()[:2] not in {"", "//"}}
    entries = [_line(line, number, decoder) for number, line in written.items()]
    if sum(entry is None or isinstance(entry, dict) for entry in entries) * 2 <= len(entries):
        return None
    # A last line with no line end is still being written; one that ends in a comma promises another.
    if entries[-1] == BadLine(len(lines)) or text.rstrip().endswith(","):
        raise _half_written(f"line {len(lines)}")
    return entries


def _line(line: str, number: int, decoder: json.JSONDecoder) -> Any:
    # Joining files leaves their byte-order marks inside.
    line = line.lstrip("\ufeff")
    for prepare in (str, _strict_json):
        with suppress(ValueError, RecursionError):
            return decoder.decode(prepare(line))
    return BadLine(number)


def _unwrap(value: Any, items: str, is_entry: Callable[[Any], bool]) -> list[Any]:
    if isinstance(value, list):
        return value
    if not isinstance(value, dict):
        raise BadIndexError("holds no list; it should be an array of entries")
    lists = dict(_lists(value))
    if items:
        if isinstance(chosen := pick(value, items.lower()), list):
            return chosen
        raise BadIndexError(f"has no list at `items` = {items!r}; its lists are: {_named(lists)}")
    if paths := _likely_lists(lists, is_entry):
        if len(paths) > 1:
            raise BadIndexError(f"has several lists; set `items` to one of: {_named(paths)}")
        return lists[paths[0]]
    # JSON Lines of one line, and what PowerShell writes for a list of one.
    if is_entry(value):
        return [value]
    raise BadIndexError(f"has no list of entries; set `items` and `fields`. Its lists are: {_named(lists)}")


def _likely_lists(lists: dict[str, list[Any]], is_entry: Callable[[Any], bool]) -> list[str]:
    usual = [path for path in lists if path.rpartition(".")[2] in _USUAL_LISTS]
    filled = [path for path, entries in lists.items() if any(map(is_entry, entries))]
    usual_filled = [path for path in filled if path in usual]
    # An emptied list must not give way to, say, the list of categories beside it.
    return usual_filled or [path for path in usual if not lists[path]][:1] or filled or usual


def _lists(wrapper: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, list[Any]]]:
    for key, value in wrapper.items():
        if isinstance(value, list):
            yield prefix + key, value
        elif isinstance(value, dict) and prefix.count(".") < _MAX_WRAPPERS:
            yield from _lists(value, f"{prefix}{key}.")


def _named(paths: dict[str, Any] | list[str]) -> str:
    return ", ".join(repr(path[:40]) for path in list(paths)[:10]) or "none"
