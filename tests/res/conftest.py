import json

import pytest

from sitehub_core.model.source import load_items
from sitehub_res import ResSettings, ResSource
from tests.support.sources import versions_of


class Site:
    """An index file, and ways to read it."""

    def __init__(self, path):
        self.path = path

    def write(self, index):
        text = index if isinstance(index, str | bytes) else json.dumps(index, ensure_ascii=False)
        self.path.write_bytes(text if isinstance(text, bytes) else text.encode())

    def source(self, **settings):
        return ResSource(ResSettings(path=self.path, **settings))

    async def read(self, index, **settings):
        """The items of that index. Its warnings are left in `warnings`."""
        self.write(index)
        source = self.source(**settings)
        items = await load_items(source, list(await versions_of(source)))
        self.warnings = source.warnings
        return items


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path / "index.json")
