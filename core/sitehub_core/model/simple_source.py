"""`Source`, the documented base class for adding a new kind of site. It is a simpler interface to `BaseSource`."""

from abc import abstractmethod
from collections.abc import Collection, Mapping, Sequence

from sitehub_core.model.items import Item, Skipped
from sitehub_core.model.source import BaseSource, Listing, Record, SettingsT


class Source(BaseSource[SettingsT]):
    """The base class for a new kind of site. A subclass implements `versions`, `load` and optionally `fingerprint`.

    From those, this class derives the `checksums`, `listing` and `records` methods that the hub calls. A subclass for a
    large source may override any of these three.
    """

    @abstractmethod
    async def versions(self) -> Mapping[str, str]:
        """Return every item's id, mapped to a version: a short string that changes whenever the item does."""

    @abstractmethod
    async def load(self, ids: Sequence[str]) -> Sequence[Item | Skipped]:
        """Read the items with these ids from the source, as they are now.

        An id may come straight from a tool call, so leave out any that is unknown, a draft or private.
        """

    async def fingerprint(self) -> str | None:
        """Optional: return one string that changes whenever the result of `versions` would change.

        Implement this only if it is much cheaper than `versions`.
        """
        return None

    async def checksums(self) -> Mapping[str, str] | None:
        """Return `fingerprint` as the single checksum that covers all ids, or None if there is no fingerprint."""
        fingerprint = await self.fingerprint()
        if fingerprint is None:
            return None
        return {"": f"={fingerprint}"}  # The prefix keeps an empty fingerprint from meaning "changing".

    async def listing(self, buckets: Collection[str] | None = None) -> Listing:
        """Return every item's id and version, with the checksum that covers them all.

        If the source changed while it was being listed, the checksum is returned empty, so that it is not trusted.
        """
        before = await self.checksums()
        versions = await self.versions()
        if before is not None and before != await self.checksums():
            return Listing(versions, {"": ""})
        return Listing(versions, before)

    async def records(self, ids: Sequence[str], *, for_index: bool = False) -> Sequence[Record]:
        """Call `load`, and return a `Record` with no version for each id.

        For an id that `load` left out, the record converts to None.
        """
        loaded = {item.id: Record.of(item) for item in await self.load(ids)}
        # An id that is listed and left out is a draft, which need not be read again until its version changes.
        return [loaded.get(item_id) or Record(item_id, None, 0, lambda: None) for item_id in ids]
