"""What drafting needs to know of the owner's sites. The drafts server and a site's own server each provide it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sitehub_core.model.requests import ReadRequest, SearchRequest
from sitehub_core.model.wire import SiteStatus

Result = Mapping[str, Any]
"""One result of a search, or the reply to a read."""


class Found(NamedTuple):
    """The results of one site's search, and the `errors` of that reply."""

    results: Sequence[Result]
    errors: Sequence[Mapping[str, Any]]


class OwnSite(ABC):
    """One of the owner's sites, as a visitor sees it. A call that fails raises `HubError`."""

    def __init__(self, code: str, base_url: str) -> None:
        self.code = code
        self.base_url = base_url
        """The site's address in the settings, or "" if they have none."""

    @abstractmethod
    async def status(self) -> SiteStatus:
        """Return the site's status, with its `own_prefixes`. A failure is returned as a status too."""

    @abstractmethod
    async def search(self, request: SearchRequest) -> Found:
        """Search the site."""

    @abstractmethod
    async def read(self, request: ReadRequest) -> Result:
        """Read one item of the site."""
