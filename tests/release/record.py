"""Records a snapshot of an installed release. README.md says when and how to run this."""

import argparse
import json
import re
import shutil
import tempfile
import tomllib
import zipfile
from pathlib import Path

from tests.release import observing
from tests.release.installation import Installation
from tests.release.snapshot import SITES, SNAPSHOTS, Snapshot

KEYS = {"laptop": ["--write"], "guest": ["--sites", "docs"]}
SEARCHES = [
    {},
    {"keyword": "部署"},
    {"keyword": "FastAPI 部署", "sort": "newest", "since": "2020"},
    {"keyword": "缓存", "also": "连接池|deploy", "sort": "oldest", "until": "2100"},
    {"keyword": "缓存"},
    {"keyword": "zzzqqq"},
]
SITE_SEARCHES = [*SEARCHES, {"tag": "Docker"}, {"tag": "zzzqqq"}, {"offset": 1}]
SEARCHES_OF_ALL = [*SEARCHES, {"tag": "Docker"}, {"keyword": "部署", "sites": "blog,docs"}]
WRONG_CALLS = [
    ("search_content", {"site": "nowhere", "keyword": "部署"}),
    ("search_content", {"site": "blog", "since": "whenever"}),
    ("get_content", {"site": "blog", "item_id": "999"}),
    ("get_content", {"site": "blog"}),
]
DRAFT = {
    "title": "缓存",
    "intro": "本期谈缓存。",
    "items": [{"title": "连接池", "link": "https://blog.example.com/p/2", "comment": "值得一读。"}],
    "preview": True,
}
# A key of None stands for the valid key.
ROUTES = [
    ("GET", "/healthz", ""),
    ("GET", "/readyz", None),
    ("HEAD", "/readyz", None),
    ("GET", "/readyz", ""),
    ("POST", "/mcp", None),
    ("POST", "/mcp/", None),
    ("POST", "/mcp", "wrong"),
    ("POST", "/research/mcp", None),
    ("GET", "/nowhere", None),
]
COMMANDS = [
    "",
    "add",
    "init",
    "doctor",
    "client-config",
    "serve",
    "site",
    "search",
    "get",
    "index",
    "key new",
]
COMMAND_LINES = [
    "doctor --json --keyword 部署",
    "index docs --rebuild --json",
    "search FastAPI 部署 --site blog --tag Docker --since 2020 --sort newest --limit 5 --offset 0 --json",
    "search 部署 --demo --sites blog,docs --also deploy --until 2100 --sort oldest --json",
    "get blog 1 --max-len 100 --offset 5 --json",
    "client-config vscode --demo",
    "--version",
    "get blog 999",
    "search --no-such-flag",
]
LIBRARY_MODULES = ["sitehub_core", "sitehub_gateway.testing"]
KIND_MODULES = [f"sitehub_{kind}" for kind in (*SITES, "web", "opensearch")]
VARIABLES_OVER_A_FILE = {
    "HUB_CONFIG": "every_setting.toml",
    "HUB_ONLY": "blog,docs",
    "HUB_API_KEYS": "a,b",
    "HUB_HTTP__ALLOWED_HOSTS": "a.example.com,b.example.com",
    "HUB_SITES__BLOG__DSN": "mysql://other@db.example.com/other",
}
SHORT_VARIABLES = {
    "REDIS_URL": "redis://127.0.0.1:6379/4",
    "MYSQL_DSN": "mysql://reader@db.example.com/blog",
    "POSTGRES_DSN": "postgresql://reader@db.example.com/qa",
    "DOCS_PATH": "docs",
    "DOCS_BASE_URL": "https://docs.example.com/",
    "WEEKLY_PATH": "weekly",
    "WEEKLY_BASE_URL": "https://weekly.example.com/",
    "RES_INDEX": "index.json",
    "OSS_ENDPOINT": "oss-cn-hangzhou.aliyuncs.com",
    "OSS_BUCKET": "files",
    "OSS_ACCESS_KEY_ID": "id",
    "OSS_ACCESS_KEY_SECRET": "secret",
}
BUILT_PAGES = {
    "index.html": ("首页", '<a href="deploy.html">部署</a> <a href="backup.html">备份</a>'),
    "deploy.html": ("部署手册", "先构建镜像，再部署到测试环境，确认无误后部署到生产环境。" * 10),
    "backup.html": ("备份手册", "每次部署之前都要备份数据库，并且每月演练一次恢复。" * 10),
}
_IDENTIFYING_KEYS = ("site", "type", "id", "title", "url")


def skeleton(value):
    """Return a reply with only its keys, their types and its sites' codes: `{"n": 7}` gives `{"n": 0}`."""
    if isinstance(value, dict):
        return {key: part if key == "site" else skeleton(part) for key, part in value.items()}
    if isinstance(value, list):
        distinct = {json.dumps(part): part for part in map(skeleton, value)}
        return list(distinct.values())
    return None if value is None else type(value)()


