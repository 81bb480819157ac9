"""The tests of the contract suite: what a caller may expect of any site, whatever its kind and its transport."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import pytest

from sitehub_core.model.limits import MAX_KEYWORD_CHARS, MAX_PAGE_CHARS, MAX_RESULTS
from sitehub_core.model.requests import CONTENTS_ID
from sitehub_gateway.testing.driver import CODE, TRANSPORTS, Gateway, open_gateway
from sitehub_gateway.testing.hidden_text import PUBLIC_PARTS, SECRET

_RESULT_KEYS = ["site", "type", "id", "title", "summary", "url", "updated_at"]
"""The keys that every search result and every `get_content` reply begins with, in this order."""
_UNKNOWN_WORD = "zqxjvkw"
_UNKNOWN_IDS = ("41abc", "../x.md", "/x.md", "..\\x.md", "1 OR 1=1", "'", "%", "-1", "9" * 30, "甲🚀", "a\0b")
_ODD_KEYWORDS = ('"', "%", "_", "\\", "(", "a:b AND", "'; --", "null", "[1]", "🚀", "\0")


@dataclass(frozen=True)
class Sample:
    """The input of the contract suite: the settings of a site with some content, and known facts about its items."""

    table: Mapping[str, Any]
    """The site's settings, as `[sites.CODE]` would hold them, including `kind`. Paths must be absolute."""
    item_id: str
    """The id of a public item that has some text."""
    keyword: str
    """A keyword that finds the item `item_id`, and at most 20 items in all."""
    hidden_ids: Sequence[str] = ()
    """The ids of drafts and private items that the source holds, which must not be readable."""
    hidden_text_id: str = ""
    """The id of a public item whose body is `HIDDEN_TEXT`. If empty, the test of hidden text is skipped."""


