"""The base class of every kind of site that is a folder of Markdown: it lists the files and turns each into an item."""

import posixpath
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import ClassVar, NamedTuple, TypeVar

from anyio import to_thread

from sitehub_core.content.anchors import name_headings
from sitehub_core.content.edits import apply_edits, shift_sections
from sitehub_core.content.markdown_events import too_complex_reason
from sitehub_core.content.markdown_lines import read_lines
from sitehub_core.content.rewriting import quoting_edits
from sitehub_core.model.errors import ChangedError, SourceError
from sitehub_core.model.items import Item, Skipped
from sitehub_core.model.limits import DOCUMENT_TOO_LARGE
from sitehub_core.model.source import BaseSource, Listing, Record
from sitehub_core.sources.folder.config.finder import ConfigFinder
from sitehub_core.sources.folder.diagnosis import describe_config_problems, describe_withheld_pages
from sitehub_core.sources.folder.file_times import FileTimes
from sitehub_core.sources.folder.files import Folder, is_oversized, read_bounded
from sitehub_core.sources.folder.front_matter import (
    FrontMatter,
    detect_front_matter,
    possible_front_matters,
    split_front_matter,
)
from sitehub_core.sources.folder.git_history import CommitTimes, GitHistory
from sitehub_core.sources.folder.includes import IncludeExpander
from sitehub_core.sources.folder.links import published_address
from sitehub_core.sources.folder.page import MarkdownPage
from sitehub_core.sources.folder.publication import Publication
from sitehub_core.sources.folder.routes import page_url
from sitehub_core.sources.folder.screening import screen_front_matter
from sitehub_core.sources.folder.settings import MarkdownSettings
from sitehub_core.sources.folder.sites import SiteLocator
from sitehub_core.sources.folder.templates import fill_templates, has_templates, template_edits
from sitehub_core.sources.folder.versions import VersionScanner
from sitehub_core.text.dates import parse_date

SettingsT = TypeVar("SettingsT", bound=MarkdownSettings)

_NO_LINK_WARNING = "it has no link, because its front matter lacks a value that `permalink_pattern` needs"
_NOT_TEXT_WARNING = "it is not text in a known encoding; save it as UTF-8"
# A page that has one of these fields shows something even if its body is empty.
_FIELDS_THAT_SHOW = ("title", "description", "herotext", "layout", "home")
# VitePress makes many pages from a template such as `[name].md`, and none at its own address.
# Python warns of a character set that starts with `[`, so this set starts with a character that no name has.
_VITEPRESS_TEMPLATE_PATTERN = "*[?[]*]*"


class _CachedAddress(NamedTuple):
    """The cached URL of a linked page, with the version that the page's file had when the URL was worked out."""

    address: str | None
    version: str


