"""Each engine's dialect, connections and errors."""

from datetime import tzinfo

from sitehub_core.sources.sql.database import Database
from sitehub_core.sources.sql.dsn import Dsn
from sitehub_core.sources.sql.engines.mysql import MySql
from sitehub_core.sources.sql.engines.postgresql import PostgreSql
from sitehub_core.sources.sql.engines.sqlite import Sqlite


def database_for(dsn: Dsn, timeout_s: float, zone: tzinfo) -> Database:
    engines: dict[str, type[Database]] = {"mysql": MySql, "postgresql": PostgreSql, "sqlite": Sqlite}
    return engines[dsn.engine](dsn, timeout_s, zone)
