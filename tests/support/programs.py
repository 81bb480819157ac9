"""Finds the outside programs that tests and benchmarks run: on PATH, else installed from conda-forge."""

import asyncio
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import platformdirs
from filelock import FileLock

IS_ROOT = hasattr(os, "geteuid") and os.geteuid() == 0
_CHANNEL = "conda-forge"
_BIN_FOLDERS = ("bin", "sbin", "Library/bin", ".")


class UnavailableError(Exception):
    """A program cannot be had here. A test that meets this skips, or fails when CI=true."""


@dataclass(frozen=True)
class _Recipe:
    package: str | None
    """The conda-forge package, if there is one."""
    version: str = ""
    """What `--version` must match for a copy on PATH to do."""
    siblings: tuple[str, ...] = ()
    debian: str = ""


# Pinned where a test depends on flags or findings that change from release to release.
_RECIPES = {
    "actionlint": _Recipe("actionlint=1.7.12"),
    "docker-compose": _Recipe("docker-compose=5.5", version=r"version v?(?!1\.)\d"),
    "gitea": _Recipe("gitea=1.25", version=r"version 1\.25\."),
    "hugo": _Recipe("hugo=0.162", version=r"v0\.162\."),
    "mariadbd": _Recipe(None, debian="mariadb-server"),
    "mysqld": _Recipe("mysql-server=8.4", version=r"Ver 8\.4\."),
    "mysqld@9": _Recipe("mysql-server=9.6", version=r"Ver 9\.6\."),
    "nginx": _Recipe("nginx", debian="nginx"),
    "node": _Recipe("nodejs>=22", version=r"^v(2[2-9]|[3-9]\d)\."),
    "opensearch": _Recipe("opensearch=3.5", version=r"Version: 3\.5\."),
    "pgbouncer": _Recipe(None, debian="pgbouncer"),
    "php": _Recipe(None, debian="php-cli"),
    "postgres": _Recipe("postgresql", siblings=("initdb",)),
    "redis-server": _Recipe("redis-server"),
    "wine": _Recipe(None, debian="wine, with wine64"),
    "x86_64-w64-mingw32-gcc": _Recipe(None, debian="gcc-mingw-w64-x86-64-win32"),
    "weed": _Recipe("seaweedfs=4.18"),
}


def find_program(name: str) -> Path:
    """The program's path, installing it first if need be. Raises `UnavailableError`.

    A second version of a program is named with `@`, as in `mysqld@9`.
    """
    found = _find_once(name)
    if isinstance(found, str):
        raise UnavailableError(found)
    return found


def sibling(program: Path, name: str) -> Path | None:
    """A program that is installed with another, such as `initdb` with `postgres` or `npx` with `node`."""
    return _which(name, [program.parent, program.resolve().parent])


def tools_folder() -> Path:
    """Where installed programs are kept. It can be deleted at any time."""
    if chosen := os.environ.get("SITEHUB_TEST_TOOLS"):
        return Path(chosen).resolve()
    # PostgreSQL will not run as root, and the user that runs it instead cannot enter root's home.
    locate = platformdirs.site_cache_path if IS_ROOT else platformdirs.user_cache_path
    return locate("hex-site-hub-tests", appauthor=False)


@cache
def _find_once(wanted: str) -> Path | str:
    """The path, or why there is none, so that a failed install is not repeated for every test."""
    recipe, name = _RECIPES.get(wanted, _Recipe(None)), wanted.partition("@")[0]
    for folder in [*os.get_exec_path(), "/usr/sbin"]:
        program = _which(name, [folder])
        if program and _will_do(program, recipe):
            return program
    advice = f" (Debian's package is {recipe.debian})" if recipe.debian else ""
    if not recipe.package:
        return f"{name} is not on PATH; install it{advice}"
    try:
        return _installed(name, recipe.package)
    except Exception as error:  # Each installer has errors of its own.
        return f"no suitable {name} is on PATH{advice}, and {recipe.package} could not be installed: {error}"


def _which(name: str, folders: Iterable[str | Path]) -> Path | None:
    found = shutil.which(name, path=os.pathsep.join(map(str, folders)))
    return Path(found) if found else None


def _will_do(program: Path, recipe: _Recipe) -> bool:
    if not all(sibling(program, name) for name in recipe.siblings):
        return False
    if not recipe.version:
        return True
    reply = subprocess.run([program, "--version"], capture_output=True, text=True, errors="replace")
    return bool(re.search(recipe.version, reply.stdout))


def _installed(name: str, package: str) -> Path:
    prefix = tools_folder() / re.sub(r"[^\w.]+", "-", package)
    prefix.parent.mkdir(parents=True, exist_ok=True)
    complete = prefix / ".complete"
    with FileLock(f"{prefix}.lock"):
        if not complete.exists():
            print(f"Installing {package} from {_CHANNEL} into {prefix}", file=sys.stderr, flush=True)
            shutil.rmtree(prefix, ignore_errors=True)
            install_package(package, prefix)
            complete.touch()
    program = _which(name, [prefix / folder for folder in _BIN_FOLDERS])
    if not program:
        raise FileNotFoundError(f"it holds no {name}")
    return program


def filled_once(folder: Path, install: Callable[[Path], None]) -> Path:
    """The folder, after one test process has run `install` in it to the end."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    complete = folder / ".complete"
    with FileLock(f"{folder}.lock"):
        if not complete.exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            install(folder)
            complete.touch()
    return folder


def install_package(package: str, prefix: Path, platform: str | None = None) -> None:
    """From conda-forge, for this machine unless `platform` names another."""
    client = next(filter(None, map(shutil.which, ["micromamba", "mamba", "conda"])), None)
    if not client:
        # In a thread, because the caller may be inside an event loop.
        with ThreadPoolExecutor(1) as pool:
            pool.submit(asyncio.run, _install_with_rattler(package, prefix, platform)).result()
        return
    command = [client, "create", "-y", "-q", "-p", prefix, "--override-channels", "-c", _CHANNEL, package]
    command += ["--platform", platform] if platform else []
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise RuntimeError((done.stderr or done.stdout).strip()[-500:])


async def _install_with_rattler(package: str, prefix: Path, platform: str | None) -> None:
    import rattler

    target = rattler.Platform(platform) if platform else rattler.Platform.current()
    virtual = [] if platform else rattler.VirtualPackage.detect()
    records = await rattler.solve(
        [_CHANNEL], [package], platforms=[target, "noarch"], virtual_packages=virtual
    )
    await rattler.install(records, prefix, platform=target, show_progress=False)
