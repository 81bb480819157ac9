import codecs
from pathlib import Path

import pytest

TEXT = """\
# 站点设置
synonyms = [["数据库", "database"]]

[sites.docs]
name = "产品文档"
path = "./文档"
"""

FORMS = {
    "bom": TEXT.encode("utf-8-sig"),
    "two boms": codecs.BOM_UTF8 + TEXT.encode("utf-8-sig"),
    "crlf": TEXT.replace("\n", "\r\n").encode(),
    "cr": TEXT.replace("\n", "\r").encode(),
    "gbk": TEXT.replace("\n", "\r\n").encode("gbk"),
    "powershell": TEXT.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 with no mark": TEXT.encode("utf-16-be"),
    "dos end mark": TEXT.encode() + b"\x1a",
    "no last newline": TEXT.strip().encode(),
    "pasted from a page": TEXT.replace("\n", "\n\u00a0\u00a0").replace(" = ", "\u00a0=\u3000").encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_file_reads_the_same_however_it_was_saved(load, form):
    clean, saved = load(TEXT), load(FORMS[form])
    assert saved.sites["docs"].name == "产品文档"
    assert (saved.hub, saved.sites["docs"].settings) == (clean.hub, clean.sites["docs"].settings)


@pytest.mark.parametrize(
    ("line", "meant"),
    [
        (r'path = "C:\new\docs"', r"C:\new\docs"),
        (r'path = "C:\Users\O' + "'Neil\\\"  # pasted", "C:\\Users\\O'Neil\\"),
        (r'path = "docs\notes"', r"docs\notes"),
        (r'path = "\\nas\team\docs"', r"\\nas\team\docs"),
        (r'path = "C:\\new\\docs"', r"C:\new\docs"),
        (r"path = 'C:\new\docs'", r"C:\new\docs"),
        (r'path = "\u6587\u6863"', "文档"),
    ],
)
def test_a_windows_path_is_read_as_it_was_pasted(load, tmp_path, line, meant):
    site = load(f"[sites.docs]\n{line}").sites["docs"]
    assert site.settings.path == tmp_path.resolve() / "etc" / meant


def test_a_windows_path_is_read_in_a_dsn_a_command_and_an_inline_table(load):
    pasted = r"""
        [sites]
        blog.dsn = "sqlite:///D:\blog\test.db"
        tool.kind = "mcp"
        tool.search.tool = "search"
        tool.command = ["C:\tools\run.exe", "D:\notes"]
        docs = { path = ".\new", name = "a\tb" }
    """
    sites = load(pasted).sites
    assert sites["blog"].settings.dsn.get_secret_value().endswith(r"D:\blog\test.db")
    assert list(sites["tool"].settings.command) == [r"C:\tools\run.exe", r"D:\notes"]
    assert (sites["docs"].settings.path.name, sites["docs"].name) == (Path(r".\new").name, "a\tb")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("[sites.docs]\npath = “docs”", ["line 2", "full-width punctuation"]),
        ("[sites.docs]\npath: docs", ["line 2", 'key = "value"']),
        (TEXT + "[sites.docs]\n", ["line 7", "there twice"]),
        ('[sites.blog]\nquery = "SELECT \\d"\n', ["line 2", "single quotes"]),
        ("a = " + "[" * 5000, ["nested too deeply"]),
        ("a = " + "9" * 5000, ["not valid TOML"]),
        (bytes(range(256)) * 4, ["save it as UTF-8"]),
    ],
    ids=range(7),
)
def test_a_file_that_is_not_toml_gets_its_line_and_advice(refusal, content, words):
    message = refusal(content)
    assert [word for word in ["hub.toml", *words] if word not in message] == []
