"""What a release wrote for its users still opens."""

import json

import pytest

from tests.release.installation import CURRENT
from tests.release.observing import INDEXED_SITES
from tests.release.serving import message
from tests.release.snapshot import SITES


def test_a_releases_hub_toml_serves_all_six_sites(gateway):
    overview = gateway.call("search_all")
    assert {code: site["items"] for code, site in overview["sites"].items()} == dict.fromkeys(SITES, 10)


def test_a_releases_key_opens_only_the_sites_that_it_did(snapshot, gateway):
    for name, codes in (("laptop", set(SITES)), ("guest", {"docs"})):
        status, reply = gateway.request("GET", "/readyz", key=snapshot.keys[name])
        assert (status, set(reply["sites"])) == (200, codes)


@pytest.mark.slow
@pytest.mark.parametrize(("code", "status"), [("docs", 200), ("blog", 403)])
def test_a_releases_key_opens_only_the_site_servers_that_it_did(snapshot, site_server, code, status):
    with site_server(code) as server:
        assert server.request("POST", "/mcp", message("tools/list"), snapshot.keys["guest"])[0] == status


def search(user_folder, data_dir):
    env = INDEXED_SITES | {"HUB_DATA_DIR": str(data_dir)}
    done = CURRENT.run("search", "部署", "--limit", "20", "--json", cwd=user_folder, env=env)
    assert done.returncode == 0, done.stderr
    assert not any(word in done.stderr.lower() for word in ("warning", "error", "traceback"))
    reply = json.loads(done.stdout)
    assert not reply.get("errors")
    return {(hit["site"], hit["id"]): (hit["title"], hit["url"]) for hit in reply["results"]}


def give_local_names(old_data_dir, fresh_data_dir):
    """Rename each `KIND-vFORMAT-DIGEST` as the release would have named it here: the digest covers the site's path."""
    for index in list(old_data_dir.iterdir()):
        kind, version, _ = index.name.split("-")
        [fresh] = fresh_data_dir.glob(f"{kind}-v*")
        digest = fresh.name.rpartition("-")[2]
        index.rename(old_data_dir / f"{kind}-{version}-{digest}")


def test_a_releases_data_dir_gives_the_results_of_a_fresh_one(snapshot, tmp_path):
    snapshot.restore_user_folder(tmp_path)
    (tmp_path / "docs/deploy/fastapi.md").unlink()
    (tmp_path / "docs/added.md").write_text("# 升级之后\n\n重新部署。\n", encoding="utf-8")
    expected = search(tmp_path, tmp_path / "fresh")
    snapshot.unpack("data_dir", tmp_path / "old")
    give_local_names(tmp_path / "old", tmp_path / "fresh")
    old_indexes = set((tmp_path / "old").iterdir())

    found = search(tmp_path, tmp_path / "old")

    assert found == expected
    assert {code for code, _ in found} == {"docs", "built"}
    assert ("docs", "added.md") in found and ("docs", "deploy/fastapi.md") not in found
    # The old indexes stay for a week, since a gateway of the release may still be using them.
    new_indexes = {tmp_path / "old" / index.name for index in (tmp_path / "fresh").iterdir()}
    assert set((tmp_path / "old").iterdir()) == old_indexes | new_indexes
