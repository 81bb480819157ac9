"""A site's built folder, copied into the store as it changes."""

import os
import threading
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urljoin

from anyio import to_thread

from sitehub_core.model.errors import SourceError
from sitehub_core.model.limits import DOCUMENT_TOO_LARGE
from sitehub_core.sources.folder.files import Folder, is_oversized, is_settled, read_bounded
from sitehub_core.text.decoding import decode
from sitehub_web import docsify
from sitehub_web.catalogue import facts_of
from sitehub_web.last_sitemap import with_last_sitemap
from sitehub_web.listing import MAX_LISTING_BYTES, MAX_PAGES, Entry, Listing, read_listing, read_robots
from sitehub_web.page import Facts
from sitehub_web.paths import HOME, Scope, key_of
from sitehub_web.store import UNLISTED, Page, PageStore


class BuiltFolder:
    """Keeps the store equal to the pages in a folder."""

    def __init__(self, root: Path, store: PageStore, scope: Scope, encoding: str) -> None:
        self._store, self._scope, self._encoding = store, scope, encoding
        self._folder = Folder(root, suffixes=(".html", ".htm", ".md"), holds="built page")
        self._copying = threading.Lock()
        self.left_out: Counter[str] = Counter()
        """How many pages the sitemap `omitted`, and how many robots.txt has `forbidden`."""
        self.warnings: list[str] = []
        self.has_lost_sitemap = False
        self.progress: tuple[int, int] | None = None

    async def survey(self) -> None:
        # Abandoned on cancel, because a network mount can hang for good.
        files, home = await to_thread.run_sync(self._scan, abandon_on_cancel=True)
        robots = await read_robots(self._read, self._scope)
        listing = await read_listing(self._read, self._scope, robots, home.feed if home else "")
        listing = await to_thread.run_sync(with_last_sitemap, listing, self._store)
        self.has_lost_sitemap = listing.is_remembered
        await to_thread.run_sync(self._copy_listed, files, listing, abandon_on_cancel=True)

    async def check(self, paths: Sequence[str]) -> None:
        await self.survey()  # Which costs little, and learns that the sitemap has dropped a page.

    async def run(self) -> None:
        """A folder has nothing to do between surveys."""

    async def aclose(self) -> None:
        pass

    def _scan(self) -> tuple[dict[str, tuple[str, os.stat_result]], Page | None]:
        """Each page's file by its path, and the home page."""
        warnings: list[str] = []
        files = {_path_of(name): (name, status) for name, status in self._folder.pages(warnings)}
        home = self._copy(HOME, *files[HOME], self._store.page(HOME)) if HOME in files else None
        if not home:
            self._store.remove([HOME])
        is_docsify = bool(home and home.state == "shell")
        files = {path: file for path, file in files.items() if docsify.is_markdown(path) == is_docsify}
        if not files:
            raise SourceError("the folder holds no built page; build the site, and set `path` to its output")
        self.warnings = warnings
        return files, home

    async def _read(self, address: str) -> bytes | None:
        # The folder is all that there is of the host, so robots.txt is looked for in it too.
        is_robots = address == urljoin(self._scope.base_url, "/robots.txt")
        path = "robots.txt" if is_robots else self._scope.path_of(address)
        return await to_thread.run_sync(self._read_file, path, abandon_on_cancel=True) if path else None

    def _read_file(self, path: str) -> bytes | None:
        if not (file := self._folder.file(path)):
            return None
        try:
            if file.stat().st_size > MAX_LISTING_BYTES:
                raise SourceError(f"{path} is over the limit of {MAX_LISTING_BYTES >> 20} MB; split it")
            return file.read_bytes()
        except OSError as error:
            raise SourceError(f"{path} cannot be read ({error.strerror}); check its permissions") from error

    def _copy_listed(self, files: dict[str, tuple[str, os.stat_result]], listing: Listing) -> None:
        left_out: Counter[str] = Counter()
        wanted = {}
        for path, file in files.items():
            if not self._scope.wants(path):
                continue
            if listing.forbids(path):
                left_out["forbidden"] += 1
            elif listing.omits(path) and not docsify.is_markdown(path):
                left_out["omitted"] += 1
            else:
                wanted[path] = file
        if len(wanted) > MAX_PAGES:
            raise SourceError(
                f"the folder has over {MAX_PAGES:,} pages; narrow it with `include` or `exclude`"
            )
        with self._copying:
            known = self._store.pages()
            self._store.remove(known.keys() - wanted.keys() - {HOME})
            if HOME in known and HOME not in wanted and known[HOME].mark != UNLISTED:
                self._store.update(HOME, mark=UNLISTED)
            for path, file in wanted.items():
                page = self._copy(path, *file, known.get(path))
                published = listing.entries.get(key_of(path), Entry(path)).published
                if (page.mark, page.published) != ("", published):
                    self._store.update(path, mark="", published=published)
            self.left_out = left_out

    def _copy(self, path: str, name: str, status: os.stat_result, known: Page | None) -> Page:
        stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        if known and known.conditions == stamp:
            return known
        page = (known or Page(path, mark=UNLISTED))._replace(conditions=stamp if is_settled(status) else "")
        try:
            data = read_bounded(self._folder.root / name)
            if is_oversized(data):
                return self._store.put(page, Facts("unreadable", problem=DOCUMENT_TOO_LARGE))
            text = decode(data, self._encoding)
        except OSError as error:
            problem = f"it cannot be read ({error.strerror}); check its permissions"
            return self._store.put(page._replace(conditions=""), Facts("unreadable", problem=problem))
        except UnicodeError:
            return self._store.put(page, Facts("unreadable", problem="it is not text; save it as UTF-8"))
        return self._store.put(page, facts_of(text, path, self._scope), text)


def _path_of(name: str) -> str:
    path = name.replace("?", "%3F")
    return path.removesuffix("index.html") if path.endswith("/index.html") else path
