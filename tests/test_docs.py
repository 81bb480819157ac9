"""The docs stay true: what the product offers is documented, and what they quote or link to exists."""

import ast
import json
import os
import re
from pathlib import Path
from typing import get_args

import pytest
from pydantic import BaseModel

from sitehub_gateway.cli import build_app
from sitehub_gateway.config import HubSettings, RemoteSettings
from sitehub_gateway.config.outside import OutsideSettings
from sitehub_gateway.config.shortcuts import BUILT_IN_KINDS, SITE_VARIABLES, STORAGE_VARIABLES
from sitehub_opensearch import OpenSearchSettings
from sitehub_web import WebSettings
from tests.support.hub import open_stdio
from tests.support.kinds import KINDS

ROOT = Path(__file__).parent.parent
PAGES = [*sorted(ROOT.glob("README*.md")), *sorted((ROOT / "docs").rglob("*.md"))]
SHARED_PAGES = {
    "blog": ["databases"],
    "qa": ["databases"],
    "gallery": ["databases", "storage"],
    "res": ["storage"],
}
CLIENT_ERRORS = {"spawn python ENOENT"}
"""Troubleshooting headings that quote an MCP client, not the hub."""
PATH_ENDING = re.compile(r"[\w.-]+/[\w./-]*|[\w.-]+\.(?:py|toml|json|md|sql|ya?ml|lock|txt)")
"""A name with a slash in it or a file's extension: `content/`, `hub/cached_site.py`, `visible.py`, but not `/mcp`."""
RUNTIME_FILES = {"hub.toml", "state.json", "robots.txt"}
"""Files that the hub reads or writes, and that are no part of the project."""
GENERATED_FOLDER = re.compile(r"\.(?!github).*|__pycache__|node_modules|build|dist")


def read(*names):
    return "\n".join((ROOT / name).read_text(encoding="utf-8") for name in names)


def names_in_code(text):
    return set(re.findall(r"[\w-]+", " ".join(re.findall(r"```.*?```|`[^`]+`", text, re.DOTALL))))


def setting_names(model):
    for name, field in model.model_fields.items():
        yield field.alias or name
        types = [field.annotation]
        while types:
            found = types.pop()
            types += get_args(found)
            if isinstance(found, type) and issubclass(found, BaseModel):
                yield from setting_names(found)


@pytest.mark.parametrize(
    ("model", "pages"),
    [
        (HubSettings, ["remote"]),
        (RemoteSettings, []),
        (OutsideSettings, ["sites/mcp"]),
        (OpenSearchSettings, ["sites/opensearch"]),
        (WebSettings, ["sites/web"]),
        (KINDS["weekly"].settings_class, ["sites/weekly", "sites/docs"]),
        *(
            (
                KINDS[kind].settings_class,
                [f"sites/{page}" for page in (kind, *SHARED_PAGES.get(kind, ()))],
            )
            for kind in BUILT_IN_KINDS
            if kind != "weekly"
        ),
    ],
)
def test_every_setting_is_documented(model, pages):
    documented = names_in_code(read(*(f"docs/{page}.md" for page in ("settings", "drafting", *pages))))

    assert set(setting_names(model)) - documented == set()


def test_every_short_variable_is_documented():
    variables = {name for table in (*SITE_VARIABLES.values(), STORAGE_VARIABLES) for name in table.values()}

    assert variables - names_in_code(read("docs/settings.md")) == set()


def test_every_tool_is_documented_with_its_arguments():
    signatures = dict(re.findall(r"^(\w+)\((.*)\)$", read("docs/tools.md"), re.MULTILINE))
    tools = json.loads(read("tests/gateway/snapshots/gateway.json"))["tools"]

    assert {name: re.findall(r"(?:^|, )(\w+)", arguments) for name, arguments in signatures.items()} == {
        tool["name"]: list(tool["inputSchema"]["properties"]) for tool in tools
    }


@pytest.mark.slow
@pytest.mark.anyio
async def test_every_drafting_tool_is_documented_with_its_arguments(tmp_path):
    signatures = dict(re.findall(r"^(\w+)\((.*)\)", read("docs/drafting.md"), re.MULTILINE))
    async with open_stdio("drafts", "--demo", env={"HUB_DATA_DIR": str(tmp_path)}) as drafts:
        tools = (await drafts.client.list_tools()).tools

    assert signatures == {tool.name: ", ".join(tool.input_schema["properties"]) for tool in tools}


def test_every_command_is_documented_with_its_options():
    def commands(app, path=()):
        for name in app:
            if not name.startswith("-"):
                yield from commands(app[name], (*path, name))
        if path and app.default_command:
            yield " ".join(path), app.assemble_argument_collection()

    page, found = read("docs/commands.md"), dict(commands(build_app()))
    options = {
        a.name for arguments in found.values() for a in arguments if a.show and a.name.startswith("--")
    }

    assert set(found) == set(re.findall(r"^\| \[`([a-z -]+)`\]", page, re.MULTILINE))
    assert "--json" in options
    assert options - names_in_code(page) == set()


def string_constants(source):
    """Return the strings in Python source, without docstrings. An f-string gives each of its fixed parts."""
    nodes = list(ast.walk(ast.parse(source)))
    # A string that is a whole statement is a docstring, whether of a module, a function or an attribute.
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    strings = []
    for node in nodes:
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in docstrings:
            strings.append(node.value)
    return strings


