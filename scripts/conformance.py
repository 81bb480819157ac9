"""Runs the official conformance suite, and other SDKs' clients on each transport: python scripts/conformance.py"""

import os
import sys

import _require_python  # noqa: F401

# isort: split
from _environment import install_for_tests, run

if __name__ == "__main__":
    install_for_tests()
    os.environ["CI"] = "true"  # What cannot be installed fails, so that no skip passes for a success.
    sys.exit(run("pytest", ["--all", "--verbose", "tests/http/test_interop.py", *sys.argv[1:]]))
