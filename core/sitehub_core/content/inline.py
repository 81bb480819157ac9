"""Former names, until their importers are renamed."""

from sitehub_core.content.html_elements import is_hidden
from sitehub_core.content.links import absolute_link as absolute
from sitehub_core.content.links import is_relative
from sitehub_core.content.placeholders import EMBEDDED_IMAGE, PLACEHOLDER

__all__ = ["EMBEDDED_IMAGE", "PLACEHOLDER", "absolute", "is_hidden", "is_relative"]
