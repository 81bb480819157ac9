"""The interface through which the gateway calls any site, and its implementation for hex-site-hub's site servers."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Annotated, Any, NamedTuple, NotRequired, Protocol, cast

from mcp.types import ImageContent, TextContent, TextResourceContents
from pydantic import AwareDatetime, Field, TypeAdapter
from pydantic_core import from_json
from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12.

from sitehub_core.model.errors import HubError, RefusedError
from sitehub_core.model.limits import MAX_REPLY_CHARS, PICTURE_BYTES
from sitehub_core.model.requests import ReadRequest, SearchRequest
from sitehub_core.model.wire import META_KEY, STATUS_URI, CallMeta, ReplyMeta, SiteStatus, check_release
from sitehub_core.search.card import MAX_LABEL_CHARS, shorten
from sitehub_gateway.clients.connection import Connection
from sitehub_gateway.clients.errors import MALFORMED, MAX_ERROR_CHARS, TOO_LARGE, ClientError, site_error

_MAX_SEARCH_REPLY_CHARS = 10 * MAX_REPLY_CHARS  # A site does not trim a reply that the gateway will merge.
_MAX_PICTURE_CHARS = 2 * PICTURE_BYTES  # Base64 is longer than the bytes.


@dataclass(frozen=True, slots=True)
class SiteResponse:
    """What one site returned for a search or a read. The gateway builds its reply from these, and caches them."""

    results: list[dict[str, Any]]
    """The results, in the shape that all sites share. A read has exactly one result, which holds the content."""
    summary: dict[str, Any] = field(default_factory=dict)
    """The site's totals, such as its count of matches. The gateway's reply shows them under `sites`."""
    errors: list[dict[str, Any]] = field(default_factory=list)
    meta: ReplyMeta = field(default_factory=ReplyMeta)
    """Data for ranking and caching. If its `hits` is empty, the results are ranked by their titles and summaries."""
    picture: str = ""
    """The item's picture as a JPEG in base64, if a read asked for it."""


class SiteClient(Protocol):
    """Turns requests into one server's tool calls. A failure is a `ClientError`, or the site's own error."""

    async def search(self, request: SearchRequest, call: CallMeta) -> SiteResponse: ...

    async def read(self, request: ReadRequest, call: CallMeta) -> SiteResponse: ...

    async def status(self, call: CallMeta) -> SiteStatus: ...

    async def probe(self, call: CallMeta) -> None:
        """Send the cheapest possible request, to find out whether a hung site has recovered."""


class _Result(TypedDict):
    type: str
    id: str
    title: str
    summary: str
    url: str | None
    updated_at: str | None


class _Notice(TypedDict):
    error: Annotated[str, Field(max_length=MAX_ERROR_CHARS)]
    stale: NotRequired[bool]
    as_of: NotRequired[AwareDatetime | None]


class _Summary(TypedDict, total=False):
    matches: int | None
    items: int | None
    updated_at: Annotated[str | None, Field(max_length=40)]
    tags: Annotated[list[Annotated[str, Field(max_length=MAX_LABEL_CHARS)]], Field(max_length=10)]
    counts: dict[Annotated[str, Field(max_length=MAX_LABEL_CHARS)], int]
    undated: int


class _Reply(TypedDict, total=False):
    errors: Annotated[list[_Notice], Field(max_length=1)]


class _SearchReply(_Reply):
    results: list[_Result]
    sites: NotRequired[dict[str, _Summary]]


class _ReadReply(_Result, _Reply):
    content: str
    total_len: int


_SEARCH_REPLY = TypeAdapter(_SearchReply)
_READ_REPLY = TypeAdapter(_ReadReply)


class _ToolReply(NamedTuple):
    """A site's reply to one tool call."""

    body: dict[str, Any]
    """The reply's whole JSON, including the keys that only this kind of site has."""
    checked: Any
    """The validated copy of `body`, which has only the keys that the gateway knows."""
    meta: ReplyMeta
    picture: str


class SiteServerClient:
    """Calls the tools of one of this project's site servers, and checks the replies."""

    def __init__(self, connection: Connection, local_epoch: Callable[[], int | None] = lambda: None) -> None:
        """`local_epoch` returns the site's epoch, a number that grows when its content changes, without an MCP call.

        That is possible only for a site on this machine. For a remote site, `local_epoch` returns None.
        """
        self.local_epoch = local_epoch
        self._connection = connection

    async def search(self, request: SearchRequest, call: CallMeta) -> SiteResponse:
        call.context = request.context
        reply = await self._call(
            "search_content", request.as_arguments(), call, _SEARCH_REPLY, _MAX_SEARCH_REPLY_CHARS
        )
        results = reply.body["results"]
        summaries = list(reply.checked.get("sites", {}).values())
        summary = summaries[0] if summaries else {"matches": len(results)}
        meta = reply.meta
        if len(meta.hits) != len(results):
            meta.hits = []
        del meta.hits[request.limit :]
        return SiteResponse(results[: request.limit], summary, reply.body.get("errors", []), meta)

    async def read(self, request: ReadRequest, call: CallMeta) -> SiteResponse:
        reply = await self._call("get_content", asdict(request), call, _READ_REPLY, MAX_REPLY_CHARS)
        page = reply.body
        errors = page.pop("errors", [])
        picture = reply.picture if request.image else ""
        return SiteResponse([page], errors=errors, meta=reply.meta, picture=picture)

    async def status(self, call: CallMeta) -> SiteStatus:
        meta = cast(Any, call.as_meta())
        result = await self._connection.call(lambda client: client.read_resource(STATUS_URI, meta=meta))
        texts = [part.text for part in result.contents if isinstance(part, TextResourceContents)]
        try:
            status = SiteStatus.model_validate_json("".join(texts))
        except ValueError:
            raise ClientError(MALFORMED) from None
        check_release(status.release)
        return status

    async def probe(self, call: CallMeta) -> None:
        await self.search(SearchRequest(limit=1), call)

    async def _call(
        self, tool: str, arguments: dict[str, Any], call: CallMeta, shape: TypeAdapter[Any], max_chars: int
    ) -> _ToolReply:
        """Call a tool, and validate its reply with `shape`. If the site replies with an error, raise that error."""
        sent_meta = cast(Any, call.as_meta())
        result = await self._connection.call(lambda client: client.call_tool(tool, arguments, meta=sent_meta))
        text = "\n".join(part.text for part in result.content if isinstance(part, TextContent))
        pictures = [part.data for part in result.content if isinstance(part, ImageContent)]
        picture = pictures[0] if pictures else ""
        meta = ReplyMeta.of(result.meta)
        if result.meta and META_KEY in result.meta:  # Every release sends this key, and no other server does.
            check_release(meta.release)
        if result.is_error:
            raise _error_from(meta, shorten(text, MAX_ERROR_CHARS))
        if len(text) > max_chars or len(picture) > _MAX_PICTURE_CHARS:
            raise ClientError(TOO_LARGE)
        try:
            body = from_json(text, allow_inf_nan=False)
            return _ToolReply(body, shape.validate_python(body), meta, picture)
        except ValueError:
            raise ClientError(MALFORMED) from None


def _error_from(meta: ReplyMeta, text: str) -> HubError:
    error = RefusedError(text) if meta.is_refused else site_error(meta.fault, text)
    error.epoch = meta.epoch
    return error
