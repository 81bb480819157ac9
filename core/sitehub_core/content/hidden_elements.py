"""The rule for which HTML elements are hidden from visitors, in any body format and on published pages."""

import re
from collections.abc import Mapping

# `visibility: hidden` does not count: WeChat wraps a whole article in it until a script has run.
_HIDING_STYLE = re.compile(r"(?<![\w-])display\s*:\s*none", re.I)
# A word in a class or role, in kebab or camel case: `tab-pane`, `codeTabs`, but not `table` or `folder`.
_OPENS_ON_CLICK = re.compile(
    r"(?:(?<![A-Za-z])|(?=[A-Z]))(?i:tab(?!le)|pane(?!l)|collaps|accordion|toggle|spoiler|fold(?!er))"
)


def is_hidden(attributes: Mapping[str, str | None]) -> bool:
    """Return whether an HTML element's attributes hide it from visitors.

    An inactive tab or a collapsed section does not count as hidden, since anyone can open it.
    """
    if _HIDING_STYLE.search(attributes.get("style") or ""):
        class_and_role = f"{attributes.get('class')} {attributes.get('role')}"
        return not _OPENS_ON_CLICK.search(class_and_role)
    is_shown_later = attributes.get("role") == "tabpanel" or attributes.get("hidden") == "until-found"
    return "hidden" in attributes and not is_shown_later
