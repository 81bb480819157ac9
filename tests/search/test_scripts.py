"""Traditional and simplified Chinese find each other, also where they differ only in some words."""

import pytest

from sitehub_core.search import vocabulary
from sitehub_core.text.folding import fold
from tests.support.blogs import FILLER, hub_of, post

pytestmark = pytest.mark.anyio

SIMPLIFIED = ["回复", "借助", "坐标", "想象", "昵称", "复苏", "仿佛", "项链", "卫星", "叙述", "家具", "沉默"]
TRADITIONAL = ["回覆", "藉助", "座標", "想像", "暱稱", "復甦", "彷彿", "項鍊", "衞星", "敍述", "傢俱", "沈默"]
CHANGED_BY_FOLDING = ["覆盖", "著名", "乾隆", "对象", "座位", "沈阳", "锻炼", "俱乐部", "甚至"]


def posts_with(words):
    return [post("笔记", f"{word}。{FILLER}") for word in words]


@pytest.mark.parametrize(("written", "typed"), [(TRADITIONAL, SIMPLIFIED), (SIMPLIFIED, TRADITIONAL)])
async def test_a_word_finds_its_form_in_the_other_script(tmp_path, written, typed):
    async with hub_of(tmp_path, {"blog": posts_with(written)}) as hub:
        for number, word in enumerate(typed, 1):
            reply = await hub.call("search_all", keyword=word)

            found = [(hit["id"], hit.get("partial")) for hit in reply["results"]]
            assert (word, found, reply.get("corrected")) == (word, [(str(number), None)], None)


async def test_a_word_that_folding_changes_is_still_cut_as_one_word(tmp_path):
    async with hub_of(tmp_path, {"blog": [post("鸽子", FILLER)]}) as hub:
        for word in CHANGED_BY_FOLDING:
            [hit] = (await hub.call("search_all", keyword=f"鸽子的{word}是什么"))["results"]

            assert hit["missing"] == [word]


async def test_a_site_with_no_index_is_asked_for_the_word_as_it_is_written(tmp_path):
    posts = posts_with([*CHANGED_BY_FOLDING, "回覆"])
    async with hub_of(tmp_path, {"blog": posts}, site_settings={"index": False}) as hub:
        for number, word in enumerate([*CHANGED_BY_FOLDING, "回复"], 1):
            assert (word, await hub.ids("blog", word)) == (word, [str(number)])


async def test_a_correction_is_spelled_as_the_site_spells_it(tmp_path):
    corrections = {"duixiang": "对象", "fugai": "覆盖", "zhuming": "著名"}
    async with hub_of(tmp_path, {"blog": posts_with(["对象", "覆盖", "著名"])}) as hub:
        for typo, word in corrections.items():
            assert (await hub.call("search_all", keyword=typo))["corrected"] == {typo: word}


def test_the_lists_of_stop_words_are_folded():
    lists = [words for name, words in vars(vocabulary).items() if name.isupper()]

    assert [word for words in lists for word in words if fold(word) != word] == []
