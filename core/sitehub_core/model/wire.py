"""The messages that the gateway and a site's server exchange in MCP's `_meta` field, which the AI model never sees."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from sitehub_core.model.errors import HubError, NoQuestionsError, NotFoundError, RefusedError, RequestError
from sitehub_core.model.requests import SearchContext, Subject

META_KEY = "hex-site-hub"
STATUS_URI = "site://status"
WIRE_VERSION = 3
"""The version of these messages and of a site's tool arguments. Increment it whenever either changes."""
VERSION = version("hex-site-hub")
RELEASE = f"{VERSION}/{WIRE_VERSION}"
"""The package's version plus `WIRE_VERSION`. A gateway works only with site servers that have the same value."""

OTHER_RELEASE = (
    "this site's server and the gateway are different releases of hex-site-hub; "
    "update both to the same release, and restart them"
)

Wanted = Literal["text", "subjects", "indexed_subjects"]
"""What a gateway's read asks for: an item's text or its subjects. `indexed_subjects` never asks the site's source."""


def check_release(peer_release: str) -> None:
    """Raise `HubError` if the gateway or site at the other end is of another release."""
    if peer_release != RELEASE:
        raise HubError(OTHER_RELEASE)


class _Message(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, defer_build=True)


class _Meta(_Message):
    release: str = ""
    """The sender's software version (its `RELEASE`). `as_meta` fills it in."""

    def as_meta(self) -> dict[str, Any]:
        """Stamp this message with our release, and return it as the `_meta` of a request or a result."""
        self.release = RELEASE
        # It travels as one string, which the SDK need not walk through at each of its layers.
        return {META_KEY: self.model_dump_json(exclude_defaults=True)}

    @classmethod
    def of(cls, meta: Mapping[str, Any] | None) -> Self:
        """Read this message from a `_meta`. If the peer sent nothing that can be read, return the defaults."""
        if not meta or not meta.get(META_KEY):
            return cls()
        try:
            return cls.model_validate_json(meta[META_KEY])
        except ValidationError:
            return cls()


class CallMeta(_Meta):
    """What a gateway sends beside a call's arguments. Each call has its own, which is filled in on the way."""

    time_s: float | None = Field(default=None, ge=0)
    """How many seconds the caller will wait."""
    synonyms: tuple[tuple[str, ...], ...] = ()
    merging: bool = False
    """Whether the caller is a gateway, which ranks and trims the results itself and needs a `ReplyMeta` for that."""
    route: tuple[str, ...] = ()
    """The ids of the hubs that this call has passed through. One hub can call another, so this detects a cycle."""
    spelling: bool = False
    """Whether a search should return `ReplyMeta.spellings` in place of results."""
    context: SearchContext = SearchContext()
    """What the gateway has worked out about a search."""
    wants: Wanted = "text"
    """What a read should return. Subjects come in `ReplyMeta.subjects`, in place of the item's text."""
    diagnose: bool = False
    """Whether a request for the site's status should also run the slow checks that `doctor` needs."""
    wants_prefixes: bool = False
    """Whether a request for the site's status should also give `SiteStatus.own_prefixes`."""


@dataclass(slots=True)
class HitMeta:
    """The data by which the gateway ranks one search result against those of other sites.

    It is a dataclass because that is quicker to create than a Pydantic model.
    """

    strengths: dict[str, float]
    """How strongly the item matches each term of the query."""
    complete: bool = False
    """Whether the item matches the whole search query, and not only some of its terms."""
    timestamp: float | None = None
    """The item's date as a Unix time, for sorting results by date."""


class ReplyMeta(_Meta):
    """The metadata that a site sends to the gateway along with the text of a tool's reply."""

    fault: Literal["request", "not_found", "no_questions", "unavailable"] | None = None
    """In an error: whether the request was wrong, the item does not exist, or the site cannot answer."""
    is_refused: bool = False
    """In an error: whether the site's source denies access. If so, the gateway must not serve cached replies either."""
    epoch: int | None = None
    """The site's epoch: the time, in nanoseconds, when its index last changed or an item was last found to be gone.

    The gateway must not serve a cached reply from an earlier epoch. None if the site keeps no index.
    """
    is_cacheable: bool = True
    """Whether the gateway may cache the reply.

    False if the reply could become out of date without `epoch` changing, as when it did not come from the index.
    """
    expires_at: float | None = None
    """The Unix time at which the first of the reply's signed links stops working."""
    items: int = Field(default=0, ge=0)
    """How many items the site has."""
    frequencies: dict[str, int] = Field(default_factory=dict)
    """How many of the site's items hold each term of the query."""
    hits: list[HitMeta] = Field(default_factory=list)
    """The ranking data for each search result, in the same order as the results."""
    known_tags: list[str] = Field(default_factory=list, max_length=50)
    """The site's commonest tags, sent if no item has the requested tag, so that the reply can suggest others."""
    unknown_words: list[str] = Field(default_factory=list)
    """The words of the search query that occur in none of the site's items, so that the reply can point them out."""
    spellings: dict[str, tuple[str, int]] = Field(default_factory=dict)
    """Suggested corrections for possible typos in the search query.

    Each suspect word maps to the site's spelling of it, and the number of items that have that spelling.
    """
    subjects: tuple[Subject, ...] = ()
    """What the item that was read is about."""
    address_uses: dict[str, list[str]] = Field(default_factory=dict)
    """For each address in a search that some item is at or links to, the ids of those items."""

    @classmethod
    def of_error(cls, error: HubError) -> Self:
        """Return the message that tells a gateway what kind of error a site raised."""
        if isinstance(error, NotFoundError):
            return cls(fault="not_found", epoch=error.epoch)
        if isinstance(error, NoQuestionsError):
            return cls(fault="no_questions", epoch=error.epoch)
        if isinstance(error, RequestError):
            return cls(fault="request", epoch=error.epoch)
        return cls(fault="unavailable", is_refused=isinstance(error, RefusedError), epoch=error.epoch)


class WithheldCount(_Message):
    """How often a site removes possibly private text that is inside one kind of markup, such as `[hide]…[/hide]`."""

    name: str
    times: int
    items: int
    is_unknown: bool
    """Whether the hub does not recognise the markup's name. If so, adding it to `shown_shortcodes` serves the text."""
    description: str
    """A sentence for the site's owner that gives the name, the counts, and any setting that would serve the text."""


class SiteStatus(_Message):
    """The state of a site and its index, as the resource `site://status` gives it."""

    name: str = ""
    type: str = ""
    release: str = ""
    state: Literal["ready", "building", "stale", "down"]
    items: int | None = None
    progress: tuple[int, int] | None = None
    """How many items are done and how many there are, while the index is being built or updated."""
    error: str | None = None
    as_of: str | None = None
    skipped: list[str] = []
    warnings: list[str] = []
    withheld: list[WithheldCount] = []
    """Counts of the possibly private text removed from the site's items. Filled in only with `CallMeta.diagnose`."""
    left_out: list[str] = []
    """Lines that name what the source leaves out on purpose. Filled in only with `CallMeta.diagnose`."""
    homes: list[str] = []
    """The site's base URLs. `doctor --visit` contacts only their hosts. Filled in only with `CallMeta.diagnose`."""
    own_prefixes: list[str] = []
    """How the site's own addresses start, such as `example.com`. Filled in only with `CallMeta.wants_prefixes`."""

    @property
    def is_serving(self) -> bool:
        """Whether the site is ready, or has a complete index and is only checking its source."""
        return self.state == "ready" or (self.state == "building" and self.items is not None)
