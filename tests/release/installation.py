"""The two copies of the hub that are compared: the release, in an environment of its own, and this checkout."""

import io
import os
import shutil
import subprocess
import sys
import zipfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from filelock import FileLock

from tests.support.programs import UnavailableError, tools_folder

COMMIT = "69c2f59"
ROOT = Path(__file__).resolve().parents[2]
SITES = ("blog", "docs", "qa", "res", "weekly", "gallery")
_PROGRAMS = "Scripts" if os.name == "nt" else "bin"
_SETTINGS = ("HUB_", "XDG_", "REDIS_URL", "MYSQL_DSN", "POSTGRES_DSN", "DOCS_", "WEEKLY_", "RES_", "OSS_")


@dataclass(frozen=True)
class Installation:
    python: Path
    source: Path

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


CURRENT = Installation(Path(sys.executable), ROOT)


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


@cache
def released():
    """Installed the first time, from its own lock file."""
    folder = tools_folder() / f"release-{COMMIT}-{sys.implementation.cache_tag}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    python = folder / "venv" / _PROGRAMS / ("python.exe" if os.name == "nt" else "python")
    release = Installation(python, folder / "source")
    complete = folder / ".complete"
    with FileLock(f"{folder}.lock"):
        if not (complete.exists() and python.exists()):
            shutil.rmtree(folder, ignore_errors=True)
            _install(release)
            complete.touch()
    return release


def _install(release):
    archive = _step("read from git, which needs the whole history", "git", "archive", "--format=zip", COMMIT)
    zipfile.ZipFile(io.BytesIO(archive)).extractall(release.source)
    _step("given an environment", sys.executable, "-m", "venv", release.python.parents[1])
    pip = (release.python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check")
    projects = (".[oss,s3]", "./examples/feed", "pytest")
    _step("installed", *pip, "--constraint", "requirements.lock", *projects, cwd=release.source)


def _step(purpose, *command, cwd=ROOT):
    try:
        return subprocess.run(command, cwd=cwd, capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError) as error:
        detail = getattr(error, "stderr", b"").decode(errors="replace").strip()[-500:] or error
        raise UnavailableError(f"the release {COMMIT} could not be {purpose}: {detail}") from None
