"""A file's modification time is its page's date, unless a copy of the folder gave it that time."""

import os
import shutil
import subprocess
from datetime import UTC, datetime

import pytest

from sitehub_core.model.source import load_items
from sitehub_core.sources.folder.files import Folder
from tests.markdown.test_folder import commit
from tests.support.hub import open_hub, write_config
from tests.support.sources import versions_of

pytestmark = pytest.mark.anyio

START = datetime(2024, 3, 5, tzinfo=UTC).timestamp()
DAY = 86_400


def save_pages(site, delays):
    """Write `1.md`, `2.md` and so on, each some seconds after `START`."""
    for number, delay in enumerate(delays, 1):
        site.write({f"{number}.md": f"# 第 {number} 期\n\n鸽子认得归途。"})
        os.utime(site.root / f"{number}.md", (START + delay, START + delay))


def delay_of(result):
    if not result.get("updated_at"):
        return None
    return datetime.fromisoformat(result["updated_at"]).timestamp() - START


@pytest.mark.parametrize(
    ("delays", "dated"),
    [
        pytest.param([0, 0.001, 0.002], [], id="cp"),
        pytest.param([0, 0, 0, 2, 2], [], id="a clock of two seconds"),
        pytest.param([0, 20, 45, 90, 130], [], id="a slow upload"),
        pytest.param([0, 0, 0, 30, 30, 30], [], id="a copy that pauses"),
        pytest.param([0, 0.001, 5], [5], id="an edit just after"),
        pytest.param([0, 0, 0, 5, 10], [5, 10], id="two edits just after"),
        pytest.param([-DAY, 0, 0, 0, DAY], [-DAY, DAY], id="older and newer"),
        pytest.param([0, 0, DAY, 2 * DAY], [0, 0, DAY, 2 * DAY], id="only half"),
        pytest.param([0], [0], id="one page"),
    ],
)
async def test_only_a_time_that_most_pages_share_is_no_date(docs, tmp_path, delays, dated):
    save_pages(docs, delays)
    async with open_hub(write_config(tmp_path, {"docs": {"path": "docs"}})) as hub:
        reply = await hub.call("search_content", site="docs", keyword="鸽子", limit=10)

    found = [delay_of(result) for result in reply["results"]]
    assert len(found) == len(delays)
    assert sorted(delay for delay in found if delay is not None) == dated


@pytest.mark.parametrize("kind", ["docs", "weekly"])
async def test_an_edit_counts_in_filters_and_sorting_until_the_folder_is_copied_again(
    request, tmp_path, kind
):
    site = request.getfixturevalue(kind)
    save_pages(site, [0, DAY, 0, 2 * DAY, 0])
    async with open_hub(write_config(tmp_path, {kind: {"path": kind}})) as hub:
        assert await hub.ids(kind, "鸽子", since="2024-01-01", sort="newest") == ["4.md", "2.md"]
        assert (await hub.ids(kind, "鸽子", sort="oldest"))[:2] == ["2.md", "4.md"]

        save_pages(site, [3 * DAY] * 5)
        assert delay_of(await hub.call("get_content", site=kind, item_id="4.md")) is None
        assert await hub.ids(kind, "鸽子", since="2024-01-01") == []


async def test_reads_without_a_scan_agree_with_one_and_list_the_folder_once(docs, monkeypatch):
    save_pages(docs, [0, 0, DAY])
    versions = await versions_of(docs.source())
    listings = []
    list_pages = Folder.pages

    def count_listing(*arguments):
        listings.append(arguments)
        return list_pages(*arguments)

    monkeypatch.setattr(Folder, "pages", count_listing)
    source = docs.source()
    for path, version in versions.items():
        [record] = await source.records([path])
        assert record.version == version
    assert len(listings) == 1

    save_pages(docs, [2 * DAY] * 3)
    assert [item.updated_at for item in await load_items(source, list(versions))] == [None] * 3
    assert len(listings) == 2


async def test_a_version_changes_only_when_its_page_gains_or_loses_its_date(docs):
    save_pages(docs, [0, 0, 0, DAY, 2 * DAY])
    source = docs.source()
    before = await versions_of(source)
    (docs.root / "1.md").unlink()
    after = await versions_of(source)

    assert sorted(path for path in after if after[path] != before[path]) == ["2.md", "3.md"]


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
async def test_a_shallow_clone_dates_only_the_pages_that_its_later_commits_changed(docs, tmp_path):
    save_pages(docs, [0, 0, 0])
    commit(docs.root, "2021-01-01T00:00:00Z")
    for year in (2022, 2023):
        docs.write({"3.md": f"鸽子 {year}"})
        commit(docs.root, f"{year}-01-01T00:00:00Z")
    subprocess.run(["git", "clone", "-q", "--depth=2", docs.root.as_uri(), tmp_path / "clone"], check=True)

    async with open_hub(write_config(tmp_path, {"docs": {"path": "clone", "timezone": "UTC"}})) as hub:
        reply = await hub.call("search_content", site="docs", keyword="鸽子")

    dates = {result["id"]: result.get("updated_at") for result in reply["results"]}
    assert dates == {"1.md": None, "2.md": None, "3.md": "2023-01-01T00:00:00+00:00"}
