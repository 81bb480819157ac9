"""Which entries of the index are public."""

import json
import math
import time
from functools import cache, lru_cache
from typing import Any

from sitehub_core.sources.statuses import (
    PRIVATE_STATUSES,
    STATUS_KEYS,
    plain_status,
    way_to_let_in,
    withholding_status,
)
from sitehub_core.text.dates import moment, parse_date
from sitehub_res.parsing import pick
from sitehub_res.settings import ResSettings

# Keys are in lower case, without `_`, `-` and an `is` in front.
_HIDING_KEYS = frozenset(
    {"draft", "hidden", "hide", "private", "deleted", "del", "removed", "disabled", "unlisted", "unpublished"}
    | {"internal", "secret", "confidential", "membersonly", "memberonly", "viponly", "staffonly", "adminonly"}
    | {"loginrequired", "requirelogin", "requireslogin", "needlogin", "requiresauth", "authrequired"}
    | {"vip", "locked", "deletedat", "deletetime", "草稿", "隐藏", "私密", "下架", "已删除"}
)
_SHOWING_KEYS = frozenset(
    {"published", "publish", "public", "visible", "show", "enabled", "enable", "listed", "approved"}
    | {"公开", "发布", "上架", "显示"}
)
_STATUS_KEYS = frozenset({*STATUS_KEYS, "state"})
_OPENING_KEYS = frozenset(
    {"publishedat", "publishat", "publishtime", "publishdate", "scheduledat", "发布时间"}
)
_CLOSING_KEYS = frozenset({"expiresat", "expireat", "expiretime", "unpublishat", "下架时间"})
_NO = frozenset({"false", "no", "n", "off", "0", "否"})
_UNSET = frozenset({"", "none", "null", "0000-00-00", "0000-00-00 00:00:00", "0001-01-01t00:00:00z"})
_SIGNS_OF_A_SCHEDULE = ("publish", "schedul", "expire", "发布", "下架")
_SIGN_ENCODINGS = ("utf-8", "gbk", "utf-16-le", "utf-16-be", "utf-32-le")


def may_hold_a_schedule(index: bytes) -> bool:
    """Whether the index may have a key that dates an entry's coming or going. It parses nothing."""
    signs = {sign.encode(encoding) for sign in _SIGNS_OF_A_SCHEDULE for encoding in _SIGN_ENCODINGS}
    signs |= {json.dumps(sign).strip('"').encode() for sign in _SIGNS_OF_A_SCHEDULE}
    lowered = index.lower()
    return any(sign.lower() in lowered for sign in signs)


class EntryJudge:
    """Judges the entries of one revision of the index, at one moment."""

    def __init__(self, settings: ResSettings) -> None:
        self._settings = settings
        self._now = time.time()
        self.valid_until = math.inf
        """The Unix time at which an entry's date next changes a verdict."""

    def withheld_by(self, entry: Any) -> str:
        """Why an entry is left out, in words for `doctor` that do not name it. Empty if it is served."""
        if not isinstance(entry, dict):
            return ""
        for written_key, value in entry.items():
            if reason := self._judge(written_key, value):
                return reason
        own_key = self._settings.fields.published_at.strip().lower()
        if own_key and self._is_ahead(pick(entry, own_key)):
            return _scheduled(own_key)
        return ""

    def _judge(self, written_key: str, value: Any) -> str:
        key = _plain_key(written_key, self._settings.encoding)
        by_flag = f"by `{written_key}`"
        if key in _HIDING_KEYS:
            word = self._word(value)
            return "" if word in _NO or word in _UNSET else by_flag
        if key in _SHOWING_KEYS:
            return by_flag if self._word(value) in _NO else ""
        if key in _STATUS_KEYS:
            return self._by_status(written_key, value)
        if key in _OPENING_KEYS and self._is_ahead(value):
            return _scheduled(written_key)
        if key in _CLOSING_KEYS and self._seconds(value) is not None and not self._is_ahead(value):
            return f"past the date in `{written_key}`"
        return ""

    def _by_status(self, key: str, value: Any) -> str:
        values = value if isinstance(value, list) else [value]
        words = [self._word(each) for each in values if each is not None]
        public = self._settings.public_statuses
        status = withholding_status(words, public)
        if not status:
            return ""
        if plain_status(status) in PRIVATE_STATUSES:
            return f"by `{key}`"
        return f"whose `{key}` is {status!r}; {way_to_let_in(status, public)}"

    def _word(self, value: Any) -> str:
        if isinstance(value, dict):  # As a CMS exports a choice.
            value = value.get("name") or value.get("value") or "{…}"
        word = str(value).strip().lower().encode(errors="replace").decode()
        return _misread(self._settings.encoding).get(word, word)

    def _seconds(self, value: Any) -> float | None:
        zone = self._settings.zone
        day = parse_date(value, zone) if isinstance(value, str) else None
        return moment(day, zone).timestamp() if day else None

    def _is_ahead(self, value: Any) -> bool:
        seconds = self._seconds(value)
        if seconds is None or seconds <= self._now:
            return False
        self.valid_until = min(self.valid_until, seconds)
        return True


def _scheduled(key: str) -> str:
    return f"scheduled for later by `{key}`"


@lru_cache(maxsize=1024)
def _plain_key(key: str, encoding: str) -> str:
    key = _misread(encoding).get(key, key)
    return key.replace("_", "").replace("-", "").removeprefix("is").removeprefix("是否")


@cache
def _misread(encoding: str) -> dict[str, str]:
    """How each word of a GBK or UTF-8 index looks under a wrong `encoding`, which must not publish a draft."""
    if not encoding:
        return {}
    words = _NO | PRIVATE_STATUSES | _HIDING_KEYS | _SHOWING_KEYS | _STATUS_KEYS
    return {
        word.encode(saved).decode(encoding, "replace").lower(): word
        for word in words
        for saved in ("gbk", "utf-8")
    }
