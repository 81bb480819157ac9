"""When a page's dates let it be published."""

import math
import posixpath
import re
import time
from datetime import date, tzinfo
from typing import NamedTuple

from sitehub_core.sources.folder.front_matter import FrontMatter
from sitehub_core.text.dates import moment, parse_date

_OPENING_FIELDS = ("publishdate", "publishat", "publishedat", "pubdate", "pubdatetime", "scheduled")
_DATE_FIELDS = ("date", "published", "日期")
_CLOSING_FIELDS = ("expirydate", "unpublishdate")
_DATED_NAME = re.compile(r"\d{4}-\d\d-\d\d-")
_YEAR_OR_UNIX_TIME = re.compile(r"(?<!\d)(?:(?P<unix>\d{9,13})(?!\d)|[2-8]\d{3})")
_DAY_S = 86400


class Schedule(NamedTuple):
    """A page's dates, as Unix times."""

    opens: float = -math.inf
    dated: float = -math.inf
    """Hugo and Jekyll hold a page back until its date. VuePress and VitePress do not."""
    closes: float = math.inf

    def phase(self) -> str:
        """A text that changes whenever one of the times passes."""
        now = time.time()
        return "".join(name for name, at in zip("odc", self, strict=True) if now < at < math.inf)


def read_schedule(path: str, front: FrontMatter, zone: tzinfo) -> Schedule:
    def first(names: tuple[str, ...]) -> date | None:
        return next(filter(None, (parse_date(front.text(name) or None, zone) for name in names)), None)

    def seconds(day: date | None, otherwise: float) -> float:
        return moment(day, zone).timestamp() if day else otherwise

    dated = first(_DATE_FIELDS)
    if not dated and (prefix := _DATED_NAME.match(posixpath.basename(path))):
        dated = parse_date(prefix[0].rstrip("-"), zone)
    return Schedule(
        seconds(first(_OPENING_FIELDS), -math.inf),
        seconds(dated, -math.inf),
        seconds(first(_CLOSING_FIELDS), math.inf),
    )


def may_name_the_future(text: str) -> bool:
    """A quick test, which spares a scan from parsing the front matter of most pages."""
    this_year = time.gmtime(time.time() - _DAY_S).tm_year
    return any(found["unix"] or int(found[0]) >= this_year for found in _YEAR_OR_UNIX_TIME.finditer(text))
