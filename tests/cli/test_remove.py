import os
import stat

import pytest

from tests.support.hub import open_hub, run_command
from tests.web import made_up

# The lines that start with `-` go when the site `wiki` is removed.
LAYOUTS = {
    "tables": """\
 # 我的站点
 [sites.docs]
 path = "C:\\new\\文档"  # 别动

 # 内部的
-[sites.wiki]  # 旧的
-# 注释
-kind = "docs"
-query = '''
-[sites.docs]
-# 不是注释
-'''
-
-[sites.wiki.drafts]
-to = "folder"
 # 周刊
 [sites.wiki2]
 exclude = [
   ["sites.wiki"],
 ]
-[ sites . "wiki" . storage ]
-bucket = "图"
 [[auth.keys]]
 name = '''
 [sites.wiki]
 '''""",
    "dotted keys": """\
-sites.wiki.kind = "docs"
 # 文档站点
 sites.docs.path = "文档"
-sites.'wiki'.path = "维基"
""",
    "under sites": """\
 [sites]
-wiki = { kind = "docs", path = "维基" }
 docs.path = "文档"  # 产品文档
""",
    "pasted spaces": """\
 [sites.docs]
 \u3000path = "文档"
-
-\u3000[sites.wiki]
-\u3000path\u3000= "维基"
""",
}


def indexes(folder):
    return {path.name for path in (folder / "data").iterdir()}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("gbk", "\r\n"), ("utf-16", "\r\n")]
)
def test_every_other_byte_of_the_file_stays(command, tmp_path, layout, encoding, newline):
    lines = LAYOUTS[layout].replace("\n", newline).splitlines(keepends=True)
    before = "".join(line[1:] if line[0] in "- " else line for line in lines)
    after = "".join(line.removeprefix(" ") for line in lines if line[0] != "-")
    (tmp_path / "hub.toml").write_bytes(before.encode(encoding))

    done = command("remove", "WIKI")

    assert (done.status, done.err) == (0, "")
    assert (tmp_path / "hub.toml").read_bytes() == after.encode(encoding)
    assert (tmp_path / "hub.toml.bak").read_bytes() == before.encode(encoding)


@pytest.mark.parametrize(
    ("code", "after"),
    [
        ("a", 'sites = { b.path = "b", b.name = "乙", c = {} }  # {,}\n'),
        ("b", 'sites = { a = { path = "},", exclude = ["x", "y"] }, c = {} }  # {,}\n'),
        ("c", 'sites = { a = { path = "},", exclude = ["x", "y"] }, b.path = "b", b.name = "乙" }  # {,}\n'),
    ],
)
def test_a_site_is_cut_out_of_one_inline_table(command, tmp_path, code, after):
    before = (
        'sites = { a = { path = "},", exclude = ["x", "y"] }, b.path = "b", b.name = "乙", c = {} }  # {,}\n'
    )
    (tmp_path / "hub.toml").write_text(before, encoding="utf-8")

    assert command("remove", code).status == 0

    assert (tmp_path / "hub.toml").read_text("utf-8") == after


@pytest.mark.skipif(os.name != "posix", reason="needs permission bits and links")
def test_remove_undoes_add_and_keeps_the_files_mode_and_link(docs, tmp_path):
    real = tmp_path / "real.toml"
    real.write_text('data_dir = "data"\n')
    real.chmod(0o640)
    (tmp_path / "hub.toml").symlink_to(real)
    assert run_command("add", "docs", "--yes").returncode == 0
    draft = tmp_path / "drafts" / "docs" / "草稿.md"
    draft.parent.mkdir(parents=True)
    draft.touch()

    done = run_command("remove", "docs")

    assert (done.returncode, done.stderr) == (0, "")
    assert (real.read_text(), stat.S_IMODE(real.stat().st_mode)) == ('data_dir = "data"\n', 0o640)
    assert (tmp_path / "hub.toml").is_symlink()
    assert indexes(tmp_path) == set()
    assert draft.exists() and (tmp_path / "docs" / "pool.md").exists()
    assert f"Its drafts are still in {draft.parent}\nThe file has no sites now." in done.stdout


