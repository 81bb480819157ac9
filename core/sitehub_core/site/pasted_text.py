"""The subject of a text that a caller pastes into `like`. The gateway and a site's own server share this."""

import anyio

from sitehub_core.model.requests import Subject
from sitehub_core.search.subjects import subject_of_passage
from sitehub_core.sources.folder.front_matter import split_front_matter
from sitehub_core.text.decoding import normalise_text


async def subject_of_pasted_text(text: str) -> Subject:
    """Return what a text is about. It may be a whole Markdown file, such as a draft with its front matter."""
    return await anyio.to_thread.run_sync(_read_subject, text)


def _read_subject(text: str) -> Subject:
    front, body = split_front_matter(normalise_text(text))
    labels = front.labels("tag", "tags", "category", "categories")
    return subject_of_passage(body, front.text("title"), labels)
