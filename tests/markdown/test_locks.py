"""Pages that the site's own configuration locks, or does not build, stay out."""

import os

import pytest

from sitehub_core.model.errors import RefusedError
from sitehub_core.model.source import load_items
from tests.support.hub import open_hub, write_config
from tests.support.sources import versions_of

pytestmark = pytest.mark.anyio

THEME = ".vuepress/theme.ts"
DIARY = "encrypt: { config: { '/diary/': ['hunter2'] } }"
PAGES = {"a.md": "公开的麒麟", "diary/b.md": "私人的凤凰"}


def hope(options, before=""):
    return f"import {{ hopeTheme }} from 'vuepress-theme-hope'\n{before}\nexport default hopeTheme({{ {options} }})"


async def served(site, files, **settings):
    return sorted(await site.items(files, **settings))


@pytest.mark.parametrize(
    "files",
    [
        {THEME: hope(DIARY)},
        {
            THEME: hope(
                '"encrypt": { "config": { [`/diary/`]: { password: process.env.KEY, hint: "}" } } } as X'
            )
        },
        {THEME: hope(f"a: /['{{]/, b: `${{`}}`}}`, c: 'https://x', d: 4 / 2, /* }} */ {DIARY}, e: 6 / 3")},
        {THEME: hope(f"...(isProd ? {{ {DIARY} }} : {{}})")},
        {THEME: hope("...shared", f"const shared: Options = {{ {DIARY} }}")},
        {
            THEME: hope("...locks", "import locks from '../../locks.js'"),
            "../locks.ts": f"export default {{ {DIARY} }}",
        },
        {THEME: hope("encrypt: { global: false, admin: 'x', config: { '/\\u0064iary/': 'x' } }")},
        {".vuepress/config.js": "module.exports={themeConfig:{encrypt:{global:'x',config:{'/diary/':'y'}}}}"},
        {".vuepress/config.yml": "themeConfig:\n  encrypt:\n    config:\n      /diary/: x"},
        {".vuepress/config.toml": "[themeConfig.encrypt.config]\n'/diary/' = 'x'"},
        {
            ".vuepress/plume.config.ts": "export default defineThemeConfig({ encrypt: { rules: { 'diary/': 'x' } } })"
        },
        {".vuepress/public/a.txt": "", "../vuepress.config.ts": hope(DIARY)},
        {".vuepress/config.ts": "export default { pagePatterns: ['**/*.md', '!diary'] }"},
        {".vuepress/config.js": "module.exports = { patterns: ['*.md'] }"},
        {".vitepress/config/index.ts": "export default defineConfig({ srcExclude: ['{diary,x}/**'] })"},
        {"../.vitepress/config.js": "export default { srcDir: 'docs', srcExclude: ['**/b.md'] }"},
        {"../mkdocs.yml": "theme: !ENV X\nexclude_docs: |\n  diary/  # mine\n"},
    ],
)
async def test_a_setting_is_honoured_however_it_is_written(docs, files):
    assert await served(docs, PAGES | files) == ["a.md"]
    [count] = await docs.source().diagnose()
    assert count.startswith("left out: 1 page, by `")
    assert count.endswith("` in the site's config")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gbk", "utf-16", "utf-16-be"])
async def test_a_config_is_read_however_it_was_saved(docs, encoding):
    script = hope("// 加密的目录\r\nencrypt: { config: { '/日记/': '口令' } }").encode(encoding)
    assert await served(docs, {THEME: script, "a.md": "甲", "日记/b.md": "乙"}) == ["a.md"]


@pytest.mark.parametrize(("folder", "encoding"), [("私", "gbk"), ("私", "big5"), ("privé", "cp1252")])
async def test_one_character_is_read_right_in_a_legacy_encoding(docs, folder, encoding):
    script = hope(f"encrypt: {{ config: {{ '/{folder}/': 'x' }} }}").encode(encoding)
    assert await served(docs, {THEME: script, "a.md": "甲", f"{folder}/b.md": "乙"}) == ["a.md"]


