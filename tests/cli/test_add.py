import io
import json
import os
import stat
import tomllib

import pytest

from tests.support.home import user_config_file

PAGE = "# 连接池\n\n先看上限。\n"


@pytest.fixture
def write(tmp_path):
    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text, encoding="utf-8")

    return write


def sites(file):
    return tomllib.loads(file.read_text("utf-8"))["sites"]


def test_a_folder_is_previewed_and_added_and_its_index_is_kept(command, docs, serve, tmp_path, home):
    site = serve({"/pool": "连接池 先看上限。调优 把 -Xmx 调大。", "/cache": "缓存 先读 Redis。"})

    done = command("add", "docs", "--base-url", site.url, "--yes")

    assert (done.status, done.err) == (0, "")
    assert f"It has 2 items. The newest:\n  连接池\n    {site.url}pool\n" in done.out
    table = {
        "kind": "docs",
        "path": (tmp_path / "docs").as_posix(),
        "generator": "plain",
        "base_url": site.url,
    }
    assert sites(user_config_file()) == {"docs": table}
    folders = {path for path in home.rglob("*") if path.is_dir()}
    assert command("doctor").status == 0
    assert {path for path in home.rglob("*") if path.is_dir()} == folders


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("gbk", "\r\n"), ("utf-16", "\r\n")]
)
def test_the_file_keeps_its_bytes_encoding_and_line_ends(command, docs, write, tmp_path, encoding, newline):
    write({"手册/a.md": PAGE})
    old = "# 我的站点\n[sites.docs]\npath = 'docs'  # 别动".replace("\n", newline).encode(encoding)
    (tmp_path / "hub.toml").write_bytes(old)

    assert command("add", "手册", "--yes").status == 0

    added = '\n\n[sites.docs2]\nkind = "docs"\npath = "手册"\ngenerator = "plain"\n'.replace("\n", newline)
    assert (tmp_path / "hub.toml").read_bytes() == (old.decode(encoding) + added).encode(encoding)


@pytest.mark.parametrize(
    ("text", "arguments", "message"),
    [
        ("[sites.mine]\nkind = 'docs'\npath = './docs/'", ["docs"], "already there, as the site mine"),
        (
            "[sites.Blog]\ndsn = 'sqlite:///a.db'",
            ["docs", "--code", "blog"],
            "already has a site called blog",
        ),
        ("[sites.docs", ["docs"], "is not valid TOML"),
        ("sites = { res = { path = 'a.json' } }", ["docs"], "cannot be appended"),
        ("", ["docs", "--code", "my site"], "a site's code is up to 32"),
        ("", ["nowhere"], "nowhere is no file or folder"),
        ("", ["home"], "it holds no Markdown page"),
        ("", ["reader:hunter2@db/blog"], "that is no file or folder"),
        ("", ["oracle://reader:hunter2@db/blog"], "must start with mysql://"),
        ("", ["mysql://reader:${NO_SUCH}@db/blog"], "NO_SUCH is not set"),
    ],
)
def test_a_failure_says_why_and_writes_nothing(command, docs, tmp_path, text, arguments, message):
    (tmp_path / "hub.toml").write_text(text)

    done = command("add", *arguments, "--yes")

    assert done.status != 0 and message in done.err and "hunter2" not in done.out + done.err
    assert (tmp_path / "hub.toml").read_text() == text


@pytest.mark.parametrize(("typed", "message"), [("", "pass --yes"), ("n\n", "not yes"), ("Y\n", "")])
def test_only_a_yes_writes_or_leaves_an_index(command, docs, home, monkeypatch, typed, message):
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))

    done = command("add", "docs")

    assert message in done.err
    assert (done.status, user_config_file().exists()) == ((1, False) if message else (0, True))
    assert any(home.rglob("state.json")) == (not message)


def test_sites_added_from_two_folders_are_found_from_a_third(command, write, tmp_path, monkeypatch):
    write({"one/docs/a.md": PAGE, "two/docs/b.md": PAGE, "three/other.txt": ""})
    for folder in ("one", "two"):
        monkeypatch.chdir(tmp_path / folder)
        assert f" to {user_config_file()}\n" in command("add", "./docs", "--yes").out
    monkeypatch.chdir(tmp_path / "three")

    results = command("search", "连接池", "--json").json["results"]
    entry = command("client-config", "cursor").json["mcpServers"]["hex-site-hub"]

    assert {(result["site"], result["id"]) for result in results} == {("docs", "a.md"), ("docs2", "b.md")}
    assert entry["args"][-2:] == ["--config", str(user_config_file())]
    assert command("doctor").status == 0
    assert list(tmp_path.rglob("hub.toml")) == [user_config_file()]


