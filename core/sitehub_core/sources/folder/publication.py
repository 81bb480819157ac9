"""The one place that decides whether a file is a published page, and by what rules it gets its address."""

import os
import posixpath
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from sitehub_core.model.errors import RefusedError, SourceError
from sitehub_core.sources.flags import judge
from sitehub_core.sources.folder.config.finder import ConfigFinder
from sitehub_core.sources.folder.config.site import SiteConfig
from sitehub_core.sources.folder.files import Folder
from sitehub_core.sources.folder.front_matter import FrontMatter
from sitehub_core.sources.folder.page import Page
from sitehub_core.sources.folder.routes import possible_routes
from sitehub_core.sources.folder.routing import Routing
from sitehub_core.sources.folder.schedule import read_schedule
from sitehub_core.sources.folder.settings import MarkdownSettings

# VitePress makes many pages from a file such as `[name].md`, and none at its own address.
_NOT_A_VITEPRESS_PAGE = re.compile(r"(?:^|/)dist/|\[[^/]*\]")


@dataclass(frozen=True, slots=True)
class _Site:
    """A configuration, and where its pages are in relation to the hub's folder."""

    config: SiteConfig
    above: str = ""
    below: str = ""

    def path_of(self, path: str) -> str | None:
        """A file's path from the site's folder. None if it is outside that."""
        return self.above + path.removeprefix(self.below) if path.startswith(self.below) else None

    def unbuilt_by(self, path: str) -> str:
        """Why this site makes no page of a file. Empty if it does."""
        inner = self.path_of(path)
        is_vitepress = self.config.generator == "vitepress"
        if inner is None:
            setting = "srcDir" if is_vitepress else ""
        elif is_vitepress and _NOT_A_VITEPRESS_PAGE.search(inner):
            return "as VitePress's templates or built files"
        else:
            setting = self.config.leaves_out(inner)
        return f"by `{setting}` in the site's config" if setting else ""


