"""Documentation pages as items."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from sitehub_core.discovery.folders import find_markdown
from sitehub_core.model.items import Item
from sitehub_core.model.recognition import Fit, Origin, Recognition
from sitehub_core.sources.folder.front_matter import FrontMatter
from sitehub_core.sources.folder.page import Page
from sitehub_core.sources.folder.settings import MarkdownSettings
from sitehub_core.sources.folder.source import MarkdownSource
from sitehub_docs.changelog import as_changelog
from sitehub_docs.home import home_text, home_title


class DocsSource(MarkdownSource[MarkdownSettings]):
    """A folder of documentation pages."""

    settings_class = MarkdownSettings
    default_name = "产品文档"
    content_type = "doc"
    type_words = ("文档", "手册")

    def prepare(self, front: FrontMatter, body: str) -> str:
        return home_text(front) + body

    def to_item(self, page: Page) -> Item:
        item = super().to_item(page)
        if not (page.front.text("title") or page.h1):
            item = replace(item, title=home_title(page.front) or item.title)
        if not item.content:  # A layout draws it from its front matter alone.
            item = replace(item, content=page.front.text("tagline", "description"))
        return as_changelog(item, page)

    @classmethod
    def demo(cls, folder: Path) -> Mapping[str, Any]:
        return {"path": str(Path(__file__).with_name("demo")), "base_url": "https://docs.example.com/"}

    @classmethod
    async def recognise(cls, origin: Origin) -> Sequence[Recognition]:
        folder = find_markdown(origin)
        return [Recognition(Fit.POSSIBLE, folder.description, folder.settings)] if folder else []
