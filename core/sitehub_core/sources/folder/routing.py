"""The rules by which a page gets its address, whether the hub's settings or the site's own state them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from sitehub_core.content.anchors import Generator


@dataclass(frozen=True, slots=True)
class Routing:
    """How the files of one site become addresses."""

    base_url: str = ""
    generator: Generator = "plain"
    permalink_pattern: str | None = ""
    """None if the site has one that could not be read, as for `rewrites`."""
    rewrites: Mapping[str, str] | None = field(default_factory=dict)
    clean_urls: bool = False
    locales: tuple[str, ...] = ()
    """The folders of the site's other languages, such as `zh/`."""
    above: str = ""
    """Where the hub's folder is inside the site's, such as `weekly/`."""
    below: str = ""
    """Where the site's folder is inside the hub's, such as `docs/`."""

    def site_path(self, path: str) -> str:
        """A file's path from the site's folder, given its path from the hub's."""
        return self.above + path.removeprefix(self.below)
