"""The shapes that every layer shares: items, sources, requests, replies, errors, settings and deadlines."""
