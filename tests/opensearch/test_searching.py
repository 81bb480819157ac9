import pytest

from sitehub_core.content.placeholders import PLACEHOLDER
from sitehub_gateway.testing.driver import CODE, open_gateway
from tests.opensearch.forum import FIELDS, MAPPING, SECRET, THREADS, filled, ids, table, thread
from tests.support.hub import open_hub, write_config

pytestmark = pytest.mark.slow


def test_an_item_is_made_of_the_named_fields_alone(forum, serve):
    site = serve(forum)
    first = site.read("1")
    assert {key: first[key] for key in ("type", "title", "url", "updated_at", "published_at", "tags")} == {
        "type": "document",
        "title": "缓存策略怎么选",
        "url": "https://forum.example.com/t/1.html",
        "updated_at": "2024-06-02T04:00:00+08:00",
        "published_at": "2020-01-05T08:00:00+08:00",
        "tags": ["Redis", "性能"],
    }
    assert "[连接池](https://forum.example.com/t/2)" in first["content"]
    assert SECRET not in str(first)
    assert (
        site.read("2")["content"] == f"连接池的**大小**与缓存无关。{PLACEHOLDER}\n\nTwo studies of pooling."
    )


def test_the_filter_holds_for_searches_reads_counts_and_tags(forum, serve):
    site = serve(forum)
    overview, private = site.search(), THREADS["9"]["link"]
    assert (overview["sites"][CODE]["items"], overview["sites"][CODE]["tags"]) == (4, ["性能", "Redis"])
    assert SECRET not in str(overview)
    for arguments in ({"keyword": SECRET}, {"tag": SECRET}, {"keyword": private}, {"since": "2025"}):
        reply = site.search(**arguments)
        assert (ids(reply), reply["sites"][CODE]["matches"]) == ([], 0)
    for item_id in ("9", f"{forum.name}/9", private):
        assert "not found" in site.refusal("get_content", site=CODE, item_id=item_id)
    assert serve(forum, filter=[]).read("9")["id"] == "9"


def test_with_no_filter_an_index_that_has_a_flag_waits_for_one(opensearch, forum, tmp_path):
    def unfiltered(index):
        return {key: value for key, value in table(index).items() if key != "filter"}

    with open_gateway(unfiltered(forum), tmp_path) as site:
        refusals = [
            site.refusal("search_content", site=CODE),
            site.refusal("get_content", site=CODE, item_id="9"),
        ]
    assert all("`visibility` may decide" in refusal and "`filter`" in refusal for refusal in refusals)
    mapping = {name: MAPPING[name] for name in FIELDS.values()}
    plain = filled(opensearch, {"1": {"subject": "缓存", "views": 3, "published": "2024-03-05"}}, mapping)
    with open_gateway(unfiltered(plain), tmp_path) as site:
        assert ids(site.search()) == ["1"]


def test_an_id_cannot_name_an_index_outside_the_settings(opensearch, forum, serve):
    other = filled(opensearch, {"77": thread("别处")})
    assert "not found" in serve(forum).refusal("get_content", site=CODE, item_id=f"{other.name}/77")


def test_query_syntax_in_a_keyword_or_a_tag_is_text(forum, serve):
    site = serve(forum)
    assert ids(site.search("subject:* OR visibility:staff")) == ["4"]
    for text in ("Red*", "/Red.+/", "labels:*", '"}},{"match_all":{}}', "{{query}}"):
        assert ids(site.search(text)) == ids(site.search(tag=text)) == []


def test_words_are_found_in_other_forms_and_in_tags(forum, serve):
    site = serve(forum)
    expected = {"study": ["2"], "pools": ["2"], "备份": ["3"], "連接池": ["2", "1"], "redis": ["1"]}
    assert {keyword: ids(site.search(keyword)) for keyword in expected} == expected
    assert ids(site.search("缓存", tag="REDIS")) == ["1"]
    assert set(ids(site.search("淘汰", also="备份|pooling"))) == {"1", "2", "3"}
    [partial] = site.search("淘汰顺序 火山")["results"]
    assert (partial["id"], partial["missing"]) == ("1", ["火山"])