class Publication:
    """What the site publishes at one moment. Make a new one for each scan and each read.

    A page is under every configuration in its own folder and in those above it. Each method raises `RefusedError`
    if one of them locks the whole site, or may keep back pages that cannot be told from the rest.
    """

    def __init__(self, settings: MarkdownSettings, finder: ConfigFinder, answers: dict[Path, str]) -> None:
        """`answers` outlives this object. For each config that waited, it keeps a page that `exclude` leaves out."""
        self._settings = settings
        self._finder = finder
        self._answers = answers
        self._real_root = Path(os.path.realpath(settings.path))
        self._sites: dict[str, tuple[_Site, ...]] = {}
        self._routings: dict[str, Routing] = {}
        self._digests: dict[str, str] = {}

    def check(self) -> None:
        """Raise `RefusedError` if nothing may be served."""
        self._sites_in("")

    def withheld_by(self, path: str, front: FrontMatter) -> str:
        """Why a file is not served as a page, in words for `doctor` that do not name it. Empty if it is served."""
        for each in self._names_of(path):
            if reason := self._unbuilt_by(each):
                return reason
        # In VuePress the same field only hides the search box.
        if front.denies("search") and self.routing(path).generator == "vitepress":
            return "by `search` in the front matter"
        return self.hidden_by(path, front)

    def hidden_by(self, path: str, front: FrontMatter) -> str:
        """Why a file's text may appear nowhere. A file that is merely not built may still be included."""
        if front.hidden_by:
            return f"by `{front.hidden_by}` in the front matter"
        if any(self._is_locked(each, front) for each in self._names_of(path)):
            return "by `encrypt` in the site's config"
        settings = self._settings
        verdict = judge(front.fields, settings.public_statuses, settings.zone, " in the front matter")
        return verdict.reason or self._by_date(path, front)

    def may_name(self, path: str) -> bool:
        """Whether a warning may give the path of a file or a folder that could not be read."""
        return not (self._unbuilt_by(path) or self._is_locked(path, FrontMatter()))

    def holds_passwords(self, file: Path) -> bool:
        """Whether a file is part of a configuration that locks pages."""
        configs = (config for config in self.configs() if config.locks.names_pages or config.locks.unread)
        return any(str(file) in config.files for config in configs)

    def configs(self) -> list[SiteConfig]:
        """The configurations that have been met so far."""
        met = {site.config.location: site.config for sites in list(self._sites.values()) for site in sites}
        return list(met.values())

    def digest(self, path: str) -> str:
        """A text that changes when the configurations above a file do."""
        folder = posixpath.dirname(path)
        if folder not in self._digests:
            sites = self._sites_in(folder)
            places = [f"{site.config.digest}{site.above}:{site.below}" for site in sites]
            # Whether a setting is stated decides if the site's own is followed.
            self._digests[folder] = " ".join([*places, *sorted(self._stated)])
        return self._digests[folder]

    def routing(self, path: str) -> Routing:
        folder = posixpath.dirname(path)
        if folder not in self._routings:
            self._routings[folder] = self._routing(path)
        return self._routings[folder]

    @cached_property
    def _stated(self) -> set[str]:
        return self._settings.model_fields_set & {"generator", "clean_urls", "permalink_pattern", "rewrites"}

    def _names_of(self, path: str) -> set[str]:
        """The path, and for a symbolic link that of the file too."""
        file = os.path.join(self._real_root, path)
        if not os.path.islink(file):
            return {path}
        target = Path(os.path.realpath(file))
        if not target.is_relative_to(self._real_root):
            return {path}
        return {path, target.relative_to(self._real_root).as_posix()}

    def _unbuilt_by(self, path: str) -> str:
        sites = self._sites_in(posixpath.dirname(path))
        # Jekyll is often told to leave out a folder because another generator builds it.
        others = [site for site in sites if not site.config.is_hexo_or_jekyll]
        is_built_by_another = any(site.path_of(path) is not None for site in others)
        reasons = (site.unbuilt_by(path) for site in (others if is_built_by_another else sites))
        return next(filter(None, reasons), "")

    def _is_locked(self, path: str, front: FrontMatter) -> bool:
        return any(self._is_locked_by(site, path, front) for site in self._sites_in(posixpath.dirname(path)))

    def _is_locked_by(self, site: _Site, path: str, front: FrontMatter) -> bool:
        locks = site.config.locks
        if locks.tags and any(tag.casefold() in locks.tags for tag in front.labels("tag", "tags")):
            return True
        inner = site.path_of(path)
        if inner is None or not locks.names_pages:
            return False
        return locks.covers(inner, self._possible_routes(site.config, inner, front))

    def _possible_routes(self, config: SiteConfig, inner: str, front: FrontMatter) -> set[str]:
        page = Page(inner, front, "", [])
        page.read_dates(self._settings.zone)
        # If the languages could not be read, any top folder may be one.
        locales = (inner[: inner.find("/") + 1],) if config.locales is None else config.locales
        pattern = config.permalink_pattern or self._settings.permalink_pattern
        routing = Routing("", config.generator, pattern, config.rewrites or {}, config.clean_urls, locales)
        routes = possible_routes(routing, inner, front, page.published)
        if config.locales is None:
            routes |= possible_routes(replace(routing, locales=()), inner, front, page.published)
        return routes

    def _by_date(self, path: str, front: FrontMatter) -> str:
        is_ahead = read_schedule(path, front, self._settings.zone).dated > time.time()
        if is_ahead and not self._ignores_dates(path):
            return "scheduled for later; each comes in when its date has passed"
        return ""

    def _ignores_dates(self, path: str) -> bool:
        """Whether the generator is known to publish a page that is dated in the future."""
        if "generator" in self._stated:
            return self._settings.generator != "plain"
        return any(site.config.generator != "plain" for site in self._sites_in(posixpath.dirname(path)))

    def _routing(self, path: str) -> Routing:
        """What the hub's settings state stands. The nearest configuration gives the rest."""
        settings = self._settings
        own = Routing(
            settings.base_url,
            settings.generator,
            settings.permalink_pattern,
            settings.rewrites,
            settings.clean_urls,
        )
        sites = [site for site in self._sites_in(posixpath.dirname(path)) if self._gives_links(site, path)]
        if not sites:
            return own
        site = next((site for site in sites if site.config.files), sites[0])
        config = site.config
        folders_up = site.above.count("/")
        return Routing(
            base_url=settings.base_url and settings.base_url.rsplit("/", folders_up + 1)[0] + "/",
            generator=own.generator if "generator" in self._stated else config.generator,
            permalink_pattern=(
                own.permalink_pattern if "permalink_pattern" in self._stated else config.permalink_pattern
            ),
            rewrites=own.rewrites if "rewrites" in self._stated else config.rewrites,
            clean_urls=own.clean_urls if "clean_urls" in self._stated else config.clean_urls,
            locales=config.locales or (),
            above=site.above,
            below=site.below,
        )

    def _gives_links(self, site: _Site, path: str) -> bool:
        """Whether `base_url` and `generator` describe this site, and not another that is made from its files."""
        settings = self._settings
        generator = site.config.generator
        if generator == "plain" or site.path_of(path) is None:
            return False
        is_other_generator = settings.generator.rstrip("12") != generator.rstrip("12")
        if "generator" in self._stated and is_other_generator:
            return False
        if (site.above or site.below) and (settings.rewrites or settings.permalink_pattern):
            return False  # These start at the hub's folder.
        return not settings.base_url or unquote(settings.base_url).endswith(f"/{site.above}")

    def _sites_in(self, folder: str) -> tuple[_Site, ...]:
        """The sites that the files of a folder may be part of, the nearest first."""
        if folder not in self._sites:
            # A link or an include may name a folder that is not there, or not inside the hub's.
            names = [] if folder.startswith(("..", "/")) else folder.split("/")
            sites = self._sites[""] if "" in self._sites else self._sites_of_the_root()
            self._sites[""] = sites
            inner = ""
            for name in filter(None, names):
                inner = posixpath.join(inner, name)
                place = os.path.join(self._real_root, inner)
                if inner not in self._sites:
                    if not os.path.isdir(place):
                        break
                    self._sites[inner] = self._sites_at([place], self._real_root) + sites
                sites = self._sites[inner]
            self._sites[folder] = sites
        return self._sites[folder]

    def _sites_of_the_root(self) -> tuple[_Site, ...]:
        """Where `path` is a symbolic link, the site may be around either of its ends."""
        real = self._real_root
        sites = self._sites_at(map(str, (real, *real.parents)), real)
        others = (folder for folder in self._settings.path.parents if folder not in real.parents)
        return sites + self._sites_at(map(str, others), self._settings.path)

    def _sites_at(self, folders: Iterable[str], pages: Path) -> tuple[_Site, ...]:
        sites = []
        for folder in folders:
            for config in self._finder.configs_in(folder, pages):
                if site := _placed(config, pages):
                    self._refuse_if_closed(site)
                    sites.append(site)
        return tuple(sites)

    def _refuse_if_closed(self, site: _Site) -> None:
        config = site.config
        if setting := config.locks.whole_site:
            raise RefusedError(
                f"`{setting}` in the site's config puts the whole site behind a password, so nothing is served; "
                "lift that lock, or remove the site from the hub"
            )
        unread = unread_settings(config, self._settings)
        if unread and not self._is_answered(site):
            raise RefusedError(
                f"{unread} in the site's config may keep pages from visitors, and cannot be read, so nothing "
                "is served; list those pages in `exclude`, in the site's table in hub.toml, or write that part "
                "of the config in plain values, since the hub never runs it. An `exclude` that leaves out no "
                "further page does not count; if there is none to leave out, set `exclude = []`"
            )

    def _is_answered(self, site: _Site) -> bool:
        """Whether `exclude` can be the owner's answer to a config that cannot be read."""
        settings = self._settings
        if not settings.exclude:
            return "exclude" in settings.model_fields_set
        whole = Folder(settings.path, snippets=settings.snippets)
        served = Folder(settings.path, settings.exclude)

        def is_further_page(path: str) -> bool:
            if not served.withholds(path) or site.path_of(path) is None:
                return False
            return not (site.unbuilt_by(path) or self._is_locked_by(site, path, FrontMatter()))

        known = self._answers.get(site.config.location)
        if known and whole.page(known) and is_further_page(known):
            return True
        with suppress(SourceError):  # The folder holds no page.
            for path, _ in whole.pages([]):
                if is_further_page(path):
                    self._answers[site.config.location] = path
                    return True
        return False


def unread_settings(config: SiteConfig, settings: MarkdownSettings) -> str:
    """The settings and files that may keep pages from visitors and could not be read, for a message."""
    names = list(config.unread)
    has_unknown_routes = config.permalink_pattern is None and not settings.permalink_pattern
    if config.locks.names_pages and has_unknown_routes:
        names.append("permalinkPattern")
    return " and ".join(f"`{name}`" for name in names)


def _placed(config: SiteConfig, pages: Path) -> _Site | None:
    """None if the site's folder and the hub's have no file in common."""
    if pages == config.root:
        return _Site(config)
    if pages.is_relative_to(config.root):
        return _Site(config, above=f"{pages.relative_to(config.root).as_posix()}/")
    if config.root.is_relative_to(pages):
        return _Site(config, below=f"{config.root.relative_to(pages).as_posix()}/")
    return None
