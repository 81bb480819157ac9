"""Parses a JSON index and finds its list of entries: an array, an array inside an object, or JSON Lines."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

_USUAL_LIST_KEYS = frozenset(
    {"data", "downloads", "entries", "files", "items", "list", "resources", "results"}
)
# How many objects deep a list of entries is looked for, below the outermost object.
_MAX_WRAPPER_DEPTH = 4
_MAX_PATHS_SHOWN = 10

# The next two patterns match strings too, so as to skip them. Only their group `extra` is not JSON.
_STRING = r'"(?:[^"\\]++|\\.)*+"?'
_COMMENT = re.compile(rf"{_STRING}|(?P<extra>//[^\n]*|/\*.*?(?:\*/|\Z))", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|(?P<extra>,)(?=\s*+(?:[\]}}]|\Z))", re.DOTALL)
# A `[` at the start or the end of a line.
_ARRAY_OPENING = re.compile(r"^[ \t]*+\[|\[[ \t]*+$", re.MULTILINE)


class BadIndexError(Exception):
    """A whole JSON index is unusable. The message is worded to follow the index's name: "index.json" + " is empty"."""


@dataclass(frozen=True, slots=True)
class BadLine:
    """A placeholder, among the entries, for a line of JSON Lines that is not valid JSON."""

    number: int


def parse_entries(text: str, list_path: str, is_entry: Callable[[Any], bool]) -> list[Any]:
    """Parse the text of a JSON index and return its list of entries, or raise `BadIndexError`.

    `list_path` is the `items` setting. If it is empty, `is_entry` helps to choose among an object's lists. Keys are
    put in lower case, and numbers stay as text, so that version 1.10 does not become 1.1.
    """
    if not text or text.isspace():
        raise BadIndexError(
            "is empty; if it is not being written now, restore it, or write [] for no entries"
        )
    decoder = json.JSONDecoder(object_pairs_hook=_lower_keys, parse_float=str, parse_int=str, strict=False)
    try:
        document = _parse_document(text, decoder)
    except RecursionError:
        raise BadIndexError("is nested too deeply; it should be a list of flat entries") from None
    return _find_entry_list(document, list_path, is_entry)


def value_at(value: Any, path: str) -> Any:
    """Return the part of a JSON value at a key, or at a dotted path such as `file.mirrors.0`. None if it has none."""
    if isinstance(value, dict) and path in value:
        return value[path]
    step, dot, rest = path.partition(".")
    if isinstance(value, dict):
        child = value.get(step)
    elif isinstance(value, list) and step.isdecimal() and int(step) < len(value):
        child = value[int(step)]
    else:
        return None
    return value_at(child, rest) if dot else child


def _lower_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    # Because this hook is Python code, it also lets the event loop's thread run during a long parse.
    return {key.strip().lower(): value for key, value in pairs}


def _parse_document(text: str, decoder: json.JSONDecoder) -> Any:
    """Parse text as JSON, else as JSON with comments and trailing commas, else as JSON Lines."""
    if text.lstrip().startswith("<"):
        raise BadIndexError("is HTML or XML, not JSON; check `path`")
    try:
        return _parse_lenient_json(text, decoder)
    except json.JSONDecodeError as error:
        entries = _parse_json_lines(text, decoder)
        if entries:
            return entries
        raise _invalid_json_error(f"line {error.lineno}, column {error.colno}") from error


def _parse_lenient_json(text: str, decoder: json.JSONDecoder) -> Any:
    """Parse JSON that may have the comments and trailing commas that editing by hand leaves."""
    with suppress(json.JSONDecodeError):
        return decoder.decode(text)
    text = _COMMENT.sub(_blank_extra, text)
    text = _TRAILING_COMMA.sub(_blank_extra, text)
    return decoder.decode(text)


def _blank_extra(match: re.Match[str]) -> str:
    """Replace a comment or comma with spaces, so that errors keep their line and column. Leave a string as it is."""
    if match["extra"]:
        return re.sub(".", " ", match["extra"])
    return match[0]


