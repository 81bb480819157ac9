"""Real MySQL, MariaDB, PostgreSQL and Redis on loopback.

with MySql() as server:
    database = server.create_database()
    database.script("CREATE TABLE posts (id INT, title TEXT)")
    database.insert("posts", [{"id": 1, "title": "缓存"}])
    dsn = database.reader_dsn
"""

import asyncio
import os
import secrets
import signal
from abc import abstractmethod
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from tests.support.daemon import Daemon
from tests.support.programs import IS_ROOT, UnavailableError, find_program, sibling

Rows = list[tuple[Any, ...]]


@dataclass(frozen=True)
class Database:
    """One database. Its methods run as the administrator, each on a connection of its own."""

    server: "SqlServer"
    name: str

    @property
    def admin_dsn(self) -> str:
        return self.server.dsn(self.server.admin, self.server.admin_password, self.name)

    @property
    def reader_dsn(self) -> str:
        """An account that can only SELECT, from tables made before or after this is read."""
        return self.server.dsn(self.server.reader, self.server.reader_password, self.name)

    def sql(self, statement: str, *values: Any) -> Rows:
        """One statement, with the driver's placeholders: `%s` for MySQL, `$1` for PostgreSQL."""
        return self.server.sql(statement, *values, database=self.name)

    def script(self, statements: str) -> None:
        self.server.script(statements, database=self.name)

    def insert(self, table: str, rows: Iterable[Mapping[str, Any]]) -> None:
        """Add rows, which all have the first one's keys."""
        if listed := list(rows):
            columns = list(listed[0])
            self.server.insert(table, columns, [[row[key] for key in columns] for row in listed], self.name)


class SqlServer(Daemon):
    scheme: str
    admin = "admin"
    reader = "reader"

    def __init__(self, *options: str, port: int | None = None) -> None:
        super().__init__(*options, port=port)
        self.admin_password = secrets.token_hex(8)
        self.reader_password = secrets.token_hex(8)

    def dsn(self, user: str, password: str, database: str) -> str:
        return f"{self.scheme}://{user}:{quote(password, safe='')}@{self.host}:{self.port}/{database}"

    def create_database(self, name: str = "") -> Database:
        """An empty database that holds any Unicode text."""
        database = Database(self, name or f"site{secrets.token_hex(4)}")
        self._create(database)
        return database

    def check_ready(self) -> None:
        self.sql("SELECT 1")

    @abstractmethod
    def sql(self, statement: str, *values: Any, database: str | None = None) -> Rows: ...

    @abstractmethod
    def script(self, statements: str, database: str | None = None) -> None: ...

    @abstractmethod
    def insert(self, table: str, columns: list[str], rows: list[list[Any]], database: str) -> None: ...

    @abstractmethod
    def _create(self, database: Database) -> None: ...


class MySql(SqlServer):
    scheme = "mysql"
    program = "mysqld"
    _own_options: tuple[str, ...] = ("--mysqlx=OFF", "--skip-log-bin", "--innodb-redo-log-capacity=64M")

    @property
    def socket(self) -> Path:
        return self.folder / "mysql.sock"

    def prepare(self) -> None:
        (self.folder / "accounts.sql").write_text(
            f"CREATE USER IF NOT EXISTS {self.admin} IDENTIFIED BY '{self.admin_password}';\n"
            f"GRANT ALL ON *.* TO {self.admin} WITH GRANT OPTION;\n"
            f"CREATE USER IF NOT EXISTS {self.reader} IDENTIFIED BY '{self.reader_password}';\n"
        )
        self._initialise()

    def command(self) -> Sequence[str | Path]:
        return [
            find_program(self.program),
            *self._storage_options(),
            *self._own_options,
            f"--bind-address={self.host}",
            f"--port={self.port}",
            f"--socket={self.socket}",
            f"--init-file={self.folder / 'accounts.sql'}",
            "--skip-name-resolve",
            "--character-set-server=utf8mb4",
            "--collation-server=utf8mb4_general_ci",
            "--max-allowed-packet=128M",
            "--innodb-flush-log-at-trx-commit=2",
        ]

    def connect(self, database: str | None = None, **options: Any) -> Any:
        """A PyMySQL connection as the administrator."""
        import pymysql

        login = {"user": self.admin, "password": self.admin_password, "database": database}
        return pymysql.connect(host=self.host, port=self.port, autocommit=True, **login, **options)

    def sql(self, statement: str, *values: Any, database: str | None = None) -> Rows:
        with closing(self.connect(database)) as connection, connection.cursor() as cursor:
            cursor.execute(statement, values or None)
            return list(cursor.fetchall())

    def script(self, statements: str, database: str | None = None) -> None:
        from pymysql.constants.CLIENT import MULTI_STATEMENTS

        connection = self.connect(database, client_flag=MULTI_STATEMENTS)
        with closing(connection), connection.cursor() as cursor:
            cursor.execute(statements)
            while cursor.nextset():
                pass

    def insert(self, table: str, columns: list[str], rows: list[list[Any]], database: str) -> None:
        names, slots = ", ".join(f"`{name}`" for name in columns), ", ".join(["%s"] * len(columns))
        with closing(self.connect(database)) as connection, connection.cursor() as cursor:
            cursor.executemany(f"INSERT INTO `{table}` ({names}) VALUES ({slots})", rows)

    def _create(self, database: Database) -> None:
        self.script(f"CREATE DATABASE {database.name}; GRANT SELECT ON {database.name}.* TO {self.reader}")

    def _initialise(self) -> None:
        self.run(find_program(self.program), *self._storage_options(), "--initialize-insecure")

    def _storage_options(self) -> list[str]:
        as_root = ["--user=root"] if IS_ROOT else []
        return ["--no-defaults", f"--datadir={self.folder / 'data'}", "--innodb-doublewrite=0", *as_root]


