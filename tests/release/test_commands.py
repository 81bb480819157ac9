"""A script written against a release's command still runs."""

import json

import pytest

from tests.release.comparing import lost_keys
from tests.release.installation import CURRENT
from tests.release.observing import PATIENT, offered_words


def test_every_command_flag_and_choice_is_still_offered(snapshot, tmp_path):
    for old in snapshot.records("help"):
        assert old["words"]
        assert set(old["words"]) - offered_words(CURRENT, old["command"], tmp_path) == set(), old["command"]


@pytest.mark.slow
def test_exit_codes_mean_what_they_did_and_json_output_keeps_its_keys(snapshot, tmp_path):
    snapshot.restore_user_folder(tmp_path)
    for old in snapshot.records("commands", kind="run"):
        done = CURRENT.run(*old["line"].split(), cwd=tmp_path, env=PATIENT)
        assert done.returncode == old["status"], f"{old['line']}\n{done.stderr}"
        if "output" in old:
            assert list(lost_keys(old["output"], json.loads(done.stdout))) == [], old["line"]
