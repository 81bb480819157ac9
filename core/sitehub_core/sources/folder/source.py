"""What every site that is a folder of Markdown shares."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import ClassVar, TypeVar

from anyio import to_thread

from sitehub_core.content.anchors import name_headings
from sitehub_core.content.edits import edited
from sitehub_core.content.events import excess
from sitehub_core.content.reader import read_lines
from sitehub_core.content.rewriting import quoting_edits, shifted
from sitehub_core.model.errors import ChangedError, SourceError
from sitehub_core.model.items import FileTime, Item, Skipped
from sitehub_core.model.limits import DOCUMENT_TOO_LARGE
from sitehub_core.model.source import BaseSource, Listing, Record
from sitehub_core.sources.folder.config.finder import ConfigFinder
from sitehub_core.sources.folder.diagnosis import config_warnings, withheld_counts
from sitehub_core.sources.folder.files import Folder, is_oversized, read_bounded
from sitehub_core.sources.folder.front_matter import FrontMatter, detected_front_matter, split_front_matter
from sitehub_core.sources.folder.includes import IncludeExpander
from sitehub_core.sources.folder.links import filled, published_address, template_edits
from sitehub_core.sources.folder.page import Page
from sitehub_core.sources.folder.publication import Publication
from sitehub_core.sources.folder.routes import page_url
from sitehub_core.sources.folder.screening import screened_front_matter
from sitehub_core.sources.folder.settings import MarkdownSettings
from sitehub_core.sources.folder.versions import GitHistory, VersionScanner
from sitehub_core.text.dates import parse_date
from sitehub_core.text.decoding import decode_with_warning

SettingsT = TypeVar("SettingsT", bound=MarkdownSettings)

_NO_LINK = "it has no link, because its front matter lacks a value that `permalink_pattern` needs"
_Commits = Mapping[str, tuple[int, int]]


class MarkdownSource(BaseSource[SettingsT]):
    """Each published file is an item, whose id is its relative path. A kind refines `to_item`."""

    dates_edits: ClassVar[bool] = True
    """Whether a later commit to a page that has no date of its own makes it newer."""

    def __init__(self, settings: SettingsT) -> None:
        super().__init__(settings)
        self._configs = ConfigFinder()
        self._answers: dict[Path, str] = {}
        self._history = GitHistory(settings.path)
        self._linked_addresses: dict[str, tuple[str, str | None]] = {}  # By path, each with its version.

    async def listing(self, buckets: Collection[str] | None = None) -> Listing:
        # Abandoned on cancel, because a network mount can hang for good.
        versions = await to_thread.run_sync(self._scan, abandon_on_cancel=True)
        return Listing(versions, checksums=None)

    async def records(self, ids: Sequence[str], *, for_index: bool = False) -> Sequence[Record]:
        return await to_thread.run_sync(self._records, ids, abandon_on_cancel=True)

    async def diagnose(self) -> Sequence[str]:
        return await to_thread.run_sync(self._diagnose, abandon_on_cancel=True)

    def prepare(self, front: FrontMatter, body: str) -> str:
        """Optional: change a page's Markdown before it is parsed."""
        return body

    def is_item(self, page: Page) -> bool:
        """Optional: leave out a published page that is not of this kind."""
        return True

    def address(self, page: Page) -> str | None:
        """Where a page that another links to is published. Its body is as written, and unparsed."""
        return page_url(page.routing, page.path, page.front, page.published)

    def to_item(self, page: Page) -> Item:
        """Leave `updated_at` empty to have it taken from git or from the file."""
        url = page_url(page.routing, page.path, page.front, page.published)
        lacks_a_value = page.routing.base_url and page.routing.permalink_pattern and not url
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
            warnings=(*page.warnings, *([_NO_LINK] if lacks_a_value else [])),
            published_at=page.published,
        )

    @cached_property
    def _folder(self) -> Folder:
        built = ("dist/",) if self.settings.generator == "vitepress" else ()
        # VitePress makes many pages from a file such as `[name].md`, and none at its own address.
        # Python warns of a set that starts with `[`, so this one starts with a character that no name has.
        templates = ("*[?[]*]*",) if self.settings.generator == "vitepress" else ()
        settings = self.settings
        return Folder(
            settings.path, built + settings.exclude, templates + settings.snippets, settings.encoding
        )

    @cached_property
    def _versions(self) -> VersionScanner:
        return VersionScanner(self._folder, self.settings.zone)

    def _publication(self) -> Publication:
        """Raises `RefusedError` if the site's own configuration lets nothing be served."""
        publication = Publication(self.settings, self._configs, self._answers)
        publication.check()
        return publication

    def _scan(self) -> Mapping[str, str]:
        warnings: list[str] = []
        commits = self._history.commit_times()
        versions = self._versions.scan(warnings, self._publication())
        self.warnings = tuple(warnings)
        self._note_paths(versions)
        self._linked_addresses = {}
        return {path: self._whole_version(path, version, commits) for path, version in versions.items()}

    def _note_paths(self, paths: Collection[str]) -> None:
        """Optional: for a kind in which one file's name changes what another's means."""

    def _whole_version(self, path: str, of_files: str, commits: _Commits) -> str:
        return f"{of_files}:{commits.get(path, '')}"

    def _records(self, ids: Sequence[str]) -> list[Record]:
        publication = self._publication()
        files = {path: self._folder.page(path) for path in ids}
        if not all(files.values()):
            next(self._folder.pages([]))  # Raises if the whole folder is gone, which is not a deletion.
        commits = self._history.commit_times() if any(files.values()) else {}
        return [self._record(path, file, commits, publication) for path, file in files.items() if file]

    def _record(self, path: str, file: Path, commits: _Commits, publication: Publication) -> Record:
        def version() -> str:
            return self._whole_version(path, self._versions.version(path, publication), commits)

        def convert() -> Item | Skipped | None:
            item = self._load_file(path, file, commits, publication)
            if version() != before:
                raise ChangedError(item)
            return item

        before, size = version(), 0
        with suppress(OSError):
            size = file.stat().st_size
        return Record(path, before, size, convert)

    def _load_file(
        self, path: str, file: Path, commits: _Commits, publication: Publication
    ) -> Item | Skipped | None:
        try:
            modified = file.stat().st_mtime
            page = self._read_page(path, read_bounded(file), publication)
        except OSError as error:
            skipped = Skipped(path, f"it cannot be read ({error.strerror}); check its permissions")
            if isinstance(error, PermissionError):
                return skipped if publication.may_name(path) else None
            raise ChangedError(skipped) from error  # It may be back in a moment, with the same version.
        if not isinstance(page, Page):
            return page
        if not self.is_item(page):
            return None
        item, zone = self._quotable(self.to_item(page), page), self.settings.zone
        if item.updated_at or page.has_bad_date:
            return item
        if path in commits:
            added, changed = (parse_date(seconds, zone) for seconds in commits[path])
            return replace(item, published_at=added, updated_at=changed if self.dates_edits else added)
        saved = parse_date(int(modified), zone)
        return replace(item, updated_at=saved and FileTime.fromisoformat(saved.isoformat()))

    def _diagnose(self) -> list[str]:
        publication = self._publication()
        reasons: Counter[str] = Counter()
        with suppress(SourceError):  # A refresh reports that.
            for path, _ in self._folder.pages([]):
                with suppress(OSError):
                    front = detected_front_matter(read_bounded(self._folder.root / path))
                    if reason := publication.withheld_by(path, front):
                        reasons[reason] += 1
        return [*config_warnings(publication, self.settings), *withheld_counts(reasons)]

    def _quotable(self, item: Item, page: Page) -> Item:
        """Done last, because anchors and a newsletter's entries depend on the text as it was written."""
        resolve = partial(published_address, page, item.url or "")
        edits = quoting_edits(item.content, resolve, template_edits(item.content, page.front))
        sections = item.sections and shifted(item.sections, edits)
        content = edited(item.content, edits)
        return replace(item, content=content, sections=sections, is_screened=True)

    def _linked_address(self, publication: Publication, path: str) -> str | None:
        if self._folder.withholds(path):
            return None
        known = self._linked_addresses
        version = f"{self._versions.stamp(path)} {publication.digest(path)}"
        if known.get(path, ("", None))[0] != version:
            known[path] = version, self._read_address(path, publication)
        return known[path][1]

    def _read_address(self, path: str, publication: Publication) -> str | None:
        """None unless the page is published: a draft's address is as private as its text."""
        if not (file := self._folder.page(path)):
            return None
        try:
            data = read_bounded(file)
            text, _ = decode_with_warning(data, self.settings.encoding)
        except (OSError, UnicodeError):
            return None
        front, body = split_front_matter(text)
        if self._is_file_withheld(path, front, data, publication):
            return None
        page = Page(path, screened_front_matter(front), body, [], routing=publication.routing(path))
        page.read_dates(self.settings.zone)
        return self.address(page)

    def _read_page(self, path: str, data: bytes, publication: Publication) -> Page | Skipped | None:
        if is_oversized(data):
            return self._skip(path, data, publication, DOCUMENT_TOO_LARGE)
        try:
            text, misread = decode_with_warning(data, self.settings.encoding)
        except UnicodeError:
            return self._skip(path, data, publication, "it is not text in a known encoding; save it as UTF-8")
        front, body = split_front_matter(text)
        if self._is_file_withheld(path, front, data, publication):
            return None
        if reason := excess(body):
            return Skipped(path, reason)
        expander = IncludeExpander(self._folder, publication)
        visible = expander.page(body, path)
        front = screened_front_matter(front, body if expander.has_hidden_parts else "")
        content = self.prepare(front, visible).lstrip("\n").rstrip()
        if not content and not front.text("title", "description", "herotext", "layout", "home"):
            return Skipped(path, "it is empty")
        page = Page(path, front, content, read_lines(content), expander.warnings)
        page.routing = publication.routing(path)
        page.address_of = partial(self._linked_address, publication)
        if front.problem:
            page.warnings.insert(0, front.problem)
        if misread:
            page.warnings.append(misread)
        name_headings(page.lines, page.routing.generator)
        if "frontmatter." in content:
            for line in page.lines:
                line.text = line.text if line.links else filled(line.text, front)
        page.read_dates(self.settings.zone)
        return page

    def _skip(self, path: str, data: bytes, publication: Publication, reason: str) -> Skipped | None:
        """Not even a warning may name a draft."""
        is_withheld = self._is_withheld(path, detected_front_matter(data), publication)
        return None if is_withheld else Skipped(path, reason)

    def _is_file_withheld(self, path: str, front: FrontMatter, data: bytes, publication: Publication) -> bool:
        """`encoding` may be wrong for this file, and garble the front matter that hides it."""
        if self._is_withheld(path, front, publication):
            return True
        if not self.settings.encoding:
            return False
        detected = detected_front_matter(data)
        return detected != front and self._is_withheld(path, detected, publication)

    def _is_withheld(self, path: str, front: FrontMatter, publication: Publication) -> bool:
        return bool(publication.withheld_by(path, front))
