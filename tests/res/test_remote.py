import gzip
import json
import logging
import ssl
from http.server import BaseHTTPRequestHandler

import pytest
import trustme

from sitehub_core import Item, RefusedError, SourceError
from sitehub_core.model.source import load_items
from sitehub_res import ResSettings, ResSource
from tests.support.sources import versions_of
from tests.support.thread_server import ThreadServer

pytestmark = pytest.mark.anyio

MONDAY, TUESDAY = "Mon, 04 Mar 2024 00:00:00 GMT", "Tue, 05 Mar 2024 00:00:00 GMT"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        status, headers, body = self.server.pages[self.path.partition("?")[0]]
        for condition, validator in [("If-None-Match", "ETag"), ("If-Modified-Since", "Last-Modified")]:
            if validator in headers and self.headers[condition] == headers[validator]:
                status, body = 304, b""
        self.server.statuses.append(status)
        self.send_response_only(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


def page(name, headers=()):
    return 200, dict(headers), json.dumps([{"id": 1, "name": name}]).encode()


@pytest.fixture
def web(tmp_path, monkeypatch):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    monkeypatch.setenv("no_proxy", "*")
    with ThreadServer(Handler, context) as server:
        server.pages, server.statuses = {"/index.json": page("甲")}, []
        yield server


@pytest.fixture
async def source(web):
    source = ResSource(ResSettings(path=f"https://me:hush@127.0.0.1:{web.server_port}/index.json?token=hush"))
    yield source
    await source.aclose()


@pytest.mark.parametrize(
    ("old", "new", "statuses"),
    [
        ({"ETag": '"1"'}, {"ETag": 'W/"2"'}, [200, 304, 200, 304]),
        ({"Last-Modified": MONDAY}, {"Last-Modified": TUESDAY}, [200, 304, 200, 304]),
        ({"Last-Modified": MONDAY, "Date": MONDAY}, {"Last-Modified": MONDAY, "Date": MONDAY}, [200] * 4),
        ({}, {}, [200] * 4),
    ],
    ids=["etag", "date", "changed twice in a second", "neither"],
)
async def test_a_change_is_seen_and_an_unchanged_index_is_not_sent_again(web, source, old, new, statuses):
    web.pages["/index.json"] = page("甲", old)
    first = await source.checksums()
    assert await load_items(source, ["1"]) == [Item(id="1", title="甲")]
    web.pages["/index.json"] = page("乙", new)
    assert await load_items(source, ["1"]) == [Item(id="1", title="乙")]
    assert await source.checksums() != first
    assert web.statuses == statuses


async def test_a_redirect_on_the_same_host_is_followed(web, source):
    web.pages = {"/index.json": (302, {"Location": "/new.json"}, b""), "/new.json": page("乙")}
    assert await load_items(source, ["1"]) == [Item(id="1", title="乙")]


@pytest.mark.parametrize("origin", ["https://localhost", "http://127.0.0.1"])
async def test_a_redirect_to_another_host_or_out_of_tls_is_not_followed(web, source, origin):
    web.pages["/index.json"] = (302, {"Location": f"{origin}:{web.server_port}/new.json"}, b"")
    with pytest.raises(SourceError, match=f"redirects to {origin}, which the settings do not name"):
        await versions_of(source)


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((404, {}, b""), "answered HTTP 404"),
        ((304, {}, b""), "answered HTTP 304"),
        ((302, {"Location": "/index.json"}, b""), "redirects in a loop"),
        ((200, {"Content-Length": 999}, b"[]"), "broke off"),
        ((200, {}, b'[{"name": '), "is not valid JSON"),
        ((200, {"Content-Length": 200 * 2**20 + 1}, b""), "is over the limit of 200 MB"),
    ],
)
async def test_a_bad_reply_is_an_error_until_the_server_is_mended(web, source, reply, message):
    web.pages["/index.json"] = reply
    with pytest.raises(SourceError, match=f"^the index at 127.0.0.1 {message}"):
        await versions_of(source)
    web.pages["/index.json"] = page("甲")
    assert list(await versions_of(source)) == ["1"]


@pytest.mark.parametrize(("status", "is_refusal"), [(401, True), (403, True), (404, False), (503, False)])
async def test_only_a_server_that_refuses_has_withdrawn_the_index(web, source, status, is_refusal):
    web.pages["/index.json"] = (status, {}, b"")
    with pytest.raises(SourceError) as caught:
        await versions_of(source)
    assert isinstance(caught.value, RefusedError) == is_refusal


async def test_the_limit_counts_bytes_after_decompression(web, source, monkeypatch):
    monkeypatch.setattr("sitehub_core.model.limits.MAX_JSON_INDEX_BYTES", 2**20)
    web.pages["/index.json"] = (200, {"Content-Encoding": "gzip"}, gzip.compress(b"[]" + b" " * 2**21))
    with pytest.raises(SourceError, match="over the limit of 1 MB"):
        await versions_of(source)


async def test_an_unknown_certificate_is_refused(source, tmp_path):
    trustme.CA().cert_pem.write_to_path(tmp_path / "ca.pem")
    with pytest.raises(SourceError, match="certificate that is not trusted"):
        await versions_of(source)


async def test_a_server_that_is_down_is_named(web, source):
    web.shutdown()
    web.server_close()
    with pytest.raises(SourceError, match=r"^the index at 127\.0\.0\.1 is unreachable"):
        await versions_of(source)


async def test_secrets_in_the_address_reach_no_message_or_log(web, source, caplog):
    caplog.set_level(logging.DEBUG)
    web.pages["/index.json"] = (500, {}, b"")
    with pytest.raises(SourceError) as caught:
        await versions_of(source)
    assert "hush" not in f"{caught.value} {source.settings!r} {caplog.text}"
