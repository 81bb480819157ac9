"""The contract, over all six kinds and all three ways of reaching a site, on their demo content."""

import json
import shutil
from importlib.resources import files
from pathlib import Path

import pytest

from sitehub_gateway.testing import HIDDEN_TEXT, Sample, SiteContract
from sitehub_gateway.testing.hidden_text import HIDDEN_BY_PLUGINS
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


STORED_BODY = HIDDEN_TEXT + HIDDEN_BY_PLUGINS
ROWS = {
    "blog": ("posts", {"content": STORED_BODY, "summary": STORED_BODY}),
    "qa": ("questions", {"body": STORED_BODY}),
    "gallery": ("images", {"description": STORED_BODY, "url": "https://img.example.com/99.png"}),
}


def in_a_database(kind, server):
    database = server.create_database()
    database.script((files(f"sitehub_{kind}") / "demo.sql").read_text("utf-8"))
    table, columns = ROWS[kind]
    database.insert(table, [{"id": 99, "title": "半公开", **columns}])
    if kind == "qa":
        answer = {"id": 999, "question_id": 99, "body": STORED_BODY, "accepted": True, "score": 1}
        database.insert("answers", [answer])
    return {"dsn": database.reader_dsn}, "99"


def in_a_json_index(folder):
    table = dict(KINDS["res"].demo(folder))
    index = json.loads(Path(table["path"]).read_text("utf-8"))
    index["files"].append({"id": "99", "name": "半公开", "description": HIDDEN_TEXT, "url": "99.zip"})
    (folder / "index.json").write_text(json.dumps(index))
    return table | {"path": str(folder / "index.json")}, "99"


def in_a_folder(kind, folder):
    table = dict(KINDS[kind].demo(folder))
    pages = shutil.copytree(table["path"], folder / "pages")
    (pages / "issue-99.md").write_text(f"---\ndate: 2020-01-01\n---\n# 半公开\n\n{HIDDEN_TEXT}", "utf-8")
    return table | {"path": str(pages)}, "issue-99.md"


@pytest.fixture(scope="module", params=KNOWN_ITEMS)
def sample(request, tmp_path_factory):
    kind = request.param
    if kind in ENGINES:
        table, added = in_a_database(kind, request.getfixturevalue(ENGINES[kind]))
    elif kind == "res":
        table, added = in_a_json_index(tmp_path_factory.mktemp(kind))
    else:
        table, added = in_a_folder(kind, tmp_path_factory.mktemp(kind))
    return Sample({"kind": kind, **table}, KNOWN_ITEMS[kind], keyword="缓存策略", hidden_text_id=added)


class TestEveryKind(SiteContract):
    pass
