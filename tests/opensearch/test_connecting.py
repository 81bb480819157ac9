import json
import socket
import ssl

import pytest
import trustme

from sitehub_gateway.testing.driver import CODE
from tests.opensearch.forum import FIELDS, filled, ids, table, thread
from tests.opensearch.proxy import proxy_to
from tests.support.daemon import HOST, free_port
from tests.support.hub import run_command, write_config

pytestmark = pytest.mark.slow


def failure(site):
    return site.refusal("search_content", site=CODE, keyword="缓存")


@pytest.mark.parametrize(
    ("account", "header"),
    [
        ({"username": "hub", "password": "密:码"}, "Basic aHViOuWvhjrnoIE="),
        ({"api_key": "a2V5\n"}, "ApiKey a2V5"),
        ({"token": "a.b.c"}, "Bearer a.b.c"),
    ],
)
def test_each_kind_of_login_is_sent_and_only_reads(opensearch, forum, serve, account, header):
    with proxy_to(opensearch, authorization=header) as proxy:
        site = serve(forum, hosts=[proxy.url], **account)
        assert ids(site.search("淘汰")) == [site.read("1")["id"]] == ids(site.search(limit=1))
        assert set(proxy.paths) == {f"/search/{forum.name}/_field_caps", f"/search/{forum.name}/_search"}
        error = failure(serve(forum, hosts=[proxy.url], username="hub", password="wrong-secret"))
        assert "refused the login" in error and "wrong-secret" not in error


def test_tls_checks_both_ends(opensearch, forum, serve, tmp_path):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(HOST).configure_cert(tls)
    authority.configure_trust(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    client = authority.issue_cert("hub.example")
    client.cert_chain_pems[0].write_to_path(tmp_path / "hub.pem")
    client.private_key_pem.write_to_path(tmp_path / "hub.key")
    with proxy_to(opensearch, tls=tls) as proxy:
        assert "TLS with the cluster failed" in failure(serve(forum, hosts=[proxy.url]))
        assert "`ca_file` cannot be read" in failure(serve(forum, hosts=[proxy.url], ca_file="absent.pem"))
        trusting = {"hosts": [proxy.url], "ca_file": "ca.pem"}
        assert ids(serve(forum, **trusting).search("淘汰")) == ["1"]
        assert "`key_file` cannot be read" in failure(serve(forum, **trusting, cert_file="hub.pem"))
        tls.verify_mode = ssl.CERT_REQUIRED
        assert "check `hosts`" in failure(serve(forum, **trusting))
        assert ids(serve(forum, **trusting, cert_file="hub.pem", key_file="hub.key").search("淘汰")) == ["1"]
        authority.issue_cert("other.example").configure_cert(tls)
        error = failure(serve(forum, **trusting, cert_file="hub.pem", key_file="hub.key"))
        assert "TLS with the cluster failed" in error


def test_a_node_that_is_down_is_passed_over(opensearch, forum, serve):
    down = f"http://{HOST}:{free_port()}"
    site = serve(forum, hosts=[down, opensearch.url])
    assert [(ids(reply), "errors" in reply) for reply in map(site.search, ["淘汰"] * 3)] == [
        (["1"], False)
    ] * 3
    assert "no node of the cluster can be reached" in failure(serve(forum, hosts=[down]))


def test_a_node_that_hangs_is_set_aside(opensearch, forum, serve):
    with socket.create_server((HOST, 0)) as hung:
        site = serve(forum, hosts=[f"http://{HOST}:{hung.getsockname()[1]}", opensearch.url], timeout_s=3)
        # A search takes several requests, so none is whole while the hung node still gets its turn.
        while "errors" in (reply := site.call("search_all", keyword="淘汰")):
            pass
        assert ids(reply) == ["1"]


def test_a_lost_shard_is_reported_beside_what_the_others_have(opensearch, serve):
    # One shard to a node leaves the second with nowhere to go.
    name = "half-lost"
    settings = {"number_of_shards": 2, "number_of_replicas": 0, "routing.allocation.total_shards_per_node": 1}
    whole = filled(opensearch, {"1": thread("缓存")})
    opensearch.call("PUT", f"/{name}?wait_for_active_shards=0", {"settings": settings})
    opensearch.call("GET", "/_cluster/health?wait_for_no_initializing_shards&wait_for_events=languid")
    try:
        site = serve(whole, indices=[whole.name, name])
        error = "1 of 3 shards failed, so items may be missing; check the cluster's health"
        for reply in (site.search("缓存"), site.search(), site.call("search_all", keyword="缓存")):
            assert (ids(reply), reply["errors"]) == ([f"{whole.name}/1"], [{"site": CODE, "error": error}])
        assert site.read(f"{whole.name}/1")["title"] == "缓存"
        assert error in site.refusal("get_content", site=CODE, item_id=f"{name}/2")
    finally:
        opensearch.call("DELETE", f"/{name}")


def test_a_shard_that_fails_the_query_is_reported(opensearch, serve):
    good = filled(opensearch, {"1": thread("缓存", state="open")})
    bad = filled(opensearch, {"2": thread("缓存", state=1)})
    reply = serve(good, indices=[good.name, bad.name], filter={"term": {"state": "open"}}).search("缓存")
    assert ids(reply) == [f"{good.name}/1"]
    assert "1 of 2 shards failed" in reply["errors"][0]["error"]


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"indices": "absent"}, "no such open index; check `indices`"),
        ({"indices": "absent-*"}, "no open index matches `indices`"),
        ({"filter": {"trem": {"a": 1}}}, "cannot read `filter` (unknown query [trem]"),
        ({"filter": {"range": {"edited": {"gte": "soon"}}}}, "check `filter` and `fields`"),
        ({"fields": {}}, "no text field that `fields.title` or `fields.content` names"),
        ({"fields": FIELDS | {"updated_at": "body"}}, "`fields.updated_at` cannot be sorted by"),
    ],
)
def test_a_setting_that_the_cluster_cannot_use_is_named(forum, serve, settings, advice):
    assert advice in failure(serve(forum, **settings))


@pytest.mark.parametrize(
    ("reply", "advice"),
    [
        ((200, "text/html", b"<p>Sign in</p>"), "not OpenSearch or Elasticsearch"),
        ((200, "application/json", b"{}"), "not OpenSearch or Elasticsearch"),
        ((403, "application/json", b'{"error": "no"}'), "grant it `read`"),
        ((503, "text/plain", b"busy"), "cannot answer now (HTTP 503)"),
    ],
)
def test_another_answer_than_a_clusters_is_explained(forum, serve, reply, advice):
    with proxy_to(None, reply=reply) as proxy:
        assert advice in failure(serve(forum, hosts=[proxy.url]))


def test_doctor_names_a_field_that_the_index_lacks(forum, tmp_path):
    config = write_config(tmp_path, {"forum": table(forum, fields=FIELDS | {"tags": "lables"})})
    done = run_command("doctor", "--config", config, "--json")
    assert done.returncode == 0, done.stdout
    assert "the index has no field 'lables'; correct `fields.tags`" in str(json.loads(done.stdout))
