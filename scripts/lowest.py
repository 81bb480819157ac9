"""Runs the quick set on the lowest versions that pyproject.toml allows: python scripts/lowest.py [PYTEST ARGUMENTS]

It installs into a temporary environment. Test tools and indirect dependencies keep their locked versions where they
can, so that another project's new release does not change the outcome.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from _environment import (
    IN_PARALLEL,
    PROGRAMS,
    ROOT,
    USER_EXTRAS,
    example_files,
    locked_requirements,
    project_table,
    run_uv,
)


def package_name(requirement: str) -> str:
    """Return the normalised name in a requirement: `Typing_Extensions>=4` gives `typing-extensions`."""
    name = re.split(r"[^\w.-]", requirement)[0]
    return re.sub(r"[_.]", "-", name).lower()


def direct_dependencies() -> set[str]:
    """Return the names of the packages that the project and its users' extras ask for."""
    project = project_table()
    requirements = list(project["dependencies"])
    for extra in USER_EXTRAS:
        requirements += project["optional-dependencies"][extra]
    return {package_name(requirement) for requirement in requirements}


def install_lowest(folder: Path) -> Path:
    """Make an environment in `folder` with the lowest versions of the direct dependencies, and return its Python."""
    environment = folder / "venv"
    python = environment / PROGRAMS.name / ("python.exe" if os.name == "nt" else "python")
    _run_uv_or_exit("venv", f"--python={sys.executable}", str(environment))

    # uv keeps the versions that it finds in its output file, and takes the lowest of the others.
    direct = direct_dependencies()
    kept = [line for line in locked_requirements() if package_name(line) not in direct]
    pins = folder / "pins.txt"
    pins.write_text("\n".join(kept))
    options = ["--resolution=lowest-direct", "--only-binary=:all:", "--all-extras", "--no-annotate"]
    _run_uv_or_exit(
        "pip", "compile", f"--python={python}", *options, f"--output-file={pins}", "pyproject.toml"
    )

    projects = [ROOT, *(file.parent for file in example_files())]
    editable = [f"--editable={project}" for project in projects]
    options = ["--no-deps", "--compile-bytecode", f"--requirements={pins}"]
    _run_uv_or_exit("pip", "install", f"--python={python}", *options, *editable)

    lowest = [line for line in pins.read_text().splitlines() if package_name(line) in direct]
    print("The lowest versions:", *lowest, flush=True)
    return python


def _run_uv_or_exit(*arguments: str) -> None:
    if run_uv("--quiet", *arguments):
        sys.exit("The lowest versions could not be installed: see the message above.")


def main() -> int:
    arguments = sys.argv[1:] or IN_PARALLEL
    with tempfile.TemporaryDirectory() as folder:
        python = install_lowest(Path(folder))
        return subprocess.run([python, "-m", "pytest", *arguments], cwd=ROOT).returncode


if __name__ == "__main__":
    sys.exit(main())
