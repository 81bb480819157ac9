"""Python code written against the release still imports and calls what it did."""

import json
from pathlib import Path

import pytest

from tests.release.comparing import lost_names
from tests.release.installation import CURRENT, SITES

pytestmark = pytest.mark.slow

# The release's docs call every other module internal.
PUBLIC = ["sitehub_core", "sitehub_gateway.testing", *(f"sitehub_{kind}" for kind in SITES)]
# Methods of the SQL kinds' settings that no docs ever showed. `content/` does their work.
UNDOCUMENTED = (".to_markdown is gone", ".expanded is gone")


@pytest.fixture(scope="module")
def names(release, tmp_path_factory):
    probe, folder = Path(__file__).with_name("probe.py"), tmp_path_factory.mktemp("names")
    return [
        json.loads(each.run_python("-P", probe, "names", *PUBLIC, cwd=folder)) for each in (release, CURRENT)
    ]


@pytest.mark.parametrize("module", PUBLIC)
def test_every_export_keeps_its_signature_and_members(names, module):
    old, new = names
    lost = lost_names({module: old[module]}, new)
    assert [loss for loss in lost if not loss.endswith(UNDOCUMENTED)] == []
