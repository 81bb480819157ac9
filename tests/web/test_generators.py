"""Sites that the real generators build, read from their folders and over loopback."""

from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import anyio
import pytest
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from tests.support.generators import build
from tests.support.hub import open_hub, write_config
from tests.support.static import StaticServer
from tests.web.projects import ARTICLES, DRAFT, PROJECTS, SITE_NAME, Project

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]

WAYS = ("folder", "live")


@dataclass
class Site:
    project: Project
    built: Path
    base_url: str
    items: dict
    """By the way in which it was read, then by id. Each has `links`, those of its sections."""
    draft_hits: dict
    """The ids that a search for the draft's text finds, by site."""
    source_titles: set
    """The titles of the items in the project's Markdown, where the draft's file is."""

    def articles(self, way):
        """Each article that was written, with what was read."""
        return [(article, self.items[way][self.project.id_of(article)]) for article in ARTICLES]


@pytest.fixture(scope="module", params=PROJECTS)
def site(request, tmp_path_factory):
    project, folder = PROJECTS[request.param], tmp_path_factory.mktemp(request.param)
    with StaticServer(folder / "built") as server:
        for name, text in project.files(server.base_url).items():
            file = folder / "project" / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text, encoding="utf-8")
        build(request.param, folder / "project", server.root)
        live = {"kind": "web", "base_url": server.base_url, "refresh_s": 600, "timeout_s": 120}
        source = {"kind": "docs", "path": folder / "project", "timeout_s": 120}
        config = write_config(
            folder, {"folder": live | {"path": server.root}, "live": live, "source": source}
        )
        return Site(project, server.root, server.base_url, *anyio.run(read_everything, config, project))


async def read_everything(config, project):
    headings = {project.id_of(article): article.sections for article in ARTICLES}
    items = {way: {} for way in WAYS}
    async with open_hub(config) as hub:
        for way in WAYS:
            for item_id in await hub.ids(way, limit=20):
                item = items[way][item_id] = await hub.call("get_content", site=way, item_id=item_id)
                item["links"] = {
                    heading: (await hub.call("get_content", site=way, item_id=item_id, section=heading))[
                        "url"
                    ]
                    for heading in headings.get(item_id, ())
                }
        draft_hits = {name: await hub.ids(name, "独角兽") for name in (*WAYS, "source")}
        source_titles = set()
        for item_id in await hub.ids("source", limit=20):
            item = await hub.call("get_content", site="source", item_id=item_id)
            source_titles.add(item["title"])
        return items, draft_hits, source_titles


@pytest.mark.parametrize("way", WAYS)
class TestEachWay:
    def test_the_items_are_the_articles_and_no_list(self, site, way):
        optional = {"index.html"} if site.project.has_written_home else set()
        assert set(site.items[way]) - optional == {site.project.id_of(article) for article in ARTICLES}

    def test_titles_and_links_are_the_articles_own(self, site, way):
        for article, item in site.articles(way):
            assert (item["title"], item["url"]) == (article.title, site.base_url + item["id"])

    def test_dates_are_those_that_the_pages_show(self, site, way):
        for article, item in site.articles(way):
            if site.project.shows_dates:
                assert item.get("published_at", item["updated_at"] or "")[:10] == article.day
            else:
                assert "published_at" not in item

    def test_tags_are_those_that_the_pages_show(self, site, way):
        for article, item in site.articles(way):
            assert sorted(item.get("tags", [])) == sorted(article.tags if site.project.shows_tags else [])

    def test_the_text_is_the_articles_and_its_code_is_whole(self, site, way):
        for article, item in site.articles(way):
            tokens = MarkdownIt().parse(item["content"])
            assert [token.content for token in tokens if token.type == "fence"] == [f"{article.code}\n"]
            for paragraph in (article.lead, *article.sections.values()):
                assert paragraph in item["content"]
            for foreign in (SITE_NAME, *(other.title for other in ARTICLES if other != article)):
                assert foreign not in item["content"]

    def test_each_section_links_to_its_heading_on_the_page(self, site, way):
        for article, item in site.articles(way):
            file = site.built / item["id"]
            page = LexborHTMLParser((file / "index.html" if file.is_dir() else file).read_text("utf-8"))
            headings = {node.id: node.text().strip("\u200b¶ ") for node in page.css("h2[id]")}
            anchors = [unquote(link.partition("#")[2]) for link in item["links"].values()]
            assert [headings.get(anchor) for anchor in anchors] == list(article.sections)


def test_the_draft_stays_out(site):
    # No generator builds the draft, so only the site that reads the project's Markdown could leak it.
    assert site.source_titles >= {article.title for article in ARTICLES}
    assert DRAFT.title not in site.source_titles
    assert site.draft_hits == {"folder": [], "live": [], "source": []}
    assert DRAFT.title not in str(site.items)


def test_the_folder_and_the_live_site_agree(site):
    # A page with no date of its own may get its file's time.
    ignored = {"site"} if site.project.shows_dates else {"site", "updated_at"}
    folder, live = (
        {key: {name: item[name] for name in item.keys() - ignored} for key, item in site.items[way].items()}
        for way in WAYS
    )
    assert folder == live
