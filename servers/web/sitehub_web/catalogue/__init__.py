"""Deciding which of a site's stored pages are items, by comparing each page with the others."""
