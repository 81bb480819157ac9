"""`create_weekly_draft`, the one tool that writes."""

from collections.abc import Awaitable, Callable
from contextlib import aclosing
from typing import Any

import anyio
from mcp.types import ToolAnnotations

from sitehub_core.model.errors import SourceError
from sitehub_core.model.replies import Reply, dumps
from sitehub_core.model.requests import Arguments, Schema, text_property
from sitehub_core.model.wire import CallMeta
from sitehub_core.serving.tools import TextTool
from sitehub_weekly.drafts.draft import MAX_COMMENT_CHARS, MAX_INTRO_CHARS, MAX_ITEMS, MAX_TITLE_CHARS, Draft
from sitehub_weekly.drafts.github import RETRY, GitHub
from sitehub_weekly.drafts.numbering import Series
from sitehub_weekly.drafts.submit import Submission, draft_path
from sitehub_weekly.settings import DraftSettings

_DESCRIPTION = (
    "Draft the newsletter's next issue as a draft pull request, which a person reviews and publishes. "
    "Returns its link. All text is plain, not Markdown. Repeating a call makes no second pull request."
)
_ITEM: Schema = {
    "type": "object",
    "properties": {
        "title": text_property(f"Up to {MAX_TITLE_CHARS} characters"),
        "link": text_property("An http or https address"),
        "comment": text_property(f"Why it is worth reading, up to {MAX_COMMENT_CHARS} characters"),
    },
    "required": ["title", "link", "comment"],
}
_PROPERTIES: Schema = {
    "title": text_property(f"The issue's theme, up to {MAX_TITLE_CHARS} characters. Its number is added"),
    "intro": text_property(f"The opening paragraphs, up to {MAX_INTRO_CHARS} characters"),
    "items": {"type": "array", "description": f"1-{MAX_ITEMS} recommendations", "items": _ITEM},
    "preview": {"type": "boolean", "description": "Return the Markdown and write nothing", "default": False},
}
_ANNOTATIONS = ToolAnnotations(
    read_only_hint=False, destructive_hint=False, idempotent_hint=True, open_world_hint=True
)
# Under the minute after which most clients give up.
_DEADLINE_S = 50


def draft_tool(read_series: Callable[[], Awaitable[Series]], settings: DraftSettings) -> TextTool:
    handler = _Drafter(read_series, settings).create
    required = ("title", "intro", "items")
    return TextTool.of(
        "create_weekly_draft", _DESCRIPTION, _PROPERTIES, required, handler, annotations=_ANNOTATIONS
    )


class _Drafter:
    def __init__(self, read_series: Callable[[], Awaitable[Series]], settings: DraftSettings) -> None:
        self._read_series = read_series
        self._settings = settings
        self._one_at_a_time = anyio.Lock()

    async def create(self, arguments: Arguments, _: CallMeta) -> Reply:
        preview = arguments.flag("preview")
        draft = Draft.of(
            arguments.text("title", MAX_TITLE_CHARS),
            arguments.text("intro", MAX_INTRO_CHARS),
            arguments.raw("items"),
        )
        with anyio.move_on_after(_DEADLINE_S):
            series = await self._read_series()
            return Reply(
                dumps(self._preview(draft, series) if preview else await self._submit(draft, series))
            )
        raise SourceError(f"the draft was not finished within {_DEADLINE_S} s; {RETRY}")

    def _preview(self, draft: Draft, series: Series) -> dict[str, Any]:
        number = series.next_number()
        markdown = draft.markdown(number, series.title_prefix(number))
        return {
            "preview": True,
            "issue": number,
            "path": draft_path(self._settings.folder, number),
            "markdown": markdown,
        }

    async def _submit(self, draft: Draft, series: Series) -> dict[str, Any]:
        github = await anyio.to_thread.run_sync(GitHub, self._settings)  # It reads certificates from disk.
        async with aclosing(github), self._one_at_a_time:
            return await Submission(github, self._settings.folder, draft, series).run()
