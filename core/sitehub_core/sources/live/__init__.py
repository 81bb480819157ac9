"""Searching a site that has no index: each search asks the source for a limited number of candidate items."""

from sitehub_core.sources.live.retriever import LiveRetriever

__all__ = ["LiveRetriever"]
