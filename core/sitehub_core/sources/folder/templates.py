"""Filling in the Vue templates with which a page shows its front matter, such as `{{ $frontmatter.title }}`."""

import re
from collections.abc import Iterator

from sitehub_core.content.edits import Edit
from sitehub_core.sources.folder.fields import field_name
from sitehub_core.sources.folder.front_matter import FrontMatter

_MAX_VALUE_CHARS = 1000
# One step into a value: `.name`, `?.name`, `["app-name"]` or `[0]`.
_ACCESSOR = r"""(?:\??\.\w++|(?:\?\.)?\[(?:\d++|"[\w -]++"|'[\w -]++')\])"""
_TEMPLATE = re.compile(r"\{\{\s*+\$(?:page\.)?frontmatter(?P<accessors>" + _ACCESSOR + r"++)\s*+\}\}")
_KEY_IN_ACCESSOR = re.compile(r"[\w -]+")


def has_templates(text: str) -> bool:
    """Return whether a text holds a template such as `{{ $frontmatter.title }}`."""
    return bool(_TEMPLATE.search(text))


def fill_templates(text: str, front: FrontMatter) -> str:
    """Replace each template such as `{{ $frontmatter.title }}` in a text with the value of that field."""
    return _TEMPLATE.sub(lambda template: _template_value(template, front), text)


def template_edits(markdown: str, front: FrontMatter) -> Iterator[Edit]:
    """Yield an `Edit` for each template such as `{{ $frontmatter.title }}`, to replace it with the field's value."""
    for template in _TEMPLATE.finditer(markdown):
        yield Edit(template.start(), template.end(), _template_value(template, front))


def _template_value(template: re.Match[str], front: FrontMatter) -> str:
    """Return the value of the field that a template names, or the template as written if the field has none."""
    keys = _KEY_IN_ACCESSOR.findall(template["accessors"])
    name = ".".join(field_name(key) for key in keys)
    return front.text(name)[:_MAX_VALUE_CHARS] or template[0]
