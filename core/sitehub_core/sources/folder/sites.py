"""Finding the generated sites (VitePress, Hexo and so on) that a folder's files belong to.

The folder that the hub serves may be a generator's whole site, a part of one, or hold several. Nothing is served from
a site whose configuration may hide pages but cannot be read.
"""

import os
import posixpath
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from sitehub_core.model.errors import RefusedError, SourceError
from sitehub_core.sources.folder.config.finder import ConfigFinder
from sitehub_core.sources.folder.config.model import GeneratorConfig
from sitehub_core.sources.folder.files import Folder
from sitehub_core.sources.folder.front_matter import FrontMatter
from sitehub_core.sources.folder.page import MarkdownPage
from sitehub_core.sources.folder.routes import possible_routes
from sitehub_core.sources.folder.routing import Placement, Routing
from sitehub_core.sources.folder.settings import MarkdownSettings

# A built file in `dist/`, or a template such as `[name].md`, which gives many pages but none at its own address.
_NOT_A_VITEPRESS_PAGE = re.compile(r"(?:^|/)dist/|\[[^/]*\]")


@dataclass(frozen=True, slots=True)
class GeneratedSite:
    """A site that a generator builds from files in the folder that the hub serves.

    The paths that its methods take are relative to the served folder.
    """

    config: GeneratorConfig
    placement: Placement

    def contains(self, path: str) -> bool:
        """Return whether a file is inside the site's folder of pages."""
        return path.startswith(self.placement.site_subfolder)

    def unbuilt_reason(self, path: str) -> str:
        """Return why the generator makes no page from a file, in words for `doctor`, or "" if it makes one."""
        is_vitepress = self.config.generator == "vitepress"
        if not self.contains(path):
            return "by `srcDir` in the site's config" if is_vitepress else ""
        site_path = self.placement.site_path(path)
        if is_vitepress and _NOT_A_VITEPRESS_PAGE.search(site_path):
            return "as VitePress's templates or built files"
        setting = self.config.excluding_setting(site_path)
        return f"by `{setting}` in the site's config" if setting else ""

    def is_locked(self, path: str, front: FrontMatter, settings: MarkdownSettings) -> bool:
        """Return whether the site's theme puts a page behind a password, because of its tags or its path."""
        locks = self.config.locks
        if locks.tags and any(tag.casefold() in locks.tags for tag in front.labels("tag", "tags")):
            return True
        if not locks.has_path_rules or not self.contains(path):
            return False
        site_path = self.placement.site_path(path)
        return locks.covers(site_path, self._possible_routes(site_path, front, settings))

    def _possible_routes(self, site_path: str, front: FrontMatter, settings: MarkdownSettings) -> set[str]:
        """Return every path under the site's base at which a page may be published."""
        config = self.config
        page = MarkdownPage(site_path, front, content="", lines=[])
        page.read_dates(settings.zone)
        routing = Routing(
            generator=config.generator,
            permalink_pattern=config.permalink_pattern or settings.permalink_pattern,
            rewrites=config.rewrites or {},
            clean_urls=config.clean_urls,
            locales=config.locales or (),
        )
        routes = possible_routes(routing, site_path, front, page.published)
        if config.locales is None and "/" in site_path:
            # The site's languages could not be read, so the page's top folder may be one of them.
            top_folder = site_path.partition("/")[0]
            localised = replace(routing, locales=(f"{top_folder}/",))
            routes |= possible_routes(localised, site_path, front, page.published)
        return routes


