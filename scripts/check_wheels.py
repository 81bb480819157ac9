"""Checks that no dependency needs a compiler on Windows or a Mac: python scripts/check_wheels.py [--newest]

It checks the locked versions, which the demo and the bundle install. --newest checks those that uv and pipx would take
today. uv takes a Mac to have macOS 13.
"""

import re
import sys
import tempfile
import tomllib
from itertools import product
from pathlib import Path

from _environment import LOCK, ROOT, USER_EXTRAS, run_uv

_SYSTEMS = ("x86_64-pc-windows-msvc", "aarch64-apple-darwin", "x86_64-apple-darwin")


def pythons() -> list[str]:
    allowed = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["requires-python"]
    first, end = map(int, re.findall(r"3\.(\d+)", allowed))
    return [f"3.{minor}" for minor in range(first, end)]


def has_wheels(system: str, python: str, *, newest: bool) -> bool:
    options = [
        "--quiet",
        f"--python={sys.executable}",
        f"--python-platform={system}",
        f"--python-version={python}",
    ]
    options += [f"--extra={extra}" for extra in USER_EXTRAS]
    with tempfile.TemporaryDirectory() as folder:
        pins = Path(folder, "newest.txt") if newest else LOCK
        if newest and run_uv("pip", "compile", *options, "pyproject.toml", f"--output-file={pins}"):
            return False
        options += [
            "--dry-run",
            "--only-binary=:all:",
            f"--target={folder}",
            f"--constraints={pins.as_uri()}",
        ]
        return run_uv("pip", "install", *options, "--requirements=pyproject.toml") == 0


if __name__ == "__main__":
    targets = list(product(_SYSTEMS, pythons()))
    if lacking := [
        " ".join(each) for each in targets if not has_wheels(*each, newest="--newest" in sys.argv)
    ]:
        sys.exit(f"A wheel is missing for {', '.join(lacking)}; cap that package in pyproject.toml.")
    print(f"Every dependency has a wheel for all {len(targets)} pairs of system and Python.")
