"""A start uses what an earlier process learnt of a folder, and still sees every change."""

import subprocess
from pathlib import Path

import pytest

from sitehub_core.sources.folder import files
from tests.markdown.test_folder import commit
from tests.support.hub import open_hub, write_config

pytestmark = pytest.mark.anyio

PAGES = {"a.md": "# 甲\n\n鸽子认得归途。", "b.md": "# 乙\n\n鸽子住在广场上，每天早晨飞过钟楼。".encode("gbk")}


@pytest.fixture
async def config(docs, tmp_path, monkeypatch):
    """The settings of a site that an earlier run has indexed."""
    monkeypatch.setattr(files, "_SETTLES_AFTER_S", 0)
    docs.write(PAGES)
    commit(docs.root, "2022-01-01T00:00:00Z")
    config = write_config(tmp_path, {"docs": {"path": "docs", "timezone": "UTC"}})
    assert await found_at_start(config) == ["a.md", "b.md"]
    return config


@pytest.fixture
def opened_pages(config, monkeypatch):
    names, open_file = [], Path.open

    def note_and_open(path, *arguments, **options):
        if path.suffix == ".md":
            names.append(path.name)
        return open_file(path, *arguments, **options)

    monkeypatch.setattr(Path, "open", note_and_open)
    return names


async def found_at_start(config, keyword="鸽子", **arguments):
    async with open_hub(config) as hub:
        return sorted(await hub.ids("docs", keyword, **arguments))


async def test_a_start_reads_only_the_pages_that_changed(docs, config, opened_pages):
    assert await found_at_start(config) == ["a.md", "b.md"]
    assert opened_pages == []

    (docs.root / "a.md").write_bytes("# 甲\n\n燕子认得归途。".encode())
    assert await found_at_start(config, "燕子") == ["a.md"]
    assert set(opened_pages) == {"a.md"}


async def test_a_page_that_was_withdrawn_while_the_hub_was_off_is_gone(docs, config):
    docs.write({"a.md": f"---\ndraft: true\n---\n{PAGES['a.md']}"})

    assert await found_at_start(config) == ["b.md"]


async def test_a_page_is_read_in_its_saved_encoding_until_it_is_saved_in_another(docs, config):
    for encoding in ("gbk", "utf-16", "utf-8"):
        docs.write({"b.md": PAGES["b.md"].decode("gbk").encode(encoding)})
        async with open_hub(config) as hub:
            page = await hub.call("get_content", site="docs", item_id="b.md")
        assert "每天早晨飞过钟楼" in page["content"]


@pytest.mark.parametrize("damage", [b"", b'{"a.md": {"signa', b'{"a.md": 1}', b"[]", b"\xff\xfe\xfd"])
async def test_damage_to_what_was_saved_costs_only_time(config, tmp_path, damage):
    saved = [*tmp_path.glob("data/*/files.json"), *tmp_path.glob("data/*/commits.json")]
    assert len(saved) == 2
    for file in saved:
        file.write_bytes(damage)

    assert await found_at_start(config, until="2022-12-31") == ["a.md", "b.md"]


async def test_a_start_asks_for_the_git_log_only_after_a_new_commit(docs, config, monkeypatch):
    logs, run = [], subprocess.run

    def note_and_run(command, **options):
        if "log" in command:
            logs.append(command)
        return run(command, **options)

    monkeypatch.setattr(subprocess, "run", note_and_run)
    assert await found_at_start(config, until="2022-12-31") == ["a.md", "b.md"]
    assert logs == []

    docs.write({"a.md": "# 甲\n\n鸽子回来了。"})
    commit(docs.root, "2023-01-01T00:00:00Z")
    assert await found_at_start(config, since="2023") == ["a.md"]


async def test_the_name_of_a_draft_or_of_a_deleted_file_is_not_saved(docs, config, tmp_path):
    docs.write({"layoffs.md": "---\ndraft: true\n---\n鸽子", "takeover.md": "---\ndraft: true\n---\n鸽子"})
    commit(docs.root, "2023-01-01T00:00:00Z")
    (docs.root / "takeover.md").unlink()
    assert await found_at_start(config) == ["a.md", "b.md"]

    saved = b"".join(file.read_bytes() for file in (tmp_path / "data").rglob("*") if file.is_file())
    assert b"a.md" in saved
    assert b"layoffs" not in saved
    assert b"takeover" not in saved


async def test_a_shallow_clone_that_is_deepened_dates_more_pages(docs, tmp_path):
    for year in range(2020, 2024):
        docs.write({f"{year}.md": "鸽子"})
        commit(docs.root, f"{year}-01-01T00:00:00Z")
    clone = tmp_path / "clone"
    subprocess.run(["git", "clone", "--quiet", "--depth=2", docs.root.as_uri(), clone], check=True)
    config = write_config(tmp_path, {"docs": {"path": "clone", "timezone": "UTC"}})
    assert await found_at_start(config, since="2020") == ["2023.md"]

    subprocess.run(["git", "-C", clone, "fetch", "--quiet", "--deepen=1"], check=True)
    assert await found_at_start(config, since="2020") == ["2022.md", "2023.md"]
