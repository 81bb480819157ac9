"""No spelling of a path, and no method, gets round the guards or is answered with a redirect."""

import pytest

from tests.http.hub import send

pytestmark = pytest.mark.slow

METHODS = ["GET", "HEAD", "POST", "DELETE", "OPTIONS"]
ROUTES = ["/mcp", "/mcp//", "/hub/mcp/", "/research/mcp/", "/sse/", "/messages", "/readyz/", "/%6dcp"]
UNKNOWN_PATHS = ["/", "//mcp", "/MCP", "/mcp/x", "/healthz/mcp", "/hub", "/hub/hub/mcp"]
PREFIX = {"X-Forwarded-Prefix": "/hub"}


def statuses(server, paths, headers):
    found = set()
    for path in paths:
        for method in METHODS:
            found.add(send(method, server.base_url + path, headers=headers).status_code)
    return found


def test_every_route_asks_for_a_key_whatever_the_method(gateway):
    assert statuses(gateway, ROUTES, PREFIX) == {401}


def test_a_path_that_is_nearly_a_route_is_not_found(gateway):
    assert statuses(gateway, UNKNOWN_PATHS, PREFIX) == {404}


def test_the_host_is_checked_before_routing(gateway):
    paths = ["/mcp/", "/unknown", "/.well-known/oauth-protected-resource/mcp"]
    assert statuses(gateway, paths, {"Host": "other.example.com"}) == {421}


def test_head_opens_no_sse_stream(gateway):
    reply = send("HEAD", gateway.sse_url, "owner-key")
    assert (reply.status_code, reply.headers["allow"]) == (405, "GET")
