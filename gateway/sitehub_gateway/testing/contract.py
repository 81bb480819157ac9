"""What a caller may expect of any site, whatever its kind and however it is reached."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import pytest

from sitehub_core.model.limits import MAX_KEYWORD_CHARS, MAX_PAGE_CHARS, MAX_RESULTS
from sitehub_gateway.testing.driver import CODE, WAYS, Gateway, open_gateway
from sitehub_gateway.testing.hidden_text import PUBLIC_PARTS, SECRET

_SEVEN_KEYS = ["site", "type", "id", "title", "summary", "url", "updated_at"]
_UNKNOWN_IDS = ("41abc", "../x.md", "/x.md", "..\\x.md", "1 OR 1=1", "'", "%", "-1", "9" * 30, "甲🚀", "a\0b")
_ODD_KEYWORDS = ('"', "%", "_", "\\", "(", "a:b AND", "'; --", "null", "[1]", "🚀", "\0")


@dataclass(frozen=True)
class Sample:
    """A site with some content, and what is known of it."""

    table: Mapping[str, Any]
    """What `[sites.CODE]` would hold, with `kind`. Give paths as absolute ones."""
    item_id: str
    """A public item that has some text."""
    keyword: str
    """Words that the item holds, and that at most 20 items do."""
    hidden_ids: Sequence[str] = ()
    """Drafts and private items that the source holds, which must not be readable."""
    hidden_text_id: str = ""
    """A public item whose body is `HIDDEN_TEXT`."""


class SiteContract:
    """Subclass it as `Test…`, beside a fixture named `sample`, of module scope, that gives a `Sample`."""

    @pytest.fixture(scope="class", params=WAYS)
    @classmethod
    def gateway(
        cls, request: pytest.FixtureRequest, sample: Sample, tmp_path_factory: pytest.TempPathFactory
    ) -> Iterator[Gateway]:
        with open_gateway(sample.table, tmp_path_factory.mktemp("contract"), request.param) as gateway:
            yield gateway

    def test_a_search_finds_the_item_in_the_unified_shape(self, gateway: Gateway, sample: Sample) -> None:
        reply = gateway.search(sample.keyword, limit=MAX_RESULTS)
        assert set(reply) == {"results", "sites"}
        for result in reply["results"]:
            _check_shape(result)
        whole = [result["id"] for result in reply["results"] if not result.get("partial")]
        assert sample.item_id in whole
        assert len(set(whole)) == len(whole) == reply["sites"][CODE]["matches"]

    def test_search_all_finds_it_too(self, gateway: Gateway, sample: Sample) -> None:
        reply = gateway.call("search_all", keyword=sample.keyword, limit=MAX_RESULTS, sites=[CODE])
        assert _identity(_hit(gateway, sample)) in map(_identity, reply["results"])

    def test_an_unknown_subject_finds_nothing_and_gets_a_hint(self, gateway: Gateway) -> None:
        reply = gateway.search("zqxjvkw")
        assert reply.pop("hint")
        assert reply == {"results": [], "sites": {CODE: {"matches": 0}}}

    def test_any_text_is_a_safe_keyword(self, gateway: Gateway) -> None:
        assert [keyword for keyword in _ODD_KEYWORDS if "errors" in gateway.search(keyword)] == []

    def test_the_overview_gives_the_size_and_the_newest_items(self, gateway: Gateway) -> None:
        reply = gateway.search(limit=MAX_RESULTS)
        site, results = reply["sites"][CODE], reply["results"]
        assert set(reply) == {"results", "sites", "hint"}
        assert set(site) - {"tags"} == {"name", "items", "updated_at"}
        assert 0 < len(results) <= site["items"]
        assert site["updated_at"] == results[0]["updated_at"]
        for result in results:
            _check_shape(result)

    def test_every_listed_item_reads_as_itself(self, gateway: Gateway) -> None:
        for listed in gateway.search(limit=MAX_RESULTS)["results"]:
            page = gateway.read(listed["id"])
            _check_shape(page)
            assert _identity(page) == _identity(listed)

    def test_offset_walks_through_the_results(self, gateway: Gateway) -> None:
        first = _ids(gateway.search(limit=3))
        assert [_ids(gateway.search(limit=1, offset=at))[0] for at in range(len(first))] == first

    def test_tag_and_since_narrow_a_search(self, gateway: Gateway, sample: Sample) -> None:
        hit = _hit(gateway, sample)
        assert _ids(gateway.search(sample.keyword, tag="zqxjvkw")) == []
        assert _ids(gateway.search(sample.keyword, since="2999-01-01")) == []
        for narrowing in (
            {"tag": hit.get("tags", [""])[0]},
            {"since": hit["updated_at"]},
            {"sort": "newest"},
        ):
            assert sample.item_id in _ids(gateway.search(sample.keyword, limit=MAX_RESULTS, **narrowing))

    def test_pages_join_to_the_whole_text(self, gateway: Gateway, sample: Sample) -> None:
        whole = _pages(gateway, sample.item_id, MAX_PAGE_CHARS)
        text, size = "".join(page["content"] for page in whole), whole[0]["total_len"] // 4 + 1
        pages = _pages(gateway, sample.item_id, min(size, MAX_PAGE_CHARS))
        assert text.strip() and "\r" not in text
        assert "".join(page["content"] for page in pages) == text
        assert {page["total_len"] for page in pages} == {len(text)}
        assert all(len(page["content"]) <= size for page in pages)

    def test_the_outline_and_a_keyword_lead_into_the_text(self, gateway: Gateway, sample: Sample) -> None:
        text = "".join(page["content"] for page in _pages(gateway, sample.item_id, MAX_PAGE_CHARS))
        headings = gateway.read(sample.item_id, max_len=1)["outline"][:5]
        sections = [gateway.read(sample.item_id, section=heading) for heading in headings]
        assert [page["section"] for page in sections] == headings
        for page in [*sections, gateway.read(sample.item_id, keyword=sample.keyword, max_len=60)]:
            assert page["content"] and text.startswith(page["content"], page.get("offset", 0))

    def test_unknown_and_hidden_ids_are_not_found(self, gateway: Gateway, sample: Sample) -> None:
        # A database reads "41abc" as 41 unless it is stopped.
        for item_id in (*_UNKNOWN_IDS, f"{sample.item_id}abc", *sample.hidden_ids):
            assert "not found" in gateway.refusal("get_content", site=CODE, item_id=item_id)
        assert not set(sample.hidden_ids) & set(_ids(gateway.search(limit=MAX_RESULTS)))

    def test_hidden_text_is_served_by_no_route(self, gateway: Gateway, sample: Sample) -> None:
        if not sample.hidden_text_id:
            pytest.skip("the sample has no `hidden_text_id`")
        page = gateway.read(sample.hidden_text_id)
        found = gateway.search(PUBLIC_PARTS[0])
        assert [part for part in PUBLIC_PARTS if part not in page["content"]] == []
        assert sample.hidden_text_id in _ids(found)
        assert SECRET not in str([page, found, gateway.search(limit=MAX_RESULTS)])
        for keyword in (SECRET, f"{SECRET}t", f"https://example.com/{SECRET}"):
            reply = gateway.search(keyword)
            assert (reply["results"], reply["sites"][CODE]["matches"]) == ([], 0)
            assert "corrected" not in reply

    def test_arguments_are_taken_as_models_send_them(self, gateway: Gateway, sample: Sample) -> None:
        usual = _ids(gateway.search(sample.keyword))
        for absent in (None, "", "null"):
            assert _ids(gateway.search(sample.keyword, limit=absent, offset=absent, tag=absent)) == usual
        assert _ids(gateway.call("search_content", site=CODE.title(), keyword=sample.keyword)) == usual
        assert _ids(gateway.search(limit="1")) == _ids(gateway.search(limit=0)) == _ids(gateway.search())[:1]
        loose_id = (
            int(sample.item_id) if sample.item_id.isdecimal() and sample.item_id[0] != "0" else sample.item_id
        )
        assert gateway.read(loose_id, max_len="5")["content"] == gateway.read(sample.item_id)["content"][:5]

    def test_bad_arguments_are_refused_by_name(self, gateway: Gateway, sample: Sample) -> None:
        too_long = "长" * (MAX_KEYWORD_CHARS + 1)
        for name, value in {
            "limit": "五条",
            "since": "some day",
            "sort": "best",
            "keyword": too_long,
        }.items():
            assert name in gateway.refusal("search_content", site=CODE, **{name: value})
        for name, value in {"section": "zqxjvkw", "offset": "999999999"}.items():
            error = gateway.refusal("get_content", site=CODE, item_id=sample.item_id, **{name: value})
            assert name in error or "no headings" in error
        assert sample.item_id in _ids(gateway.search(sample.keyword, limit=MAX_RESULTS))


def _check_shape(result: Mapping[str, Any]) -> None:
    assert list(result)[:7] == _SEVEN_KEYS
    assert result["site"] == CODE
    assert all(isinstance(result[key], str) and result[key] for key in ("type", "id", "title"))
    assert isinstance(result["summary"], str)
    assert result["url"] is None or (isinstance(result["url"], str) and result["url"])
    assert result["updated_at"] is None or datetime.fromisoformat(result["updated_at"])
    with_nothing_to_say = [key for key in list(result)[7:] if result[key] in (None, "", [])]
    assert set(with_nothing_to_say) <= {"content", "outline"}


def _identity(result: Mapping[str, Any]) -> list[Any]:
    """Not the url, since a signed one is new each time."""
    return [result[key] for key in ("type", "id", "title", "updated_at")]


def _ids(reply: Mapping[str, Any]) -> list[str]:
    return [result["id"] for result in reply["results"]]


def _hit(gateway: Gateway, sample: Sample) -> dict[str, Any]:
    results: list[dict[str, Any]] = gateway.search(sample.keyword, limit=MAX_RESULTS)["results"]
    [hit] = [result for result in results if result["id"] == sample.item_id]
    return hit


def _pages(gateway: Gateway, item_id: str, max_len: int) -> list[dict[str, Any]]:
    pages = [gateway.read(item_id, max_len=max_len)]
    while offset := pages[-1].get("next_offset"):
        pages.append(gateway.read(item_id, max_len=max_len, offset=offset))
    return pages
