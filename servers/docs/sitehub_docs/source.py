"""The `docs` kind of site, which serves each page in a folder of Markdown documentation as an item."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from sitehub_core.drafts.settings import DraftingSiteSettings
from sitehub_core.model.items import Item
from sitehub_core.model.recognition import Fit, Origin, Recognition
from sitehub_core.sources.folder.front_matter import FrontMatter
from sitehub_core.sources.folder.page import MarkdownPage
from sitehub_core.sources.folder.settings import MarkdownSettings
from sitehub_core.sources.folder.source import MarkdownSource
from sitehub_docs.changelog import section_by_version
from sitehub_docs.home import home_text, home_title


class DocsSettings(MarkdownSettings, DraftingSiteSettings):
    """The settings of a documentation site."""


class DocsSource(MarkdownSource[DocsSettings]):
    """The source for a documentation site: a folder of Markdown, with special handling of home pages and changelogs."""

    settings_class = DocsSettings
    default_name = "产品文档"
    content_type = "doc"
    draft_kind = "post"
    type_words = ("文档", "手册")

    def prepare(self, front: FrontMatter, body: str) -> str:
        """Put the title, tagline and features from a home page's front matter before its body."""
        return home_text(front) + body

    def to_item(self, page: MarkdownPage) -> Item:
        """Convert a documentation page into an item. A changelog gets one section for each version."""
        item = super().to_item(page)
        has_own_title = page.front.text("title") or page.h1
        if not has_own_title:
            item = replace(item, title=home_title(page.front) or item.title)
        if not item.content:  # A layout draws such a page from its front matter alone.
            item = replace(item, content=page.front.text("tagline", "description"))
        return section_by_version(item, page)

    @classmethod
    def demo(cls, folder: Path) -> Mapping[str, Any]:
        """Return the settings of the demo documentation site, whose pages come with this package."""
        return {"path": str(Path(__file__).with_name("demo")), "base_url": "https://docs.example.com/"}

    @classmethod
    async def recognise(cls, origin: Origin) -> Sequence[Recognition]:
        """Offer any folder that holds Markdown pages to the `add` command as a possible documentation site."""
        from sitehub_core.discovery.folders import find_markdown

        folder = find_markdown(origin)
        if not folder:
            return []
        return [Recognition(Fit.POSSIBLE, folder.description, folder.settings)]
