import pytest

from tests.support.hub import run_command

SECRET = "hunter2"


@pytest.fixture
def listed(command, tmp_path):
    """Writes `hub.toml`, and returns the sites that `list` finds in it. Neither form of output may hold the secret."""

    def listed(text):
        (tmp_path / "hub.toml").write_text(text, encoding="utf-8")
        for_a_person = command("list")
        as_json = command("list", "--json")
        assert (for_a_person.status, for_a_person.err) == (0, "")
        assert SECRET not in for_a_person.out + as_json.out
        return as_json.json["sites"]

    return listed


def test_each_site_has_a_line_though_no_source_is_there(tmp_path):
    file = tmp_path / "hub.toml"
    text = """
        only = ["blog", "手册", "typo"]
        [sites.blog]
        dsn = "mysql://reader:hunter2@127.0.0.1:1/wordpress"
        [sites."手册"]
        kind = "docs"
        path = "gone"
        [sites.typo]
        pth = "docs"
        [sites.far]
        url = "http://127.0.0.1:1/mcp"
    """
    file.write_bytes(text.replace("\n", "\r\n").encode("gbk"))

    done = run_command("list")

    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.splitlines() == [
        f"Settings: {file}",
        "",
        "Site  Kind    Source",
        "blog  blog    mysql://127.0.0.1:1/wordpress",
        f"手册  docs    {tmp_path / 'gone'}",
        "typo  -       -",
        "far   remote  http://127.0.0.1:1  (off: `only` leaves it out)",
    ]


@pytest.mark.parametrize(
    ("setting", "source"),
    [
        ('dsn = "mysql://reader:a@b#c?/hunter2@db/blog?sslmode=require"', "mysql://db/blog"),
        ('dsn = "postgresql://db/forum?password=hunter2"', "postgresql://db/forum"),
        ('dsn = "postgresql://db/forum?password=a@hunter2"', "postgresql://***"),
        ('dsn = "mysql://db/blog;password=hunter2"', "mysql://db/blog"),
        ('dsn = "mysql://reader:hunter2＠db/blog"', "mysql://***"),
        ('dsn = "host=db password=hunter2"', "***"),
        ('dsn = { password = "hunter2" }', "***"),
        ('dsn = "${SET}"', "${SET}"),
        ('dsn = "${UNSET:-mysql://reader:hunter2@db/blog}"', "${UNSET}"),
        ('dsn = "mysql://reader:hunter2@${SET}:${PORT}/blog"', "mysql://${SET}:${PORT}/blog"),
        ('path = "https://me:hunter2@d.test/s/hunter2/a.json?token=hunter2"', "https://d.test"),
        ('path = "https:/d.test/a.json?token=hunter2"', "***"),
        ('path = "${SET}/docs"', "${SET}/docs"),
        ('base_url = "https://例子.cn/博客/#hunter2"', "https://例子.cn/博客/"),
        ('url = "https://m.test/hunter2/mcp"\nheaders = { Key = "hunter2" }', "https://m.test"),
        ('command = ["npx", "notes", "--key", "hunter2"]\nenv = { KEY = "hunter2" }', "npx …"),
        ('command = "KEY=hunter2 notes"', "*** …"),
        ('hosts = ["https://me:hunter2@a.test:9200", "http://[::1]"]', "https://a.test:9200, http://[::1]"),
    ],
)
def test_a_source_is_shown_without_its_secrets(listed, monkeypatch, setting, source):
    monkeypatch.setenv("SET", SECRET)

    assert listed(f"[sites.blog]\n{setting}") == {"blog": {"kind": "blog", "source": source, "on": True}}


def test_a_source_from_the_environment_is_shown_as_its_variable(listed, monkeypatch):
    monkeypatch.setenv("DOCS_PATH", SECRET)
    monkeypatch.setenv("HUB_SITES__QA__DSN", f"sqlite:///{SECRET}.db")
    monkeypatch.setenv("HUB_SITES__RES", f'{{"path": "{SECRET}.json"}}')

    assert {code: site["source"] for code, site in listed("").items()} == {
        "docs": "${DOCS_PATH}",
        "qa": "${HUB_SITES__QA__DSN}",
        "res": "${HUB_SITES__RES}",
    }
    assert listed("sites.qa.dsn = 'sqlite:///a.db'")["qa"]["source"] == "${HUB_SITES__QA__DSN}"


def test_a_control_character_in_a_setting_is_spelled_out(command, tmp_path):
    (tmp_path / "hub.toml").write_text('[sites."a\\u001b"]\nkind = "\\u001b"\npath = "\\u001b[2J"')

    printed = command("list").out

    assert (printed.count("\\u001b"), "\x1b" in printed) == (3, False)


def test_with_no_sites_it_says_how_to_add_one(command):
    done = command("list")

    assert (done.status, "hex-site-hub add" in done.out) == (0, True)
