"""Python code written against a release still imports and calls what it did."""

import pytest

from tests.release.comparing import lost_names
from tests.release.installation import CURRENT
from tests.release.observing import public_names


def test_every_export_keeps_its_signature_and_members(snapshot, tmp_path):
    old = {}
    for record in snapshot.records("names"):
        module = old.setdefault(record["module"], {"members": {}})
        module["members"][record["name"]] = record["export"]
    assert list(lost_names(old, public_names(CURRENT, old, tmp_path))) == []


@pytest.mark.slow
def test_a_releases_feed_plug_in_passes_the_contract_suite(snapshot, tmp_path):
    snapshot.unpack("feed", tmp_path)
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
