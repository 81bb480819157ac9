"""The contract, over all six kinds and all three ways of reaching a site, on their demo content."""

from importlib.resources import files

import pytest

from sitehub_gateway.testing import Sample, SiteContract
from tests.support.kinds import KINDS

KNOWN_ITEMS = {
    "blog": "3",
    "docs": "tuning/cache.md",
    "qa": "3",
    "res": "cache-cheatsheet",
    "weekly": "issue-03.md",
    "gallery": "3",
}
ENGINES = {"blog": "mysql", "gallery": "mysql", "qa": "postgres"}


@pytest.fixture(scope="module", params=KNOWN_ITEMS)
def sample(request, tmp_path_factory):
    kind = request.param
    if kind in ENGINES:
        database = request.getfixturevalue(ENGINES[kind]).create_database()
        database.script((files(f"sitehub_{kind}") / "demo.sql").read_text("utf-8"))
        table = {"dsn": database.reader_dsn}
    else:
        table = KINDS[kind].demo(tmp_path_factory.mktemp(kind))
    return Sample({"kind": kind, **table}, KNOWN_ITEMS[kind], keyword="缓存策略")


class TestEveryKind(SiteContract):
    pass
