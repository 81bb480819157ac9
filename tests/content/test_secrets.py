"""A secret in made-up shortcodes, however they nest and overlap, reaches no reply of a real gateway."""

import json

import anyio
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sitehub_core.content.rules import Rules
from sitehub_core.content.visible import visible_text
from tests.support.blogs import hub_of, post

SECRET, SECRET_IN_CHINESE = "zebrapassword", "麒麟口令"
OPENING, ENDING = "开头公开", "结尾公开"
SYNTAXES = (
    ("[{0}{1}]", "[/{0}]"),
    ("{{{0}{1}}}", "{{/{0}}}"),
    ("<!-- {0} start -->", "<!-- {0} end -->"),
    ("<!-- wp:{0}/box -->", "<!-- /wp:{0}/box -->"),
)
FORMATTING = (("[b]", "[/b]"), ("[tab]", "[/tab]"), ("[vc_row]", "[/vc_row]"), ("[note]", "[/note]"))

# No known name starts with a q and a digit.
names = st.from_regex(r"q[0-3][a-cA-C_密-]{0,2}x", fullmatch=True)
attributes = st.sampled_from(["", "=5", f' key="{SECRET}"', f" a='[x] {SECRET}'", f"\n key={SECRET}"])
made_up = st.builds(
    lambda syntax, name, rest: (syntax[0].format(name, rest), syntax[1].format(name.upper())),
    st.sampled_from(SYNTAXES),
    names,
    attributes,
)
gaps = st.sampled_from([" ", "\n", "\n\n", "</p><p>", "\n\n## ", "\n\n- ", "**", "[1]"])


@st.composite
def bodies(draw):
    """The tags of several pairs in any order, with the secret wherever a made-up one is open."""
    hiding = draw(st.lists(made_up, min_size=1, max_size=4))
    pairs = hiding + draw(st.lists(st.sampled_from(FORMATTING), max_size=3))
    opened, parts = set(), [OPENING]
    for place in draw(st.permutations([*range(len(pairs))] * 2)):
        parts.append(pairs[place][place in opened])
        opened ^= {place}
        if any(each < len(hiding) for each in opened):
            parts += [draw(gaps), f"{SECRET} {SECRET_IN_CHINESE}", draw(gaps)]
    return "".join([*parts, ENDING])


@settings(max_examples=400)
@given(bodies(), st.sampled_from(["auto", "markdown", "html"]), st.integers(0, 400))
def test_neither_a_body_nor_any_excerpt_of_it_gives_the_secret(body, body_format, cut):
    rules = Rules(has_plugins=True, shown=frozenset({"note"}))
    content = visible_text(body, body_format, rules, "").markdown
    summary = visible_text(body[:cut], body_format, rules, "", excerpt_of=body).markdown
    assert content.startswith(OPENING) and content.endswith(ENDING)
    assert SECRET[:5] not in content + summary
    assert SECRET_IN_CHINESE[:2] not in content + summary


@pytest.mark.parametrize("index", [True, False])
@settings(max_examples=3)
@given(written=st.lists(bodies(), min_size=20, max_size=20))
def test_no_result_summary_correction_or_read_gives_the_secret(tmp_path_factory, index, written):
    posts = [post("文章", body, summary=body[: len(body) * 2 // 3]) for body in written]
    site_settings = {"index": index, "shown_shortcodes": ["note"]}

    async def ask():
        async with hub_of(
            tmp_path_factory.mktemp("hub"), {"blog": posts}, site_settings=site_settings
        ) as hub:
            for keyword in (SECRET, SECRET_IN_CHINESE, "zebrapasword", "麒麟口另"):
                reply = await hub.call("search_all", keyword=keyword)
                assert (reply["results"], reply["sites"]) == ([], {"blog": {"matches": 0}})
                assert "corrected" not in reply
            replies = [await hub.call("search_all", keyword=each, limit=20) for each in ("", OPENING, ENDING)]
            assert [len(reply["results"]) for reply in replies] == [20] * 3
            for number in range(1, 21):
                replies.append(await hub.call("get_content", site="blog", item_id=str(number)))
        return json.dumps(replies, ensure_ascii=False)

    said = anyio.run(ask)
    assert SECRET[:5] not in said
    assert SECRET_IN_CHINESE[:2] not in said


@pytest.mark.anyio
async def test_a_site_with_no_index_does_not_count_what_it_withholds(tmp_path):
    posts = [post("文章", f"{OPENING}[vip]{SECRET}[/vip]")] * 320
    async with hub_of(tmp_path, {"blog": posts}, site_settings={"index": False}) as hub:
        replies = [await hub.call("search_all", keyword=keyword) for keyword in (SECRET, OPENING)]
    assert [reply["sites"]["blog"]["matches"] for reply in replies] == [0, 320]
