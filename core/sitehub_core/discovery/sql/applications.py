"""Recognising an application that has a preset, by its tables."""

from collections.abc import Iterator, Sequence

from sitehub_core.model.recognition import Fit, Match, Origin
from sitehub_core.sources.sql.catalogue import FoundTable
from sitehub_core.sources.sql.dsn import parse_dsn
from sitehub_core.sources.sql.presets import preset_names, read_preset


def applications(origin: Origin, package: str, tables: Sequence[FoundTable]) -> Iterator[Match]:
    for name in preset_names(package):
        preset = read_preset(package, name)
        if not preset.signature or parse_dsn(origin.dsn).engine not in preset.engines:
            continue
        for table in tables:
            if table.name.endswith(preset.signature.table) and set(preset.signature.columns) <= set(
                table.columns
            ):
                prefix = table.name.removesuffix(preset.signature.table)
                settings = {"dsn": origin.dsn, "preset": name, "base_url": origin.base_url}
                if prefix != preset.table_prefix:
                    settings["table_prefix"] = prefix
                yield Match(Fit.CERTAIN, f"{preset.signature.name}, with the table `{table.name}`", settings)
