"""The Chinese guide works: every command in it is run, against sites that the tests start on loopback."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from base64 import b64decode
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
from mcp import Client, StdioServerParameters

from sitehub_gateway.cli.client_files.catalogue import CLIENTS
from sitehub_gateway.config import load_config
from tests import test_install
from tests.cli.conftest import only_loopback
from tests.cli.pages import PICTURE, serving
from tests.sql.application_sites import load_application
from tests.sql.sites import insert, schema
from tests.support.daemon import free_port
from tests.support.home import move_home, user_config_file
from tests.support.hub import Caller, run_command
from tests.support.servers import MySql, Postgres
from tests.test_docs import read, unknown_error_texts
from tests.web import made_up

GUIDE = read("docs/guide.zh-CN.md")
VERSION = tomllib.loads(read("pyproject.toml"))["project"]["version"]
PASSWORD = "made-up-password"
PUBLIC_TEXT = "热点键过期的一瞬间，缓存挡不住的请求都打到了数据库。"
PRIVATE_TEXT = "内部口径"

# The guide's commands. Each constant is run by a test below.
INSTALLS = [
    "uv tool install .",
    "uv tool install --default-index https://镜像地址/simple .",
    "pipx install --index-url https://镜像地址/simple .",
    'uv tool install ".[opensearch]"',
]
INSTALL_PYTHON = "uv python install 3.13 --mirror https://镜像地址/python-build-standalone"
SEARCH_DEMO = "hex-site-hub search 连接池 --demo"
ADDS = {
    "www": "hex-site-hub add https://www.example.com/ --code www",
    "docs": "hex-site-hub add ./docs --base-url https://docs.example.com/",
    "weekly": "hex-site-hub add ./weekly --base-url https://weekly.example.com/",
    "res": "hex-site-hub add ./downloads.json --base-url https://files.example.com/",
    "blog": 'hex-site-hub add "mysql://hub:密码@127.0.0.1:3306/wordpress"',
    "qa": 'hex-site-hub add "postgresql://hub:密码@127.0.0.1:5432/discourse" --base-url https://forum.example.com/',
    "gallery": 'hex-site-hub add "mysql://hub:密码@127.0.0.1:3306/piwigo" --base-url https://photos.example.com/',
}
LIST = "hex-site-hub list"
DOCTOR = "hex-site-hub doctor"
DOCTOR_VISIT = "hex-site-hub doctor --visit"
SEARCH = "hex-site-hub search 缓存"
INDEX = "hex-site-hub index"
WRITE_ENTRY = {
    "claude-desktop": "hex-site-hub client-config claude-desktop --write",
    "cursor": "hex-site-hub client-config cursor --write",
    "trae": "hex-site-hub client-config trae --write",
    "trae-cn": "hex-site-hub client-config trae-cn --write",
}
WRITE_DRAFTS_ENTRY = "hex-site-hub client-config cursor --drafts --write"
PRINT_ENTRY = "hex-site-hub client-config cherry-studio"
PRINT_LINK = "hex-site-hub client-config cherry-studio --link"

# How many of the items that the `owner` fixture makes are public.
PUBLIC_ITEMS = {"www": 6, "docs": 1, "weekly": 2, "res": 1, "blog": 1, "qa": 1, "gallery": 2}

repository = test_install.repository


def blocks(language):
    """Return the text of each of the guide's code blocks in a language."""
    return re.findall(rf"^```{language}\n(.*?)^```", GUIDE, re.DOTALL | re.MULTILINE)


def test_every_command_in_the_guide_is_one_that_a_test_runs():
    tested = [*INSTALLS, INSTALL_PYTHON, SEARCH_DEMO, LIST, *ADDS.values(), DOCTOR, DOCTOR_VISIT, SEARCH]
    tested += [INDEX, *WRITE_ENTRY.values(), WRITE_DRAFTS_ENTRY, PRINT_ENTRY, PRINT_LINK]

    written = [re.sub(r" +#.*", "", line) for line in "".join(blocks("sh")).splitlines()]

    assert sorted(written) == sorted(tested)


def test_every_code_block_is_in_a_language_that_is_tested():
    opening_fences = re.findall(r"^ *```(.*)", GUIDE, re.MULTILINE)[::2]

    assert set(opening_fences) == {"sh", "toml", "sql", "json"}


