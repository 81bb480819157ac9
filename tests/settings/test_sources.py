import pytest

from sitehub_gateway.config import load_config
from tests.support.home import user_config_file
from tests.support.hub import open_hub, open_stdio, write_config

DOCS = '[sites.docs]\npath = "docs"\n'
BLOG = '[sites.blog]\ndsn = "sqlite:///blog.db"\n'
WIKI = '[sites.My-Wiki]\nkind = "docs"\nname = "内部 Wiki"\npath = "wiki"\n'
MYSQL = "mysql://reader:pw@127.0.0.1:3306/site"


def test_relative_paths_start_at_the_file(load, tmp_path):
    config = load('data_dir = "data"\n' + DOCS + BLOG + '[sites.res]\npath = "../index.json"')
    assert config.hub.data_dir == tmp_path / "etc/data"
    assert config.sites["docs"].settings.path == tmp_path / "etc/docs"
    assert config.sites["res"].settings.path == tmp_path / "index.json"
    assert config.sites["blog"].settings.dsn.get_secret_value().endswith("etc/blog.db")


def test_a_tilde_is_the_home_folder(load, home):
    config = load('data_dir = "~/data"\n[sites.docs]\npath = "~/docs"')
    assert (config.hub.data_dir, config.sites["docs"].settings.path) == (home / "data", home / "docs")


@pytest.mark.parametrize("data_dir", ["", 'data_dir = ""\n'])
def test_indexes_go_to_the_users_cache_by_default(load, home, data_dir):
    assert load(data_dir + DOCS).hub.data_dir.is_relative_to(home)


def test_the_file_is_the_option_then_the_variable_then_here_then_the_users(monkeypatch, tmp_path):
    places = [user_config_file(), tmp_path / "hub.toml", tmp_path / "named.toml", tmp_path / "given.toml"]
    found = []
    for number, place in enumerate(places):
        place.parent.mkdir(parents=True, exist_ok=True)
        place.write_text(DOCS)
        if number == 2:
            monkeypatch.setenv("HUB_CONFIG", "named.toml")
        found.append(load_config(place if number == 3 else None).file)
    assert found == places


@pytest.mark.parametrize(
    ("variables", "codes"),
    [
        ({"MYSQL_DSN": MYSQL}, ["blog", "gallery"]),
        ({"POSTGRES_DSN": "postgresql://reader@127.0.0.1/forum"}, ["qa"]),
        ({"DOCS_PATH": "docs", "WEEKLY_BASE_URL": "https://example.com/", "RES_INDEX": ""}, ["docs"]),
        ({"RES_INDEX": "index.json", "WEEKLY_PATH": "weekly"}, ["res", "weekly"]),
        ({"HUB_SITES__WIKI__KIND": "docs", "HUB_SITES__WIKI__PATH": "wiki"}, ["wiki"]),
        ({"HUB_SITES": '{"docs": {"path": "docs"}}', "HUB_SITES__DOCS__NAME": "文档"}, ["docs"]),
        ({"MYSQL_DSN": MYSQL, "DOCS_PATH": "docs", "HUB_ONLY": "blog,docs"}, ["blog", "docs"]),
    ],
)
def test_variables_alone_turn_sites_on(load, variables, codes):
    assert list(load(**variables).sites) == codes


@pytest.mark.parametrize("path", ["文档", '"文档" ', "'文档'"])
def test_short_variables_reach_their_settings(load, tmp_path, path):
    config = load(DOCS_PATH=path, DOCS_BASE_URL="https://example.com/d", REDIS_URL="redis://127.0.0.1/1")
    docs = config.sites["docs"].settings
    assert (docs.path, docs.base_url) == (tmp_path / "文档", "https://example.com/d/")
    assert config.hub.redis_url.get_secret_value() == "redis://127.0.0.1/1"


def test_storage_variables_reach_downloads_and_images(load):
    config = load(
        MYSQL_DSN=MYSQL,
        RES_INDEX="index.json",
        OSS_ENDPOINT="oss-cn-hangzhou.aliyuncs.com",
        OSS_BUCKET="files",
        OSS_ACCESS_KEY_ID="id",
        OSS_ACCESS_KEY_SECRET="007",
    )
    storage = config.sites["res"].settings.storage
    assert (storage.bucket, storage.secret.get_secret_value()) == ("files", "007")
    assert config.sites["gallery"].settings.storage == storage


