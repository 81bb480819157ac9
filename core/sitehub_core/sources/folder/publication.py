"""The one place that decides whether a file is a published page, and which settings determine its URL."""

import os
import posixpath
import time
from functools import cached_property
from pathlib import Path
from typing import TypeVar
from urllib.parse import unquote

from sitehub_core.content.anchors import Generator
from sitehub_core.sources.folder.config.model import GeneratorConfig
from sitehub_core.sources.folder.front_matter import FrontMatter
from sitehub_core.sources.folder.routing import Routing
from sitehub_core.sources.folder.schedule import read_schedule
from sitehub_core.sources.folder.settings import MarkdownSettings
from sitehub_core.sources.folder.sites import GeneratedSite, SiteLocator
from sitehub_core.sources.privacy_fields import SCHEDULED_REASON, judge_publication

_T = TypeVar("_T")

# The hub's settings that, if the owner gives them, replace those in the site's own configuration.
_OVERRIDING_SETTINGS = frozenset({"generator", "clean_urls", "permalink_pattern", "rewrites"})


class Publication:
    """Decides which files of a folder are published, and at what URLs.

    It caches its answers, so make a new one for each scan of the folder and each request to read pages.

    A file is subject to every site generator's configuration in its own folder and in the folders above it. Each
    method raises `RefusedError` if one of those puts the whole site behind a password, or may hide pages that cannot
    be identified.
    """

    def __init__(self, settings: MarkdownSettings, locator: SiteLocator) -> None:
        self._settings = settings
        self._locator = locator
        self._routings_by_folder: dict[str, Routing] = {}
        self._digests_by_folder: dict[str, str] = {}

    def check(self) -> None:
        """Raise `RefusedError` if a generator configuration in or above the served folder lets no page be served."""
        self._locator.sites_for("")

    def withheld_reason(self, path: str, front: FrontMatter) -> str:
        """Return why a file is not served as a page, or "" if it is served. The reason never names the file."""
        for alias in self._path_and_link_target(path):
            reason = self._unbuilt_reason(alias)
            if reason:
                return reason
        # In VuePress the same field only hides the search box.
        if front.is_false("search") and self.routing(path).generator == "vitepress":
            return "by `search` in the front matter"
        return self.hidden_reason(path, front)

    def hidden_reason(self, path: str, front: FrontMatter) -> str:
        """Return why a file's text must stay private, even where another page includes it, or "" if it may be shown.

        Drafts, password-protected pages and scheduled pages are private. A file that the generator merely does not
        build as a page may still be included in one.
        """
        if front.hidden_by:
            return f"by `{front.hidden_by}` in the front matter"
        if any(self._is_locked(alias, front) for alias in self._path_and_link_target(path)):
            return "by `encrypt` in the site's config"
        settings = self._settings
        verdict = judge_publication(
            front.fields, settings.public_statuses, settings.zone, " in the front matter"
        )
        if verdict.reason:
            return verdict.reason
        is_dated_in_future = read_schedule(path, front, settings.zone).dated_at > time.time()
        if is_dated_in_future and not self._publishes_future_pages(path):
            return SCHEDULED_REASON
        return ""

    def may_name(self, path: str) -> bool:
        """Return whether a warning may reveal the path of a file that could not be read.

        It may unless a generator configuration excludes the file or puts it behind a password.
        """
        return not self._unbuilt_reason(path) and not self._is_locked(path, FrontMatter())

    def may_hold_passwords(self, file: Path) -> bool:
        """Return whether a file is part of a generator configuration that may put pages behind a password."""
        for config in self.configs():
            may_lock_pages = config.locks.has_path_rules or config.locks.unread
            if may_lock_pages and str(file) in config.files:
                return True
        return False

    def configs(self) -> list[GeneratorConfig]:
        """Return the generator configurations found so far. They are looked up as files are passed to other methods."""
        return self._locator.configs()

    def digest(self, path: str) -> str:
        """Return a string that changes whenever the generator configurations that apply to a file change."""
        folder = posixpath.dirname(path)
        if folder not in self._digests_by_folder:
            site_digests = [_site_digest(site) for site in self._locator.sites_for(folder)]
            # Whether the owner gives a setting decides whether the site's own is followed.
            self._digests_by_folder[folder] = " ".join(site_digests + sorted(self._overrides))
        return self._digests_by_folder[folder]

    def routing(self, path: str) -> Routing:
        """Return the settings that determine a file's URL.

        They come from the site generator's configuration, except for those that the owner set in the hub's config.
        """
        folder = posixpath.dirname(path)
        if folder not in self._routings_by_folder:
            self._routings_by_folder[folder] = self._build_routing(path)
        return self._routings_by_folder[folder]

    @cached_property
    def _overrides(self) -> frozenset[str]:
        """The names of the URL settings that the owner set in the hub's config. They override the generator's."""
        return _OVERRIDING_SETTINGS & self._settings.model_fields_set

    def _sites_of(self, path: str) -> tuple[GeneratedSite, ...]:
        return self._locator.sites_for(posixpath.dirname(path))

    def _path_and_link_target(self, path: str) -> list[str]:
        """Return a file's path and, if the file is a symbolic link within the served folder, its target's path too."""
        root = self._locator.real_root
        file = os.path.join(root, path)
        if not os.path.islink(file):
            return [path]
        target = Path(os.path.realpath(file))
        if not target.is_relative_to(root):
            return [path]
        return [path, target.relative_to(root).as_posix()]

    def _unbuilt_reason(self, path: str) -> str:
        """Return why a generator configuration keeps a file from becoming a page, or "" if none does."""
        sites = self._sites_of(path)
        # Jekyll is often told to leave out a folder because another generator builds it.
        other_sites = tuple(site for site in sites if not site.config.is_hexo_or_jekyll)
        if any(site.contains(path) for site in other_sites):
            sites = other_sites
        for site in sites:
            reason = site.unbuilt_reason(path)
            if reason:
                return reason
        return ""

    def _is_locked(self, path: str, front: FrontMatter) -> bool:
        return any(site.is_locked(path, front, self._settings) for site in self._sites_of(path))

    def _publishes_future_pages(self, path: str) -> bool:
        """Return whether a file is known to be built by VuePress or VitePress, which ignore a page's future date."""
        if "generator" in self._overrides:
            return self._settings.generator != "plain"
        return any(site.config.generator != "plain" for site in self._sites_of(path))

    def _build_routing(self, path: str) -> Routing:
        settings = self._settings
        site = self._addressing_site(path)
        if not site:
            return Routing(
                base_url=settings.base_url,
                generator=settings.generator,
                permalink_pattern=settings.permalink_pattern,
                rewrites=settings.rewrites,
                clean_urls=settings.clean_urls,
            )
        config = site.config
        return Routing(
            base_url=_site_base_url(settings.base_url, site.placement.hub_subfolder),
            generator=self._override_or("generator", config.generator),
            permalink_pattern=self._override_or("permalink_pattern", config.permalink_pattern),
            rewrites=self._override_or("rewrites", config.rewrites),
            clean_urls=self._override_or("clean_urls", config.clean_urls),
            locales=config.locales or (),
            placement=site.placement,
        )

    def _override_or(self, setting: str, site_value: _T) -> _T:
        """Return a setting's value from the hub's config if the owner set it there, or else `site_value`."""
        if setting not in self._overrides:
            return site_value
        override: _T = getattr(self._settings, setting)
        return override

    def _addressing_site(self, path: str) -> GeneratedSite | None:
        """Return the generated site whose configuration determines a file's URL, or None if there is none.

        If several sites qualify, the nearest one wins, but those whose configuration has no files come last.
        """
        sites = [site for site in self._sites_of(path) if self._matches_settings(site, path)]
        for site in sites:
            if site.config.files:
                return site
        return sites[0] if sites else None

    def _matches_settings(self, site: GeneratedSite, path: str) -> bool:
        """Return whether the hub's settings, such as `generator` and `base_url`, fit this generated site.

        Several sites may be built from the same file, and this tells which of them the owner means.
        """
        settings = self._settings
        generator = site.config.generator
        if generator == "plain" or not site.contains(path):
            return False

        is_other_generator = _without_version(settings.generator) != _without_version(generator)
        if "generator" in self._overrides and is_other_generator:
            return False

        # The hub's own `rewrites` and `permalink_pattern` start at the hub's folder, and not at the site's.
        placement = site.placement
        is_nested = placement.hub_subfolder or placement.site_subfolder
        has_own_routes = settings.rewrites or settings.permalink_pattern
        if is_nested and has_own_routes:
            return False

        if not settings.base_url:
            return True
        return unquote(settings.base_url).endswith(f"/{placement.hub_subfolder}")


def _site_digest(site: GeneratedSite) -> str:
    return f"{site.config.digest}{site.placement.hub_subfolder}:{site.placement.site_subfolder}"


def _without_version(generator: Generator) -> str:
    """Return a generator's name without its version, such as `vuepress` for `vuepress2`."""
    return generator.rstrip("12")


def _site_base_url(hub_base_url: str, hub_subfolder: str) -> str:
    """Return the URL of a whole site, given that of the subfolder that the hub serves.

    For `https://a.com/blog/weekly/` and the subfolder `weekly/`, it is `https://a.com/blog/`.
    """
    if not hub_base_url:
        return ""
    depth = hub_subfolder.count("/")
    site_url, *_subfolders = hub_base_url.rsplit("/", depth + 1)
    return f"{site_url}/"
