"""The reply of an outside server's tool, and the `SiteResponse` that is made from it."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from mcp.types import CallToolResult, EmbeddedResource, TextContent, TextResourceContents

from sitehub_core.model.wire import ReplyMeta
from sitehub_gateway.clients.outside.json_values import decode_json, embedded_json
from sitehub_gateway.clients.outside.redaction import Redactor
from sitehub_gateway.clients.site import SiteResponse

# Such as "not found", "no matching notes found" or "未找到".
_NOTHING_FOUND = re.compile(
    r"not found|no such|not exist|\bno (?:\w+ ){0,3}(?:found|results|match)|不存在|未找到|没有?找到|找不到",
    re.I,
)
_MAX_NOTHING_FOUND_CHARS = 400
"""The longest reply that can count as a "nothing found" message. A longer one is content that has such words."""
# Such as "?X-Amz-Signature=" or "&Expires=".
_SIGNED_LINK = re.compile(r"[?&](?:x-\w+-)?(?:signature|expires)=", re.I)
_MAX_NOTICES = 8
_MAX_DATE_CHARS = 40


@dataclass(frozen=True, slots=True)
class OutsideReply:
    """The text blocks and the structured content with which an outside server answered a tool call."""

    texts: list[str]
    structured: Any = None
    failed: bool = False
    fault: Any = None
    """The kind of failure: "request", "not_found" or "unavailable". Only a hex-site-hub server sends this."""

    @classmethod
    def from_result(cls, result: CallToolResult) -> Self:
        """Make a reply from the SDK's result. Content that is not text, such as an image, is dropped."""
        texts = []
        for block in result.content:
            part = block.resource if isinstance(block, EmbeddedResource) else block
            if isinstance(part, TextContent | TextResourceContents):
                texts.append(part.text)
        return cls(texts, result.structured_content, bool(result.is_error), ReplyMeta.of(result.meta).fault)

    @property
    def text(self) -> str:
        return "\n".join(self.texts)

    @property
    def says_nothing_found(self) -> bool:
        """Whether the text is a short message such as "no results found". Even servers that use JSON often send one."""
        return len(self.text) <= _MAX_NOTHING_FOUND_CHARS and bool(_NOTHING_FOUND.search(self.text))

    def json_candidates(self) -> list[Any]:
        """Return every JSON value that can be parsed from the reply, starting with its structured content.

        There may be several, because a server often sends its data twice: as text, and as structured content that is
        wrapped in `{"result": …}`.
        """
        candidates: list[Any] = []
        if self.structured is not None:
            candidates.append(self.structured)
        if is_result_wrapper(self.structured):
            candidates.append(decode_json(self.structured["result"]))

        decoded = [decode_json(text) for text in self.texts]
        blocks = [value for value in decoded if isinstance(value, dict | list)]
        if len(blocks) > 1:  # Python servers send a list as one block for each member.
            candidates.append(blocks)
        return candidates + blocks

    def json_candidates_with_embedded(self) -> list[Any]:
        """Return `json_candidates()`, followed by any JSON that stands inside the reply's prose.

        Such JSON may be only an example in a document, so use this only to look for a field by its name.
        """
        candidates = self.json_candidates()
        strings = [value for value in candidates if isinstance(value, str)]
        for text in dict.fromkeys(self.texts + strings):
            candidates += embedded_json(text)
        return candidates


def is_result_wrapper(value: Any) -> bool:
    """Return whether a value is `{"result": …}`, in which servers wrap structured content that is not an object."""
    return isinstance(value, dict) and list(value) == ["result"]


def notices_in(body: Any, redactor: Redactor) -> list[dict[str, Any]]:
    """Return the `errors` list in a reply from another hub, with secrets masked. Other replies give an empty list.

    A hub reports a failed site, or a loop between hubs, in that list, and does not fail the whole call.
    """
    if not isinstance(body, dict) or not isinstance(body.get("errors"), list):
        return []
    notices = []
    for entry in body["errors"][:_MAX_NOTICES]:
        is_notice = isinstance(entry, dict) and {"site", "error"} <= entry.keys()
        if not is_notice:
            continue
        notice: dict[str, Any] = {"site": "", "error": redactor.quote(f"{entry['site']}: {entry['error']}")}
        if entry.get("stale"):
            notice["stale"] = True
            notice["as_of"] = redactor.quote(str(entry.get("as_of")), _MAX_DATE_CHARS)
        notices.append(notice)
    return notices


def site_response(
    results: list[dict[str, Any]], summary: dict[str, Any], notices: Sequence[dict[str, Any]]
) -> SiteResponse:
    """Return an outside server's results as a `SiteResponse`.

    If a result has a signed URL, the response is marked as already expired, so that it is not cached. The server does
    not say how long such a URL works.
    """
    has_signed_link = any(_has_signed_link(result) for result in results)
    expires_at = time.time() if has_signed_link else None
    meta = ReplyMeta(expires_at=expires_at)
    return SiteResponse(results=results, summary=summary, errors=list(notices), meta=meta)


def _has_signed_link(result: dict[str, Any]) -> bool:
    links = [str(value) for key, value in result.items() if key.endswith("url")]
    return any(_SIGNED_LINK.search(link) for link in links)
