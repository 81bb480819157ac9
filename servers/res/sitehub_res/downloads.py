"""Converts a whole JSON index into items, each with an id that does not depend on its place in the list."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, NamedTuple

from sitehub_core.model import limits
from sitehub_core.model.items import Item
from sitehub_core.sources.storage import Storage
from sitehub_core.text.decoding import decode_with_warning
from sitehub_res.entries import EntryReader
from sitehub_res.parsing import BadIndexError, BadLine, parse_entries
from sitehub_res.publication import PublicationCheck
from sitehub_res.settings import ResSettings

_MAX_ENTRY_WARNINGS = 20
_MAX_KEYS_SHOWN = 20


class Conversion(NamedTuple):
    """One entry converted to an item, whose id may still be empty or repeated. `version` is a hash of the item."""

    item: Item
    version: str


@dataclass(frozen=True, slots=True)
class Downloads:
    """The public downloads in one revision of a JSON index, with warnings and counts of what was left out."""

    items: Mapping[str, Item]
    """The item for each public download, by id."""
    versions: Mapping[str, str]
    """The version of each public download, by id, with the newest download first."""
    warnings: tuple[str, ...]
    withheld_counts: Counter[str]
    """How many entries were left out as not public, for each reason."""
    valid_until: float
    """The Unix time at which the next scheduled entry is published or expires."""


def read_downloads(data: bytes, settings: ResSettings, conversions: dict[bytes, Conversion]) -> Downloads:
    """Parse the bytes of a JSON index into its public downloads. Raise `BadIndexError` if the index is unusable.

    `conversions` holds what the last revision's entries were converted to, by a hash of each entry. Unchanged entries
    are taken from it, because conversion is most of the work. It is updated in place for the next revision.
    """
    try:
        text, encoding_warning = decode_with_warning(data, settings.encoding)
    except UnicodeError as error:
        raise BadIndexError("is cut short or is not text; save it as UTF-8") from error
    reader = EntryReader(settings)
    entries = parse_entries(text, settings.items, reader.is_entry)

    entry_hashes = [hashlib.sha256(repr(entry).encode()).digest() for entry in entries]
    for old_hash in conversions.keys() - entry_hashes:  # Free the old items before the new ones are made.
        del conversions[old_hash]

    publication = PublicationCheck(settings)
    withheld_counts: Counter[str] = Counter()
    listed: list[Conversion] = []
    skip_warnings: list[str] = []
    for number, entry in enumerate(entries, 1):
        reason = publication.reason_to_withhold(entry)
        if reason:
            withheld_counts[reason] += 1
            continue
        if not reader.is_entry(entry):
            skip_warnings.append(f"{_describe_bad_entry(entry, number)}, so it was skipped")
            continue
        entry_hash = entry_hashes[number - 1]
        conversion = conversions.get(entry_hash) or _convert(reader, entry)
        if len(conversion.item.content.encode()) > limits.MAX_DOCUMENT_BYTES:
            skip_warnings.append(
                f"entry {number} is over {limits.MAX_DOCUMENT_BYTES >> 20} MB, so it was skipped"
            )
            continue
        conversions[entry_hash] = conversion
        listed.append(conversion)
    if entries and len(skip_warnings) == len(entries):
        advice = _suggest_fields(entries) or skip_warnings[0]
        raise BadIndexError(f"has no usable entry; {advice}")

    by_id, id_warnings = _assign_ids(listed)
    warnings = _limit_warnings(skip_warnings + id_warnings)
    if encoding_warning:
        warnings.append(encoding_warning)
    warnings += reader.check_configured_keys(entries)
    if not settings.storage:
        warnings += _warn_of_object_keys([conversion.item for conversion in listed])

    items = {item_id: _with_id(conversion.item, item_id) for item_id, conversion in by_id.items()}
    newest_first = sorted(items.values(), key=lambda item: str(item.updated_at or ""), reverse=True)
    versions = {item.id: by_id[item.id].version for item in newest_first}
    return Downloads(items, versions, tuple(warnings), withheld_counts, publication.valid_until)


def _convert(reader: EntryReader, entry: dict[str, Any]) -> Conversion:
    item = reader.to_item(entry)
    return Conversion(item, _short_hash(repr(item)))


def _with_id(item: Item, item_id: str) -> Item:
    """Return an item under an id. To save memory, the item is copied only if its own id differs."""
    if item.id == item_id:
        return item
    return replace(item, id=item_id)


def _describe_bad_entry(entry: Any, number: int) -> str:
    if isinstance(entry, BadLine):
        return f"line {entry.number} is not valid JSON"
    if isinstance(entry, dict):
        return f"entry {number} has no name and no link"
    if entry is None:
        return f"entry {number} is null"
    return f"entry {number} is not an object"


def _suggest_fields(entries: list[Any]) -> str:
    """Return advice to fill in the `fields` setting, quoting the keys of the JSON index's first non-empty object.

    Returns "" if the index has no such object.
    """
    for entry in entries:
        if isinstance(entry, dict) and entry:
            keys = list(entry)[:_MAX_KEYS_SHOWN]
            quoted_keys = ", ".join(repr(key[:40]) for key in keys)
            return f"set `fields.name` and `fields.url` from its keys: {quoted_keys}"
    return ""


def _limit_warnings(warnings: list[str]) -> list[str]:
    """Return the first `_MAX_ENTRY_WARNINGS` warnings about entries, and a count in place of the rest."""
    excess = len(warnings) - _MAX_ENTRY_WARNINGS
    if excess <= 0:
        return warnings
    return [*warnings[:_MAX_ENTRY_WARNINGS], f"{excess} more entries have faults"]


def _warn_of_object_keys(items: list[Item]) -> list[str]:
    """Return a warning if any item's link is a key in an object store, such as S3, instead of a URL.

    Such a key can only be turned into a link if `storage` is set.
    """
    with_keys = [item for item in items if item.url and Storage.is_key(item.url)]
    if not with_keys:
        return []
    return [f"object keys give no link until `storage` is set ({len(with_keys)} of {len(items)} entries)"]


def _assign_ids(listed: list[Conversion]) -> tuple[dict[str, Conversion], list[str]]:
    """Choose a unique id for each converted entry. Return the entries by id, and a warning for each repeated id.

    An entry without an id gets a hash of its title and link. Entries that would share an id get `ID`, `ID-2`, `ID-3`.
    """
    by_base_id: dict[str, list[Conversion]] = defaultdict(list)
    for conversion in listed:
        item = conversion.item
        base_id = item.id or _short_hash(f"{item.title}\n{item.url}")
        by_base_id[base_id].append(conversion)

    by_id = {}
    warnings = []
    for base_id, sharing in by_base_id.items():
        if len(sharing) > 1:
            # One file listed under two categories is ordinary. Sorting keeps their order out of their ids.
            sharing.sort(key=lambda each: (each.item.title, each.item.categories, repr(each.item)))
            if sharing[0].item.id:
                warnings.append(f"{len(sharing)} entries have the id {base_id[:40]!r}; give each its own")
        for conversion, item_id in zip(sharing, _numbered_ids(base_id, taken=by_base_id), strict=False):
            by_id[item_id] = conversion
    return by_id, warnings


def _numbered_ids(base_id: str, taken: Container[str]) -> Iterator[str]:
    """Yield `base_id`, and then `base_id-2`, `base_id-3` and so on, skipping those that are taken."""
    yield base_id
    for number in count(2):
        numbered_id = f"{base_id}-{number}"
        if numbered_id not in taken:
            yield numbered_id


def _short_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
