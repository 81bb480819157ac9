"""The one HTTP client: proxies, certificates, redirects and `Retry-After`, against servers on loopback."""

import gzip
import hashlib
import os
import socket
import ssl
import sys
import time
import tracemalloc
import zlib
from contextlib import aclosing, contextmanager
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler

import brotli
import httpx
import pytest
import trustme
from cryptography import x509

from sitehub_core.discovery.visit.faults import FaultCause, LinkError
from sitehub_core.discovery.visit.visitor import VisitLimits, Visitor
from sitehub_core.sources.fetcher import (
    Fetched,
    Fetcher,
    FetchError,
    ProxyError,
    RedirectRefusedError,
    TooLargeError,
    is_same_host_redirect,
)
from sitehub_core.sources.hosts import host_of, is_on_host
from sitehub_core.sources.proxy_choice import choose_proxy
from tests.support.thread_server import ThreadServer

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

pytestmark = pytest.mark.anyio

# Only a proxy of these tests is ever asked for this host, and the proxy answers by itself.
SITE = "http://site.invalid/page"


class Handler(BaseHTTPRequestHandler):
    """Gives the server's `reply` to every request, so it also stands in for an HTTP proxy."""

    def do_GET(self):
        self.server.requests.append((self.path, self.headers["Authorization"]))
        status, headers, body = self.server.reply
        self.send_response_only(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_CONNECT = do_GET


class RedirectingHandler(Handler):
    """Redirects the first request to the server's `location`, which is sent as raw bytes."""

    def do_GET(self):
        is_first = not self.server.requests
        redirect = (302, {"Location": self.server.location.decode("latin-1")}, b"")
        self.server.reply = redirect if is_first else (200, {}, b"text")
        super().do_GET()


class SocksHandler(Handler):
    """Accepts a SOCKS5 connection to a named host, and then answers as that host."""

    def handle(self):
        _version, method_count = self.rfile.read(2)
        self.rfile.read(method_count)
        self.wfile.write(b"\x05\x00")
        name_length = self.rfile.read(5)[-1]
        self.rfile.read(name_length + 2)
        self.wfile.write(b"\x05\x00\x00\x01" + bytes(6))
        super().handle()


class ClosingHandler(Handler):
    def handle(self):
        self.request.recv(100)


@contextmanager
def serve(handler=Handler, tls=None):
    with ThreadServer(handler, tls) as server:
        server.reply = (200, {}, b"text")
        server.requests = []
        yield server


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch):
    for name in list(os.environ):
        if name.upper().endswith("_PROXY") or name.startswith("SSL_CERT_"):
            monkeypatch.delenv(name)


