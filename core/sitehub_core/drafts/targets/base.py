"""What every target of drafts can do, and the HTTP client of those that are reached over the network."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from sitehub_core.drafts.draft import Draft
from sitehub_core.sources.fetcher import Fetcher

DraftReply = dict[str, Any]
"""The keys of a drafting tool's reply."""

RETRY_ADVICE = "call again with the same arguments, which cannot make a second draft"
MAX_RESPONSE_BYTES = 50 << 20
"""The size limit of an API's response. The largest is a list of a few hundred pull requests or drafts."""
_MAX_REASON_CHARS = 300
_SILENCE_TIMEOUT_S = 15
_REQUEST_TIMEOUT_S = 60


class Target(ABC):
    """A place where drafts wait for a person. A method that fails raises `SourceError` with the next step."""

    @property
    @abstractmethod
    def place(self) -> str:
        """Where the drafts go, in words for the owner. Two targets with the same `place` are one."""

    @abstractmethod
    async def preview(self, draft: Draft) -> DraftReply:
        """Return the text that `deliver` would write, under the key `markdown`. Write nothing, and contact no one."""

    @abstractmethod
    async def deliver(self, draft: Draft) -> DraftReply:
        """Create a draft, unless an earlier call has. The reply says which under `created`, and where the draft is."""

    @abstractmethod
    async def check(self) -> Sequence[str]:
        """Find out, without writing, whether a draft could be delivered. Return any warnings for the owner."""

    async def aclose(self) -> None:  # noqa: B027
        """Close any open connections."""


def open_fetcher(user_agent: str = "hex-site-hub") -> Fetcher:
    """Return an HTTP client for a target's API."""
    return Fetcher(silence_s=_SILENCE_TIMEOUT_S, total_s=_REQUEST_TIMEOUT_S, user_agent=user_agent)


def quotable(reason: str, *secrets: str) -> str:
    """Return a server's error message as one short line, with the secrets masked."""
    for secret in secrets:
        reason = reason.replace(secret, "***")
    return " ".join(reason.split())[:_MAX_REASON_CHARS]


def marker_of(draft: Draft) -> str:
    """Return the HTML comment by which a draft in a blog's editor is found again."""
    return f"<!-- hex-site-hub draft {draft.key} -->"
