"""How to reach an outside server, and how its two tools map to ours."""

import os
import shutil
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, SecretStr, ValidationInfo, field_validator, model_validator

from sitehub_core.model.settings import SiteSettings, Table
from sitehub_gateway.config.model import HeaderValue, WebAddress

_Variable = Annotated[
    SecretStr, BeforeValidator(lambda value: str(value).lower() if isinstance(value, int | float) else value)
]


class FieldPaths(Table):
    """Dotted paths into one hit. A key that is left out is looked for under its own name."""

    id: str = Field(default="id", description="The id that the `get` tool takes.")
    title: str = Field(default="title", description="The title.")
    summary: str = Field(default="summary", description="Text to cut the summary from.")
    url: str = Field(default="url", description="The link to cite.")
    updated_at: str = Field(default="updated_at", description="The date; `since` and `sort` need it.")
    tags: str = Field(default="tags", description="A list, or text with commas; `tag` needs it.")


class ToolSettings(Table):
    """What the `search` and `get` tables share."""

    tool: str = Field(min_length=1, description="The tool's name.")
    arguments: dict[str, Any] = Field(default={}, repr=False, description="Fixed arguments for every call.")
    fields: FieldPaths = Field(
        default_factory=FieldPaths, description="Where the result's keys are in the reply."
    )


class SearchTool(ToolSettings):
    """The `search` table: which tool searches, and how to read its hits."""

    keyword: str = Field(default="query", min_length=1, description="The argument that takes the keyword.")
    limit: str = Field(default="", description="The argument that takes the number of hits, if there is one.")
    items: str = Field(default="", description="The path to the list of hits, unless the reply is the list.")
    sample: str = Field(default="", description="A keyword that finds something, for `doctor` to try.")


class GetTool(ToolSettings):
    """The `get` table: which tool reads an item, and where its text is."""

    item_id: str = Field(default="id", min_length=1, description="The argument that takes the id.")
    content: str = Field(default="", description="The path to the text, unless the reply is the text.")
    offset: str = Field(
        default="offset", description="If it reads in pages: the argument for where to start."
    )
    next_offset: str = Field(default="next_offset", description="The path to the next page's `offset`.")


class OutsideSettings(SiteSettings):
    """Any MCP server with a tool that searches."""

    in_search_all: bool = Field(
        default=False, description="Off, an outside server sees only the queries that are sent to it by name."
    )
    type: str = Field(default="", max_length=40, description="The `type` of its results. Default: item.")
    command: tuple[str, ...] = Field(default=(), repr=False, description="The program and its arguments.")
    env: dict[str, _Variable] = Field(default={}, description="Environment variables for the command.")
    url: WebAddress | None = Field(default=None, description="The server's `/mcp` (or `/sse`) address.")
    token: HeaderValue = Field(default=SecretStr(""), description="Sent to the url as a bearer token.")
    headers: dict[str, HeaderValue] = Field(default={}, description="Further HTTP headers for every request.")
    hub: bool = Field(default=False, description="It is another hex-site-hub gateway, and needs no mapping.")
    search: SearchTool | None = Field(default=None, description="The tool that searches.")
    get: GetTool | None = Field(default=None, description="The tool that reads one item.")

    @field_validator("command", mode="before")
    @classmethod
    def _as_list(cls, command: object) -> object:
        if isinstance(command, str):
            raise ValueError('must be a list, such as ["some-server", "--stdio"]')
        return command

    @field_validator("command")
    @classmethod
    def _located(cls, command: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
        if not command or not command[0]:
            raise ValueError("must begin with the program to run")
        # Links are not followed: a virtual environment's python works only under its own name.
        beside = Path((info.context or {}).get("base_dir") or Path.cwd()) / os.path.expanduser(command[0])
        is_path = os.path.basename(command[0]) != command[0]
        if is_path or (os.path.isfile(beside) and not shutil.which(command[0])):
            return (str(beside), *command[1:])
        return command

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("needs either command or url; set exactly one")
        if self.command and (self.token or self.headers):
            raise ValueError("token and headers go with url; give a command its secrets in env")
        if self.url and self.env:
            raise ValueError("env goes with command; give a url its secrets in token or headers")
        if self.hub and (self.search or self.get):
            raise ValueError("hub = true needs no search or get; remove them, or remove hub")
        if not self.hub and not self.search:
            raise ValueError(
                'search is required, such as { tool = "find", keyword = "q" }; for another gateway, set hub = true'
            )
        return self