class SiteLocator:
    """Finds the generated sites that each subfolder of the served folder belongs to, and remembers them."""

    def __init__(
        self, settings: MarkdownSettings, finder: ConfigFinder, excluded_examples: dict[Path, str]
    ) -> None:
        """`excluded_examples` is a cache that the caller keeps between scans, and that this object fills.

        If part of a site's configuration is unreadable, the owner must list the private pages in the hub's `exclude`
        setting. For each such configuration, the cache holds one excluded page as proof that this was done.
        """
        self.real_root = Path(os.path.realpath(settings.path))
        """The served folder, with symbolic links resolved."""
        self._settings = settings
        self._finder = finder
        self._excluded_examples = excluded_examples
        self._sites_by_folder: dict[str, tuple[GeneratedSite, ...]] = {}

    def sites_for(self, folder: str) -> tuple[GeneratedSite, ...]:
        """Return the generated sites whose configuration is in `folder` or above it, the nearest first.

        `folder` is relative to the served folder. Raises `RefusedError` if one of the sites is wholly behind a
        password, or has private pages that cannot be identified.
        """
        if folder not in self._sites_by_folder:
            self._sites_by_folder[folder] = self._find_sites(folder)
        return self._sites_by_folder[folder]

    def configs(self) -> list[GeneratorConfig]:
        """Return the configuration of each site that has been found so far."""
        configs_by_location = {}
        for sites in list(self._sites_by_folder.values()):  # A copy, since another thread may add a folder.
            for site in sites:
                configs_by_location[site.config.location] = site.config
        return list(configs_by_location.values())

    def _find_sites(self, folder: str) -> tuple[GeneratedSite, ...]:
        """Collect the sites for a subfolder by walking down to it from the served folder."""
        if not folder:
            return self._find_sites_around_root()
        sites = self.sites_for("")
        # A link or an include may name a folder that is outside the hub's, or that does not exist.
        if folder.startswith(("..", "/")):
            return sites

        subfolder = ""
        for name in filter(None, folder.split("/")):
            subfolder = posixpath.join(subfolder, name)
            if subfolder not in self._sites_by_folder:
                real_folder = os.path.join(self.real_root, subfolder)
                if not os.path.isdir(real_folder):
                    break
                own_sites = self._read_sites([real_folder], self.real_root)
                self._sites_by_folder[subfolder] = own_sites + sites
            sites = self._sites_by_folder[subfolder]
        return sites

    def _find_sites_around_root(self) -> tuple[GeneratedSite, ...]:
        """Return the sites that are configured in the served folder or in any folder above it."""
        real_root = self.real_root
        sites = self._read_sites([real_root, *real_root.parents], real_root)
        # If `path` is a symbolic link, a site may be around the link as well as around its target.
        link = self._settings.path
        link_parents = [folder for folder in link.parents if folder not in real_root.parents]
        return sites + self._read_sites(link_parents, link)

    def _read_sites(self, folders: Iterable[str | Path], hub_folder: Path) -> tuple[GeneratedSite, ...]:
        """Return the sites that are configured directly in `folders`, and whose pages overlap with `hub_folder`."""
        sites = []
        for folder in folders:
            for config in self._finder.configs_in(str(folder), hub_folder):
                placement = _find_placement(config.root, hub_folder)
                if placement is None:
                    continue
                site = GeneratedSite(config, placement)
                self._check_can_be_served(site)
                sites.append(site)
        return tuple(sites)

    def _check_can_be_served(self, site: GeneratedSite) -> None:
        """Raise `RefusedError` if a whole site is behind a password, or if its private pages cannot be identified."""
        lock_setting = site.config.locks.whole_site
        if lock_setting:
            raise RefusedError(
                f"`{lock_setting}` in the site's config puts the whole site behind a password, so nothing is "
                "served; lift that lock, or remove the site from the hub"
            )
        unread = describe_unread_settings(site.config, self._settings)
        if unread and not self._is_covered_by_exclude(site):
            raise RefusedError(
                f"{unread} in the site's config may keep pages from visitors, and cannot be read, so nothing "
                "is served; list those pages in `exclude`, in the site's table in hub.toml, or write that part "
                "of the config in plain values, since the hub never runs it. An `exclude` that leaves out no "
                "further page does not count; if there is none to leave out, set `exclude = []`"
            )

    def _is_covered_by_exclude(self, site: GeneratedSite) -> bool:
        """Return whether the owner has used the hub's `exclude` setting to say which of a site's pages are private.

        That is required if part of the site's own configuration cannot be read. It counts as done if `exclude` is
        explicitly `[]`, or if it excludes at least one page that would otherwise be served.
        """
        settings = self._settings
        if not settings.exclude:
            return "exclude" in settings.model_fields_set
        whole_folder = Folder(settings.path, snippets=settings.snippets)
        served_folder = Folder(settings.path, settings.exclude)

        def is_kept_out_only_by_exclude(path: str) -> bool:
            if not served_folder.withholds(path) or not site.contains(path):
                return False
            return not site.unbuilt_reason(path) and not site.is_locked(path, FrontMatter(), settings)

        # Checking the page that was found last time spares listing the whole folder.
        example = self._excluded_examples.get(site.config.location)
        if example and whole_folder.page(example) and is_kept_out_only_by_exclude(example):
            return True
        with suppress(SourceError):  # The folder holds no page.
            for path, _ in whole_folder.pages([]):
                if is_kept_out_only_by_exclude(path):
                    self._excluded_examples[site.config.location] = path
                    return True
        return False


def describe_unread_settings(config: GeneratorConfig, settings: MarkdownSettings) -> str:
    """Name the parts of a configuration that may hide pages but could not be read, as a phrase for a message."""
    names = list(config.unread)
    # A password rule names pages by their addresses, and those depend on the permalink pattern.
    are_routes_unknown = config.permalink_pattern is None and not settings.permalink_pattern
    if config.locks.has_path_rules and are_routes_unknown:
        names.append("permalinkPattern")
    return " and ".join(f"`{name}`" for name in names)


def _find_placement(site_folder: Path, hub_folder: Path) -> Placement | None:
    """Return how a site's folder and the served folder are nested, or None if neither contains the other."""
    if hub_folder == site_folder:
        return Placement()
    if hub_folder.is_relative_to(site_folder):
        return Placement(hub_subfolder=f"{hub_folder.relative_to(site_folder).as_posix()}/")
    if site_folder.is_relative_to(hub_folder):
        return Placement(site_subfolder=f"{site_folder.relative_to(hub_folder).as_posix()}/")
    return None
