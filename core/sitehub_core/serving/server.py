"""An MCP server with a fixed set of this project's tools, prompts and resources.

It is the MCP SDK's low-level server. Importing FastMCP would add a quarter to the time that a gateway takes to start.
"""

from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterable, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from dataclasses import dataclass
from typing import Any, Protocol

from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from opentelemetry import trace

from sitehub_core.model.wire import VERSION, CallMeta
from sitehub_core.serving.gate import NEEDS_WRITE_KEY, is_read_only, may_call
from sitehub_core.serving.tools import TextTool, describe_error

Lifespan = Callable[[], AbstractAsyncContextManager[object]]
"""A function that returns a context manager, inside which a server's background work runs."""

JSON_TYPE = "application/json"
_MAX_QUOTED_NAME_CHARS = 40

_Context = ServerRequestContext[Any]


class McpServer(Protocol):
    """What a transport needs of a server."""

    @property
    def sdk(self) -> Server[Any]:
        """The MCP SDK's server, which a transport runs."""

    async def writing_tools(self) -> Collection[str]:
        """Return the names of the tools that are not marked read-only."""


@dataclass(frozen=True, slots=True)
class Prompt:
    """An MCP prompt of one message. `write` takes the prompt's arguments by name, and returns the text."""

    name: str
    description: str
    write: Callable[..., str]
    required: Sequence[str] = ()
    optional: Sequence[str] = ()

    def describe(self) -> types.Prompt:
        """Return the prompt as `prompts/list` gives it."""
        arguments = [types.PromptArgument(name=name, required=True) for name in self.required]
        arguments += [types.PromptArgument(name=name, required=False) for name in self.optional]
        return types.Prompt(name=self.name, description=self.description, arguments=arguments)


@dataclass(frozen=True, slots=True)
class JsonResource:
    """An MCP resource whose JSON is made anew for each request."""

    uri: str
    name: str
    description: str
    read: Callable[[CallMeta], Awaitable[str]]

    def describe(self) -> types.Resource:
        """Return the resource as `resources/list` gives it."""
        return types.Resource(uri=self.uri, name=self.name, description=self.description, mime_type=JSON_TYPE)


def unknown_name(noun: str, name: str, known: Iterable[str]) -> MCPError:
    """Return the error for a request that names a tool, a prompt or a resource that the server lacks."""
    message = (
        f"unknown {noun} {name[:_MAX_QUOTED_NAME_CHARS]!r}; the {noun}s are {', '.join(known) or 'none'}"
    )
    return MCPError(types.INVALID_PARAMS, message)


class ToolServer:
    """Serves some tools, prompts and resources on any transport. Every tool call passes the write gate."""

    def __init__(
        self,
        name: str,
        instructions: str,
        tools: Sequence[TextTool],
        *,
        prompts: Sequence[Prompt] = (),
        resources: Sequence[JsonResource] = (),
        lifespan: Lifespan = nullcontext,
    ) -> None:
        self._tools = {tool.name: tool for tool in tools}
        self._prompts = {prompt.name: prompt for prompt in prompts}
        self._resources = {resource.uri: resource for resource in resources}
        self._lifespan = lifespan
        self._is_running = False
        self.sdk: Server[Any] = Server(
            name,
            version=VERSION,
            instructions=instructions,
            lifespan=self._running,
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            on_list_prompts=self._list_prompts,
            on_get_prompt=self._get_prompt,
            on_list_resources=self._list_resources,
            on_list_resource_templates=_list_no_templates,
            on_read_resource=self._read_resource,
        )
        self.sdk.add_request_handler("logging/setLevel", types.SetLevelRequestParams, _ignore_log_level)
        if isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):  # Tracing is off.
            self.sdk.middleware.clear()

    async def writing_tools(self) -> Collection[str]:
        """Return the names of the tools that are not marked read-only."""
        return {name for name, tool in self._tools.items() if not is_read_only(tool.annotations)}

    @asynccontextmanager
    async def _running(self, _: object) -> AsyncIterator[None]:
        """Run the lifespan, unless it runs already. Over HTTP, each SSE session enters this inside the server's own."""
        if self._is_running:
            yield
            return
        self._is_running = True
        try:
            async with self._lifespan():
                yield
        finally:
            self._is_running = False

    async def _list_tools(self, *_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[tool.describe() for tool in self._tools.values()])

    async def _call_tool(
        self, context: _Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        tool = self._tools.get(params.name)
        if tool is None:
            raise unknown_name("tool", params.name, self._tools)
        if not may_call(tool.annotations):
            return types.CallToolResult(content=[types.TextContent(text=NEEDS_WRITE_KEY)], is_error=True)
        return await tool.call_for_result(params.arguments or {}, CallMeta.of(context.meta))

    async def _list_prompts(self, *_: object) -> types.ListPromptsResult:
        return types.ListPromptsResult(prompts=[prompt.describe() for prompt in self._prompts.values()])

    async def _get_prompt(self, _: _Context, params: types.GetPromptRequestParams) -> types.GetPromptResult:
        prompt = self._prompts.get(params.name)
        if prompt is None:
            raise unknown_name("prompt", params.name, self._prompts)
        given = params.arguments or {}
        for name in prompt.required:
            if name not in given:
                raise MCPError(types.INVALID_PARAMS, f"the prompt {prompt.name} needs the argument {name}")
        arguments = {name: given.get(name, "") for name in (*prompt.required, *prompt.optional)}
        message = types.PromptMessage(role="user", content=types.TextContent(text=prompt.write(**arguments)))
        return types.GetPromptResult(description=prompt.description, messages=[message])

    async def _list_resources(self, *_: object) -> types.ListResourcesResult:
        return types.ListResourcesResult(resources=[each.describe() for each in self._resources.values()])

    async def _read_resource(
        self, context: _Context, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        resource = self._resources.get(params.uri)
        if resource is None:
            raise unknown_name("resource", params.uri, self._resources)
        try:
            text = await resource.read(CallMeta.of(context.meta))
        except Exception as error:
            raise MCPError(types.INTERNAL_ERROR, describe_error(resource.name, error)) from None
        contents = types.TextResourceContents(uri=resource.uri, text=text, mime_type=JSON_TYPE)
        return types.ReadResourceResult(contents=[contents])


async def _list_no_templates(*_: object) -> types.ListResourceTemplatesResult:
    return types.ListResourceTemplatesResult(resource_templates=[])


async def _ignore_log_level(*_: object) -> types.EmptyResult:
    """Accept the log level that some clients set as they connect. The server sends them no log."""
    return types.EmptyResult()
