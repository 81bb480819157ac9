"""The project installs as a user would install it, and runs with no checkout in sight."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from urllib.parse import unquote

import anyio
import pytest
from mcp import Client, StdioServerParameters
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from sitehub_gateway.cli.client_files.catalogue import CLIENTS
from tests.support.generators import npm_command
from tests.support.home import move_home
from tests.support.hub import Caller, write_config
from tests.support.programs import UnavailableError, find_program
from tests.web import made_up

pytestmark = [pytest.mark.timeout(900), pytest.mark.slow]

ROOT = Path(__file__).parent.parent
LOCK = ROOT / "requirements.lock"
SITES = {"blog", "docs", "qa", "res", "weekly", "gallery"}
WITH_UV = {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "UV_PYTHON": sys.executable,
}


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace", **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """What a commit of the working tree would hold, so that an ignored file cannot help."""
    git, copy = find_program("git"), tmp_path_factory.mktemp("repository")
    if not (ROOT / ".git").exists():
        raise UnavailableError("this copy of the project is not a git checkout")
    for name in run(git, "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split(
        "\0"
    ):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for step in [["init"], ["add", "."], [*author, "commit", "--no-verify", "-m", "Copy"]]:
        run(git, *step, cwd=copy)
    return copy


@pytest.mark.parametrize(
    ("installer", "origin"), [("uv", "folder"), ("uv", "git"), ("pipx", "folder"), ("pipx", "git")]
)
def test_the_readmes_first_screen_leads_to_an_answer(installer, origin, repository, tmp_path, monkeypatch):
    block = re.search(r"```sh\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)[1]
    install, add, configure = (shlex.split(line, comments=True) for line in block.splitlines())
    assert install[:3] == ["uv", "tool", "install"]
    install = install[:3] if installer == "uv" else ["pipx", "install", "--pip-args=--no-compile"]
    install[0] = str(Path(sys.executable).with_name(installer))
    programs = tmp_path / "程序"
    places = {"UV_TOOL_DIR": "tools", "UV_TOOL_BIN_DIR": "程序", "PIPX_HOME": "tools", "PIPX_BIN_DIR": "程序"}
    for name, place in (places | {"PIPX_MAN_DIR": "man"}).items():
        monkeypatch.setenv(name, str(tmp_path / place))
    for name in ("UV_CONSTRAINT", "PIP_CONSTRAINT"):
        monkeypatch.setenv(name, str(LOCK))
    monkeypatch.setenv("UV_PYTHON", sys.executable)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    run(*install, "." if origin == "folder" else f"git+{repository.as_uri()}", cwd=repository)

    move_home(monkeypatch, tmp_path)
    with made_up.Server(made_up.build(tmp_path / "blog")) as blog:
        added = run(
            programs / add[0], *[blog.url if "://" in word else word for word in add[1:]], input="y\n"
        )
        assert "It has 6 items" in added
        run(programs / configure[0], *configure[1:])
        [entry] = json.loads(CLIENTS["claude-desktop"].file().read_text("utf-8"))["mcpServers"].values()
        assert Path(entry["command"]).is_relative_to(tmp_path / "tools")

        async def ask():
            async with Client(StdioServerParameters(**entry, cwd=tmp_path.anchor)) as client:
                return await Caller(client).until(lambda reply: reply["results"], keyword="缓存")

        assert unquote(anyio.run(ask)["results"][0]["url"]).startswith(f"{blog.url}notes/缓存策略/")
    if (installer, origin) == ("uv", "git"):  # Every kind's files are in the package.
        overview = json.loads(run(programs / add[0], "search", "--demo", "--json", cwd=tmp_path.anchor))
        assert {code for code, site in overview["sites"].items() if site["items"]} == SITES
    shutil.rmtree(tmp_path / "tools")


def test_the_demo_installs_a_copy_that_needs_no_path_file(repository, tmp_path, monkeypatch):
    clone = shutil.copytree(repository, tmp_path / "张三" / "hex-site-hub")
    monkeypatch.setenv("HUB_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setenv("PIP_NO_COMPILE", "false")  # For pip, that turns compiling off.

    assert "数据库连接池配置" in run(sys.executable, "scripts/demo.py", cwd=clone)

    assert [file.name for file in clone.glob(".venv/**/*.pth") if "hub" in file.name] == []
    (clone / "servers/docs/sitehub_docs/demo/new.md").write_text("# 新加的一页", "utf-8")
    assert "new.md" in run(sys.executable, "scripts/demo.py", "新加的一页", cwd=clone)
    shutil.rmtree(clone)


@pytest.fixture(scope="module")
def bundle(repository, tmp_path_factory):
    """Built beside a hub.toml, then validated and unpacked by the official tool."""
    folder, mcpb = tmp_path_factory.mktemp("bundle"), npm_command("mcpb")
    clone = shutil.copytree(repository, folder / "clone")
    (clone / "hub.toml").write_text("# Private")
    run(sys.executable, "scripts/bundle.py", cwd=clone, env=os.environ | WITH_UV)
    [file], unpacked = clone.glob("dist/*.mcpb"), folder / "张三 的扩展"
    run(*mcpb, "unpack", file, unpacked)
    run(*mcpb, "validate", unpacked / "manifest.json")
    assert not list(unpacked.rglob("hub.toml"))
    yield unpacked
    shutil.rmtree(folder)


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("given", "codes"),
    [
        ([], SITES),
        (["site_address"], {"website"}),
        (["settings_file"], {"docs"}),
        (["site_address", "settings_file"], {"docs", "website"}),
    ],
)
async def test_the_bundle_starts_as_its_manifest_says(bundle, tmp_path, given, codes):
    (tmp_path / "文档").mkdir()
    (tmp_path / "文档" / "a.md").write_text("# 缓存", "utf-8")
    manifest = json.loads((bundle / "manifest.json").read_text("utf-8"))
    with made_up.Server(made_up.build(tmp_path / "blog")) as blog:
        form = {
            "site_address": blog.url,
            "settings_file": str(write_config(tmp_path, {"docs": {"path": "文档"}})),
        }
        assert form.keys() == manifest["user_config"].keys()
        values = {"__dirname": str(bundle)} | {f"user_config.{key}": form[key] for key in given}
        start = json.loads(
            re.sub(
                r"\$\{(.*?)\}",
                lambda name: json.dumps(values.get(name[1], name[0]))[1:-1],
                json.dumps(manifest["server"]["mcp_config"]),
            )
        )
        start["env"] = os.environ | WITH_UV | {"HUB_DATA_DIR": str(tmp_path / "data")} | start["env"]
        async with Client(StdioServerParameters(**start, cwd=tmp_path.anchor)) as client:
            tools = (await client.list_tools()).tools
            reply = await Caller(client).until(lambda reply: "errors" not in reply, keyword="缓存")

    assert [tool.name for tool in tools] == [tool["name"] for tool in manifest["tools"]]
    assert {result["site"] for result in reply["results"]} == codes


def test_the_lock_satisfies_every_declared_dependency():
    pins = [Requirement(line) for line in LOCK.read_text().splitlines() if not line.startswith("#")]
    locked = [(canonicalize_name(pin.name), next(iter(pin.specifier)).version) for pin in pins]
    declared = []
    for path in [ROOT / "pyproject.toml", *ROOT.glob("examples/*/pyproject.toml")]:
        project = tomllib.loads(path.read_text("utf-8"))["project"]
        declared += project.get("dependencies", [])
        if path.parent == ROOT:
            declared += [line for extra in project["optional-dependencies"].values() for line in extra]
    unmet = [
        str(need)
        for need in map(Requirement, declared)
        if need.name != "hex-site-hub"
        and not any(name == canonicalize_name(need.name) and pin in need.specifier for name, pin in locked)
    ]
    assert unmet == [], "run python scripts/lock.py"


def test_the_lock_names_no_index_and_no_path():
    assert [line for line in LOCK.read_text().splitlines()[2:] if "/" in line or line.startswith("-")] == []


@pytest.mark.parametrize("script", ["demo.py", "test.py"])
def test_an_old_python_is_told_so_before_anything_is_installed(script):
    pretend = f"import runpy, sys; sys.version_info = (3, 10, 0); runpy.run_path({script!r})"
    done = subprocess.run(
        [sys.executable, "-c", pretend], cwd=ROOT / "scripts", capture_output=True, text=True
    )
    assert (done.returncode, done.stderr[:39]) == (1, "hex-site-hub needs Python 3.11 to 3.14,")
