"""Fetching a live site as a good guest, and keeping the copies of its pages up to date."""
