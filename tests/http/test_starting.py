import json
import os
import signal
import socket

import psutil
import pytest

from sitehub_core.model.errors import ConfigError
from sitehub_core.serving.http.listener import listen
from sitehub_core.serving.settings import AuthSettings, HttpSettings
from sitehub_gateway.config import load_config
from tests.http.hub import entry, post, sse_stream, write_hub
from tests.support.http import HttpServer
from tests.support.hub import run_command

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["serve", "--http", "--host", "0.0.0.0"], "--allow-anonymous"),
        (["site", "manual", "--http", "--host", "::"], "--allow-anonymous"),
        (["serve", "--http", "--host", "a..b"], "is not an address of this machine"),
        (["serve", "--http", "--port", "70000"], "is not a port"),
        (["serve", "--port", "8091"], "add --http"),
    ],
)
def test_a_wrong_way_to_listen_gets_one_line(tmp_path, arguments, advice):
    done = run_command(*arguments, "--config", write_hub(tmp_path), env={"HUB_API_KEYS": " , "}, input="")
    [line] = done.stderr.splitlines()
    assert done.returncode == 2
    assert advice in line


def test_a_port_in_use_gets_one_line(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = run_command("serve", "--http", "--port", port, "--config", write_hub(tmp_path))
    advice = f"hex-site-hub: port {port} on 127.0.0.1 is in use; choose another with --port\n"
    assert (done.returncode, done.stderr) == (1, advice)


def test_a_public_address_needs_authentication_even_on_loopback():
    with pytest.raises(ConfigError, match=r"anyone who reaches hub\.example\.com"):
        listen(HttpSettings(port=0, public_url="https://hub.example.com/"), AuthSettings())


def test_further_host_names_need_authentication_even_on_loopback():
    with pytest.raises(ConfigError, match=r"hub\.internal \(http\.allowed_hosts\).*--allow-anonymous"):
        listen(HttpSettings(port=0, allowed_hosts=["hub.internal"]), AuthSettings())


def test_direct_only_takes_a_public_address_out_of_what_the_flag_allows():
    http = HttpSettings(port=0, public_url="https://hub.example.com/", allow_anonymous=True, direct_only=True)
    with pytest.raises(ConfigError, match=r"add a key .* or turn http\.direct_only off"):
        listen(http, AuthSettings())


@pytest.mark.parametrize(("anonymous", "keys"), [(True, []), (False, [entry("owner")])])
def test_a_key_or_the_flag_allows_every_address(anonymous, keys):
    names = {"allowed_hosts": ["hub.internal"], "public_url": "https://hub.example.com/"}
    http = HttpSettings(host="0.0.0.0", port=0, allow_anonymous=anonymous, **names)
    with listen(http, AuthSettings(keys=keys)) as opened:
        assert opened.getsockname()[0] == "0.0.0.0"


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such signals")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_server_and_its_children_though_a_stream_is_open(tmp_path, number):
    env = {"HUB_SITES__MANUAL__TRANSPORT": "stdio", "HUB_API_KEYS": "key"}
    with HttpServer("serve", "--allow-anonymous", "--config", write_hub(tmp_path), env=env) as server:
        assert post(server.url).status_code == 401, "the flag must not turn keys off"
        with sse_stream(server.sse_url, "key") as events:
            next(events)
            process = psutil.Process(server.pid)
            [child] = process.children()
            process.send_signal(number)
            assert process.wait() == 0
            assert not child.is_running()
        assert "Traceback" not in server.log


def test_stdio_loads_no_http_code(tmp_path):
    done = run_command(
        "serve", "--config", write_hub(tmp_path), env={"PYTHONPROFILEIMPORTTIME": "1"}, input=""
    )
    assert "sitehub_core.serving.stdio" in done.stderr
    assert "sitehub_core.serving.http" not in done.stderr


def test_settings_come_from_the_environment_too(tmp_path, monkeypatch):
    monkeypatch.setenv("HUB_HTTP__PORT", "9000")
    monkeypatch.setenv("HUB_HTTP__PUBLIC_URL", "https://example.com/hub/mcp/")
    monkeypatch.setenv("HUB_HTTP__ALLOWED_HOSTS", '["A.example.com", "::1"]')
    monkeypatch.setenv("HUB_AUTH__KEYS", json.dumps([entry("guest", sites=["manual"])]))
    monkeypatch.setenv("HUB_AUTH__RATE_PER_MINUTE", "5")
    hub = load_config(write_hub(tmp_path, http={"host": "::1", "port": 1})).hub
    assert hub.http == HttpSettings(
        host="::1", port=9000, public_url="https://example.com/hub", allowed_hosts=["a.example.com", "::1"]
    )
    assert hub.auth == AuthSettings(keys=[entry("guest", sites=["manual"])], rate_per_minute=5)


@pytest.mark.parametrize(
    ("settings", "error"),
    [
        (
            {"auth": {"keys": [{"name": "a", "sha256": "plain-secret"}]}},
            r"auth\.keys\.0\.sha256: must be the key's hash",
        ),
        ({"auth": {"keys": [entry("a", key="plain-secret")]}}, r"auth\.keys\.0\.key: unknown setting"),
        ({"auth": {"keys": [entry("a", sites=[])]}}, r"auth\.keys\.0\.sites: is empty"),
        ({"auth": {"keys": [entry("a"), entry("a", write=True)]}}, "the same sha256"),
        ({"auth": {"oauth": {"issuer": "http://login.example.com"}}}, "must be an https address"),
        ({"http": {"public_url": "https://a:plain-secret@example.com"}}, "with no password"),
        ({"http": {"allowed_origins": ["*"]}}, "a scheme and a host"),
    ],
)
def test_a_wrong_setting_is_named_and_never_echoed(tmp_path, settings, error):
    with pytest.raises(ConfigError, match=error) as raised:
        load_config(write_hub(tmp_path, **settings))
    assert "plain-secret" not in str(raised.value)
