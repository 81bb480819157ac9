"""The messages that a gateway and a site exchange in MCP's `_meta`, where no model reads them."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from sitehub_core.model.errors import HubError, NotFoundError, RefusedError, RequestError

META_KEY = "hex-site-hub"
STATUS_URI = "site://status"
WIRE_VERSION = 1
"""The version of these messages and of a site's tool arguments. Raise it whenever either changes."""
RELEASE = f"{version('hex-site-hub')}/{WIRE_VERSION}"
"""The name of this release, which a gateway and its site servers must share."""

OTHER_RELEASE = (
    "this site's server and the gateway are different releases of hex-site-hub; "
    "update both to the same release, and restart them"
)


def check_release(peer_release: str) -> None:
    """Raise `HubError` if the gateway or site at the other end is of another release."""
    if peer_release != RELEASE:
        raise HubError(OTHER_RELEASE)


class _Message(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, defer_build=True)


class _Meta(_Message):
    release: str = ""
    """The sender's release. `as_meta` fills it in."""

    def as_meta(self) -> dict[str, Any]:
        """Return this message as the `_meta` of a request or a result."""
        signed = self.model_copy(update={"release": RELEASE})
        # It travels as one string, which the SDK need not walk through at each of its layers.
        return {META_KEY: signed.model_dump_json(exclude_defaults=True)}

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
    """What a gateway sends beside a call's arguments."""

    time_s: float | None = Field(default=None, ge=0)
    """How many seconds the caller will wait."""
    synonyms: tuple[tuple[str, ...], ...] = ()
    merging: bool = False
    """Whether the caller is a gateway, which ranks and trims the results itself and needs a `ReplyMeta` for that."""
    route: tuple[str, ...] = ()
    """The ids of the hubs that this call has passed through, by which a loop of hubs is noticed."""
    spelling: bool = False
    """Whether a search should return `ReplyMeta.spellings` in place of results."""
    diagnose: bool = False
    """Whether a read of the status should run the slow checks too."""


@dataclass(slots=True)
class HitMeta:
    """The evidence by which a gateway ranks one result. It is a dataclass because those are quicker to make."""

    strengths: dict[str, float]
    """How strongly the item matches each term of the query."""
    complete: bool = False
    """Whether the item matches the whole keyword."""
    length: int = 0
    timestamp: float | None = None
    """The item's time, by which a search in order of date sorts."""


class ReplyMeta(_Meta):
    """What a site sends beside the text of its reply."""

    fault: Literal["request", "not_found", "unavailable"] | None = None
    """In an error: whether the request was wrong, the item does not exist, or the site cannot answer."""
    is_refused: bool = False
    """In an error: whether the source refuses to be read, so that no cached answer may be served either."""
    epoch: int | None = None
    """When the site's index last changed or an item was last withdrawn. None from a site that keeps no index."""
    is_cacheable: bool = True
    """False if the reply's text could change or go without a new epoch."""
    expires_at: float | None = None
    """The Unix time at which the first of the reply's signed links stops working."""
    items: int = Field(default=0, ge=0)
    """How many items the site has."""
    frequencies: dict[str, int] = Field(default_factory=dict)
    """How many of the site's items hold each term of the query."""
    hits: list[HitMeta] = Field(default_factory=list)
    """The evidence for each result, in the results' order."""
    known_tags: list[str] = Field(default_factory=list, max_length=50)
    """The site's commonest tags, sent for the hint when the site lacks the tag that was asked for."""
    unknown_words: list[str] = Field(default_factory=list)
    """The words of the keyword that no item holds, sent for the hint."""
    spellings: dict[str, tuple[str, int]] = Field(default_factory=dict)
    """For each word of the keyword that may be a typo, how the site spells it, and in how many items."""

    @classmethod
    def of_error(cls, error: HubError) -> Self:
        """Return the message that tells a gateway what kind of error a site raised."""
        if isinstance(error, NotFoundError):
            return cls(fault="not_found", epoch=error.epoch)
        if isinstance(error, RequestError):
            return cls(fault="request", epoch=error.epoch)
        return cls(fault="unavailable", is_refused=isinstance(error, RefusedError), epoch=error.epoch)


class WithheldCount(_Message):
    """How often a site withholds the text of one shortcode, block or pair of comments."""

    name: str
    times: int
    items: int
    is_unknown: bool
    """Whether adding the name to `shown_shortcodes` would let the text in."""
    description: str
    """The name and the counts as a sentence for the owner, with the setting that lets the text in."""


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
    """What the site withholds from its items. Only the slow checks count it."""
    homes: list[str] = []
    """The site's own addresses, on whose hosts alone `doctor --visit` opens pages. Only the slow checks give them."""

    @property
    def is_serving(self) -> bool:
        """Whether the site is ready, or has a complete index and is only checking its source."""
        return self.state == "ready" or (self.state == "building" and self.items is not None)
