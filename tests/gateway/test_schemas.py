"""To accept a change to a schema, run this with UPDATE_SNAPSHOTS=1 and review the difference."""

import json
import os
import re
from pathlib import Path

import pytest

from tests.support.hub import open_stdio

pytestmark = pytest.mark.anyio

SNAPSHOTS = Path(__file__).with_name("snapshots")


@pytest.mark.parametrize(("name", "command"), [("gateway", ["serve"]), ("site", ["site", "blog"])])
async def test_tools_and_instructions_are_the_committed_ones(tmp_path, name, command):
    async with open_stdio(*command, "--demo", env={"HUB_DATA_DIR": str(tmp_path)}) as caller:
        tools = (await caller.client.list_tools()).tools
        offered = {
            "name": caller.client.server_info.name,
            "instructions": caller.client.instructions,
            "tools": [tool.model_dump(mode="json", by_alias=True, exclude_none=True) for tool in tools],
        }
    snapshot = SNAPSHOTS / f"{name}.json"
    if os.environ.get("UPDATE_SNAPSHOTS"):
        snapshot.write_text(json.dumps(offered, ensure_ascii=False, indent=2) + "\n", encoding="utf-8")

    assert offered == json.loads(snapshot.read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    ("name", "tools"),
    [
        ("gateway", ["search_content", "search_all", "get_content"]),
        ("site", ["search_content", "get_content"]),
    ],
)
def test_the_committed_schemas_suit_every_client(name, tools):
    offered = json.loads((SNAPSHOTS / f"{name}.json").read_text(encoding="utf-8"))["tools"]

    assert [tool["name"] for tool in offered] == tools
    assert len(json.dumps(offered, ensure_ascii=False)) <= 5200
    for tool in offered:
        assert (tool["annotations"]["readOnlyHint"], tool["inputSchema"]["type"]) == (True, "object")
        assert "outputSchema" not in tool
        for schema in tool["inputSchema"]["properties"].values():
            assert schema["type"] in ("string", "integer", "boolean")
            assert schema.keys() <= {"type", "description", "default", "enum"}
            assert all(member and isinstance(member, str) for member in schema.get("enum", ()))


def test_search_all_teaches_other_wordings_by_an_example():
    tools = json.loads((SNAPSHOTS / "gateway.json").read_text(encoding="utf-8"))["tools"]

    assert re.search(r'keyword="[^"]+", also="[^"]+\|[^"]+"', tools[1]["description"])
