"""The base class of the database engines, which queues, times out, cancels and retries their SELECTs."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from datetime import tzinfo
from typing import Any, ClassVar, TypeVar

import anyio

from sitehub_core.model.errors import SourceError
from sitehub_core.model.limits import MAX_CONNECTIONS
from sitehub_core.sources.loopback import quickest_address
from sitehub_core.sources.sql.dialect import ColumnType, Dialect
from sitehub_core.sources.sql.dsn import Dsn
from sitehub_core.sources.sql.errors import DroppedError, ErrorFactory
from sitehub_core.text.decoding import decode

T = TypeVar("T")
ResultSet = Sequence[Sequence[Any]]

POOL_SIZE = MAX_CONNECTIONS - 2
"""The most connections in a site's pool.

It is two below the site's limit, to leave one connection for the separate process that builds a large index, and one
for stopping an abandoned statement.
"""
CONNECT_TIMEOUT_S = 4
IDLE_LIFETIME_S = 180
"""How long an idle connection is kept. Firewalls silently drop idle connections from about four minutes on."""
_LINGER_S = 0.2
"""How long a statement may keep running after its caller is cancelled. If it ends in time, its connection is kept."""
_GRACE_S = 1
"""How much longer the client waits than the server's own timeout.

The server should time out first, because that leaves the connection usable.
"""


class Database(ABC):
    """A read-only database. Its driver is not imported, and no connection is opened, before the first statement."""

    dialect: ClassVar[type[Dialect]]
    errors: ClassVar[ErrorFactory]

    def __init__(self, dsn: Dsn, timeout_s: float, zone: tzinfo) -> None:
        self._dsn = dsn
        self._timeout_s = timeout_s
        self._zone = zone
        self._slots = asyncio.Semaphore(POOL_SIZE)
        self._running: set[asyncio.Task[Any]] = set()

    async def fetch(self, sql: str, parameters: Sequence[object] = (), *, seconds: float = 0) -> ResultSet:
        """Run a statement that starts with SELECT, and return its rows. `seconds` overrides the site's timeout."""
        seconds = seconds or self._timeout_s
        return await self._run(lambda: self._fetch(sql, parameters, seconds), seconds)

    async def describe(self, select: str, *, seconds: float = 0) -> Mapping[str, ColumnType]:
        """Return the names and types of the columns that a SELECT yields, without reading any rows."""
        seconds = seconds or self._timeout_s
        sql = f"SELECT * FROM (\n{select}\n) AS described LIMIT 0"
        return await self._run(lambda: self._describe(sql, seconds), seconds)

    async def evaluate(self, condition: str, *, seconds: float = 0) -> bool:
        """Ask the database whether a SQL condition is true."""
        [(result,)] = await self.fetch(f"SELECT CASE WHEN {condition} THEN 1 ELSE 0 END", seconds=seconds)
        return bool(result)

    @abstractmethod
    async def account_can_write(self) -> bool:
        """Return whether the database account has the right to change data, which `doctor` warns about."""

    async def should_read_in_slices(self, ordered_select: str) -> bool:
        """Return whether to read a table in many short ranges of rows, rather than in one statement.

        `ordered_select` selects the table's row ids in the order in which the ranges would be read.
        """
        return False

    async def aclose(self) -> None:
        """Cancel the running statements and close every connection."""
        for task in self._running:
            task.cancel()
        with anyio.CancelScope(shield=True):
            await self._disconnect()
            await asyncio.gather(*self._running, return_exceptions=True)

    @abstractmethod
    async def _fetch(self, sql: str, parameters: Sequence[object], seconds: float) -> ResultSet:
        """Run a SELECT once through the driver, and return its rows."""

    @abstractmethod
    async def _describe(self, sql: str, seconds: float) -> Mapping[str, ColumnType]:
        """Run a SELECT once through the driver, and return its columns' names and types."""

    @abstractmethod
    def _translate_error(self, error: Exception, seconds: float) -> SourceError:
        """Turn a driver's exception into a `SourceError` that tells the site's owner what to check."""

    async def _host_to_dial(self, port: int) -> str:
        """Return the host to connect to. Where it is safe, `localhost` becomes its IP address that answers first."""
        dsn = self._dsn
        uses_socket = "socket" in dsn.options
        # Both the certificate's name and the entry in .pgpass must match the name that is dialled.
        checks_host_name = dsn.tls_mode == "verify-full"
        may_use_pgpass = dsn.engine == "postgresql" and not dsn.password
        if uses_socket or checks_host_name or may_use_pgpass:
            return dsn.host
        return await quickest_address(dsn.host, port)

    async def _drop_idle_connections(self) -> None:  # noqa: B027
        """Discard the pool's connections that are not in use."""

    async def _disconnect(self) -> None:  # noqa: B027
        """Close every connection, without waiting for the server."""

    async def _run(self, statement: Callable[[], Awaitable[T]], seconds: float) -> T:
        """Run a statement in a separate task, which counts against the limit on connections until it ends.

        If the caller is cancelled, it stops waiting at once. The task gets a moment to finish, so that its connection
        can be reused. After that it is cancelled, and has the server stop the statement. Merely closing the
        connection would leave the server working on it, and a burst of cancellations would exceed the limit on
        connections.
        """
        await self._slots.acquire()
        task = asyncio.create_task(self._run_with_retry(statement, seconds))
        self._running.add(task)
        task.add_done_callback(self._release_slot)
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError:
            timer = task.get_loop().call_later(_LINGER_S, task.cancel)
            task.add_done_callback(lambda _: timer.cancel())
            raise
        if task.cancelled():
            raise SourceError("the site is shutting down; try again")
        return task.result()

    def _release_slot(self, task: asyncio.Task[Any]) -> None:
        self._running.discard(task)
        self._slots.release()
        if not task.cancelled():
            task.exception()  # Keeps asyncio from logging an abandoned statement's failure.

    async def _run_with_retry(self, statement: Callable[[], Awaitable[T]], seconds: float) -> T:
        """Run a statement, and run it once more on a new connection if the server had closed the first."""
        try:
            return await self._run_once(statement, seconds)
        except DroppedError:
            # Whatever dropped one connection has probably dropped them all.
            await self._drop_idle_connections()
            return await self._run_once(statement, seconds)

    async def _run_once(self, statement: Callable[[], Awaitable[T]], seconds: float) -> T:
        """Run a statement, and raise any failure as a `SourceError`."""
        try:
            return await statement()
        except SourceError:
            raise
        except TimeoutError as error:
            raise self.errors.too_slow(seconds) from error
        except Exception as error:
            raise self._translate_error(error, seconds) from error


def as_text(value: object) -> str:
    """Convert a column's value to text, and null to an empty string. Raises `UnicodeError` for binary data."""
    if isinstance(value, bytes):
        return decode(value)
    return "" if value is None else str(value)


def client_deadline(seconds: float) -> asyncio.Timeout:
    """Return a timeout a little longer than `seconds`, in case the server is too hung to enforce its own."""
    return asyncio.timeout(seconds + _GRACE_S)
