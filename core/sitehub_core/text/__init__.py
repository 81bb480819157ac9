"""Helpers for text as people write and save it: encodings, dates, URLs, and the folding and tokens of search."""
