"""When a page's dates let it be published."""

import math
import posixpath
import re
import time
from datetime import tzinfo
from typing import NamedTuple

from sitehub_core.sources.flags import public_period
from sitehub_core.sources.folder.front_matter import FrontMatter
from sitehub_core.text.dates import moment, parse_date

_DATE_FIELDS = ("date", "published", "日期")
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
    days = (parse_date(front.text(name) or None, zone) for name in _DATE_FIELDS)
    dated = next(filter(None, days), None)
    if not dated and (prefix := _DATED_NAME.match(posixpath.basename(path))):
        dated = parse_date(prefix[0].rstrip("-"), zone)
    opens, closes = public_period(front.fields, zone)
    return Schedule(opens, moment(dated, zone).timestamp() if dated else -math.inf, closes)


def may_name_the_future(text: str) -> bool:
    """A quick test, which spares a scan from parsing the front matter of most pages."""
    this_year = time.gmtime(time.time() - _DAY_S).tm_year
    return any(found["unix"] or int(found[0]) >= this_year for found in _YEAR_OR_UNIX_TIME.finditer(text))
