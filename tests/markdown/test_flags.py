"""Pages, issues, docsify's files and downloads stay out by the same flags."""

import json

import pytest

from tests.support.hub import open_hub, run_command, write_config

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

WITHHELD = [
    {"paid": True},
    {"premium": 1},
    {"protected": True},
    {"encrypted": True},
    {"expired": True},
    {"is_active": False},
    {"vip": True},
    {"login_required": True},
    {"state": "draft"},
    {"status": {"name": "draft"}},
    {"visibility": "members"},
    {"expiryDate": "2020-01-01"},
    {"expires_at": "2020-01-01"},
    {"publish_time": "2999-01-01"},
]
SERVED = [
    {"paid": False, "vip": 0, "is_active": True, "deleted_at": None},
    {"hide": ["toc"], "removed": "v3"},
    {"status": {"name": "published"}, "state": "stable"},
    {"publish_time": "2020-01-01", "expiryDate": "2999-01-01"},
]


async def test_every_kind_withholds_by_the_same_flags_and_screens_titles(tmp_path, docs):
    rows = [fields | {"title": "麒麟 <!-- LEAK -->"} for fields in WITHHELD + SERVED]
    docs.write({f"{at}.md": f"---\n{json.dumps(row)}\n---\n正文 {at}" for at, row in enumerate(rows)})
    docs.write({"index.html": "<script>window.$docsify = {}</script>"})
    docs.write({"index.json": json.dumps([row | {"id": f"{at}.md"} for at, row in enumerate(rows)])})
    sites = {kind: {"kind": kind, "path": docs.root} for kind in ("docs", "weekly", "web")}
    sites["res"] = {"path": docs.root / "index.json"}
    public = [f"{at}.md" for at in range(len(WITHHELD), len(rows))]
    async with open_hub(write_config(tmp_path, sites)) as hub:
        for site in sites:
            assert sorted(await hub.ids(site, "麒麟")) == public, site
            assert (await hub.call("get_content", site=site, item_id=public[0]))["title"] == "麒麟", site


async def test_a_docsify_page_with_an_unknown_status_is_let_in_by_the_line_that_doctor_gives(tmp_path, docs):
    docs.write({"index.html": "<script>window.$docsify = {}</script>", "a.md": "# 甲\n\n麒麟"})
    docs.write({"b.md": "---\nstatus: ripe\n---\n# 乙\n\n麒麟"})
    table = {"kind": "web", "path": docs.root}
    config = write_config(tmp_path, {"closed": table, "open": table | {"public_statuses": ["ripe"]}})
    async with open_hub(config) as hub:
        assert [sorted(await hub.ids(site, "麒麟")) for site in ("closed", "open")] == [
            ["a.md"],
            ["a.md", "b.md"],
        ]
    assert 'public_statuses = ["ripe"]' in run_command("doctor", "closed", "--config", config).stdout
