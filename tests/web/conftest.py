from contextlib import AsyncExitStack

import pytest

from sitehub_web import WebSettings, WebSource
from tests.web import made_up


@pytest.fixture
def root(tmp_path):
    return made_up.build(tmp_path / "public")


@pytest.fixture
def server(root):
    with made_up.Server(root) as server:
        yield server


@pytest.fixture(params=["folder", "live"])
def table(request, root, server):
    """The same site's settings, in both ways of reading it."""
    return {"kind": "web", "base_url": server.url} | ({"path": root} if request.param == "folder" else {})


@pytest.fixture
async def open_source():
    async with AsyncExitStack() as stack:

        def opened(**settings):
            source = WebSource(WebSettings(**{"refresh_s": 0} | settings))
            stack.push_async_callback(source.aclose)
            return source

        yield opened
