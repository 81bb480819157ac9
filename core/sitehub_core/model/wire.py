"""What the gateway and a site tell each other in `_meta`, out of the model's sight.

Both ends ignore keys that they do not know, so they need not be of one release.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

META_KEY = "hex-site-hub"
STATUS_URI = "site://status"


class _Message(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, defer_build=True)

    def as_meta(self) -> dict[str, Any]:
        # As one string, which the SDK need not walk through at each of its layers.
        return {META_KEY: self.model_dump_json(exclude_defaults=True)}

    @classmethod
    def of(cls, meta: Mapping[str, Any] | None) -> Self:
        """The defaults, if the peer sent nothing that can be read."""
        try:
            return cls.model_validate_json((meta or {}).get(META_KEY) or "{}")
        except ValidationError:
            return cls()


class CallMeta(_Message):
    """What a gateway sends beside a call's arguments."""

    time_s: float | None = Field(default=None, ge=0)
    """How long the caller will wait."""
    synonyms: tuple[tuple[str, ...], ...] = ()
    merging: bool = False
    """The caller ranks and trims the results itself, and wants the evidence to do so."""
    route: tuple[str, ...] = ()
    """The hubs that this call has passed through, to notice a loop."""
    spelling: bool = False
    """In a search: give `spellings`, and no results."""
    diagnose: bool = False
    """In a read of the status: run the slow checks too."""


@dataclass(slots=True)
class HitMeta:
    """The evidence for one result. It is no pydantic model, since a search makes a dozen twice over."""

    strengths: dict[str, float]
    covered: dict[str, float]
    """Only a gateway of the first release reads it."""
    complete: bool = False
    length: int = 0
    timestamp: float | None = None
    """The time that the request sorts by."""


class ReplyMeta(_Message):
    """What a site sends beside the text of its reply."""

    fault: Literal["request", "not_found", "unavailable"] | None = None
    """With `isError`: whose fault it is."""
    is_refused: bool = False
    """With `isError`: the source refuses to be read, so no copy may be served either."""
    items: int = Field(default=0, ge=0)
    frequencies: dict[str, int] = Field(default_factory=dict)
    hits: list[HitMeta] = Field(default_factory=list)
    """One for each result, in order."""
    known_tags: list[str] = Field(default_factory=list, max_length=50)
    """For the hint, when the site lacks the tag asked for."""
    unknown_words: list[str] = Field(default_factory=list)
    """For the hint: the words of the subject that no item has."""
    spellings: dict[str, tuple[str, int]] = Field(default_factory=dict)
    """For each part of the keyword that may be a slip, how the site writes it, and in how many items."""
    withdrawn_at: int = 0
    """When the site last saw an item withdrawn, in nanoseconds by its own clock. Older copies may show that item."""
    expires_at: float | None = None
    """Unix time at which the first of the reply's signed links stops working."""


class WithheldCount(_Message):
    """How often a site withholds the text of one shortcode, block or pair of comments."""

    name: str
    times: int
    items: int
    is_unknown: bool
    """Whether `shown_shortcodes` would let it in."""
    description: str
    """All of that as a sentence, with the line that lets it in."""


class SiteStatus(_Message):
    """The resource `site://status`."""

    name: str = ""
    type: str = ""
    state: Literal["ready", "building", "stale", "down"]
    items: int | None = None
    progress: tuple[int, int] | None = None
    """Items done and in all, while the index is being built or updated."""
    error: str | None = None
    as_of: str | None = None
    skipped: list[str] = []
    warnings: list[str] = []
    withheld: list[WithheldCount] = []
    """With the slow checks."""
    homes: list[str] = []
    """With the slow checks: the addresses that the site gives as its own. `doctor --visit` opens no others."""

    @property
    def is_serving(self) -> bool:
        """Whether it is ready, or has an index and is only checking its source."""
        return self.state == "ready" or (self.state == "building" and self.items is not None)