def test_the_one_item_with_every_word_leads_hundreds_with_one(opensearch, serve):
    crowd = {f"{word}{n}": thread(f"{word} {word}", word) for word in ("苹果", "香蕉") for n in range(200)}
    site = serve(filled(opensearch, crowd | {"both": thread("杂记", "今天无事。" * 200 + "苹果，香蕉")}))
    reply = site.search("苹果 香蕉", limit=20)
    assert [each["id"] for each in reply["results"] if not each.get("partial")] == ["both"]
    assert site.search("苹果")["sites"][CODE]["matches"] == 201
    pages = [ids(site.search("苹果", limit=20, offset=offset)) for offset in range(0, 100, 20)]
    assert len({item_id for page in pages for item_id in page}) == 100


def test_a_title_of_common_words_is_not_lost_in_the_crowd(opensearch, serve):
    crowd = {f"a{n}": thread("火山", "火山，火山，苹果，香蕉") for n in range(100)}
    crowd |= {f"b{n}": thread("苹果 香蕉") for n in range(900)}
    site = serve(filled(opensearch, crowd | {"titled": thread("苹果 火山 香蕉", "无事")}))
    assert ids(site.search("苹果 火山 香蕉"))[0] == ids(site.search("香蕉 苹果 火山"))[0] == "titled"


def test_one_date_stands_in_for_the_other(forum, serve):
    site = serve(forum)
    assert ids(site.search()) == ["1", "2", "3", "4"]
    assert ids(site.search(sort="oldest")) == ["1", "3", "2", "4"]
    assert ids(site.search(sort="oldest", offset=1, limit=1)) == ["3"]
    assert (
        ids(site.search("连接池", sort="oldest")) == ids(site.search("连接池", sort="newest")) == ["1", "2"]
    )
    assert ids(site.search(since="2022")) == ["1", "2", "3"]
    assert ids(site.search(since="2022", until="2024")) == ["2", "3"]
    assert ids(site.search("缓存", until="2020-01-05")) == ["1"]
    assert ids(site.search("缓存", until="2020-01-04")) == ids(site.search(until="1960")) == []


@pytest.mark.parametrize(
    ("field", "early", "late"),
    [
        ({"type": "long"}, 1_600_000_000, 1_700_000_000),
        ({"type": "long"}, 1_600_000_000_000, 1_700_000_000_000),
        ({"type": "date", "format": "epoch_second"}, 1_600_000_000, 1_700_000_000),
        ({"type": "date", "format": "HH'h' dd.MM.yy"}, "12h 13.09.20", "22h 14.11.23"),
        ({"type": "date_nanos"}, "2020-09-13", "2023-11-15"),
    ],
)
def test_dates_may_be_kept_in_any_form(opensearch, serve, field, early, late):
    documents = {"early": thread("甲", edited=early), "late": thread("乙", edited=late), "none": thread("丙")}
    site = serve(filled(opensearch, documents, MAPPING | {"edited": field}))
    days = [each["updated_at"] and each["updated_at"][:10] for each in site.search()["results"]]
    assert days == ["2023-11-15", "2020-09-13", None]
    assert (ids(site.search(since="2023-11-15")), ids(site.search(until="2023-11-14"))) == (
        ["late"],
        ["early"],
    )
    assert ids(site.search(since="2999")) == []
    assert ids(site.search(until="2999")) == ["late", "early"]


@pytest.mark.parametrize("link", [{"type": "keyword"}, {"type": "text"}])
def test_an_address_finds_its_item_and_then_those_that_link_to_it(opensearch, serve, link):
    site = serve(filled(opensearch, mapping=MAPPING | {"link": link}))
    expected = {
        "http://www.forum.example.com/t/1/?utm_source=x": ["1", "3"],
        "forum.example.com/t/连接池": ["2"],
        "https://forum.example.com/view.php?mod=thread&tid=3": ["3"],
        "https://other.example/a/b.html": ["3"],
        "https://forum.example.com/t/404": [],
    }
    assert {address: ids(site.search(address)) for address in expected} == expected
    page = site.read("https://forum.example.com/t/1#淘汰")
    assert (page["id"], page["section"]) == ("1", "淘汰")


