import subprocess

import pytest

from tests.deploy.stack import ROOT
from tests.support.programs import find_program

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    "command",
    [
        ["systemd-analyze", "verify", "--recursive-errors=no", "deploy/hex-site-hub.service"],
        ["actionlint", ".github/workflows/ci.yml"],
    ],
    ids=lambda command: command[0],
)
def test_its_own_checker_finds_nothing(command):
    done = subprocess.run([find_program(command[0]), *command[1:]], cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


def test_systemd_rates_the_units_exposure_below_2_of_10():
    options = ["--offline=true", "--threshold=20", ROOT / "deploy/hex-site-hub.service"]
    done = subprocess.run(
        [find_program("systemd-analyze"), "security", *options], capture_output=True, errors="replace"
    )
    assert done.returncode == 0, done.stdout + done.stderr
