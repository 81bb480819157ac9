"""Deciding whether an item is public, from fields such as `draft`, `status` and `publishDate`.

The fields come from a page's front matter, or from the item's object in a site's JSON index.
"""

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
    find_non_public_status,
    normalise_status,
    public_statuses_advice,
)
from sitehub_core.text.dates import parse_date, to_datetime

Fields = Mapping[str, Sequence[str]]
"""An item's metadata: each key with its values as strings. A nested key is a path, such as `status.name`."""

# Every key in this file is spelled as `normalise_key` gives it.

# These keys hide an item when they hold anything but a word for no. `password` is left out: in an index of
# downloads it is a net disk's extraction code, which visitors are shown.
_HIDING_KEYS = frozenset(
    {"draft", "hidden", "private", "deleted", "del", "disabled", "unlisted", "unpublished", "headless"}
    | {"internal", "secret", "confidential", "membersonly", "memberonly", "viponly", "staffonly", "adminonly"}
    | {"loginrequired", "requirelogin", "requireslogin", "needlogin", "requiresauth", "authrequired"}
    | {"vip", "locked", "encrypt", "encrypted", "deletedat", "deletetime"}
    | {"草稿", "隐藏", "私密", "加密", "下架", "已删除"}
)
# These keys hide an item only when they say yes, or give a level as in `paid: 2`. MkDocs's `hide: [toc]` hides
# a part of the layout, and `removed: v3` is history.
_HIDING_SWITCHES = frozenset({"hide", "removed", "expired", "paid", "premium", "protected"})
# These keys hide an item when they say no.
_SHOWING_KEYS = frozenset(
    {"published", "publish", "public", "visible", "show", "enabled", "enable", "listed", "approved", "active"}
    | {"公开", "发布", "上架", "显示"}
)
_PUBLISH_DATE_KEYS = frozenset(
    {"publishedat", "publishat", "publishtime", "publishdate", "pubdate", "pubdatetime"}
    | {"scheduled", "scheduledat", "发布时间"}
)
_EXPIRY_DATE_KEYS = frozenset(
    {"expires", "expiresat", "expireat", "expiretime", "expired", "expiredat", "expirydate", "expirationdate"}
    | {"unpublishat", "unpublishdate", "removed", "下架时间", "过期时间"}
)
PUBLICATION_KEYS = frozenset(STATUS_KEYS).union(
    _HIDING_KEYS, _HIDING_SWITCHES, _SHOWING_KEYS, _PUBLISH_DATE_KEYS, _EXPIRY_DATE_KEYS
)
"""Every key whose value can keep an item from visitors."""
NO = frozenset({"false", "no", "n", "off", "0", "否"})
"""The values of a flag that mean no."""
YES = frozenset({"true", "yes", "y", "on", "是"})
"""The values of a flag that mean yes."""
SCHEDULED_REASON = "scheduled for later; each comes in when its date has passed"
"""The reason that `doctor` gives for withholding the items whose publishing date is in the future."""

_LEVEL = re.compile(r"[1-9]\d{0,3}")
# What databases and exporters write for a date that is not set, such as the `deleted_at` of a live item.
_UNSET = frozenset({"", "none", "null", "0000-00-00", "0000-00-00 00:00:00", "0001-01-01t00:00:00z"})


class PublicationVerdict(NamedTuple):
    """The decision whether an item may be served now, as made from its flags, statuses and dates."""

    reason: str = ""
    """Why the item is withheld, in words for `doctor` that do not name the item. Empty if it is served."""
    valid_until: float = math.inf
    """The Unix time until which the decision holds: when the item is due to be published, or to expire."""


def judge_publication(
    fields: Fields, public_statuses: Collection[str], zone: tzinfo, where: str = ""
) -> PublicationVerdict:
    """Decide from an item's flags, statuses and dates whether it may be served now.

    `where` is a phrase such as " in the front matter". It is added to the reason for withholding the item.
    """
    for name, values in fields.items():
        reason = _withholding_reason(name, values, public_statuses, where)
        if reason:
            return PublicationVerdict(reason)

    publish_at, expire_at = public_period(fields, zone)
    now = time.time()
    if expire_at <= now:
        return PublicationVerdict(f"past the expiry date{where}")
    if publish_at > now:
        return PublicationVerdict(SCHEDULED_REASON, valid_until=publish_at)
    return PublicationVerdict(valid_until=expire_at)


def _withholding_reason(
    name: str, values: Sequence[str], public_statuses: Collection[str], where: str
) -> str:
    """Return why one flag or status field withholds its item, or "" if it does not."""
    if is_hiding_flag(name, values):
        return f"by `{name}`{where}"
    if normalise_key(name) not in STATUS_KEYS:
        return ""
    status = find_non_public_status(values, public_statuses)
    if not status:
        return ""
    if normalise_status(status) in PRIVATE_STATUSES:
        return f"by `{name}`{where}"
    return f"whose `{name}` is {status!r}; {public_statuses_advice(status, public_statuses)}"


def is_hiding_flag(name: str, values: Sequence[str]) -> bool:
    """Return whether a field is a flag that keeps its item from visitors, as `draft: true` and `public: no` do."""
    key = normalise_key(name)
    if key not in PUBLICATION_KEYS:
        return False
    value = plain_value(values)
    if key in _HIDING_KEYS:
        return value not in NO and value not in _UNSET
    if key in _HIDING_SWITCHES:
        return value in YES or bool(_LEVEL.fullmatch(value))
    return key in _SHOWING_KEYS and value in NO


def public_period(fields: Fields, zone: tzinfo) -> tuple[float, float]:
    """Return the Unix times at which an item is published and expires. A time that is not set is infinite."""
    publish_at = max(_read_times(fields, _PUBLISH_DATE_KEYS, zone), default=-math.inf)
    expire_at = min(_read_times(fields, _EXPIRY_DATE_KEYS, zone), default=math.inf)
    return publish_at, expire_at


def _read_times(fields: Fields, keys: frozenset[str], zone: tzinfo) -> list[float]:
    """Return the Unix time of each field that has one of the given keys and holds a valid date."""
    times = []
    for name, values in fields.items():
        if normalise_key(name) not in keys:
            continue
        day = parse_date(" ".join(values), zone)
        if day:
            times.append(to_datetime(day, zone).timestamp())
    return times


@lru_cache(maxsize=1024)
def normalise_key(name: str) -> str:
    """Normalise a field's name: `isDraft` and `is_draft` become `draft`, and a CMS's `status.name` becomes `status`."""
    key = name.lower().replace("_", "").replace("-", "")
    key = key.removeprefix("is").removeprefix("是否")
    return key.removesuffix(".name").removesuffix(".value")


def plain_value(values: Sequence[str]) -> str:
    """Join a field's texts into one lower-case string, without the stray quotes that broken front matter leaves."""
    return " ".join(values).strip("\"'“” \ufffd").lower()