@pytest.mark.parametrize(("url", "stored"), [("link", "41"), ("link", "/t/41"), ("_id", None)])
def test_a_path_is_put_under_the_base_url(opensearch, serve, url, stored):
    index = filled(opensearch, {"41": thread("甲", "乙", link=stored)})
    site = serve(index, fields=FIELDS | {"url": url}, base_url="https://forum.example.com/t/")
    assert site.read("https://forum.example.com/t/41")["url"] == "https://forum.example.com/t/41"


def test_an_index_with_no_mapping_of_its_own_and_odd_documents_is_served(opensearch, serve):
    documents = {
        "a/b": {
            "post": {"name": "缓存", "text": ["一段", "二段"]},
            "labels": [{"name": "Big Data"}, {"name": "第七"}],
        },
        "flat": {"post.name": 2024, "post.text": "缓存\r\n\0"},
        "empty": {"post": None},
    }
    fields = {"title": "post.name", "content": "post.text", "tags": "labels.name", "updated_at": "absent"}
    site = serve(filled(opensearch, documents, {}), fields=fields, filter=[])
    assert ids(site.search("缓存")) == ["a/b", "flat"]
    assert (ids(site.search(tag="big data")), ids(site.search(tag="big"))) == (["a/b"], [])
    assert (site.read("a/b")["content"], site.read("a/b")["tags"]) == ("一段\n\n二段", ["Big Data", "第七"])
    assert set(ids(site.search())) == set(documents)


def test_two_indices_may_use_the_same_id(opensearch, serve):
    first = filled(opensearch, {"1": thread("缓存", "甲"), "2": thread("备份", "丙")})
    second = filled(opensearch, {"1": thread("缓存", "乙")})
    site = serve(first, indices=[first.name, second.name])
    assert {item_id: site.read(item_id)["content"] for item_id in ids(site.search("缓存"))} == {
        f"{first.name}/1": "甲",
        f"{second.name}/1": "乙",
    }
    assert site.read("2")["content"] == "丙"
    assert "not found" in site.refusal("get_content", site=CODE, item_id="1")


def test_a_change_shows_at_once_and_no_copy_is_kept(opensearch, serve, tmp_path):
    index = filled(opensearch)
    site = serve(index)
    assert ids(site.search("缓存")) == ["1", "2"]
    index.put({"1": THREADS["1"] | {"visibility": "staff"}, "5": thread("新的缓存")})
    index.delete("2")
    assert ids(site.search("缓存")) == ["5"]
    assert "not found" in site.refusal("get_content", site=CODE, item_id="1")
    assert [file for file in tmp_path.rglob("*") if file.is_file()] == []


@pytest.mark.anyio
async def test_results_are_ranked_with_another_sites(forum, tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/a.md").write_text("# 缓存\n\n缓存的用法。", encoding="utf-8")
    config = write_config(tmp_path, {"forum": table(forum), "docs": {"path": "docs"}})
    async with open_hub(config) as hub:
        reply = await hub.until(lambda reply: "errors" not in reply, keyword="缓存")
    assert (set(ids(reply)[:2]), ids(reply)[2:]) == ({"1", "a.md"}, ["2"])


def test_sets_of_items_are_counted_filtered_and_listed(forum, serve):
    site = serve(forum)
    counted = site.search("连接池", count_by="year")["sites"][CODE]
    assert counted["matches"] == sum(counted["counts"].values()) == 2
    assert ids(site.search("连接池", without="pooling")) == ["1"]
    assert site.read("/")["summary"] == "4 items"
    assert site.search("https://forum.example.com/t/1 https://none.example/")["addresses"] == {
        "https://forum.example.com/t/1": [
            f"{CODE}:{item_id}" for item_id in ids(site.search("forum.example.com/t/1"))
        ],
        "https://none.example/": [],
    }
    assert "no index" in site.refusal("search_content", site=CODE, like="连接池的大小")
