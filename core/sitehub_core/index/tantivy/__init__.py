"""A site's search index, built on tantivy. No other package uses tantivy, except for the stemmer in `text`."""
