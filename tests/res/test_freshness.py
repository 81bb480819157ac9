import json
import os
import sys
import time
from datetime import UTC, datetime

import anyio
import pytest
from pydantic import ValidationError

import sitehub_res.source
from sitehub_core import Item, SourceError
from sitehub_core.model.source import load_items
from sitehub_res import ResSettings
from sitehub_res.downloads import read_downloads
from sitehub_res.entries import EntryReader
from sitehub_res.index_file import LocalFile
from sitehub_res.parsing import BadIndexError
from tests.support.sources import versions_of

pytestmark = pytest.mark.anyio

FIRST, SECOND = {"id": 1, "name": "甲"}, {"id": 2, "name": "乙"}


async def test_an_edit_changes_the_fingerprint_and_only_its_own_version(site):
    site.write([FIRST, SECOND])
    source = site.source()
    fingerprint, before = await source.checksums(), await versions_of(source)
    assert await source.checksums() == fingerprint
    site.write([{**SECOND, "size": 5}, FIRST])
    after = await versions_of(source)
    assert await source.checksums() != fingerprint
    assert [key for key in before if before[key] != after[key]] == ["2"]


async def test_a_listing_has_the_checksum_of_the_bytes_that_it_lists(site, monkeypatch):
    check_file = LocalFile.revision

    async def check_and_then_edit(file):
        revision = await check_file(file)
        site.write([SECOND])
        return revision

    site.write([FIRST])
    source = site.source()
    with monkeypatch.context() as patch:
        patch.setattr(LocalFile, "revision", check_and_then_edit)
        listing = await source.listing()
    assert (list(listing.versions), listing.checksums) == (["2"], await source.checksums())


async def test_a_read_sees_the_file_as_it_is_now(site):
    site.write([FIRST, SECOND])
    source = site.source()
    await versions_of(source)
    site.write([{**FIRST, "name": "丙"}])
    assert await load_items(source, ["1", "2", "../index.json"]) == [Item(id="1", title="丙")]


@pytest.mark.skipif(os.name == "nt", reason="Windows keeps no time of last change")
async def test_an_edit_that_keeps_the_size_and_the_date_is_seen(site):
    source = site.source()
    for name in "甲丙":
        site.write([{"id": 1, "name": name}])
        os.utime(site.path, (1e9, 1e9))
        assert await load_items(source, ["1"]) == [Item(id="1", title=name)]


@pytest.fixture
def parses(monkeypatch):
    """A list that grows by one whenever an index is parsed."""
    parses, parse = [], sitehub_res.source.read_downloads
    monkeypatch.setattr(
        sitehub_res.source, "read_downloads", lambda *given: parses.append(1) or parse(*given)
    )
    return parses


async def checksums_at_start(site):
    source = site.source()
    source.cache_dir = site.path.parent / "data" / "cache"
    return await source.checksums()


async def test_the_same_bytes_are_parsed_once(site, parses):
    site.write([FIRST])
    source = site.source()
    await source.checksums()
    await versions_of(source)
    site.write([FIRST])
    await load_items(source, ["1"])
    assert parses == [1]


async def test_a_start_parses_an_index_only_if_it_has_changed(site, parses):
    site.write([FIRST])
    first = await checksums_at_start(site)
    assert (await checksums_at_start(site), parses) == (first, [1])
    site.write([FIRST, SECOND])
    assert await checksums_at_start(site) != first


@pytest.mark.slow
async def test_a_start_sees_that_a_download_expired_while_the_hub_was_off(site):
    expiry = int(time.time()) + 2
    site.write([{**FIRST, "expires_at": datetime.fromtimestamp(expiry, UTC).isoformat()}])
    before = await checksums_at_start(site)
    await anyio.sleep(expiry - time.time() + 0.01)
    assert await checksums_at_start(site) != before


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda site: site.write('[{"id": 1, "na'), "not valid JSON"),
        (lambda site: site.path.unlink(), "cannot be read"),
    ],
    ids=["half-written", "vanished"],
)
async def test_a_damaged_index_is_an_error_until_it_is_back(site, damage, message):
    site.write([FIRST])
    source = site.source()
    versions = await versions_of(source)
    damage(site)
    with pytest.raises(SourceError, match=message):
        await versions_of(source)
    with pytest.raises(SourceError, match=message):
        await load_items(source, ["1"])
    site.write([FIRST])
    assert await versions_of(source) == versions


async def test_a_file_past_the_limit_is_refused(site):
    with site.path.open("wb") as file:
        file.truncate(200 * 2**20 + 1)
    with pytest.raises(SourceError, match="over the limit of 200 MB"):
        await versions_of(site.source())


async def test_a_folder_is_not_an_index(site):
    site.path.mkdir()
    with pytest.raises(SourceError, match="set `path` to the JSON index itself"):
        await versions_of(site.source())


def test_a_path_is_relative_to_the_config_file(tmp_path):
    settings = ResSettings.model_validate({"path": "./a/index.json"}, context={"base_dir": tmp_path})
    assert settings.path == tmp_path.resolve() / "a/index.json"


@pytest.mark.parametrize("path", ["", 5, "ftp://example.com/a.json", "https://", "https://example.com:port/"])
def test_a_wrong_path_is_a_settings_error(path):
    with pytest.raises(ValidationError, match="https://"):
        ResSettings(path=path)


async def test_an_edit_converts_only_the_entries_that_changed(site, monkeypatch):
    site.write([FIRST, SECOND])
    source = site.source()
    await versions_of(source)
    converted = []
    to_item = EntryReader.to_item

    def counting(reader, entry):
        converted.append(entry["name"])
        return to_item(reader, entry)

    monkeypatch.setattr(EntryReader, "to_item", counting)
    site.write([{"id": 3, "name": "丙"}, {**SECOND, "name": "丁"}, FIRST])

    assert [item.title for item in await load_items(source, ["1", "2", "3"])] == ["甲", "丁", "丙"]
    assert converted == ["丙", "丁"]


async def test_an_unchanged_entry_is_still_judged_again(site, monkeypatch):
    site.write([FIRST, {**SECOND, "expires_at": "2999-01-01"}])
    source = site.source()
    assert set(await versions_of(source)) == {"1", "2"}
    monkeypatch.setattr(time, "time", lambda: datetime(3000, 1, 1, tzinfo=UTC).timestamp())

    assert set(await versions_of(source)) == {"1"}


def test_an_entry_that_is_nested_almost_too_deeply_is_read_or_refused_clearly(tmp_path):
    settings = ResSettings(path=tmp_path / "index.json")
    outcomes = set()
    for depth in [*range(sys.getrecursionlimit()), 1_000_000]:
        nested = "[" * depth + "0" + "]" * depth
        try:
            downloads = read_downloads(f'[{{"id": 1, "name": "甲", "x": {nested}}}]'.encode(), settings, {})
            outcomes.add(downloads.items["1"].title)
        except BadIndexError as error:
            outcomes.add(str(error).partition(";")[0])
    assert outcomes == {"甲", "is nested too deeply"}


def test_the_conversions_of_entries_that_are_gone_are_not_kept(tmp_path):
    settings = ResSettings(path=tmp_path / "index.json")
    conversions = {}
    for entries in ([FIRST, SECOND], [SECOND]):
        read_downloads(json.dumps(entries).encode(), settings, conversions)

    assert [conversion.item.title for conversion in conversions.values()] == ["乙"]
