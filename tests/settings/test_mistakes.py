import pytest

from sitehub_core.model.errors import ConfigError
from sitehub_gateway.config import load_config
from tests.support.hub import run_command

DOCS = '[sites.docs]\npath = "docs"\n'
RES = '[sites.res]\npath = "index.json"\n'
SECRET = "s3cr3t"


@pytest.mark.parametrize(
    ("text", "start"),
    [
        ("", "sites: none is configured; add a [sites.CODE] table to"),
        ("sites = 1", "sites: must be a table"),
        ('[[sites]]\npath = "docs"', "sites: must be a table"),
        ('[sites]\ndocs = "docs"', "sites.docs: must be a table, written [sites.docs]"),
        ('[site.docs]\npath = "docs"', "site: unknown setting; did you mean sites?"),
        ('[docs]\npath = "docs"', "docs: unknown setting; a site's table is written [sites.docs]"),
        ('_env_file = ".env"\n' + DOCS, "_env_file: unknown setting"),
        ("cache_ttl = 5\n" + DOCS, "cache_ttl: unknown setting; did you mean cache_ttl_s?"),
        ("cache_ttl_s = -1\n" + DOCS, "cache_ttl_s: must be greater than or equal to 0"),
        ("data_dir = 5\n" + DOCS, "data_dir: must be a path"),
        ('synonyms = ["k8s", "kubernetes"]\n' + DOCS, "synonyms.0: must be a list"),
        ('log_level = "loud"\n' + DOCS, "log_level: must be 'debug', "),
        ('only = ["doc"]\n' + DOCS, "only (HUB_ONLY): no site is called 'doc'; the sites are docs"),
        (DOCS + "cache_ttl_s = 5", "sites.docs.cache_ttl_s: unknown setting here; move it above"),
        ('[sites.docs]\npth = "docs"', "sites.docs.pth: unknown setting; did you mean path?"),
        ("[sites.docs]", "sites.docs.path: is required"),
        ('[sites.docs]\npath = ""', "sites.docs.path: is empty"),
        (DOCS + 'timeout_s = "3s"', "sites.docs.timeout_s: must be a number, with no unit"),
        (DOCS + "timeout_s = nan", "sites.docs.timeout_s: must be"),
        (DOCS + 'transport = "http"', "sites.docs.transport: must be 'memory' or 'stdio'"),
        (DOCS + 'timezone = "Beijing"', "sites.docs.timezone: unknown time zone"),
        (DOCS + 'base_url = "example.com"', "sites.docs.base_url: must be"),
        (DOCS + 'url = "https://example.com/"', "sites.docs.path: cannot be set with `url`"),
        (DOCS + DOCS.replace("docs]", "Docs]"), "sites: two codes differ only in case"),
        ('[sites.wiki]\npath = "wiki"', "sites.wiki.kind: 'wiki' is not a kind of site"),
        ('[sites."a,b"]\nkind = "docs"', "sites.a,b: a site's code is up to 32"),
        ('[sites.blog]\ndsn = "${UNSET}"', "sites.blog.dsn: the environment variable UNSET is not set"),
        (RES + "storage = { buket = 1 }", "sites.res.storage.buket: unknown setting; did you mean bucket?"),
        (RES + 'storage = "oss"', "sites.res.storage: must be a table"),
    ],
)
def test_a_wrong_setting_is_named(refusal, text, start):
    message = refusal(text)
    assert message.startswith(start)
    assert "\n" not in message


@pytest.mark.parametrize(
    ("variables", "key", "variable"),
    [
        ({"MYSQL_DSN": "oracle://x"}, "sites.blog.dsn", "MYSQL_DSN"),
        ({"DOCS_PATH": "d", "DOCS_BASE_URL": "example.com"}, "sites.docs.base_url", "DOCS_BASE_URL"),
        ({"DOCS_PATH": "d", "REDIS_URL": "localhost"}, "redis_url", "REDIS_URL"),
        ({"DOCS_PATH": "d", "HUB_CACHE_TTL_S": "5m"}, "cache_ttl_s", "HUB_CACHE_TTL_S"),
        ({"DOCS_PATH": "d", "HUB_SITES__DOCS__PTH": "d"}, "sites.docs.pth", "HUB_SITES__DOCS__PTH"),
    ],
)
def test_a_wrong_variable_is_named_with_its_setting(refusal, variables, key, variable):
    message = refusal(**variables)
    assert message.startswith(f"{key}: ")
    assert message.endswith(f"(the value is from {variable})")


