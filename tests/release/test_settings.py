"""Settings written for a release load, and mean what they did."""

import pytest

from tests.release.comparing import lost_inputs, lost_values
from tests.release.installation import CURRENT
from tests.release.observing import loaded_settings


@pytest.fixture(scope="module")
def loaded(snapshot, tmp_path_factory):
    cases = {old["case"]: old["variables"] for old in snapshot.records("settings", kind="values")}
    return loaded_settings(CURRENT, snapshot, cases, tmp_path_factory.mktemp("settings"))


def test_settings_load_with_the_same_values(snapshot, loaded):
    for old in snapshot.records("settings", kind="values"):
        new = loaded[old["case"]]
        assert new.get("error") is None
        assert list(lost_values(old["values"], new["values"])) == [], old["case"]


def test_every_setting_takes_what_it_took(snapshot, loaded):
    for old in snapshot.records("settings", kind="schema"):
        assert old["schema"]["properties"]
        assert list(lost_inputs(old["schema"], loaded["file"]["schemas"][old["table"]], old["table"])) == []
