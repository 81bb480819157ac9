"""The MCP tools that create drafts. They are the only tools in the project that write anything."""

from collections.abc import Sequence
from typing import NamedTuple

from mcp.types import ToolAnnotations

from sitehub_core.drafts import arguments as limits
from sitehub_core.drafts.drafter import Drafter
from sitehub_core.model.arguments import Arguments
from sitehub_core.model.errors import RequestError
from sitehub_core.model.replies import Reply, dumps
from sitehub_core.model.source import DraftKind
from sitehub_core.model.tool_schemas import JsonSchema, text_property
from sitehub_core.model.wire import CallMeta
from sitehub_core.serving.tools import TextTool


class _Definition(NamedTuple):
    """One drafting tool's name, description and arguments, apart from `site` and `preview`."""

    name: str
    description: str
    properties: JsonSchema
    required: tuple[str, ...]


_COMMON_DESCRIPTION = (
    " It never publishes or overwrites: other text makes another draft, and the same arguments make no second one, "
    "so use preview until the text is final. unknown_links lists addresses on the owner's hosts at which no item is."
)
_CONTENT = (
    f"Markdown, up to {limits.MAX_CONTENT_CHARS} characters. "
    "Outside code, HTML and template tags show as text. Link to the owner's items by their url"
)
_ITEM_SCHEMA: JsonSchema = {
    "type": "object",
    "properties": {
        "title": text_property(f"Up to {limits.MAX_TITLE_CHARS} characters"),
        "link": text_property("An http or https address"),
        "comment": text_property(f"Why it is worth reading, up to {limits.MAX_COMMENT_CHARS} characters"),
        "section": text_property(
            "The heading to put it under. A preview lists the last issue's, as last_sections"
        ),
    },
    "required": ["title", "link", "comment"],
}
_DEFINITIONS: dict[DraftKind, _Definition] = {
    "post": _Definition(
        "create_post_draft",
        "Draft a post or a page for the owner to review. Returns the draft's path or url.",
        {
            "title": text_property(f"Plain text, up to {limits.MAX_TITLE_CHARS} characters"),
            "content": text_property(f"The text without its title or front matter. {_CONTENT}"),
            "summary": text_property(f"A sentence or two, up to {limits.MAX_SUMMARY_CHARS} characters"),
            "tags": text_property(
                f"Up to {limits.MAX_TAGS}, separated by commas. Prefer those that the site has"
            ),
        },
        ("title", "content"),
    ),
    "answer": _Definition(
        "create_answer_draft",
        "Draft an answer to a forum's question, for the owner to review and paste. Nothing is sent to the forum.",
        {
            "question_id": text_property("The id or url of the question, from a search"),
            "content": text_property(f"The answer alone. {_CONTENT}"),
        },
        ("question_id", "content"),
    ),
    "issue": _Definition(
        "create_weekly_draft",
        "Draft the newsletter's next issue for the owner to review, numbered and laid out like the last one. "
        "All text is plain, not Markdown. repeats lists links that earlier issues had, or that this one has twice.",
        {
            "title": text_property(
                f"The issue's theme, up to {limits.MAX_TITLE_CHARS} characters. Its name and number are added"
            ),
            "intro": text_property(f"The opening paragraphs, up to {limits.MAX_INTRO_CHARS} characters"),
            "items": {
                "type": "array",
                "description": f"1-{limits.MAX_ITEMS} recommendations",
                "items": _ITEM_SCHEMA,
            },
        },
        ("title", "intro", "items"),
    ),
}
_PREVIEW: JsonSchema = {
    "type": "boolean",
    "description": "Return the text and write nothing",
    "default": False,
}
_ANNOTATIONS = ToolAnnotations(
    read_only_hint=False, destructive_hint=False, idempotent_hint=True, open_world_hint=True
)


def build_draft_tools(drafters: Sequence[Drafter], *, takes_site: bool) -> list[TextTool]:
    """Build a tool for each kind of draft that some site takes. On a site's own server, it takes no `site`."""
    tools = []
    for kind, definition in _DEFINITIONS.items():
        of_kind = [drafter for drafter in drafters if drafter.site.kind == kind]
        if of_kind:
            tools.append(_build_tool(definition, of_kind, takes_site=takes_site))
    return tools


def _build_tool(definition: _Definition, drafters: Sequence[Drafter], *, takes_site: bool) -> TextTool:
    async def create(arguments: Arguments, _: CallMeta) -> Reply:
        drafter = _choose_drafter(arguments.option("site"), drafters, definition.name)
        return Reply(dumps(await drafter.create(arguments)))

    properties = {**definition.properties, "preview": _PREVIEW}
    required = list(definition.required)
    if takes_site:
        names = ", ".join(f"{drafter.site.code} {drafter.site.name}" for drafter in drafters)
        codes = [drafter.site.code for drafter in drafters]
        properties = {"site": {**text_property(names), "enum": codes}, **properties}
        if drafters[0].site.kind != "issue":
            required.insert(0, "site")
    description = definition.description + _COMMON_DESCRIPTION
    return TextTool(definition.name, description, properties, required, create, annotations=_ANNOTATIONS)


def _choose_drafter(name: str, drafters: Sequence[Drafter], tool_name: str) -> Drafter:
    """Return the drafter of the site with a code or a name. If there is only one, it need not be named."""
    if not name and len(drafters) == 1:
        return drafters[0]
    by_code = [drafter for drafter in drafters if drafter.site.code.lower() == name.lower()]
    by_name = [drafter for drafter in drafters if drafter.site.name == name]
    for matches in (by_code, by_name):
        if len(matches) == 1:
            return matches[0]
    problem = f"{tool_name} is not for the site {name[:40]!r}" if name else "site is required"
    raise RequestError(f"{problem}; its sites are {', '.join(drafter.site.code for drafter in drafters)}")
