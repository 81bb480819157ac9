"""Turning HTML into clean Markdown: lexbor parses it, it is reduced to plain shapes, and a library writes those."""

from sitehub_core.content.html_detection import parseable
from sitehub_core.content.html_escaping import unmasked

_MAY_HOLD_IMAGES = ("td", "th", "h1", "h2", "h3", "h4", "h5", "h6", "a", "strong", "em", "del")


def html_to_markdown(html: str, base_url: str = "") -> str:
    """Links and images are resolved against `base_url`. Slow for a long body: call it off the event loop."""
    from html_to_markdown import ConversionOptions, PreprocessingOptions, convert

    from sitehub_core.content.html_shapes import simplified
    from sitehub_core.content.html_tidying import visible_body

    if not html.strip():
        return ""
    options = ConversionOptions(
        bullets="-",
        autolinks=False,
        compact_tables=True,
        extract_metadata=False,
        keep_inline_images_in=list(_MAY_HOLD_IMAGES),
        preprocessing=PreprocessingOptions(enabled=False),
    )
    simple = simplified(visible_body(parseable(html)), base_url)
    return unmasked(convert(simple, options).content or "").strip()