def test_the_settings_load(tmp_path, monkeypatch):
    move_home(monkeypatch, tmp_path)
    file = tmp_path / "hub.toml"
    added = '[sites]\ndocs.path = "docs"\nweekly.path = "weekly"\nblog.dsn = "sqlite:///blog.db"\n'
    file.write_text("\n".join([added, *blocks("toml")]), "utf-8")
    monkeypatch.setenv("GIT_TOKEN", PASSWORD)
    monkeypatch.setenv("BLOG_PASSWORD", PASSWORD)

    sites = load_config(file, own_tools=True).sites

    assert list(sites) == ["docs", "weekly", "blog", "archive", "notes"]
    assert [sites[code].settings.drafts.to for code in ("docs", "weekly", "blog")] == [
        "folder",
        "gitea",
        "wordpress",
    ]


def test_error_headings_are_real_error_texts():
    errors_section = GUIDE.partition("\n## 常见错误\n")[2]
    headings = re.findall(r"^### (.*)", errors_section, re.MULTILINE)

    assert headings
    assert unknown_error_texts(headings) == []


def installer_command(line, mirror):
    """Split a line that runs uv or pipx, with `mirror` in place of the placeholder's address."""
    program, *arguments = shlex.split(re.sub(r"https://镜像地址/\S+", mirror, line))
    return [Path(sys.executable).with_name(program), *arguments]


def configured_index():
    """Return the index that pip uses on this machine. Its help shows the default after all configuration."""
    usage = test_install.run(
        sys.executable, "-m", "pip", "install", "-h", env=os.environ | {"COLUMNS": "500"}
    )
    return re.search(r"--index-url .*?\(default (\S+)\)", usage)[1]


@pytest.mark.slow
@pytest.mark.timeout(900)
@pytest.mark.parametrize("line", INSTALLS, ids=["uv", "uv-mirror", "pipx-mirror", "uv-extra"])
def test_an_install_gives_the_command(line, repository, tmp_path, monkeypatch):
    command = installer_command(line, configured_index())
    tools = tmp_path / "tools"
    programs = tmp_path / "bin"
    variables = test_install.WITH_UV | {
        "UV_TOOL_DIR": tools,
        "UV_TOOL_BIN_DIR": programs,
        "UV_CONSTRAINT": test_install.LOCK,
        "PIPX_HOME": tools,
        "PIPX_BIN_DIR": programs,
        "PIPX_MAN_DIR": tmp_path / "man",
    }
    if "镜像地址" in line:
        # The usual index is down, so the install works only if the option takes effect.
        variables["UV_DEFAULT_INDEX"] = f"http://127.0.0.1:{free_port()}/simple"
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.delenv("PYTHONPATH", raising=False)

    test_install.run(*command, cwd=repository)

    assert test_install.run(programs / "hex-site-hub", "--version").strip() == VERSION
    assert any(tools.rglob("opensearchpy")) == ("[opensearch]" in line)
    shutil.rmtree(tools)


@pytest.mark.slow
def test_uv_asks_the_mirror_for_python(tmp_path, monkeypatch):
    """uv checks a download against its own checksums, so a made-up mirror can only show what uv asks for."""
    move_home(monkeypatch, tmp_path)
    monkeypatch.setenv("UV_PYTHON_INSTALL_DIR", str(tmp_path / "pythons"))
    monkeypatch.setenv("UV_PYTHON_DOWNLOADS", "manual")

    with serving({}) as mirror, only_loopback():
        done = subprocess.run(installer_command(INSTALL_PYTHON, f"{mirror.url}builds"), capture_output=True)

    assert mirror.asked, done.stderr
    assert re.fullmatch(r"/builds/\d+/cpython-3\.13\..*", mirror.asked[0])


class Owner:
    """A reader of the guide, who types its commands with real values in place of its examples."""

    def __init__(self, stack):
        self._stack = stack
        self._real_values = {"密码": PASSWORD}

    def replace(self, example, real_value):
        self._real_values[example] = real_value

    def fill_in(self, text):
        for example, real_value in self._real_values.items():
            text = text.replace(example, real_value)
        return text

    def publish(self, name, pages):
        """Serve `pages` on loopback in place of `https://NAME.example.com/`, and return their address."""
        site = self._stack.enter_context(serving(pages))
        self.replace(f"https://{name}.example.com/", site.url)
        return site.url

    def run(self, line, typed=""):
        """Run a `hex-site-hub` command that must succeed, and return its output."""
        arguments = shlex.split(self.fill_in(line))[1:]
        with only_loopback():
            done = run_command(*arguments, input=typed)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout


