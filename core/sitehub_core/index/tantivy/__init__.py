"""The index engine. No other folder knows tantivy, but for the stemmer in text."""
