"""Printing the tools' replies for a person, as `search` and `get` do without `--json`.

A site's text is never interpreted as markup or as terminal codes.
"""

from typing import Any

from rich.console import Console
from rich.text import Text

from sitehub_core.model.requests import SearchRequest
from sitehub_core.search.query import Query, Synonyms, parse_query
from sitehub_core.search.summaries import match_spans
from sitehub_core.text.terminal import escape_controls
from sitehub_core.text.words import format_count
from sitehub_gateway.cli.output.terminal import open_console

# The optional keys of a result that are printed after its date, and the words that go before each value.
_DETAIL_LABELS = {"size": "", "category": "", "link": "links to ", "related_to": "related to "}
_DATE_CHARS = len("2024-03-05")


def show_search(reply: dict[str, Any], request: SearchRequest, synonyms: Synonyms) -> None:
    """Print the reply to a search: the numbered results, each site's count of matches, the hint and any errors."""
    console = open_console()
    query = parse_query(request.keyword, synonyms)
    if request.is_browsing:
        _show_site_sizes(console, reply["sites"])
    if "addresses" in reply:
        _show_address_uses(console, reply["addresses"])
    for typo, correction in reply.get("corrected", {}).items():
        notice = f"No site has {typo}, so {correction} was searched for.\n"
        console.print(escape_controls(notice, keep="\n"), style="dim")
    for number, result in enumerate(reply["results"], 1):
        _show_result(console, number, result, query)
    if request.count_by:
        _show_counts(console, reply["sites"])
    elif not request.like:
        _show_match_counts(console, reply["sites"])
    _show_hint_and_errors(console, reply)


def show_items(reply: dict[str, Any], keyword: str) -> None:
    """Print the one or several items that `get_content` returned. An item that could not be read goes to stderr."""
    for number, item in enumerate(reply.get("items", [reply])):
        if "error" in item:
            message = f"{item['id']}: {item['error']}"
            open_console(stderr=True).print(escape_controls(message), style="red")
            continue
        if number:
            open_console().print()
        _show_item(item, keyword)


def _show_item(reply: dict[str, Any], keyword: str) -> None:
    """Print the part of an item's text that `get_content` returned, with the keyword highlighted.

    If there is more text, say how to read it.
    """
    console = open_console()
    query = parse_query(keyword)
    console.print(_headline(reply, query))
    for line in _detail_lines(reply):
        console.print(line)
    console.print()
    console.print(_highlight(reply["content"], query, keep="\n\t"))
    if "next_offset" in reply:
        _show_how_to_continue(console, reply)
    _show_hint_and_errors(console, reply)


def _show_site_sizes(console: Console, sites: dict[str, Any]) -> None:
    """Print a line for each site, with its name, its number of items and the date of its newest item."""
    longest_code = max(map(len, sites), default=0)
    for code, site in sites.items():
        description = f" {site['name']}"
        if site.get("items") is not None:
            description += f": {format_count(site['items'], 'item')}"
        if site.get("updated_at"):
            description += f", newest {site['updated_at'][:_DATE_CHARS]}"
        padded_code = code.ljust(longest_code + 1)
        console.print(Text.assemble((padded_code, "cyan"), escape_controls(description)))
    console.print()


def _show_address_uses(console: Console, uses: dict[str, list[str]]) -> None:
    """Print each address of a search, and under it the items that are at it or link to it."""
    for address, names in uses.items():
        console.print(Text(escape_controls(address), "blue"))
        if names:
            console.print(Text(escape_controls(f"   {', '.join(names)}"), "cyan"))
        else:
            console.print(Text("   no items", "dim"))
    console.print()


def _show_counts(console: Console, sites: dict[str, Any]) -> None:
    """Print each site's counts by year, month or tag. A site with no matching items is left out."""
    for code, site in sites.items():
        if not site["matches"]:
            continue
        console.print(Text.assemble((code, "cyan"), f": {format_count(site['matches'], 'item')}"))
        rows = list(site["counts"].items())
        if "undated" in site:
            rows.append(("undated", site["undated"]))
        width = len(str(site["matches"]))
        for value, count in rows:
            console.print(Text(escape_controls(f"   {count:>{width}}  {value}")))
        console.print()