@pytest.mark.parametrize("variable", ["HUB_SYNONYMS", "HUB_SITES"])
def test_a_variable_that_must_be_json_says_so(refusal, variable):
    assert refusal(DOCS, **{variable: "a,b"}) == f"{variable}: must be written as JSON"


def test_a_site_that_is_both_a_value_and_a_table_is_refused(refusal):
    assert refusal(HUB_SITES__DOCS="docs", HUB_SITES__DOCS__NAME="x").startswith(
        "sites.docs.path: is required"
    )


@pytest.mark.parametrize(
    "text",
    [
        f'[sites.blog]\ndsn = "oracle://reader:{SECRET}@127.0.0.1/blog"',
        f'[sites.blog]\ndsn = "mysql://reader:{SECRET}/blog"',
        f'[sites.blog]\ndsn = "mysql://reader:{SECRET}@[::1/blog"',
        f'[sites.blog]\ndsn = "reader:{SECRET}@tcp(127.0.0.1)/blog"',
        f'[sites.blog]\ndsn = ["{SECRET}"]',
        f'[sites.blog]\ndns = "mysql://reader:{SECRET}@127.0.0.1/blog"',
        f"[sites.blog]\ndsn = mysql://reader:{SECRET}@127.0.0.1/blog",
        f'[sites.blog]\ndsn = "mysql://reader:{SECRET}@${{UNSET}}/blog"',
        f'[sites.qa]\nurl = "http://u:{SECRET}/mcp"',
        f'[sites.qa]\nurl = "http://127.0.0.1/mcp"\ntoken = "{SECRET}\\n密"',
        f'[sites.res]\npath = "ftp://u:{SECRET}@127.0.0.1/index.json"',
        f'[sites.docs]\npath = "d"\nbase_url = "https://u：{SECRET}＠example.com/"',
        RES + f'storage = {{ secret = "{SECRET}" }}',
        f'redis_url = "redis://:{SECRET}/1@127.0.0.1/0"\n' + DOCS,
        f'[[auth.keys]]\nname = "laptop"\nsha256 = "{SECRET}"\n' + DOCS,
    ],
)
def test_no_refusal_shows_a_secret(refusal, text):
    assert SECRET not in refusal(text)


def test_printing_the_settings_shows_no_secret(load):
    config = load(
        f'redis_url = "redis://:{SECRET}@127.0.0.1/0"\n[sites.blog]\ndsn = "mysql://u:{SECRET}@127.0.0.1/blog"'
    )
    assert SECRET not in repr(config) + repr(config.sites["blog"].settings)


@pytest.mark.parametrize("name", ["missing.toml", "home"])
def test_a_file_that_cannot_be_read_is_named(tmp_path, name):
    with pytest.raises(ConfigError, match=f"{name} cannot be read"):
        load_config(tmp_path / name)


def test_the_ending_that_notepad_adds_is_pointed_out(refusal, tmp_path):
    (tmp_path / "hub.toml.txt").write_text(DOCS)
    assert refusal() == "sites: none is configured; rename hub.toml.txt to hub.toml"


def test_a_wrong_setting_stops_the_start_with_one_line(tmp_path):
    (tmp_path / "hub.toml").write_text(DOCS + '"time\\nout" = 3')
    done = run_command("serve", input="")
    assert (done.returncode, done.stdout) == (2, "")
    assert (
        done.stderr == "hex-site-hub: sites.docs.time\\u000aout: unknown setting; did you mean timeout_s?\n"
    )
