"""Which files of a newsletter's folder are issues, and which number comes next."""

import pytest

from tests.drafts.conftest import ARGUMENTS, call_once
from tests.support.hub import open_hub, write_config

pytestmark = pytest.mark.anyio

ISSUES = {"40.md": "# 小报#40：旧闻", "41.md": "# 小报#41：旧闻"}
DRAFT = "---\ndraft: true\n---\n"


async def numbers(hub):
    reply = await hub.call("search_content", site="weekly", keyword="", limit=20)
    return {hit["id"]: hit.get("issue") for hit in reply["results"]}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {"404.md": "# 找不到", "top-100.md": "# 精选", "996.md": "谈加班"},
            {"top-100.md": None, "996.md": None},
        ),
        ({"README.md": "# 小报\n\n## 第 41 期\n\n[旧闻](41.md)"}, {}),
        ({"2024/index.md": "# 往期\n\n目录", "2024/39.md": "正文"}, {"2024/39.md": 39}),
        ({"42/index.md": "正文", "42/notes.md": "附录"}, {"42/index.md": 42, "42/notes.md": None}),
        ({"cache/README.md": "# 缓存"}, {"cache/README.md": None}),
        ({"403.md": "正文", "404.md": "正文"}, {"403.md": 403, "404.md": 404}),
        ({"index.md": "---\nissue: 3\n---\n正文"}, {"index.md": 3}),
        ({"README.md": "".join(f"- [文章](https://a.example/{n})\n" for n in "abc")}, {"README.md": None}),
        (
            {"2024-03-05/index.md": "正文", "2024-03-05/notes.md": "附录"},
            {"2024-03-05/index.md": None, "2024-03-05/notes.md": None},
        ),
        ({"issue-404.md": "正文"}, {"issue-404.md": 404}),
    ],
)
async def test_stray_files_are_not_issues(tmp_path, weekly, files, expected):
    weekly.write(ISSUES | files)
    async with open_hub(write_config(tmp_path, {"weekly": {"path": weekly.root}})) as hub:
        assert await numbers(hub) == {"40.md": 40, "41.md": 41} | expected


@pytest.mark.parametrize(
    "expected",
    [
        {"101.md": 101, "120.md": 120},
        {"fe-12.md": 12},
        {"2024-03-05-128.md": 128, "about.md": None},
        {"fe-11.md": 11, "fe-12.md": 12, "fe-90.md": 90},
        {"2024-03-05.md": None, "2024-03-12.md": None, "top-100.md": None},
    ],
)
async def test_a_name_needs_no_neighbour(tmp_path, weekly, expected):
    weekly.write(dict.fromkeys([*expected, "README.md"], "正文"))
    async with open_hub(write_config(tmp_path, {"weekly": {"path": weekly.root}})) as hub:
        assert await numbers(hub) == expected


async def test_a_name_gives_a_number_once_it_is_one_of_a_series(tmp_path, weekly):
    weekly.write(ISSUES | {"fe-7.md": "正文"})
    async with open_hub(write_config(tmp_path, {"weekly": {"path": weekly.root}})) as hub:
        assert (await numbers(hub))["fe-7.md"] is None
        weekly.write({"fe-8-缓存.md": "正文"})
        assert (await numbers(hub))["fe-7.md"] == 7


@pytest.mark.parametrize(
    ("files", "number"),
    [
        ({"404.md": "# 找不到", "top-100.md": "# 精选", "README.md": "# 小报：已出 99 期"}, 42),
        ({"42.md": f"{DRAFT}# 机密#42：未完"}, 43),
        ({"next.md": f"{DRAFT}# 第 43 期"}, 44),
        ({"42.md": DRAFT}, 43),
        ({"top-100.md": f"{DRAFT}未完"}, 42),
    ],
)
async def test_the_next_number_follows_issues_and_drafts_only(tmp_path, weekly, files, number):
    weekly.write(ISSUES | files)
    config = write_config(tmp_path, {"weekly": {"path": weekly.root}})
    reply = await call_once(config, "create_weekly_draft", **ARGUMENTS, preview=True)
    assert (reply["issue"], f"小报#{number}：" in reply["markdown"]) == (number, True)
