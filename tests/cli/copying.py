"""A made-up kind of site that keeps copies and leaves pages out, as the `web` kind does."""

import os
from datetime import UTC, datetime

from sitehub_core import Item, SiteSettings, Source
from sitehub_core.model.kinds import load_kind
from sitehub_core.model.recognition import Fit, Recognition


class CopyingSettings(SiteSettings):
    base_url: str
    pages: int = 2


class CopyingSource(Source[CopyingSettings]):
    """Writes `fetched` when it makes its copies, and `read-by-PID` in each process that reads them."""

    settings_class = CopyingSettings
    default_name = "Copies"
    content_type = "article"

    @property
    def copies_key(self):
        return self.settings.base_url

    async def versions(self):
        if not self.copies_dir.exists():
            self.copies_dir.mkdir(mode=0o700, parents=True)
            (self.copies_dir / "fetched").write_text(f"with {self.settings.pages} pages")
        return {str(number): "1" for number in range(self.settings.pages)}

    async def load(self, ids):
        (self.copies_dir / f"read-by-{os.getpid()}").touch()
        return [self._item(item_id) for item_id in ids]

    async def left_out(self):
        return ["2 pages that are locked: a/, b/", "1 list: \x1b[2Jtags/"]

    def _item(self, item_id):
        url = f"{self.settings.base_url}{item_id}"
        date = datetime(2024, 3, 5, tzinfo=UTC)
        return Item(id=item_id, title=f"Page {item_id}", content="Text", url=url, updated_at=date)

    @classmethod
    async def recognise(cls, origin):
        pages = 0 if "empty" in origin.address else 2
        return [Recognition(Fit.CERTAIN, "a made-up site", {"base_url": origin.address, "pages": str(pages)})]


def install_as_web(monkeypatch):
    """Make `CopyingSource` stand in for the `web` kind."""

    def load(kind):
        return CopyingSource if kind == "web" else load_kind(kind)

    monkeypatch.setattr("sitehub_gateway.config.loading.load_kind", load)
    monkeypatch.setattr("sitehub_gateway.cli.adding.kind_detection.load_kind", load)
