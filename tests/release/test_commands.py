"""A script written against the release's command still runs."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.release.comparing import lost_keys
from tests.release.conftest import PATIENT
from tests.release.installation import CURRENT

pytestmark = pytest.mark.slow

COMMANDS = ["", "init", "doctor", "client-config", "serve", "site", "search", "get", "index", "key new"]


@pytest.fixture(scope="module")
def run_both(release, tmp_path_factory):
    folders = {installation: tmp_path_factory.mktemp("user") for installation in (release, CURRENT)}

    def run(line, env=None):
        with ThreadPoolExecutor() as pool:
            return list(pool.map(lambda each: each.run(*line.split(), cwd=folders[each], env=env), folders))

    return run


def offered(text):
    """The commands, flags and choices in a help page. Descriptions start after two spaces, and are left out."""
    names = re.findall(r"^[│|] (?:\* +| {3})?(\S.*?)(?: {2}|$)", text, re.MULTILINE)
    choices = re.findall(r"\[choices: (.*?)\]", re.sub(r"[│|\s]+", " ", text))
    return set(re.findall(r"(?<![\w-])(?:-+\w|[a-z])[\w-]*", " ".join(names + choices)))


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_flag_and_choice_is_still_offered(run_both, command):
    old, new = (offered(done.stdout) for done in run_both(f"{command} --help"))
    assert old and not old - new


@pytest.mark.parametrize(
    "line",
    [
        "doctor --demo --json --keyword 部署",
        "index docs --demo --rebuild --json",
        "search FastAPI 部署 --demo --site blog --tag Docker --since 2020 --sort newest --limit 5 --offset 0 --json",
        "get blog 1 --demo --max-len 100 --offset 5 --json",
        "client-config vscode --demo",
    ],
)
def test_json_output_keeps_its_keys(run_both, line):
    old, new = run_both(line, PATIENT)
    assert (old.returncode, new.returncode) == (0, 0), new.stderr
    assert not list(lost_keys(json.loads(old.stdout), json.loads(new.stdout)))


@pytest.mark.parametrize(
    ("line", "status"), [("--version", 0), ("get blog 999 --demo", 1), ("search --no-such-flag", 2)]
)
def test_exit_codes_mean_what_they_did(run_both, line, status):
    assert [done.returncode for done in run_both(line)] == [status, status]
