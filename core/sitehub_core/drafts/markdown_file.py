"""Writing a draft as a Markdown file, with front matter that marks it as a draft."""

import html
import json
import re
from collections.abc import Mapping
from datetime import datetime

from sitehub_core.drafts.conventions import Conventions
from sitehub_core.drafts.draft import Draft
from sitehub_core.drafts.harmless import make_harmless
from sitehub_core.drafts.plain_text import escape_inline

# Some generators look for tags and includes in the whole file, front matter included.
_ACTIVE_CHARACTER = re.compile("[<>{]")
_TEMPLATE_START = re.compile(r"\{[{%#]")
# The start of a tag or of an entity, but not that of a type's parameters, as in `Map<K, V>`.
_TAG_START = re.compile(r"<(?=[a-z/!])(?!(?!script|style|title)[\w, ]+>)|&(?=lt;|#\w+;)", re.I)
_FULL_WIDTH = {"<": "＜", "&": "＆"}
_BOOLEANS = ("true", "false")
# What makes a generator leave the template tags in a page's code alone.
_NO_TEMPLATES = {"hexo": {"disableNunjucks": "true"}, "jekyll": {"render_with_liquid": "false"}}


def write_markdown(draft: Draft, number: int | None, conventions: Conventions, today: datetime | None) -> str:
    """Return the text of a draft's file. `number` is an issue's, and `today` is None for a file with no date."""
    title = draft.numbered_title(number)
    body = draft.body
    if conventions.has_title_heading and not body.startswith("# "):
        body = f"# {escape_inline(title)}\n\n{body}"
    body = make_harmless(body, conventions.generator)

    def quote_for_generator(text: str) -> str:
        return _quote(text if conventions.generator in ("", "hugo") else _without_tags(text))

    fields = {"title": quote_for_generator(title)}
    if number is not None:
        fields["issue"] = str(number)
    if today and conventions.date_key:
        fields[conventions.date_key] = _write_date(today, conventions)
    if draft.summary:
        is_html = conventions.summary_key == "excerpt"
        fields[conventions.summary_key] = (
            _quote(html.escape(draft.summary)) if is_html else quote_for_generator(draft.summary)
        )
    if draft.tags:
        fields[conventions.tags_key] = f"[{', '.join(map(quote_for_generator, draft.tags))}]"
    for key, value in {**conventions.shared_fields, **draft.fields}.items():
        fields[key] = value.lower() if value.lower() in _BOOLEANS else quote_for_generator(value)
    if _TEMPLATE_START.search(body):
        fields |= _NO_TEMPLATES.get(conventions.generator, {})
    # As MDX, any `{…}` and any line that starts with `import` would run.
    if conventions.generator == "docusaurus":
        fields["mdx"] = "{ format: md }"
    fields |= draft_marks(conventions)
    return f"{_front_matter(fields, is_toml=conventions.is_toml)}\n\n{body}\n"


def draft_marks(conventions: Conventions) -> dict[str, str]:
    """Return the fields that mark a file as a draft. Hexo and Jekyll publish a post that says `draft: true`."""
    if conventions.generator in ("hexo", "jekyll"):
        return {"published": "false"}
    if conventions.generator or conventions.is_held_for_review:
        return {"draft": "true"}
    return {"draft": "true", "published": "false"}


def _front_matter(fields: Mapping[str, str], *, is_toml: bool) -> str:
    """Return front matter as YAML or TOML. Each value is written already, in a form that both read."""
    fence = "+++" if is_toml else "---"
    separator = " = " if is_toml else ": "
    lines = [key + separator + value for key, value in fields.items()]
    return "\n".join([fence, *lines, fence])


def _without_tags(text: str) -> str:
    """Return a text in which no HTML tag can act, since each starts with a full-width character.

    VitePress, Docusaurus and many Hexo themes put a title into the page unescaped. Hugo always escapes it.
    """
    return _TAG_START.sub(lambda start: _FULL_WIDTH[start[0]], text)


def _quote(text: str) -> str:
    """Return a text as a quoted string, in which `<`, `>` and `{` are written as escapes."""
    quoted = json.dumps(text, ensure_ascii=False)
    return _ACTIVE_CHARACTER.sub(lambda char: f"\\u{ord(char[0]):04x}", quoted)


def _write_date(today: datetime, conventions: Conventions) -> str:
    """Return the start of a day, in the form of the site's own dates.

    Hugo always gets an offset. It would take a bare date for UTC, in which the day may not have begun.
    """
    midnight = today.replace(hour=0, minute=0, second=0, microsecond=0)
    example = conventions.date_example
    if conventions.generator == "hugo" or "T" in example:
        return midnight.isoformat()
    if ":" in example:
        return f"{midnight:%Y-%m-%d %H:%M:%S}"
    return f"{midnight:%Y-%m-%d}"