def test_a_file_that_the_variable_names_is_made_instead_of_the_users(command, docs, tmp_path, monkeypatch):
    monkeypatch.setenv("HUB_CONFIG", "mine.toml")

    assert command("add", "docs", "--yes").status == 0

    assert sites(tmp_path / "mine.toml")["docs"]["path"] == "docs"
    assert not user_config_file().exists()


def test_a_relative_path_in_a_variable_is_refused_with_the_reason(command, docs, monkeypatch):
    monkeypatch.setenv("MY_DOCS", "./docs")

    done = command("add", "${MY_DOCS}", "--yes")

    assert (done.status, user_config_file().exists()) == (2, False)
    assert "set the variable to an absolute path" in done.err


def test_init_says_that_its_file_hides_the_one_that_add_made(command, docs):
    command("add", "docs", "--yes")

    assert f"now read that file instead of {user_config_file()}" in command("init").out


def test_a_path_is_found_from_a_settings_file_elsewhere(command, docs, tmp_path):
    file = tmp_path / "etc" / "hub.toml"

    done = command("add", "docs", "--yes", "--config", file)

    assert f'--config "{file}"' in done.out
    assert sites(file)["docs"]["path"] == (tmp_path / "docs").as_posix()


@pytest.mark.parametrize(
    ("files", "source", "table"),
    [
        (
            {
                "site/docs/a.md": PAGE,
                "site/docs/.vitepress/config.mts": "export default {\n  // base: '/old/',\n  base: '/guide/',\n"
                "  cleanUrls: true, srcExclude: ['todo/**'], sitemap: { hostname: 'https://v.test' } }",
            },
            "site",
            {"kind": "docs", "path": "site/docs", "generator": "vitepress", "clean_urls": True}
            | {"exclude": ["todo/**"], "base_url": "https://v.test/guide/"},
        ),
        (
            {
                "site/a.md": PAGE,
                "site/.vuepress/config.js": "module.exports = { base: '/b/' }",
                "site/.vuepress/public/CNAME": "v.test\n",
            },
            "site",
            {"kind": "docs", "path": "site", "generator": "vuepress1", "base_url": "https://v.test/b/"},
        ),
        (
            {"w/README.md": PAGE, "w/1.md": "# 第 1 期\n\n正文", "w/2.md": "# 第 2 期\n\n正文"},
            "w",
            {"kind": "weekly", "path": "w", "generator": "plain"},
        ),
        ({"b/01.md": PAGE, "b/02.md": PAGE}, "b", {"kind": "docs", "path": "b", "generator": "plain"}),
        (
            {"files.json": json.dumps([{"name": "工具", "url": "https://d.test/a.zip"}])},
            "files.json",
            {"kind": "res", "path": "files.json"},
        ),
    ],
)
def test_files_are_recognised(command, write, tmp_path, files, source, table):
    write(files | {"hub.toml": ""})

    assert command("add", source, "--yes").status == 0

    assert sites(tmp_path / "hub.toml") == {table["kind"]: table}


@pytest.mark.skipif(os.name != "posix", reason="Windows has no such modes")
@pytest.mark.parametrize("exists", [True, False])
@pytest.mark.parametrize(
    ("query", "is_secret"),
    [("?token=hunter2", True), ("?token=${UNSET:-hunter2}", True), ("?${TOKEN}", False), ("", False)],
)
def test_a_file_that_gets_a_secret_is_never_readable_by_others(
    command, serve, tmp_path, monkeypatch, query, is_secret, exists
):
    index = json.dumps([{"name": "工具", "url": "https://d.test/a.zip"}])
    site = serve({"/files.json?token=hunter2": index, "/files.json": index})
    file = tmp_path / "hub.toml" if exists else user_config_file()
    if exists:
        file.touch()
        file.chmod(0o644)
    monkeypatch.setenv("TOKEN", "token=hunter2")
    modes_when_renamed = []
    replace = os.replace

    def watched(source, target):
        if target == file:
            modes_when_renamed.append(stat.S_IMODE(os.stat(source).st_mode))
        replace(source, target)

    monkeypatch.setattr(os, "replace", watched)

    done = command("add", f"{site.url}files.json{query}", "--yes")

    mode = 0o644 if exists and not is_secret else 0o600
    assert (done.status, modes_when_renamed, stat.S_IMODE(file.stat().st_mode)) == (0, [mode], mode)
    assert ("its mode is now 600" in done.out) == (exists and is_secret)


def test_doctor_prints_the_path_that_a_reply_does_not(command, configure, tmp_path):
    configure({"docs": {"path": "gone"}})

    assert str(tmp_path / "gone") in command("doctor").out
    replied = command("search", "缓存", "--json")
    assert "cannot be read" in replied.out + replied.err and str(tmp_path) not in replied.out + replied.err
