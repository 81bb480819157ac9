"""What the gateway needs from any site, and the client for a site server of this project."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Annotated, Any, NotRequired, Protocol, cast

from mcp.types import ImageContent, TextContent, TextResourceContents
from pydantic import AwareDatetime, Field, TypeAdapter
from pydantic_core import from_json
from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12.

from sitehub_core.model.errors import RefusedError, RequestError
from sitehub_core.model.limits import MAX_REPLY_CHARS, PICTURE_BYTES
from sitehub_core.model.replies import without_picture
from sitehub_core.model.requests import ReadRequest, SearchRequest
from sitehub_core.model.wire import STATUS_URI, CallMeta, ReplyMeta, SiteStatus
from sitehub_core.search.card import LONGEST_NAME, shorten
from sitehub_gateway.clients.connection import Connection
from sitehub_gateway.clients.errors import LONGEST_ERROR, MALFORMED, TOO_LARGE, ClientError, site_error

_LONGEST_SEARCH_REPLY = 10 * MAX_REPLY_CHARS


@dataclass(frozen=True, slots=True)
class SiteResponse:
    """One site's part of a reply. This is also what the cache holds."""

    results: list[dict[str, Any]]
    """In the unified shape. A read has exactly one, with its content."""
    summary: dict[str, Any] = field(default_factory=dict)
    """The site's entry in `sites`."""
    errors: list[dict[str, Any]] = field(default_factory=list)
    meta: ReplyMeta = field(default_factory=ReplyMeta)
    """Without `hits`, the results are ranked by their titles and summaries."""
    picture: str = ""
    """Of a read that asked for it: a JPEG, in base64."""


class SiteClient(Protocol):
    """Turns requests into one server's tool calls. Failures are `ClientError`, or what the site itself said."""

    async def search(self, request: SearchRequest, call: CallMeta) -> SiteResponse: ...

    async def read(self, request: ReadRequest, call: CallMeta) -> SiteResponse: ...

    async def status(self, call: CallMeta) -> SiteStatus: ...

    async def probe(self, call: CallMeta) -> None:
        """The cheapest request that shows the site to be answering again."""


class _Result(TypedDict):
    type: str
    id: str
    title: str
    summary: str
    url: str | None
    updated_at: str | None


class _Notice(TypedDict):
    error: Annotated[str, Field(max_length=LONGEST_ERROR)]
    stale: NotRequired[bool]
    as_of: NotRequired[AwareDatetime | None]


class _Summary(TypedDict, total=False):
    matches: int | None
    items: int | None
    updated_at: Annotated[str | None, Field(max_length=40)]
    tags: Annotated[list[Annotated[str, Field(max_length=LONGEST_NAME)]], Field(max_length=10)]


class _Reply(TypedDict, total=False):
    errors: Annotated[list[_Notice], Field(max_length=1)]


class _SearchReply(_Reply):
    results: list[_Result]
    sites: NotRequired[dict[str, _Summary]]


class _ReadReply(_Result, _Reply):
    content: str
    total_len: int


_SEARCH_REPLY, _READ_REPLY = TypeAdapter(_SearchReply), TypeAdapter(_ReadReply)
_NO_SEARCH, _NO_READ = SearchRequest(), ReadRequest("")


class SiteServerClient:
    """Calls the tools of one of this project's site servers, and checks the replies."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def search(self, request: SearchRequest, call: CallMeta) -> SiteResponse:
        arguments = _changed(request, _NO_SEARCH) | {"keyword": request.keyword, "limit": request.limit}
        search = partial(
            self._call, "search_content", call=call, shape=_SEARCH_REPLY, longest=_LONGEST_SEARCH_REPLY
        )
        try:
            reply, checked, meta, _ = await search(arguments)
        except RequestError as error:
            if not (is_from_first_release(error) and {"also", "until", "sort"} & arguments.keys()):
                raise
            refuse_dates(request)
            arguments.pop("also", None)
            reply, checked, meta, _ = await search(arguments)
        results = reply["results"]
        summary = next(iter(checked.get("sites", {}).values()), {"matches": len(results)})
        meta.hits = meta.hits[: request.limit] if len(meta.hits) == len(results) else []
        return SiteResponse(results[: request.limit], summary, reply.get("errors", []), meta)

    async def read(self, request: ReadRequest, call: CallMeta) -> SiteResponse:
        arguments = _changed(request, _NO_READ)
        try:
            reply, _, meta, picture = await self._call(
                "get_content", arguments, call, _READ_REPLY, MAX_REPLY_CHARS
            )
        except RequestError as error:
            if not (request.image and is_from_first_release(error)):
                raise
            response = await self.read(replace(request, image=False), call)
            reason = "this site runs an earlier release; its owner can update it"
            return replace(response, results=[without_picture(response.results[0], reason)])
        errors = reply.pop("errors", [])
        return SiteResponse([reply], errors=errors, meta=meta, picture=picture if request.image else "")

    async def status(self, call: CallMeta) -> SiteStatus:
        meta = cast(Any, call.as_meta())
        result = await self._connection.call(lambda client: client.read_resource(STATUS_URI, meta=meta))
        try:
            texts = [part.text for part in result.contents if isinstance(part, TextResourceContents)]
            return SiteStatus.model_validate_json("".join(texts))
        except ValueError:
            raise ClientError(MALFORMED) from None

    async def probe(self, call: CallMeta) -> None:
        await self.search(SearchRequest(limit=1), call)

    async def _call(
        self, tool: str, arguments: dict[str, Any], call: CallMeta, shape: TypeAdapter[Any], longest: int
    ) -> tuple[dict[str, Any], Any, ReplyMeta, str]:
        """The reply as it came and as it was checked, its meta, and its picture."""
        sent = cast(Any, call.as_meta())
        result = await self._connection.call(lambda client: client.call_tool(tool, arguments, meta=sent))
        text = "\n".join(part.text for part in result.content if isinstance(part, TextContent))
        picture = next((part.data for part in result.content if isinstance(part, ImageContent)), "")
        try:
            meta = ReplyMeta.of(result.meta)
            if result.is_error:
                text = shorten(text, LONGEST_ERROR)
                raise RefusedError(text) if meta.is_refused else site_error(meta.fault, text)
            if len(text) > longest or len(picture) > 2 * PICTURE_BYTES:
                raise ClientError(TOO_LARGE)
            reply = from_json(text, allow_inf_nan=False)
            return reply, shape.validate_python(reply), meta, picture
        except ValueError:
            raise ClientError(MALFORMED) from None


def is_from_first_release(error: RequestError) -> bool:
    """That release refuses the arguments that came later."""
    return str(error).startswith(("unknown argument", "sort must be relevance or newest"))


def refuse_dates(request: SearchRequest) -> None:
    """Without these, the results would not be those that were asked for."""
    if asked := ["until"] * bool(request.until) + ["sort=oldest"] * request.oldest_first:
        raise RequestError(
            f"this site runs an earlier release, which cannot apply {' or '.join(asked)}; update it"
        )


def _changed(request: Any, defaults: Any) -> dict[str, Any]:
    """Only what was asked for is sent, so a site of an earlier release meets no argument that it lacks."""
    values = {name: getattr(request, name) for name in request.__slots__}
    return {name: value for name, value in values.items() if value != getattr(defaults, name)}
