"""The three invariants of docs/reliability.md, over random histories. SITEHUB_HISTORIES=N adds N long ones."""

import os
import random

import pytest

from tests.faults.history import History, Setup
from tests.faults.sites import site_in
from tests.release.installation import CURRENT

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1200)]

SOURCES = ["postgres", "markdown", "sqlite", "json", "mysql"]
QUICK = [
    Setup(1, "postgres", "stdio", has_redis=True),
    Setup(2, "markdown", has_redis=True, refresh_s=0.5),
    Setup(3, "sqlite"),
]


def long_setup(seed):
    pick = random.Random(seed).choice
    source = SOURCES[seed % len(SOURCES)]
    return Setup(seed, source, pick(["memory", "stdio"]), pick([True, True, False]), pick([0, 0, 0.5]), 150)


LONG = [long_setup(100 + number) for number in range(int(os.environ.get("SITEHUB_HISTORIES", 0)))]


@pytest.mark.parametrize("setup", QUICK + LONG, ids=str)
def test_every_reply_agrees_with_the_model(request, setup, tmp_path):
    site = site_in(setup.source, request, 0)
    redis = setup.has_redis and request.getfixturevalue("redis")
    History(setup, CURRENT, site, redis, tmp_path).run()
