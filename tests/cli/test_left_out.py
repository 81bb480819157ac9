"""`doctor` and `add` name what a source leaves out on purpose."""

import re

import pytest

from tests.cli.copying import install_as_web
from tests.support.home import user_config_file


@pytest.fixture(autouse=True)
def copying_kind(monkeypatch):
    install_as_web(monkeypatch)


def test_doctor_names_what_is_left_out_and_the_site_is_ok(command, configure):
    configure({"blog": {"kind": "web", "base_url": "https://a.test/"}})

    printed = command("doctor").out
    site = command("doctor", "--json").json["sites"]["blog"]

    assert re.search(r"blog +\S+ +ok ", printed)
    assert "blog: left out: 2 pages that are locked: a/, b/\n" in printed
    assert "tags/" in printed and "\x1b" not in printed
    assert site["left_out"] == ["2 pages that are locked: a/, b/", "1 list: \x1b[2Jtags/"]
    assert site["warnings"] == []


def test_add_that_finds_no_item_says_what_it_saw(command, tmp_path):
    done = command("add", "https://empty.test/", "--yes")

    assert "it has no public items; left out 2 pages that are locked: a/, b/; left out 1 list: " in done.err
    assert "\x1b" not in done.err
    assert not user_config_file().exists()
