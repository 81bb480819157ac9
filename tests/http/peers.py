"""Other people's MCP software, each installed once, apart from the project's own environment."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

from tests.support.programs import UnavailableError, filled_once, find_program, sibling, tools_folder

NODE_PACKAGES = ("@modelcontextprotocol/conformance@0.1.16", "@modelcontextprotocol/sdk@1.32.3")


def node_folder():
    """Holds `node_modules`."""
    node = find_program("node")
    npm = sibling(node, "npm") or find_program("npm")
    env = os.environ | {"PATH": f"{node.parent}{os.pathsep}{os.environ['PATH']}"}
    command = [npm, "install", "--prefix", ".", "--ignore-scripts", "--no-audit", "--no-fund", *NODE_PACKAGES]
    return _installed(NODE_PACKAGES, [command], env)


def python_folder(*packages):
    """Holds the packages and what they need, for PYTHONPATH."""
    python = Path("installer", "Scripts" if os.name == "nt" else "bin", "python")
    steps = [
        [sys.executable, "-m", "venv", "installer"],
        [python, "-m", "pip", "install", "--quiet", "--target", "packages", *packages],
    ]
    return _installed((*packages, sys.version), steps) / "packages"


def _installed(identity, steps, env=None):
    folder = tools_folder() / f"peers-{hashlib.sha256(repr(identity).encode()).hexdigest()[:12]}"

    def install(folder):
        for program, *arguments in steps:
            command = [folder / program, *arguments]
            done = subprocess.run(command, cwd=folder, env=env, capture_output=True, errors="replace")
            if done.returncode:
                raise UnavailableError(f"{identity[0]} could not be installed: {done.stderr[-500:]}")

    return filled_once(folder, install)