def _invalid_json_error(position: str) -> BadIndexError:
    return BadIndexError(f"is not valid JSON at {position}; if it is not being written now, mend it there")


def _parse_json_lines(text: str, decoder: json.JSONDecoder) -> list[Any] | None:
    """Parse text as JSON Lines. Return None unless most lines are objects or null."""
    if _ARRAY_OPENING.search(text):
        return None  # This is an array with an entry on each line, cut short.
    # Not splitlines, which also splits at characters that a JSON string may hold.
    lines = text.split("\n")
    entries = []
    for number, line in enumerate(lines, 1):
        content = line.strip()
        if content and not content.startswith("//"):
            entries.append(_parse_line(line, number, decoder))

    objects = [entry for entry in entries if entry is None or isinstance(entry, dict)]
    if len(objects) <= len(entries) / 2:
        return None
    # A bad last line with no line end is still being written, and a last comma promises another line.
    is_last_line_unfinished = entries[-1] == BadLine(len(lines))
    if is_last_line_unfinished or text.rstrip().endswith(","):
        raise _invalid_json_error(f"line {len(lines)}")
    return entries


def _parse_line(line: str, number: int, decoder: json.JSONDecoder) -> Any:
    """Parse one line of JSON Lines. Return a `BadLine` if it is not valid."""
    # Joining files leaves their byte-order marks inside.
    line = line.lstrip("\ufeff")
    try:
        return _parse_lenient_json(line, decoder)
    except (ValueError, RecursionError):
        return BadLine(number)


def _find_entry_list(document: Any, list_path: str, is_entry: Callable[[Any], bool]) -> list[Any]:
    """Return the list of entries in a parsed index: the document itself, the list at `list_path`, or the likeliest."""
    if isinstance(document, list):
        return document
    if not isinstance(document, dict):
        raise BadIndexError("holds no list; it should be an array of entries")
    lists = dict(_find_lists(document))

    if list_path:
        entries = value_at(document, list_path.lower())
        if not isinstance(entries, list):
            raise BadIndexError(
                f"has no list at `items` = {list_path!r}; its lists are: {_quote_paths(lists)}"
            )
        return entries

    paths = _likely_list_paths(lists, is_entry)
    if len(paths) > 1:
        raise BadIndexError(f"has several lists; set `items` to one of: {_quote_paths(paths)}")
    if paths:
        return lists[paths[0]]
    # A lone entry is JSON Lines of one line, or what PowerShell writes for a list of one.
    if is_entry(document):
        return [document]
    raise BadIndexError(
        f"has no list of entries; set `items` and `fields`. Its lists are: {_quote_paths(lists)}"
    )


def _likely_list_paths(lists: dict[str, list[Any]], is_entry: Callable[[Any], bool]) -> list[str]:
    """Return the paths of the lists that are likeliest to be the list of entries, judged by their keys and contents."""
    with_usual_key = [path for path in lists if _last_key(path) in _USUAL_LIST_KEYS]
    with_entries = [path for path in lists if any(map(is_entry, lists[path]))]
    with_both = [path for path in with_entries if path in with_usual_key]
    if with_both:
        return with_both
    # An emptied list must not give way to, say, the list of categories beside it.
    for path in with_usual_key:
        if not lists[path]:
            return [path]
    return with_entries or with_usual_key


def _last_key(path: str) -> str:
    return path.rsplit(".", 1)[-1]


def _find_lists(wrapper: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, list[Any]]]:
    """Yield each list in an object and in the objects inside it, with its dotted path, such as `data.files`."""
    for key, value in wrapper.items():
        if isinstance(value, list):
            yield prefix + key, value
        elif isinstance(value, dict) and prefix.count(".") < _MAX_WRAPPER_DEPTH:
            yield from _find_lists(value, f"{prefix}{key}.")


def _quote_paths(paths: Iterable[str]) -> str:
    """Return the first few paths of lists, quoted for an error message, or "none"."""
    shown = list(paths)[:_MAX_PATHS_SHOWN]
    return ", ".join(repr(path[:40]) for path in shown) or "none"