def make_folders(owner, folder):
    """Write and publish the docs, the newsletter and the list of downloads."""
    made_up.write(folder, "docs/cache.md", f"# 缓存配置\n\n{PUBLIC_TEXT}\n")
    made_up.write(folder, "docs/plan.md", f"---\ndraft: true\n---\n# 缓存{PRIVATE_TEXT}\n")
    owner.publish("docs", {"/cache": f'<h1 id="缓存配置">缓存配置</h1>{PUBLIC_TEXT}'})

    issues = {}
    for number in (1, 2):
        made_up.write(folder, f"weekly/{number}.md", f"# 第 {number} 期\n\n{PUBLIC_TEXT}\n")
        issues[f"/{number}"] = f"第 {number} 期 {PUBLIC_TEXT}"
    owner.publish("weekly", issues)

    owner.publish("files", {"/kit.zip": b"PK"})
    [downloads] = blocks("json")
    made_up.write(folder, "downloads.json", owner.fill_in(downloads))


def make_wordpress(owner, database):
    address = owner.publish("blog", {"/?p=1": f"缓存击穿 {PUBLIC_TEXT}"})
    database.script(schema("wordpress"))
    public = {"ID": 1, "post_title": "缓存击穿", "post_excerpt": "", "post_content": PUBLIC_TEXT}
    draft = public | {"ID": 2, "post_content": PRIVATE_TEXT, "post_status": "draft"}
    insert(database, "wp_posts", public, draft)
    insert(database, "wp_options", {"option_name": "home", "option_value": address.rstrip("/")})


def make_discourse(owner, database):
    owner.publish("forum", {"/t/cache/1": f"缓存求助 {PUBLIC_TEXT}"})
    database.script(schema("discourse"))
    database.script("INSERT INTO categories VALUES (1, '求助', false), (2, '员工', true)")
    for number, text in enumerate([PUBLIC_TEXT, PRIVATE_TEXT], start=1):
        topic = {"id": number, "category_id": number, "title": "缓存求助", "slug": "cache"}
        insert(database, "topics", topic | {"bumped_at": "2024-03-05"})
        insert(database, "posts", {"topic_id": number, "post_number": 1, "raw": text})


def make_piwigo(owner, database):
    load_application(database, "piwigo")
    pages = {}
    for number, name, comment in database.sql("SELECT id, name, comment FROM piwigo_images WHERE id <= 2"):
        pages[f"/picture.php?/{number}"] = f"{name} {comment}"
        pages[f"/upload/2024/p{number}.jpg"] = PICTURE
    owner.publish("photos", pages)


@pytest.fixture(scope="module")
def owner(tmp_path_factory):
    """An owner with a site of each kind, who has made the guide's accounts and run `init` and every `add`."""
    folder = tmp_path_factory.mktemp("owner")
    with ExitStack() as stack:
        # The servers are this module's own, since the guide fixes the names of the accounts and databases.
        mysql = stack.enter_context(MySql())
        postgres = stack.enter_context(Postgres())
        website = stack.enter_context(made_up.Server(made_up.build(folder / "www")))
        owner = Owner(stack)
        owner.replace("127.0.0.1:3306", f"{mysql.host}:{mysql.port}")
        owner.replace("127.0.0.1:5432", f"{postgres.host}:{postgres.port}")
        owner.replace("https://www.example.com/", website.url)

        make_folders(owner, folder)
        make_wordpress(owner, mysql.create_database("wordpress"))
        make_piwigo(owner, mysql.create_database("piwigo"))
        make_discourse(owner, postgres.create_database("discourse"))
        mysql_account, postgres_account = blocks("sql")
        mysql.script(owner.fill_in(mysql_account))
        postgres.script(owner.fill_in(postgres_account), database="discourse")

        move_home(stack.enter_context(pytest.MonkeyPatch.context()), folder)
        for line in ADDS.values():
            owner.run(line, typed="y\n")
        yield owner


@pytest.mark.slow
def test_the_demo_is_searched(owner):
    assert "数据库连接池到底该开多大" in owner.run(SEARCH_DEMO)


