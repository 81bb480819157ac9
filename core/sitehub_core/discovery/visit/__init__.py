"""`doctor --visit`: opens a site's links as an anonymous visitor, and compares the pages with what is served."""