@pytest.mark.anyio
@pytest.mark.slow
async def test_storage_keys_that_other_programs_use_do_not_stop_the_start(tmp_path):
    (tmp_path / "index.json").write_text('[{"id": 1, "name": "手册"}]', encoding="utf-8")
    keys = {"OSS_ACCESS_KEY_ID": "id", "OSS_ACCESS_KEY_SECRET": "007", "OSS_BUCKET": "backups"}
    variables = {"RES_INDEX": "index.json", "HUB_DATA_DIR": "data", **keys}
    async with open_stdio("serve", env=variables, cwd=tmp_path) as hub:
        reply = await hub.until(lambda reply: "errors" not in reply, keyword="手册")
    assert [result["id"] for result in reply["results"]] == ["1"]


def test_storage_variables_give_way_to_a_public_base(load):
    config = load(
        RES_INDEX="index.json",
        OSS_ENDPOINT="oss-cn-hangzhou.aliyuncs.com",
        OSS_ACCESS_KEY_ID="id",
        HUB_SITES__RES__STORAGE__PUBLIC_BASE="https://cdn.example.com",
    )
    assert config.sites["res"].settings.storage.public_base == "https://cdn.example.com"


def test_a_bucket_that_is_named_needs_its_keys(refusal):
    problem = refusal(RES_INDEX="index.json", OSS_ENDPOINT="oss-cn-hangzhou.aliyuncs.com", OSS_BUCKET="files")
    assert "also set key_id, secret" in problem


def test_short_variables_add_sites_only_to_a_file_that_has_none(load):
    assert list(load(DOCS, MYSQL_DSN=MYSQL).sites) == ["docs"]
    assert list(load("cache_ttl_s = 5").sites) == ["blog", "gallery"]


def test_variables_override_the_file_key_by_key(load, tmp_path):
    config = load(
        "cache_ttl_s = 1\nmax_stale_s = 2\n" + DOCS + 'timeout_s = 9\nname = "文档"',
        HUB_CACHE_TTL_S="60",
        HUB_MAX_STALE_S="",
        HUB_SYNONYMS='[["k8s", "kubernetes"]]',
        HUB_SITES__DOCS__TIMEOUT_S="1.5",
        HUB_SITES__DOCS__CLEAN_URLS="true",
    )
    hub, docs = config.hub, config.sites["docs"].settings
    assert (hub.cache_ttl_s, hub.max_stale_s, hub.synonyms) == (60, 2, (("k8s", "kubernetes"),))
    assert (docs.timeout_s, docs.clean_urls, docs.name, docs.path) == (
        1.5,
        True,
        "文档",
        tmp_path / "etc/docs",
    )


@pytest.mark.parametrize("value", ['["a/**", "b.md"]', "a/**, b.md"])
def test_a_list_is_json_or_separated_by_commas(load, value):
    assert load(DOCS, HUB_SITES__DOCS__EXCLUDE=value).sites["docs"].settings.exclude == ("a/**", "b.md")


@pytest.mark.parametrize(
    "secret", ["123456", "007", "1e5", "1.10", "true", "null", '"quoted"', "[half", "NaN"]
)
def test_a_secret_that_looks_like_something_else_stays_text(load, secret):
    config = load(
        '[sites.qa]\nurl = "http://127.0.0.1:1/mcp"\nheaders = { X-Api-Key = "old" }',
        HUB_SITES__QA__TOKEN=secret,
        HUB_SITES__QA__HEADERS__X_API_KEY=secret,
    )
    qa = config.sites["qa"].settings
    assert qa.token.get_secret_value() == secret
    assert {name: value.get_secret_value() for name, value in qa.headers.items()} == {"X-Api-Key": secret}


def test_a_variable_reaches_a_code_that_it_cannot_spell(load, tmp_path):
    config = load(DOCS + WIKI, HUB_SITES__MY_WIKI__PATH="other")
    assert [
        (site.code, site.name, site.content_type, site.settings.path) for site in config.sites.values()
    ] == [
        ("docs", "产品文档", "doc", tmp_path / "etc/docs"),
        ("My-Wiki", "内部 Wiki", "doc", tmp_path / "etc/other"),
    ]


