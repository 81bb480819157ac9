import json

import pytest

from tests.drafts.stand_in import REPO, TOKEN, StandIn
from tests.support.hub import open_drafts, write_config

ARGUMENTS = {
    "title": "缓存的代价",
    "intro": "本期聊缓存。",
    "items": [{"title": "缓存击穿", "link": "https://example.com/a", "comment": "一次复盘。"}],
}
POST = {"title": "连接池", "content": "连接池不是越大越好。"}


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
def pages(tmp_path):
    """The table of a small site of Markdown, for which posts can be drafted."""
    folder = tmp_path / "pages"
    folder.mkdir()
    (folder / "pool.md").write_text("# 连接池\n\n连接池不是越大越好。", encoding="utf-8")
    return {"kind": "docs", "path": folder, "base_url": "https://docs.example.com/"}


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


async def call_once(config, tool, **arguments):
    """Calls a tool on a drafts server of its own, as a new process would. Gives the reply, or an error's text."""
    async with open_drafts(config) as drafts:
        result = await drafts.client.call_tool(tool, arguments)
    return result.content[0].text if result.is_error else json.loads(result.content[0].text)


@pytest.fixture
def create(github, archive, tmp_path):
    """Drafts an issue for GitHub's stand-in. Gives the reply, or an error's text."""

    async def call(settings=None, **arguments):
        drafts = {"repo": REPO, "token": TOKEN, "api_url": github.url} | (settings or {})
        config = write_config(tmp_path, {"weekly": {"path": archive, "drafts": drafts}})
        return await call_once(config, "create_weekly_draft", **ARGUMENTS | arguments)

    return call


@pytest.fixture
def configure(drafts, pages, tmp_path):
    """Writes the settings of a blog. Its `drafts` table is the test module's fixture of that name, with changes."""
    return lambda **settings: write_config(tmp_path, {"blog": pages | {"drafts": drafts | settings}})


@pytest.fixture
def create_post(configure):
    """Drafts a post for that blog. Gives the reply, or an error's text."""

    async def call(settings=None, **arguments):
        return await call_once(configure(**settings or {}), "create_post_draft", **POST | arguments)

    return call
