"""`search_all` never loses the whole matches that `search_content` puts first, as many as its `limit` has room for."""

import random

import pytest

from tests.support.blogs import FILLER, blog_site, post
from tests.support.hub import open_hub, write_config

pytestmark = pytest.mark.anyio

WORDS = [
    "Redis",
    "持久化",
    "缓存",
    "集群",
    "部署",
    "Docker",
    "索引",
    "事务",
    "日志",
    "网关",
    "线程池",
    "timeout",
]
FRAMES = ["{}", "帮我找一下讲 {} 的文章", "有没有人问过 {}", "{} 怎么配置", "{} Haskell"]


def some_words(chance, most):
    return " ".join(chance.sample(WORDS, chance.randint(1, most)))


def paragraph(chance):
    return f"{FILLER * chance.choice([0, 1, 8, 40])}{some_words(chance, 3)}，第{chance.randrange(10**6)}次。"


def some_posts(chance, count):
    return [
        post(
            chance.choice([some_words(chance, 3), "随笔"]),
            "\n\n".join(paragraph(chance) for _ in range(chance.randint(0, 4))),
            updated_at=f"20{chance.randint(15, 24)}-01-01",
            tags=chance.choice(["笔记", "杂谈"]),
        )
        for _ in range(count)
    ]


def some_sites(chance, folder):
    (folder / "weekly").mkdir()
    for number in range(1, 13):
        entries = (
            f"{n}、[{some_words(chance, 2)}](https://e.example/{number}/{n})\n\n{paragraph(chance)}\n\n"
            for n in range(1, 5)
        )
        (folder / f"weekly/2020-{number:02}-01.md").write_text(f"# 周刊\n\n{''.join(entries)}", "utf-8")
    return {
        "big": blog_site(folder / "big.db", some_posts(chance, 120), refresh_s=3600),
        "small": blog_site(folder / "small.db", some_posts(chance, 4), refresh_s=3600),
        "live": blog_site(folder / "live.db", some_posts(chance, 20), index=False),
        "weekly": {"path": "weekly", "refresh_s": 3600},
    }


def some_search(chance):
    options = [{"also": some_words(chance, 2)}, {"sort": "newest"}, {"sort": "oldest"}, {"until": "2020"}]
    options += [{"tag": "笔记"}, {}, {}, {}]
    return {"keyword": chance.choice(FRAMES).format(some_words(chance, 4)), **chance.choice(options)}


@pytest.mark.parametrize("seed", range(3))
async def test_search_all_has_each_sites_first_whole_matches(tmp_path, seed):
    chance, compared = random.Random(seed), 0
    sites = some_sites(chance, tmp_path)
    async with open_hub(write_config(tmp_path, sites)) as hub:
        for search in (some_search(chance) for _ in range(30)):
            limit = chance.choice([1, 3, 10])
            reply = await hub.call("search_all", limit=limit, **search)
            for code in sites:
                alone = await hub.call("search_content", site=code, limit=20, **search)
                expected = [hit for hit in alone["results"] if not hit.get("partial")][:limit]
                if "also" in search:
                    # The keyword's own best may take the place of what another wording found.
                    expected = expected[:1]
                shown = [hit["id"] for hit in reply["results"] if hit["site"] == code]
                assert {hit["id"] for hit in expected} <= set(shown), search
                assert len(shown) <= limit
                compared += len(expected)

    assert compared > 60
