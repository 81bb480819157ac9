"""Comparing an index with a listing of its source, to find the items to load and the items to remove."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from sitehub_core.index.state import SOURCE_KEY, IndexState
from sitehub_core.index.tantivy.schema import digest
from sitehub_core.model.source import Listing

SAMPLE_SIZE = 200
"""How many items are read to find a site's boilerplate."""


@dataclass(frozen=True, slots=True)
class Changes:
    """What one write must do to make some buckets of an index equal to their listing."""

    to_load: dict[str, str]
    """For each new or changed id, newest first, its stamp as it was listed."""
    to_remove: list[str]
    """The keys of the records that are no longer listed."""
    indexed: frozenset[str]
    """The keys of the items that the index holds, and that this write will replace or remove."""
    checksums: dict[str, str | None]
    """The checksum of each bucket that was listed. None means that the bucket is now empty."""
    sample: list[str]
    """The ids to find the boilerplate from."""

    @property
    def removes_items(self) -> bool:
        return not self.indexed.isdisjoint(self.to_remove)


def make_stamp(bucket: str, item_id: str, version: str) -> str:
    """Return the text under which one version of an item is filed: `BUCKET/KEY/VERSION-HASH`."""
    return f"{bucket}/{digest(item_id)}/{digest(version)}"


def bucket_in_stamp(stamp: str) -> str:
    return stamp.partition("/")[0]


def key_in_stamp(stamp: str) -> str:
    return stamp.split("/")[1]


def changed_buckets(state: IndexState | None, checksums: Mapping[str, str]) -> list[str] | None:
    """Return the buckets whose checksums differ from the index's, or None if the whole source must be listed."""
    if state is None or not state.complete:
        return None
    # Only a whole listing shows that a small site has grown, or that a warning about the source has ended.
    if state.sampled < SAMPLE_SIZE or state.warnings.get(SOURCE_KEY):
        return None
    buckets = {*state.checksums, *checksums}
    return [bucket for bucket in buckets if state.checksums.get(bucket) != checksums.get(bucket)]


def find_changes(
    state: IndexState, indexed_stamps: Collection[str], listing: Listing, checksums: dict[str, str | None]
) -> Changes:
    """Compare the stamps in an index with a listing of the buckets that `checksums` names."""
    indexed_keys = set(map(key_in_stamp, indexed_stamps))
    every_stamp = [*indexed_stamps, *state.passed_over.values()]
    known_stamps = {stamp for stamp in every_stamp if bucket_in_stamp(stamp) in checksums}
    if state.boilerplate is None:  # Every item is indexed again without the boilerplate that will be found.
        keys_to_reload = indexed_keys
    else:  # A key is both indexed and passed over after a commit whose state was never saved.
        keys_to_reload = indexed_keys.intersection(state.passed_over)

    to_load = {}
    listed_keys = set()
    for item_id, version in listing.versions.items():
        stamp = make_stamp(listing.buckets.get(item_id, ""), item_id, version)
        key = key_in_stamp(stamp)
        listed_keys.add(key)
        if stamp not in known_stamps or key in keys_to_reload:
            to_load[item_id] = stamp

    to_remove = set(map(key_in_stamp, known_stamps)) - listed_keys
    touched_keys = to_remove.union(map(key_in_stamp, to_load.values()))
    sample = []
    if state.boilerplate is None:
        sample = _spread_sample(listing.versions)
    return Changes(to_load, list(to_remove), frozenset(touched_keys & indexed_keys), checksums, sample)


def _spread_sample(ids: Collection[str]) -> list[str]:
    """Return up to `SAMPLE_SIZE` ids, evenly spaced in sorted order."""
    step = max(math.ceil(len(ids) / SAMPLE_SIZE), 1)
    return sorted(ids)[::step]
