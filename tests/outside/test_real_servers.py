"""The recipes in docs/sites/mcp.md, as written, on the servers that they are for."""

import json
import os
import re
import subprocess
import tomllib
from pathlib import Path

import pytest
from filelock import FileLock

from tests.outside.scripting import diagnosis
from tests.support.hub import open_hub, write_config
from tests.support.programs import UnavailableError, find_program, sibling, tools_folder

pytestmark = [pytest.mark.anyio, pytest.mark.timeout(900), pytest.mark.slow]

PAGE = (Path(__file__).parents[2] / "docs/sites/mcp.md").read_text("utf-8")
NOTE = "# 连接池调优\n\n先量再改。\n\n## 上限\n\n每个进程十个连接。\n"


@pytest.fixture(scope="module")
def installed():
    """The folder in which the page's `npm install` lines have been run, and a PATH that has their Node."""
    packages, node = re.findall(r"^npm install (\S+)$", PAGE, re.M), find_program("node")
    folder = tools_folder() / re.sub(r"[^\w.]+", "-", "-".join(["npm", *packages]))
    path = os.pathsep.join([str(node.parent), *os.get_exec_path()])
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not (folder / ".complete").exists():
            npm = sibling(node, "npm") or find_program("npm")
            command = [npm, "install", "--ignore-scripts", "--no-audit", "--prefix", folder, *packages]
            done = subprocess.run(command, env=os.environ | {"PATH": path}, capture_output=True, text=True)
            if done.returncode:
                raise UnavailableError(f"npm could not install {packages}: {done.stderr[-300:]}")
            (folder / ".complete").touch()
    return folder, path


@pytest.fixture
def recipe(installed, tmp_path, monkeypatch):
    folder, path = installed
    monkeypatch.setenv("PATH", path)

    def config(code):
        text = re.search(rf"```toml\n(\[sites\.{code}\].*?)```", PAGE, re.S)[1]
        text = text.replace("node_modules", (folder / "node_modules").as_posix())
        return write_config(tmp_path, tomllib.loads(text.replace("/home/me", tmp_path.as_posix()))["sites"])

    return config


async def test_the_memory_server_is_searched_and_read(recipe, tmp_path):
    facts = {"订单库": ["连接池上限是 40", "每晚两点备份"], "Gateway": ["Runs on a VM"]}
    lines = [
        {"type": "entity", "name": name, "entityType": "系统", "observations": seen}
        for name, seen in facts.items()
    ]
    (tmp_path / "memory.jsonl").write_text("\n".join(map(json.dumps, lines)), "utf-8")
    card = {
        "site": "memory",
        "type": "item",
        "id": "订单库",
        "title": "订单库",
        "summary": "连接池上限是 40 每晚两点备份",
        "url": None,
        "updated_at": None,
        "tags": ["系统"],
    }
    async with open_hub(recipe("memory")) as hub:
        assert await hub.call("get_content", site="memory", item_id="订单库") == card | {
            "content": "连接池上限是 40\n\n每晚两点备份",
            "total_len": 17,
        }
        assert (await hub.call("search_all", keyword="连接池", sites="memory"))["results"] == [card]
        assert await hub.ids("memory", "壁纸") == []
        assert "not found" in await hub.error("get_content", site="memory", item_id="41abc")
    status = await diagnosis(recipe("memory"), "memory")
    assert (status.state, status.warnings) == ("ready", [])


async def test_an_obsidian_vault_is_searched_and_read(recipe, tmp_path):
    (tmp_path / "vault/运维").mkdir(parents=True)
    (tmp_path / "vault/运维/连接池.md").write_text(f"---\ntags: [数据库]\n---\n{NOTE}", "utf-8")
    (tmp_path / "vault/other.md").write_text("---\ntags: [pets]\n---\nAbout a cat.", "utf-8")
    (tmp_path / "x.md").write_text("outside the vault", "utf-8")
    async with open_hub(recipe("vault")) as hub:
        assert await hub.ids("vault", "十个连接") == ["运维/连接池.md"]
        assert await hub.ids("vault", "壁纸") == []
        page = await hub.call("get_content", site="vault", item_id="运维/连接池.md", section="上限")
        for item_id in ("41abc", "../x.md"):
            assert "not found" in await hub.error("get_content", site="vault", item_id=item_id)
    assert (page["tags"], page["content"]) == (["数据库"], NOTE[NOTE.index("## 上限") :])
    status = await diagnosis(recipe("vault"), "vault")
    assert (status.state, status.warnings) == ("ready", [])
