"""Withholding what a page declares to be behind a paywall, with schema.org's `isAccessibleForFree`."""

import json
import re
from collections.abc import Iterator
from typing import Any, Literal

from selectolax.lexbor import LexborHTMLParser, SelectolaxError

from sitehub_core.content.inline import PLACEHOLDER

Paywall = Literal["none", "part", "page"]

_KEY = "isAccessibleForFree"
_NOT_FREE = re.compile(rf'{_KEY}"\s*:\s*"?(?:https?://schema\.org/)?false', re.I)


def withhold_paid_parts(tree: LexborHTMLParser) -> Paywall:
    """Put a placeholder in each paid part. Returns `page` if the page is paid and its parts cannot be found."""
    scripts = [script.text() for script in tree.css("script[type*='ld+json' i]")]
    try:
        declared = [json.loads(script, strict=False) for script in scripts if _NOT_FREE.search(script)]
        paid = [entity for entity in _own_entities(declared) if _is_free(entity) is False]
        if not paid:
            return "none"
        found = [tree.css(selector) for entity in paid for selector in _selectors(entity)]
    except (ValueError, TypeError, RecursionError, SelectolaxError):
        return "page"
    if not found or not all(found):
        return "page"
    for parts in found:
        for part in parts:
            for child in list(part.iter(include_text=True)):
                child.decompose(recursive=False)
            part.insert_child(PLACEHOLDER)
    return "part"


def _own_entities(value: Any) -> Iterator[dict[str, Any]]:
    """The objects that describe this page and its parts, without those of other pages that it lists."""
    for each in _as_list(value):
        if isinstance(each, list):
            yield from _own_entities(each)
        elif isinstance(each, dict):
            yield each
            yield from _own_entities([each.get(key) for key in ("@graph", "mainEntity", "hasPart")])


def _selectors(paid: dict[str, Any]) -> Iterator[str]:
    """The selectors of a paid object, and of those of its parts that do not say that they are free."""
    for part in [paid, *_as_list(paid.get("hasPart"))]:
        if isinstance(part, dict) and not _is_free(part):
            yield from _as_list(part.get("cssSelector", []))


def _is_free(entity: dict[str, Any]) -> bool | None:
    if _KEY not in entity:
        return None
    return not str(entity[_KEY]).lower().endswith("false")


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
