import pytest

from sitehub_core.model.source import load_items
from sitehub_docs import DocsSource
from sitehub_weekly import WeeklySource
from tests.support.sources import versions_of


class Site:
    """A folder, and the source that reads it."""

    def __init__(self, kind, root):
        self.kind, self.root = kind, root
        root.mkdir()

    def write(self, files):
        for name, content in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_bytes(content if isinstance(content, bytes) else content.encode())

    def source(self, **settings):
        return self.kind(self.kind.settings_class(path=self.root, **settings))

    async def items(self, files, **settings):
        self.write(files)
        source = self.source(**settings)
        return {item.id: item for item in await load_items(source, list(await versions_of(source)))}

    async def item(self, content, name="a.md", **settings):
        self.write({name: content})
        return next(iter(await load_items(self.source(**settings), [name])), None)


@pytest.fixture
def docs(tmp_path):
    return Site(DocsSource, tmp_path / "docs")


@pytest.fixture
def weekly(tmp_path):
    return Site(WeeklySource, tmp_path / "weekly")
