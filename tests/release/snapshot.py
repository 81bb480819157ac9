"""The files that were recorded from one release. README.md says what each holds."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

SNAPSHOTS = Path(__file__).with_name("snapshots")
SITES = ("blog", "docs", "qa", "res", "weekly", "gallery")


@dataclass(frozen=True)
class Snapshot:
    folder: Path

    @property
    def keys(self):
        """The API keys by name: `laptop` opens every site, and `guest` only docs."""
        return json.loads((self.folder / "keys.json").read_text("utf-8"))

    def records(self, name, **wanted):
        """Return the lines of `NAME.jsonl` that have the wanted values. There must be some."""
        lines = (self.folder / f"{name}.jsonl").read_text("utf-8").splitlines()
        records = [record for record in map(json.loads, lines) if wanted.items() <= record.items()]
        assert records, f"{name}.jsonl has no line with {wanted}"
        return records

    def unpack(self, name, folder):
        shutil.unpack_archive(self.folder / f"{name}.zip", folder)

    def restore_user_folder(self, folder):
        """Put the release's hub.toml, and the sites that it names, into `folder`."""
        shutil.copy(self.folder / "hub.toml", folder)
        self.unpack("sites", folder)
        return folder
