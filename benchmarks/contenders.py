"""The programs whose speed is compared: any installation of the hub, and one SQL `LIKE` for each site."""

import json
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from mcp import Client, StdioServerParameters

from benchmarks.corpus import Corpus
from benchmarks.measuring import server_parameters
from tests.release.installation import Installation


class Contender(Protocol):
    """A program that searches a corpus through an MCP server on stdio."""

    @property
    def server(self) -> StdioServerParameters: ...

    def build(self) -> None:
        """Build the program's index from nothing."""

    async def search(self, client: Client, keyword: str, also: Sequence[str] = ()) -> int:
        """Search everything, and return the number of results."""


class IncompleteReplyError(RuntimeError):
    """A reply lacks a site or is stale, and so may be quick for the wrong reason."""


class InstalledHub:
    """One installation of the hub, with its default settings and indexes of its own."""

    def __init__(self, installation: Installation, corpus: Corpus, name: str) -> None:
        self._installation = installation
        self._data_dir = corpus.folder / f"indexes-{name}"
        self._config = corpus.write_config(f"{name}.toml", hub={"data_dir": str(self._data_dir)})

    @property
    def server(self) -> StdioServerParameters:
        return server_parameters(self._installation.command, "serve", "--config", self._config)

    def build(self) -> None:
        shutil.rmtree(self._data_dir, ignore_errors=True)
        command = [self._installation.command, "index", "--config", self._config]
        subprocess.run(command, check=True, capture_output=True)

    async def search(self, client: Client, keyword: str, also: Sequence[str] = ()) -> int:
        arguments = {"keyword": keyword}
        if also:
            arguments["also"] = "|".join(also)
        return await _search_all(client, arguments)


class Like:
    """What an owner would write without the hub: see `baseline.py`. It has no index, and takes one wording a call."""

    def __init__(self, corpus: Corpus) -> None:
        self._config: Path = corpus.config

    @property
    def server(self) -> StdioServerParameters:
        return server_parameters(sys.executable, "-m", "benchmarks.baseline", self._config)

    def build(self) -> None:
        pass

    async def search(self, client: Client, keyword: str, also: Sequence[str] = ()) -> int:
        found = 0
        for wording in (keyword, *also):
            found += await _search_all(client, {"keyword": wording})
        return found


async def _search_all(client: Client, arguments: dict[str, str]) -> int:
    result = await client.call_tool("search_all", arguments)
    [block] = result.content
    if result.is_error:
        raise RuntimeError(f"search_all({arguments}) failed: {block.text}")
    reply = json.loads(block.text)
    if "errors" in reply:
        raise IncompleteReplyError(f"search_all({arguments}) gave {reply['errors']}")
    return len(reply["results"])
