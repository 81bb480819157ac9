import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


@pytest.mark.slow
@pytest.mark.skipif(
    Path(sys.prefix).resolve() != ROOT / ".venv", reason="the script would install into .venv"
)
def test_the_conformance_script_selects_its_tests():
    command = [sys.executable, ROOT / "scripts/conformance.py", "--collect-only"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)

    assert "test_the_conformance_scenario_passes" in done.stdout
