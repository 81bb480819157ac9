"""Finds the IP address at which a server on `localhost` answers, so that connecting to it is quick.

Windows takes about two seconds to refuse a connection to ::1, and the database drivers try addresses in turn.
"""

from contextlib import suppress

import anyio
from anyio.abc import SocketAttribute

_TIMEOUT_S = 1
_NEXT_ADDRESS_DELAY_S = 0.05


async def quickest_address(host: str, port: int) -> str:
    """Return the IP address of `localhost` that first accepts a connection on `port`.

    Any other host is returned unchanged, and so is `localhost` if none of its addresses answers.
    """
    if host != "localhost":
        return host
    with suppress(OSError), anyio.move_on_after(_TIMEOUT_S):
        stream = await anyio.connect_tcp(host, port, happy_eyeballs_delay=_NEXT_ADDRESS_DELAY_S)
        async with stream:
            return stream.extra(SocketAttribute.remote_address)[0]
    return host
