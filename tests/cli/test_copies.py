"""A source's folder of copies outlasts its index, and is removed when no site uses it."""

import os
import time

import pytest

from sitehub_core.index import store
from tests.cli.copying import install_as_web

DAY_S = 86400


@pytest.fixture(autouse=True)
def copying_kind(monkeypatch):
    install_as_web(monkeypatch)


@pytest.fixture
def index(command, configure):
    def index(code="blog", *options, **settings):
        configure({code: {"kind": "web", "base_url": "https://a.test/"} | settings})
        done = command("index", *options)
        assert done.status == 0, done.out + done.err

    return index


def copies(tmp_path):
    return set(tmp_path.rglob("web-copies-*"))


def age(folder, seconds):
    for path in (*folder.iterdir(), folder):
        os.utime(path, (time.time() - seconds,) * 2)


def add_an_empty_site(command, tmp_path):
    (tmp_path / "hub.toml").write_text('data_dir = "data"\n')
    return command("add", "https://empty.test/", "--yes")


def test_copies_outlast_a_change_of_settings_and_of_format(index, tmp_path, monkeypatch):
    index(pages=2)
    [folder] = copies(tmp_path)
    age(folder, 30 * DAY_S)

    index("blog", "--rebuild", pages=3)
    monkeypatch.setattr(store, "FORMAT_VERSION", 99)
    index("blog", "--rebuild", pages=3)

    assert copies(tmp_path) == {folder}
    assert (folder / "fetched").read_text() == "with 2 pages"
    assert len(list(tmp_path.glob("data/web-v*"))) == 1


def test_the_worker_is_given_the_copies(index, tmp_path):
    index(pages=100)

    [folder] = copies(tmp_path)
    assert set(folder.glob("read-by-*")) - {folder / f"read-by-{os.getpid()}"}


def test_the_copies_of_an_earlier_address_are_removed(index, tmp_path):
    index()
    [old] = copies(tmp_path)

    index(base_url="https://b.test/")

    [new] = copies(tmp_path)
    assert new != old


def test_copies_that_another_site_uses_are_kept(index, tmp_path):
    index("blog")
    index("docs", pages=3)
    [shared] = copies(tmp_path)

    index("blog", base_url="https://b.test/")

    assert shared in copies(tmp_path)


@pytest.mark.parametrize(("days", "is_kept"), [(6.9, True), (7.1, False)])
def test_copies_that_nobody_has_used_for_a_week_are_removed(index, tmp_path, days, is_kept):
    index("blog")
    [old] = copies(tmp_path)
    age(old, days * DAY_S)

    index("docs", base_url="https://b.test/")

    assert old.exists() == is_kept


def test_a_failed_add_removes_the_copies_that_it_made(command, tmp_path):
    done = add_an_empty_site(command, tmp_path)

    assert "no public items" in done.err
    assert copies(tmp_path) == set()


def test_a_failed_add_keeps_the_copies_of_another_site(command, index, tmp_path):
    index(base_url="https://empty.test/")
    [folder] = copies(tmp_path)

    done = add_an_empty_site(command, tmp_path)

    assert "no public items" in done.err
    assert copies(tmp_path) == {folder}
