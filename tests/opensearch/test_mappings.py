"""Mappings that real clusters have: two analysers on one field, `ignore_above`, and `nested` fields."""

import json
from urllib.parse import quote

import pytest

from sitehub_gateway.testing.driver import CODE
from tests.opensearch.forum import FIELDS, MAPPING, SECRET, filled, ids, table, thread
from tests.support.hub import run_command, write_config

pytestmark = pytest.mark.slow

# The IK plugin is not packaged. Like `ik_max_word`, `cjk` and `one_to_three` give overlapping tokens a position
# each. Like `ik_smart`, `separate_pairs` gives only some of those tokens.
ANALYSIS = {
    "tokenizer": {
        "separate_pairs": {"type": "pattern", "pattern": r"\p{IsHan}{2}|\w+", "group": 0},
        "one_to_three": {"type": "ngram", "min_gram": 1, "max_gram": 3, "token_chars": ["letter"]},
    },
    "analyzer": {
        "separate_pairs": {"tokenizer": "separate_pairs"},
        "one_to_three": {"tokenizer": "one_to_three"},
    },
}
DYNAMIC_STRING = {"type": "text", "fields": {"keyword": {"type": "keyword", "ignore_above": 256}}}
LONG_ADDRESS = "https://forum.example.com/t/" + quote("缓存的缓存与连接池" * 5)
NESTED_MAPPING = {
    "subject": MAPPING["subject"],
    "posts": {
        "type": "nested",
        "properties": {
            "text": MAPPING["body"],
            "at": {"type": "date"},
            "links": {"type": "nested", "properties": {"href": DYNAMIC_STRING}},
        },
    },
    "labels": {"type": "nested", "properties": {"name": {"type": "keyword"}}},
}
NESTED_FIELDS = {
    "title": "subject",
    "content": "posts.text",
    "tags": "labels.name",
    "url": "posts.links.href",
}


def doctor_report(tmp_path, site_table):
    config = write_config(tmp_path, {"forum": site_table})
    return str(json.loads(run_command("doctor", "--config", config, "--json").stdout))


@pytest.mark.parametrize("indexing", ["cjk", "one_to_three"])
def test_words_are_found_when_the_index_has_finer_tokens_than_the_search(opensearch, serve, indexing):
    text = {"type": "text", "analyzer": indexing, "search_analyzer": "separate_pairs"}
    documents = {
        "title": thread("测试工具一览", "无事"),
        "body": thread("杂记", "常用的测试工具有三种。", labels=["消息队列"]),
        "apart": thread("随笔", "测试之前，先要花上很长的时间挑选合适的工具。"),
    }
    mapping = MAPPING | {"subject": text, "body": text, "labels": text}
    site = serve(filled(opensearch, documents, mapping, analysis=ANALYSIS, max_ngram_diff=2))
    assert ids(site.search("测试工具"))[:2] == ["title", "body"]
    assert ids(site.search('"测试工具"')) == ["title", "body"]
    assert ids(site.search(tag="消息队列")) == ["body"]


def test_characters_that_are_only_near_each_other_are_no_match(opensearch, serve):
    documents = {"word": thread("上海"), "reversed": thread("海上"), "split": thread("上了海船")}
    reply = serve(filled(opensearch, documents, MAPPING | {"subject": {"type": "text"}})).search("上海")
    assert (ids(reply), reply["sites"][CODE]["matches"]) == (["word"], 1)


@pytest.mark.parametrize(
    "link", [DYNAMIC_STRING, {"type": "keyword", "ignore_above": 256, "fields": {"words": {"type": "text"}}}]
)
def test_an_address_too_long_for_the_keyword_field_is_found(opensearch, serve, link):
    documents = {
        "long": thread("甲", "乙", link=LONG_ADDRESS),
        "longer": thread("丙", "丁", link=f"{LONG_ADDRESS}/2"),
        "short": thread("戊", f"见 {LONG_ADDRESS}", link="https://forum.example.com/t/1"),
    }
    site = serve(filled(opensearch, documents, MAPPING | {"link": link}))
    assert ids(site.search(LONG_ADDRESS)) == ["long", "short"]
    assert site.read(LONG_ADDRESS)["id"] == "long"
    assert site.read("https://forum.example.com/t/1")["id"] == "short"


def test_fields_inside_nested_ones_are_searched(opensearch, serve):
    first_posts = [
        {"text": "先看过期时间。", "links": [{"href": "https://forum.example.com/t/1"}]},
        {"text": "再看淘汰顺序。"},
    ]
    documents = {
        "1": thread("缓存", posts=first_posts, labels=[{"name": "Redis"}, {"name": "性能"}]),
        "2": thread(
            "连接池", posts={"text": "大小", "links": {"href": LONG_ADDRESS}}, labels={"name": "性能"}
        ),
        "9": thread("内部", posts={"text": "淘汰"}, labels={"name": SECRET}, visibility="staff"),
    }
    site = serve(filled(opensearch, documents, NESTED_MAPPING), fields=NESTED_FIELDS)
    [result] = site.search("过期 淘汰")["results"]
    assert (result["id"], result.get("partial")) == ("1", None)
    assert ids(site.search("redis")) == ids(site.search(tag="REDIS")) == ["1"]
    assert site.search()["sites"][CODE]["tags"] == ["性能", "Redis"]
    assert site.read("https://forum.example.com/t/1")["id"] == "1"
    assert site.read(LONG_ADDRESS)["id"] == "2"


def test_a_date_inside_a_nested_field_is_refused_by_name(opensearch, serve):
    index = filled(opensearch, {"1": thread("缓存")}, NESTED_MAPPING)
    site = serve(index, fields=NESTED_FIELDS | {"updated_at": "posts.at"})
    assert "`fields.updated_at` is inside a `nested` field" in site.refusal("search_content", site=CODE)


def test_doctor_names_what_the_mapping_keeps_from_searches(opensearch, tmp_path):
    link = {"link": {"type": "keyword", "ignore_above": 256}}
    nested = filled(opensearch, {"1": thread("缓存", link=LONG_ADDRESS)}, NESTED_MAPPING | link)
    plain = filled(opensearch, {"1": thread("缓存")}, {"posts": {"properties": {"text": MAPPING["body"]}}})
    fields = NESTED_FIELDS | {"url": "link", "tags": "labels"}
    report = doctor_report(tmp_path, table(nested, indices=[nested.name, plain.name], fields=fields))
    assert "longer than the `ignore_above` of `fields.url`" in report
    assert "is not a keyword or text field, so items are not found by it; correct `fields.tags`" in report
    assert "is `nested` in only some indices" in report


@pytest.mark.parametrize("url", ["link", "_id"])
def test_doctor_does_not_warn_of_documents_that_have_no_address(forum, tmp_path, url):
    assert "ignore_above" not in doctor_report(tmp_path, table(forum, fields=FIELDS | {"url": url}))
