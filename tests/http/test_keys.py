import re
import tomllib

import httpx2
import pytest

from sitehub_core.serving.caller import Caller
from sitehub_core.serving.http.errors import HttpError
from sitehub_core.serving.http.guards import RateLimiter
from sitehub_gateway.config import load_config
from tests.http.hub import KEYS, entry, message, post, send, sites_seen, write_hub
from tests.http.issuer import Recorder
from tests.support.http import HttpServer, bearer, open_http
from tests.support.hub import run_command, write_config

pytestmark = [pytest.mark.anyio, pytest.mark.slow]


@pytest.mark.parametrize("key", [None, "wrong", "owner-ke", "OWNER-KEY", KEYS[0]["sha256"], "a.b.c"])
def test_nothing_is_served_without_a_right_key(gateway, payroll, key):
    requests = [
        ("POST", "/mcp"),
        ("POST", "/mcp/"),
        ("GET", "/sse"),
        ("POST", "/messages/"),
        ("GET", "/readyz"),
    ]
    replies = [send(method, s.base_url + path, key) for s in (gateway, payroll) for method, path in requests]
    assert {(r.status_code, r.headers["www-authenticate"].split()[0]) for r in replies} == {(401, "Bearer")}


@pytest.mark.parametrize("header", [b"Bearer", b"Basic owner-key", b"owner-key", "Bearer 密钥".encode()])
def test_a_malformed_authorization_header_is_refused(gateway, header):
    assert post(gateway.url, headers={"Authorization": header}).status_code == 401


def test_each_key_sees_its_own_sites(gateway):
    # guest-key is in HUB_API_KEYS too, which must not lift its limit.
    assert {
        key: sites_seen(gateway.url, key) for key in ("owner-key", "plain-two", "guest-key", "clerk-key")
    } == {
        "owner-key": ["manual", "payroll"],
        "plain-two": ["manual", "payroll"],
        "guest-key": ["manual"],
        "clerk-key": ["payroll"],
    }


async def everything_told(url, key):
    async with open_http(url, key) as hub:
        client = hub.client
        told = [client.instructions, await client.list_tools(), await client.list_resources()]
        told += [await client.list_prompts(), await client.get_prompt("gather_week")]
        told += [await client.read_resource("hub://overview")]
        told += [await hub.call("search_all", keyword=keyword) for keyword in ("", "缓存", "奖金")]
        told += [
            await hub.error("search_content", site="unknown"),
            await hub.error("search_all", sites="unknown"),
            await hub.call("search_all", like="manual:page.md"),
            await hub.call("search_all", like="缓存组的奖金"),
            await hub.call("search_all", count_by="year"),
        ]
    return str([*told, send("GET", url.rpartition("/")[0] + "/readyz", key).json()])


@pytest.mark.parametrize("path", ["/mcp", "/sse"])
async def test_a_limited_key_learns_nothing_of_other_sites_even_from_the_cache(gateway, path):
    traces = re.compile("payroll|薪酬")
    assert traces.search(await everything_told(gateway.base_url + path, "owner-key"))
    assert traces.findall(await everything_told(gateway.base_url + path, "guest-key")) == []


@pytest.mark.parametrize("name", ["payroll", "薪酬档案"])
async def test_a_hidden_site_fails_like_one_that_does_not_exist(gateway, name):
    async with open_http(gateway.url, "guest-key") as hub:
        hidden = await hub.error("get_content", site=name, item_id="page.md")
        assert hidden.replace(name, "unknown") == await hub.error(
            "get_content", site="unknown", item_id="page.md"
        )


async def test_to_a_limited_key_another_sites_item_is_that_of_no_site(gateway):
    async def answers(hub, code):
        return [
            await hub.error("search_all", like=f"{code}:page.md"),
            await hub.error("search_content", site="manual", like=f"{code}:page.md"),
            await hub.error("get_content", item_id=f"{code}:/"),
            await hub.call("get_content", item_id=f"{code}:page.md|manual:page.md"),
        ]

    async with open_http(gateway.url, "guest-key") as hub:
        forbidden = str(await answers(hub, "payroll"))
        unknown = str(await answers(hub, "nowhere"))

    assert forbidden.replace("payroll", "nowhere") == unknown


def test_a_sites_own_server_refuses_a_key_for_other_sites(payroll):
    replies = [post(payroll.url, key) for key in ("owner-key", "clerk-key", "guest-key")]
    assert [reply.status_code for reply in replies] == [200, 200, 403]
    assert "payroll" not in replies[-1].text


def test_a_key_whose_sites_are_gone_opens_nothing(gateway):
    assert post(gateway.url, "former-key").status_code == 403
    assert "limited to 'retired'" in gateway.log


def test_no_key_reaches_the_log(gateway):
    post(gateway.url, "owner-key")
    post(f"{gateway.url}?key=owner-key", "mistyped-key")
    assert "HTTP 401" in gateway.log
    assert re.findall("owner-key|mistyped-key|plain-one", gateway.log) == []


