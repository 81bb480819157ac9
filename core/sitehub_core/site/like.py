"""Work out what the `like` of a search is about. The gateway and a site's own server share this."""

from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from dataclasses import dataclass

import anyio

from sitehub_core.model.errors import HubError
from sitehub_core.model.item_lists import ItemName, may_be_an_id, names_an_item
from sitehub_core.model.requests import Subject
from sitehub_core.model.wire import Wanted
from sitehub_core.search.subjects import subject_of_passage
from sitehub_core.sources.folder.front_matter import split_front_matter
from sitehub_core.text.decoding import normalise_text


@dataclass(frozen=True, slots=True)
class LikeSubjects:
    """What the `like` of a search is about, and the item that it names, if it is no passage."""

    subjects: tuple[Subject, ...] = ()
    item: ItemName | None = None


async def resolve_like(
    like: str,
    codes: Collection[str],
    describe_item: Callable[[str, Wanted], Awaitable[LikeSubjects]],
    *,
    takes_bare_ids: bool,
) -> LikeSubjects:
    """Return the subjects of the item or the passage in `like`. `codes` are the sites that the caller may read.

    A short passage may also be an id. It is looked up in the index alone, so that it never waits for the site's source.
    """
    if names_an_item(like, codes):
        return await describe_item(like, "subjects")
    if takes_bare_ids and may_be_an_id(like):  # Only its site can tell `my notes.md` from a short passage.
        with suppress(HubError):  # If the site has failed, the search that follows says so.
            return await describe_item(like, "indexed_subjects")
    return LikeSubjects((await subject_of_text(like),))


async def subject_of_text(text: str) -> Subject:
    """Return what a text is about. It may be a whole Markdown file, such as a draft with its front matter."""
    return await anyio.to_thread.run_sync(_read_subject, text)


def _read_subject(text: str) -> Subject:
    text = normalise_text(text)
    front, body = split_front_matter(text)
    title = front.text("title")
    labels = front.labels("tag", "tags", "category", "categories")
    if not (title or labels or body.strip()):  # It is all YAML, such as a manifest, and no front matter.
        return subject_of_passage(text)
    return subject_of_passage(body, title, labels)
