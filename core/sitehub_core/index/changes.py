"""Finding the items to load and to remove, by comparing an index with its source's list of ids and versions."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from sitehub_core.index.state import SOURCE_KEY, IndexState
from sitehub_core.model.source import Listing
from sitehub_core.text.hashing import digest

SAMPLE_SIZE = 200
"""How many items are sampled to find a site's boilerplate: the text that many items repeat, such as a footer."""
_MIN_SAMPLE_SIZE = 25
"""Each time that sampling is cut short, the sample is halved, down to this. A build could otherwise never begin."""


@dataclass(frozen=True, slots=True)
class Changes:
    """The items that one write must load and remove to bring an index up to date.

    A write covers some buckets (groups of ids that share a checksum), or all of them.
    """

    to_load: dict[str, str]
    """Maps each new or changed id to the stamp (see `make_stamp`) of the version that the source lists.

    Newest first.
    """
    to_remove: list[str]
    """The keys (id hashes) of the records that the source no longer lists."""
    indexed: frozenset[str]
    """The keys (id hashes) of the items that are in the index now, and that this write will replace or remove."""
    checksums: dict[str, str | None]
    """The source's checksum for each bucket (group of ids) that this write covers. None if the bucket is now empty."""
    sample: list[str]
    """The ids of the items to sample for boilerplate (text that many items repeat). Empty if that is known already."""

    @property
    def removes_items(self) -> bool:
        return not self.indexed.isdisjoint(self.to_remove)


def make_stamp(bucket: str, item_id: str, version: str) -> str:
    """Return a stamp: the string `BUCKET/ID-HASH/VERSION-HASH`, which records the version of an item in the index."""
    return f"{bucket}/{digest(item_id)}/{digest(version)}"


def bucket_in_stamp(stamp: str) -> str:
    return stamp.partition("/")[0]


def key_in_stamp(stamp: str) -> str:
    return stamp.split("/")[1]


def changed_buckets(state: IndexState | None, checksums: Mapping[str, str]) -> list[str] | None:
    """Return the buckets (groups of ids) whose checksums in the source differ from those saved with the index.

    Return None if comparing checksums is not enough, and the caller must list every id in the source.
    """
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
    """Return the items to load and to remove, by comparing the index's versions with the source's.

    `indexed_stamps` gives the ids and versions in the index (see `make_stamp`), and `listing` gives those in the
    source. Only the buckets (groups of ids) that are keys of `checksums` are compared.
    """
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
        sample = _spread_sample(listing.versions, max(SAMPLE_SIZE >> state.samplings_begun, _MIN_SAMPLE_SIZE))
    return Changes(to_load, list(to_remove), frozenset(touched_keys & indexed_keys), checksums, sample)


def _spread_sample(ids: Collection[str], size: int) -> list[str]:
    """Return up to `size` ids, evenly spaced in sorted order."""
    step = max(math.ceil(len(ids) / size), 1)
    return sorted(ids)[::step]
