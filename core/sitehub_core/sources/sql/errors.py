"""The errors raised when a database cannot be read. Their messages never hold a password or any SQL."""

from collections.abc import Iterable

from sitehub_core.model.errors import RefusedError, SourceError

_CHECK_NAMES = "check the database in `dsn`, and `query`, `preset` or `table_prefix`"


class MissingError(SourceError):
    """A statement names a table or column that the database does not have."""


class MissingTableError(MissingError):
    """A statement names a table that the database does not have."""

    table: str = ""


class DeniedError(RefusedError):
    """The database account may not read a table. MySQL also says this of a missing table that no grant covers."""


class BadValueError(SourceError):
    """A statement failed because one value could not be converted. The other rows may still be readable."""


class DroppedError(SourceError):
    """The database server closed a connection that had been open."""


class ErrorFactory:
    """Makes the error for each way in which a database can fail, in the same words for every engine."""

    def __init__(self, product: str) -> None:
        self._product = product

    def unreachable(self) -> SourceError:
        """Return the error for a database server that accepts no connection."""
        return SourceError(
            f"{self._product} is unreachable; check that it is running, and the host and port in `dsn`"
        )

    def dropped(self) -> SourceError:
        """Return the error for an open connection that the database server closed."""
        return DroppedError(f"{self._product} closed the connection; check that it is running, and its log")

    def too_slow(self, seconds: float) -> SourceError:
        """Return the error for a SQL statement that timed out."""
        return SourceError(
            f"{self._product} did not finish a query within {seconds:g} s; "
            "check its load and locks, or raise `timeout_s`"
        )

    def login_refused(self) -> SourceError:
        """Return the error for a user name or password that the database server rejected."""
        return RefusedError(
            f"{self._product} refused the login; check the user and password in `dsn` (write % as %25), "
            "and that the account may connect from this host with this sslmode"
        )

    def not_admitted(self) -> SourceError:
        """Return the error for an unencrypted connection that PostgreSQL's pg_hba.conf does not allow."""
        return RefusedError(
            f"{self._product} does not admit this account from this host without TLS; "
            "check its pg_hba.conf, and sslmode in `dsn`"
        )

    def unknown_database(self, *, is_denied: bool = False) -> SourceError:
        """Return the error for a database that does not exist or, with `is_denied`, that the account may not use."""
        error_class = RefusedError if is_denied else SourceError
        return error_class(
            f"{self._product} has no such database, or the account may not use it; check the name in `dsn`"
        )

    def too_many_connections(self) -> SourceError:
        """Return the error for a database server that has reached its limit on connections."""
        return SourceError(f"{self._product} has no connection to spare; raise its limit, or try again later")

    def tls(self, cause: str) -> SourceError:
        """Return the error for a failure to set up TLS with the database server."""
        return SourceError(
            f"TLS to {self._product} failed ({cause}); check sslmode and the certificates in `dsn`"
        )

    def missing_table(self, name: str, hint: str = "") -> SourceError:
        """Return the error for a table that does not exist. A `hint`, such as the tables that do, goes in brackets."""
        problem = f"{self._product} has no table `{name}`"
        if hint:
            problem += f" ({hint})"
        error = MissingTableError(f"{problem}; {_CHECK_NAMES}")
        error.table = name
        return error

    def missing_column(self, name: str) -> SourceError:
        """Return the error for a column that does not exist."""
        return MissingError(f"{self._product} has no column `{name}`; {_CHECK_NAMES}")

    def denied(self, name: str) -> SourceError:
        """Return the error for a table or column that the database account may not read."""
        return DeniedError(
            f"{self._product} does not let this account read `{name}`; check the name, and grant SELECT on it"
        )

    def schema_denied(self, name: str) -> SourceError:
        """Return the error for a PostgreSQL schema that the database account may not use."""
        return DeniedError(
            f"{self._product} does not let this account use the schema `{name}`; grant USAGE on it"
        )

    def write_attempted(self) -> SourceError:
        """Return the error for a `query` setting that tries to change data."""
        return SourceError(f"`query` tries to write, but {self._product} is read-only; use a plain SELECT")

    def bad_value(self, code: object) -> SourceError:
        """Return the error for a value that the database or its driver could not cast or decode."""
        return BadValueError(
            f"{self._product} could not convert a value (error {code}); "
            "check the text's encoding, and any cast in `query`"
        )

    def rejected(self, code: object) -> SourceError:
        """Return the error for a SQL statement that failed with no more specific cause, as with a syntax error."""
        return SourceError(
            f"{self._product} rejected the query (error {code}); "
            "`query` must be one SELECT that runs as it is in a database client"
        )


def in_backticks(names: Iterable[str]) -> str:
    """Join names with commas for a message, each in backticks."""
    return ", ".join(f"`{name}`" for name in names)
