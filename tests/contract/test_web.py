import pytest

from sitehub_gateway.testing import Sample, SiteContract
from tests.web import made_up


@pytest.fixture(scope="module", params=["folder", "live"])
def sample(request, tmp_path_factory):
    root = made_up.build(tmp_path_factory.mktemp("public"))
    made_up.write(root, "sitemap.xml", made_up.sitemap(made_up.POSTS[:-1]))
    with made_up.Server(root) as server:
        table = {"kind": "web", "base_url": server.url} | (
            {"path": root} if request.param == "folder" else {}
        )
        yield Sample(table, made_up.POSTS[0], made_up.SUBJECTS[0], hidden_ids=made_up.POSTS[-1:])


class TestWeb(SiteContract):
    pass
