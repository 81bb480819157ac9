"""MRR@10 when the passages and the queries are in different scripts: traditional and simplified Chinese.

    python -m benchmarks.scripts PATH

PATH is a corpus, as for `python -m benchmarks`. OpenCC converts either the passages or the queries. `s2t`, `s2tw` and
`s2hk` change only characters, and should cost nothing. `s2twp` also changes words, such as 内存 to 記憶體.

Few queries have a word that converts only as a whole, such as 回复 to 回覆, so all of those also get rows of their own.
"""

import argparse
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import anyio

from benchmarks.measuring import build_indexes, gateway
from benchmarks.relevance import RelevanceSet, blog_of, reciprocal_rank
from sitehub_core.model.limits import MAX_KEYWORD_CHARS
from sitehub_core.text.folding import opencc_converter
from tests.support.hub import Caller, write_config

_SETS = ("cmrc2018", "tech-answers")
_UNCONVERTED = "unconverted"
_CONVERSIONS = ("s2t", "s2tw", "s2hk", "s2twp")
_DEFAULT_QUERIES = 300

Queries = list[tuple[str, set[str]]]


def _convert(text: str, conversion: str) -> str:
    if conversion == _UNCONVERTED:
        return text
    return str(opencc_converter(conversion).convert(text))


def _converts_only_by_word(text: str) -> bool:
    """Return whether a text's traditional form fails to convert back when it is taken one character at a time."""
    for conversion in ("s2t", "s2hk"):
        characters = [_convert(character, "t2s") for character in _convert(text, conversion)]
        if "".join(characters) != _convert(text, "t2s"):
            return True
    return False


def _write_sites(dataset: RelevanceSet, folder: Path) -> Path:
    """Write a blog of the passages for each conversion, named after it. Return the gateway's configuration."""
    sites = {}
    for conversion in (_UNCONVERTED, *_CONVERSIONS):
        documents = []
        for document in dataset.documents:
            title = _convert(document["title"], conversion)
            text = _convert(document["text"], conversion)
            documents.append({"id": document["id"], "title": title, "text": text})
        sites[conversion] = blog_of(documents, folder / f"{conversion}.db")
    return write_config(folder, sites)


async def _mrr(hub: Caller, queries: Queries, *, passages_as: str, queries_as: str) -> float:
    ranks = []
    for text, relevant in queries:
        keyword = _convert(text, queries_as)[:MAX_KEYWORD_CHARS]
        found = await hub.ids(passages_as, keyword, limit=10)
        ranks.append(reciprocal_rank(found, relevant))
    return fmean(ranks)


async def _print_rows(label: str, config: Path, queries: Queries) -> None:
    async with gateway(config) as hub:
        unconverted = await _mrr(hub, queries, passages_as=_UNCONVERTED, queries_as=_UNCONVERTED)
        of_passages = [unconverted]
        of_queries = [unconverted]
        for conversion in _CONVERSIONS:
            of_passages.append(await _mrr(hub, queries, passages_as=conversion, queries_as=_UNCONVERTED))
            of_queries.append(await _mrr(hub, queries, passages_as=_UNCONVERTED, queries_as=conversion))
    for converted, figures in (("Passages", of_passages), ("Queries", of_queries)):
        cells = " | ".join(f"{mrr:.4f}" for mrr in figures)
        print(f"| {label}, {len(queries)} queries | {converted} | {cells} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("path", type=Path, help="the corpus's folder")
    parser.add_argument("--queries", type=int, default=_DEFAULT_QUERIES, help="how many of each set to ask")
    arguments = parser.parse_args()

    columns = ("Set", "Converted", "Neither", *_CONVERSIONS)
    print("|", " | ".join(columns), "|")
    print("|---" * len(columns) + "|")
    for name in _SETS:
        dataset = RelevanceSet.read(arguments.path / "relevance" / name)
        step = max(len(dataset.queries) // arguments.queries, 1)
        sample = dataset.queries[::step][: arguments.queries]
        by_word = [(text, relevant) for text, relevant in dataset.queries if _converts_only_by_word(text)]
        with TemporaryDirectory() as folder:
            config = _write_sites(dataset, Path(folder))
            build_indexes(config)
            anyio.run(_print_rows, f"`{name}`", config, sample)
            anyio.run(_print_rows, f"`{name}`, by word", config, by_word)


if __name__ == "__main__":
    main()