@pytest.mark.slow
def test_each_site_is_added_to_the_users_file_as_its_kind(owner):
    sites = tomllib.loads(user_config_file().read_text("utf-8"))["sites"]

    assert {code: (site["kind"], site.get("preset")) for code, site in sites.items()} == {
        "www": ("web", None),
        "docs": ("docs", None),
        "weekly": ("weekly", None),
        "res": ("res", None),
        "blog": ("blog", "wordpress"),
        "qa": ("qa", "discourse"),
        "gallery": ("gallery", "piwigo"),
    }


@pytest.mark.slow
def test_every_site_is_listed_without_its_password(owner):
    listed = owner.run(LIST)

    assert re.findall(r"^([a-z]+) ", listed, re.MULTILINE) == list(ADDS)
    assert PASSWORD not in listed


@pytest.mark.slow
@pytest.mark.parametrize("line", [DOCTOR, DOCTOR_VISIT])
def test_doctor_counts_only_public_items_and_warns_only_of_the_draft(owner, line):
    report = owner.run(line)

    working_sites = re.findall(r"^(\w+) .* (?:ok|warning) +(\d+) ", report, re.MULTILINE)
    assert {code: int(items) for code, items in working_sites} == PUBLIC_ITEMS, report
    # doctor would also warn of an account that can write.
    assert re.findall(r"^\w+: warning: .*", report, re.MULTILINE) == [
        "docs: warning: left out: 1 page, by `draft` in the front matter"
    ]
    visited = re.findall(r"^(\w+): visited: opened [1-9]", report, re.MULTILINE)
    assert visited == (list(ADDS) if line == DOCTOR_VISIT else [])


@pytest.mark.slow
def test_a_search_finds_public_items_and_no_private_text(owner):
    results = owner.run(SEARCH)

    titles = ["缓存策略", "缓存配置", "第 1 期", "缓存击穿", "缓存求助", "缓存击穿的一次复盘"]
    assert [title for title in titles if title not in results] == []
    assert PRIVATE_TEXT not in results


@pytest.mark.slow
def test_index_reports_every_site(owner):
    report = owner.run(INDEX)

    indexed = re.findall(r"^(\w+)\b.*?(\d+) items?", report, re.MULTILINE)
    assert {code: int(items) for code, items in indexed} == PUBLIC_ITEMS, report


@pytest.fixture(scope="module")
def printed_entry(owner):
    """The entry that the owner pastes into Cherry Studio."""
    return json.loads(owner.run(PRINT_ENTRY))["mcpServers"]["hex-site-hub"]


@pytest.mark.slow
@pytest.mark.anyio
async def test_the_printed_entry_starts_a_gateway_over_every_site(printed_entry):
    # A client passes on HOME, so the gateway keeps its indexes in the temporary home.
    start = StdioServerParameters(command=printed_entry["command"], args=printed_entry["args"], cwd=os.sep)

    async with Client(start) as client:
        overview = await Caller(client).until(lambda reply: "errors" not in reply)

    assert {code: site["items"] for code, site in overview["sites"].items()} == PUBLIC_ITEMS


@pytest.mark.slow
@pytest.mark.parametrize("client", WRITE_ENTRY)
def test_a_clients_file_gets_the_same_command(owner, printed_entry, client):
    owner.run(WRITE_ENTRY[client])

    entry = json.loads(CLIENTS[client].file().read_text("utf-8"))["mcpServers"]["hex-site-hub"]
    assert (entry["command"], entry["args"]) == (printed_entry["command"], printed_entry["args"])


@pytest.mark.slow
@pytest.mark.anyio
async def test_the_drafts_entry_starts_a_server_that_can_draft_all_three(owner):
    owner.run(WRITE_DRAFTS_ENTRY)

    entry = json.loads(CLIENTS["cursor"].file().read_text("utf-8"))["mcpServers"]["hex-site-hub-drafts"]
    server = StdioServerParameters(command=entry["command"], args=entry["args"], env=entry.get("env"))
    async with Client(server) as client:
        tools = (await client.list_tools()).tools
    assert [tool.name for tool in tools] == [
        "create_post_draft",
        "create_answer_draft",
        "create_weekly_draft",
    ]


@pytest.mark.slow
def test_the_install_link_holds_the_printed_entry(owner, printed_entry):
    link = urlsplit(owner.run(PRINT_LINK).strip())

    [servers] = parse_qs(link.query)["servers"]
    assert link.scheme == "cherrystudio"
    assert json.loads(b64decode(servers)) == {"mcpServers": {"hex-site-hub": printed_entry}}
