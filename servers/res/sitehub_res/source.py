"""The downloads site. Every call looks at the index as it is now, and parses it only if it has changed."""

import math
import threading
import time
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import anyio.to_thread

from sitehub_core.model.errors import SourceError
from sitehub_core.model.recognition import Fit, Origin, Recognition
from sitehub_core.model.source import Listing, Record
from sitehub_core.sources.storage import Storage, StorageSource
from sitehub_res.catalogue import Catalogue, read_catalogue
from sitehub_res.index_file import IndexRevision, LocalFile, RemoteFile, digest_of
from sitehub_res.parsing import BadIndexError
from sitehub_res.settings import ResSettings

_MOST_REASONS = 20


class ResSource(StorageSource[ResSettings]):
    """Reads downloads from a JSON index."""

    settings_class = ResSettings
    default_name = "资源下载"
    content_type = "file"
    type_words = ("下载", "软件", "工具", "资源", "应用", "库", "安装包")

    def __init__(self, settings: ResSettings) -> None:
        super().__init__(settings)
        self.storage = Storage(settings.storage)
        self._file = (
            LocalFile(settings.path)
            if isinstance(settings.path, Path)
            else RemoteFile(settings.path.get_secret_value(), settings.timeout_s)
        )
        self._parsing = threading.Lock()
        self._parsed: dict[str, Catalogue | str] = {}
        """The last digest that was parsed, with its items or with what is wrong."""

    async def checksums(self) -> Mapping[str, str]:
        revision = await self._revision()
        valid_until = math.inf
        if revision.may_hold_a_schedule or self.settings.fields.published_at:
            valid_until = (await self._catalogue_of(revision)).valid_until
        # `storage` changes no item, but it ends the warning about keys that give no link.
        return {"": f"={revision.digest}:{bool(self.settings.storage)}:{valid_until}"}

    async def listing(self, buckets: Collection[str] | None = None) -> Listing:
        before = await self.checksums()
        catalogue = await self._catalogue()
        self.warnings = [f"{self._file.label}: {warning}" for warning in catalogue.warnings]
        if before != await self.checksums():  # The file changed meanwhile.
            return Listing(catalogue.versions, {"": ""})
        return Listing(catalogue.versions, before)

    async def records(self, ids: Sequence[str], *, for_index: bool = False) -> Sequence[Record]:
        catalogue = await self._catalogue()
        return [
            Record.of(catalogue.items[key], catalogue.versions[key]) for key in ids if key in catalogue.items
        ]

    async def diagnose(self) -> Sequence[str]:
        withheld = Counter((await self._catalogue()).withheld)
        counts = [
            f"left out: {count} {'entry' if count == 1 else 'entries'}, {reason}"
            for reason, count in withheld.most_common(_MOST_REASONS)
        ]
        return [*counts, *await super().diagnose()]

    @classmethod
    def demo(cls, folder: Path) -> Mapping[str, Any]:
        index = Path(__file__).with_name("demo.json")
        return {"path": str(index), "storage": {"public_base": "https://downloads.example.com/"}}

    @classmethod
    async def recognise(cls, origin: Origin) -> Sequence[Recognition]:
        index = origin.path / "index.json" if origin.path and origin.path.is_dir() else origin.path
        name = index.name if index and index.is_file() else urlsplit(origin.address).path
        if not name.lower().endswith((".json", ".jsonl", ".ndjson")):
            return []
        storage = {"public_base": origin.base_url} if origin.base_url else None
        # A site's folder may hold an index.json for its own search box.
        fit = Fit.CERTAIN if index == origin.path else Fit.POSSIBLE
        return [
            Recognition(fit, "an index of downloads", {"path": index or origin.address, "storage": storage})
        ]

    async def aclose(self) -> None:
        await self._file.aclose()

    async def _revision(self) -> IndexRevision:
        await self.storage.prepare()
        return await self._file.revision()

    async def _catalogue(self) -> Catalogue:
        return await self._catalogue_of(await self._revision())

    async def _catalogue_of(self, revision: IndexRevision) -> Catalogue:
        parsed = self._kept(revision) or await anyio.to_thread.run_sync(
            self._parse, revision, abandon_on_cancel=True
        )
        if isinstance(parsed, str):
            raise SourceError(f"{self._file.label} {parsed}")
        return parsed

    def _kept(self, revision: IndexRevision) -> Catalogue | str | None:
        parsed = self._parsed.get(revision.digest)
        is_outdated = isinstance(parsed, Catalogue) and parsed.valid_until <= time.time()
        return None if is_outdated else parsed

    def _parse(self, revision: IndexRevision) -> Catalogue | str:
        """Keeps its own result, so that a parse that outlasts one call's deadline serves the next."""
        with self._parsing:
            if parsed := self._kept(revision):
                return parsed
            self._parsed = {}
            data = revision.read()
            try:
                parsed = read_catalogue(data, self.settings)
            except BadIndexError as error:
                parsed = str(error)
            self._parsed = {digest_of(data): parsed}
            return parsed