def test_a_site_gets_the_gateways_token_and_never_the_callers(tmp_path, payroll):
    with Recorder() as recorder:
        sites = {
            "payroll": {"url": payroll.url, "token": "clerk-key"},
            "recorded": {"url": f"{recorder.url}/mcp", "token": "site-token"},
        }
        config = write_config(tmp_path, sites)
        with HttpServer("serve", "--config", config, env={"HUB_API_KEYS": "callers-key"}) as server:
            assert sites_seen(server.url, "callers-key") == ["payroll"]
    assert {headers["Authorization"] for _, headers, _ in recorder.requests} == {"Bearer site-token"}
    assert "callers-key" not in str(recorder.requests)


def test_one_keys_rate_limit_leaves_the_others_alone(gateway):
    first, second, other = (post(gateway.url, key) for key in ("hasty-key", "hasty-key", "owner-key"))
    assert [first.status_code, second.status_code, other.status_code] == [200, 429, 200]
    assert 0 < int(second.headers["retry-after"]) <= 60


def test_by_default_a_site_takes_the_burst_at_which_the_gateway_stops_a_key(gateway, payroll):
    with httpx2.Client(headers=bearer("plain-one"), trust_env=False) as client:
        burst = 0
        while client.post(f"{gateway.base_url}/messages/").status_code != 429:
            burst += 1
        client.headers.update(bearer("second-key"))
        statuses = {client.post(f"{payroll.base_url}/messages/").status_code for _ in range(burst + 200)}
    assert burst >= 1200
    assert statuses == {400}


def test_an_allowance_refills_evenly_and_never_past_a_minutes_worth():
    now = 0
    limiter = RateLimiter(6, lambda: now)

    def calls_allowed():
        for count in range(100):
            try:
                limiter.spend(Caller("one"))
            except HttpError:
                return count
        return None

    allowed = []
    for moment in (0, 9, 11, 41, 5000):
        now = moment
        allowed.append(calls_allowed())
    assert allowed == [6, 0, 1, 3, 6]


def test_healthz_is_open_and_says_only_that_the_process_is_up(gateway, payroll):
    assert [send("GET", f"{s.base_url}/healthz").json() for s in (gateway, payroll)] == [{"status": "ok"}] * 2


def test_readyz_needs_a_key_even_where_none_is_set(open_gateway):
    reply = send("GET", f"{open_gateway.base_url}/readyz")
    assert reply.status_code == 401
    assert "key new" in reply.text


def test_readyz_fails_only_when_none_of_the_keys_sites_can_answer(tmp_path):
    config = write_hub(tmp_path, auth={"keys": KEYS})
    (tmp_path / "payroll").rename(tmp_path / "moved")
    with HttpServer("serve", "--config", config) as server:
        post(server.url, "owner-key", message("tools/call", name="search_all", arguments={}))
        replies = [
            send("GET", f"{server.base_url}/readyz", key) for key in ("guest-key", "owner-key", "clerk-key")
        ]
    assert [(r.status_code, r.json()["status"]) for r in replies] == [
        (200, "ready"),
        (200, "degraded"),
        (503, "down"),
    ]
    assert replies[0].json()["sites"] == {"manual": {"state": "ready", "items": 1}}


def test_key_new_prints_lines_that_can_be_appended_to_the_config(tmp_path):
    config = write_hub(tmp_path)
    done = run_command(
        "key", "new", '小林的 "laptop"', "--sites", "manual，payroll", "--write", "--config", config
    )
    [key] = re.findall(r"hub_\S{43}", done.stderr)
    with config.open("a", encoding="utf-8") as file:
        file.write(done.stdout)
    assert key not in done.stdout
    [added] = load_config(config).hub.auth.keys
    assert (added.name, added.sites, added.write) == ('小林的 "laptop"', ("manual", "payroll"), True)
    with HttpServer("site", "manual", "--config", config) as server:
        assert [post(server.url, sent).status_code for sent in (key, None)] == [200, 401]


def test_key_new_needs_no_config_and_never_repeats_a_key(tmp_path):
    made = [
        tomllib.loads(run_command("key", "new", "a", cwd=tmp_path).stdout)["auth"]["keys"] for _ in range(2)
    ]
    assert [list(key) for [key] in made] == [list(entry("a"))] * 2
    assert made[0] != made[1]


@pytest.mark.parametrize(("sites", "advice"), [("manul", "the sites are manual, payroll"), (",", "is empty")])
def test_key_new_refuses_sites_that_cannot_be_meant(tmp_path, sites, advice):
    done = run_command("key", "new", "a", "--sites", sites, "--config", write_hub(tmp_path))
    assert (done.returncode, done.stdout) == (2, "")
    assert advice in done.stderr


def test_key_new_checks_sites_without_the_servers_passwords(tmp_path):
    (tmp_path / "hub.toml").write_text('[sites.blog]\ndsn = "${ONLY_ON_THE_SERVER}"\n')
    statuses = [
        run_command("key", "new", "a", "--sites", code, cwd=tmp_path).returncode for code in ("blog", "blgo")
    ]
    assert statuses == [0, 2]
