"""Running an installed copy of the hub as a user who has set nothing."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

_SETTINGS = ("HUB_", "XDG_", "REDIS_URL", "MYSQL_DSN", "POSTGRES_DSN", "DOCS_", "WEEKLY_", "RES_", "OSS_")


@dataclass(frozen=True)
class Installation:
    """An environment that has the hub installed, named by its Python."""

    python: Path

    @property
    def command(self):
        return shutil.which("hex-site-hub", path=self.python.parent)

    def run(self, *arguments, cwd, env=None):
        return _run([self.command, *arguments], cwd, env)

    def output(self, *arguments, cwd, env=None):
        """What a command that must succeed prints."""
        return _stdout(self.run(*arguments, cwd=cwd, env=env))

    def run_python(self, *arguments, cwd, env=None):
        return _stdout(_run([self.python, *arguments], cwd, env))


CURRENT = Installation(Path(sys.executable))


def environment(folder):
    """That of a user who has set nothing, and whose home is `folder`."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(_SETTINGS)}
    for name in ("PYTHONPATH", "FORCE_COLOR"):
        kept.pop(name, None)
    homes = ("HOME", "USERPROFILE", "APPDATA", "WIN_PD_OVERRIDE_APPDATA", "WIN_PD_OVERRIDE_LOCAL_APPDATA")
    return kept | dict.fromkeys(homes, str(folder)) | {"NO_COLOR": "1", "COLUMNS": "200"}


def _run(command, cwd, env):
    return subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=environment(cwd) | (env or {}),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )


def _stdout(done):
    assert done.returncode == 0, f"{done.args}\n{done.stdout}\n{done.stderr}"
    return done.stdout