@pytest.fixture
def dead_address():
    """An address whose port is reserved, and refuses connections."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{reserved.getsockname()[1]}"


@pytest.fixture
async def fetcher():
    async with aclosing(Fetcher(silence_s=20, total_s=30)) as fetcher:
        yield fetcher


@pytest.mark.parametrize("scheme", ["http://", ""])
async def test_a_request_goes_through_the_proxy_though_no_proxy_has_brackets(fetcher, monkeypatch, scheme):
    with serve() as proxy:
        monkeypatch.setenv("HTTP_PROXY", scheme + proxy.address)
        monkeypatch.setenv("NO_PROXY", "localhost,[::1],127.0.0.0/8")
        fetched = await fetcher.get(SITE, max_bytes=100)
    assert (fetched.body, proxy.requests) == (b"text", [(SITE, None)])


@pytest.mark.parametrize("scheme", ["socks", "socks5", "socks5h"])
async def test_a_request_goes_through_a_socks_proxy(fetcher, monkeypatch, scheme):
    with serve(SocksHandler) as proxy:
        monkeypatch.setenv("ALL_PROXY", f"{scheme}://{proxy.address}/")
        fetched = await fetcher.get(SITE, max_bytes=100)
    assert (fetched.body, proxy.requests) == (b"text", [("/page", None)])


async def test_loopback_never_goes_through_a_proxy(fetcher, monkeypatch):
    with serve() as proxy, serve() as site:
        monkeypatch.setenv("ALL_PROXY", f"http://{proxy.address}")
        await fetcher.get(f"http://{site.address}/", max_bytes=100)
    assert (proxy.requests, site.requests) == ([], [("/", None)])


@pytest.mark.parametrize(
    ("no_proxy", "url", "is_direct"),
    [
        ("", "https://example.com/", False),
        ("", "http://localhost:8000/", True),
        ("", "http://[::1]/", True),
        ("a.example, *", "https://example.com/", True),
        ("Example.com", "https://example.com/", True),
        ("example.com", "https://www.example.com:8443/", True),
        ("example.com", "https://badexample.com/", False),
        (".example.com", "https://example.com/", False),
        ("*.example.com", "https://www.example.com/", True),
        ("example.com:8443", "https://example.com:8443/", True),
        ("example.com:8443", "https://example.com/", False),
        ("http://example.com", "http://example.com/", True),
        ("http://example.com", "https://example.com/", False),
        ("[2001:db8::1]", "http://[2001:db8::1]:8000/", True),
        ("2001:db8::1", "http://[2001:db8::1]/", True),
    ],
)
def test_no_proxy_decides_which_hosts_are_reached_directly(no_proxy, url, is_direct):
    proxy = choose_proxy(httpx.URL(url), {"all": "http://proxy.invalid", "no": no_proxy})
    assert (proxy is None) == is_direct


@pytest.mark.parametrize(
    "proxy", ["http://me:hush@{}", "socks://{}", "socks4://me:hush@{}", "http://me:hush/@{}"]
)
async def test_a_dead_or_unusable_proxy_is_blamed_without_its_login(
    fetcher, monkeypatch, dead_address, proxy
):
    monkeypatch.setenv("ALL_PROXY", proxy.format(dead_address))
    with pytest.raises(ProxyError, match="through the proxy that ALL_PROXY") as caught:
        await fetcher.get(SITE, max_bytes=100)
    assert "hush" not in str(caught.value)


async def test_a_proxy_that_refuses_a_tunnel_is_blamed(fetcher, monkeypatch):
    with serve() as proxy:
        proxy.reply = (407, {}, b"")
        monkeypatch.setenv("HTTPS_PROXY", proxy.address)
        with pytest.raises(ProxyError, match="HTTPS_PROXY"):
            await fetcher.get("https://site.invalid/", max_bytes=100)


async def test_a_socks_proxy_that_hangs_up_is_blamed(fetcher, monkeypatch):
    with serve(ClosingHandler) as proxy:
        monkeypatch.setenv("ALL_PROXY", f"socks://{proxy.address}")
        with pytest.raises(ProxyError):
            await fetcher.get(SITE, max_bytes=100)


async def test_a_dead_proxy_does_not_make_a_link_dead(monkeypatch, dead_address):
    monkeypatch.setenv("HTTP_PROXY", dead_address)
    async with aclosing(Visitor([SITE], VisitLimits("doctor", silence_s=20, visit_s=60))) as visitor:
        with pytest.raises(LinkError) as caught:
            await visitor.open(SITE)
    assert caught.value.fault.cause == FaultCause.UNDECIDED


@pytest.fixture
def tls_site(tmp_path):
    """An HTTPS server. Its authority's certificate is in `tmp_path`, under the name that OpenSSL looks for."""
    authority = trustme.CA()
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / f"{subject_hash(authority)}.0")
    with serve(tls=context) as server:
        yield f"https://{server.address}/"


def subject_hash(authority):
    """OpenSSL's hash of a certificate's subject: SHA-1 of its parts in DER, in lower case."""
    subject = x509.load_pem_x509_certificate(authority.cert_pem.bytes()).subject
    parts = b""
    for attribute in subject:
        name = x509.Name([x509.NameAttribute(attribute.oid, attribute.value.lower())])
        parts += name.public_bytes()[2:]
    return hashlib.sha1(parts).digest()[3::-1].hex()


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "SSL_CERT_DIR"])
async def test_an_authority_in_a_variable_is_trusted(fetcher, monkeypatch, tmp_path, tls_site, variable):
    [certificate] = tmp_path.glob("*.0")
    monkeypatch.setenv(variable, str(certificate if variable == "SSL_CERT_FILE" else tmp_path))
    assert (await fetcher.get(tls_site, max_bytes=100)).body == b"text"


async def test_an_authority_that_the_system_does_not_know_is_refused(fetcher, tls_site):
    with pytest.raises(FetchError, match="certificate that is not trusted"):
        await fetcher.get(tls_site, max_bytes=100)


