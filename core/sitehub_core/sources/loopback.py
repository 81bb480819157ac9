"""Reaching a server on `localhost` quickly.

Windows takes about two seconds to refuse a connection to ::1, and the database drivers try addresses in turn.
"""

from contextlib import suppress

import anyio
from anyio.abc import SocketAttribute

_PATIENCE_S = 1


async def quickest_address(host: str, port: int) -> str:
    """For `localhost`, whichever of its addresses answers first. Otherwise, or if none does, the host itself."""
    if host == "localhost":
        with suppress(OSError), anyio.move_on_after(_PATIENCE_S):
            async with await anyio.connect_tcp(host, port, happy_eyeballs_delay=0.05) as stream:
                return stream.extra(SocketAttribute.remote_address)[0]
    return host
