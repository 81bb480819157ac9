"""Constants, configs that a command names, other generators' exclusions, and what ends a site's wait."""

import json

import pytest

from sitehub_core.model.errors import RefusedError
from tests.markdown.test_locks import DIARY, PAGES, THEME, hope, served
from tests.support.hub import open_hub, write_config

pytestmark = pytest.mark.anyio

LOCKS = "{ config: { '/diary/': 'hunter2' } }"
MODULE = ".vuepress/locks.ts"
VITEPRESS = ".vitepress/config.ts"


@pytest.mark.parametrize(
    "files",
    [
        {THEME: hope("encrypt", f"const encrypt = {LOCKS}")},
        {THEME: hope("encrypt: secrets", f"export const secrets: Options = {LOCKS} as const;")},
        {
            THEME: hope(
                "encrypt: { config, global: all }", "const config = { '/diary/': KEY }; let all = false"
            )
        },
        {THEME: hope("encrypt", "import encrypt from './locks.js'"), MODULE: f"export default {LOCKS}"},
        {
            THEME: hope("encrypt", "import encrypt from './locks'"),
            MODULE: f"const a = {LOCKS}\nexport default a",
        },
        {THEME: hope("encrypt: b", "import { a as b } from './locks'"), MODULE: f"export const a = {LOCKS}"},
        {
            THEME: hope("encrypt: a", "import { a } from './locks'"),
            MODULE: f"const a = {LOCKS}\nexport {{ a }}",
        },
        {THEME: hope("encrypt: require('./locks')"), MODULE: f"module.exports = {LOCKS}"},
        {
            THEME: hope("encrypt", "const { encrypt } = require('./locks')"),
            MODULE: f"const encrypt = {LOCKS}\nmodule.exports = {{ encrypt }}",
        },
        {
            THEME: hope("encrypt", "import encrypt from './locks.json'"),
            ".vuepress/locks.json": '{"config": {"/diary/": "x"}}',
        },
        {THEME: "const pagePatterns = ['**/*.md', '!diary']\nexport default { pagePatterns }"},
        {VITEPRESS: "const srcExclude = ['diary/**']\nexport default { srcExclude }"},
    ],
)
async def test_a_constant_is_read(docs, files):
    assert await served(docs, PAGES | files) == ["a.md"]


@pytest.mark.parametrize(
    "files",
    [
        {THEME: hope("encrypt", "const encrypt = { config: {} }\nencrypt.config[folder] = 'x'")},
        {THEME: hope("encrypt", "const encrypt = {}\nObject.assign(encrypt, load())")},
        {THEME: hope("encrypt", "let encrypt = {}\nif (isProd) encrypt = load()")},
        {THEME: hope("encrypt", "const encrypt = {} && load()")},
        {THEME: hope("encrypt", "const encrypt = {}\nconst all = { e: encrypt }\nall.e.config = load()")},
        {THEME: "const encrypt = {}\nexport default ({ encrypt }) => hopeTheme({ encrypt })"},
        {THEME: hope("encrypt", "import encrypt from './locks'\nfill(encrypt)"), MODULE: "export default {}"},
        {THEME: hope("encrypt: a", "import { a } from './locks'"), MODULE: "export const a = {}\nfill(a)"},
        {THEME: hope("encrypt: require('./locks')"), MODULE: "module.exports = {}\nfill(module.exports)"},
        {
            THEME: hope("encrypt: a", "import a from './locks'"),
            MODULE: "import a from './locks'\nexport default a",
        },
        {
            THEME: hope("encrypt: a", "import { a } from './locks'\nimport './more'"),
            MODULE: "export const a = {}",
            ".vuepress/more.ts": "import { a } from './locks'\nfill(a)",
        },
    ],
)
async def test_a_variable_that_may_change_is_not_trusted(docs, files):
    with pytest.raises(RefusedError, match="`encrypt`"):
        await served(docs, PAGES | files)