class MarkdownSource(BaseSource[SettingsT]):
    """A source that serves each published Markdown file in a folder as an item, whose id is the file's path.

    A kind of site subclasses it, and overrides `to_item` or the other hooks.
    """

    is_dated_by_last_commit: ClassVar[bool] = True
    """Whether a page that states no date is dated by its last git commit. If not, it is dated by its first."""

    def __init__(self, settings: SettingsT) -> None:
        super().__init__(settings)
        self._config_finder = ConfigFinder()
        self._excluded_examples: dict[Path, str] = {}  # A cache that `SiteLocator` fills.
        self._linked_addresses: dict[str, _CachedAddress] = {}

    def folder_of(self, item_id: str) -> str:
        """Return the folder of a page's file."""
        return posixpath.dirname(item_id)

    # Each thread is abandoned when its call is cancelled, because a network mount can hang for good.

    async def listing(self, buckets: Collection[str] | None = None) -> Listing:
        """Return the path and the version of every page in the folder, newest first."""
        versions = await to_thread.run_sync(self._scan, abandon_on_cancel=True)
        return Listing(versions, checksums=None)

    async def records(self, ids: Sequence[str], *, for_index: bool = False) -> Sequence[Record]:
        """Return a `Record` for each id that is a page's path. A page is parsed only when its item is requested."""
        return await to_thread.run_sync(self.read_records, ids, abandon_on_cancel=True)

    async def diagnose(self) -> Sequence[str]:
        """Return `doctor`'s lines for the folder: problems in the site's config, and counts of withheld pages."""
        return await to_thread.run_sync(self._diagnose, abandon_on_cancel=True)

    # Hooks for subclasses

    def prepare(self, front: FrontMatter, body: str) -> str:
        """Return the Markdown to parse for a page. Override this to change the body; by default it is unchanged."""
        return body

    def is_item(self, page: MarkdownPage) -> bool:
        """Return whether a published page becomes an item. Override this to leave out pages such as a contents list."""
        return True

    def address(self, page: MarkdownPage) -> str | None:
        """Return the published URL of a page that another page links to, or None if it is unknown.

        To keep this cheap, the page has no parsed `lines`, and its `content` is as written, hidden parts included.
        """
        return page_url(page.routing, page.path, page.front, page.published)

    def to_item(self, page: MarkdownPage) -> Item:
        """Convert a parsed page into an item. An item with no `updated_at` is later dated from git or from its file."""
        routing = page.routing
        url = page_url(routing, page.path, page.front, page.published)
        warnings = list(page.warnings)
        uses_permalink_pattern = routing.base_url and routing.permalink_pattern
        if uses_permalink_pattern and not url:
            warnings.append(_NO_LINK_WARNING)
        return Item(
            id=page.path,
            title=page.title,
            content=page.content,
            summary=page.front.text("description", "summary", "excerpt"),
            url=url,
            updated_at=page.updated or page.published,
            tags=page.front.labels("tag", "tags"),
            categories=page.front.labels("category", "categories"),
            sections=page.headings,
            warnings=tuple(warnings),
            published_at=page.published,
        )

    def on_paths_listed(self, paths: Collection[str]) -> None:
        """Receive the paths of all pages after each scan. Override this if one file's name affects another's item."""

    def item_version(self, path: str, files_version: str, commits: Mapping[str, tuple[int, int]]) -> str:
        """Return the version of a page's item: the version of its files, and the times of its git commits.

        Override this to add anything else that the item depends on.
        """
        commit_times = tuple(commits[path]) if path in commits else ""
        return f"{files_version}:{commit_times}"

    def read_records(self, ids: Sequence[str]) -> list[Record]:
        """Return a `Record` for each id that is a page's path. This is the blocking part of `records`."""
        with self.files.staying_in_place():
            publication = self._new_publication()
            files = {path: self.files.page(path) for path in ids}
        if not all(files.values()):
            next(self.files.pages([]))  # Raises if the whole folder is gone, which is not a deletion.
        if not any(files.values()):
            return []
        commits = self._git_history.commit_times(ids)
        return [self._make_record(path, file, commits, publication) for path, file in files.items() if file]

    def is_withheld(self, path: str, front: FrontMatter, publication: Publication) -> bool:
        """Return whether a file is kept from visitors, as a draft is. Override with care: False exposes a draft."""
        return bool(publication.withheld_reason(path, front))

    @cached_property
    def files(self) -> Folder:
        """The site's folder, limited to the files that the hub's settings allow to be read."""
        settings = self.settings
        exclude = settings.exclude
        snippets = settings.snippets
        if settings.generator == "vitepress":
            exclude = ("dist/", *exclude)
            snippets = (_VITEPRESS_TEMPLATE_PATTERN, *snippets)
        return Folder(settings.path, exclude, snippets, settings.encoding)

    # Listing the folder

    @cached_property
    def _version_scanner(self) -> VersionScanner:
        return VersionScanner(self.files, self.settings.zone, self.cache_dir)

    @cached_property
    def _git_history(self) -> GitHistory:
        return GitHistory(self.settings.path, self.cache_dir)

    @cached_property
    def _file_times(self) -> FileTimes:
        return FileTimes(self.files)

    def _new_publication(self) -> Publication:
        """Make a fresh `Publication`, which decides from the site's current configuration which files are published.

        Raises `RefusedError` if that configuration lets nothing be served.
        """
        locator = SiteLocator(self.settings, self._config_finder, self._excluded_examples)
        publication = Publication(self.settings, locator)
        publication.check()
        return publication

    def _scan(self) -> Mapping[str, str]:
        """List the folder, and return the version of each page by its path."""
        warnings: list[str] = []
        with self.files.staying_in_place():
            publication = self._new_publication()
            pages = dict(self.files.pages(warnings, publication.may_name))
            files_versions = self._version_scanner.scan(pages, publication)
        commits = self._git_history.commit_times(pages)
        file_times = self._file_times.update(pages)
        self.warnings = tuple(warnings)
        self.on_paths_listed(files_versions)
        self._linked_addresses = {}

        versions = {}
        for path, files_version in files_versions.items():
            edited_at = None if path in commits else file_times.edited_at(path)
            versions[path] = self._dated_version(path, files_version, commits, edited_at)
        return versions

    def _dated_version(
        self, path: str, files_version: str, commits: Mapping[str, CommitTimes], edited_at: int | None
    ) -> str:
        """Return `item_version`, extended with the file's date, which changes to other files can give or take away."""
        version = self.item_version(path, files_version, commits)
        return f"{version}:{edited_at}"

    def _diagnose(self) -> list[str]:
        publication = self._new_publication()
        counts_by_reason: Counter[str] = Counter()
        with suppress(SourceError):  # A refresh reports a folder that is empty or unreadable.
            for path, _ in self.files.pages([]):
                with suppress(OSError):
                    front = detect_front_matter(read_bounded(self.files.root / path))
                    reason = publication.withheld_reason(path, front)
                    if reason:
                        counts_by_reason[reason] += 1
        config_problems = describe_config_problems(publication, self.settings)
        return [*config_problems, *describe_withheld_pages(counts_by_reason)]

    # Reading one page

    def _make_record(
        self, path: str, file: Path, commits: Mapping[str, CommitTimes], publication: Publication
    ) -> Record:
        """Return a `Record` for a page: its id and version, and a function that reads the file and makes the item.

        That function raises `ChangedError` if the page has changed since the record was made.
        """
        files_version = self._version_scanner.version(path, publication)
        size = 0
        edited_at = None
        with suppress(OSError):
            status = file.stat()
            size = status.st_size
            if path not in commits:
                edited_at = self._file_times.edited_at(path, status)

        def dated_version(files_version: str) -> str:
            return self._dated_version(path, files_version, commits, edited_at)

        version = dated_version(files_version)

        def convert() -> Item | Skipped | None:
            with self.files.staying_in_place():
                item = self._load_item(path, file, commits.get(path), edited_at, publication)
            current_version = dated_version(self._version_scanner.version(path, publication))
            if current_version != version:
                raise ChangedError(item)
            return item

        return Record(path, version, size, convert)

    def _load_item(
        self,
        path: str,
        file: Path,
        commit_times: CommitTimes | None,
        edited_at: int | None,
        publication: Publication,
    ) -> Item | Skipped | None:
        """Read a file and return its item. Return `Skipped` if it is unusable, and None if it is withheld."""
        try:
            page = self._parse_page(path, read_bounded(file), publication)
        except OSError as error:
            skipped = Skipped(path, f"it cannot be read ({error.strerror}); check its permissions")
            if isinstance(error, PermissionError):
                return skipped if publication.may_name(path) else None
            raise ChangedError(skipped) from error  # The file may be back in a moment, with the same version.
        if not isinstance(page, MarkdownPage):
            return page
        if not self.is_item(page):
            return None

        # Links are resolved last, because anchors and a newsletter's entries depend on the text as it was written.
        item = _resolve_links_and_templates(self.to_item(page), page)
        if item.updated_at or page.has_bad_date:
            return item
        return self._add_fallback_dates(item, commit_times, edited_at)

    def _add_fallback_dates(
        self, item: Item, commit_times: CommitTimes | None, edited_at: int | None
    ) -> Item:
        """Date an item whose page states no date: by its git commits, or else by when its file was edited."""
        zone = self.settings.zone
        if commit_times:
            published_at = parse_date(commit_times.first, zone)
            updated_at = parse_date(commit_times.last, zone) if self.is_dated_by_last_commit else published_at
            return replace(item, published_at=published_at, updated_at=updated_at)
        if edited_at is None:
            return item
        return replace(item, updated_at=parse_date(edited_at, zone))

    def _parse_page(self, path: str, data: bytes, publication: Publication) -> MarkdownPage | Skipped | None:
        """Parse a file's bytes into a page. Return `Skipped` if the file is unusable, and None if it is withheld."""
        if is_oversized(data):
            return self._skip_unless_withheld(path, data, publication, DOCUMENT_TOO_LARGE)
        try:
            text, encoding_warning = self._version_scanner.decode(path, data)
        except UnicodeError:
            return self._skip_unless_withheld(path, data, publication, _NOT_TEXT_WARNING)
        front, body = split_front_matter(text)
        if self._is_withheld_in_any_encoding(path, front, data, publication):
            return None
        exceeded_limit = too_complex_reason(body)
        if exceeded_limit:
            return Skipped(path, exceeded_limit)

        expander = IncludeExpander(self.files, publication)
        visible_body = expander.expand_page(body, path)
        body_with_hidden_parts = body if expander.has_hidden_parts else ""
        front = screen_front_matter(front, body_with_hidden_parts)
        content = self.prepare(front, visible_body).lstrip("\n").rstrip()
        if not content and not front.text(*_FIELDS_THAT_SHOW):
            return Skipped(path, "it is empty")

        warnings = [front.problem, *expander.warnings, encoding_warning]
        page = MarkdownPage(
            path=path,
            front=front,
            content=content,
            lines=read_lines(content),
            warnings=[warning for warning in warnings if warning],
            routing=publication.routing(path),
            address_of=partial(self._linked_address, publication),
        )
        name_headings(page.lines, page.routing.generator)
        _fill_templates_in_lines(page)
        page.read_dates(self.settings.zone)
        return page

    def _skip_unless_withheld(
        self, path: str, data: bytes, publication: Publication, reason: str
    ) -> Skipped | None:
        """Return `Skipped` for an unusable file, or None if it is withheld: not even a warning may name a draft."""
        if self.is_withheld(path, detect_front_matter(data), publication):
            return None
        return Skipped(path, reason)

    def _is_withheld_in_any_encoding(
        self, path: str, front: FrontMatter, data: bytes, publication: Publication
    ) -> bool:
        """Return whether a file is withheld when decoded by either the `encoding` setting or its detected encoding."""
        readings = possible_front_matters(front, data, self.settings.encoding)
        return any(self.is_withheld(path, reading, publication) for reading in readings)

    # The addresses of linked pages

    def _linked_address(self, publication: Publication, path: str) -> str | None:
        """Return the URL of a file that a page links to, from the cache if the file has not changed."""
        if self.files.withholds(path):
            return None
        version = f"{self._version_scanner.last_file_version(path)} {publication.digest(path)}"
        cache = self._linked_addresses  # A scan in another thread may replace the attribute meanwhile.
        cached = cache.get(path)
        if cached and cached.version == version:
            return cached.address
        address = self._read_address(path, publication)
        cache[path] = _CachedAddress(address, version)
        return address

    def _read_address(self, path: str, publication: Publication) -> str | None:
        """Read a file and return its URL, or None unless it is published: a draft's URL is private too."""
        file = self.files.page(path)
        if not file:
            return None
        try:
            data = read_bounded(file)
            text, _warning = self._version_scanner.decode(path, data)
        except (OSError, UnicodeError):
            return None
        front, body = split_front_matter(text)
        if self._is_withheld_in_any_encoding(path, front, data, publication):
            return None
        page = MarkdownPage(
            path, screen_front_matter(front), body, lines=[], routing=publication.routing(path)
        )
        page.read_dates(self.settings.zone)
        return self.address(page)


def _fill_templates_in_lines(page: MarkdownPage) -> None:
    """Fill in templates such as `{{ $frontmatter.title }}` in a page's parsed lines, and so in its headings."""
    if not has_templates(page.content):
        return
    for line in page.lines:
        if not line.links:  # A link is kept as offsets into the line's text, which filling would move.
            line.text = fill_templates(line.text, page.front)


def _resolve_links_and_templates(item: Item, page: MarkdownPage) -> Item:
    """Return an item with its links made absolute, and templates such as `{{ $frontmatter.title }}` filled in."""
    resolve_link = partial(published_address, page, item.url or "")
    edits = quoting_edits(item.content, resolve_link, template_edits(item.content, page.front))
    sections = item.sections
    if sections:
        sections = shift_sections(sections, edits)
    return replace(item, content=apply_edits(item.content, edits), sections=sections, is_screened=True)
