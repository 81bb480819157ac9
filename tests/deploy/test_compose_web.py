"""compose.web.yaml, run as local processes against a site on loopback."""

from collections import defaultdict

import pytest

from tests.deploy.stack import Container, read_services
from tests.support.daemon import free_port
from tests.support.http import open_http
from tests.support.static import StaticServer
from tests.web.projects import ARTICLES

pytestmark = [pytest.mark.anyio, pytest.mark.timeout(300), pytest.mark.slow]


def test_it_is_confined_as_the_other_sites_are():
    services = read_services("compose.web.yaml", WEB_BASE_URL="https://blog.example.com/", SITE_TOKEN="token")
    web, docs, gateway = services["web"], services["docs"], services["gateway"]
    differing = {key for key in web | docs if web.get(key) != docs.get(key)}
    assert differing == {"command", "environment", "volumes"}
    assert [volume["source"] for volume in web["volumes"]] == ["web-index"]
    assert "DOCS_PATH" not in web["environment"]
    assert gateway["environment"]["HUB_SITES__WEB__TOKEN"] == web["environment"]["HUB_API_KEYS"] == "token"


async def test_the_site_is_searched_and_read_through_the_gateway(tmp_path):
    links = "".join(f'<a href="{article.slug}.html">{article.title}</a>' for article in ARTICLES)
    (tmp_path / "index.html").write_text(links, encoding="utf-8")
    for article in ARTICLES:
        text = "".join(f"<p>{paragraph}</p>" for paragraph in (article.lead, *article.sections.values()))
        page = f"<title>{article.title}</title><article><h1>{article.title}</h1>{text}</article>"
        (tmp_path / f"{article.slug}.html").write_text(page, encoding="utf-8")
    ports = defaultdict(free_port)
    with StaticServer(tmp_path) as site:
        services = read_services("compose.web.yaml", WEB_BASE_URL=site.base_url, SITE_TOKEN="token")
        services["gateway"]["environment"] |= {"HUB_ONLY": "web", "REDIS_URL": ""}
        web, gateway = (
            Container(services[name], ports[f"{name}:8090"], ports) for name in ("web", "gateway")
        )
        with web, gateway:
            async with open_http(gateway.url) as hub:
                reply = await hub.until(lambda reply: "errors" not in reply, keyword="连接池")
                assert [result["id"] for result in reply["results"]] == ["pool.html"]
                item = await hub.call("get_content", site="web", item_id="pool.html")
    assert item["url"] == f"{site.base_url}pool.html"
    assert ARTICLES[0].lead in item["content"]
