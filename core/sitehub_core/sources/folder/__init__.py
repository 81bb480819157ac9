"""What the sites that are a folder of Markdown share."""
