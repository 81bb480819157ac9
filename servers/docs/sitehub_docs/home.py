"""The text that a theme draws from a home page's front matter."""

import re

from sitehub_core.content.events import excess
from sitehub_core.sources.folder.front_matter import FrontMatter

_SHOWN = re.compile(
    r"herotext|tagline|hero\.(?:name|text|tagline)"
    r"|(?:features|highlights)\.(?:\w+\.)*(?:title|details|header|description|highlights)"
)
_BLOCK_MARK = re.compile(r"^(?=#|```|~~~|<!|<\?)")


def home_title(front: FrontMatter) -> str:
    return front.text("herotext", "hero.name", "hero.text") if _is_home(front) else ""


def home_text(front: FrontMatter) -> str:
    """A paragraph for each text. None is a heading, because the site gives it no anchor."""
    if not _is_home(front):
        return ""
    texts = [front.text(name) for name in front.fields if _SHOWN.fullmatch(name)]
    if not front.text("tagline", "hero.tagline"):  # The theme then shows the description.
        texts.append(front.text("description"))
    text = "".join(_BLOCK_MARK.sub(r"\\", each) + "\n\n" for each in texts if each not in ("", "false"))
    return "" if excess(text) else text


def _is_home(front: FrontMatter) -> bool:
    return front.text("home").lower() == "true" or front.text("layout").lower() == "home"
