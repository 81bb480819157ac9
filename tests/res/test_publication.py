"""An entry is served only if its flags, its status and its dates say that it is public."""

import json
import time
from datetime import UTC, datetime

import pytest

from tests.support.sources import versions_of

pytestmark = pytest.mark.anyio

PUBLIC = {"id": 1, "name": "公开"}


@pytest.mark.parametrize(
    "flag",
    [
        {"status": "in_review"},
        {"status": 0},
        {"status": -1},
        {"status": False},
        {"state": {"name": "待审核"}},
        {"visibility": ["public", "members"]},
        {"access": "vip"},
        {"状态": "内测"},
        {"draft": "on"},
        {"is-internal": True},
        {"deleted_at": "2024-03-05"},
        {"requiresAuth": 1},
        {"visible": False},
        {"是否公开": "否"},
        {"published_at": "2999-01-01"},
        {"expires_at": "2001-01-01"},
    ],
)
async def test_an_entry_that_is_not_known_to_be_public_stays_out(site, flag):
    items = await site.read([PUBLIC, {"id": 2, "name": "内部", **flag}])
    assert ([item.id for item in items], site.warnings) == (["1"], [])
    [count] = await site.source().diagnose()
    assert count.startswith("left out: 1 entry")


@pytest.mark.parametrize(
    "flag",
    [
        {"status": "Published"},
        {"status": 1},
        {"status": "✅ 已上架"},
        {"status": "deprecated"},
        {"status": None, "visibility": ""},
        {"deleted_at": None, "hidden": 0, "paid": False},
        {"password": "8x2k"},
        {"published": "2024-03-05", "published_at": "2024-03-05", "expires_at": "2999-01-01"},
    ],
)
async def test_an_ordinary_entry_is_served(site, flag):
    assert [item.id for item in await site.read([PUBLIC | flag])] == ["1"]


async def test_doctor_gives_the_line_that_lets_a_status_in(site):
    site.write([PUBLIC | {"status": "Mirrored"}])
    assert await site.source().diagnose() == [
        "left out: 1 entry, whose `status` is 'mirrored'; "
        'if every visitor sees those, set public_statuses = ["mirrored"]'
    ]
    assert list(await versions_of(site.source(public_statuses=["mirrored"]))) == ["1"]


@pytest.mark.parametrize("encoding", ["utf-8", "gbk", "utf-16"])
@pytest.mark.parametrize(
    ("key", "fields"), [("publishAt", {}), ("发布时间", {}), ("at", {"published_at": "at"})]
)
async def test_a_scheduled_entry_comes_in_with_no_edit(site, monkeypatch, key, fields, encoding):
    index = [PUBLIC, {"id": 2, "name": "明年的版本", key: "2999-01-01"}]
    site.write(json.dumps(index, ensure_ascii=False).encode(encoding))
    source = site.source(fields=fields)
    before = await source.checksums()
    assert list(await versions_of(source)) == ["1"]
    monkeypatch.setattr(time, "time", datetime(2999, 1, 2, tzinfo=UTC).timestamp)
    assert await source.checksums() != before
    assert sorted(await versions_of(source)) == ["1", "2"]
