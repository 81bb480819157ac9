"""Why a database could not be read, in words that hold no password and no SQL."""

from sitehub_core.model.errors import RefusedError, SourceError


class MissingError(SourceError):
    """A table or column is not there."""


class MissingTableError(MissingError):
    """A table is not there."""


class DeniedError(RefusedError):
    """The account may not read a table. MySQL says this too of a missing table that no grant covers."""


class BadValueError(SourceError):
    """One value spoiled the statement, so the other rows may still be readable."""


class DroppedError(SourceError):
    """The server closed a connection that had been open."""


class ErrorCatalog:
    """Makes the error for each cause of failure, worded the same for every engine."""

    def __init__(self, product: str) -> None:
        self._product = product

    def unreachable(self) -> SourceError:
        return SourceError(
            f"{self._product} is unreachable; check that it is running, and the host and port in `dsn`"
        )

    def dropped(self) -> SourceError:
        return DroppedError(f"{self._product} closed the connection; check that it is running, and its log")

    def too_slow(self, seconds: float) -> SourceError:
        return SourceError(
            f"{self._product} did not finish a query within {seconds:g} s; "
            "check its load and locks, or raise `timeout_s`"
        )

    def login_refused(self) -> SourceError:
        return RefusedError(
            f"{self._product} refused the login; check the user and password in `dsn` (write % as %25), "
            "and that the account may connect from this host with this sslmode"
        )

    def not_admitted(self) -> SourceError:
        return RefusedError(
            f"{self._product} does not admit this account from this host without TLS; "
            "check its pg_hba.conf, and sslmode in `dsn`"
        )

    def unknown_database(self, *, is_denied: bool = False) -> SourceError:
        return (RefusedError if is_denied else SourceError)(
            f"{self._product} has no such database, or the account may not use it; check the name in `dsn`"
        )

    def crowded(self) -> SourceError:
        return SourceError(f"{self._product} has no connection to spare; raise its limit, or try again later")

    def tls(self, cause: str) -> SourceError:
        return SourceError(
            f"TLS to {self._product} failed ({cause}); check sslmode and the certificates in `dsn`"
        )

    def missing(self, what: str, name: str) -> SourceError:
        return (MissingTableError if what == "table" else MissingError)(
            f"{self._product} has no {what} `{name}`; check the database in `dsn`, "
            "and `query`, `preset` or `table_prefix`"
        )

    def denied(self, name: str) -> SourceError:
        return DeniedError(
            f"{self._product} does not let this account read `{name}`; check the name, and grant SELECT on it"
        )

    def schema_denied(self, name: str) -> SourceError:
        return DeniedError(
            f"{self._product} does not let this account use the schema `{name}`; grant USAGE on it"
        )

    def writes(self) -> SourceError:
        return SourceError(f"`query` tries to write, but {self._product} is read-only; use a plain SELECT")

    def bad_value(self, code: object) -> SourceError:
        return BadValueError(
            f"{self._product} could not convert a value (error {code}); "
            "check the text's encoding, and any cast in `query`"
        )

    def rejected(self, code: object) -> SourceError:
        return SourceError(
            f"{self._product} rejected the query (error {code}); "
            "`query` must be one SELECT that runs as it is in a database client"
        )
