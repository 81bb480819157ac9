"""The MCP tool `create_weekly_draft`, which is the only tool in the project that writes anything."""

from collections.abc import Awaitable, Callable
from contextlib import aclosing
from typing import Any

import anyio
from mcp.types import ToolAnnotations

from sitehub_core.model.arguments import Arguments
from sitehub_core.model.errors import SourceError
from sitehub_core.model.replies import Reply, dumps
from sitehub_core.model.tool_schemas import JsonSchema, text_property
from sitehub_core.model.wire import CallMeta
from sitehub_core.serving.tools import TextTool
from sitehub_weekly.drafts.draft import MAX_COMMENT_CHARS, MAX_INTRO_CHARS, MAX_ITEMS, MAX_TITLE_CHARS, Draft
from sitehub_weekly.drafts.github import RETRY_ADVICE, GitHub
from sitehub_weekly.drafts.numbering import Numbering
from sitehub_weekly.drafts.submit import Submission, draft_path
from sitehub_weekly.settings import DraftSettings

_DESCRIPTION = (
    "Draft the newsletter's next issue as a draft pull request, which a person reviews and publishes. "
    "Returns its link. All text is plain, not Markdown. Repeating a call makes no second pull request."
)
_ITEM_SCHEMA: JsonSchema = {
    "type": "object",
    "properties": {
        "title": text_property(f"Up to {MAX_TITLE_CHARS} characters"),
        "link": text_property("An http or https address"),
        "comment": text_property(f"Why it is worth reading, up to {MAX_COMMENT_CHARS} characters"),
    },
    "required": ["title", "link", "comment"],
}
_PROPERTIES: JsonSchema = {
    "title": text_property(f"The issue's theme, up to {MAX_TITLE_CHARS} characters. Its number is added"),
    "intro": text_property(f"The opening paragraphs, up to {MAX_INTRO_CHARS} characters"),
    "items": {"type": "array", "description": f"1-{MAX_ITEMS} recommendations", "items": _ITEM_SCHEMA},
    "preview": {"type": "boolean", "description": "Return the Markdown and write nothing", "default": False},
}
_REQUIRED = ("title", "intro", "items")
_ANNOTATIONS = ToolAnnotations(
    read_only_hint=False, destructive_hint=False, idempotent_hint=True, open_world_hint=True
)
# Under the minute after which most clients give up.
_DEADLINE_S = 50


def make_draft_tool(read_numbering: Callable[[], Awaitable[Numbering]], settings: DraftSettings) -> TextTool:
    """Return the `create_weekly_draft` tool. It calls `read_numbering` each time, to learn the latest issue."""
    drafter = _Drafter(read_numbering, settings)
    return TextTool.of(
        "create_weekly_draft", _DESCRIPTION, _PROPERTIES, _REQUIRED, drafter.create, annotations=_ANNOTATIONS
    )


class _Drafter:
    """Handles the calls of `create_weekly_draft`, and submits one draft at a time."""

    def __init__(self, read_numbering: Callable[[], Awaitable[Numbering]], settings: DraftSettings) -> None:
        self._read_numbering = read_numbering
        self._settings = settings
        self._submission_lock = anyio.Lock()

    async def create(self, arguments: Arguments, _: CallMeta) -> Reply:
        """Validate a call's draft, and then preview it or submit it to GitHub."""
        is_preview = arguments.flag("preview")
        draft = Draft.from_arguments(
            arguments.text("title", MAX_TITLE_CHARS),
            arguments.text("intro", MAX_INTRO_CHARS),
            arguments.raw("items"),
        )
        with anyio.move_on_after(_DEADLINE_S):
            numbering = await self._read_numbering()
            if is_preview:
                return Reply(dumps(self._preview(draft, numbering)))
            return Reply(dumps(await self._submit(draft, numbering)))
        raise SourceError(f"the draft was not finished within {_DEADLINE_S} s; {RETRY_ADVICE}")

    def _preview(self, draft: Draft, numbering: Numbering) -> dict[str, Any]:
        number = numbering.next_number()
        return {
            "preview": True,
            "issue": number,
            "path": draft_path(self._settings.folder, number),
            "markdown": draft.to_markdown(number, numbering.title_prefix(number)),
        }

    async def _submit(self, draft: Draft, numbering: Numbering) -> dict[str, Any]:
        async with aclosing(GitHub(self._settings)) as github, self._submission_lock:
            return await Submission(github, self._settings.folder, draft, numbering).run()