def constraints(schema):
    """Return a JSON schema without its prose and its defaults, which are not compared."""
    if isinstance(schema, list):
        return [constraints(part) for part in schema]
    if not isinstance(schema, dict):
        return schema
    kept = {}
    for key, value in schema.items():
        if key in ("properties", "$defs"):
            kept[key] = {name: constraints(part) for name, part in value.items()}
        elif key not in ("title", "description", "default"):
            kept[key] = constraints(value)
    return kept


def record_user_folder(release, snapshot, folder):
    """Write hub.toml, keys.json and sites.zip."""
    data_dir = folder / "data"
    release.output("init", "--demo", cwd=folder, env={"HUB_DATA_DIR": str(data_dir)})
    text = (folder / "hub.toml").read_text("utf-8")
    keys = {}
    for name, options in KEYS.items():
        made = release.run("key", "new", name, *options, cwd=folder)
        keys[name] = re.search(r"hub_[\w-]+", made.stderr)[0]
        text += made.stdout

    sites = folder / "sites"
    (sites / "built").mkdir(parents=True)
    for code, table in tomllib.loads(text)["sites"].items():
        original = Path(table.get("path") or table["dsn"].removeprefix("sqlite:///"))
        copy = shutil.copytree if original.is_dir() else shutil.copy
        copy(original, sites / f"{code}{original.suffix}")
        text = text.replace(str(original), f"{code}{original.suffix}")
    for name, (title, body) in BUILT_PAGES.items():
        page = f"<!doctype html><title>{title}</title><article><h1>{title}</h1><p>{body}</p></article>"
        (sites / "built" / name).write_text(page, "utf-8")

    (snapshot.folder / "hub.toml").write_text(text.replace(str(data_dir), "./data"), "utf-8")
    (snapshot.folder / "keys.json").write_text(json.dumps(keys, indent=2) + "\n")
    pack(sites, snapshot.folder / "sites.zip")


def record_data_dir(release, snapshot, user_folder):
    data_dir = user_folder / "recorded"
    release.output("index", cwd=user_folder, env=observing.INDEXED_SITES | {"HUB_DATA_DIR": str(data_dir)})
    pack(data_dir, snapshot.folder / "data_dir.zip")


def record_servers(release, snapshot, user_folder):
    """Write listings.jsonl, calls.jsonl and routes.jsonl."""
    key = snapshot.keys["laptop"]
    observing.build_indexes(release, user_folder)
    with observing.server_for(release, user_folder, key) as gateway:
        listings = [*listing_of("gateway", gateway), *tools_of("research", gateway.research())]
        calls = [*gateway_calls(gateway), *research_calls(gateway.research())]
        routes = list(routes_of("gateway", gateway))
        for code in SITES:
            with observing.server_for(release, user_folder, key, code) as server:
                listings += listing_of(code, server)
                calls += site_calls(code, server)
                if code == "weekly":
                    calls.append({"group": "draft"} | call(server, "create_weekly_draft", DRAFT))
                if code == "docs":
                    routes += routes_of(code, server)
    errors = observing.errors_of_a_down_site(release, user_folder, key)
    calls.append({"group": "down", "errors": skeleton(errors)})
    routes.append({"server": "oauth"} | observing.oauth_metadata(release, user_folder))
    write(snapshot, "listings", listings)
    write(snapshot, "calls", calls)
    write(snapshot, "routes", routes)


def tools_of(name, server):
    for tool in server.listed("tools").values():
        yield {
            "server": name,
            "kind": "tool",
            "name": tool["name"],
            "read_only": tool["annotations"].get("readOnlyHint"),
            "schema": constraints(tool["inputSchema"]),
        }


def listing_of(name, server):
    yield from tools_of(name, server)
    for uri in server.listed("resources"):
        yield {"server": name, "kind": "resource", "uri": uri, "reply": skeleton(server.read(uri))}
    if name == "gateway":
        for prompt in server.listed("prompts").values():
            required = {argument["name"]: argument.get("required") for argument in prompt["arguments"]}
            yield {"server": name, "kind": "prompt", "name": prompt["name"], "required": required}


def call(server, tool, arguments):
    reply = server.call(tool, **arguments)
    values = {key: reply[key] for key in _IDENTIFYING_KEYS if key in reply}
    return {"tool": tool, "arguments": arguments, "values": values, "reply": skeleton(reply)}


def gateway_calls(gateway):
    for arguments in SEARCHES_OF_ALL:
        yield {"group": "all"} | call(gateway, "search_all", {"limit": 5} | arguments)
    address = gateway.call("get_content", site="blog", item_id="1")["url"]
    yield {"group": "all"} | call(gateway, "get_content", {"item_id": address})
    for tool, arguments in WRONG_CALLS:
        result = gateway.ask("tools/call", name=tool, arguments=arguments)
        assert result["isError"]
        yield {"group": "wrong", "tool": tool, "arguments": arguments, "reply": skeleton(result)}


def research_calls(research):
    first_result = research.call("search", query="部署")["results"][0]
    yield {"group": "research"} | call(research, "search", {"query": "部署"})
    yield {"group": "research"} | call(research, "fetch", {"id": first_result["id"]})


