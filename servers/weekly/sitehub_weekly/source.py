"""The source of a `weekly` site, which turns each newsletter issue in a folder of Markdown into an item."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from sitehub_core.content.markdown_lines import read_lines
from sitehub_core.content.rules import Rules
from sitehub_core.content.visible import visible_text
from sitehub_core.model.items import Item
from sitehub_core.model.recognition import Fit, Origin, Recognition
from sitehub_core.model.source import PastIssues, Record, load_items
from sitehub_core.sources.folder.front_matter import FrontMatter
from sitehub_core.sources.folder.page import MarkdownPage
from sitehub_core.sources.folder.publication import Publication
from sitehub_core.sources.folder.routes import page_url
from sitehub_core.sources.folder.source import MarkdownSource
from sitehub_weekly.archive import Archive
from sitehub_weekly.entries import find_sections
from sitehub_weekly.links import fill_url_template, resolve_line_links
from sitehub_weekly.masthead import find_introduction, find_printed_date, find_theme, stated_number
from sitehub_weekly.run_on_entries import split_run_on_entries
from sitehub_weekly.settings import WeeklySettings

# An issue's URL can depend on its number and date, which are printed within this much of its top.
_MASTHEAD_CHARS = 2000


class WeeklySource(MarkdownSource[WeeklySettings]):
    """Reads a folder of newsletter issues. Each issue is an item, and each of its entries is a section with a link."""

    settings_class = WeeklySettings
    default_name = "周刊归档"
    content_type = "newsletter"
    draft_kind = "issue"
    type_words = ("周刊", "周报", "期", "一期", "原文", "链接")

    # An issue keeps the date on which git first saw it, however often it is edited.
    is_dated_by_last_commit = False

    _archive = Archive(())

    def is_item(self, page: MarkdownPage) -> bool:
        """Return whether a page is served. Lists of the issues and the 404 page are not."""
        return not self._archive.is_navigation(page)

    def prepare(self, front: FrontMatter, body: str) -> str:
        """Put each entry of an issue's Markdown on a line of its own, before the Markdown is parsed."""
        return split_run_on_entries(body)

    def address(self, page: MarkdownPage) -> str | None:
        """Return the URL of an issue that is not parsed yet. Only its top is parsed, for the number and the date."""
        visible = visible_text(page.content, "markdown", Rules()).markdown
        page.content = visible.lstrip("\n")[:_MASTHEAD_CHARS]
        page.lines = read_lines(page.content)
        page.published = page.published or find_printed_date(page)
        if self.settings.url_template:
            return fill_url_template(self.settings, page, self._issue_number(page))
        return super().address(page)

    def to_item(self, page: MarkdownPage) -> Item:
        """Convert an issue to an item, with its number, theme and introduction, and a section for each entry."""
        page.published = page.published or find_printed_date(page)
        number = self._issue_number(page)
        item = super().to_item(page)
        url = item.url
        warnings = item.warnings
        if self.settings.url_template:
            url = fill_url_template(self.settings, page, number)
            warnings = tuple(page.warnings)

        lines = resolve_line_links(page, url, partial(self._linked_file_url, page))
        sections = find_sections(lines)

        extra: dict[str, str | int] = {}
        aliases: tuple[str, ...] = ()
        if number is not None:
            extra["issue"] = number
            aliases = (f"第 {number} 期",)
        theme = find_theme(page)
        if theme:
            extra["theme"] = theme
        return replace(
            item,
            url=url,
            summary=item.summary or find_introduction(page, sections),
            sections=sections,
            extra=extra,
            warnings=warnings,
            aliases=aliases,
        )

    def _issue_number(self, page: MarkdownPage) -> int | None:
        """Return the number that an issue states, or else the number in its file's name."""
        number = stated_number(page)
        if number is None:
            return self._archive.numbers.get(page.path)
        return number

    def _linked_file_url(self, page: MarkdownPage, path: str) -> str | None:
        """Return the URL of a Markdown file that an issue links to, or None if it is unpublished or unknown."""
        if self.files.withholds(path) or os.path.lexists(self.files.root / path):
            return page.address_of(path)
        # The file is elsewhere on the site. Its URL is known only if the path alone decides it.
        if self.settings.url_template or page.routing.permalink_pattern:
            return None
        return page_url(page.routing, path, FrontMatter(), None)

    def on_paths_listed(self, paths: Collection[str]) -> None:
        self._archive = Archive(sorted(paths))

    def item_version(self, path: str, files_version: str, commits: Mapping[str, tuple[int, int]]) -> str:
        """Return a file's version string, extended with its issue number and whether it is its folder's index page.

        Both depend on the names of the other files, so they can change while the file itself does not.
        """
        version = super().item_version(path, files_version, commits)
        number = self._archive.numbers.get(path, "")
        is_folder_index = self._archive.is_folder_index(path)
        return f"{version}:{number}:{is_folder_index:d}"

    def read_records(self, ids: Sequence[str]) -> list[Record]:
        """Read the newsletter issues with these ids.

        If one of the files is new since the folder was last scanned, scan it again first. An issue's number is worked
        out by comparing all the file names.
        """
        has_new_page = any(path not in self._archive.paths and self.files.page(path) for path in ids)
        if has_new_page:
            self.on_paths_listed([path for path, _ in self.files.pages([])])
        return super().read_records(ids)

    async def past_issues(self) -> PastIssues:
        """Return the published issues, and the number that each unpublished issue has taken."""
        listing = await self.listing()
        paths = list(listing.versions)
        published = await _load_issues(self, paths)

        unpublished_paths = sorted(set(paths) - {issue.id for issue in published})
        # A draft with no text yet is no item, but its file's name may hold a number.
        numbers = {path: self._archive.numbers.get(path, 0) for path in unpublished_paths}
        for draft in await _load_issues(_SourceWithDrafts(self.settings), unpublished_paths):
            numbers[draft.id] = max(numbers[draft.id], int(draft.extra.get("issue", 0)))
        return PastIssues(published, numbers)

    async def homes(self) -> Sequence[str]:
        """Return the URLs at which the site itself is published: `base_url`, and `url_template` if it names a host."""
        template = self.settings.url_template
        absolute_template = template if "://" in template else ""
        return [self.settings.base_url, absolute_template]

    @classmethod
    def demo(cls, folder: Path) -> Mapping[str, Any]:
        """Return the settings of the made-up newsletter that `--demo` serves."""
        return {
            "path": str(Path(__file__).with_name("demo")),
            "url_template": "https://weekly.example.com/issues/{issue}",
        }

    @classmethod
    async def recognise(cls, origin: Origin) -> Sequence[Recognition]:
        """Propose this kind to `add` for a folder of Markdown whose pages are mostly newsletter issues."""
        from sitehub_core.discovery.folders import find_markdown
        from sitehub_weekly.recognition import is_newsletter

        folder = find_markdown(origin)
        if not folder or not is_newsletter(folder):
            return []
        return [Recognition(Fit.LIKELY, f"a newsletter, as {folder.description}", folder.settings)]


class _SourceWithDrafts(WeeklySource):
    """A newsletter source that reads unpublished issues too. It is used only for their numbers, and never served."""

    def is_withheld(self, path: str, front: FrontMatter, publication: Publication) -> bool:
        return False


async def _load_issues(source: WeeklySource, paths: Sequence[str]) -> list[Item]:
    """Load the issues at some paths, leaving out files that are withheld or cannot be read."""
    return [item for item in await load_items(source, paths) if isinstance(item, Item)]
