"""What every engine shares: queueing, deadlines, cancellation and retries of a SELECT, and TLS options."""

import asyncio
import ssl
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from datetime import tzinfo
from typing import Any, ClassVar, TypeVar

import anyio.to_thread

from sitehub_core.model.errors import SourceError
from sitehub_core.model.limits import MAX_CONNECTIONS
from sitehub_core.sources.loopback import quickest_address
from sitehub_core.sources.sql.dialect import ColumnType, Dialect
from sitehub_core.sources.sql.dsn import Dsn
from sitehub_core.sources.sql.errors import DroppedError, ErrorCatalog
from sitehub_core.text.decoding import decode

T = TypeVar("T")
ResultSet = Sequence[Sequence[Any]]

POOL_SIZE = MAX_CONNECTIONS - 2
"""One more is for the process that runs a large build, and one for stopping an abandoned statement."""
CONNECT_TIMEOUT_S = 4
IDLE_LIFETIME_S = 180
"""Firewalls forget idle connections without a word, from about four minutes on."""
_LINGER_S = 0.2
_GRACE_S = 1
"""The server's deadline comes first, since it leaves the connection usable."""


class Database(ABC):
    """A read-only database. Nothing is imported or opened before the first statement."""

    dialect: ClassVar[type[Dialect]]
    errors: ClassVar[ErrorCatalog]

    def __init__(self, dsn: Dsn, timeout_s: float, zone: tzinfo) -> None:
        self._dsn = dsn
        self._timeout_s = timeout_s
        self._zone = zone
        self._slots = asyncio.Semaphore(POOL_SIZE)
        self._running: set[asyncio.Task[Any]] = set()

    async def fetch(self, sql: str, parameters: Sequence[object] = (), *, seconds: float = 0) -> ResultSet:
        """The rows of a statement that starts with SELECT. Its deadline defaults to the site's."""
        seconds = seconds or self._timeout_s
        return await self._run(lambda: self._fetch(sql, parameters, seconds), seconds)

    async def describe(self, select: str, *, seconds: float = 0) -> Mapping[str, ColumnType]:
        """The columns that a SELECT yields. It reads no rows."""
        seconds = seconds or self._timeout_s
        sql = f"SELECT * FROM (\n{select}\n) AS described LIMIT 0"
        return await self._run(lambda: self._describe(sql, seconds), seconds)

    @abstractmethod
    async def account_can_write(self) -> bool: ...

    async def is_read_in_slices(self, ordered: str) -> bool:
        """Whether a long read should be many short ones, each a stretch of this SELECT's order."""
        return False

    async def aclose(self) -> None:
        for task in self._running:
            task.cancel()
        with anyio.CancelScope(shield=True):
            await self._disconnect()
            await asyncio.gather(*self._running, return_exceptions=True)

    @abstractmethod
    async def _fetch(self, sql: str, parameters: Sequence[object], seconds: float) -> ResultSet: ...

    @abstractmethod
    async def _describe(self, sql: str, seconds: float) -> Mapping[str, ColumnType]: ...

    @abstractmethod
    def _explain(self, error: Exception, seconds: float) -> SourceError: ...

    async def _host(self, port: int) -> str:
        dsn = self._dsn
        # A certificate is checked, and a password is sought in .pgpass, by the name that was dialled.
        is_fixed = "socket" in dsn.options or dsn.tls_mode == "verify-full"
        is_fixed |= dsn.engine == "postgresql" and not dsn.password
        return dsn.host if is_fixed else await quickest_address(dsn.host, port)

    async def _drop_idle(self) -> None:  # noqa: B027
        """Forget the connections that are not in use."""

    async def _disconnect(self) -> None:  # noqa: B027
        """Close every connection, without waiting for the server."""

    async def _run(self, work: Callable[[], Awaitable[T]], seconds: float) -> T:
        """Run `work` in a task of its own, which holds a slot for as long as it holds a connection.

        A cancelled caller leaves at once. The task gets a moment to finish and keep its connection, and
        then stops the statement. Merely closing the connection would leave the server working on it, and a
        burst of cancellations would pass the limit on connections.
        """
        await self._slots.acquire()
        task = asyncio.create_task(self._attempt(work, seconds))
        self._running.add(task)
        task.add_done_callback(self._finished)
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError:
            timer = task.get_loop().call_later(_LINGER_S, task.cancel)
            task.add_done_callback(lambda _: timer.cancel())
            raise
        if task.cancelled():
            raise SourceError("the site is shutting down; try again")
        return task.result()

    def _finished(self, task: asyncio.Task[Any]) -> None:
        self._running.discard(task)
        self._slots.release()
        if not task.cancelled():
            task.exception()  # Keeps asyncio from logging an abandoned statement's failure.

    async def _attempt(self, work: Callable[[], Awaitable[T]], seconds: float) -> T:
        try:
            return await self._explained(work, seconds)
        except DroppedError:
            await self._drop_idle()  # Whatever dropped one has probably dropped them all.
            return await self._explained(work, seconds)

    async def _explained(self, work: Callable[[], Awaitable[T]], seconds: float) -> T:
        try:
            return await work()
        except SourceError:
            raise
        except TimeoutError as error:
            raise self.errors.too_slow(seconds) from error
        except Exception as error:
            raise self._explain(error, seconds) from error


def as_text(value: object) -> str:
    """Raises `UnicodeError` for bytes that are not text."""
    if isinstance(value, bytes):
        return decode(value)
    return "" if value is None else str(value)


def client_deadline(seconds: float) -> asyncio.Timeout:
    """For a server too hung to enforce its own deadline of `seconds`."""
    return asyncio.timeout(seconds + _GRACE_S)


def tls_context(dsn: Dsn, errors: ErrorCatalog) -> ssl.SSLContext:
    """Reads files, so call it off the event loop."""
    authority = dsn.options.get("sslrootcert")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = dsn.tls_mode == "verify-full"
    try:
        if authority:
            context.load_verify_locations(authority)
        elif dsn.tls_mode.startswith("verify"):
            context.load_default_certs()
        else:
            context.verify_mode = ssl.CERT_NONE
        if "sslcert" in dsn.options:
            # An empty passphrase, because OpenSSL would ask for one on the terminal.
            context.load_cert_chain(dsn.options["sslcert"], dsn.options.get("sslkey"), password="")
    except OSError as error:
        raise errors.tls("a certificate or key file cannot be read") from error
    return context


def tls_cause(error: BaseException | None) -> str | None:
    """What went wrong, if TLS is at the root of `error`."""
    while error is not None and not isinstance(error, ssl.SSLError):
        error = error.__cause__
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted: {error.verify_message}"
    return None if error is None else "the handshake was refused"
