"""Another hub's gateway as a site, and loops between hubs."""

import shutil
from contextlib import ExitStack

import pytest

from tests.outside.scripting import diagnosis
from tests.support.daemon import free_port
from tests.support.http import HttpServer, open_http
from tests.support.hub import COMMAND, open_hub, write_config
from tests.support.processes import descendants, wait_for_end

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

LOOP = (
    "a loop between hubs: the call came back to a hub that it had passed; "
    'remove a kind = "mcp" site from the circle'
)
LONG = (
    "# 连接池手册\n\n" + "".join(f"## 第 {n} 节\n\n{'连接池的细节。' * 300}\n\n" for n in range(20)) + "完。"
)
KEY = "key-of-the-other-hub"
PLAIN = {
    "search": {"tool": "search_content", "keyword": "keyword", "limit": "limit", "items": "results"},
    "get": {"tool": "get_content", "item_id": "item_id", "content": "content"},
}
PLAIN_DOCS = {name: tool | {"arguments": {"site": "docs"}} for name, tool in PLAIN.items()}
PLAIN_ALL = {"search": PLAIN["search"] | {"tool": "search_all"}}


def pages(folder, **texts):
    folder.mkdir(parents=True)
    for name, text in texts.items():
        (folder / f"{name}.md").write_text(text, "utf-8")
    return {"kind": "docs", "path": str(folder)}


@pytest.fixture(scope="module")
def other_hub(tmp_path_factory):
    folder = tmp_path_factory.mktemp("other")
    sites = {
        "docs": pages(folder / "docs", a=LONG),
        "wiki": pages(folder / "wiki", a="# 值班\n\n连接池满了就告警。"),
        "gone": {"kind": "docs", "path": "absent"},
    }
    with HttpServer("serve", "--config", write_config(folder, sites), env={"HUB_API_KEYS": KEY}) as server:
        yield server


def federating(folder, server, **table):
    return write_config(folder, {"team": {"kind": "mcp", "url": server.url, "token": KEY, **table}})


async def whole_text(hub, item_id):
    text, offset = "", 0
    while offset is not None:
        page = await hub.call("get_content", site="team", item_id=item_id, offset=offset, max_len=15000)
        text, offset = text + page["content"], page.get("next_offset")
    return text


async def test_a_plain_mapping_reads_one_of_its_sites_whole(other_hub, tmp_path):
    headers = {"Authorization": f"Bearer {KEY}"}
    async with open_hub(federating(tmp_path, other_hub, token="", headers=headers, **PLAIN_DOCS)) as hub:
        assert await hub.ids("team", "连接池") == ["a.md"]
        assert await whole_text(hub, "a.md") == LONG
        assert "not found" in await hub.error("get_content", site="team", item_id="../x.md")


async def test_the_short_way_covers_all_of_its_sites(other_hub, tmp_path):
    async with open_http(other_hub.url, KEY) as direct:
        theirs = await direct.call("search_all", keyword="连接池")
    async with open_hub(federating(tmp_path, other_hub, hub=True)) as hub:
        ours = await hub.call("search_content", site="team", keyword="连接池")
        assert await hub.ids("team", "连接池", offset=1) == ["wiki/a.md"]
        assert (await hub.call("search_content", site="team"))["sites"]["team"]["items"] == 2
        assert await whole_text(hub, "docs/a.md") == LONG
        section = await hub.call("get_content", site="team", item_id="docs/a.md", section="第 19 节")
        page = await hub.call("get_content", site="team", item_id="wiki/a.md", image=True)
        assert "gives only text" in page["hint"]
        for item_id in ("a.md", "docs/b.md", "nowhere/a.md"):
            assert "not found" in await hub.error("get_content", site="team", item_id=item_id)
        assert await hub.ids("team", "连接池", tag="nobody's") == []
    assert ours == {
        "results": [hit | {"site": "team", "id": f"{hit['site']}/a.md"} for hit in theirs["results"]],
        "sites": {"team": {"matches": 2}},
        "errors": [{"site": "team", "error": f"gone: {theirs['errors'][0]['error']}"}],
    }
    assert section["content"] == LONG[LONG.index("## 第 19 节") :]


async def test_several_items_and_long_addresses_are_no_fault_of_the_other_hub(other_hub, tmp_path, caplog):
    addresses = [f"https://a.example/{n}/{'x' * 500}" for n in range(45)]
    async with open_hub(federating(tmp_path, other_hub, hub=True)) as hub:
        read = await hub.call("get_content", site="team", item_id="docs/a.md|wiki/a.md")
        found = await hub.call("search_content", site="team", keyword=addresses)

    assert [item["id"] for item in read["items"]] == ["docs/a.md", "wiki/a.md"]
    assert list(found["addresses"]) == addresses
    assert "site is down" not in caplog.text


