import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from sitehub_gateway.testing import Sample, SiteContract, open_gateway

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def feeds():
    """The address of this folder."""
    handler = partial(SimpleHTTPRequestHandler, directory=Path(__file__).parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="module")
def sample(feeds):
    return Sample({"kind": "feed", "feed_url": f"{feeds}/atom.xml"}, "urn:example:news:2", keyword="自动续期")


class TestFeed(SiteContract):
    pass


def test_an_rss_entry_becomes_markdown(feeds, tmp_path):
    with open_gateway({"kind": "feed", "feed_url": f"{feeds}/rss.xml"}, tmp_path) as gateway:
        assert gateway.read("https://news.example.com/3") == {
            "site": "sample",
            "type": "article",
            "id": "https://news.example.com/3",
            "title": "日志保留期延长",
            "summary": "访问日志改为保留半年。",
            "url": "https://news.example.com/3",
            "updated_at": "2025-03-10T00:00:00+00:00",
            "content": "访问日志改为保留*半年*。",
            "total_len": 13,
        }


@pytest.mark.parametrize(
    ("path", "problem"),
    [("gone.xml", "the feed answered HTTP 404"), ("", "the address does not give RSS or Atom")],
)
def test_a_wrong_address_is_explained_and_not_shown(feeds, tmp_path, path, problem):
    with open_gateway({"kind": "feed", "feed_url": f"{feeds}/{path}?key=s3cret"}, tmp_path) as gateway:
        error = gateway.refusal("search_content", site="sample", keyword="证书")
    assert error == f"sample: {problem}; check feed_url"
