"""The source of a `res` site. Every call checks the JSON index as it is now, and parses it only if it has changed."""

import threading
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import anyio.to_thread

from sitehub_core.model.errors import SourceError
from sitehub_core.model.recognition import Fit, Origin, Recognition
from sitehub_core.model.source import Listing, Record
from sitehub_core.sources.saved import SavedValue
from sitehub_core.sources.storage import Storage, StorageSource
from sitehub_res.downloads import Conversion, Downloads, read_downloads
from sitehub_res.index_file import IndexRevision, LocalFile, RemoteFile, digest_of
from sitehub_res.parsing import BadIndexError
from sitehub_res.settings import ResSettings

_MAX_REASONS_SHOWN = 20
_INDEX_SUFFIXES = (".json", ".jsonl", ".ndjson")


@dataclass(frozen=True, slots=True)
class _ParsedIndex:
    """The result of parsing one revision of the JSON index: its downloads, or why it is unusable."""

    digest: str
    """The digest of the bytes that were parsed."""
    downloads: Downloads | None
    error: str = ""


class _Validity(NamedTuple):
    """How long the public downloads of one revision of the JSON index stay the same."""

    digest: str
    until: float


class ResSource(StorageSource[ResSettings]):
    """Reads downloads from a JSON index."""

    settings_class = ResSettings
    default_name = "资源下载"
    content_type = "file"
    type_words = ("下载", "软件", "工具", "资源", "应用", "库", "安装包")

    def __init__(self, settings: ResSettings) -> None:
        super().__init__(settings)
        self.storage = Storage(settings.storage)
        self._file: LocalFile | RemoteFile
        if isinstance(settings.path, Path):
            self._file = LocalFile(settings.path)
        else:
            self._file = RemoteFile(settings.path.get_secret_value(), settings.timeout_s)
        self._parse_lock = threading.Lock()
        self._last_parsed: _ParsedIndex | None = None
        self._validity: _Validity | None = None
        self._conversions: dict[bytes, Conversion] = {}

    async def checksums(self) -> Mapping[str, str]:
        """Return one checksum for the whole JSON index, by which the hub detects changes.

        The checksum also changes when an entry's date of publication or expiry passes. The next such date is saved,
        so an unchanged index is not parsed, even by a new process.
        """
        revision = await self._current_revision()
        if self._validity is None:
            self._validity = await anyio.to_thread.run_sync(self._saved_validity.load)
        validity = self._validity
        if validity and validity.digest == revision.digest and time.time() < validity.until:
            return self._make_checksums(validity.digest, validity.until)
        digest, downloads = await self._load(revision)
        return self._make_checksums(digest, downloads.valid_until)

    async def listing(self, buckets: Collection[str] | None = None) -> Listing:
        """Return every download's id and version, with a checksum computed from the same read of the JSON index."""
        digest, downloads = await self._load(await self._current_revision())
        self.warnings = [f"{self._file.label}: {warning}" for warning in downloads.warnings]
        return Listing(downloads.versions, self._make_checksums(digest, downloads.valid_until))

    async def records(self, ids: Sequence[str], *, for_index: bool = False) -> Sequence[Record]:
        """Return the public downloads with these ids, from the JSON index as it is now."""
        _, downloads = await self._load(await self._current_revision())
        records = []
        for item_id in ids:
            if item_id in downloads.items:
                records.append(Record.of(downloads.items[item_id], downloads.versions[item_id]))
        return records

    async def diagnose(self) -> Sequence[str]:
        """Return warnings for `doctor`: how many entries each rule withheld, and any problems with the storage."""
        _, downloads = await self._load(await self._current_revision())
        warnings = []
        for reason, count in downloads.withheld_counts.most_common(_MAX_REASONS_SHOWN):
            noun = "entry" if count == 1 else "entries"
            warnings.append(f"left out: {count} {noun}, {reason}")
        warnings += await super().diagnose()
        return warnings

    @classmethod
    def demo(cls, folder: Path) -> Mapping[str, Any]:
        """Return the settings of the made-up downloads site that `--demo` serves."""
        index = Path(__file__).with_name("demo.json")
        return {"path": str(index), "storage": {"public_base": "https://downloads.example.com/"}}

    @classmethod
    async def recognise(cls, origin: Origin) -> Sequence[Recognition]:
        """Propose this kind to `add` for a JSON file, the URL of one, or a folder that holds an `index.json`."""
        file = origin.path
        fit = Fit.CERTAIN
        if file and file.is_dir():
            file = file / "index.json"
            fit = Fit.POSSIBLE  # A site's folder may hold an index.json for its own search box.
        name = file.name if file and file.is_file() else urlsplit(origin.address).path
        if not name.lower().endswith(_INDEX_SUFFIXES):
            return []
        storage = {"public_base": origin.base_url} if origin.base_url else None
        settings = {"path": file or origin.address, "storage": storage}
        return [Recognition(fit, "an index of downloads", settings)]

    async def aclose(self) -> None:
        """Close the connections to the server of a remote index."""
        await self._file.aclose()

    @cached_property
    def _saved_validity(self) -> SavedValue[_Validity]:
        return SavedValue(self.cache_dir, "validity", _Validity)

    def _make_checksums(self, digest: str, valid_until: float) -> dict[str, str]:
        # `storage` changes no item, but it ends the warning about keys that give no link.
        return {"": f"={digest}:{bool(self.settings.storage)}:{valid_until}"}

    async def _current_revision(self) -> IndexRevision:
        await self.storage.prepare()
        return await self._file.revision()

    async def _load(self, revision: IndexRevision) -> tuple[str, Downloads]:
        """Return the digest of the bytes that were parsed, and their downloads. Raise `SourceError` for a bad index.

        The digest differs from `revision.digest` if the file has changed again since the revision was taken.
        """
        parsed = self._cached_parse(revision)
        if not parsed:
            parsed = await anyio.to_thread.run_sync(self._parse, revision, abandon_on_cancel=True)
        if not parsed.downloads:
            raise SourceError(f"{self._file.label} {parsed.error}")
        return parsed.digest, parsed.downloads

    def _cached_parse(self, revision: IndexRevision) -> _ParsedIndex | None:
        """Return the cached result of parsing this revision of the JSON index, or None if there is none.

        The result is also discarded once an entry's publication or expiry time has passed since the parse.
        """
        parsed = self._last_parsed
        if not parsed or parsed.digest != revision.digest:
            return None
        if parsed.downloads and parsed.downloads.valid_until <= time.time():
            return None
        return parsed

    def _parse(self, revision: IndexRevision) -> _ParsedIndex:
        """Parse the JSON index and cache the result. This runs in a worker thread.

        The thread itself fills the cache, so even if the calling request times out, the next request gets the result.
        """
        with self._parse_lock:
            parsed = self._cached_parse(revision)
            if parsed:
                return parsed
            self._last_parsed = None  # Free the old items before the new ones are made.
            data = revision.read()
            digest = digest_of(data)
            try:
                parsed = _ParsedIndex(digest, read_downloads(data, self.settings, self._conversions))
            except BadIndexError as error:
                parsed = _ParsedIndex(digest, None, str(error))
            self._last_parsed = parsed
            if parsed.downloads:
                self._validity = _Validity(digest, parsed.downloads.valid_until)
                self._saved_validity.save(self._validity)
            return parsed
