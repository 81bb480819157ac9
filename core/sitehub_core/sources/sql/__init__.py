"""What the sites that live in MySQL, PostgreSQL or SQLite share."""

from sitehub_core.sources.sql.rows import Row
from sitehub_core.sources.sql.settings import Select, SqlSettings
from sitehub_core.sources.sql.source import RowsByTable, SqlSource
from sitehub_core.sources.sql.table_spec import TableSpec

__all__ = ["Row", "RowsByTable", "Select", "SqlSettings", "SqlSource", "TableSpec"]
