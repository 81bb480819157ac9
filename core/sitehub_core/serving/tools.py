"""The class of this project's MCP tools."""

import json
import logging
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from mcp.types import CallToolResult, ContentBlock, ImageContent, TextContent, Tool, ToolAnnotations

from sitehub_core.model.arguments import Arguments
from sitehub_core.model.errors import HubError
from sitehub_core.model.replies import Reply
from sitehub_core.model.tool_schemas import JsonSchema
from sitehub_core.model.wire import CallMeta, ReplyMeta
from sitehub_core.serving.logs import logged_call

logger = logging.getLogger(__name__)

ToolHandler = Callable[[Arguments, CallMeta], Awaitable[Reply]]


def _read_only() -> ToolAnnotations:
    return ToolAnnotations(read_only_hint=True, open_world_hint=False)


@dataclass(frozen=True, slots=True)
class TextTool:
    """An MCP tool that answers with one block of text and perhaps a picture, or with an error that a model can act on.

    The input schema is written by hand, because clients reject much of what is derived from type hints.
    """

    name: str
    description: str
    properties: JsonSchema
    """The JSON Schema of each argument, by name."""
    required: Sequence[str]
    handler: ToolHandler
    annotations: ToolAnnotations = field(default_factory=_read_only)
    output_schema: JsonSchema | None = None
    log_level: int = logging.INFO
    site: str = ""
    """The site code that the log shows for this tool's calls. Empty for a gateway's tools."""

    @property
    def input_schema(self) -> JsonSchema:
        schema: JsonSchema = {"type": "object", "properties": self.properties}
        if self.required:
            schema["required"] = list(self.required)
        return schema

    def describe(self) -> Tool:
        """Return the tool as `tools/list` gives it."""
        return Tool(
            name=self.name,
            title=self.annotations.title or self.name.replace("_", " ").title(),
            description=self.description,
            input_schema=self.input_schema,
            output_schema=self.output_schema,
            annotations=self.annotations,
        )

    async def answer(self, arguments: dict[str, Any], call: CallMeta) -> Reply:
        """Run the tool's handler, log the call, and return the handler's reply. Errors are raised."""
        with logged_call(self.name, self.site, self.log_level) as call_log:
            reply = await self.handler(Arguments(arguments, self.properties), call)
            call_log.outcome = "stale" if reply.stale else "ok"
        return reply

    async def call_for_result(self, arguments: dict[str, Any], call: CallMeta) -> CallToolResult:
        """Run the tool and return its MCP result. An exception becomes a result that is marked as an error."""
        try:
            reply = await self.answer(arguments, call)
        except Exception as error:
            return self._to_result(self._error_reply(error), is_error=True)
        return self._to_result(reply, is_error=False)

    def _to_result(self, reply: Reply, *, is_error: bool) -> CallToolResult:
        """Convert a reply to an MCP result. A tool with an output schema also gives the reply as structured content."""
        content: list[ContentBlock] = [TextContent(type="text", text=reply.text)]
        if reply.picture:
            content.append(ImageContent(type="image", data=reply.picture, mime_type="image/jpeg"))
        structured = None
        if self.output_schema and not is_error:
            structured = json.loads(reply.text)
        meta = reply.meta.as_meta() if reply.meta else None
        return CallToolResult(content=content, structured_content=structured, is_error=is_error, _meta=meta)

    def _error_reply(self, error: Exception) -> Reply:
        """Return the error reply for an exception. Its metadata gives the kind of error, such as `not_found`."""
        meta = ReplyMeta.of_error(error) if isinstance(error, HubError) else ReplyMeta(fault="unavailable")
        return Reply(describe_error(self.name, error), meta)


def describe_error(name: str, error: Exception) -> str:
    """Return what a caller is told of an error in the named tool or resource, and log the error if it is unforeseen."""
    if isinstance(error, HubError):
        return str(error)
    # An unforeseen message could hold anything, a password included, so only its type is told.
    error_type = type(error).__name__
    logger.error("%s failed with %s; set log_level to debug to see where", name, error_type)
    logger.debug("%s failed", name, exc_info=error)
    return f"an internal error ({error_type}); see the server's log"
