"""The code that several kinds of site share to read databases, folders of Markdown, object storage and HTTP."""
