import json

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from sitehub_core.search.query import parse_query
from sitehub_core.text.folding import fold, unfolded_offsets
from tests.support.blogs import blog_site, post
from tests.support.hub import open_hub, write_config

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

# Everyday characters make real words and fillers, which is where a segmenter could lose a run.
CHINESE = st.sampled_from("的是在怎么什数据库连接池缓存線程乾著如何了不一个用做") | st.characters(
    min_codepoint=0x4E00, max_codepoint=0x9FFF
)
TRICKY = st.sampled_from(
    ['"', "“", "”", "%", "\\", " ", "c++", ".net", "<", ">", "|", "\n", "缓存", "的", "a_b", "ß", "\0"]
)
KEYWORDS = st.text(max_size=256) | st.lists(TRICKY | st.text(max_size=3), max_size=20).map("".join)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("sites")


@pytest.fixture(scope="module")
async def hub(folder):
    """One gateway for all examples: a blog that never changes, and two sites that each example rewrites."""
    posts = [post("缓存 C++", "# 的\n\n命中率 99% 的 a_b .NET ß"), post("")]
    (folder / "weekly").mkdir()
    publish(folder, "")
    sites = {
        "blog": blog_site(folder / "blog.db", posts, refresh_s=3600),
        "res": {"path": "index.json"},
        "weekly": {"path": "weekly"},
    }
    async with open_hub(write_config(folder, sites, synonyms=[["缓存", "cache", "!"]])) as hub:
        yield hub


def publish(folder, text):
    entries = [
        {"id": "it", "name": "title", "description": text},
        {"id": "other", "name": "other", "description": "other text"},
    ]
    (folder / "index.json").write_text(json.dumps(entries), encoding="utf-8")


@st.composite
def texts_and_a_run(draw, *, count, length, run_length):
    texts = draw(st.lists(st.text(CHINESE, min_size=2, max_size=length), min_size=1, max_size=count))
    text = draw(st.sampled_from(texts))
    start = draw(st.integers(0, len(text) - 2))
    return texts, text[start : draw(st.integers(start + 2, min(len(text), start + run_length)))]


@settings(max_examples=150)
@given(case=texts_and_a_run(count=1, length=400, run_length=30))
async def test_any_run_of_a_document_finds_it(hub, folder, case):
    [text], run = case
    publish(folder, f"开头，{text}。")

    found = await hub.call("search_content", site="res", keyword=run)

    assert [(hit["id"], hit.get("partial")) for hit in found["results"]] == [("it", None)]
    assert found["sites"] == {"res": {"matches": 1}}


@settings(max_examples=60)
@given(case=texts_and_a_run(count=6, length=60, run_length=60))
async def test_any_run_of_an_entry_finds_it_and_its_link(hub, folder, case):
    texts, run = case
    entries = (f"{n}、[e{n}](https://e.example/{n})\n\n{comment}\n\n" for n, comment in enumerate(texts, 1))
    (folder / "weekly" / "1.md").write_text("---\ntitle: title\n---\n" + "".join(entries), encoding="utf-8")

    found = await hub.call("search_content", site="weekly", keyword=run)

    [hit] = found["results"]
    assert (found["sites"]["weekly"]["matches"], hit.get("partial")) == (1, None)
    assert hit["link"].endswith(hit["section"][1:])


@settings(max_examples=600)
@given(keyword=KEYWORDS)
@example(keyword="\ufdfa" * 256)
@example(keyword="池" * 256)
@example(keyword="a " * 128)
async def test_any_string_is_a_safe_keyword(hub, keyword):
    found = await hub.call("search_content", site="blog", keyword=keyword)

    assert {hit["id"] for hit in found["results"]} <= ({"1"} if keyword.strip() else {"1", "2"})
    json.dumps(found, ensure_ascii=False).encode()


# Each filler is followed by words that share its stem or its characters.
FILLERS_AND_KIN = 'do doing does be being have having can cans it its what I 的 的的 是 怎么 用 "do" "的"'


@settings(max_examples=100)
@given(words=st.lists(st.sampled_from(FILLERS_AND_KIN.split()), min_size=1, max_size=5))
@example(words=["doing", "what", "I", "do"])
async def test_a_keyword_of_fillers_and_their_kin_finds_its_own_text(hub, folder, words):
    keyword = " ".join(words)
    publish(folder, keyword)

    assert parse_query(keyword).subject
    assert await hub.ids("res", keyword) == ["it"]
    assert await hub.ids("res", "鸽子", also=[keyword]) == ["it"]


@settings(max_examples=300)
@given(content=KEYWORDS, keyword=KEYWORDS, max_len=st.integers(1, 50))
async def test_any_text_can_be_read_around_any_keyword(hub, folder, content, keyword, max_len):
    publish(folder, content)
    whole = await hub.call("get_content", site="res", item_id="it")

    page = await hub.call("get_content", site="res", item_id="it", keyword=keyword, max_len=max_len)

    assert page["content"] == whole["content"][page.get("offset", 0) :][:max_len]


@given(st.text(), st.text())
def test_folding_needs_no_context_and_maps_back(first, second):
    assert fold(first + second) == fold(first) + fold(second)
    assert len(unfolded_offsets(first)) == len(fold(first)) + 1