class SiteContract:
    """The base class of pytest tests that every kind of site must pass.

    Subclass it as `Test…`, beside a module-scoped fixture named `sample` that returns a `Sample`.
    """

    @pytest.fixture(scope="class", params=TRANSPORTS)
    @classmethod
    def gateway(
        cls, request: pytest.FixtureRequest, sample: Sample, tmp_path_factory: pytest.TempPathFactory
    ) -> Iterator[Gateway]:
        """Yield a gateway over the sample site, once for each way of reaching a site."""
        folder = tmp_path_factory.mktemp("contract")
        with open_gateway(sample.table, folder, request.param) as gateway:
            yield gateway

    def test_a_search_finds_the_item_in_the_unified_shape(self, gateway: Gateway, sample: Sample) -> None:
        reply = gateway.search(sample.keyword, limit=MAX_RESULTS)
        assert set(reply) == {"results", "sites"}
        for result in reply["results"]:
            _check_shape(result)
        full_matches = [result["id"] for result in reply["results"] if not result.get("partial")]
        assert sample.item_id in full_matches
        assert len(set(full_matches)) == len(full_matches)
        assert len(full_matches) == reply["sites"][CODE]["matches"]

    def test_search_all_finds_it_too(self, gateway: Gateway, sample: Sample) -> None:
        reply = gateway.call("search_all", keyword=sample.keyword, limit=MAX_RESULTS, sites=[CODE])
        identities = [_identity(result) for result in reply["results"]]
        assert _identity(_find_sample_item(gateway, sample)) in identities

    def test_an_unknown_subject_finds_nothing_and_gets_a_hint(self, gateway: Gateway) -> None:
        reply = gateway.search(_UNKNOWN_WORD)
        assert reply.pop("hint")
        assert reply == {"results": [], "sites": {CODE: {"matches": 0}}}

    def test_any_text_is_a_safe_keyword(self, gateway: Gateway) -> None:
        failing_keywords = [keyword for keyword in _ODD_KEYWORDS if "errors" in gateway.search(keyword)]
        assert failing_keywords == []

    def test_the_overview_gives_the_size_and_the_newest_items(self, gateway: Gateway) -> None:
        reply = gateway.search(limit=MAX_RESULTS)
        site = reply["sites"][CODE]
        results = reply["results"]
        assert set(reply) == {"results", "sites", "hint"}
        assert set(site) - {"tags"} == {"name", "items", "updated_at"}
        assert 0 < len(results) <= site["items"]
        assert site["updated_at"] == results[0]["updated_at"]
        for result in results:
            _check_shape(result)

    def test_every_listed_item_reads_as_itself(self, gateway: Gateway) -> None:
        for result in gateway.search(limit=MAX_RESULTS)["results"]:
            page = gateway.read(result["id"])
            _check_shape(page)
            assert _identity(page) == _identity(result)

    def test_offset_walks_through_the_results(self, gateway: Gateway) -> None:
        first_ids = _result_ids(gateway.search(limit=3))
        for offset, item_id in enumerate(first_ids):
            reply = gateway.search(limit=1, offset=offset)
            assert _result_ids(reply)[0] == item_id

    def test_tag_and_since_narrow_a_search(self, gateway: Gateway, sample: Sample) -> None:
        item = _find_sample_item(gateway, sample)
        assert _result_ids(gateway.search(sample.keyword, tag=_UNKNOWN_WORD)) == []
        assert _result_ids(gateway.search(sample.keyword, since="2999-01-01")) == []
        first_tag = item.get("tags", [""])[0]
        for options in ({"tag": first_tag}, {"since": item["updated_at"]}, {"sort": "newest"}):
            reply = gateway.search(sample.keyword, limit=MAX_RESULTS, **options)
            assert sample.item_id in _result_ids(reply)

    def test_counts_and_contents_cover_the_items_that_are_served(
        self, gateway: Gateway, sample: Sample
    ) -> None:
        item_count = gateway.search(limit=1)["sites"][CODE]["items"]
        by_year = gateway.search(count_by="year")["sites"][CODE]
        contents = _join_pages(_read_all_pages(gateway, CONTENTS_ID, MAX_PAGE_CHARS))
        assert sum(by_year["counts"].values()) + by_year.get("undated", 0) == item_count
        assert contents.count("`)") >= item_count
        assert f"(`{sample.item_id}`)" in contents
        assert not [item_id for item_id in sample.hidden_ids if f"(`{item_id}`)" in contents]

    def test_several_items_are_read_and_a_word_is_left_out(self, gateway: Gateway, sample: Sample) -> None:
        found, unknown = gateway.read([sample.item_id, _UNKNOWN_WORD])["items"]
        assert (found["id"], "not found" in unknown["error"]) == (sample.item_id, True)
        assert _result_ids(gateway.search(sample.keyword, without=_UNKNOWN_WORD)) == _result_ids(
            gateway.search(sample.keyword)
        )
        assert sample.item_id not in _result_ids(gateway.search(sample.keyword, without=found["title"]))

    def test_pages_join_to_the_whole_text(self, gateway: Gateway, sample: Sample) -> None:
        large_pages = _read_all_pages(gateway, sample.item_id, MAX_PAGE_CHARS)
        text = _join_pages(large_pages)
        quarter_chars = large_pages[0]["total_len"] // 4 + 1
        small_pages = _read_all_pages(gateway, sample.item_id, min(quarter_chars, MAX_PAGE_CHARS))
        assert text.strip()
        assert "\r" not in text
        assert _join_pages(small_pages) == text
        for page in small_pages:
            assert page["total_len"] == len(text)
            assert len(page["content"]) <= quarter_chars

    def test_the_outline_and_a_keyword_lead_into_the_text(self, gateway: Gateway, sample: Sample) -> None:
        text = _join_pages(_read_all_pages(gateway, sample.item_id, MAX_PAGE_CHARS))
        headings = gateway.read(sample.item_id, max_len=1)["outline"][:5]
        sections = [gateway.read(sample.item_id, section=heading) for heading in headings]
        assert [page["section"] for page in sections] == headings
        keyword_passage = gateway.read(sample.item_id, keyword=sample.keyword, max_len=60)
        for page in [*sections, keyword_passage]:
            assert page["content"]
            assert text.startswith(page["content"], page.get("offset", 0))

    def test_unknown_and_hidden_ids_are_not_found(self, gateway: Gateway, sample: Sample) -> None:
        # A database reads "41abc" as 41 unless it is stopped.
        for item_id in (*_UNKNOWN_IDS, f"{sample.item_id}abc", *sample.hidden_ids):
            assert "not found" in gateway.refusal("get_content", site=CODE, item_id=item_id)
        listed_ids = _result_ids(gateway.search(limit=MAX_RESULTS))
        assert not set(sample.hidden_ids) & set(listed_ids)

    def test_hidden_text_is_served_by_no_route(self, gateway: Gateway, sample: Sample) -> None:
        if not sample.hidden_text_id:
            pytest.skip("the sample has no `hidden_text_id`")
        page = gateway.read(sample.hidden_text_id)
        public_search = gateway.search(PUBLIC_PARTS[0])
        overview = gateway.search(limit=MAX_RESULTS)
        for part in PUBLIC_PARTS:
            assert part in page["content"]
        assert sample.hidden_text_id in _result_ids(public_search)
        assert SECRET not in str([page, public_search, overview])
        # Correcting the typo in the second keyword would reveal the secret.
        for keyword in (SECRET, f"{SECRET}t", f"https://example.com/{SECRET}"):
            reply = gateway.search(keyword)
            assert reply["results"] == []
            assert reply["sites"][CODE]["matches"] == 0
            assert "corrected" not in reply

    def test_arguments_are_taken_as_models_send_them(self, gateway: Gateway, sample: Sample) -> None:
        usual_ids = _result_ids(gateway.search(sample.keyword))
        for absent in (None, "", "null"):
            reply = gateway.search(sample.keyword, limit=absent, offset=absent, tag=absent)
            assert _result_ids(reply) == usual_ids
        reply = gateway.call("search_content", site=CODE.title(), keyword=sample.keyword)
        assert _result_ids(reply) == usual_ids

        newest_id_alone = _result_ids(gateway.search())[:1]
        assert _result_ids(gateway.search(limit="1")) == newest_id_alone
        assert _result_ids(gateway.search(limit=0)) == newest_id_alone

        is_number = sample.item_id.isdecimal() and not sample.item_id.startswith("0")
        loose_id = int(sample.item_id) if is_number else sample.item_id
        text = gateway.read(sample.item_id)["content"]
        assert gateway.read(loose_id, max_len="5")["content"] == text[:5]

    def test_bad_arguments_are_refused_by_name(self, gateway: Gateway, sample: Sample) -> None:
        bad_search_arguments = {
            "limit": "五条",
            "since": "some day",
            "sort": "best",
            "keyword": "长" * (MAX_KEYWORD_CHARS + 1),
        }
        for name, value in bad_search_arguments.items():
            assert name in gateway.refusal("search_content", site=CODE, **{name: value})
        bad_read_arguments = {"section": _UNKNOWN_WORD, "offset": "999999999"}
        for name, value in bad_read_arguments.items():
            error = gateway.refusal("get_content", site=CODE, item_id=sample.item_id, **{name: value})
            assert name in error or "no headings" in error
        # Bad arguments must not count against the site.
        assert sample.item_id in _result_ids(gateway.search(sample.keyword, limit=MAX_RESULTS))


