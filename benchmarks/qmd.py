"""qmd's keyword (BM25) search over the six sites' texts, where it is installed.

qmd downloads a model the first time that it embeds, expands a query or reranks. Nothing here asks for any of these.
"""

import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from mcp import Client, StdioServerParameters
from mcp.client.stdio import get_default_environment

from benchmarks.asks import documents

PROGRAM = shutil.which("qmd")

_MAX_RESULTS = 18
"""The most that the hub's `search_all` gives by default: three from each of six sites."""

_INDEX_OPTION = ("--index", "benchmark")
"""Without a named index, qmd would use a `.qmd` folder in any parent of its working directory."""


class Qmd:
    """One qmd index, whose texts, config and cache are all inside `folder`."""

    def __init__(self, source: Path, folder: Path) -> None:
        """Write each item of the corpus as a Markdown file."""
        self._folder = folder.resolve()
        self._texts = self._folder / "texts"
        self._home = self._folder / "home"
        _make_empty(self._texts)
        # qmd searches paths too, so the files have numbers for names. It takes the first heading as the title.
        for number, document in enumerate(documents(source)):
            markdown = f"# {document['title']}\n\n{document['text']}\n"
            (self._texts / f"{number}.md").write_text(markdown, encoding="utf-8")

    def build(self) -> None:
        """Build the keyword index from nothing, in a child process that has ended on return."""
        _make_empty(self._home)
        process = subprocess.run(
            [str(PROGRAM), *_INDEX_OPTION, "collection", "add", str(self._texts), "--name", "sites"],
            cwd=self._folder,
            env=self._environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
        )
        if process.returncode:
            raise RuntimeError(f"qmd could not index {self._texts}: {process.stderr}")

    @property
    def server(self) -> StdioServerParameters:
        """The parameters that start qmd's own MCP server on stdio. It runs as a launcher and its child."""
        return StdioServerParameters(
            command=str(PROGRAM),
            args=[*_INDEX_OPTION, "mcp"],
            env=self._environment(),
            cwd=self._folder,
        )

    async def search(self, client: Client, keyword: str, also: Sequence[str] = ()) -> int:
        """Search for all the wordings in one call, and return the number of results."""
        searches = [{"type": "lex", "query": wording} for wording in (keyword, *also)]
        # An empty list turns off the filter by collection, which would only slow qmd down: there is one collection.
        arguments = {"searches": searches, "collections": [], "limit": _MAX_RESULTS, "rerank": False}
        reply = await client.call_tool("query", arguments)
        if reply.is_error:
            raise RuntimeError(f"qmd's query({arguments}) gave {reply.content}")
        return len(reply.structured_content["results"])

    def _environment(self) -> dict[str, str]:
        """Return the variables that keep qmd's files inside the folder and its models off."""
        missing_model = str(self._home / "no-model.gguf")
        return {
            **get_default_environment(),
            "HOME": str(self._home),
            "XDG_CONFIG_HOME": str(self._home / "config"),
            "XDG_CACHE_HOME": str(self._home / "cache"),
            # With `CI` set, qmd refuses to expand a query or rerank.
            "CI": "true",
            # A local path takes the place of each default model's download address.
            "QMD_EMBED_MODEL": missing_model,
            "QMD_GENERATE_MODEL": missing_model,
            "QMD_RERANK_MODEL": missing_model,
        }


def _make_empty(folder: Path) -> None:
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True)