class MySql9(MySql):
    program = "mysqld@9"


class MariaDb(MySql):
    program = "mariadbd"
    _own_options = ()

    def _initialise(self) -> None:
        server = find_program(self.program)
        installer = sibling(server, "mariadb-install-db") or find_program("mariadb-install-db")
        self.run(installer, *self._storage_options(), "--skip-test-db")


class Postgres(SqlServer):
    scheme = "postgresql"
    refuses_root = True

    @property
    def socket_folder(self) -> Path:
        return self.folder

    def prepare(self) -> None:
        (self.folder / "password").write_text(self.admin_password)
        (self.folder / "password").chmod(0o644)
        initdb = sibling(find_program("postgres"), "initdb")
        login = [f"--username={self.admin}", "--pwfile=password", "--auth=scram-sha-256"]
        try:
            self.run(initdb, "--pgdata=data", "--encoding=UTF8", "--locale=C", "--no-sync", *login)
        except PermissionError as error:
            raise UnavailableError(
                f"PostgreSQL will not run as root, and `nobody` cannot run {initdb}"
            ) from error

    def command(self) -> Sequence[str | Path]:
        listen = ["-h", self.host, "-p", str(self.port), "-k", self.folder if os.name == "posix" else ""]
        return [find_program("postgres"), "-D", "data", *listen, "-c", "fsync=off"]

    def ask_to_stop(self, process: Any) -> None:
        # On SIGTERM it waits for every client to leave.
        process.send_signal(signal.SIGINT if os.name == "posix" else signal.SIGTERM)

    def sql(self, statement: str, *values: Any, database: str | None = None) -> Rows:
        return [tuple(row) for row in self._call(database, lambda link: link.fetch(statement, *values))]

    def script(self, statements: str, database: str | None = None) -> None:
        self._call(database, lambda link: link.execute(statements))

    def insert(self, table: str, columns: list[str], rows: list[list[Any]], database: str) -> None:
        self._call(database, lambda link: link.copy_records_to_table(table, records=rows, columns=columns))

    def _create(self, database: Database) -> None:
        if not self.sql("SELECT 1 FROM pg_roles WHERE rolname = $1", self.reader):
            self.script(f"CREATE ROLE {self.reader} LOGIN PASSWORD '{self.reader_password}'")
        self.script(f"CREATE DATABASE {database.name}")
        database.script(
            "REVOKE CREATE ON SCHEMA public FROM PUBLIC;"
            f"REVOKE TEMPORARY ON DATABASE {database.name} FROM PUBLIC;"
            f"ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO {self.reader}"
        )

    def _call(self, database: str | None, work: Callable[[Any], Awaitable[Any]]) -> Any:
        import asyncpg

        async def connect_and_work() -> Any:
            link = await asyncpg.connect(self.dsn(self.admin, self.admin_password, database or "postgres"))
            try:
                return await work(link)
            finally:
                await link.close()

        # In a thread, so that async tests can call it too.
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(asyncio.run, connect_and_work()).result()


class Redis(Daemon):
    """It keeps nothing across a restart."""

    @property
    def url(self) -> str:
        return f"redis://{self.host}:{self.port}/0"

    def command(self) -> Sequence[str | Path]:
        return [find_program("redis-server"), "--bind", self.host, "--port", str(self.port), "--save", ""]

    def client(self) -> Any:
        """A blocking redis-py client."""
        import redis

        return redis.Redis.from_url(self.url)

    def check_ready(self) -> None:
        super().check_ready()
        with self.client() as client:
            client.ping()
