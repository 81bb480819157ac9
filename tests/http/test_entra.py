"""Microsoft Entra is asked for `api://APP/read`, and grants `read`. The tokens here are made up in its shape."""

from contextlib import asynccontextmanager

import httpx2
import pytest

from sitehub_core.serving.http.app import HttpApp
from sitehub_core.serving.http.endpoints import Endpoints
from sitehub_core.serving.http.oauth import OAuthResourceServer
from sitehub_core.serving.http.scopes import grants_scope
from sitehub_core.serving.own_server import OwnServer
from sitehub_core.serving.settings import AuthSettings, HttpSettings, OAuthSettings
from tests.http.hub import message
from tests.support.http import bearer

APP = "00001111-aaaa-2222-bbbb-3333cccc4444"
OTHER_APP = "55556666-dddd-7777-eeee-8888ffff9999"
TENANT = "aaaabbbb-0000-cccc-1111-dddd2222eeee"
READ = f"api://{APP}/read"
WRITE = f"api://{APP}/write"


@asynccontextmanager
async def open_hub(issuer):
    server = OwnServer("notes", "")
    server.tool(lambda: "read", name="look", annotations={"readOnlyHint": True})
    server.tool(lambda: "written", name="save")
    endpoints = Endpoints(server, dict)
    oauth = {
        "issuer": issuer.url,
        "audience": [APP, OTHER_APP],
        "required_scopes": [READ],
        "write_scope": WRITE,
    }
    app = HttpApp(lambda _: endpoints, HttpSettings(public_url="http://127.0.0.1"), AuthSettings(oauth=oauth))
    client = httpx2.AsyncClient(
        transport=httpx2.ASGITransport(app),
        base_url="http://127.0.0.1",
        headers={"Accept": "application/json"},
    )
    async with app.running(), client:
        yield client


async def call(client, tool, token):
    return await client.post(
        "/mcp", json=message("tools/call", name=tool, arguments={}), headers=bearer(token)
    )


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("audience", "claims", "statuses"),
    [
        (APP, {"scp": "read"}, [200, 403]),
        (APP, {"scp": "read write"}, [200, 200]),
        (APP, {"scp": "write"}, [403, 403]),
        (APP, {"scp": "read", "roles": ["write", WRITE]}, [200, 403]),
        (APP, {"roles": ["read", "write"]}, [403, 403]),
        (OTHER_APP, {"scp": "read write"}, [403, 403]),
    ],
)
async def test_short_scope_names_allow_reading_and_writing(issuer, audience, claims, statuses):
    token = issuer.token(audience, scope=None, tid=TENANT, **claims)
    async with open_hub(issuer) as client:
        replies = [await call(client, tool, token) for tool in ("look", "save")]
    assert [reply.status_code for reply in replies] == statuses


@pytest.mark.anyio
async def test_the_research_route_judges_short_names_by_its_own_audience(issuer):
    scopes = ["https://example.com/hub/read"]
    settings = OAuthSettings(issuer=issuer.url, research_audience=[APP], required_scopes=scopes)
    token = issuer.token(APP, scope=None, tid=TENANT, scp="read")

    caller = await OAuthResourceServer(settings, "http://127.0.0.1").identify(token, "/research/mcp")

    assert (caller.is_oauth, caller.may_write) == (True, False)


@pytest.mark.anyio
async def test_clients_are_told_to_ask_for_the_full_names(issuer):
    async with open_hub(issuer) as client:
        metadata = await client.get("/.well-known/oauth-protected-resource/mcp")
        unsigned = await call(client, "look", None)
        read_only = await call(client, "save", issuer.token(APP, scope=None, tid=TENANT, scp="read"))
    assert metadata.json()["scopes_supported"] == [READ, WRITE]
    assert f'scope="{READ}"' in unsigned.headers["www-authenticate"]
    assert f'scope="{READ} {WRITE}"' in read_only.headers["www-authenticate"]


@pytest.mark.parametrize(
    ("scope", "token_audience", "configured_audience", "is_granted"),
    [
        ("write", APP, [APP], True),
        (WRITE, f"api://{APP}", [f"api://{APP}"], True),
        (f"{APP}/write", APP, [APP, OTHER_APP], True),
        (f"api://{TENANT}/{APP}/write", APP, [APP, OTHER_APP], True),
        ("https://example.com/mcp/write", "https://example.com/mcp", [], True),
        ("https://example.com/mcp/write", APP, [APP], True),
        ("https://example.com/mcp/write", APP, [APP, OTHER_APP], False),
        ("https://example.com/mcp/write", OTHER_APP, [APP], False),
        ("api://hub/write", "api://other", ["api://other"], False),
        (WRITE, OTHER_APP, [OTHER_APP], False),
        (f"api://{APP}/admin.write", APP, [APP], False),
        ("hub:write", APP, [APP], False),
    ],
)
def test_a_short_name_counts_only_for_the_scopes_own_application(
    scope, token_audience, configured_audience, is_granted
):
    claims = {"tid": TENANT, "aud": token_audience, "scp": "read write"}
    assert grants_scope(claims, scope, configured_audience) is is_granted


@pytest.mark.parametrize(
    "claims",
    [
        {"aud": APP, "scp": "write"},
        {"aud": APP, "tid": TENANT, "scope": "write"},
        {"aud": APP, "tid": TENANT, "scope": "write", "scp": "read"},
        {"aud": APP, "tid": TENANT, "scp": ["write"]},
        {"aud": [APP, OTHER_APP], "tid": TENANT, "scp": "write"},
    ],
)
def test_another_issuers_short_name_grants_nothing(claims):
    assert not grants_scope(claims, WRITE, [APP])
