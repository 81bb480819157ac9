"""The database engines. Each has a module with its SQL dialect, its connections and the meaning of its errors."""

from collections.abc import Mapping
from datetime import tzinfo

from sitehub_core.sources.sql.database import Database
from sitehub_core.sources.sql.dsn import Dsn, Engine
from sitehub_core.sources.sql.engines.mysql import MySql
from sitehub_core.sources.sql.engines.postgresql import PostgreSql
from sitehub_core.sources.sql.engines.sqlite import Sqlite

_DATABASE_CLASSES: Mapping[Engine, type[Database]] = {
    "mysql": MySql,
    "postgresql": PostgreSql,
    "sqlite": Sqlite,
}


def database_for(dsn: Dsn, timeout_s: float, zone: tzinfo) -> Database:
    """Return an unconnected `Database` for a connection string. Stored times with no offset are read in `zone`."""
    return _DATABASE_CLASSES[dsn.engine](dsn, timeout_s, zone)
