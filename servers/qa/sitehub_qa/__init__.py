"""The `qa` kind of site, which serves a forum's questions and answers from MySQL, PostgreSQL or SQLite."""

from sitehub_qa.source import QaSettings, QaSource

__all__ = ["QaSettings", "QaSource"]