def site_calls(code, server):
    """Yield a site's searches and reads. The tests send each to the site's own server and through the gateway."""
    for arguments in SITE_SEARCHES:
        yield {"group": code} | call(server, "search_content", {"limit": 20} | arguments)
    results = server.call("search_content", limit=20)["results"]
    reads = [{"item_id": result["id"]} for result in results]
    item_id = max(results, key=lambda result: "FastAPI" in result["title"])["id"]
    page = server.call("get_content", item_id=item_id, max_len=100)
    reads.append({"item_id": item_id, "max_len": 100})
    reads.append({"item_id": item_id, "max_len": 100, "offset": page.get("next_offset", 1)})
    reads.append({"item_id": item_id, "keyword": "部署"})
    if "outline" in page:
        reads.append({"item_id": item_id, "section": page["outline"][-1].lstrip("# ")})
    for arguments in reads:
        yield {"group": code} | call(server, "get_content", arguments)


def routes_of(name, server):
    for method, path, key in ROUTES:
        status, body = server.visit(method, path, key)
        yield {"server": name, "request": [method, path, key], "status": status, "body": skeleton(body)}


def help_pages(release, folder):
    for command in COMMANDS:
        yield {"command": command, "words": sorted(observing.offered_words(release, command, folder))}


def command_runs(release, user_folder):
    for line in COMMAND_LINES:
        done = release.run(*line.split(), cwd=user_folder, env=observing.PATIENT)
        record = {"kind": "run", "line": line, "status": done.returncode}
        if done.stdout.startswith("{"):
            record["output"] = skeleton(json.loads(done.stdout))
        yield record
    printed = release.output("client-config", "cursor", "--config", "hub.toml", cwd=user_folder)
    [entry] = json.loads(printed.replace(str(user_folder), "FOLDER"))["mcpServers"].values()
    yield {"kind": "client entry", "args": entry["args"], "env": entry.get("env", {})}


def exports(release, folder):
    """Yield each public name. No docs show the classes of the built-in kinds, so only their constructors are kept."""
    for module, found in observing.public_names(release, LIBRARY_MODULES + KIND_MODULES, folder).items():
        for name, export in found["members"].items():
            if module in KIND_MODULES:
                export = {key: export[key] for key in ("async", "parameters")}
            yield {"module": module, "name": name, "export": export}


def as_variables(table, prefix="HUB_"):
    for key, value in table.items():
        if isinstance(value, dict) and key not in ("headers", "rewrites"):
            yield from as_variables(value, f"{prefix}{key.upper()}__")
        else:
            yield prefix + key.upper(), value if isinstance(value, str) else json.dumps(value)


def settings(release, snapshot, folder):
    every_setting = tomllib.loads((snapshot.folder / "every_setting.toml").read_text("utf-8"))
    cases = {
        "file": {"HUB_CONFIG": "every_setting.toml", "FAR_TOKEN": "far"},
        "HUB_ variables": dict(as_variables(every_setting)),
        "variables over a file": VARIABLES_OVER_A_FILE,
        "short variables": SHORT_VARIABLES,
    }
    loaded = observing.loaded_settings(release, snapshot, cases, folder)
    for case, variables in cases.items():
        assert "error" not in loaded[case], loaded[case]
        yield {"kind": "values", "case": case, "variables": variables, "values": loaded[case]["values"]}
    for table, schema in loaded["file"]["schemas"].items():
        yield {"kind": "schema", "table": table, "schema": constraints(schema)}


def write(snapshot, name, records):
    lines = [json.dumps(record, ensure_ascii=False, sort_keys=True) + "\n" for record in records]
    (snapshot.folder / f"{name}.jsonl").write_text("".join(lines), "utf-8")


def pack(folder, file):
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for path in sorted(folder.rglob("*")):
            if path.is_file() and "__pycache__" not in path.parts:
                archive.write(path, path.relative_to(folder))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", help="the snapshot's folder, which has every_setting.toml")
    parser.add_argument("source", type=Path, help="a checkout of the release")
    parser.add_argument("python", type=Path, help="the Python that has the release installed")
    options = parser.parse_args()
    snapshot = Snapshot(SNAPSHOTS / options.name)
    release = Installation(options.python.absolute())

    with tempfile.TemporaryDirectory() as scratch:

        def new_folder():
            return Path(tempfile.mkdtemp(dir=scratch)).resolve()

        write(snapshot, "settings", settings(release, snapshot, new_folder()))
        write(snapshot, "names", exports(release, new_folder()))
        write(snapshot, "help", help_pages(release, new_folder()))
        record_user_folder(release, snapshot, new_folder())
        user_folder = snapshot.restore_user_folder(new_folder())
        record_data_dir(release, snapshot, user_folder)
        record_servers(release, snapshot, user_folder)
        write(snapshot, "commands", command_runs(release, user_folder))
    pack(options.source / "examples" / "feed", snapshot.folder / "feed.zip")


if __name__ == "__main__":
    main()
