"""A whole index as items, each with an id that does not depend on its place in the list."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

from sitehub_core.model import limits
from sitehub_core.model.items import Item
from sitehub_core.sources.storage import Storage
from sitehub_core.text.decoding import decode_with_warning
from sitehub_res.entries import DownloadReader
from sitehub_res.parsing import BadIndexError, BadLine, parse_entries
from sitehub_res.publication import EntryJudge
from sitehub_res.settings import ResSettings

_MAX_WARNINGS = 20


@dataclass(frozen=True, slots=True)
class Catalogue:
    """The items of one revision of the index, with their versions and warnings."""

    items: Mapping[str, Item]
    versions: Mapping[str, str]
    warnings: tuple[str, ...]
    withheld: Mapping[str, int]
    """How many entries were left out for each reason."""
    valid_until: float
    """The Unix time at which an entry's date lets it in or takes it out."""


def read_catalogue(data: bytes, settings: ResSettings) -> Catalogue:
    """Raises `BadIndexError`."""
    try:
        text, misread = decode_with_warning(data, settings.encoding)
    except UnicodeError as error:
        raise BadIndexError("is cut short or is not text; save it as UTF-8") from error
    reader = DownloadReader(settings)
    judge = EntryJudge(settings)
    withheld: Counter[str] = Counter()
    items: list[Item] = []
    warnings: list[str] = []
    entries = parse_entries(text, settings.items, reader.is_entry)
    for number, entry in enumerate(entries, 1):
        if reason := judge.withheld_by(entry):
            withheld[reason] += 1
            continue
        if not reader.is_entry(entry):
            warnings.append(f"{_fault(entry, number)}, so it was skipped")
            continue
        item = reader.item(entry)
        if len(item.content.encode()) > limits.MAX_DOCUMENT_BYTES:
            warnings.append(
                f"entry {number} is over {limits.MAX_DOCUMENT_BYTES // 2**20} MB, so it was skipped"
            )
        else:
            items.append(item)
    if warnings and len(warnings) == len(entries):
        raise BadIndexError(f"has no usable entry; {_advice(entries, warnings[0])}")
    by_id = _identify(items, warnings)
    if len(warnings) > _MAX_WARNINGS:
        warnings[_MAX_WARNINGS:] = [f"{len(warnings) - _MAX_WARNINGS} more entries have faults"]
    if misread:
        warnings.append(misread)
    warnings += reader.unused_renames(entries)
    keys = sum(Storage.is_key(item.url) for item in items if item.url)
    if keys and not settings.storage:
        warnings.append(f"object keys give no link until `storage` is set ({keys} of {len(items)} entries)")
    newest_first = sorted(by_id.values(), key=lambda item: str(item.updated_at or ""), reverse=True)
    versions = {item.id: _hash(repr(item)) for item in newest_first}
    return Catalogue(by_id, versions, tuple(warnings), withheld, judge.valid_until)


def _fault(entry: Any, number: int) -> str:
    if isinstance(entry, BadLine):
        return f"line {entry.number} is not valid JSON"
    if isinstance(entry, dict):
        return f"entry {number} has no name and no link"
    return f"entry {number} is {'null' if entry is None else 'not an object'}"


def _advice(entries: list[Any], first_warning: str) -> str:
    keys = next((list(entry) for entry in entries if isinstance(entry, dict) and entry), None)
    if not keys:
        return first_warning
    return (
        f"set `fields.name` and `fields.url` from its keys: {', '.join(repr(key[:40]) for key in keys[:20])}"
    )


def _identify(items: list[Item], warnings: list[str]) -> dict[str, Item]:
    claims: dict[str, list[Item]] = defaultdict(list)
    for item in items:
        claims[item.id or _hash(f"{item.title}\n{item.url}")].append(item)
    by_id: dict[str, Item] = {}
    for wanted, rivals in claims.items():
        if len(rivals) > 1:
            # One file listed under two categories is ordinary. Sorting keeps their order out of their ids.
            rivals.sort(key=lambda item: (item.title, item.categories, repr(item)))
            if rivals[0].id:
                warnings.append(f"{len(rivals)} entries have the id {wanted[:40]!r}; give each its own")
        numbered = (f"{wanted}-{number}" for number in count(2))
        spare_ids = (spare for spare in numbered if spare not in claims)
        for place, item in enumerate(rivals):
            given = next(spare_ids) if place else wanted
            by_id[given] = replace(item, id=given)
    return by_id


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
