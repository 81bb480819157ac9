"""The settings that decide a page's URL, whether they come from the hub or from the site's own configuration."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from sitehub_core.content.anchors import Generator


@dataclass(frozen=True, slots=True)
class Placement:
    """How the folder that the hub serves and a generator's folder of pages are nested.

    At most one of the two fields is set. Neither is set if the two folders are the same.
    """

    hub_subfolder: str = ""
    """The path of the served folder inside the generator's folder, such as `weekly/`."""
    site_subfolder: str = ""
    """The path of the generator's folder inside the served folder, such as `docs/`."""

    def site_path(self, path: str) -> str:
        """Convert a file's path relative to the served folder into its path relative to the generator's folder."""
        return self.hub_subfolder + path.removeprefix(self.site_subfolder)


@dataclass(frozen=True, slots=True)
class Routing:
    """The settings by which the files of one site get their published URLs."""

    base_url: str = ""
    generator: Generator = "plain"
    permalink_pattern: str | None = ""
    """A site-wide pattern such as `/:year/:slug.html`. None if the site has one that could not be read."""
    rewrites: Mapping[str, str] | None = field(default_factory=dict)
    """VitePress's `rewrites`. None if the site has some that could not be read."""
    clean_urls: bool = False
    locales: tuple[str, ...] = ()
    """The folders of the site's other languages, such as `zh/`."""
    placement: Placement = field(default_factory=Placement)
