"""A real FlaskBB, from PyPI, on SQLite and Flask's own server. It contacts nothing."""

import json
import os
import re
import subprocess
from pathlib import Path

from tests.support.daemon import Daemon
from tests.support.generators import installed_once
from tests.support.programs import UnavailableError, install_package

_PYTHON = "python=3.14"  # FlaskBB 2.2 does not run on 3.12.
_PACKAGE = "flaskbb==2.2.0"
_SCRIPT = Path(__file__).with_name("flaskbb_script.py")
_CONFIG = """SQLALCHEMY_DATABASE_URI = "sqlite:///{folder}/forum.sqlite"
WHOOSHEE_MEMORY_STORAGE = True
WHOOSHEE_ENABLE_INDEXING = False
WHOOSHEE_DIR = "{folder}/whoosh"
USE_DEFAULT_LOGGING = False
MAIL_SUPPRESS_SEND = True
CELERY_CONFIG = dict(broker_url="memory://", result_backend="cache+memory://")
"""


class FlaskBB(Daemon):
    """`with FlaskBB(forums) as board:`. `flaskbb_script.add_forum` says what a forum holds."""

    def __init__(self, forums):
        super().__init__()
        self.base_url = f"http://{self.host}:{self.port}"
        self._forums = forums

    @property
    def requests(self):
        """The path and query of every request so far."""
        return re.findall(r"Requested: (\S+)", self.log)

    def prepare(self):
        (self.folder / "flaskbb.cfg").write_text(_CONFIG.format(folder=self.folder), encoding="utf-8")
        (self.folder / "forums.json").write_text(json.dumps(self._forums, default=str), encoding="utf-8")
        self.run(*_script_command(), "install")

    def command(self):
        return [*_script_command(), "serve", self.host, str(self.port)]


def _script_command():
    if os.name != "posix":
        raise UnavailableError("FlaskBB is not set up for Windows")
    folder = installed_once("flaskbb", (_PYTHON, _PACKAGE), _install)
    # With -I, the modules beside the script cannot hide `flaskbb` and `http`.
    return [folder / "python/bin/python", "-I", _SCRIPT]


def _install(folder: Path) -> None:
    prefix = folder / "python"
    install_package(_PYTHON, prefix)
    command = [prefix / "bin/python", "-I", "-m", "pip", "install", "--disable-pip-version-check", _PACKAGE]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode:
        raise RuntimeError(f"pip failed:\n{done.stderr[-3000:]}")
