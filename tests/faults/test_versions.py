"""An item is filed under the version that was read, whatever happens between listing it and reading it."""

from contextlib import contextmanager
from dataclasses import replace

import pytest

from sitehub_core.model.items import Skipped
from sitehub_core.model.simple_source import Source
from sitehub_core.model.source import Record, convert_records
from sitehub_core.sources.folder import source as folder_source
from tests.faults.sites import Downloads, Pages, moved_away, site_in
from tests.faults.watching import errors, fail_the_last_save, healed, indexed, search
from tests.support.kinds import KINDS

pytestmark = pytest.mark.anyio


def around_the_first_read(monkeypatch, site, change, *, tells_versions=True):
    """The source is changed just while the first build reads it. Returns the changes that are still to come."""
    kind, pending = KINDS[site.table()["kind"]], [change]
    records = kind.records

    async def changing(source, ids, **options):
        if source.settings.name == "watched" and pending:
            with pending.pop()():
                read = [(record, record.read()) for record in await records(source, ids, **options)]
            found = [Record(each.id, version, 0, lambda item=item: item) for each, (version, item) in read]
        else:
            found = await records(source, ids, **options)
        return found if tells_versions else [replace(record, version=None) for record in found]

    monkeypatch.setattr(kind, "records", changing)
    return pending


@pytest.mark.parametrize("tells_versions", [True, False], ids=["versions", "no-versions"])
@pytest.mark.parametrize("source", ["mysql", "postgres", "sqlite", "markdown", "json"])
async def test_changes_that_are_undone_during_a_build_leave_no_trace(
    request, hub_with, monkeypatch, source, tells_versions
):
    site = site_in(source, request, count=4)

    @contextmanager
    def flicker():
        site.put(1, "部署")
        site.delete(2)
        site.unpublish(3)
        yield
        for number in (1, 2, 3):
            site.put(number, "缓存")

    pending = around_the_first_read(monkeypatch, site, flicker, tells_versions=tells_versions)
    async with hub_with({"site": site.table(name="watched")}) as hub:
        await indexed(hub)
        assert not pending
        assert sorted(await hub.ids("site", "缓存")) == [site.id(number) for number in (1, 2, 3, 4)]
        assert await hub.ids("site", "部署") == []


async def test_a_subfolder_that_is_away_during_a_build_comes_back(hub_with, pages, monkeypatch):
    inner = Pages(pages.path / "inner", count=2)
    pending = around_the_first_read(monkeypatch, pages, lambda: moved_away(inner.path))
    async with hub_with({"site": pages.table(name="watched")}) as hub:
        await indexed(hub)
        assert (pending, sorted(await hub.ids("site", "缓存"))) == ([], ["1.md", "inner/1.md", "inner/2.md"])


async def test_a_file_that_is_away_for_just_one_read_comes_back(hub_with, pages, monkeypatch):
    inner, read, away = Pages(pages.path / "inner"), folder_source.read_bounded, []

    def reading(file):
        if file.parent.name != "inner" or away:
            return read(file)
        away.append(file)
        with moved_away(inner.path):
            return read(file)

    monkeypatch.setattr(folder_source, "read_bounded", reading)
    async with hub_with({"site": pages.table()}) as hub:
        await indexed(hub)
        assert (len(away), sorted(await hub.ids("site", "缓存"))) == (1, ["1.md", "inner/1.md"])


async def test_a_draft_that_a_plain_source_lists_is_not_read_again(tmp_path, hub_with, monkeypatch):
    site, kind, asked = Downloads(tmp_path / "index.json", count=2), KINDS["res"], []
    records = kind.records

    async def load(source, ids):
        asked.extend(ids)
        return await convert_records(await records(source, [each for each in ids if each != "file2"]))

    monkeypatch.setattr(kind, "load", load, raising=False)
    monkeypatch.setattr(kind, "records", Source.records)
    async with hub_with({"site": site.table()}) as hub:
        await indexed(hub)
        asked.clear()
        assert (await hub.ids("site", "缓存"), asked) == (["file1"], [])


async def test_a_change_that_was_committed_and_never_saved_can_be_undone(tmp_path, hub_with, monkeypatch):
    site, kind = Downloads(tmp_path / "index.json", count=2), KINDS["res"]
    records = kind.records

    async def skipping(source, ids, **options):
        return [
            Record.of(Skipped(each.id, "unfit"), each.version) if "作废" in repr(each.read()) else each
            for each in await records(source, ids, **options)
        ]

    monkeypatch.setattr(kind, "records", skipping)
    site.put(2, "作废")
    async with hub_with({"site": site.table()}) as hub:
        await healed(hub)
        site.put(2, "缓存")
        with monkeypatch.context() as patch:
            fail_the_last_save(patch)
            assert list(errors(await search(hub))) == ["site"]
        site.put(2, "作废")
        assert await hub.ids("site", "缓存") == ["file1"]