def test_only_its_own_indexes_go_even_if_its_settings_no_longer_load(command, configure, docs, tmp_path):
    configure({"docs": docs})
    command("index")
    (tmp_path / "data" / "notes").mkdir()
    others = indexes(tmp_path)
    for excluded in ("a.md", "b.md"):
        configure({"docs": docs, "wiki": docs | {"kind": "docs", "exclude": [excluded]}})
        command("search", "缓存")
    assert len(indexes(tmp_path) - others) == 2
    configure({"docs": docs, "wiki": {"kind": "gone", "path": "${UNSET}"}}, redis_url="${UNSET}")

    assert command("remove", "wiki").status == 0

    assert indexes(tmp_path) == others


def test_a_published_sites_copy_of_its_pages_goes_too(command, serve, tmp_path):
    folder = made_up.build(tmp_path / "served")
    pages = {f"/{file.relative_to(folder).as_posix()}": file for file in folder.rglob("*.html")}
    site = serve({path.removesuffix("index.html"): file.read_text("utf-8") for path, file in pages.items()})
    (tmp_path / "hub.toml").write_text(f'data_dir = "data"\nsites.web.base_url = "{site.url}"\n')
    command("index")
    assert any("-copies-" in name for name in indexes(tmp_path))

    assert command("remove", "web").status == 0

    assert indexes(tmp_path) == set()


def test_a_shared_index_goes_with_the_last_file_that_uses_it(command, configure, docs, tmp_path):
    other = tmp_path / "other.toml"
    other.write_bytes(configure({"docs": docs}).read_bytes())
    command("index")
    command("index", "--config", other)
    [shared] = indexes(tmp_path)

    assert f"Kept {tmp_path / 'data' / shared}" in command("remove", "docs").out
    assert indexes(tmp_path) == {shared}
    assert command("remove", "docs", "--config", other).status == 0
    assert indexes(tmp_path) == set()


@pytest.mark.anyio
async def test_a_running_gateway_goes_on_answering(configure, docs):
    async with open_hub(configure({"docs": docs})) as hub:
        await hub.until(lambda reply: reply["results"], keyword="缓存")

        done = run_command("remove", "docs")

        assert "Restart your AI client" in done.stdout
        reply = await hub.until(lambda reply: reply["results"], keyword="缓存")
        assert [result["id"] for result in reply["results"]] == ["cache.md"]


def test_whatever_still_names_the_site_gets_a_warning(command, configure, docs, monkeypatch):
    keys = [{"name": "laptop", "sites": ["docs"]}, {"name": "phone", "sites": ["docs2"]}]
    configure({"docs": docs}, only="Docs,blog", auth={"keys": keys, "oauth": {"sites": ["docs"]}})
    monkeypatch.setenv("HUB_SITES__DOCS__NAME", "手册")
    monkeypatch.setenv("WEEKLY_PATH", "docs")

    done = command("remove", "docs")

    assert done.status == 0
    assert [line.removeprefix("warning: ").partition(" still ")[0] for line in done.err.splitlines()] == [
        "`only`",
        "auth.oauth",
        "the key 'laptop'",
        "HUB_SITES__DOCS__NAME",
        "with no site in the file, this shell's variables turn on weekly",
    ]


@pytest.mark.parametrize(
    ("text", "code", "message"),
    [
        ("sites.blog.dsn = 'x'", "mysql://me:hunter2@db/blog", "no site has that code; the sites in"),
        ("", "docs", "docs comes from the environment, not from a file; unset DOCS_PATH"),
        ("", "blog", "has no sites"),
        ("[sites.blog", "blog", "is not valid TOML"),
        ("data_dir = '${UNSET}'\nsites.blog.dsn = 'x'", "blog", "UNSET is not set"),
    ],
)
def test_a_refusal_says_why_and_changes_nothing(command, tmp_path, monkeypatch, text, code, message):
    monkeypatch.setenv("DOCS_PATH", "docs")
    (tmp_path / "hub.toml").write_text(text)

    done = command("remove", code)

    assert (done.status, done.out, (tmp_path / "hub.toml").read_text()) == (2, "", text)
    assert message in done.err and "hunter2" not in done.err


def test_a_site_that_is_commented_out_above_a_sub_table_stays(command, tmp_path):
    switched_off = '# [sites.qa]\n# dsn = "sqlite:///qa.db"\n'
    file = tmp_path / "hub.toml"
    file.write_text(f'[sites.blog]\npath = "a"\n\n{switched_off}\n[sites.blog.drafts]\nto = "folder"\n')

    assert command("remove", "blog").status == 0
    assert file.read_text() == switched_off
