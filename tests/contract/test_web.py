import pyromark
import pytest

from sitehub_gateway.testing import HIDDEN_TEXT, Sample, SiteContract
from tests.web import made_up

HALF_PUBLIC = "notes/半公开/"


def theme(root, table):
    made_up.build(root)
    made_up.write(root, HALF_PUBLIC, made_up.post("半公开", f"</p>{pyromark.html(HIDDEN_TEXT)}<p>"))
    made_up.write(root, "index.html", made_up.listing("首页", made_up.POSTS[:-1]))
    made_up.write(root, "sitemap.xml", made_up.sitemap([*made_up.POSTS[:-1], HALF_PUBLIC]))
    return Sample(table, made_up.POSTS[0], made_up.SUBJECTS[0], made_up.POSTS[-1:], HALF_PUBLIC)


def docsify(root, table):
    made_up.write(root, "index.html", '<div id="app"></div><script>window.$docsify = {}</script>')
    made_up.write(root, "README.md", "# 手册\n\n见[缓存](cache.md)和[半公开](half.md)。")
    made_up.write(
        root, "cache.md", "---\ndate: 2024-03-01\n---\n# 缓存策略\n\n先看过期。\n\n## 淘汰\n\n再看顺序。"
    )
    made_up.write(root, "half.md", f"# 半公开\n\n{HIDDEN_TEXT}")
    return Sample(table, "cache.md", "缓存策略", hidden_text_id="half.md")


@pytest.fixture(scope="module", params=["folder", "live", "docsify"])
def sample(request, tmp_path_factory):
    root = tmp_path_factory.mktemp("public")
    with made_up.Server(root) as server:
        table = {"kind": "web", "base_url": server.url}
        if request.param != "live":
            table["path"] = root
        yield docsify(root, table) if request.param == "docsify" else theme(root, table)


class TestWeb(SiteContract):
    pass
