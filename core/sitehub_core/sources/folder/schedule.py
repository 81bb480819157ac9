"""Reading the dates that decide when a page is published and when it expires."""

import math
import posixpath
import re
import time
from datetime import date, tzinfo
from typing import NamedTuple

from sitehub_core.sources.folder.front_matter import FrontMatter
from sitehub_core.sources.privacy_fields import public_period
from sitehub_core.text.dates import parse_date, to_datetime

_DATE_FIELDS = ("date", "published", "日期")
# The start of a file's name such as `2024-03-05-hello.md`.
_DATE_IN_NAME = re.compile(r"(?P<date>\d{4}-\d\d-\d\d)-")
_YEAR_OR_UNIX_TIME = re.compile(r"(?<!\d)(?:(?P<unix_time>\d{9,13})(?!\d)|(?P<year>[2-8]\d{3}))")
_DAY_S = 86400


class Schedule(NamedTuple):
    """The Unix times at which a page may start or stop being published. A time that is not set is infinite."""

    publish_at: float
    """The time in a field such as `publishDate`, before which no generator publishes the page."""
    dated_at: float
    """The page's own `date`. If it is in the future, Hugo and Jekyll wait for it, but VuePress and VitePress do not."""
    expire_at: float

    def phase(self) -> str:
        """Return a short code that changes whenever one of the page's scheduled times passes.

        It has one letter for each time that is still in the future. It is part of the page's version, so that the
        page is read again when it is due to be published or to expire.
        """
        now = time.time()
        times = {"o": self.publish_at, "d": self.dated_at, "c": self.expire_at}
        return "".join(letter for letter, due in times.items() if now < due < math.inf)


def read_schedule(path: str, front: FrontMatter, zone: tzinfo) -> Schedule:
    """Read the times at which a page is published and expires, from its front matter and its file's name."""
    publish_at, expire_at = public_period(front.fields, zone)
    own_date = _read_own_date(path, front, zone)
    dated_at = to_datetime(own_date, zone).timestamp() if own_date else -math.inf
    return Schedule(publish_at, dated_at, expire_at)


def _read_own_date(path: str, front: FrontMatter, zone: tzinfo) -> date | None:
    """Return a page's date from a field such as `date`, or else from the start of its file's name."""
    for name in _DATE_FIELDS:
        stated = parse_date(front.text(name) or None, zone)
        if stated:
            return stated
    prefix = _DATE_IN_NAME.match(posixpath.basename(path))
    if not prefix:
        return None
    return parse_date(prefix["date"], zone)


def may_hold_future_date(text: str) -> bool:
    """Return whether a text may hold a future date: it has a Unix time, the current year or a later year.

    This quick test spares a scan from parsing the front matter of most pages.
    """
    # Going back a day allows for the time zones in which last year has not ended.
    this_year = time.gmtime(time.time() - _DAY_S).tm_year
    for number in _YEAR_OR_UNIX_TIME.finditer(text):
        if number["unix_time"]:
            return True
        if int(number["year"]) >= this_year:
            return True
    return False
