"""Drafts in the projects of real site generators: no build publishes one, and once published it shows as written."""

import json
import re
import shutil
from pathlib import Path

import pytest
from selectolax.lexbor import LexborHTMLParser

from tests.drafts.conftest import ARGUMENTS, call_once, write_files
from tests.support.generators import build
from tests.support.hub import write_config
from tests.web.projects import PROJECTS

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

BASE_URL = "https://blog.example.org/"
TITLE = (
    '犀牛: "{{ 7+7 }}" --- #1 &lt;/title>&lt;script>alert(1)&lt;/script> </title><script>alert(1)</script>'
)
BLOCK = """<script>alert("{{ 7+7 }}")</script>
{% if a %} {# b
{{< figure src="a" >}} {{% note %}} {{</* shown */>}}
    ```
<img src=x onerror=alert(2)>

<!--@include: ../secret.txt-->"""
SPAN = "{{ 6*7 }} {% endif %} <T>"
CONTENT = f"""犀牛正文 {{{{ 7+7 }}}} {{% include a %}} {{{{< missing >}}}} {{# 和 {{7+7}} <script>alert(3)</script>

import 犀牛 from 'nowhere'

## 小标题 {{onclick=alert(4)}}

```text a.txt {{1,3}}
{BLOCK}
```

::: details 甲 {{onclick=alert(7)}}
打开https://a.com/，加入`<script>alert(8)</script>`即可。
:::

- ```text
  甲

  <script>alert(5)</script>
  ```

行内 `{SPAN}`，[链接](javascript:alert(6))。"""
FOLDERS = {
    "hexo": ["source/_drafts", "source/_posts", "source/notes"],
    "hugo": ["content/posts"],
    "vitepress": ["guide"],
    "mkdocs": ["docs/guide"],
    "docusaurus": ["blog"],
}


def write_project(folder, generator):
    write_files(folder, PROJECTS[generator].files(BASE_URL))
    return folder


async def draft_into(folder, tmp_path, pages):
    config = write_config(tmp_path, {"blog": pages | {"drafts": {"path": folder}}})
    arguments = {"title": TITLE, "content": CONTENT, "summary": "犀牛摘要", "tags": "犀牛标签"}
    return Path((await call_once(config, "create_post_draft", site="blog", **arguments))["path"])


def built_texts(generator, project):
    """The text of each file of a fresh build that mentions the draft."""
    copy = shutil.copytree(project, project.with_name(f"{project.name}-copy"))
    built = project.with_name(f"{project.name}-built")
    build(generator, copy, built)
    files = {file: file.read_bytes().decode(errors="ignore") for file in built.rglob("*") if file.is_file()}
    assert any("连接池" in text for text in files.values())
    return {
        file.relative_to(built).as_posix(): text for file, text in files.items() if "犀牛" in f"{file}{text}"
    }


@pytest.mark.parametrize("generator", FOLDERS)
async def test_no_build_publishes_a_draft(tmp_path, pages, generator):
    project = write_project(tmp_path / "project", generator)
    for folder in FOLDERS[generator]:
        assert (await draft_into(project / folder, tmp_path, pages)).parent == project / folder
    assert built_texts(generator, project) == {}


@pytest.mark.parametrize(
    ("generator", "file", "setting"),
    [("hexo", "_config.yml", "render_drafts"), ("hugo", "hugo.json", "buildDrafts")],
)
async def test_nor_does_a_build_that_is_set_to_include_drafts(tmp_path, pages, generator, file, setting):
    project = write_project(tmp_path / "project", generator)
    config = json.loads((project / file).read_text(encoding="utf-8"))
    (project / file).write_text(json.dumps(config | {setting: True}), encoding="utf-8")
    await draft_into(project / FOLDERS[generator][0], tmp_path, pages)
    assert built_texts(generator, project) == {}


@pytest.mark.parametrize(
    ("generator", "folder"),
    [("hexo", "source/_posts"), *((name, FOLDERS[name][0]) for name in list(FOLDERS)[1:])],
)
async def test_a_published_draft_shows_its_code_as_written_and_runs_nothing(
    tmp_path, pages, generator, folder
):
    project = write_project(tmp_path / "project", generator)
    (project / "secret.txt").write_text("不该发布", encoding="utf-8")
    draft = await draft_into(project / folder, tmp_path, pages)
    text = re.sub(r"^(draft: true|published: false)\n", "", draft.read_text(encoding="utf-8"), flags=re.M)
    draft.unlink()
    draft.with_name("rhino.md").write_text(text, encoding="utf-8")

    files = built_texts(generator, project)
    [html] = [text for name, text in files.items() if re.search(r"rhino(/index)?\.html$", name)]
    page = LexborHTMLParser(re.sub(r"<br ?/?>", "\n", html))
    assert TITLE[:22] in page.css_first("title").text()
    assert not [node.html for node in page.css("script") if node.text().startswith("alert(")]
    assert not page.css('[onerror], [onclick], [href^="javascript:alert"]')
    shown = page.body.text().replace("\u200b", "")
    assert "不该发布" not in html
    assert [line for line in BLOCK.split("\n") if line not in shown] == []
    assert SPAN in shown
    assert "犀牛正文 { { 7+7 }}" in shown
    assert "{7+7}" in shown


@pytest.mark.parametrize(("generator", "folder"), [("mkdocs", "docs"), ("hexo", "source/_posts")])
async def test_a_folder_that_is_a_symbolic_link_is_still_part_of_its_project(
    tmp_path, archive, generator, folder
):
    project = write_project(tmp_path / "project", generator)
    (project / folder).rename(tmp_path / "vault")
    (project / folder).symlink_to(tmp_path / "vault", target_is_directory=True)
    config = write_config(tmp_path, {"weekly": {"path": archive, "drafts": {"path": project / folder}}})
    assert (await call_once(config, "create_weekly_draft", **ARGUMENTS | {"title": "犀牛"}))["created"]
    assert built_texts(generator, project) == {}
