"""Making CSS selectors that find an element's counterparts in other posts and on other pages."""

import re

from selectolax.lexbor import LexborNode

from sitehub_web.dom import attribute, self_and_ancestors

_MAX_CLASSES = 8
_MAX_STEPS = 8
_MAX_POSITION = 4
_CSS_IDENTIFIER = re.compile(r"-?[A-Za-z_][\w-]*")
_VARYING_PART_OF_CLASS = re.compile(r"\d+|odd|even|alt")
_NUMBERED_ID = re.compile(r"([A-Za-z_][A-Za-z_-]*)\d+")


def own_selectors(element: LexborNode) -> list[str]:
    """Return the CSS selectors that name an element by itself: `div.post`, `#content` or `article`."""
    selectors = []
    for class_name in attribute(element, "class").split()[:_MAX_CLASSES]:
        if _CSS_IDENTIFIER.fullmatch(class_name):
            selectors.append(f"{element.tag}.{class_name}")
    element_id = attribute(element, "id")
    if _CSS_IDENTIFIER.fullmatch(element_id):
        selectors.append(f"#{element_id}")
    if element.tag in ("article", "main", "body"):
        selectors.append(element.tag)
    return selectors


def selectors_of(element: LexborNode) -> list[str]:
    """Return CSS selectors for a part of a post: by its own names, and by its path from the nearest named ancestor."""
    selectors = _repeatable_selectors(element)
    endings = list(selectors) or _steps_to(element)
    is_unnamed = not selectors
    for step_count, ancestor in enumerate(self_and_ancestors(element.parent)):
        starts = _repeatable_selectors(ancestor)
        if starts or step_count == _MAX_STEPS:
            for start in starts:
                selectors += [f"{start} > {ending}" for ending in endings]
            break
        steps = _steps_to(ancestor) if is_unnamed and step_count == 0 else [ancestor.tag]
        endings = [f"{step} > {ending}" for step in steps for ending in endings]
    return selectors


def markup_of(node: LexborNode) -> str:
    """Describe a node's place in a template by the tags above it, up to the nearest element that has a class."""
    parts = []
    for element in self_and_ancestors(node.parent if node.is_text_node else node):
        # A forum wraps only its recent dates in `<span title>`, and links only the names of registered users.
        if element.tag not in ("span", "a") or attribute(element, "class"):
            parts.append(element.tag or "")
        classes = attribute(element, "class").split()
        if classes:
            parts.append(_VARYING_PART_OF_CLASS.sub("", classes[0]))
            break
    return " ".join(parts)


def _repeatable_selectors(element: LexborNode) -> list[str]:
    """Return an element's own selectors, with microdata, and with an id such as `post_12` reduced to its prefix."""
    selectors = own_selectors(element)
    numbered_id = _NUMBERED_ID.fullmatch(attribute(element, "id"))
    if numbered_id:
        selectors.remove(f"#{numbered_id[0]}")
        selectors.append(f"{element.tag}[id^={numbered_id[1]}]")
    itemprop = attribute(element, "itemprop")
    if itemprop.isascii() and itemprop.isalpha():
        selectors.append(f"{element.tag}[itemprop={itemprop}]")
    return selectors


def _steps_to(element: LexborNode) -> list[str]:
    """Return the ways to name an element that has no class: by its tag, and by its position among its siblings."""
    step = f"{element.tag}:not([class])"
    position = 1
    sibling = element.prev
    while sibling and position <= _MAX_POSITION:
        position += sibling.tag == element.tag
        sibling = sibling.prev
    if position > _MAX_POSITION:
        return [step]
    return [step, f"{step}:nth-of-type({position})"]
