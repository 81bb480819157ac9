"""Newsletter issues as items."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sitehub_core.content.reader import read_lines
from sitehub_core.content.rules import Rules
from sitehub_core.content.visible import visible_text
from sitehub_core.discovery.folders import find_markdown
from sitehub_core.model.items import Item
from sitehub_core.model.recognition import Fit, Origin, Recognition
from sitehub_core.model.source import Record, load_items
from sitehub_core.sources.folder.front_matter import FrontMatter
from sitehub_core.sources.folder.page import Page
from sitehub_core.sources.folder.publication import Publication
from sitehub_core.sources.folder.routes import page_url
from sitehub_core.sources.folder.source import MarkdownSource
from sitehub_weekly.archive import Archive
from sitehub_weekly.drafts.numbering import Series
from sitehub_weekly.entries import sections_with_entries
from sitehub_weekly.links import templated_url, with_whole_links
from sitehub_weekly.masthead import introduction, printed_date, stated_number, theme
from sitehub_weekly.recognition import is_newsletter
from sitehub_weekly.settings import WeeklySettings
from sitehub_weekly.shapes import one_entry_a_line

if TYPE_CHECKING:
    from fastmcp import FastMCP

_MASTHEAD_CHARS = 2000


class WeeklySource(MarkdownSource[WeeklySettings]):
    """A folder of newsletter issues, whose entries are found one by one."""

    settings_class = WeeklySettings
    default_name = "周刊归档"
    content_type = "newsletter"
    type_words = ("周刊", "周报", "期", "一期", "原文", "链接")

    dates_edits = False

    _archive = Archive(())

    def is_item(self, page: Page) -> bool:
        return not self._archive.is_navigation(page)

    def prepare(self, front: FrontMatter, body: str) -> str:
        return one_entry_a_line(body)

    def address(self, page: Page) -> str | None:
        visible = visible_text(page.content, "markdown", Rules()).markdown
        page.content = visible.lstrip("\n")[:_MASTHEAD_CHARS]
        page.lines = read_lines(page.content)
        page.published = page.published or printed_date(page)
        if self.settings.url_template:
            return templated_url(self.settings, page, self._number(page))
        return super().address(page)

    def _number(self, page: Page) -> int | None:
        stated = stated_number(page)
        return self._archive.numbers.get(page.path) if stated is None else stated

    def to_item(self, page: Page) -> Item:
        page.published = page.published or printed_date(page)
        number = self._number(page)
        item = super().to_item(page)
        url = templated_url(self.settings, page, number) if self.settings.url_template else item.url
        sections = sections_with_entries(with_whole_links(page, url, partial(self._entry_address, page)))
        extra: dict[str, str | int] = {} if number is None else {"issue": number}
        if subject := theme(page):
            extra["theme"] = subject
        return replace(
            item,
            url=url,
            summary=item.summary or introduction(page, sections),
            sections=sections,
            extra=extra,
            warnings=tuple(page.warnings) if self.settings.url_template else item.warnings,
            aliases=() if number is None else (f"第 {number} 期",),
        )

    def _entry_address(self, page: Page, path: str) -> str | None:
        """The address of a file that an entry links to. A file that is not in the folder has its usual one."""
        if self._folder.withholds(path) or os.path.lexists(self._folder.root / path):
            return page.address_of(path)
        if self.settings.url_template or page.routing.permalink_pattern:
            return None
        return page_url(page.routing, path, FrontMatter(), None)

    def _note_paths(self, paths: Collection[str]) -> None:
        self._archive = Archive(sorted(paths))

    def _whole_version(self, path: str, of_files: str, commits: Mapping[str, tuple[int, int]]) -> str:
        meaning = f"{self._archive.numbers.get(path, '')}:{self._archive.is_contents(path):d}"
        return f"{super()._whole_version(path, of_files, commits)}:{meaning}"

    def _records(self, ids: Sequence[str]) -> list[Record]:
        if any(path not in self._archive.paths and self._folder.page(path) for path in ids):
            self._note_paths([path for path, _ in self._folder.pages([])])
        return super()._records(ids)

    async def series(self) -> Series:
        ids = list((await self.listing()).versions)
        issues = [item for item in await load_items(self, ids) if isinstance(item, Item)]
        unpublished = sorted(set(ids) - {item.id for item in issues})
        drafts = [
            item
            for item in await load_items(_WithDrafts(self.settings), unpublished)
            if isinstance(item, Item)
        ]
        # A draft with no text yet is no item, but has a name.
        named = [self._archive.numbers.get(path, 0) for path in unpublished]
        return Series.of(issues, taken=max([Series.of(drafts).last_number, *named]))

    async def homes(self) -> Sequence[str]:
        template = self.settings.url_template
        return [self.settings.base_url, template if "://" in template else ""]

    def add_own_tools(self, server: "FastMCP[Any]") -> None:
        if self.settings.drafts:
            from sitehub_weekly.drafts.tool import draft_tool

            server.add_tool(draft_tool(self.series, self.settings.drafts))

    @classmethod
    def demo(cls, folder: Path) -> Mapping[str, Any]:
        return {
            "path": str(Path(__file__).with_name("demo")),
            "url_template": "https://weekly.example.com/issues/{issue}",
        }

    @classmethod
    async def recognise(cls, origin: Origin) -> Sequence[Recognition]:
        folder = find_markdown(origin)
        if not folder or not is_newsletter(folder):
            return []
        return [Recognition(Fit.LIKELY, f"a newsletter, as {folder.description}", folder.settings)]


class _WithDrafts(WeeklySource):
    """Only for the numbers that drafts have taken. Nothing else of them is shown."""

    def _is_withheld(self, path: str, front: FrontMatter, publication: Publication) -> bool:
        return False
