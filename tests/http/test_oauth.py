import re

import anyio
import pytest

from sitehub_core.serving.http.errors import HttpError
from sitehub_core.serving.http.issuer_keys import MAX_KEY_AGE_S, REFRESH_AFTER_S, IssuerKeys
from sitehub_core.serving.settings import OAuthSettings
from tests.http.hub import post, send, sites_seen, write_hub
from tests.http.issuer import Issuer, Recorder, new_key
from tests.support.http import HttpServer, open_http

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize(("path", "key_id"), [("/mcp", "rsa"), ("/sse", "curve")])
async def test_the_issuers_token_opens_both_transports(gateway, issuer, path, key_id):
    url = gateway.base_url + path
    async with open_http(url, issuer.token(url, key_id)) as hub:
        assert await hub.ids("manual", "缓存") == ["page.md"]


@pytest.mark.parametrize(
    ("change", "status", "reason"),
    [
        ({"exp": 1}, 401, "expired"),
        ({"exp": None}, 401, "lacks exp"),
        ({"nbf": 2**40}, 401, "not valid yet"),
        ({"aud": "https://other.example.com/mcp"}, 401, "another audience"),
        ({"aud": None}, 401, "lacks exp, iss or aud"),
        ({"iss": "https://other.example.com"}, 401, "another issuer"),
        ({"signed_with": ("RS256", new_key("RS256"))}, 401, "not known"),
        ({"signed_with": ("ES256", new_key("ES256"))}, 401, "not known"),
        ({"signed_with": ("HS256", "s" * 32)}, 401, "not known"),
        ({"signed_with": ("none", None)}, 401, "not known"),
        ({"scope": "hub:reader"}, 403, "lacks the scope hub:read"),
    ],
)
def test_a_wrong_token_is_refused_with_the_reason(gateway, issuer, change, status, reason):
    reply = post(gateway.url, issuer.token(gateway.url, **change))
    assert reply.status_code == status
    assert reason in reply.json()["error_description"]


@pytest.mark.parametrize(("method", "path"), [("POST", "/mcp"), ("GET", "/sse")])
def test_the_challenge_leads_to_the_metadata(gateway, issuer, method, path):
    challenge = send(method, gateway.base_url + path).headers["www-authenticate"]
    fields = dict(re.findall(r'(\w+)="([^"]*)"', challenge))
    address = f"{gateway.base_url}/.well-known/oauth-protected-resource{path}"
    assert fields == {"resource_metadata": address, "scope": "hub:read"}
    assert send("GET", address).json() == {
        "resource": gateway.base_url + path,
        "authorization_servers": [issuer.url],
        "bearer_methods_supported": ["header"],
        "scopes_supported": ["hub:read"],
    }


@pytest.mark.slow
def test_oauth_can_be_set_from_the_environment_and_limited_to_sites(tmp_path, issuer):
    env = {
        "HUB_AUTH__OAUTH__ISSUER": issuer.url,
        "HUB_AUTH__OAUTH__JWKS_URL": f"{issuer.url}/keys",
        "HUB_AUTH__OAUTH__AUDIENCE": "hub-api",
        "HUB_AUTH__OAUTH__RESEARCH_AUDIENCE": "chatgpt",
        "HUB_AUTH__OAUTH__SITES": "manual",
    }
    with HttpServer("serve", "--config", write_hub(tmp_path), env=env) as server:
        assert sites_seen(server.url, issuer.token(["account", "hub-api"])) == ["manual"]
        assert post(server.url, issuer.token(server.url)).status_code == 401
        research = f"{server.base_url}/research/mcp"
        assert [post(research, issuer.token(each)).status_code for each in ("chatgpt", "hub-api")] == [
            200,
            401,
        ]


class Watched:
    """An issuer of its own, and its keys as a server with a stopped clock sees them."""

    def __init__(self, issuer):
        self.issuer, self.now = issuer, 0
        self._keys = IssuerKeys(OAuthSettings(issuer=issuer.url), lambda: self.now)

    async def knows(self, key_id):
        return bool(await self._keys.find(key_id))


@pytest.fixture
def watched():
    with Issuer() as issuer:
        yield Watched(issuer)


async def test_a_new_key_is_fetched_and_the_old_one_dropped(watched):
    assert await watched.knows("rsa")
    watched.issuer.publish(next="ES256")
    watched.now = 10
    assert [await watched.knows("next"), await watched.knows("rsa")] == [True, False]


async def test_a_withdrawn_key_stops_working_with_no_new_one_in_use(watched):
    assert await watched.knows("rsa")
    watched.issuer.publish(next="ES256")
    watched.now = REFRESH_AFTER_S + 1
    while await watched.knows("rsa"):
        await anyio.sleep(0.01)
    assert await watched.knows("next")


async def test_many_unknown_key_ids_cost_the_issuer_one_fetch(watched):
    async with anyio.create_task_group() as tasks:
        for number in range(20):
            tasks.start_soon(watched.knows, str(number))
    assert not await watched.knows("another")
    assert [path for path, *_ in watched.issuer.requests].count("/keys") == 1


async def test_known_keys_outlast_the_issuers_outage_for_a_day(watched):
    assert await watched.knows("rsa")
    watched.issuer.documents.clear()
    watched.now = MAX_KEY_AGE_S - 10
    assert [await watched.knows("another"), await watched.knows("rsa")] == [False, True]
    watched.now = MAX_KEY_AGE_S + 10
    with pytest.raises(HttpError) as refusal:
        await watched.knows("rsa")
    assert refusal.value.status == 503


async def test_keys_on_a_server_that_the_settings_do_not_name_are_not_fetched(watched, caplog):
    with Recorder() as other:
        watched.issuer.documents["/.well-known/openid-configuration"] = {"jwks_uri": f"{other.url}/keys"}
        with pytest.raises(HttpError):
            await watched.knows("rsa")
    assert other.requests == []
    assert "jwks_url must name" in caplog.text
