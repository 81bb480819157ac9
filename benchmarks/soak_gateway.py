"""`hex-site-hub serve --config FILE`, with one more resource: how many tasks its event loop holds."""

import asyncio
import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from mcp import types

from sitehub_gateway.cli.options import ConfigOptions

TASKS_URI = "soak://tasks"


async def _answer_for_tasks(context: Any, call_next: Callable[[Any], Awaitable[Any]]) -> Any:
    """Answer a read of `TASKS_URI`, and pass every other request on."""
    if context.method != "resources/read" or context.params["uri"] != TASKS_URI:
        return await call_next(context)
    count = types.TextResourceContents(uri=TASKS_URI, text=str(len(asyncio.all_tasks())))
    return types.ReadResourceResult(contents=[count])


def main() -> None:
    from sitehub_core.serving.stdio import serve_stdio
    from sitehub_gateway.hub import Hub
    from sitehub_gateway.server import build_gateway

    server = build_gateway(Hub.of(ConfigOptions(config=Path(sys.argv[1])).load()))
    server.sdk.middleware.append(_answer_for_tasks)
    serve_stdio(server)


if __name__ == "__main__":
    main()
