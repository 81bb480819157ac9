import os
import shutil
import subprocess
from datetime import UTC, date, datetime

import pytest

from sitehub_core import SourceError
from sitehub_core.model.source import load_items
from tests.support.hub import open_hub, write_config
from tests.support.sources import versions_of

pytestmark = pytest.mark.anyio

posix_only = pytest.mark.skipif(os.name == "nt", reason="needs symbolic links and byte file names")
WITHHELD = [
    ".vuepress/a.md",
    ".a.md",
    "node_modules/x/a.md",
    "x.snippet.md",
    "internal/a.md",
    "b/x.wip.md",
    "a.txt",
]
EXCLUDE = ["./Internal/**", "*.wip.md"]


async def test_only_published_pages_are_listed_or_read(docs):
    docs.write(dict.fromkeys([*WITHHELD, "a.md", "b/internal/C.MD", "../outside.md"], "正文"))
    source = docs.source(exclude=EXCLUDE)
    assert list(await versions_of(source)) == ["a.md", "b/internal/C.MD"]
    odd = ["../outside.md", "b/../a.md", "./a.md", "b//internal/C.MD", str(docs.root / "a.md"), "a.md\0.md"]
    odd += ["", "b", "\ud800.md", "长" * 5000 + ".md", "..\\outside.md", "missing.md"]
    assert [item.id for item in await load_items(source, [*WITHHELD, *odd, "a.md"])] == ["a.md"]


@posix_only
async def test_a_symbolic_link_leads_only_to_published_files_of_the_folder(docs, tmp_path):
    docs.write({"a.md": "正文", "internal/b.md": "内部", "../outside/c.md": "外部"})
    links = {"alias.md": "a.md", "b.md": "internal/b.md", "c.md": "../outside/c.md", "out": "../outside"}
    for name, target in (links | {"loop.md": "loop.md", "self": "."}).items():
        (docs.root / name).symlink_to(target)
    os.mkfifo(docs.root / "pipe.md")
    source = docs.source(exclude=EXCLUDE)
    assert list(await versions_of(source)) == ["a.md", "alias.md"]
    assert await load_items(source, ["b.md", "c.md", "out/c.md", "loop.md", "self/a.md", "pipe.md"]) == []


@posix_only
async def test_a_name_that_is_not_utf8_is_left_out_with_a_warning(docs):
    try:
        docs.write({"a.md": "正文", os.fsdecode("缓存.md".encode("gbk")): "正文"})
    except OSError:
        pytest.skip("this file system allows only UTF-8 names")
    source = docs.source()
    assert list(await versions_of(source)) == ["a.md"]
    assert "its name is not UTF-8" in source.warnings[0]


@pytest.mark.parametrize("comes_back_empty", [False, True])
async def test_a_vanished_folder_is_a_failure_and_not_a_deletion(docs, comes_back_empty):
    docs.write({"a.md": "正文"})
    source = docs.source()
    await versions_of(source)
    shutil.rmtree(docs.root)
    if comes_back_empty:
        docs.root.mkdir()
    with pytest.raises(SourceError, match="mounted"):
        await versions_of(source)
    with pytest.raises(SourceError, match="mounted"):
        await load_items(source, ["a.md"])


async def test_an_edit_that_keeps_size_and_time_changes_only_its_own_version(docs):
    docs.write({"a.md": "甲", "b.md": "乙"})
    source, status = docs.source(), (docs.root / "a.md").stat()
    before = await versions_of(source)
    docs.write({"a.md": "丙"})
    os.utime(docs.root / "a.md", ns=(status.st_atime_ns, status.st_mtime_ns))
    after = await versions_of(source)
    assert [path for path in after if after[path] != before[path]] == ["a.md"]
    assert await versions_of(docs.source()) == after


@pytest.mark.parametrize("changed", ["x.snippet.md", "snippets/y.snippet.md", "later.py"])
async def test_a_change_in_an_included_file_changes_the_pages_that_include_it(docs, changed):
    docs.write({"a.md": "<!-- @include: x.snippet.md -->\n<<< ./later.py", "b.md": "乙"})
    docs.write({"x.snippet.md": "<!-- @include: @y.snippet.md -->", "snippets/y.snippet.md": "旧"})
    source = docs.source()
    before = await versions_of(source)
    docs.write({changed: "新"})
    after = await versions_of(source)
    assert [path for path in after if after[path] != before[path]] == ["a.md"]


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def commit(repository, when):
    git = ["git", "-C", repository, "-c", "user.name=a", "-c", "user.email=a@example.com"]
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "a", "--date", when]):
        subprocess.run([*git, *command], check=True, capture_output=True)


@posix_only
async def test_a_swapped_link_leads_to_the_new_release_and_its_git_dates(docs, tmp_path):
    for year in (2022, 2023):
        docs.write({f"{year}/a.md": f"{year} 版"})
        commit(docs.root, f"{year}-01-01T00:00:00Z")
    current = tmp_path / "current"
    current.symlink_to(docs.root / "2022")
    async with open_hub(write_config(tmp_path, {"docs": {"path": "current", "timezone": "UTC"}})) as hub:
        [before] = (await hub.call("search_all", keyword="版"))["results"]
        current.unlink()
        current.symlink_to(docs.root / "2023")
        [after] = (await hub.call("search_all", keyword="版"))["results"]
    assert [(hit["summary"], hit["updated_at"]) for hit in (before, after)] == [
        ("2022 版", "2022-01-01T00:00:00+00:00"),
        ("2023 版", "2023-01-01T00:00:00+00:00"),
    ]


