import json

import pytest
from fastmcp import Client

from sitehub_core.serving.tools import ToolServer
from sitehub_weekly import WeeklySource
from tests.drafts.stand_in import REPO, TOKEN, StandIn

ARGUMENTS = {
    "title": "缓存的代价",
    "intro": "本期聊缓存。",
    "items": [{"title": "缓存击穿", "link": "https://example.com/a", "comment": "一次复盘。"}],
}


@pytest.fixture
def github():
    with StandIn() as stand_in:
        yield stand_in


@pytest.fixture
def archive(tmp_path):
    folder = tmp_path / "weekly"
    folder.mkdir()
    for number in (9, 41):
        (folder / f"{number}.md").write_text(f"# 小报#{number}：旧闻\n\n正文", encoding="utf-8")
    return folder


@pytest.fixture
def create(github, archive):
    """Calls the tool on a server of its own, as a new process would. Gives the reply, or an error's text."""

    async def call(settings=None, **arguments):
        drafts = {"repo": REPO, "token": TOKEN, "api_url": github.url} | (settings or {})
        server = ToolServer("weekly", "")
        WeeklySource(WeeklySource.settings_class(path=archive, drafts=drafts)).add_own_tools(server)
        async with Client(server) as client:
            result = await client.call_tool(
                "create_weekly_draft", ARGUMENTS | arguments, raise_on_error=False
            )
        return result.content[0].text if result.is_error else json.loads(result.content[0].text)

    return call
