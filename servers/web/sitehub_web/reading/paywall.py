"""Removal of the text that a page declares to be behind a paywall, with schema.org's `isAccessibleForFree`."""

import json
import re
from collections.abc import Iterator
from typing import Any, Literal

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from sitehub_core.content.placeholders import PLACEHOLDER
from sitehub_web.dom import remove_children

PaywallExtent = Literal["none", "part", "page"]
"""How much of a page is behind a paywall."""

_FREE_KEY = "isAccessibleForFree"
_NOT_FREE = re.compile(rf'{_FREE_KEY}"\s*:\s*"?(?:https?://schema\.org/)?false', re.I)
"""`isAccessibleForFree` set to `false`, `"False"` or `"https://schema.org/False"`, in unparsed JSON."""


def withhold_paid_parts(tree: LexborHTMLParser) -> PaywallExtent:
    """Replace the content of a page's paywalled elements with a placeholder, and return how much is paywalled.

    The result is `none`, `part` or `page`. It is `page` if the page declares a paywall but its paywalled elements
    cannot all be found. The tree is then left unchanged.
    """
    try:
        paid_entities = _paid_entities(tree)
        if not paid_entities:
            return "none"
        paid_elements = _paid_elements(tree, paid_entities)
    except (ValueError, TypeError, RecursionError, SelectolaxError):
        return "page"
    if not paid_elements:
        return "page"
    for element in paid_elements:
        remove_children(element)
        element.insert_child(PLACEHOLDER)
    return "part"


def _paid_entities(tree: LexborHTMLParser) -> list[dict[str, Any]]:
    """Return the JSON-LD objects that say that the page, or a part of it, is not free."""
    documents = []
    for script in tree.css("script[type*='ld+json' i]"):
        text = script.text()
        if _NOT_FREE.search(text):
            documents.append(json.loads(text, strict=False))
    return [entity for entity in _own_entities(documents) if _is_free(entity) is False]


def _paid_elements(tree: LexborHTMLParser, paid_entities: list[dict[str, Any]]) -> list[LexborNode]:
    """Return the paywalled HTML elements, as named by the CSS selectors in the given JSON-LD objects.

    Returns an empty list if any of the selectors matches nothing.
    """
    elements = []
    for entity in paid_entities:
        for selector in _paid_selectors(entity):
            matches = tree.css(selector)
            if not matches:
                return []
            elements += matches
    return elements


def _own_entities(value: Any) -> Iterator[dict[str, Any]]:
    """Yield the JSON-LD objects that describe a page and its parts, but not the other pages that it lists."""
    if isinstance(value, list):
        for element in value:
            yield from _own_entities(element)
    elif isinstance(value, dict):
        yield value
        for key in ("@graph", "mainEntity", "hasPart"):
            yield from _own_entities(value.get(key))


def _paid_selectors(entity: dict[str, Any]) -> Iterator[str]:
    """Yield the CSS selectors of a paid JSON-LD object, and of each of its parts that is not declared free."""
    for part in [entity, *_as_list(entity.get("hasPart"))]:
        if isinstance(part, dict) and not _is_free(part):
            yield from _as_list(part.get("cssSelector", []))


def _is_free(entity: dict[str, Any]) -> bool | None:
    """Return whether a JSON-LD object is declared free, or None if the object does not say."""
    if _FREE_KEY not in entity:
        return None
    return not str(entity[_FREE_KEY]).lower().endswith("false")


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
