"""The types that every layer of the hub shares: items, sources, requests, replies, errors, settings and deadlines."""
