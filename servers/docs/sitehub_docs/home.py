"""The title and the text that a VuePress or VitePress theme draws from a home page's front matter."""

import re

from sitehub_core.content.markdown_events import too_complex_reason
from sitehub_core.sources.folder.front_matter import FrontMatter

# The fields that a theme shows on a home page, such as `hero.name` and `features.0.title`.
_SHOWN_FIELD = re.compile(
    r"herotext|tagline|hero\.(?:name|text|tagline)"
    r"|(?:features|highlights)\.(?:\w+\.)*(?:title|details|header|description|highlights)"
)
# Markdown reads a line that starts with one of these as a heading, as code or as HTML.
_BLOCK_OPENERS = ("#", "```", "~~~", "<!", "<?")


def home_title(front: FrontMatter) -> str:
    """Return the large title that a theme shows on a home page, or "" if the page is not a home page."""
    if not _is_home_page(front):
        return ""
    return front.text("herotext", "hero.name", "hero.text")


def home_text(front: FrontMatter) -> str:
    """Return a home page's title, tagline and features as Markdown paragraphs, or "" if it is not a home page.

    None of them becomes a heading, because the site gives them no anchors.
    """
    if not _is_home_page(front):
        return ""
    texts = [front.text(name) for name in front.fields if _SHOWN_FIELD.fullmatch(name)]
    if not front.text("tagline", "hero.tagline"):  # The theme then shows the description instead.
        texts.append(front.text("description"))
    markdown = "".join(_as_paragraph(text) for text in texts if text not in ("", "false"))
    return "" if too_complex_reason(markdown) else markdown


def _is_home_page(front: FrontMatter) -> bool:
    return front.text("home").lower() == "true" or front.text("layout").lower() == "home"


def _as_paragraph(text: str) -> str:
    """Return one line of text as a Markdown paragraph, escaping a start that would make it another kind of block."""
    if text.startswith(_BLOCK_OPENERS):
        text = f"\\{text}"
    return f"{text}\n\n"
