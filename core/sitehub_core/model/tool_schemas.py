"""The JSON Schemas of the MCP tools' arguments. A model reads them on every turn, so each word must earn its place."""

from typing import Any

from sitehub_core.model.limits import (
    DEFAULT_PAGE_CHARS,
    DEFAULT_RESULTS,
    DEFAULT_RESULTS_PER_SITE,
    MAX_ADDRESSES,
    MAX_ITEMS_PER_READ,
    MAX_LIKE_CHARS,
    MAX_OTHER_WORDINGS,
    MAX_PAGE_CHARS,
    MAX_RESULTS,
)

JsonSchema = dict[str, Any]

SORTS = ("relevance", "newest", "oldest")
STATES = ("unanswered", "unsolved", "solved")
COUNT_UNITS = ("year", "month", "tag")


def text_property(description: str) -> JsonSchema:
    """Return the JSON Schema of a tool's text argument."""
    return {"type": "string", "description": description}


def _number_property(description: str, default: int) -> JsonSchema:
    return {"type": "integer", "description": description, "default": default}


def without_descriptions(properties: JsonSchema) -> JsonSchema:
    """Return a tool's properties without their descriptions, for arguments that another tool describes."""
    bare = {}
    for name, schema in properties.items():
        bare[name] = {key: value for key, value in schema.items() if key != "description"}
    return bare


SHARED_SEARCH_PROPERTIES: JsonSchema = {
    "keyword": text_property(
        'Key terms, Chinese or English. "Quotes" match exactly. Empty lists the newest. '
        f"Or up to {MAX_ADDRESSES} URLs, separated by spaces: finds the item at each, and items that link to it"
    ),
    "also": text_property(
        f"Up to {MAX_OTHER_WORDINGS} other wordings, separated by |. Keep each short: it must match whole"
    ),
    "like": text_property(
        "Find the closest items on the same subject as an item (site:id or URL) or a passage of up to "
        f"{MAX_LIKE_CHARS} characters, such as a draft or a question. Needs no keyword"
    ),
    "without": text_property("Leave out items with any of these words, separated by |"),
    "tag": text_property("Only this tag or category"),
    "since": text_property("Only items updated since a date (2024-03-05) or span (7d)"),
    "until": text_property("Last day, month or year to include. With it, since and until go by publication"),
    "state": {
        **text_property("Only such questions. unanswered: no answer; unsolved: none accepted"),
        "enum": list(STATES),
    },
    "count_by": {
        **text_property("Give each site's counts of the matching items, in place of results"),
        "enum": list(COUNT_UNITS),
    },
    "sort": {"type": "string", "enum": list(SORTS), "default": "relevance"},
}
"""The arguments that `search_all` and `search_content` share."""
PER_SITE_LIMIT = _number_property(f"Results per site, 1-{MAX_RESULTS}", DEFAULT_RESULTS_PER_SITE)
PAGING_PROPERTIES: JsonSchema = {
    "limit": _number_property(f"1-{MAX_RESULTS}", DEFAULT_RESULTS),
    "offset": _number_property("Results to skip", 0),
}
SEARCH_PROPERTIES: JsonSchema = SHARED_SEARCH_PROPERTIES | PAGING_PROPERTIES

READ_PROPERTIES: JsonSchema = {
    "item_id": text_property(
        f"A result's id, site:id or URL. Up to {MAX_ITEMS_PER_READ}, separated by |, share max_len. "
        '"/" lists every title and id of the site; its sections are folders (guide/install) or years'
    ),
    "max_len": _number_property(f"Characters, up to {MAX_PAGE_CHARS}", DEFAULT_PAGE_CHARS),
    "offset": _number_property("The last reply's next_offset", 0),
    "section": text_property("Read just this heading: a result's section, or one from outline"),
    "keyword": text_property("Read around the best match of these words"),
    "image": {"type": "boolean", "description": "Also show its picture", "default": False},
}
