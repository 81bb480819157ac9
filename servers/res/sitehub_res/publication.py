"""Which entries of the index are public."""

import json
import math
from functools import cache
from typing import Any

from sitehub_core.sources.flags import KEYS, NO, SIGNS_OF_A_SCHEDULE, YES, judge, plain_key
from sitehub_core.sources.statuses import PRIVATE_STATUSES
from sitehub_res.parsing import pick
from sitehub_res.settings import ResSettings

_SIGN_ENCODINGS = ("utf-8", "gbk", "utf-16-le", "utf-16-be", "utf-32-le")


def may_hold_a_schedule(index: bytes) -> bool:
    """Whether the index may have a key that dates an entry's coming or going. It parses nothing."""
    signs = {sign.encode(encoding) for sign in SIGNS_OF_A_SCHEDULE for encoding in _SIGN_ENCODINGS}
    signs |= {json.dumps(sign).strip('"').encode() for sign in SIGNS_OF_A_SCHEDULE}
    lowered = index.lower()
    return any(sign.lower() in lowered for sign in signs)


class EntryJudge:
    """Judges the entries of one revision of the index."""

    def __init__(self, settings: ResSettings) -> None:
        self._settings = settings
        self._respelt = _misread(settings.encoding)
        self.valid_until = math.inf
        """The Unix time at which an entry's date next changes a verdict."""

    def withheld_by(self, entry: Any) -> str:
        """Why an entry is left out, in words for `doctor` that do not name it. Empty if it is served."""
        if not isinstance(entry, dict):
            return ""
        verdict = judge(self._fields(entry), self._settings.public_statuses, self._settings.zone)
        self.valid_until = min(self.valid_until, verdict.valid_until)
        return verdict.reason

    def _fields(self, entry: dict[str, Any]) -> dict[str, list[str]]:
        fields = {}
        for written_key, value in entry.items():
            key = self._respelt.get(written_key, written_key)
            if plain_key(key) in KEYS:
                fields[key] = self._words(value)
        if own_key := self._settings.fields.published_at.strip().lower():
            # No key of an entry has a capital, so this one replaces none.
            fields["publishedAt"] = self._words(pick(entry, own_key))
        return fields

    def _words(self, value: Any) -> list[str]:
        values = value if isinstance(value, list) else [value]
        return [self._word(each) for each in values if each is not None]

    def _word(self, value: Any) -> str:
        if isinstance(value, dict):  # As a CMS exports a choice.
            value = value.get("name") or value.get("value") or "{…}"
        word = str(value).strip().lower().encode(errors="replace").decode()
        return self._respelt.get(word, word)


@cache
def _misread(encoding: str) -> dict[str, str]:
    """How each word of a GBK or UTF-8 index looks under a wrong `encoding`, which must not publish a draft."""
    if not encoding:
        return {}
    return {
        word.encode(saved).decode(encoding, "replace").lower(): word
        for word in NO | YES | PRIVATE_STATUSES | KEYS
        for saved in ("gbk", "utf-8")
    }
