"""Builds the wheel and the Claude Desktop bundle, into dist/ by default: python scripts/bundle.py [FOLDER]"""

import json
import sys
import tomllib
import zipfile
from pathlib import Path

from _environment import LOCK, ROOT, USER_EXTRAS, run_uv

_FILES = ROOT / "deploy" / "bundle"
_PROJECT = """\
[project]
name = "hex-site-hub-bundle"
version = "{version}"
requires-python = "{pythons}"
dependencies = ["hex-site-hub[{extras}]"]

[tool.uv]
package = false
constraint-dependencies = {pins}

[tool.uv.sources]
hex-site-hub = {{ path = "{wheel}" }}
"""


def build(folder: Path) -> Path:
    """A bundle is a zip file. It gets only the files named here, so no settings of the builder's can slip in."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    version = project["version"]
    if run_uv("build", "--quiet", "--wheel", "--out-dir", str(folder)):
        sys.exit("The wheel could not be built: see the message above.")
    wheel = folder / f"hex_site_hub-{version}-py3-none-any.whl"
    pythons = project["requires-python"]
    manifest = json.loads((_FILES / "manifest.json").read_text("utf-8"))
    manifest |= {key: project[key] for key in ("version", "description", "license")}
    pins = json.dumps([line for line in LOCK.read_text().splitlines() if not line.startswith("#")], indent=4)
    bundle = folder / f"hex-site-hub-{version}.mcpb"
    with zipfile.ZipFile(bundle, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("manifest.json", json.dumps(manifest, indent=2))
        archive.writestr(
            "pyproject.toml",
            _PROJECT.format(
                version=version, pythons=pythons, extras=",".join(USER_EXTRAS), pins=pins, wheel=wheel.name
            ),
        )
        for file in (_FILES / "main.py", _FILES / "empty.toml", ROOT / "LICENSE", wheel):
            archive.write(file, file.name)
    return bundle


if __name__ == "__main__":
    print(build(Path(sys.argv[1]).absolute() if sys.argv[1:] else ROOT / "dist"))
