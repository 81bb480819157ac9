import os
import re
import sys
from unittest.mock import ANY

import pytest


def test_every_site_gets_a_line_and_skipped_files_are_named(command, configure, docs, tmp_path):
    (tmp_path / "docs" / "empty.md").touch()
    live = {"dsn": "sqlite:///blog.db", "index": False}
    configure({"docs": docs, "qa": {"url": "http://127.0.0.1:1/mcp"}, "blog": live})
    done = command("index")
    assert (done.status, done.err) == (0, "")
    assert re.fullmatch(
        r"docs: 2 items, up to date in [\d.]+ s\ndocs: skipped: .*empty\.md.*\n"
        r"qa: nothing to do, as it runs elsewhere\nblog: nothing to do, as it keeps no index\n",
        done.out,
    )


def test_changes_are_picked_up_with_or_without_a_rebuild(command, configure, docs, tmp_path):
    configure({"docs": docs, "weekly": {"path": "gone"}})
    assert command("index", "docs", "--json").json == {
        "sites": {"docs": {"items": 2, "seconds": ANY, "skipped": [], "warnings": []}}
    }
    (tmp_path / "docs" / "new.md").write_text("# New\n\nText")
    assert command("index", "docs", "--json").json["sites"]["docs"]["items"] == 3
    (tmp_path / "docs" / "pool.md").unlink()
    assert command("index", "docs", "--rebuild", "--json").json["sites"]["docs"]["items"] == 2


def test_a_site_that_fails_gives_exit_code_1_and_the_rest_are_built(command, configure, docs):
    configure({"weekly": {"path": "gone"}, "docs": docs})
    done = command("index")
    assert done.status == 1
    assert re.fullmatch(r"weekly: failed: .+\ndocs: 2 items, .+\n", done.out)


def test_an_index_that_cannot_be_kept_is_a_failure(command, configure, docs):
    configure({"docs": docs}, data_dir="hub.toml/data")
    done = command("index")
    assert (done.status, "data_dir" in done.out) == (1, True)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse a name that is not Unicode")
def test_a_new_warning_is_reported_though_no_item_has_changed(command, configure, docs, tmp_path):
    configure({"docs": docs})
    assert command("index", "--json").json["sites"]["docs"]["warnings"] == []
    (tmp_path / "docs" / os.fsdecode(b"\xff.md")).write_bytes(b"# a")
    [warning] = command("index", "--json").json["sites"]["docs"]["warnings"]
    assert "its name is not UTF-8" in warning
