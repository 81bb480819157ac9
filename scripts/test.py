"""Installs what the tests need into .venv and runs them: python scripts/test.py [PYTEST ARGUMENTS]"""

import sys

import _require_python  # noqa: F401

# isort: split
from _environment import install_for_tests, run

if __name__ == "__main__":
    install_for_tests()
    # The slow tests keep deadlines, so they get the machine to themselves.
    in_parallel = [] if sys.argv[1:] else ["--numprocesses=auto", "--maxprocesses=4", "--dist=loadfile"]
    sys.exit(run("pytest", in_parallel or sys.argv[1:]))
