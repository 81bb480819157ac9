"""Builds the wheel and the Claude Desktop bundle, into dist/ by default: python scripts/bundle.py [FOLDER]"""

import json
import sys
import zipfile
from pathlib import Path
from typing import Any

from _environment import ROOT, USER_EXTRAS, locked_requirements, project_table, run_uv

_BUNDLE_SOURCES = ROOT / "deploy" / "bundle"
_PYPROJECT_TEMPLATE = """\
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
    """Build the wheel and the bundle, a zip file, into `folder`, and return the bundle's path."""
    project = project_table()
    version = project["version"]
    if run_uv("build", "--quiet", "--wheel", "--out-dir", str(folder)):
        sys.exit("The wheel could not be built: see the message above.")
    wheel = folder / f"hex_site_hub-{version}-py3-none-any.whl"

    # Each file is named, so that none of the builder's own settings can slip in.
    files = [_BUNDLE_SOURCES / "main.py", _BUNDLE_SOURCES / "empty.toml", ROOT / "LICENSE", wheel]
    bundle = folder / f"hex-site-hub-{version}.mcpb"
    with zipfile.ZipFile(bundle, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("manifest.json", _manifest(project))
        archive.writestr("pyproject.toml", _pyproject(project, wheel))
        for file in files:
            archive.write(file, file.name)
    return bundle


def _manifest(project: dict[str, Any]) -> str:
    """Return the bundle's manifest.json, with the project's version, description and licence filled in."""
    manifest = json.loads((_BUNDLE_SOURCES / "manifest.json").read_text("utf-8"))
    for key in ("version", "description", "license"):
        manifest[key] = project[key]
    return json.dumps(manifest, indent=2)


def _pyproject(project: dict[str, Any], wheel: Path) -> str:
    """Return the bundle's pyproject.toml, from which uv installs the wheel with the locked versions."""
    return _PYPROJECT_TEMPLATE.format(
        version=project["version"],
        pythons=project["requires-python"],
        extras=",".join(USER_EXTRAS),
        pins=json.dumps(locked_requirements(), indent=4),
        wheel=wheel.name,
    )


if __name__ == "__main__":
    folder = Path(sys.argv[1]).absolute() if len(sys.argv) > 1 else ROOT / "dist"
    print(build(folder))