def unknown_error_texts(texts):
    """Return the texts that are not part of any string constant in the product."""
    strings = []
    for folder in ("core", "gateway", "servers"):
        for file in (ROOT / folder).rglob("*.py"):
            strings += string_constants(file.read_text("utf-8"))
    all_strings = "\n".join(strings)
    return [text for text in texts if text not in all_strings]


def test_string_constants_join_a_wrapped_message_and_leave_out_comments_and_docstrings():
    source = """
def fail(name):
    "A docstring."
    limit = 3  # A comment.
    "An attribute's docstring."
    raise ValueError(
        f"{name} refused "
        "the login"
    )
"""
    assert string_constants(source) == [" refused the login"]


def test_troubleshooting_headings_are_real_error_texts():
    headings = re.findall(r"^### (.*)", read("docs/troubleshooting.md"), re.MULTILINE)
    own_headings = [heading for heading in headings if heading not in CLIENT_ERRORS]

    assert own_headings
    assert unknown_error_texts(own_headings) == []


def project_paths():
    """Return the path of every file and folder in the project, as `/core/` or `/README.md`."""
    paths = []
    for folder, subfolders, files in os.walk(ROOT):
        subfolders[:] = [name for name in subfolders if not GENERATED_FOLDER.fullmatch(name)]
        prefix = Path("/", Path(folder).relative_to(ROOT)).as_posix().rstrip("/")
        paths += [f"{prefix}/{name}/" for name in subfolders]
        paths += [f"{prefix}/{name}" for name in files]
    return paths


def test_the_files_and_folders_that_the_architecture_page_names_exist():
    prose = re.sub(r"```.*?```", "", read("docs/architecture.md"), flags=re.DOTALL)
    names = {name for name in re.findall(r"`([^`]+)`", prose) if PATH_ENDING.fullmatch(name)}
    paths = "\n".join(project_paths())

    missing = []
    for name in sorted(names - RUNTIME_FILES):
        ending = re.escape(name).replace("KIND", r"\w+")
        if not re.search(rf"/{ending}/?$", paths, re.MULTILINE):
            missing.append(name)

    assert names
    assert missing == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_pages_and_headings_that_exist(page):
    def anchors(file):
        headings = re.findall(r"^#+ (.*)", file.read_text("utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    prose = re.sub(r"```.*?```|`[^`]+`", "", page.read_text("utf-8"), flags=re.DOTALL)
    links = [
        (page.parent / (path or page.name), anchor)
        for path, anchor in re.findall(r"\]\(([^:)#]*)#?([^:)]*)\)", prose)
    ]

    assert [(file, a) for file, a in links if not file.exists() or (a and a not in anchors(file))] == []


def test_the_readmes_agree_and_link_every_page():
    def skeleton(name):
        text = read(name)
        links = {link for link in re.findall(r"\]\(([^)#]+)", text) if not link.startswith("README")}
        commands = re.findall(r"```(?:sh|json|toml)\n(.*?)```", text, re.DOTALL)
        uncommented = [re.sub(r" *#.*", "", block) for block in commands]
        return links, uncommented, sorted(re.findall(r"\d+(?:[.,]\d+)*", text))

    assert skeleton("README.zh-CN.md") == skeleton("README.md")
    assert {page.relative_to(ROOT).as_posix() for page in PAGES[2:]} <= skeleton("README.md")[0]


@pytest.mark.slow
@pytest.mark.anyio
@pytest.mark.parametrize("name", ["README.md", "README.zh-CN.md"])
async def test_the_readmes_exchange_is_real(tmp_path, name):
    exchange = re.findall(r"^→ (.*?)\n← (.*?)\n(?:\n|```)", read(name), re.DOTALL | re.MULTILINE)
    assert len(exchange) == 3

    env = {"HUB_DATA_DIR": str(tmp_path), "HOME": str(tmp_path), "XDG_DATA_HOME": str(tmp_path)}
    async with (
        open_stdio("serve", "--demo", env=env) as hub,
        open_stdio("drafts", "--demo", env=env) as drafts,
    ):
        await hub.until(lambda reply: "errors" not in reply)
        for written, shown in exchange:
            call = ast.parse(written, mode="eval").body
            server = drafts if call.func.id.endswith("_draft") else hub
            result = await server.client.call_tool(
                call.func.id, {each.arg: each.value.value for each in call.keywords}
            )
            parts = re.sub(r"\n *", "", shown).split("…")
            assert re.fullmatch(".*".join(map(re.escape, parts)), result.content[0].text)


@pytest.mark.slow
@pytest.mark.anyio
async def test_every_everyday_job_gets_an_answer_from_the_demo(tmp_path):
    written_calls = re.findall(r"\| `(\w+\(.*\))` \|$", read("docs/asking.md"), re.MULTILINE)
    assert written_calls

    async with open_stdio("serve", "--demo", env={"HUB_DATA_DIR": str(tmp_path)}) as hub:
        await hub.until(lambda reply: "errors" not in reply)
        for written in written_calls:
            call = ast.parse(written.replace("\\|", "|"), mode="eval").body
            reply = await hub.call(call.func.id, **{each.arg: each.value.value for each in call.keywords})
            has_counts = any(site.get("counts") for site in reply.get("sites", {}).values())
            has_text = all(item.get("content") for item in reply.get("items", [reply]))
            assert reply.get("results") or has_counts or has_text, written
