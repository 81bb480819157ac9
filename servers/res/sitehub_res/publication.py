"""Decides which entries of a JSON index are public, from their flags, statuses and dates."""

import math
from functools import cache
from typing import Any

from sitehub_core.sources.privacy_fields import (
    NO,
    PUBLICATION_KEYS,
    YES,
    judge_publication,
    normalise_key,
)
from sitehub_core.sources.statuses import PRIVATE_STATUSES
from sitehub_res.parsing import value_at
from sitehub_res.settings import ResSettings


class PublicationCheck:
    """Checks whether each entry of one JSON index is public, and notes when the next scheduled change is due."""

    def __init__(self, settings: ResSettings) -> None:
        self._settings = settings
        self._corrections = _misdecoded_words(settings.encoding)
        self.valid_until = math.inf
        """The earliest Unix time at which one of the checked entries is published or expires."""

    def reason_to_withhold(self, entry: Any) -> str:
        """Return why an entry of the JSON index is not public, or "" if it is.

        `doctor` shows the reason, which does not reveal which entry it is about.
        """
        if not isinstance(entry, dict):
            return ""
        fields = self._publication_fields(entry)
        verdict = judge_publication(fields, self._settings.public_statuses, self._settings.zone)
        self.valid_until = min(self.valid_until, verdict.valid_until)
        return verdict.reason

    def _publication_fields(self, entry: dict[str, Any]) -> dict[str, list[str]]:
        """Return the flags, statuses and dates of an entry, by key, each as a list of lower-case words."""
        fields = {}
        for written_key, value in entry.items():
            key = self._corrections.get(written_key, written_key)
            if normalise_key(key) in PUBLICATION_KEYS:
                fields[key] = self._to_words(value)
        configured_key = self._settings.fields.published_at.strip().lower()
        if configured_key:
            # An entry's keys are all in lower case, so this key replaces none of them.
            fields["publishedAt"] = self._to_words(value_at(entry, configured_key))
        return fields

    def _to_words(self, value: Any) -> list[str]:
        elements = value if isinstance(value, list) else [value]
        return [self._to_word(element) for element in elements if element is not None]

    def _to_word(self, value: Any) -> str:
        if isinstance(value, dict):  # A CMS exports a choice as an object.
            value = value.get("name") or value.get("value") or "{…}"
        word = str(value).strip().lower()
        word = word.encode(errors="replace").decode()  # JSON may hold half of a surrogate pair.
        return self._corrections.get(word, word)


@cache
def _misdecoded_words(encoding: str) -> dict[str, str]:
    """Return a map from garbled words to the real ones, for the words that mark an entry as public or private.

    A garbled word is what results when the word's GBK or UTF-8 bytes are wrongly decoded as `encoding`. The map is a
    privacy guard: a wrong `encoding` setting must not publish an entry marked `草稿` (draft). Detecting the real
    encoding would not be enough, because a short index in GBK is also valid windows-1252.
    """
    if not encoding:
        return {}
    words = {}
    for word in NO | YES | PRIVATE_STATUSES | PUBLICATION_KEYS:
        for real_encoding in ("gbk", "utf-8"):
            garbled = word.encode(real_encoding).decode(encoding, "replace").lower()
            words[garbled] = word
    return words
