"""The code shared by the kinds of site that are read from MySQL, PostgreSQL or SQLite. Start at `source.py`."""

from sitehub_core.sources.sql.rows import Row
from sitehub_core.sources.sql.settings import Select, SqlSettings
from sitehub_core.sources.sql.source import RowsByTable, SqlSource
from sitehub_core.sources.sql.table_spec import TableSpec

__all__ = ["Row", "RowsByTable", "Select", "SqlSettings", "SqlSource", "TableSpec"]
