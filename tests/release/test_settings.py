"""Settings written for the release load, and mean what they did."""

import json
import shutil
import tomllib
from pathlib import Path

import pytest

from tests.release.comparing import lost_inputs, lost_values
from tests.release.installation import CURRENT

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent
EVERY_SETTING = tomllib.loads((HERE / "every_setting.toml").read_text("utf-8"))


def as_variables(table, prefix="HUB_"):
    for key, value in table.items():
        if isinstance(value, dict) and key not in ("headers", "rewrites"):
            yield from as_variables(value, f"{prefix}{key.upper()}__")
        else:
            yield prefix + key.upper(), value if isinstance(value, str) else json.dumps(value)


CASES = {
    "file": {"HUB_CONFIG": "every_setting.toml", "FAR_TOKEN": "far"},
    "HUB_ variables": dict(as_variables(EVERY_SETTING)),
    "variables over a file": {
        "HUB_CONFIG": "every_setting.toml",
        "HUB_ONLY": "blog,docs",
        "HUB_API_KEYS": "a,b",
        "HUB_HTTP__ALLOWED_HOSTS": "a.example.com,b.example.com",
        "HUB_SITES__BLOG__DSN": "mysql://other@db.example.com/other",
    },
    "short variables": {
        "REDIS_URL": "redis://127.0.0.1:6379/4",
        "MYSQL_DSN": "mysql://reader@db.example.com/blog",
        "POSTGRES_DSN": "postgresql://reader@db.example.com/qa",
        "DOCS_PATH": "docs",
        "DOCS_BASE_URL": "https://docs.example.com/",
        "WEEKLY_PATH": "weekly",
        "WEEKLY_BASE_URL": "https://weekly.example.com/",
        "RES_INDEX": "index.json",
        "OSS_ENDPOINT": "oss-cn-hangzhou.aliyuncs.com",
        "OSS_BUCKET": "files",
        "OSS_ACCESS_KEY_ID": "id",
        "OSS_ACCESS_KEY_SECRET": "secret",
    },
}


@pytest.fixture(scope="module")
def loaded(release, tmp_path_factory):
    folder = tmp_path_factory.mktemp("settings")
    shutil.copy(HERE / "every_setting.toml", folder)
    (folder / "cases.json").write_text(json.dumps(CASES), encoding="utf-8")
    probe = ("-P", HERE / "probe.py", "settings", "cases.json")
    return [json.loads(each.run_python(*probe, cwd=folder)) for each in (release, CURRENT)]


@pytest.mark.parametrize("case", CASES)
def test_settings_load_with_the_same_values(loaded, case):
    old, new = (side[case] for side in loaded)
    assert (old.get("error"), new.get("error")) == (None, None)
    assert not list(lost_values(old["values"], new["values"]))


@pytest.mark.parametrize("table", ["hub", *EVERY_SETTING["sites"]])
def test_every_setting_takes_what_it_took(loaded, table):
    old, new = (side["file"]["schemas"][table] for side in loaded)
    assert old["properties"]
    assert not list(lost_inputs(old, new, table))
