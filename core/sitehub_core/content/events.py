"""Former names, until their importers are renamed."""

from sitehub_core.content.markdown_events import CharOffsets, fence_for
from sitehub_core.content.markdown_events import blank_out_code as outside_code
from sitehub_core.content.markdown_events import mask_unclosed_scripts as with_mentions_masked
from sitehub_core.content.markdown_events import parse_events as events
from sitehub_core.content.markdown_events import too_complex_reason as excess

__all__ = ["CharOffsets", "events", "excess", "fence_for", "outside_code", "with_mentions_masked"]
