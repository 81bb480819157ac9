"""`add ADDRESS` on a real WordPress, DokuWiki and FlaskBB gives each public post once, whole and dated."""

import json
import re
from contextlib import contextmanager
from dataclasses import dataclass
from subprocess import CompletedProcess

import anyio
import pytest

from tests.cli.conftest import only_loopback
from tests.support.home import move_home
from tests.support.hub import open_hub, run_command
from tests.web import seeded

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

CODE = "site"
SITES = [*(f"wordpress-{variant}" for variant in seeded.WORDPRESS_VARIANTS), "dokuwiki", "flaskbb"]
OPTIONAL_TITLES = {"社区工坊手册"}  # The wiki's start page has one sentence and a list of links.
MENU_TEXTS = {
    "wordpress": ["测试博客", "Proudly powered", "Leave a Reply", "Skip to content", "Older Comments"],
    "dokuwiki": [
        "测试维基",
        "最近更改",
        "媒体管理器",
        "网站地图",
        "反向链接",
        "回到顶部",
        "最后更改",
        "您的足迹",
    ],
    "flaskbb": ["测试论坛", "全部版块", "Memberlist", "Register", "Joined:", "Posts:", "powered by"],
}
ACTION_ADDRESS = re.compile(
    r"""wp-login|wp-admin|wp-comments-post|replytocom=|/auth/|/post/new|/topic/new
    |(/|[?&](do|action)=)(login|logout|register|resendpwd|reply|edit|delete|vote|report|markread)([/?&]|$)""",
    re.VERBOSE,
)
SHORTEST_UNIQUE_SENTENCE = 10


@dataclass
class Site:
    application: str
    expected: list[seeded.Expected]
    items: list[dict]
    doctor: CompletedProcess
    requests: list[str]

    def pairs(self):
        """Each item that should be served, with the item that is."""
        by_title = {item["title"]: item for item in self.items}
        assert [each.title for each in self.expected if each.title not in by_title] == []
        return [(each, by_title[each.title]) for each in self.expected]


@pytest.fixture(scope="module")
def wordpress(mysql):
    with seeded.wordpress(mysql.create_database()) as blog:
        yield blog


@contextmanager
def running(name, request):
    """The site's server, and the items that it should give."""
    if name == "dokuwiki":
        with seeded.dokuwiki() as wiki:
            yield wiki, seeded.dokuwiki_items()
    elif name == "flaskbb":
        with seeded.flaskbb() as board:
            yield board, seeded.flaskbb_items()
    else:
        blog = request.getfixturevalue("wordpress")
        blog.set_options(**seeded.WORDPRESS_VARIANTS[name.removeprefix("wordpress-")])
        yield blog, seeded.wordpress_items()


@pytest.fixture(scope="module", params=SITES)
def site(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    config = folder / "hub.toml"
    with running(request.param, request) as (server, expected):
        earlier_requests = len(server.requests)
        with pytest.MonkeyPatch.context() as patch, only_loopback():
            move_home(patch, folder)
            added = run_command("add", server.base_url, "--yes", "--code", CODE, "--config", config)
            assert added.returncode == 0, added.stdout + added.stderr
            doctor = run_command("doctor", "--json", "--config", config)
            items = anyio.run(read_everything, config)
        application = request.param.partition("-")[0]
        return Site(application, expected, items, doctor, server.requests[earlier_requests:])


async def read_everything(config):
    # Every site has fewer than 20 items, so one item too many still shows.
    async with open_hub(config) as hub:
        return [await read_whole(hub, item_id) for item_id in await hub.ids(CODE, limit=20)]


async def read_whole(hub, item_id):
    item = await hub.call("get_content", site=CODE, item_id=item_id)
    offset = item.get("next_offset")
    while offset:
        page = await hub.call("get_content", site=CODE, item_id=item_id, offset=offset)
        item["content"] += page["content"]
        offset = page.get("next_offset")
    return item


def missing_in_order(sentences, text):
    """The sentences that the text does not hold after the one before."""
    missing = []
    position = 0
    for sentence in sentences:
        found = text.find(sentence, position)
        if found < 0:
            missing.append(sentence)
        else:
            position = found + len(sentence)
    return missing


def without_quotations(text):
    return re.sub(r"(?m)^>.*$", "", text)


def test_the_items_are_the_public_posts_each_once(site):
    titles = [item["title"] for item in site.items]
    for optional in OPTIONAL_TITLES.intersection(titles):
        titles.remove(optional)
    assert sorted(titles) == sorted(each.title for each in site.expected)


def test_each_item_has_its_date(site):
    dates = {each.title: item.get("published_at") or item["updated_at"] or "" for each, item in site.pairs()}
    assert {title: date[:10] for title, date in dates.items()} == {
        each.title: each.date for each in site.expected
    }


def test_each_item_holds_every_sentence_in_order(site):
    for each, item in site.pairs():
        assert missing_in_order(each.must_hold, item["content"]) == [], item["content"]


def test_no_sentence_is_repeated_or_in_another_item(site):
    everything = without_quotations("\n".join(item["content"] for item in site.items))
    sentences = [sentence for each in site.expected for sentence in each.must_hold]
    unique = [sentence for sentence in sentences if len(sentence) >= SHORTEST_UNIQUE_SENTENCE]
    assert [sentence for sentence in unique if everything.count(sentence) > 1] == []


def test_no_item_holds_a_comment_or_a_menu(site):
    comments = [comment for each in site.expected for comment in each.must_not_hold]
    foreign = [*comments, *MENU_TEXTS[site.application]]
    for item in site.items:
        assert [text for text in foreign if text in item["content"]] == [], item["title"]


def test_nothing_private_is_served(site):
    assert site.items
    assert [item["id"] for item in site.items if "LEAK" in str(item)] == []


def test_each_reply_is_under_a_heading_with_its_date(site):
    for each, item in site.pairs():
        for date, first_line in each.replies:
            before, found, _ = without_quotations(item["content"]).partition(first_line)
            headings = re.findall(r"(?m)^#+ .*$", before)
            assert found and headings, item["content"]
            assert date in headings[-1], first_line


def test_doctor_calls_the_site_ok(site):
    assert site.doctor.returncode == 0, site.doctor.stdout + site.doctor.stderr
    assert json.loads(site.doctor.stdout)["sites"][CODE]["ok"] is True


def test_no_request_goes_to_an_action(site):
    assert site.requests
    assert [address for address in site.requests if ACTION_ADDRESS.search(address)] == []
