"""What the release wrote for its users still opens."""

import json
import shutil

import pytest

from tests.release.conftest import PATIENT
from tests.release.installation import CURRENT, SITES
from tests.release.serving import message

pytestmark = pytest.mark.slow


def test_the_released_hub_toml_serves_all_six_sites(sides):
    overview = sides[1].gateway.call("search_all")
    assert {code: site["items"] for code, site in overview["sites"].items()} == dict.fromkeys(SITES, 10)


def test_a_released_key_opens_only_the_sites_that_it_did(sides, stored):
    new = sides[1]
    for key, codes in ((stored.key, set(SITES)), (stored.docs_key, {"docs"})):
        status, reply = new.gateway.request("GET", "/readyz", key=key)
        assert (status, set(reply["sites"])) == (200, codes)
    statuses = [
        new.sites[code].request("POST", "/mcp", message("tools/list"), stored.docs_key)[0]
        for code in ("docs", "blog")
    ]
    assert statuses == [200, 403]


def test_a_released_data_dir_gives_the_results_of_a_fresh_one(release, stored, tmp_path):
    docs = shutil.copytree(release.source / "servers/docs/sitehub_docs/demo", tmp_path / "docs")
    env = PATIENT | {"HUB_CONFIG": str(stored.folder / "hub.toml"), "HUB_SITES__DOCS__PATH": str(docs)}
    env |= {"HUB_SITES__DOCS__REFRESH_S": "0"}
    release.output("index", cwd=tmp_path, env=env | {"HUB_DATA_DIR": str(tmp_path / "old")})
    (docs / "deploy/fastapi.md").unlink()
    (docs / "added.md").write_text("# 升级之后\n\n重新部署。\n", encoding="utf-8")

    def search(data_dir):
        variables = env | {"HUB_DATA_DIR": str(tmp_path / data_dir)}
        done = CURRENT.run("search", "部署", "--limit", "20", "--json", cwd=tmp_path, env=variables)
        assert done.returncode == 0, done.stderr
        assert not any(word in done.stderr.lower() for word in ("warning", "error", "traceback"))
        reply = json.loads(done.stdout)
        assert not reply.get("errors")
        return {(hit["site"], hit["id"]): (hit["title"], hit["url"]) for hit in reply["results"]}

    found = search("old")
    assert found == search("fresh")
    assert {code for code, _ in found} == set(SITES)
    assert ("docs", "added.md") in found and ("docs", "deploy/fastapi.md") not in found
