"""Real site generators and clients' own tools, at pinned versions, installed once and run with their telemetry off."""

import hashlib
import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from tests.support.programs import UnavailableError, filled_once, find_program, sibling, tools_folder

_NPM_PACKAGES = {
    "hexo": (
        "hexo@8.1.2",
        "hexo-generator-archive@2.0.0",
        "hexo-generator-index@4.0.0",
        "hexo-generator-tag@2.0.0",
        "hexo-renderer-ejs@2.0.0",
        "hexo-renderer-marked@7.0.1",
        "hexo-renderer-stylus@3.0.1",
        "hexo-theme-landscape@1.1.0",
    ),
    "vitepress": ("vitepress@1.6.4",),
    "docusaurus": (
        "@docusaurus/core@3.10.2",
        "@docusaurus/preset-classic@3.10.2",
        "react@19.3.1",
        "react-dom@19.3.1",
    ),
    "mcpb": ("@anthropic-ai/mcpb@2.1.2",),
    "codex": ("@openai/codex@0.177.3",),
}
_MKDOCS_PACKAGES = ("mkdocs==1.6.1", "mkdocs-material==9.8.1")
_QUIET = {
    "CI": "true",
    "DO_NOT_TRACK": "1",
    "NO_UPDATE_NOTIFIER": "1",
    "npm_config_update_notifier": "false",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
}


def build(generator: str, project: Path, built: Path) -> None:
    """Build the project with that generator into `built`, a new folder."""
    if generator == "hugo":
        _run([find_program("hugo"), "--destination", built, "--cacheDir", project / ".cache"], project)
    elif generator == "mkdocs":
        _run([_python_in(mkdocs_environment()), "-m", "mkdocs", "build", "--site-dir", built], project)
    elif generator == "hexo":
        _run([*_node_command("hexo", "hexo/bin/hexo", project), "generate", "--bail"], project)
        (project / "public").rename(built)
    elif generator == "vitepress":
        command = _node_command("vitepress", "vitepress/bin/vitepress.js", project)
        _run([*command, "build", "--outDir", built], project)
    else:
        command = _node_command("docusaurus", "@docusaurus/core/bin/docusaurus.mjs", project)
        _run([*command, "build", "--out-dir", built], project)


def npm_packages(generator: str) -> Path:
    """The folder that holds the generator's `node_modules`."""
    packages = _NPM_PACKAGES[generator]
    npm = sibling(find_program("node"), "npm")
    if not npm:
        raise UnavailableError("npm is not installed beside node")
    flags = ("--no-package-lock", "--no-audit", "--no-fund", "--ignore-scripts", "--save-exact")
    return installed_once(
        generator,
        packages,
        lambda folder: _run([npm, "install", "--prefix", folder, *flags, *packages], folder, with_node=True),
    )


def npm_command(name: str) -> list[Path]:
    """The command that a package of that name installs."""
    return [find_program("node"), (npm_packages(name) / "node_modules" / ".bin" / name).resolve()]


def mkdocs_environment() -> Path:
    def install(folder: Path) -> None:
        _run([sys.executable, "-m", "venv", folder], folder)
        _run([_python_in(folder), "-m", "pip", "install", "--quiet", *_MKDOCS_PACKAGES], folder)

    return installed_once("mkdocs", _MKDOCS_PACKAGES, install)


def installed_once(name: str, packages: Sequence[str], install: Callable[[Path], None]) -> Path:
    folder = tools_folder() / f"{name}-{hashlib.sha256(' '.join(packages).encode()).hexdigest()[:8]}"
    try:
        return filled_once(folder, install)
    except RuntimeError as error:
        raise UnavailableError(f"{name} could not be installed: {error}") from error


def _node_command(generator: str, script: str, project: Path) -> list[Path]:
    """Node looks for a project's plugins and theme in the project's own `node_modules`."""
    modules = npm_packages(generator) / "node_modules"
    (project / "node_modules").mkdir()
    for package in modules.glob("[!.]*"):  # One by one, so that a build's cache stays in the project.
        (project / "node_modules" / package.name).symlink_to(package, target_is_directory=True)
    return [find_program("node"), modules / script]


def _python_in(environment: Path) -> Path:
    return environment / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def _run(command: Sequence[str | Path], folder: Path, *, with_node: bool = False) -> None:
    env = os.environ | _QUIET | {"TZ": "Asia/Shanghai"}
    if with_node:
        env["PATH"] = f"{find_program('node').parent}{os.pathsep}{env['PATH']}"
    done = subprocess.run(
        command, cwd=folder, env=env, capture_output=True, encoding="utf-8", errors="replace"
    )
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed:\n{(done.stdout + done.stderr)[-3000:]}")
