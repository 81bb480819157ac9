"""The project's .venv, made and filled with the standard library and pip alone."""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LOCK = ROOT / "requirements.lock"
VENV = ROOT / ".venv"
USER_EXTRAS = ("opensearch", "oss", "s3")
WITH_EXTRAS = f".[dev,{','.join(USER_EXTRAS)}]"
PROGRAMS = VENV / ("Scripts" if os.name == "nt" else "bin")
_STAMP = VENV / "installed"


def example_files() -> list[Path]:
    return sorted(ROOT.glob("examples/*/pyproject.toml"))


def install_for_tests() -> None:
    projects = [WITH_EXTRAS, *(f"./examples/{path.parent.name}" for path in example_files())]
    _install([f"--editable={project}" for project in projects], example_files())


def install_for_demo() -> None:
    """As a copy. An editable install is found through a .pth file, which Python 3.11 misreads under a Chinese
    folder's name, and which iCloud hides."""
    folders = (ROOT / name for name in ("core", "gateway", "servers"))
    files = (file for folder in folders for file in folder.rglob("*") if "__pycache__" not in file.parts)
    _install(["."], sorted(filter(Path.is_file, files)))


def _install(projects: list[str], inputs: list[Path]) -> None:
    """With the locked versions. Quick if neither they nor the inputs have changed."""
    contents = (path.read_bytes().hex() for path in (LOCK, ROOT / "pyproject.toml", *inputs))
    state = _digest(str(ROOT), *projects, *contents)
    if not _works("python", "-c", "import sys; assert sys.version_info >= (3, 11)"):
        _create()
    elif _STAMP.exists() and _STAMP.read_text() == state:
        return
    print(f"Installing into {VENV}. The first time, this takes a minute or two.", file=sys.stderr, flush=True)
    if not _works("python", "-m", "pip", "--version"):
        run("python", ["-m", "ensurepip"])
    _STAMP.unlink(missing_ok=True)
    options = ["--quiet", "--disable-pip-version-check", "--constraint", LOCK.name]
    if run("python", ["-m", "pip", "install", *options, *projects]):
        sys.exit("pip could not install the project: see its message above, then run this again.")
    _STAMP.write_text(state)


def run(program: str, arguments: list[str]) -> int:
    """Run one of the environment's programs from the project's root, and return its exit status."""
    with subprocess.Popen([PROGRAMS / program, *arguments], cwd=ROOT) as process:
        while True:
            try:
                return process.wait()
            except KeyboardInterrupt:
                continue  # It got the Ctrl-C too, and needs time to stop its servers.


def run_uv(*arguments: str, stdin: str = "") -> int:
    """The environment's own uv, else the one on PATH."""
    if not (uv := shutil.which("uv", path=PROGRAMS) or shutil.which("uv")):
        sys.exit("This needs uv: run python scripts/test.py once, or install uv.")
    return subprocess.run([uv, *arguments], input=stdin.encode(), cwd=ROOT).returncode


def _create() -> None:
    # Only what is really an environment is cleared: one from an old or a removed Python.
    clear = ["--clear"] if (VENV / "pyvenv.cfg").exists() else []
    base_python = getattr(sys, "_base_executable", sys.executable)
    if subprocess.run([base_python, "-m", "venv", *clear, VENV]).returncode:
        sys.exit(f"Could not create {VENV}. On Debian and Ubuntu, install python3-venv and run this again.")


def _works(program: str, *arguments: str) -> bool:
    try:
        return subprocess.run([PROGRAMS / program, *arguments], capture_output=True).returncode == 0
    except OSError:
        return False


def _digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:16]
