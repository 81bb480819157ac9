"""The documented way to write a kind of site, as an adapter over `BaseSource`."""

from abc import abstractmethod
from collections.abc import Collection, Mapping, Sequence

from sitehub_core.model.items import Item, Skipped
from sitehub_core.model.source import BaseSource, Listing, Record, SettingsT


class Source(BaseSource[SettingsT]):
    """A kind of site that implements `versions` and `load`, and perhaps `fingerprint`.

    From those, this class makes the `checksums`, `listing` and `records` that the hub calls. A kind with a large
    source may override any of the three.
    """

    @abstractmethod
    async def versions(self) -> Mapping[str, str]:
        """Return every id, with a short text that changes whenever its item does."""

    @abstractmethod
    async def load(self, ids: Sequence[str]) -> Sequence[Item | Skipped]:
        """Return the items as they are now. Ids come from callers too: leave out unknown, draft and private ones."""

    async def fingerprint(self) -> str | None:
        """Optional: return a text that changes whenever `versions` would, if that is much cheaper to get."""
        return None

    async def checksums(self) -> Mapping[str, str] | None:
        """Put every id in one bucket, whose checksum is the fingerprint."""
        fingerprint = await self.fingerprint()
        if fingerprint is None:
            return None
        return {"": f"={fingerprint}"}  # The prefix keeps an empty fingerprint from meaning "changing".

    async def listing(self, buckets: Collection[str] | None = None) -> Listing:
        """List every id. The checksum counts only if it was the same before and after."""
        before = await self.checksums()
        versions = await self.versions()
        if before is not None and before != await self.checksums():
            return Listing(versions, {"": ""})
        return Listing(versions, before)

    async def records(self, ids: Sequence[str], *, for_index: bool = False) -> Sequence[Record]:
        """Wrap what `load` gives in records that have no version."""
        loaded = {item.id: Record.of(item) for item in await self.load(ids)}
        # An id that is listed and left out is a draft, which need not be read again until its version changes.
        return [loaded.get(item_id) or Record(item_id, None, 0, lambda: None) for item_id in ids]