async def test_the_diagnosis_passes_on_its_size_and_its_troubles(other_hub, tmp_path):
    status = await diagnosis(federating(tmp_path, other_hub, hub=True), "team")
    assert (status.state, status.items, [text[:5] for text in status.warnings]) == ("ready", 2, ["gone:"])
    refused = await diagnosis(federating(tmp_path, other_hub, hub=True, token="wrong"), "team")
    assert refused.state == "down" and "check its token" in refused.error


async def test_two_hubs_that_name_each_other_answer_once_each_and_report_the_loop(tmp_path):
    ports = [free_port(), free_port()]
    with ExitStack() as stack:
        for port, other, mapping in zip(ports, reversed(ports), ({"hub": True}, PLAIN_ALL), strict=True):
            folder = tmp_path / str(port)
            peer = {"kind": "mcp", "url": f"http://127.0.0.1:{other}/mcp", "in_search_all": True, **mapping}
            config = write_config(folder, {"docs": pages(folder / "docs", a="# 连接池"), "peer": peer})
            stack.enter_context(HttpServer("serve", "--config", config, port=port))
        replies = []
        for port in ports:
            async with open_http(f"http://127.0.0.1:{port}/mcp") as hub:
                replies.append(await hub.call("search_all", keyword="连接池"))
    for reply in replies:
        assert sorted(result["site"] for result in reply["results"]) == ["docs", "peer"]
        [notice] = reply["errors"]
        assert notice["site"] == "peer" and notice["error"].endswith(LOOP)


# `env -i` stands for a wrapper, such as ssh, that passes no variables on.
@pytest.mark.parametrize("wrapper", [[], ["env", "-i"]], ids=["direct", "wrapped"])
@pytest.mark.parametrize("circle", [1, 2])
async def test_a_loop_of_commands_ends_after_one_round(tmp_path, wrapper, circle):
    if wrapper and not shutil.which("env"):
        pytest.skip("there is no env program")
    folders = [tmp_path / str(number) for number in range(circle)]
    for folder, following in zip(folders, [*folders[1:], folders[0]], strict=True):
        folder.mkdir()
        command = [*wrapper, *COMMAND, "serve", "--config", str(following / "hub.toml")]
        write_config(
            folder,
            {
                "next": {
                    "kind": "mcp",
                    "command": command,
                    "hub": True,
                    "in_search_all": True,
                    "timeout_s": 90,
                }
            },
        )
    async with open_hub(folders[0] / "hub.toml") as hub:
        for _ in range(2):
            assert (await hub.error("search_content", site="next", keyword="连接池")).endswith(LOOP)
        started = [child for folder in folders for child in descendants(str(folder / "hub.toml"))]
    assert len(started) == circle
    wait_for_end(started)


async def test_another_hub_filters_counts_and_checks_addresses(tmp_path):
    (tmp_path / "other").mkdir()
    sites = {
        "docs": pages(
            tmp_path / "other/docs", a="---\ndate: 2020-01-01\n---\n# 连接池\n\nhttps://a.example/1"
        ),
        "wiki": pages(tmp_path / "other/wiki", a="---\ndate: 2020-02-01\n---\n# 连接池告警"),
    }
    command = [*COMMAND, "serve", "--config", str(write_config(tmp_path / "other", sites))]
    team = {"kind": "mcp", "hub": True, "command": command, "in_search_all": True}
    async with open_hub(write_config(tmp_path, {"team": team})) as hub:
        counted = await hub.call("search_all", keyword="连接池", count_by="year")
        used = await hub.call("search_all", keyword="https://a.example/2 https://a.example/1")
        contents = await hub.call("get_content", site="team", item_id="docs//")
        assert await hub.ids("team", "连接池", without="告警") == ["docs/a.md"]
        assert "another hub" in await hub.error("search_content", site="team", like="连接池告警")
        assert "none is searched by default" in await hub.error("search_all", state="solved")

    assert counted["sites"] == {"team": {"matches": 2, "counts": {"2020": 2}}}
    assert used["addresses"] == {"https://a.example/2": [], "https://a.example/1": ["team:docs/a.md"]}
    assert "连接池 (`a.md`)" in contents["content"]


async def test_an_address_with_a_bar_reaches_another_hub_whole(tmp_path):
    fonts = "https://fonts.example/css?family=A|B"
    (tmp_path / "other").mkdir()
    sites = {"docs": pages(tmp_path / "other/docs", a=f"# 字体\n\n见 {fonts} 。")}
    command = [*COMMAND, "serve", "--config", str(write_config(tmp_path / "other", sites))]
    team = {"kind": "mcp", "hub": True, "command": command}
    async with open_hub(write_config(tmp_path, {"team": team})) as hub:
        reply = await hub.call("search_content", site="team", keyword=f"https://c.example/ {fonts}")

    assert reply["addresses"] == {"https://c.example/": [], fonts: ["team:docs/a.md"]}
