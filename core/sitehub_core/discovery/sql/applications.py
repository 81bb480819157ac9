"""Recognising an application that has a preset, by its tables."""

from collections.abc import Iterator, Sequence

from sitehub_core.model.recognition import Fit, Origin, Recognition
from sitehub_core.sources.sql.catalogue import FoundTable
from sitehub_core.sources.sql.dsn import parse_dsn
from sitehub_core.sources.sql.presets import Signature, preset_names, read_preset


def applications(origin: Origin, package: str, tables: Sequence[FoundTable]) -> Iterator[Recognition]:
    """A match for each installation, in these tables, of an application that the package has a preset for."""
    for name in preset_names(package):
        preset = read_preset(package, name)
        signature = preset.signature
        if not signature or parse_dsn(origin.dsn).engine not in preset.engines:
            continue
        for prefix in _prefixes(signature, tables):
            settings = {"dsn": origin.dsn, "preset": name, "base_url": origin.base_url}
            if prefix != preset.table_prefix:
                settings["table_prefix"] = prefix
            yield Recognition(
                Fit.CERTAIN, f"{signature.name}, with the table `{prefix}{signature.table}`", settings
            )


def _prefixes(signature: Signature, tables: Sequence[FoundTable]) -> Iterator[str]:
    """Each prefix under which all of the signature's tables stand, with their columns."""
    columns = {table.name: set(table.columns) for table in tables}
    wanted = {signature.table: signature.columns, **signature.beside}
    for table in tables:
        if not table.name.endswith(signature.table):
            continue
        prefix = table.name.removesuffix(signature.table)
        if all(columns.get(prefix + name, set()).issuperset(needed) for name, needed in wanted.items()):
            yield prefix
