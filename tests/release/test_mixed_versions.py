"""Gateways, site servers and plug-ins can be upgraded one at a time."""

import shutil

import pytest

from tests.release.installation import CURRENT, SITES

pytestmark = pytest.mark.slow


@pytest.fixture(params=[0, 1], ids=["released gateway, new sites", "new gateway, released sites"])
def mixed(request, sides):
    """A gateway, and the site servers behind it."""
    return sides[request.param].crossed, sides[1 - request.param].sites


@pytest.mark.parametrize("keyword", ["", "部署"])
def test_search_all_has_results_from_all_six_sites(mixed, keyword):
    reply = mixed[0].call("search_all", keyword=keyword)
    assert not reply.get("errors")
    assert {result["site"] for result in reply["results"]} == set(SITES)


@pytest.mark.parametrize("code", SITES)
def test_a_site_is_searched_and_read_as_on_its_own_server(mixed, code):
    gateway, sites = mixed
    for search in ({"offset": 1}, {"sort": "newest", "since": "2020"}, {"tag": "Docker"}, {}):
        through = gateway.call("search_content", site=code, keyword="部署", **search)
        direct = sites[code].call("search_content", keyword="部署", **search)
        assert not through.get("errors")
        assert {hit["id"] for hit in through["results"]} == {hit["id"] for hit in direct["results"]}
    hit = through["results"][0]
    for read in ({}, {"max_len": 100, "offset": 5}, {"keyword": "部署"}, {"section": hit.get("section", "")}):
        page = gateway.call("get_content", site=code, item_id=hit["id"], **read)
        assert page["title"] == hit["title"]
        assert page["content"] == sites[code].call("get_content", item_id=hit["id"], **read)["content"] != ""


def test_a_released_site_is_sent_the_keyword_without_its_other_wordings(sides):
    gateway = sides[1].crossed

    reworded = gateway.call("search_all", keyword="部署", also="连接池|deploy")

    def found(reply):
        return {(hit["site"], hit["id"]) for hit in reply["results"]}

    assert not reworded.get("errors")
    assert found(reworded) == found(gateway.call("search_all", keyword="部署")) != set()


@pytest.mark.parametrize(
    ("asked", "name"), [({"until": "2024"}, "until"), ({"sort": "oldest"}, "sort=oldest")]
)
def test_a_released_site_is_reported_for_dates_that_it_cannot_apply(sides, asked, name):
    gateway = sides[1].crossed

    reply = gateway.call("search_all", keyword="部署", **asked)

    error = f"this site runs an earlier release, which cannot apply {name}; update it"
    assert (reply["results"], reply["errors"]) == ([], [{"site": code, "error": error} for code in SITES])
    assert not gateway.call("search_all", keyword="部署").get("errors")


def test_the_released_feed_plug_in_passes_the_contract_suite(release, tmp_path):
    shutil.copytree(release.source / "examples/feed", tmp_path, dirs_exist_ok=True)
    # Ahead on the path, these hide the example that is installed from this checkout.
    metadata = tmp_path / "sitehub_feed-0.1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: sitehub-feed\nVersion: 0.1.0\n")
    (metadata / "entry_points.txt").write_text("[hex_site_hub.sites]\nfeed = sitehub_feed:FeedSource\n")
    options = {"cwd": tmp_path, "env": {"PYTHONPATH": str(tmp_path)}}
    origin = CURRENT.run_python("-c", "import sitehub_feed; print(sitehub_feed.__file__)", **options)
    assert tmp_path.name in origin
    report = CURRENT.run_python(
        "-m", "pytest", "-q", "tests/test_feed.py::TestFeed", "-k", "memory", **options
    )
    assert " passed" in report


def test_a_released_site_gives_the_text_when_a_picture_is_asked_for(sides):
    page = sides[1].crossed.call("get_content", site="gallery", item_id="1", image=True)

    assert page["title"] == "FastAPI 部署架构图"
    assert page["hint"].startswith("No picture: this site runs an earlier release")
