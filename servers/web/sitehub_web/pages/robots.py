"""The rules of a site's robots.txt."""

from protego import Protego

from sitehub_core.model.settings import is_web_address
from sitehub_web.addresses import Scope
from sitehub_web.hashing import digest_of

USER_AGENT = "hex-site-hub"


class Robots:
    """The parsed robots.txt of a site's host. An empty file allows everything."""

    def __init__(self, data: bytes, scope: Scope) -> None:
        text = data.decode("utf-8-sig", "replace")
        self._rules = Protego.parse(text)
        self._scope = scope
        self.digest = digest_of(text)

    @property
    def crawl_delay_s(self) -> float:
        """The seconds that the site asks the hub to leave between two requests."""
        return float(self._rules.crawl_delay(USER_AGENT) or 0)

    @property
    def sitemap_urls(self) -> list[str]:
        """The URLs of the sitemaps that robots.txt names."""
        return list(filter(is_web_address, self._rules.sitemaps))

    def forbids(self, address: str) -> bool:
        """Return whether robots.txt forbids the hub to fetch the page at an address."""
        return not self._rules.can_fetch(self._scope.url_of(address), USER_AGENT)
