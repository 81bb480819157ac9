"""Replies as people read them. Sites' text is never taken as markup or as terminal codes."""

from typing import Any

from rich.text import Text

from sitehub_core.search.query import Query, Synonyms, parse_query
from sitehub_core.search.summaries import match_spans
from sitehub_core.text.terminal import printable
from sitehub_core.text.words import counted
from sitehub_gateway.cli.output.terminal import open_console

_DETAILS = {"size": "", "category": "", "link": "links to "}


def show_search(reply: dict[str, Any], keyword: str, synonyms: Synonyms) -> None:
    console, query = open_console(), parse_query(keyword, synonyms)
    if not keyword.strip():
        for code, site in reply["sites"].items():
            size = "" if site.get("items") is None else f": {counted(site['items'], 'item')}"
            newest = f", newest {site['updated_at'][:10]}" if site.get("updated_at") else ""
            console.print(
                Text.assemble(
                    (code.ljust(max(map(len, reply["sites"])) + 1), "cyan"),
                    printable(f" {site['name']}{size}{newest}"),
                )
            )
        console.print()
    for typed, correction in reply.get("corrected", {}).items():
        console.print(
            printable(f"No site has {typed}, so {correction} was searched for.\n", keep="\n"), style="dim"
        )
    for number, result in enumerate(reply["results"], 1):
        console.print(Text.assemble(f"{number}. ", _headline(result, query)))
        for line in (_highlighted(result["summary"], query), *_facts(result)):
            if line:
                console.print(Text.assemble("   ", line))
        console.print()
    counts = [f"{code} {site['matches']}" for code, site in reply["sites"].items() if "matches" in site]
    if counts:
        console.print(f"Items with every word: {', '.join(counts)}", style="dim")
    if "hint" in reply:
        console.print(printable(reply["hint"]), style="dim")
    _show_errors(reply)


def show_item(reply: dict[str, Any], keyword: str) -> None:
    console, query = open_console(), parse_query(keyword)
    for line in (
        _headline(reply, query),
        *_facts(reply),
        "",
        _highlighted(reply["content"], query, keep="\n\t"),
    ):
        console.print(line)
    if "next_offset" in reply:
        more = reply["total_len"] - reply["next_offset"]
        console.print(f"\n{more} more characters: add --offset {reply['next_offset']}", style="dim")
        if headings := " · ".join(map(str, reply.get("outline", ()))):
            console.print(printable(f"Headings, for --section: {headings}"), style="dim")
    if "hint" in reply:
        console.print(printable(reply["hint"]), style="dim")
    _show_errors(reply)


def _headline(result: dict[str, Any], query: Query) -> Text:
    title = _highlighted(result["title"], query)
    title.stylize_before("bold")
    if "section" in result:
        title = Text.assemble(title, " › ", _highlighted(str(result["section"]), query))
    lacks = f"lacks {', '.join(map(str, result['missing']))}" if result.get("missing") else ""
    mark = f" (partial: {lacks})" if lacks else " (partial)"
    return title.append(printable(mark), "dim") if result.get("partial") else title


def _facts(result: dict[str, Any]) -> list[Text]:
    notes = [
        (result["updated_at"] or "")[:10],
        *(f"{label}{result[key]}" for key, label in _DETAILS.items() if key in result),
    ]
    if "answers" in result:
        notes.append(
            counted(result["answers"], "answer") + (", one accepted" if result.get("accepted") else "")
        )
    where = Text(printable(f"{result['site']} {result['id']}"), "cyan")
    facts = Text.assemble(where, (printable("".join(f" · {note}" for note in notes if note)), "dim"))
    return [facts, Text(printable(result["url"]), "blue")] if result["url"] else [facts]


def _highlighted(text: str, query: Query, keep: str = "") -> Text:
    shown = Text(printable(text, keep=keep))
    for start, end in match_spans(shown.plain, query):
        shown.stylize("bold yellow", start, end)
    return shown


def _show_errors(reply: dict[str, Any]) -> None:
    for notice in reply.get("errors", ()):
        copy = f" (showing its copy of {notice['as_of']})" if notice.get("as_of") else ""
        open_console(stderr=True).print(printable(f"{notice['site']}: {notice['error']}{copy}"), style="red")
