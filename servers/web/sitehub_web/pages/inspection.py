"""Choosing how a page is inspected: as HTML, or as a docsify site's Markdown."""

from sitehub_web.addresses import Scope
from sitehub_web.pages import docsify
from sitehub_web.pages.page_info import PageInfo, inspect_html
from sitehub_web.pages.store import PageStore


def inspect_page(text: str, address: str, scope: Scope, store: PageStore) -> PageInfo:
    """Return the state, the links and the text hashes of the HTML or Markdown page at an address. This blocks."""
    if docsify.is_markdown(address):
        return docsify.inspect_markdown(text, address, scope, docsify.load_config(store))
    return inspect_html(text, address, scope)
