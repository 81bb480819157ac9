"""WordPress's blocks, which are comments in a post: hidden ones go, and synced patterns are filled in."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

_DELIMITER = re.compile(
    r"<!--\s+(?P<closes>/)?wp:(?P<name>[\w/-]++)\s++(?P<settings>(?:(?!-->|<!--).)*+)-->", re.S
)
_MOST_PATTERNS = 200


def as_shown(body: str, patterns: Mapping[str, str]) -> str:
    """`patterns` has the public ones' bodies, by id."""
    return _shown(body, patterns, (), [_MOST_PATTERNS]) if "wp:" in body else body


def _shown(body: str, patterns: Mapping[str, str], trail: tuple[str, ...], allowance: list[int]) -> str:
    kept, resume, depth = [], 0, 0
    for delimiter in _DELIMITER.finditer(body):
        step = -1 if delimiter["closes"] else 0 if delimiter["settings"].endswith("/") else 1
        if depth:
            depth, resume = depth + step, delimiter.end()
            continue
        settings = _settings(delimiter["settings"])
        metadata, ref = settings.get("metadata"), str(settings.get("ref"))
        if isinstance(metadata, dict) and metadata.get("blockVisibility") is False:
            kept.append(body[resume : delimiter.start()])
            depth, resume = max(step, 0), delimiter.end()
        elif delimiter["name"] == "block" and ref in patterns and ref not in trail and allowance[0]:
            allowance[0] -= 1
            kept += [
                body[resume : delimiter.start()],
                _shown(patterns[ref], patterns, (*trail, ref), allowance),
            ]
            resume = delimiter.end()
    return "".join(kept) + ("" if depth else body[resume:])


def _settings(text: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if text.startswith("{"):
            return dict(json.loads(text.removesuffix("/")))
    return {}
