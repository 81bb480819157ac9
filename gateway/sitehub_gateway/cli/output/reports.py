"""What `doctor` and `index` found, as people read it."""

from collections.abc import Mapping
from typing import Any

from rich.table import Table
from rich.text import Text

from sitehub_core.text.terminal import printable
from sitehub_core.text.words import counted
from sitehub_gateway.cli.output.terminal import open_console

_NOTES_SHOWN = 20
_COLOURS = {
    "ok": "green",
    "warning": "yellow",
    "skipped": "yellow",
    "failed": "bold red",
    "visited": "green",
    "withheld": "yellow",
}
_PROBLEMS = {
    "hidden_text": "failed",
    "dead_link": "failed",
    "missing_anchor": "warning",
    "not_compared": "warning",
}


def show_diagnoses(report: Mapping[str, Any]) -> None:
    console, sites = open_console(), report["sites"]
    console.print(printable(f"Settings: {report['config'] or 'no file'}"), style="dim")
    console.print(printable(f"Indexes:  {report['data_dir']}"), end="\n\n", style="dim")
    console.print(_table(sites), soft_wrap=False)
    lines = [
        line for code, site in sites.items() for line in _notes_on(code, site) + _notes_on_visit(code, site)
    ]
    lines += [_note("hub", "warning", warning) for warning in report["warnings"]]
    for line in ("", *lines) if lines else ():
        console.print(line)
    failed = sum(not site["ok"] for site in sites.values())
    total = counted(len(sites), "site")
    console.print(f"\n{failed} of {total} failed." if failed else f"\n{total} checked, and none failed.")


def show_indexing(outcomes: Mapping[str, Mapping[str, Any]]) -> None:
    console = open_console()
    for code, outcome in outcomes.items():
        if "note" in outcome:
            console.print(Text.assemble((code, "cyan"), f": nothing to do, as {outcome['note']}"))
        elif "items" in outcome:
            done = f": {counted(outcome['items'], 'item')}, up to date in {outcome['seconds']:.1f} s"
            console.print(Text.assemble((code, "cyan"), done))
        for line in _notes_on(code, outcome):
            console.print(line)


def _table(sites: Mapping[str, Mapping[str, Any]]) -> Table:
    table = Table("Site", "Name", "Result", box=None, pad_edge=False)
    for heading in ("Items", "Skipped", "Search", "Read"):
        table.add_column(heading, justify="right", no_wrap=True)
    for code, site in sites.items():
        visit = site.get("visit") or {}
        has_doubts = site["warnings"] or visit.get("warnings") or visit.get("findings")
        verdict = "failed" if site["error"] else "warning" if has_doubts else "ok"
        counts = [site["items"], None if site["items"] is None else len(site["skipped"])]
        table.add_row(
            Text(printable(code), "cyan"),
            Text(printable(site["name"])),
            Text(verdict, _COLOURS[verdict]),
            *("-" if count is None else str(count) for count in counts),
            *("-" if site[key] is None else f"{site[key]} ms" for key in ("search_ms", "read_ms")),
        )
    return table


def _notes_on(code: str, site: Mapping[str, Any]) -> list[Text]:
    """A line for the site's failure, for each warning, for each skipped file and for each withheld name."""
    lines = [_note(code, "failed", site["error"])] if site.get("error") else []
    notes_by_label = {
        "warning": site.get("warnings", []),
        "skipped": site.get("skipped", []),
        "withheld": [count["description"] for count in site.get("withheld", [])],
    }
    for label, notes in notes_by_label.items():
        lines += [_note(code, label, note) for note in notes[:_NOTES_SHOWN]]
        if len(notes) > _NOTES_SHOWN:
            lines.append(_note(code, label, f"{len(notes) - _NOTES_SHOWN} more, which --json lists"))
    return lines


def _notes_on_visit(code: str, site: Mapping[str, Any]) -> list[Text]:
    """How many links were opened, and a line for each finding, the gravest first."""
    visit = site.get("visit")
    if not visit:
        return []
    opened = f"opened {counted(visit['opened'], 'link')}"
    if site["items"] is not None:
        opened += f" of {counted(site['items'], 'item')}"
    if visit["elsewhere"]:
        opened += f", and left alone {visit['elsewhere']} on other hosts"
    lines = [_note(code, "visited", opened), *(_note(code, "warning", text) for text in visit["warnings"])]
    for problem, label in _PROBLEMS.items():
        found = [finding for finding in visit["findings"] if finding["problem"] == problem]
        for finding in found[:_NOTES_SHOWN]:
            lines.append(_note(code, label, f"item {finding['id']} ({finding['url']}): {finding['detail']}"))
        if len(found) > _NOTES_SHOWN:
            lines.append(_note(code, label, f"{len(found) - _NOTES_SHOWN} more, which --json lists"))
    return lines


def _note(code: str, label: str, text: str) -> Text:
    return Text.assemble((printable(code), "cyan"), ": ", (label, _COLOURS[label]), f": {printable(text)}")
