"""Running the ASGI application under uvicorn until a signal ends the process."""

import logging
import os
import signal
import socket
import sys
import threading
from types import FrameType
from typing import NoReturn

import anyio
import uvicorn
from opentelemetry import trace

from sitehub_core.serving.caller import ANONYMOUS, acting_for
from sitehub_core.serving.garbage import tune_for_serving
from sitehub_core.serving.http.app import HttpApp
from sitehub_core.serving.http.endpoints import EndpointsFactory
from sitehub_core.serving.http.listener import local_url
from sitehub_core.serving.settings import AuthSettings, HttpSettings

logger = logging.getLogger(__name__)

_GRACEFUL_SHUTDOWN_S = 3
"""How long the calls under way may take to finish after SIGINT or SIGTERM."""
_FORCED_EXIT_S = 4
"""How long after SIGINT or SIGTERM the process ends, whatever is still running."""
_KEEP_ALIVE_S = 75
"""How long an idle connection stays open.

Clients and proxies close theirs sooner, so they never reuse one as it closes.
"""


def serve_http(
    listener: socket.socket, build_endpoints: EndpointsFactory, http: HttpSettings, auth: AuthSettings
) -> NoReturn:
    """Serve HTTP on a listening socket until SIGINT or SIGTERM arrives, then end the process."""
    url = local_url(listener)
    if not http.public_url:
        http = http.model_copy(update={"public_url": url})
    app = HttpApp(build_endpoints, http, auth)
    server = _UvicornServer(_uvicorn_config(app))

    async def serve() -> None:
        async with app.running():
            access = "a key is needed" if auth.is_enabled else "no key is needed"
            logger.info("serving %s/mcp and %s/sse on %s; %s", url, url, http.host, access)
            await server.serve([listener])

    # uvicorn passes a signal on to the earlier handler when it is done, which must leave the sites to close.
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, server.handle_exit)
    tune_for_serving()
    with acting_for(ANONYMOUS):  # No background task inherits the owner's right to write.
        anyio.run(serve)
    _flush_spans()
    _exit_now()


def _uvicorn_config(app: HttpApp) -> uvicorn.Config:
    return uvicorn.Config(
        app,
        interface="asgi3",
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_keep_alive=_KEEP_ALIVE_S,
        timeout_graceful_shutdown=_GRACEFUL_SHUTDOWN_S,
    )


class _UvicornServer(uvicorn.Server):
    """A uvicorn server whose shutdown has a deadline, so that a stuck source cannot keep the process alive."""

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Begin a graceful shutdown, and start a timer that ends the process if the shutdown takes too long."""
        threading.Timer(_FORCED_EXIT_S, _exit_now).start()
        super().handle_exit(sig, frame)


def _flush_spans() -> None:
    """Send the last OpenTelemetry spans, if tracing is on. `_exit_now` skips the exit hook that would send them."""
    force_flush = getattr(trace.get_tracer_provider(), "force_flush", None)
    if force_flush:
        force_flush()


def _exit_now() -> NoReturn:
    """End the process without waiting for its threads, since one may be blocked on a dead source."""
    sys.stderr.flush()
    os._exit(0)