@pytest.mark.parametrize(
    ("site", "key", "path", "front", "is_locked"),
    [
        ("", "/diary/", "diary/README.md", "", True),
        ("", "/diary/", "diary.md", "", False),
        ("", "/diary", "diary-2.md", "", True),
        ("", "/diary/index.html", "diary/readme.md", "", True),
        ("", "/x/b.html", "x/b.md", "", True),
        ("", "/x/b.html", "x/bb.md", "", False),
        ("", "/x/b.md", "x/b.md", "", True),
        ("", "/%E6%97%A5%E8%AE%B0/", "日记/b.md", "", True),
        ("", "/my diary/", "my diary/b.md", "", True),
        ("", "/posts/", "_posts/b.md", "", True),
        ("", "/diary/", "b.md", "permalink: /diary/1/", True),
        ("", "/日记/", "b.md", "permalink: /%E6%97%A5%E8%AE%B0/1", True),
        ("", "/diary/", "diary/b.md", "permalink: /open/", False),
        ("", "/diary/", "zh/diary/b.md", "", False),
        ("base: '/blog/'", "/blog/diary/", "diary/b.md", "", True),
        ("permalinkPattern: ':year/:slug.html'", "/2020/", "b.md", "date: 2020-05-06", True),
        ("permalinkPattern: 'p/:slug', locales: { '/zh/': {} }", "/zh/p/", "zh/b.md", "", True),
        ("permalinkPattern: 'p/:slug', locales", "/zh/p/", "zh/b.md", "", True),
    ],
)
async def test_a_key_is_the_start_of_a_published_path(docs, site, key, path, front, is_locked):
    docs.write({".vuepress/config.ts": f"export default defineUserConfig({{ {site} }})"})
    docs.write({THEME: hope(f"encrypt: {{ config: {{ '{key}': 'x' }} }}")})
    assert (await docs.item(f"---\n{front}\n---\n正文", path, generator="plain") is None) == is_locked


@pytest.mark.parametrize(
    ("key", "is_locked"),
    [("b.md", True), ("/notes/", True), ("/article/", True), ("^/(x|article)/", True), ("^/x", False)],
)
async def test_plume_compares_a_rule_with_the_route_and_the_file(docs, key, is_locked):
    docs.write({THEME: f"export default plumeTheme({{ encrypt: {{ rules: {{ '{key}': 'x' }} }} }})"})
    assert (await docs.item("---\npermalink: /article/1/\n---\n正文", "notes/b.md") is None) == is_locked


async def test_a_lock_holds_wherever_path_points(docs, weekly):
    docs.write({"site/docs/" + name: text for name, text in (PAGES | {THEME: hope(DIARY)}).items()})
    assert await served(docs, {}) == ["site/docs/a.md"]
    weekly.write({"../.vuepress/theme.ts": hope("encrypt: { config: { '/weekly/9.html': 'x' } }")})
    assert await served(weekly, {"8.md": "甲", "9.md": "乙"}) == ["8.md"]
    assert (await weekly.source().past_issues()).unpublished == {"9.md": 9}


@pytest.mark.skipif(os.name == "nt", reason="needs symbolic links")
async def test_a_symbolic_link_does_not_unlock_a_page(docs):
    docs.write(PAGES | {THEME: hope(DIARY)})
    (docs.root / "alias.md").symlink_to("diary/b.md")
    assert await served(docs, {}) == ["a.md"]


async def test_no_include_link_or_warning_gives_a_locked_page_away(docs):
    includes = (
        "<!-- @include: diary/b.md -->\n\n<<< @/diary/b.md\n\n@[code](diary/c.py)\n\n<<< @/vuepress.config.ts"
    )
    files = {"a.md": f"[乙](diary/b.md)\n\n{includes}", "vuepress.config.ts": hope(DIARY)}
    files |= {
        "diary/b.md": "凤凰",
        "diary/c.py": "凤凰",
        "diary/empty.md": "",
        "diary/bin.md": bytes(range(256)),
    }
    items = await docs.items(files, base_url="https://a.example/")
    assert {path: item.content for path, item in items.items()} == {"a.md": "[乙](diary/b.md)"}