@pytest.mark.parametrize(
    "only", ["docs,my-wiki", " Docs， My-Wiki ", '["docs", "my-wiki"]', "docs my-wiki qa"]
)
def test_the_whitelist_leaves_other_sites_unread(load, only):
    assert list(load(DOCS + '[sites.blog]\ndsn = "${UNSET}"\n' + WIKI, HUB_ONLY=only).sites) == [
        "docs",
        "My-Wiki",
    ]


def test_one_sites_server_needs_only_its_own_table(load):
    assert list(load(DOCS + '[sites.blog]\ndsn = "${UNSET}"', site="Docs").sites) == ["docs"]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("${WORD}", 'a"b\\${C}'),
        ("<${NUMBER}|${NUMBER}>", "<5|5>"),
        ("${UNSET:-默认}", "默认"),
        ("${EMPTY:-默认}", "默认"),
        ("$${WORD} $WORD $5", "${WORD} $WORD $5"),
    ],
)
def test_variables_in_the_file_are_filled_in_as_text(load, written, meant):
    text = DOCS + f'name = "{written}"\ntimeout_s = "${{NUMBER}}"\n# base_url = "${{UNSET}}"'
    docs = load(text, WORD='a"b\\${C}', NUMBER="5", EMPTY="").sites["docs"].settings
    assert (docs.name, docs.timeout_s) == (meant, 5)


def test_an_overridden_value_does_not_need_its_variable(load):
    config = load(
        'cache_ttl_s = "${UNSET}"\n[sites.blog]\ndsn = "${UNSET}"',
        HUB_CACHE_TTL_S="7",
        HUB_SITES__BLOG__DSN=MYSQL,
    )
    assert (config.hub.cache_ttl_s, list(config.sites)) == (7, ["blog"])


def test_the_demo_ignores_the_file_and_the_short_variables(monkeypatch, tmp_path):
    (tmp_path / "hub.toml").write_text("not toml")
    monkeypatch.setenv("MYSQL_DSN", MYSQL)
    config = load_config(demo=True)
    assert list(config.sites) == ["blog", "docs", "qa", "res", "weekly", "gallery"]
    assert config.sites["blog"].settings.dsn.get_secret_value().startswith("sqlite:")


@pytest.mark.anyio
@pytest.mark.slow
async def test_two_sites_of_one_kind_are_served_from_any_folder(tmp_path):
    for code in ("docs", "wiki"):
        (tmp_path / code).mkdir()
        (tmp_path / code / "a.md").write_text(f"# {code} 的连接池", encoding="utf-8")
    sites = {"docs": {"path": "./docs"}, "wiki": {"kind": "docs", "path": "./wiki", "transport": "stdio"}}
    config = write_config(tmp_path, sites, data_dir="./indexes")
    async with open_stdio("serve", "--config", config, cwd=tmp_path.anchor) as hub:
        reply = await hub.until(lambda reply: "errors" not in reply, keyword="连接池")
    assert {(result["site"], result["title"]) for result in reply["results"]} == {
        ("docs", "docs 的连接池"),
        ("wiki", "wiki 的连接池"),
    }
    assert any((tmp_path / "indexes").iterdir())


@pytest.mark.anyio
@pytest.mark.slow
async def test_a_second_site_of_a_kind_has_a_name_of_its_own(tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/a.md").write_text("# 连接池", encoding="utf-8")
    sites = {"wiki": {"kind": "docs", "path": "docs"}, "docs": {"path": "docs"}}
    config = write_config(tmp_path, sites)
    async with open_hub(config) as hub:
        overview = await hub.call("search_all")
    assert {code: site["name"] for code, site in overview["sites"].items()} == {
        "wiki": "产品文档 (wiki)",
        "docs": "产品文档",
    }
    async with open_stdio("site", "wiki", "--config", config) as own:
        assert "产品文档 (wiki)" in own.client.instructions


def test_the_only_site_of_a_kind_keeps_the_plain_name(load):
    assert not load('[sites.wiki]\nkind = "docs"\npath = "docs"').sites["wiki"].settings.name
