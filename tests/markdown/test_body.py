import pytest

from sitehub_core.content.markdown_blocks import Block, plain_text, read_blocks

pytestmark = pytest.mark.anyio

PART = "---\ntitle: 片段\n---\n一\n<!-- #region r -->\n二\n<!-- #endregion r -->\n三"


@pytest.mark.parametrize(
    ("directive", "expected"),
    [
        ("<!-- @include: ../snippets/p.snippet.md#r -->", "二"),
        ("<!--@include: @/snippets/p.snippet.md{4,4}-->", "一"),
        ("<!-- @include: @p.snippet.md{8-} -->", "三"),
        ("<!-- @include: @nested.snippet.md -->", "二"),
        ("<<< @/code/a.py{2}", "```py\none\ntwo\n```"),
        ("@[code{2-2} python](../code/a.py)", "```py\ntwo\n```"),
    ],
)
async def test_an_include_is_filled_in(docs, directive, expected):
    docs.write({"snippets/p.snippet.md": PART, "code/a.py": "one\ntwo\n"})
    docs.write({"snippets/nested.snippet.md": "<!-- @include: ./p.snippet.md#r -->"})
    item = await docs.item(f"前\n\n{directive}\n\n后", "guide/a.md")
    assert (item.content, item.warnings) == (f"前\n\n{expected}\n\n后", ())


@pytest.mark.parametrize("form", ["<!-- @include: {} -->", "<<< {}"])
@pytest.mark.parametrize(
    "target", ["../secret.md", "@/../secret.md", "secret.md", ".secret", "internal/secret.md"]
)
async def test_an_include_brings_in_nothing_withheld_and_does_not_name_it(docs, form, target):
    docs.write(dict.fromkeys(["../secret.md", ".secret", "internal/secret.md"], "内部口径"))
    docs.write({"secret.md": "---\ndraft: true\n---\n内部口径"})
    item = await docs.item(f"正文\n\n{form.format(target)}", exclude=["internal"])
    assert item.content == "正文"
    assert "secret" not in repr(item)


async def test_includes_in_a_circle_end_with_a_warning(docs):
    items = await docs.items({"a.md": "甲<!-- @include: b.md -->", "b.md": "乙<!-- @include: a.md -->"})
    assert [item.content for item in items.values()] == ["甲乙", "乙甲"]
    assert "includes itself" in items["a.md"].warnings[0]


async def test_scripts_styles_and_comments_go_but_code_about_them_stays(docs):
    code = "```vue\n<script>a</script>\n<!-- @include: b.md -->\n# 注释\n```\n\n`<!-- 甲 -->`"
    hidden = "<script setup>\nconst a = `x`\n\nb()\n</script>\n\n<style scoped>\n.a {}\n</style>\n\n<!--\n# 备忘\n-->"
    item = await docs.item(f"{hidden}\n\n{code}")
    assert (item.content, item.sections, item.warnings) == (code, (), ())


async def test_components_and_containers_do_not_hide_or_invent_headings(docs):
    item = await docs.item("<Toc />\n## 甲\n\n::: tip\n文字\n:::\n---\n## 乙")
    assert [section.heading for section in item.sections] == ["甲", "乙"]


@pytest.mark.parametrize(
    ("markdown", "text"),
    [
        ("::: tip 注意\n先备份\n:::", "注意 先备份"),
        ("::: code-tabs#shell\n@tab:active 甲\n:::", "甲"),
        ("> [!WARNING]\n> 先备份", "先备份"),
        ("## 选项 {#opts}", "选项"),
        ("**注意：**用 `**kwargs**` 和 List<String> <Tag>新</Tag>", "注意：用 **kwargs** 和 List<String> 新"),
        ("<div>甲 &amp; 乙<script>a</script>丙 AT&T", "甲 & 乙丙 AT&T"),
        ("<div>甲<![x", "甲"),
    ],
)
def test_plain_text_is_what_a_reader_sees(markdown, text):
    assert plain_text(markdown) == text


def test_a_paragraph_is_split_where_a_section_starts():
    assert read_blocks("甲\n乙\n丙", [2]) == [Block(0, 1, "甲"), Block(2, 5, "乙丙")]


@pytest.mark.parametrize(
    ("name", "text", "sections"),
    [
        (
            "CHANGELOG.md",
            "# [1.1.0](https://example.com) (2024-03-05)\n### Features\n## 1.0.1\n### Bug Fixes",
            [("1.1.0 (2024-03-05)", 2, "_1-1-0-2024-03-05"), ("1.0.1", 2, "_1-0-1")],
        ),
        (
            "a.md",
            "# 更新日志\n\n**v2.0.0** (2024-03-05)\n\n- 甲\n\nv1.9\n\n- 乙",
            [("更新日志", 1, "更新日志"), ("v2.0.0 (2024-03-05)", 2, "更新日志"), ("v1.9", 2, "更新日志")],
        ),
        (
            "a.md",
            "## 1.1 安装\n### 依赖\n## 1.2 配置",
            [("1.1 安装", 2, "_1-1-安装"), ("依赖", 3, "依赖"), ("1.2 配置", 2, "_1-2-配置")],
        ),
    ],
)
async def test_a_changelogs_versions_are_its_sections(docs, name, text, sections):
    item = await docs.item(text, name)
    assert [(section.heading, section.level, section.anchor) for section in item.sections] == sections
    assert not item.title.startswith("1.1.0")


async def test_a_comment_that_never_closes_takes_no_text_with_it(docs):
    text = "注释以 <!-- 开头。\n\n```mermaid\nA --> B\n```"
    assert (await docs.item(text)).content == text
