# coding: utf-8  # noqa: UP009 (so that Python 2 gets as far as the message about its age)
"""Installs the project into .venv and searches six made-up sites: python scripts/demo.py [KEYWORD]"""

import sys

import _require_python  # noqa: F401

# isort: split
from _environment import install_for_demo, run

if __name__ == "__main__":
    install_for_demo()
    keywords = sys.argv[1:] or ["数据库 连接池"]
    sys.exit(run("hex-site-hub", ["search", "--demo"] + keywords))  # noqa: RUF005 (Python 2 has no `*` in a list)
