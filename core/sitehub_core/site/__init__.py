"""One site at work, and its tools."""
