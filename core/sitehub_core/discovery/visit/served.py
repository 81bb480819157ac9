"""Reading a site through its two tools, as a model would."""

from typing import Any, Protocol

from sitehub_core.model.errors import HubError
from sitehub_core.model.requests import ReadRequest, SearchRequest
from sitehub_core.model.wire import CallMeta

Result = dict[str, Any]


class _Response(Protocol):
    @property
    def results(self) -> list[Result]: ...


class _Outcome(Protocol):
    @property
    def response(self) -> _Response | None: ...

    @property
    def error(self) -> HubError | None: ...


class ServedSite(Protocol):
    """A site as a gateway calls it, wherever it runs."""

    async def search(self, request: SearchRequest, caller: CallMeta) -> _Outcome: ...

    async def read(self, request: ReadRequest, caller: CallMeta) -> _Outcome: ...
