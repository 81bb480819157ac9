"""The settings of a third-party MCP server (`kind = "mcp"`): how to reach it, and which tools search and read."""

import os
import shutil
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, SecretStr, ValidationInfo, field_validator, model_validator

from sitehub_core.model.settings import SiteSettings, Table
from sitehub_gateway.config.model import HeaderValue, WebAddress


def _scalar_to_text(value: object) -> object:
    """Convert a TOML number or boolean to the text of an environment variable: `true` becomes "true"."""
    if isinstance(value, int | float):
        return str(value).lower()
    return value


_EnvironmentValue = Annotated[SecretStr, BeforeValidator(_scalar_to_text)]


class FieldPaths(Table):
    """The `fields` table, which says where an outside server's JSON has the id, the title and so on.

    Each value is a dotted path, such as `title = "meta.name"`. A field that is left out is looked up by its own name.
    """

    id: str = Field(default="id", description="The id that the `get` tool takes.")
    title: str = Field(default="title", description="The title.")
    summary: str = Field(default="summary", description="Text to cut the summary from.")
    url: str = Field(default="url", description="The link to cite.")
    updated_at: str = Field(default="updated_at", description="The date; `since` and `sort` need it.")
    tags: str = Field(default="tags", description="A list, or text with commas; `tag` needs it.")


class ToolSettings(Table):
    """The settings that an outside server's `search` and `get` tables have in common."""

    tool: str = Field(min_length=1, description="The tool's name.")
    arguments: dict[str, Any] = Field(default={}, repr=False, description="Fixed arguments for every call.")
    fields: FieldPaths = Field(
        default_factory=FieldPaths, description="Where the result's keys are in the reply."
    )


class SearchTool(ToolSettings):
    """The `search` table: which of an outside server's tools searches, and how to read the hits."""

    keyword: str = Field(default="query", min_length=1, description="The argument that takes the keyword.")
    limit: str = Field(default="", description="The argument that takes the number of hits, if there is one.")
    items: str = Field(default="", description="The path to the list of hits, unless the reply is the list.")
    sample: str = Field(default="", description="A keyword that finds something, for `doctor` to try.")


class GetTool(ToolSettings):
    """The `get` table: which of an outside server's tools reads an item, and where the reply has the text."""

    item_id: str = Field(default="id", min_length=1, description="The argument that takes the id.")
    content: str = Field(default="", description="The path to the text, unless the reply is the text.")
    offset: str = Field(
        default="offset", description="If it reads in pages: the argument for where to start."
    )
    next_offset: str = Field(default="next_offset", description="The path to the next page's `offset`.")


class OutsideSettings(SiteSettings):
    """The settings of an outside server: any MCP server that has a search tool, reached by a command or a URL."""

    in_search_all: bool = Field(
        default=False, description="Off, an outside server sees only the queries that are sent to it by name."
    )
    type: str = Field(default="", max_length=40, description="The `type` of its results. Default: item.")
    command: tuple[str, ...] = Field(default=(), repr=False, description="The program and its arguments.")
    env: dict[str, _EnvironmentValue] = Field(
        default={}, description="Environment variables for the command."
    )
    url: WebAddress | None = Field(default=None, description="The server's `/mcp` (or `/sse`) address.")
    token: HeaderValue = Field(default=SecretStr(""), description="Sent to the url as a bearer token.")
    headers: dict[str, HeaderValue] = Field(default={}, description="Further HTTP headers for every request.")
    hub: bool = Field(default=False, description="It is another hex-site-hub gateway, and needs no mapping.")
    search: SearchTool | None = Field(default=None, description="The tool that searches.")
    get: GetTool | None = Field(default=None, description="The tool that reads one item.")

    @field_validator("command", mode="before")
    @classmethod
    def _refuse_command_as_text(cls, command: object) -> object:
        if isinstance(command, str):
            raise ValueError('must be a list, such as ["some-server", "--stdio"]')
        return command

    @field_validator("command")
    @classmethod
    def _resolve_program(cls, command: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
        """Make a command's program an absolute path, starting from the config file's folder.

        A bare name is left for PATH to find, unless PATH lacks it and the config file's folder has it.
        """
        if not command or not command[0]:
            raise ValueError("must begin with the program to run")
        program, *arguments = command
        context = info.context or {}
        base_dir = Path(context.get("base_dir") or Path.cwd())
        # Links are not followed: a virtual environment's python works only under its own name.
        local_program = base_dir / os.path.expanduser(program)
        is_path = os.path.basename(program) != program
        is_only_in_base_dir = os.path.isfile(local_program) and not shutil.which(program)
        if is_path or is_only_in_base_dir:
            return (str(local_program), *arguments)
        return command

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        """Check that the settings name one way to reach the server, and one way to search it."""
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