def _show_result(console: Console, number: int, result: dict[str, Any], query: Query) -> None:
    """Print one search result: its number and title, and below them its summary, details and link."""
    console.print(Text.assemble(f"{number}. ", _headline(result, query)))
    summary = _highlight(result["summary"], query)
    for line in (summary, *_detail_lines(result)):
        if line:
            console.print(Text.assemble("   ", line))
    console.print()


def _show_match_counts(console: Console, sites: dict[str, Any]) -> None:
    """Print how many items of each site have every word of the keyword."""
    counts = [f"{code} {site['matches']}" for code, site in sites.items() if "matches" in site]
    if counts:
        console.print(f"Items with every word: {', '.join(counts)}", style="dim")


def _show_how_to_continue(console: Console, reply: dict[str, Any]) -> None:
    """Print the `--offset` at which an item's text continues, and the headings that `--section` accepts."""
    next_offset = reply["next_offset"]
    remaining_chars = reply["total_len"] - next_offset
    console.print(f"\n{remaining_chars} more characters: add --offset {next_offset}", style="dim")
    headings = " · ".join(map(str, reply.get("outline", ())))
    if headings:
        console.print(escape_controls(f"Headings, for --section: {headings}"), style="dim")


def _show_hint_and_errors(console: Console, reply: dict[str, Any]) -> None:
    """Print a reply's hint to the console, and each site's error to stderr."""
    if "hint" in reply:
        console.print(escape_controls(reply["hint"]), style="dim")
    for notice in reply.get("errors", ()):
        message = f"{notice['site']}: {notice['error']}"
        if notice.get("as_of"):
            message += f" (showing its copy of {notice['as_of']})"
        open_console(stderr=True).print(escape_controls(message), style="red")


def _headline(result: dict[str, Any], query: Query) -> Text:
    """Return a result's first line: its title, the section that matched, and "(partial)" if it lacks some words."""
    headline = _highlight(result["title"], query)
    headline.stylize_before("bold")
    if "section" in result:
        section = _highlight(str(result["section"]), query)
        headline = Text.assemble(headline, " › ", section)
    if result.get("partial"):
        headline.append(escape_controls(_partial_match_note(result)), "dim")
    if "matched" in result:
        headline.append(escape_controls(f" (matched {result['matched']})"), "dim")
    return headline


def _partial_match_note(result: dict[str, Any]) -> str:
    """Return the label for a result that lacks some words of the keyword, such as " (partial: lacks redis)"."""
    if not result.get("missing"):
        return " (partial)"
    missing_words = ", ".join(map(str, result["missing"]))
    return f" (partial: lacks {missing_words})"


def _detail_lines(result: dict[str, Any]) -> list[Text]:
    """Return a line with a result's site, id, date and other details, and a line with its link if it has one."""
    site_and_id = Text(escape_controls(f"{result['site']} {result['id']}"), "cyan")
    details = "".join(f" · {detail}" for detail in _details(result) if detail)
    lines = [Text.assemble(site_and_id, (escape_controls(details), "dim"))]
    if result["url"]:
        lines.append(Text(escape_controls(result["url"]), "blue"))
    return lines


def _details(result: dict[str, Any]) -> list[str]:
    """Return a result's date and other details, such as its size, its category or a question's number of answers."""
    updated_at = result["updated_at"] or ""
    details = [updated_at[:_DATE_CHARS]]
    for key, label in _DETAIL_LABELS.items():
        if key in result:
            details.append(f"{label}{result[key]}")
    if "answers" in result:
        answers = format_count(result["answers"], "answer")
        if result.get("accepted"):
            answers += ", one accepted"
        details.append(answers)
    return details


def _highlight(text: str, query: Query, keep: str = "") -> Text:
    """Return text with the query's matches highlighted. Control characters not in `keep` are spelled out."""
    styled = Text(escape_controls(text, keep=keep))
    for start, end in match_spans(styled.plain, query):
        styled.stylize("bold yellow", start, end)
    return styled
