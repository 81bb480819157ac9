"""`hex-site-hub serve --config FILE`, with one more resource: how many tasks its event loop holds."""

import asyncio
import sys
from pathlib import Path

from sitehub_gateway.cli.options import ConfigOptions

TASKS_URI = "soak://tasks"


def main() -> None:
    from sitehub_core.serving.stdio import serve_stdio
    from sitehub_gateway.hub import Hub
    from sitehub_gateway.server import build_gateway

    server = build_gateway(Hub.of(ConfigOptions(config=Path(sys.argv[1])).load()))

    @server.resource(TASKS_URI)
    async def tasks() -> str:
        return str(len(asyncio.all_tasks()))

    serve_stdio(server)


if __name__ == "__main__":
    main()
