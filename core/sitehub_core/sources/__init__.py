"""What several kinds of site share: databases, folders of Markdown and object storage."""
