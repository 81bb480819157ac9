"""A server with no key serves nobody who came through a proxy, unless its owner says so."""

import socket

import pytest

from tests.http.hub import post, send, write_hub
from tests.support.http import HttpServer

pytestmark = pytest.mark.slow

FORWARDED = {"X-Forwarded-For": "192.0.2.1"}


@pytest.mark.parametrize(
    "header",
    [
        "Forwarded",
        "X-Forwarded-For",
        "X-Forwarded-Host",
        "X-Forwarded-Proto",
        "X-Real-IP",
        "X_Real_IP",
        "Via",
        "CF-Connecting-IP",
        "True-Client-IP",
        "Ali-CDN-Real-IP",
        "REMOTE-HOST",
        "Tailscale-Funnel-Request",
    ],
)
def test_a_proxys_header_is_refused_with_the_next_step(open_gateway, header):
    reply = post(open_gateway.url, headers={header: "192.0.2.1", "Host": "hub.example.com"})
    assert reply.status_code == 403
    assert "`hex-site-hub key new NAME`, or HUB_API_KEYS), or pass --allow-anonymous" in reply.text


def test_only_the_health_check_answers_a_proxy(open_gateway):
    routes = ["POST /research/mcp", "GET /sse", "POST /messages/", "GET /readyz", "GET /healthz"]
    replies = [
        send(method, open_gateway.base_url + path, headers=FORWARDED)
        for method, path in map(str.split, routes)
    ]
    assert [reply.status_code for reply in replies] == [403, 403, 403, 403, 200]


def test_a_request_as_a_plain_nginx_sends_it_is_refused(open_gateway):
    with socket.create_connection((open_gateway.host, open_gateway.port)) as connection:
        connection.sendall(b"GET /sse HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n")
        assert connection.recv(4096).split()[1] == b"403"


def test_a_key_lets_a_proxy_through(gateway):
    assert post(gateway.url, "owner-key", headers=FORWARDED).status_code == 200


@pytest.mark.parametrize(("options", "status"), [([], 403), (["--allow-anonymous"], 200)])
def test_a_sites_own_server_needs_the_flag_too(tmp_path, options, status):
    with HttpServer("site", "manual", *options, "--config", write_hub(tmp_path)) as site:
        assert [post(site.url).status_code, post(site.url, headers=FORWARDED).status_code] == [200, status]