async def test_a_missing_certificate_file_is_named(fetcher, monkeypatch, tmp_path, tls_site):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "absent.pem"))
    with pytest.raises(FetchError, match="SSL_CERT_FILE is not a readable PEM file"):
        await fetcher.get(tls_site, max_bytes=100)


async def test_a_token_or_a_login_never_follows_a_redirect_to_another_host(fetcher):
    with serve() as site, serve() as other:
        site.reply = (307, {"Location": f"http://{other.address}/"}, b"")
        token = {"Authorization": "Bearer hush"}
        fetched = await fetcher.call_api("GET", f"http://{site.address}/", headers=token, max_bytes=100)
        assert (fetched.status, site.requests) == (307, [("/", "Bearer hush")])

        with_login = f"http://me:hush@{site.address}/"
        with pytest.raises(RedirectRefusedError):
            await fetcher.get(with_login, max_bytes=100)
        assert other.requests == []

        await fetcher.get(with_login, max_bytes=100, may_follow=lambda old, new: True)
        assert other.requests == [("/", None)]


async def test_an_api_error_has_its_body_within_the_limit(fetcher):
    with serve() as site:
        site.reply = (422, {"Content-Encoding": "gzip"}, gzip.compress(b"x" * 100))
        url = f"http://{site.address}/"
        assert (await fetcher.call_api("GET", url, headers={}, max_bytes=100)).body == b"x" * 100
        with pytest.raises(TooLargeError):
            await fetcher.call_api("GET", url, headers={}, max_bytes=99)


@pytest.mark.parametrize(
    ("old", "new", "is_followed"),
    [
        ("http://a.example/", "https://A.example:443/b", True),
        ("https://例子.example/", "https://xn--fsqu00a.example/", True),
        ("http://a.example:8000/", "http://a.example:8000/b", True),
        ("https://a.example/", "http://a.example/", False),
        ("https://a.example/", "https://a.example:8443/", False),
        ("https://a.example/", "https://www.a.example/", False),
        ("https://a.example/", "https://a.example:99999/", False),
    ],
)
def test_a_redirect_must_keep_its_host_its_port_and_tls(old, new, is_followed):
    assert is_same_host_redirect(old, new) == is_followed


@pytest.mark.parametrize(
    ("value", "seconds"),
    [
        (" 30 ", 30),
        (formatdate(1_000_090, usegmt=True), 90),
        (time.asctime(time.gmtime(1_000_090)), 90),
        (formatdate(5, usegmt=True), 0),
        ("", None),
        ("-1", None),
        ("soon", None),
    ],
)
def test_retry_after_is_seconds_or_a_date(monkeypatch, value, seconds):
    monkeypatch.setattr(time, "time", lambda: 1_000_000)
    assert Fetched(SITE, 429, {"retry-after": value}).retry_after_s == seconds


@pytest.mark.parametrize("host", ["blog.busineß.example", "straße.example", "例子.example", "ς.example"])
def test_the_host_that_is_checked_is_the_host_that_the_client_would_contact(host):
    url = f"https://{host}/a.png"

    assert host_of(url).name == httpx.URL(url).raw_host.decode()
    assert not is_on_host(url, "https://blog.business.example/")


@pytest.mark.parametrize(
    ("body", "encoding", "start"),
    [
        ("<p>café — it’s déjà vu</p>".encode() + b"\xe2\x80", "", "<p>café — it’s"),
        ("<p>作者：张三写的文章</p>".encode() + b"\xe4\xb8", "", "<p>作者：张三"),
        ("<p>作者：张三写的文章</p>".encode("gbk") + b"\xff", "gbk", "<p>作者：张三"),
        ("<p>Un café très agréable à côté de l'église</p>".encode("latin-1"), "", "<p>Un café très"),
    ],
)
def test_a_declared_latin1_reads_only_pages_that_are_in_it(body, encoding, start):
    reply = Fetched("https://a.example/", 200, {"content-type": "text/html; charset=iso-8859-1"}, body)

    assert reply.text(encoding).startswith(start)


def test_only_html_is_read_by_the_charset_in_its_meta():
    body = '<meta charset="windows-1252"><p>Café</p>'.encode("cp1252")

    assert "Café" in Fetched(SITE, 200, {"content-type": "text/html"}, body).text()
    assert "Café" not in Fetched(SITE, 200, {"content-type": "text/markdown"}, body).text()


