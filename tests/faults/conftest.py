import logging
import os
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import anyio
import pytest

from sitehub_core.site.site import Site
from tests.faults.sites import Pages
from tests.support.hub import open_hub, write_config
from tests.support.servers import MySql, Postgres, Redis


def pytest_collection_modifyitems(items):
    for item in items:
        if Path(__file__).parent in item.path.parents:
            if not item.get_closest_marker("timeout"):
                item.add_marker(pytest.mark.timeout(120))
            if os.name != "posix":
                item.add_marker(pytest.mark.skip(reason="these faults are made with POSIX signals and modes"))


@pytest.fixture(scope="session")
def mysql():
    """Not the shared one, since these tests stop and pause it."""
    with MySql() as server:
        yield server


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(params=["mysql", "postgres"])
def server(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def redis():
    with Redis() as server:
        yield server


@pytest.fixture(autouse=True)
def _own_logs(caplog):
    for package in ("sitehub_core", "sitehub_gateway"):
        caplog.set_level(logging.INFO, package)


@pytest.fixture
def pages(tmp_path):
    return Pages(tmp_path / "pages")


@pytest.fixture
def config_with(tmp_path):
    """Writes a config of the given sites, beside one called `other` that is never harmed."""
    other = Pages(tmp_path / "other")
    return lambda sites, **settings: write_config(tmp_path, {**sites, "other": other.table()}, **settings)


@pytest.fixture
def hub_with(config_with):
    return lambda sites, **settings: open_hub(config_with(sites, **settings))


@dataclass
class Door:
    """Stands before the searches of the sites in this process: it counts them, and holds those of some sites."""

    arrived: Counter = field(default_factory=Counter)
    waiting: Counter = field(default_factory=Counter)
    held: dict = field(default_factory=dict)

    def hold(self, *codes):
        self.arrived.clear()
        self.held.update({code: anyio.Event() for code in codes})

    def release(self):
        while self.held:
            self.held.popitem()[1].set()


@pytest.fixture
def door(monkeypatch):
    door, search = Door(), Site.search

    async def through_the_door(site, *arguments, **options):
        door.arrived[site.code] += 1
        if opened := door.held.get(site.code):
            door.waiting[site.code] += 1
            try:
                await opened.wait()
            finally:
                door.waiting[site.code] -= 1
        return await search(site, *arguments, **options)

    monkeypatch.setattr(Site, "search", through_the_door)
    return door
