"""Links follow the site's own configuration, and an entry's link follows the page that it names."""

import pytest

from tests.support.sources import versions_of

pytestmark = pytest.mark.anyio

BASE = "https://a.example/"
VITEPRESS = ".vitepress/config.ts"
VUEPRESS = ".vuepress/config.js"


@pytest.mark.parametrize(
    ("file", "options", "path", "settings", "route"),
    [
        (VITEPRESS, "", "g/README.md", {}, "g/README.html"),
        (VITEPRESS, "cleanUrls: true", "a.md", {}, "a"),
        (VITEPRESS, "cleanUrls: true", "a.md", {"clean_urls": False}, "a.html"),
        (VITEPRESS, "srcDir: './src'", "src/a.md", {}, "a.html"),
        (VITEPRESS, "rewrites: { 'zh/:rest*': ':rest*' }", "zh/a.md", {}, "a.html"),
        (VITEPRESS, "rewrites(id) { return id }", "a.md", {}, None),
        (VITEPRESS, "rewrites(id) { return id }", "a.md", {"rewrites": {}}, "a.html"),
        (VITEPRESS, "rewrites: { 'a{/b}?.md': 'c.md' }", "a/b.md", {}, None),
        (VITEPRESS, "rewrites: { 'a{/b}?.md': 'c.md' }", "d.md", {}, "d.html"),
        (VUEPRESS, "permalinkPattern: 'p/:slug.html'", "g/a.md", {}, "p/a.html"),
        (VUEPRESS, "permalinkPattern: 'p/:slug.html', locales: { '/zh/': {} }", "zh/a.md", {}, "zh/p/a.html"),
        (VUEPRESS, "permalinkPattern: 'p/:slug.html'", "g/a.md", {"generator": "plain"}, "g/a"),
        (VUEPRESS, "permalinkPattern: pattern", "a.md", {}, None),
        (
            VUEPRESS,
            "sidebar: [{ permalink: '/x/' }], extendsPage(p) { p.permalink = x }",
            "a.md",
            {},
            "a.html",
        ),
        ("../" + VUEPRESS, "permalinkPattern: 'p/:slug'", "a.md", {"base_url": f"{BASE}docs/"}, "p/a"),
    ],
)
async def test_a_link_follows_the_sites_config(docs, file, options, path, settings, route):
    docs.write({file: f"export default {{ {options} }}"})
    settings = {"base_url": BASE} | settings
    assert (await docs.item("正文", path, **settings)).url == (route and BASE + route)
    if not route:
        assert "no links" in str(await docs.source(**settings).diagnose())


async def test_what_vitepress_does_not_build_is_no_page(docs):
    docs.write({VITEPRESS: "export default { srcDir: 'src' }", "src/c.md": "---\nsearch: false\n---\n丙"})
    assert list(await docs.items(dict.fromkeys(["TODO.md", "src/a.md", "src/[id].md"], "正文"))) == [
        "src/a.md"
    ]


async def test_doctor_doubts_a_generator_that_is_not_the_sites(docs):
    docs.write({VITEPRESS: "export default {}", "a.md": "甲"})
    assert 'generator = "vitepress"' in str(await docs.source(generator="vuepress2").diagnose())


@pytest.mark.parametrize(
    ("post", "settings", "link"),
    [
        ("---\npermalink: /p/3/\n---\n文", {}, f"{BASE}p/3/#b"),
        ("---\ndate: 2024-03-05\n---\n文", {"permalink_pattern": ":year/:slug"}, f"{BASE}2024/post#b"),
        ("# 第 3 期", {"url_template": "n/{issue}"}, f"{BASE}n/3#b"),
        (
            "<!--\n# 第 9 期\n-->\n::: encrypt\n# 第 8 期\n:::\n# 第 3 期",
            {"url_template": "{issue}"},
            f"{BASE}3#b",
        ),
        ("---\ndraft: true\npermalink: /p/3/\n---\n文", {}, ""),
        ("文", {"exclude": ["post.md"]}, ""),
    ],
)
async def test_an_entry_links_to_a_pages_published_address(weekly, post, settings, link):
    weekly.write({"post.md": post})
    issue = await weekly.item("# 第 7 期\n\n- [鸽子](./post.md#b)", "7.md", base_url=BASE, **settings)
    assert "".join(section.link for section in issue.sections) == link


async def test_an_entry_follows_a_change_of_address(weekly):
    weekly.write({"7.md": "- [鸽子](post.md)", "post.md": "# 第 3 期"})
    source = weekly.source(base_url=BASE, url_template="{issue}")
    before = await versions_of(source)
    weekly.write({"post.md": "# 第 4 期"})
    assert (await versions_of(source))["7.md"] != before["7.md"]
