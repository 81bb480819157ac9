"""Checks that no dependency needs a compiler on Windows or a Mac: python scripts/check_wheels.py [--newest]

It checks the locked versions, which the demo and the bundle install. --newest checks those that uv and pipx would take
today. uv assumes that a Mac has macOS 13.
"""

import re
import sys
import tempfile
from itertools import product
from pathlib import Path

from _environment import LOCK, USER_EXTRAS, project_table, run_uv

_SYSTEMS = ("x86_64-pc-windows-msvc", "aarch64-apple-darwin", "x86_64-apple-darwin")


def supported_pythons() -> list[str]:
    """Return the Python versions that pyproject.toml allows: `>=3.11,<3.13` gives 3.11 and 3.12."""
    first, end = re.findall(r"3\.(\d+)", project_table()["requires-python"])
    return [f"3.{minor}" for minor in range(int(first), int(end))]


def has_wheels(system: str, python: str, *, newest: bool) -> bool:
    """Return whether every dependency, at its locked or its newest version, has a wheel for a system and Python."""
    options = [
        "--quiet",
        f"--python={sys.executable}",
        f"--python-platform={system}",
        f"--python-version={python}",
    ]
    options += [f"--extra={extra}" for extra in USER_EXTRAS]
    with tempfile.TemporaryDirectory() as folder:
        pins = LOCK
        if newest:
            pins = Path(folder, "newest.txt")
            if run_uv("pip", "compile", *options, "pyproject.toml", f"--output-file={pins}"):
                return False
        options += [
            "--dry-run",
            "--only-binary=:all:",
            f"--target={folder}",
            f"--constraints={pins.as_uri()}",
        ]
        return run_uv("pip", "install", *options, "--requirements=pyproject.toml") == 0


def main() -> None:
    targets = list(product(_SYSTEMS, supported_pythons()))
    lacking = []
    for system, python in targets:
        if not has_wheels(system, python, newest="--newest" in sys.argv):
            lacking.append(f"{system} {python}")
    if lacking:
        sys.exit(f"A wheel is missing for {', '.join(lacking)}; cap that package in pyproject.toml.")
    print(f"Every dependency has a wheel for all {len(targets)} pairs of system and Python.")


if __name__ == "__main__":
    main()
