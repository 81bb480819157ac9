"""Helpers for text as people write and save it: encodings, dates, URLs, and normalising and tokenising for search."""
