"""Printing the results of `list`, `doctor` and `index` for a person, from the dictionaries that `--json` prints."""

from collections.abc import Mapping, Sequence
from typing import Any

from rich.cells import cell_len, set_cell_size
from rich.table import Table
from rich.text import Text

from sitehub_core.text.terminal import escape_controls
from sitehub_core.text.words import format_count
from sitehub_gateway.cli.output.terminal import open_console

_MAX_NOTES_PER_GROUP = 20
_LABEL_STYLES = {
    "ok": "green",
    "warning": "yellow",
    "skipped": "yellow",
    "left out": "dim",
    "drafts go to": "dim",
    "failed": "bold red",
    "visited": "green",
    "withheld": "yellow",
}
# The label of each kind of problem that `doctor --visit` finds. The most serious come first.
_PROBLEM_LABELS = {
    "hidden_text": "failed",
    "dead_link": "failed",
    "missing_anchor": "warning",
    "not_compared": "warning",
}


def show_sites(report: Mapping[str, Any]) -> None:
    """Print the report of `list`: the settings file, and a line for each site. No line is cut or wrapped."""
    console = open_console()
    console.print(escape_controls(f"Settings: {report['config'] or 'no file'}"), end="\n\n")
    if not report["sites"]:
        console.print("There are no sites yet. Add one: hex-site-hub add https://your.blog/")
        return

    rows = [("Site", "Kind", "Source")]
    for code, site in report["sites"].items():
        source = site["source"] or "-"
        if not site["on"]:
            source += "  (off: `only` leaves it out)"
        rows.append((escape_controls(code), escape_controls(site["kind"] or "-"), escape_controls(source)))
    code_width = max(cell_len(code) for code, _, _ in rows)
    kind_width = max(cell_len(kind) for _, kind, _ in rows)
    for code, kind, source in rows:
        console.print(f"{set_cell_size(code, code_width)}  {set_cell_size(kind, kind_width)}  {source}")


def show_diagnoses(report: Mapping[str, Any]) -> None:
    """Print the report of `doctor`: a table of the sites, each site's errors and warnings, and how many failed."""
    console = open_console()
    sites = report["sites"]
    console.print(escape_controls(f"Settings: {report['config'] or 'no file'}"), style="dim")
    console.print(escape_controls(f"Indexes:  {report['data_dir']}"), end="\n\n", style="dim")
    console.print(_sites_table(sites), soft_wrap=False)

    notes = []
    for code, site in sites.items():
        notes += _site_notes(code, site)
        notes += _visit_notes(code, site)
        if "drafts" in site:
            notes.append(_note(code, "drafts go to", site["drafts"]))
    for warning in report["warnings"]:
        notes.append(_note("hub", "warning", warning))
    if notes:
        console.print()
    for note in notes:
        console.print(note)

    failed_codes = [code for code, site in sites.items() if not site["ok"]]
    total = format_count(len(sites), "site")
    if failed_codes:
        console.print(f"\n{len(failed_codes)} of {total} failed.")
    else:
        console.print(f"\n{total} checked, and none failed.")


def show_indexing(outcomes: Mapping[str, Mapping[str, Any]]) -> None:
    """Print what `index` did for each site, with the site's error, warnings and skipped files."""
    console = open_console()
    for code, outcome in outcomes.items():
        if "note" in outcome:
            console.print(Text.assemble((code, "cyan"), f": nothing to do, as {outcome['note']}"))
        elif "items" in outcome:
            summary = f": {format_count(outcome['items'], 'item')}, up to date in {outcome['seconds']:.1f} s"
            console.print(Text.assemble((code, "cyan"), summary))
        for note in _site_notes(code, outcome):
            console.print(note)


def _sites_table(sites: Mapping[str, Mapping[str, Any]]) -> Table:
    """Return the table that `doctor` prints, with each site's result, counts and timings."""
    table = Table("Site", "Name", "Result", box=None, pad_edge=False)
    for heading in ("Items", "Skipped", "Search", "Read"):
        table.add_column(heading, justify="right", no_wrap=True)
    for code, site in sites.items():
        label = _result_label(site)
        skipped_count = None if site["items"] is None else len(site["skipped"])
        table.add_row(
            Text(escape_controls(code), "cyan"),
            Text(escape_controls(site["name"])),
            Text(label, _LABEL_STYLES[label]),
            _number_cell(site["items"]),
            _number_cell(skipped_count),
            _number_cell(site["search_ms"], " ms"),
            _number_cell(site["read_ms"], " ms"),
        )
    return table


def _result_label(site: Mapping[str, Any]) -> str:
    """Return the word for a site's overall result in `doctor`: "failed", "warning" or "ok"."""
    if site["error"]:
        return "failed"
    visit = site.get("visit") or {}
    has_warnings = site["warnings"] or visit.get("warnings") or visit.get("findings")
    if has_warnings:
        return "warning"
    return "ok"


def _number_cell(number: int | None, unit: str = "") -> str:
    """Format a number for a table cell. An unknown number is shown as a dash."""
    if number is None:
        return "-"
    return f"{number}{unit}"


def _site_notes(code: str, site: Mapping[str, Any]) -> list[Text]:
    """Return the report's lines on one site: its error, warnings, skipped files, and what it leaves out."""
    notes = []
    if site.get("error"):
        notes.append(_note(code, "failed", site["error"]))
    notes += _note_group(code, "warning", site.get("warnings", []))
    notes += _note_group(code, "skipped", site.get("skipped", []))
    notes += _note_group(code, "left out", site.get("left_out", []))
    withheld = [count["description"] for count in site.get("withheld", [])]
    notes += _note_group(code, "withheld", withheld)
    return notes


def _visit_notes(code: str, site: Mapping[str, Any]) -> list[Text]:
    """Return the lines about `doctor --visit`: how many of a site's links it opened, and each problem it found."""
    visit = site.get("visit")
    if not visit:
        return []
    summary = f"opened {format_count(visit['opened'], 'link')}"
    if site["items"] is not None:
        summary += f" of {format_count(site['items'], 'item')}"
    if visit["elsewhere"]:
        summary += f", and left alone {visit['elsewhere']} on other hosts"

    notes = [_note(code, "visited", summary)]
    for warning in visit["warnings"]:
        notes.append(_note(code, "warning", warning))
    for problem, label in _PROBLEM_LABELS.items():
        texts = []
        for finding in visit["findings"]:
            if finding["problem"] == problem:
                texts.append(f"item {finding['id']} ({finding['url']}): {finding['detail']}")
        notes += _note_group(code, label, texts)
    return notes


def _note_group(code: str, label: str, texts: Sequence[str]) -> list[Text]:
    """Return a labelled line for each text. If there are too many texts, the last line counts those left out."""
    notes = [_note(code, label, text) for text in texts[:_MAX_NOTES_PER_GROUP]]
    omitted = len(texts) - _MAX_NOTES_PER_GROUP
    if omitted > 0:
        notes.append(_note(code, label, f"{omitted} more, which --json lists"))
    return notes


def _note(code: str, label: str, text: str) -> Text:
    """Return one coloured line of a report, such as "blog: warning: it has no items"."""
    styled_code = (escape_controls(code), "cyan")
    styled_label = (label, _LABEL_STYLES[label])
    return Text.assemble(styled_code, ": ", styled_label, f": {escape_controls(text)}")