def _check_shape(result: Mapping[str, Any]) -> None:
    """Assert that a search result or a `get_content` reply begins with the seven standard keys, with valid values.

    Of the keys that follow, only `content` and `outline` may be empty.
    """
    keys = list(result)
    assert keys[: len(_RESULT_KEYS)] == _RESULT_KEYS
    assert result["site"] == CODE
    for key in ("type", "id", "title"):
        assert _is_non_empty_text(result[key])
    assert isinstance(result["summary"], str)
    assert result["url"] is None or _is_non_empty_text(result["url"])
    assert result["updated_at"] is None or datetime.fromisoformat(result["updated_at"])
    further_keys = keys[len(_RESULT_KEYS) :]
    empty_keys = {key for key in further_keys if result[key] in (None, "", [])}
    assert empty_keys <= {"content", "outline"}


def _is_non_empty_text(value: object) -> bool:
    return isinstance(value, str) and value != ""


def _identity(result: Mapping[str, Any]) -> list[Any]:
    """Return the fields that identify an item in any reply. The url is left out, since a signed url changes."""
    return [result[key] for key in ("type", "id", "title", "updated_at")]


def _result_ids(reply: Mapping[str, Any]) -> list[str]:
    return [result["id"] for result in reply["results"]]


def _find_sample_item(gateway: Gateway, sample: Sample) -> dict[str, Any]:
    """Search for the sample's keyword, and return the one result that is the sample's item."""
    results: list[dict[str, Any]] = gateway.search(sample.keyword, limit=MAX_RESULTS)["results"]
    [item] = [result for result in results if result["id"] == sample.item_id]
    return item


def _read_all_pages(gateway: Gateway, item_id: str, max_len: int) -> list[dict[str, Any]]:
    """Read an item to its end in pages of at most `max_len` characters, following `next_offset`."""
    page = gateway.read(item_id, max_len=max_len)
    pages = [page]
    while page.get("next_offset"):
        page = gateway.read(item_id, max_len=max_len, offset=page["next_offset"])
        pages.append(page)
    return pages


def _join_pages(pages: Sequence[Mapping[str, Any]]) -> str:
    return "".join(page["content"] for page in pages)