async def test_the_date_is_from_front_matter_then_the_name_then_git_then_the_file(docs):
    docs.write(
        {"2020-01-01-a.md": "---\ndate: 2021-01-01\n---\n甲", "2020-01-01-b.md": "乙", "旧 页.md": "丙"}
    )
    docs.write({"d.md": "丁"})
    commit(docs.root.parent, "2022-01-01T00:00:00Z")
    docs.write({"d.md": "戊"})
    source = docs.source()
    before = await versions_of(source)
    commit(docs.root.parent, "2023-01-01T00:00:00Z")
    assert (await versions_of(source))["d.md"] != before["d.md"]
    docs.write({"e.md": "己"})
    os.utime(docs.root / "e.md", (0, datetime(2024, 1, 1, tzinfo=UTC).timestamp()))
    assert {path: item.updated_at for path, item in (await docs.items({})).items()} == {
        "2020-01-01-a.md": date(2021, 1, 1),
        "2020-01-01-b.md": date(2020, 1, 1),
        "旧 页.md": datetime(2022, 1, 1, tzinfo=UTC),
        "d.md": datetime(2023, 1, 1, tzinfo=UTC),
        "e.md": datetime(2024, 1, 1, tzinfo=UTC),
    }


async def test_doctor_is_quiet_once_exclude_has_the_sites_own_patterns(docs):
    docs.write({".vuepress/config.ts": "export default { pagePatterns: ['**/*.md', '!inner/**'] }"})
    docs.write({"a.md": "甲", "inner/a.md": "乙"})
    assert await docs.source(exclude=["inner/**"]).diagnose() == []


async def test_doctor_counts_what_each_rule_withheld_and_names_no_page(docs):
    fields = ["keys: composer,ubuntu", "draft: true", "draft: yes", "title: 甲"]
    docs.write({f"{number}.md": f"---\n{field}\n---\n正文" for number, field in enumerate(fields)})
    assert await docs.source().diagnose() == [
        "left out: 2 pages, by `draft` in the front matter",
        "left out: 1 page, by `keys` in the front matter",
    ]


async def test_a_letter_that_folds_to_an_excluded_name_does_not_pass(docs):
    docs.write({"a.md": "正文"})
    assert await docs.item("正文", "ſecret/a.md", exclude=["secret/"]) is None
    assert await docs.item("正文", "_draftſ/a.md") is None


@pytest.mark.parametrize(
    ("locked", "rest"),
    [
        ('::: encrypt password="藏"\n藏\n:::\n', "乙"),
        (':::: encrypt password="藏"\n::: tip\n藏\n:::\n藏\n::::\n', "乙"),
        ('::: encrypt password="藏"\n```\n:::\n```\n藏\n:::\n', "乙"),
        (':::: encrypt password="藏"\n:::\n藏\n::::\n', "乙"),
        (':::: encrypt password="藏"\n::: tip\n藏\n::::\n', "乙"),
        ('::: encrypt password="藏"\n> :::\n藏\n:::\n', "乙"),
        ('1. ::: encrypt password="藏"\n   藏\n   :::\n', "乙"),
        ('> - :::\tencrypt password="藏"\n>   藏\n>   :::\n', "乙"),
        ('`\n::: encrypt password="藏"\n藏`\n:::\n', "`乙"),
        ('::: encrypt password="藏"\n藏\n', ""),
    ],
)
async def test_an_encrypted_container_is_left_out_with_its_password(docs, locked, rest):
    assert (await docs.item(f"甲\n\n{locked}\n乙")).content.split() == ["甲", *rest]


async def test_an_example_of_an_encrypted_container_stays(docs):
    example = '```md\n::: encrypt password="a"\n文\n:::\n```'
    assert (await docs.item(example)).content == example


async def test_a_typo_fix_does_not_make_an_old_issue_new(weekly):
    for name, text, year in [("1.md", "甲", 2020), ("2.md", "乙", 2021), ("1.md", "改", 2022)]:
        weekly.write({name: text})
        commit(weekly.root, f"{year}-01-01T00:00:00Z")
    assert {path: item.updated_at.year for path, item in (await weekly.items({})).items()} == {
        "1.md": 2020,
        "2.md": 2021,
    }


async def test_an_old_issue_that_is_moved_keeps_its_date(weekly):
    for name, year in [("1.md", 2020), ("2.md", 2021)]:
        weekly.write({name: f"正文 {year}"})
        commit(weekly.root, f"{year}-01-01T00:00:00Z")
    for before, after, year in [("1.md", "01.md", 2022), ("01.md", "001.md", 2023)]:
        (weekly.root / before).rename(weekly.root / after)
        commit(weekly.root, f"{year}-01-01T00:00:00Z")
    dates = {path: item.updated_at.year for path, item in (await weekly.items({})).items()}
    assert dates == {"001.md": 2020, "2.md": 2021}
