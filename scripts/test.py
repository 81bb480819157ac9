"""Installs what the tests need into .venv and runs them: python scripts/test.py [--all] [PYTEST ARGUMENTS]"""

import sys

import _require_python  # noqa: F401

# isort: split
from _environment import IN_PARALLEL, install_for_tests, run

FAULT_TESTS = "tests/faults"
"""These keep short deadlines, so they get the machine to themselves."""
INTERRUPTED = 2
"""pytest's exit status after Ctrl-C."""


def run_every_test() -> int:
    """Run most tests in parallel and then the fault tests one at a time. Return the exit status."""
    status = run("pytest", ["--all", f"--ignore={FAULT_TESTS}", *IN_PARALLEL])
    if status == INTERRUPTED:
        return status
    fault_status = run("pytest", ["--all", FAULT_TESTS])
    return status or fault_status


if __name__ == "__main__":
    install_for_tests()
    arguments = sys.argv[1:]
    if arguments == ["--all"]:
        sys.exit(run_every_test())
    sys.exit(run("pytest", arguments or IN_PARALLEL))
