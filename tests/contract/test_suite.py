"""The suite as an outside author meets it: the package in docs/extending.md passes, and broken ones fail."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import sitehub_core

pytestmark = pytest.mark.slow


PAGE = (Path(__file__).parents[2] / "docs/extending.md").read_text("utf-8")
SOURCE, TESTS = re.findall(r"```python\n(.*?)```", PAGE, re.S)


def failures(folder, source):
    metadata = folder / "sitehub_notes-1.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: sitehub-notes\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[hex_site_hub.sites]\nnotes = sitehub_notes:NotesSource\n")
    (folder / "sitehub_notes.py").write_text(source, "utf-8")
    (folder / "test_notes.py").write_text(TESTS, "utf-8")
    command = [sys.executable, "-m", "pytest", "-k", "memory", "-q", f"--basetemp={folder / 'scratch'}"]
    environment = os.environ | {"PYTHONUTF8": "1"}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, encoding="utf-8")
    assert " passed" in done.stdout, done.stdout + done.stderr
    return re.findall(r"^(?:FAILED|ERROR) \S+::(\w+)", done.stdout, re.M)


def test_the_documented_kind_passes(tmp_path):
    assert failures(tmp_path, SOURCE) == []


def test_a_kind_that_is_careless_with_ids_fails(tmp_path):
    careless = SOURCE.replace("files[name]", "files[name[:2]]").replace("if name in", "if name[:2] in")
    assert failures(tmp_path, careless) == ["test_unknown_and_hidden_ids_are_not_found"]


def test_the_whole_public_api_is_documented():
    assert [name for name in sitehub_core.__all__ if f"\n| `{name}" not in PAGE] == []
