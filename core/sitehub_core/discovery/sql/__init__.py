"""Recognising the application in a database, or proposing a `query` for its tables."""