@pytest.mark.parametrize("exclude", [["CHANGELOG.md"], ["todo/**"], ["node_modules", ".vitepress"]])
@pytest.mark.parametrize("unread", ["...more", "'+(x|y)/**'"])
async def test_an_exclude_that_leaves_out_no_further_page_is_no_answer(docs, exclude, unread):
    docs.write(
        PAGES | {"todo/c.md": "丙", VITEPRESS: f"export default {{ srcExclude: ['todo/**', {unread}] }}"}
    )
    with pytest.raises(RefusedError, match=r"`exclude = \[\]`"):
        await served(docs, {}, exclude=exclude)
    assert await served(docs, {}, exclude=[*exclude, "diary/"]) == ["a.md"]


async def test_an_empty_exclude_says_that_nothing_need_stay_out(tmp_path, docs):
    docs.write(PAGES | {THEME: hope("encrypt: loadLocks()")})
    async with open_hub(write_config(tmp_path, {"docs": {"path": docs.root, "exclude": []}})) as hub:
        assert await hub.ids("docs", "凤凰") == ["diary/b.md"]


@pytest.mark.parametrize(
    "command",
    [
        "vuepress build docs -c conf/prod.ts",
        'cross-env A=b vuepress-vite build --config="./conf/prod.ts" -d out docs && echo done',
        "cd docs && vuepress build --config ../conf/prod.ts",
    ],
)
async def test_a_config_that_the_build_command_names_is_read(docs, command):
    docs.write(PAGES | {"../package.json": json.dumps({"scripts": {"build": command}})})
    with pytest.raises(RefusedError, match=r"`prod\.ts`"):
        await served(docs, {})
    assert await served(docs, {"../conf/prod.ts": hope(DIARY)}) == ["a.md"]


@pytest.mark.parametrize(
    "files",
    [
        {VITEPRESS: "export default defineConfig({ srcDir: path.resolve(__dirname, '..') })"},
        {VITEPRESS: "export default defineConfig({ srcDir: pagesFolder() })"},
        {"../_config.yml": "title: a: b\n\tfoo: ["},
        {"../package.json": '{"scripts": {"a": "vuepress build other -c a.ts", "b": "rollup -c b.js"}}'},
        {"../package.json": "[1"},
        {"../_config.yml": "exclude: [diary]"},
        {"../_config.yml": "exclude: [docs]", THEME: hope("")},
        {"_config.yml": "exclude: [diary]\ninclude: [diary/b.md]"},
        {"../_config.yml": "source_dir: docs\nexclude:\nskip_render: diary/**"},
    ],
)
async def test_an_ordinary_site_is_served_whole(docs, files):
    assert await served(docs, PAGES | files) == sorted(PAGES)


async def test_a_source_folder_beside_the_config_is_followed(docs):
    config = "export default defineConfig({ srcDir: resolve(__dirname, '../diary') })"
    assert await served(docs, PAGES | {VITEPRESS: config}) == ["diary/b.md"]


@pytest.mark.parametrize("setting", ["encrypt", "exclude"])
async def test_a_malformed_config_that_may_keep_pages_back_is_waited_for(docs, setting):
    with pytest.raises(RefusedError, match=r"`_config\.yml`"):
        await served(docs, PAGES | {"../_config.yml": f"title: a: b\n{setting}: ["})


@pytest.mark.parametrize(
    "files",
    [
        {"_config.yml": "exclude:\n  - diary"},
        {"_config.yml": "exclude: [/diary/, Gemfile]"},
        {"../_config.yml": "exclude: ['*/b.md']"},
        {"../_config.yml": "source: ./docs\nexclude: diary"},
        {"../_config.yml": "source_dir: docs\nexclude: ['diary/**']"},
        {"../_config.yml": "source_dir: docs\nignore: '**/b.md'"},
        {"../mkdocs.yml": "plugins:\n  - search\n  - exclude:\n      glob: ['d*.md']"},
        {"../mkdocs.yml": "plugins:\n  exclude:\n    regex: 'di.ry/'"},
        {"mkdocs.yml": "docs_dir: .\nexclude_docs: diary/"},
    ],
)
async def test_a_page_that_is_not_built_stays_out(docs, files):
    assert await served(docs, PAGES | files) == ["a.md"]


async def test_a_post_that_hexo_skips_stays_out(docs):
    files = {
        "_config.yml": "skip_render: _posts/b.md",
        "source/_posts/a.md": "甲",
        "source/_posts/b.md": "乙",
    }
    assert await served(docs, files) == ["source/_posts/a.md"]
