"""The flags, statuses and dates by which a page's front matter or an index's entry keeps it from visitors."""

import math
import re
import time
from collections.abc import Collection, Mapping, Sequence
from datetime import tzinfo
from functools import lru_cache
from typing import NamedTuple

from sitehub_core.sources.statuses import (
    PRIVATE_STATUSES,
    STATUS_KEYS,
    plain_status,
    way_to_let_in,
    withholding_status,
)
from sitehub_core.text.dates import moment, parse_date

Fields = Mapping[str, Sequence[str]]
"""The texts under each key. A key inside another is a path, such as `status.name`."""

# Keys are as `plain_key` gives them. `password` is not one: in an index of downloads it is a net disk's
# extraction code, which visitors are shown.
_HIDING_KEYS = frozenset(
    {"draft", "hidden", "private", "deleted", "del", "disabled", "unlisted", "unpublished", "headless"}
    | {"internal", "secret", "confidential", "membersonly", "memberonly", "viponly", "staffonly", "adminonly"}
    | {"loginrequired", "requirelogin", "requireslogin", "needlogin", "requiresauth", "authrequired"}
    | {"vip", "locked", "encrypt", "encrypted", "deletedat", "deletetime"}
    | {"草稿", "隐藏", "私密", "加密", "下架", "已删除"}
)
# These hide only if they say yes: MkDocs's `hide: [toc]` hides a part of the layout, and `removed: v3` is history.
_HIDING_SWITCHES = frozenset({"hide", "removed", "expired", "paid", "premium", "protected"})
_SHOWING_KEYS = frozenset(
    {"published", "publish", "public", "visible", "show", "enabled", "enable", "listed", "approved", "active"}
    | {"公开", "发布", "上架", "显示"}
)
_OPENING_KEYS = frozenset(
    {"publishedat", "publishat", "publishtime", "publishdate", "pubdate", "pubdatetime"}
    | {"scheduled", "scheduledat", "发布时间"}
)
_CLOSING_KEYS = frozenset(
    {"expires", "expiresat", "expireat", "expiretime", "expired", "expiredat", "expirydate", "expirationdate"}
    | {"unpublishat", "unpublishdate", "removed", "下架时间", "过期时间"}
)
KEYS = frozenset(STATUS_KEYS).union(
    _HIDING_KEYS, _HIDING_SWITCHES, _SHOWING_KEYS, _OPENING_KEYS, _CLOSING_KEYS
)
SIGNS_OF_A_SCHEDULE = (
    "publish",
    "pubdate",
    "pub_date",
    "schedul",
    "expir",
    "removed",
    "发布",
    "下架",
    "过期",
)
"""A text that has none of these has no key with a date for an item's coming or going."""
NO = frozenset({"false", "no", "n", "off", "0", "否"})
YES = frozenset({"true", "yes", "y", "on", "是"})
_LEVEL = re.compile(r"[1-9]\d{0,3}")
_UNSET = frozenset({"", "none", "null", "0000-00-00", "0000-00-00 00:00:00", "0001-01-01t00:00:00z"})


class Verdict(NamedTuple):
    """Whether an item's fields let it be served now."""

    reason: str = ""
    """Why it is withheld, in words for `doctor` that do not name it. Empty if it is served."""
    valid_until: float = math.inf
    """The Unix time at which one of its dates changes the verdict."""


def judge(fields: Fields, public_statuses: Collection[str], zone: tzinfo, where: str = "") -> Verdict:
    """Judge an item by its fields. `where` follows a key in the reason, as " in the front matter" does."""
    for name, values in fields.items():
        if is_hiding_flag(name, values):
            return Verdict(f"by `{name}`{where}")
        status = withholding_status(values, public_statuses) if plain_key(name) in STATUS_KEYS else ""
        if plain_status(status) in PRIVATE_STATUSES:
            return Verdict(f"by `{name}`{where}")
        if status:
            return Verdict(f"whose `{name}` is {status!r}; {way_to_let_in(status, public_statuses)}")
    opens, closes = public_period(fields, zone)
    now = time.time()
    if closes <= now:
        return Verdict(f"past the expiry date{where}")
    if opens > now:
        return Verdict("scheduled for later; each comes in when its date has passed", opens)
    return Verdict(valid_until=closes)


def is_hiding_flag(name: str, values: Sequence[str]) -> bool:
    """Whether one field is a flag that withholds its item."""
    key = plain_key(name)
    if key not in KEYS:
        return False
    said = plain_value(values)
    if key in _HIDING_KEYS:
        return said not in NO and said not in _UNSET
    if key in _HIDING_SWITCHES:
        return said in YES or bool(_LEVEL.fullmatch(said))
    return key in _SHOWING_KEYS and said in NO


def public_period(fields: Fields, zone: tzinfo) -> tuple[float, float]:
    """The Unix times from which and until which an item's dates let it be served."""
    opens = max(_times(fields, _OPENING_KEYS, zone), default=-math.inf)
    closes = min(_times(fields, _CLOSING_KEYS, zone), default=math.inf)
    return opens, closes


def _times(fields: Fields, keys: frozenset[str], zone: tzinfo) -> list[float]:
    days = (parse_date(" ".join(values), zone) for name, values in fields.items() if plain_key(name) in keys)
    return [moment(day, zone).timestamp() for day in days if day]


@lru_cache(maxsize=1024)
def plain_key(name: str) -> str:
    """`isDraft` and `is_draft` as `draft`, and a CMS's `status.name` as `status`."""
    key = name.lower().replace("_", "").replace("-", "")
    key = key.removeprefix("is").removeprefix("是否")
    return key.removesuffix(".name").removesuffix(".value")


def plain_value(values: Sequence[str]) -> str:
    """A field's texts in lower case, without the quotes that broken front matter leaves."""
    return " ".join(values).strip("\"'“” \ufffd").lower()
