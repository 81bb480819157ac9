"""Finding JSON in an outside server's text, and values in that JSON by dotted paths such as `data.rows.0.title`."""

import json
import re
from collections.abc import Iterator
from typing import Any, Final

from pydantic_core import from_json

MISSING: Final[Any] = object()
"""Stands for a key that is not there, as None stands for JSON's null."""

_MAX_LISTED_DEPTH = 3
_FENCE_LINE = re.compile(r"^[ \t]*```[\w-]*[ \t\r]*$", re.M)  # Such as ``` or ```json.


def decode_json(value: Any) -> Any:
    """Parse a string that holds JSON, as servers often send. Any other value is returned as it is."""
    if not isinstance(value, str):
        return value
    try:
        return from_json(value.lstrip("\ufeff").encode(errors="replace"))
    except ValueError:
        return value


def embedded_json(text: str) -> list[Any]:
    """Return the JSON values that are embedded in prose.

    Each Markdown code fence is parsed as JSON or as JSON Lines. A text with no fence is tried as JSON Lines.
    """
    fenced_blocks = _FENCE_LINE.split(text)[1::2]
    found: list[Any] = []
    for block in fenced_blocks or [text]:
        value = decode_json(block)
        if not isinstance(value, dict | list):
            records = _json_lines(block)
            if records:
                found.append(records)
        elif fenced_blocks:
            found.append(value)
    return found


def _json_lines(text: str) -> list[dict[str, Any]]:
    """Return the JSON objects that stand on lines of their own, if they make up at least half of the lines."""
    lines = [decode_json(line) for line in text.split("\n") if line.strip()]
    records = [line for line in lines if isinstance(line, dict)]
    if len(records) * 2 < len(lines):  # These are the remains of JSON that was cut short.
        return []
    return records


def value_at(value: Any, path: str) -> Any:
    """Return the value at a dotted path, such as `rows.0.title`.

    A key that is applied to a list is looked up in each member, so `rows.title` gives a list of titles. The result is
    `MISSING` if a key is not there, and None if the path leads through null or past the end of a list.
    """
    if not path:
        return value
    value = decode_json(value)
    step, _, rest = path.partition(".")
    if isinstance(value, dict):
        if path in value:  # A key may itself have dots.
            return value[path]
        if step in value:
            return value_at(value[step], rest)
        return MISSING
    if value is None or value == []:
        return None
    if not isinstance(value, list):
        return MISSING
    if step.isdecimal():
        index = int(step)
        return value_at(value[index], rest) if index < len(value) else None
    found = [value_at(member, path) for member in value]
    present = [part for part in found if part is not MISSING]
    return present or MISSING


def paths_in(value: Any, prefix: str = "", depth: int = _MAX_LISTED_DEPTH) -> Iterator[str]:
    """Yield the dotted paths that exist in a JSON value. Of a list of objects, only the first is looked into."""
    if _is_list_of_objects(value):
        value = {"0": value[0]}
    if not isinstance(value, dict) or depth == 0:
        return
    for key in value:
        yield f"{prefix}{key}"
    for key, part in value.items():
        yield from paths_in(part, f"{prefix}{key}.", depth - 1)


def _is_list_of_objects(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def text_of(value: Any) -> str:
    """Return a JSON value as text. A list becomes paragraphs, an object stays JSON, and null is empty."""
    if value is None or value is MISSING:
        return ""
    if isinstance(value, list):
        paragraphs = [text_of(member) for member in value]
        return "\n\n".join(filter(None, paragraphs))
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if not isinstance(value, str):
        value = json.dumps(value, ensure_ascii=False)
    return without_surrogates(value.replace("\r\n", "\n"))


def without_surrogates(text: str) -> str:
    """Replace each lone surrogate, which JSON allows and UTF-8 cannot encode, with a question mark."""
    return text.encode(errors="replace").decode()
