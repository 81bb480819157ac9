from urllib.parse import urljoin

import anyio
import pytest

from tests.http.hub import message, post, send, sse_stream
from tests.support.http import open_http

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

HELLO = message(
    "initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo={"name": "test", "version": "1"}
)


@pytest.mark.parametrize("mode", ["auto", "legacy"])
@pytest.mark.parametrize("path", ["/mcp", "/mcp/", "/sse", "/sse/"])
async def test_a_search_works_on_every_path(gateway, payroll, path, mode):
    async with open_http(gateway.base_url + path, "owner-key", mode=mode) as hub:
        assert await hub.ids("manual", "缓存") == ["page.md"]
    async with open_http(payroll.base_url + path, "owner-key", mode=mode) as site:
        assert (await site.call("get_content", item_id="page.md"))["title"] == "薪酬明细"


@pytest.mark.parametrize(("path", "mode"), [("/mcp", "auto"), ("/mcp", "legacy"), ("/sse", "legacy")])
async def test_calls_at_once_each_get_their_own_reply(open_gateway, path, mode):
    asked, answered = ["manual", "payroll"] * 10, {}

    async def read(number, site):
        answered[number] = (await hub.call("get_content", site=site, item_id="page.md"))["site"]

    async with open_http(open_gateway.base_url + path, mode=mode) as hub, anyio.create_task_group() as tasks:
        for number, site in enumerate(asked):
            tasks.start_soon(read, number, site)
    assert answered == dict(enumerate(asked))


@pytest.mark.parametrize("path", ["/mcp", "/mcp/"])
def test_initialize_is_answered_with_no_redirect(open_gateway, path):
    reply = post(open_gateway.base_url + path, body=HELLO)
    assert (reply.status_code, reply.json()["result"]["serverInfo"]["name"]) == (200, "hex-site-hub")


def test_a_replica_serves_a_client_that_met_another(gateway, open_gateway):
    session = post(gateway.url, "owner-key", HELLO).headers.get("mcp-session-id")
    headers = {"MCP-Protocol-Version": "2025-06-18"} | ({"Mcp-Session-Id": session} if session else {})
    assert post(open_gateway.url, headers=headers).json() == post(gateway.url, "owner-key").json()


@pytest.mark.parametrize(
    ("method", "path", "status", "advice"),
    [("GET", "/mcp", 405, "needs /sse"), ("POST", "/sse", 405, "needs /mcp"), ("POST", "/", 404, "use /mcp")],
)
def test_the_wrong_path_for_a_transport_names_the_right_one(open_gateway, method, path, status, advice):
    reply = send(method, open_gateway.base_url + path)
    assert reply.status_code == status
    assert advice in reply.json()["error_description"]


@pytest.mark.parametrize(
    ("prefix", "advertised"),
    [("/hub/", "/hub/messages/"), ("", "./messages/"), ("//other.example.com", "./messages/")],
)
def test_the_address_for_messages_keeps_a_prefix_and_never_leaves_the_host(gateway, prefix, advertised):
    with sse_stream(gateway.sse_url, "owner-key", headers={"X-Forwarded-Prefix": prefix}) as events:
        assert next(events).partition("?")[0] == advertised


def test_a_prefix_that_the_proxy_passes_on_is_served(gateway):
    reply = post(f"{gateway.base_url}/hub/mcp", "owner-key", headers={"X-Forwarded-Prefix": "/hub"})
    assert reply.status_code == 200


def test_an_sse_session_takes_messages_only_from_its_own_key(gateway):
    with sse_stream(gateway.sse_url, "owner-key") as events:
        address = urljoin(gateway.sse_url, next(events))
        statuses = [
            post(address, key, HELLO).status_code for key in (None, "second-key", "guest-key", "owner-key")
        ]
        assert statuses == [401, 404, 404, 202]
        assert "hex-site-hub" in next(events)


@pytest.mark.parametrize(
    ("body", "status"),
    [(b"{", 400), (b"\xff\xfe", 400), (b"[" * 100_000, 400), (b" " * 5_000_000, 413)],
    ids=["cut short", "not UTF-8", "deep", "huge"],
)
def test_a_bad_body_is_refused_and_the_server_goes_on(open_gateway, body, status):
    reply = send("POST", open_gateway.url, headers={"Content-Type": "application/json"}, content=body)
    assert (reply.status_code, post(open_gateway.url).status_code) == (status, 200)


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:1", 200),
        ("[::1]:8090", 200),
        ("HUB.example.com", 200),
        ("nas.lan.example.com:8443", 200),
        ("other.example.com", 421),
        ("localhost.example.com", 421),
        ("other.example.com@localhost", 421),
        ("[", 421),
    ],
)
def test_only_known_host_names_are_served(gateway, host, status):
    assert post(gateway.url, "owner-key", headers={"Host": host}).status_code == status


@pytest.mark.parametrize(
    ("origin", "status"),
    [
        ("http://localhost:6274", 200),
        ("https://app.example.com", 200),
        ("http://app.example.com", 403),
        ("https://other.example.com", 403),
        ("null", 403),
    ],
)
def test_only_known_origins_are_served(gateway, origin, status):
    assert post(gateway.url, "owner-key", headers={"Origin": origin}).status_code == status


@pytest.mark.parametrize(("method", "path"), [("POST", "/mcp"), ("GET", "/sse"), ("POST", "/messages/")])
def test_host_and_origin_are_checked_with_no_key_set(open_gateway, method, path):
    foreign = [{"Host": "other.example.com"}, {"Origin": "https://other.example.com"}]
    assert [send(method, open_gateway.base_url + path, headers=h).status_code for h in foreign] == [421, 403]


def test_an_allowed_web_page_passes_the_browsers_preflight(gateway):
    def allowed(origin):
        asked = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
        reply = send("OPTIONS", gateway.url, headers={"Origin": origin, **asked})
        return reply.headers.get("access-control-allow-origin")

    assert allowed("https://app.example.com") == "https://app.example.com"
    assert allowed("https://other.example.com") is None
