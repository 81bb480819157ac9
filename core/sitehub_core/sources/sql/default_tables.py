"""Which rows are served from a table that the owner wrote no filter for."""

import re
from contextlib import suppress

from sitehub_core.model.errors import SourceError
from sitehub_core.sources.sql.catalogue import FoundTable
from sitehub_core.sources.sql.database import Database
from sitehub_core.sources.sql.flags import flag_columns
from sitehub_core.sources.sql.settings import SqlSettings
from sitehub_core.sources.sql.table_spec import TableSpec

_WHOLE_TABLE = re.compile(r'(?is)\s*select\b(?:(?!\bfrom\b).)*+from\s+([\w."`]+)[\w\s]*')
_FILTERS = re.compile(r"(?i)\b(?:where|join|having)\b")


async def default_select(database: Database, settings: SqlSettings, spec: TableSpec, seconds: float) -> str:
    """The SELECT of a default table's public rows."""
    return f"SELECT * FROM {settings.prefix}{spec.name}"


async def unfiltered_flags(database: Database, settings: SqlSettings) -> list[str]:
    """A warning for each `query` that serves a table whole, though it seems to hold rows that are not public."""
    warnings = []
    for name, query in settings.queries.items():
        whole = _WHOLE_TABLE.fullmatch(query)
        if not whole or _FILTERS.search(query):
            continue
        with suppress(SourceError):  # The account may be granted only the columns that it reads.
            columns = tuple(await database.describe(f"SELECT * FROM {whole[1]}"))
            if flags := flag_columns(FoundTable(name, columns)):
                warnings.append(
                    f"every row of `{whole[1]}` is served, whatever its "
                    f"{', '.join(f'`{flag}`' for flag in flags)}; keep drafts and private rows out with a `query`"
                )
    return warnings
