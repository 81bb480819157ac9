"""Making, filling and running the project's .venv, with the standard library and pip alone."""

import hashlib
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
LOCK = ROOT / "requirements.lock"
VENV = ROOT / ".venv"
PROGRAMS = VENV / ("Scripts" if os.name == "nt" else "bin")
USER_EXTRAS = ("opensearch", "oss", "s3")
WITH_EXTRAS = f".[dev,{','.join(USER_EXTRAS)}]"
IN_PARALLEL = ["--numprocesses=auto", "--maxprocesses=4", "--dist=loadfile"]
"""pytest's options for running tests on several cores."""

_PYPROJECT = ROOT / "pyproject.toml"
_DIGEST_FILE = VENV / "installed"
"""Holds the digest of what was last installed, so that the same is not installed again."""


def project_table() -> dict[str, Any]:
    """Return the `[project]` table of pyproject.toml."""
    return tomllib.loads(_PYPROJECT.read_text("utf-8"))["project"]


def locked_requirements() -> list[str]:
    """Return the lines of requirements.lock, without its comments."""
    return [line for line in LOCK.read_text().splitlines() if not line.startswith("#")]


def example_files() -> list[Path]:
    """Return the pyproject.toml of each example plug-in."""
    return sorted(ROOT.glob("examples/*/pyproject.toml"))


def install_for_tests() -> None:
    """Install the project, all of its extras and its examples into .venv, as editable."""
    examples = [f"./examples/{file.parent.name}" for file in example_files()]
    editable = [f"--editable={project}" for project in (WITH_EXTRAS, *examples)]
    _install(editable, example_files())


def install_for_demo() -> None:
    """Install a copy of the project into .venv.

    An editable install is found through a .pth file, which Python 3.11 misreads under a Chinese folder's name, and
    which iCloud hides.
    """
    source_files = []
    for folder in ("core", "gateway", "servers"):
        for path in (ROOT / folder).rglob("*"):
            if path.is_file() and "__pycache__" not in path.parts:
                source_files.append(path)
    _install(["."], sorted(source_files))


def run(program: str, arguments: list[str]) -> int:
    """Run one of the programs of .venv from the project's root, and return its exit status."""
    with subprocess.Popen([PROGRAMS / program, *arguments], cwd=ROOT) as process:
        while True:
            try:
                return process.wait()
            except KeyboardInterrupt:
                continue  # The program got the Ctrl-C too, and needs time to stop its servers.


def run_uv(*arguments: str, stdin: str = "") -> int:
    """Run the uv of .venv, or else the uv on PATH, and return its exit status."""
    uv = shutil.which("uv", path=PROGRAMS) or shutil.which("uv")
    if not uv:
        sys.exit("This needs uv: run python scripts/test.py once, or install uv.")
    return subprocess.run([uv, *arguments], input=stdin.encode(), cwd=ROOT).returncode


def _install(projects: list[str], input_files: list[Path]) -> None:
    """Install `projects` with the locked versions, unless nothing has changed since the last install."""
    contents = [file.read_bytes().hex() for file in (LOCK, _PYPROJECT, *input_files)]
    digest = _digest(str(ROOT), *projects, *contents)
    if not _succeeds("python", "-c", "import sys; assert sys.version_info >= (3, 11)"):
        _create_venv()
    elif _DIGEST_FILE.exists() and _DIGEST_FILE.read_text() == digest:
        return

    print(f"Installing into {VENV}. The first time, this takes a minute or two.", file=sys.stderr, flush=True)
    if not _succeeds("python", "-m", "pip", "--version"):
        run("python", ["-m", "ensurepip"])
    _DIGEST_FILE.unlink(missing_ok=True)
    options = ["--quiet", "--disable-pip-version-check", "--constraint", LOCK.name]
    if run("python", ["-m", "pip", "install", *options, *projects]):
        sys.exit("pip could not install the project: see its message above, then run this again.")
    _DIGEST_FILE.write_text(digest)


def _create_venv() -> None:
    base_python = getattr(sys, "_base_executable", sys.executable)
    command = [base_python, "-m", "venv", VENV]
    # The folder is cleared only if it really is an environment: one left by an old or a removed Python.
    if (VENV / "pyvenv.cfg").exists():
        command.append("--clear")
    if subprocess.run(command).returncode:
        sys.exit(f"Could not create {VENV}. On Debian and Ubuntu, install python3-venv and run this again.")


def _succeeds(program: str, *arguments: str) -> bool:
    """Return whether a program of .venv can be started and exits with 0."""
    try:
        return subprocess.run([PROGRAMS / program, *arguments], capture_output=True).returncode == 0
    except OSError:
        return False


def _digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:16]
