"""Convert HTML to clean Markdown.

`html_parsing.py` parses the HTML and removes what is hidden. `html_simplifier.py` reduces the rest to the few elements
that Markdown has, and the html-to-markdown library writes those out.
"""

from sitehub_core.content.html_detection import escape_unfinished_tags
from sitehub_core.content.html_escaping import unmask
from sitehub_core.content.placeholders import PLACEHOLDER

# Inside these elements the library would otherwise write only an image's alt text.
_KEEP_IMAGES_IN = ("td", "th", "h1", "h2", "h3", "h4", "h5", "h6", "a", "strong", "em", "del")


def html_to_markdown(html: str, base_url: str = "", *, is_page: bool = False) -> str:
    """Convert HTML to Markdown, without its hidden elements, and resolve its links and images against `base_url`.

    `is_page` says that the HTML is as a web server sent it. HTML that is too complex to parse gives `PLACEHOLDER`.
    A long text is slow to convert, so call this function off the event loop.
    """
    # These are imported on first use, so that a process which converts no HTML does not load the libraries.
    from html_to_markdown import ConversionOptions, PreprocessingOptions, convert

    from sitehub_core.content.html_limits import PageTooComplexError
    from sitehub_core.content.html_parsing import parse_visible_body
    from sitehub_core.content.html_simplifier import simplify

    if not html.strip():
        return ""
    options = ConversionOptions(
        bullets="-",
        autolinks=False,
        compact_tables=True,
        extract_metadata=False,
        keep_inline_images_in=list(_KEEP_IMAGES_IN),
        preprocessing=PreprocessingOptions(enabled=False),
    )
    try:
        body = parse_visible_body(escape_unfinished_tags(html), is_page=is_page)
    except PageTooComplexError:
        return PLACEHOLDER
    simple_html = simplify(body, base_url)
    markdown = convert(simple_html, options).content or ""
    return unmask(markdown).strip()