async def test_a_file_that_is_only_not_built_may_be_included(docs):
    docs.write({".vitepress/config.ts": "export default { srcExclude: ['parts/**'] }"})
    items = await docs.items({"a.md": "<!-- @include: parts/b.md -->", "parts/b.md": "乙"})
    assert {path: item.content for path, item in items.items()} == {"a.md": "乙"}


async def test_hexo_locks_posts_by_tag(docs):
    docs.write({"../_config.yml": "encrypt:\n  tags:\n  - {name: 日记, password: x}"})
    assert await served(docs, {"a.md": "---\ntags: 技术\n---\n甲", "b.md": "---\ntags: [日记]\n---\n乙"}) == [
        "a.md"
    ]


@pytest.mark.parametrize(
    "script",
    [
        hope(f"// {DIARY}\n/* encrypt: locks,\n*/"),
        hope("sidebar: ['encrypt', { text: 'encrypt: x', link: '/encrypt' }], footer: `encrypt, ${year}`"),
        hope("markdown: { encrypt: true }, encrypt: false, sidebar: { encrypt: pages }"),
        hope("encrypt: {}", "import { encrypt, x } from 'aes'\nconst { encrypt: e, y } = z\nencrypt(e)"),
        hope(
            "",
            "function encrypt(a) {}\nconst tools = { encrypt }\nconst words = { encrypt: { text: '加密' } }",
        ),
        hope("", "interface A { encrypt: B }\nconst f = ({ encrypt }) => 1\nexport { encrypt }"),
        hope("...rest", "const rest = { logo }"),
        "module.exports = { configureWebpack: { plugins: [new Copy({ patterns: files })] } }",
        "export default { private: { enabled: false, siteLogin: true, encrypt: (v) => v } }",
    ],
)
async def test_the_mere_word_stops_nothing(docs, script):
    unused = {".vuepress/theme.old.ts": hope(DIARY)}
    assert await served(docs, PAGES | unused | {THEME: script}) == sorted(PAGES)
    assert await docs.source().diagnose() == []


@pytest.mark.parametrize(
    ("file", "script", "named"),
    [
        (THEME, hope("encrypt", "import encrypt from './locks.js'"), "encrypt"),
        (THEME, hope("encrypt: locks('hunter2')"), "encrypt"),
        (THEME, hope("encrypt: { config }"), "encrypt"),
        (THEME, hope("encrypt: { ...locks }"), "encrypt"),
        (THEME, hope("encrypt: { config: { '/x/': 'hunter2', ...more } }"), "encrypt"),
        (THEME, hope("encrypt: { config: { [DIARY]: 'hunter2' } }"), "encrypt"),
        (THEME, hope("encrypt: { config: { [`/${name}/`]: 'hunter2' } }"), "encrypt"),
        (THEME, hope("encrypt: { global: isProd, admin: 'hunter2' }"), "encrypt"),
        (THEME, hope("encrypt: { rules: { '^(': 'hunter2' } }"), "encrypt"),
        (THEME, hope("get encrypt() { return locks }"), "encrypt"),
        (THEME, hope("...options", "import options from '@company/site'"), "encrypt"),
        (THEME, hope("...options", "const options = JSON.parse(text)"), "encrypt"),
        (THEME, hope("...o", "const o = {}\no.encrypt.config['/diary/'] = 'hunter2'"), "encrypt"),
        (THEME, hope(DIARY)[:-12], "theme.ts"),
        (THEME, "", "theme.ts"),
        (".vuepress/config.ts", "import theme from './gone.js'\nexport default { theme }", "encrypt"),
        (".vuepress/config.ts", "export default { pagePatterns: ['**/*.md', ...drafts] }", "pagePatterns"),
        (".vuepress/config.js", "module.exports = { patterns: list }", "patterns"),
        (".vitepress/config.js", "export default { srcExclude, title }", "srcExclude"),
        (".vitepress/config.js", "export default { srcExclude: ['+(a|b)/**'] }", "srcExclude"),
    ],
)
async def test_a_site_waits_for_an_exclude_if_a_setting_cannot_be_read(docs, file, script, named):
    docs.write(PAGES | {file: script})
    for call in (docs.source().listing(), docs.source().records(["a.md"])):
        with pytest.raises(RefusedError, match=f"`{named}`.*`exclude`") as refusal:
            await call
        assert "hunter2" not in str(refusal.value)
    assert await served(docs, {}, exclude=["diary/"]) == ["a.md"]
    assert f"`{named}`" in (await docs.source(exclude=["diary/"]).diagnose())[0]