@pytest.mark.parametrize(
    ("status", "max_bytes", "body"), [(404, 4, b"text"), (404, 3, b""), (403, 4, b""), (500, 4, b"")]
)
async def test_an_error_has_its_body_if_its_status_is_listed_and_it_fits(status, max_bytes, body):
    async with aclosing(Fetcher(silence_s=20, total_s=30, error_bodies=[404])) as fetcher:
        with serve() as site:
            site.reply = (status, {}, b"text")
            fetched = await fetcher.get(f"http://{site.address}/", max_bytes=max_bytes)
    assert (fetched.status, fetched.body) == (status, body)


COMPRESSORS = [
    ("br", lambda data: brotli.compress(data, quality=1)),
    ("zstd", zstd.compress),
    ("deflate", zlib.compress),
    ("deflate", lambda data: zlib.compress(data, wbits=-zlib.MAX_WBITS)),
    ("X-GZIP", lambda data: gzip.compress(data) + b"\n<!-- cached -->"),
    ("gzip, br", lambda data: brotli.compress(gzip.compress(data))),
]


@pytest.mark.parametrize(("coding", "compress"), [*COMPRESSORS, ("utf-8", bytes), ("identity", bytes)])
async def test_a_compressed_body_is_read_up_to_the_limit(fetcher, coding, compress):
    text = b"text " * 600_000
    with serve() as site:
        site.reply = (200, {"Content-Encoding": coding}, compress(text))
        url = f"http://{site.address}/"
        assert (await fetcher.get(url, max_bytes=len(text))).body == text
        with pytest.raises(TooLargeError):
            await fetcher.get(url, max_bytes=len(text) - 1)


@pytest.mark.parametrize(("coding", "compress"), COMPRESSORS)
async def test_a_compression_bomb_is_refused_without_being_inflated(fetcher, coding, compress):
    with serve() as site:
        url = f"http://{site.address}/"
        await fetcher.get(url, max_bytes=100)  # This imports the libraries.
        site.reply = (200, {"Content-Encoding": coding}, compress(bytes(64 << 20)))
        tracemalloc.start()
        try:
            with pytest.raises(TooLargeError):
                await fetcher.get(url, max_bytes=1 << 20)
            _, peak_bytes = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
    assert peak_bytes < 16 << 20


@pytest.mark.parametrize("coding", ["br", "zstd", "deflate", "gzip", "br, br, br, br"])
async def test_a_body_that_is_not_compressed_as_it_claims_is_the_servers_fault(fetcher, coding):
    with serve() as site:
        site.reply = (200, {"Content-Encoding": coding}, b"<!doctype html><p>text</p>")
        with pytest.raises(FetchError, match="check the server"):
            await fetcher.get(f"http://{site.address}/", max_bytes=100)


@pytest.mark.parametrize(
    "target", ["/%D6%D0%ce%c4/?q=%B2%E2+%ca%d4", "/a|b/[1]^2?x=|[]^{}", "/100%/%zz?p=5%", "/a//b%2Fc;v=1?"]
)
async def test_an_address_is_requested_as_written_with_its_host_in_punycode(fetcher, monkeypatch, target):
    with serve() as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.address)
        await fetcher.get(f"http://例子.invalid{target}", max_bytes=100)
    assert proxy.requests == [(f"http://xn--fsqu00a.invalid{target}", None)]


@pytest.mark.parametrize(
    ("location", "target"),
    [
        ("/中文/?q=中".encode(), "/%E4%B8%AD%E6%96%87/?q=%E4%B8%AD"),
        ("/中文/?q=中".encode("gbk"), "/%D6%D0%CE%C4/?q=%D6%D0"),
        ("http://例子.invalid/中".encode(), "/%E4%B8%AD"),
        (b"%d6%d0/100%", "/a/%d6%d0/100%"),
        (b"..\\c d", "/c%20d"),
        (b"c//d", "/a/c//d"),
        (b"?p=2", "/a/b?p=2"),
    ],
)
async def test_a_redirect_leads_where_it_would_lead_a_browser(fetcher, monkeypatch, location, target):
    with serve(RedirectingHandler) as proxy:
        proxy.location = location
        monkeypatch.setenv("HTTP_PROXY", proxy.address)
        fetched = await fetcher.get("http://例子.invalid/a/b", max_bytes=100)
    url = f"http://xn--fsqu00a.invalid{target}"
    assert (fetched.url, proxy.requests[-1]) == (url, (url, None))
