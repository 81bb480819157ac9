"""Recognise a known application, such as WordPress or Discourse, by the tables in its database."""

from collections.abc import Iterator, Sequence

from sitehub_core.model.recognition import Fit, Origin, Recognition
from sitehub_core.sources.sql.catalogue import TableInfo
from sitehub_core.sources.sql.dsn import parse_dsn
from sitehub_core.sources.sql.presets import Signature, preset_names, read_preset


def recognise_applications(
    origin: Origin, package: str, tables: Sequence[TableInfo]
) -> Iterator[Recognition]:
    """Yield a match for each installation of a known application, such as WordPress, among a database's tables.

    An application is known if the Python package named `package` has a preset (ready-made queries) for it. One database
    may hold several installations, under different table prefixes.
    """
    engine = parse_dsn(origin.dsn).engine
    for name in preset_names(package):
        preset = read_preset(package, name)
        signature = preset.signature
        if not signature or engine not in preset.engines:
            continue
        for prefix in _find_table_prefixes(signature, tables):
            settings = {"dsn": origin.dsn, "preset": name, "base_url": origin.base_url}
            if prefix != preset.table_prefix:
                settings["table_prefix"] = prefix
            description = f"{signature.name}, with the table `{prefix}{signature.table}`"
            yield Recognition(Fit.CERTAIN, description, settings)


def _find_table_prefixes(signature: Signature, tables: Sequence[TableInfo]) -> Iterator[str]:
    """Yield each table prefix, such as `wp_`, under which all of an application's tables and columns exist."""
    actual_columns = {table.name: set(table.columns) for table in tables}
    required_columns = {signature.table: signature.columns, **signature.beside}

    def has_required_columns(prefix: str, name: str) -> bool:
        return actual_columns.get(prefix + name, set()).issuperset(required_columns[name])

    for table in tables:
        if not table.name.endswith(signature.table):
            continue
        prefix = table.name.removesuffix(signature.table)
        if all(has_required_columns(prefix, name) for name in required_columns):
            yield prefix