@pytest.mark.parametrize(
    "script",
    [
        hope("encrypt: { global: true, admin: ['x'] }"),
        "module.exports = { themeConfig: { encrypt: { status: 'global', global: 'x' } } }",
        "module.exports = { themeConfig: { keyPage: { keys: ['x'] } } }",
        "export default { theme: recoTheme({ password: process.env.KEY }) }",
        "export default defineTeekConfig({ private: { enabled: true, siteLogin: true } })",
        "module.exports = { plugins: [['posts-encrypt', { checkAll: true, passwd: 1 }]] }",
    ],
)
async def test_a_site_behind_one_password_serves_nothing(docs, script):
    with pytest.raises(RefusedError, match="whole site"):
        await served(docs, PAGES | {THEME: script}, exclude=["diary/"])


async def test_a_config_that_is_being_saved_unlocks_nothing(docs):
    docs.write(PAGES | {THEME: hope(DIARY)})
    source = docs.source()
    await versions_of(source)
    docs.write({THEME: ""})
    assert await load_items(source, ["diary/b.md"]) == []


@pytest.mark.slow
async def test_a_lock_takes_effect_while_the_site_is_served(tmp_path, docs):
    docs.write(PAGES | {"c.md": "<!-- @include: diary/b.md -->\n\n[乙](diary/b.md)"})
    site = {"path": docs.root, "base_url": "https://a.example/"}
    async with open_hub(write_config(tmp_path, {"docs": site})) as hub:
        assert sorted(await hub.ids("docs", "凤凰")) == ["c.md", "diary/b.md"]

        docs.write({THEME: hope(DIARY)})
        for item_id in ("diary/b.md", "https://a.example/diary/b.html"):
            assert "not found" in await hub.error("get_content", site="docs", item_id=item_id)
        assert await hub.ids("docs", "凤凰") == []
        assert (await hub.call("get_content", site="docs", item_id="c.md"))["content"] == "[乙](diary/b.md)"

        docs.write({THEME: hope("encrypt")})
        assert "`exclude`" in await hub.error("get_content", site="docs", item_id="a.md")
        refusal = await hub.error("search_content", site="docs", keyword="麒麟")
        assert ("`exclude`" in refusal, "公开" in refusal) == (True, False)

        docs.write({THEME: hope("")})
        assert sorted(await hub.ids("docs", "凤凰")) == ["c.md", "diary/b.md"]


async def test_a_locking_theme_whose_config_comes_from_a_package_waits_for_an_exclude(docs):
    files = PAGES | {
        ".vuepress/config.ts": "import { site } from '@acme/config'\nexport default site({ title: 'a' })",
        "package.json": '{"devDependencies": {"vuepress-theme-hope": "2"}}',
    }
    with pytest.raises(RefusedError, match="`theme` in the site's config"):
        await served(docs, files)
    assert await served(docs, files, exclude=["diary/"]) == ["a.md"]
