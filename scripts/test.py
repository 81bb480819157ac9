"""Installs what the tests need into .venv and runs them: python scripts/test.py [PYTEST ARGUMENTS]"""

import sys

import _require_python  # noqa: F401

# isort: split
from _environment import IN_PARALLEL, install_for_tests, run

if __name__ == "__main__":
    install_for_tests()
    # Only the quick set runs in parallel. The slow tests keep deadlines, so they get the machine to themselves.
    arguments = sys.argv[1:] or IN_PARALLEL
    sys.exit(run("pytest", arguments))
