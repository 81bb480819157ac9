"""Read the one or several items that a `get_content` call names. The gateway and a site's own server share this."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import anyio

from sitehub_core.model.errors import HubError, NotFoundError, RequestError
from sitehub_core.model.item_lists import ItemList
from sitehub_core.model.limits import MAX_REPLY_CHARS
from sitehub_core.model.replies import Reply, dumps
from sitehub_core.model.requests import ReadRequest
from sitehub_core.search.card import shorten
from sitehub_core.search.paging import cut_to_fit_json

Page = dict[str, Any]

_MAX_ERROR_CHARS = 400
_MIN_GAIN_CHARS = 100
"""The long items are read again if what the short ones left over gives each at least this much more."""
_ENVELOPE_CHARS = 300
"""The characters reserved for the keys around the items, and for those that cutting an item adds."""
_DOES_NOT_FIT = "it does not fit in this reply; read it alone"


class ItemReply(NamedTuple):
    """One page of an item, and its picture in base64 if that was asked for."""

    page: Page
    picture: str = ""


ReadOne = Callable[[ReadRequest], Awaitable[ItemReply]]


async def read_items(items: ItemList, request: ReadRequest, read_one: ReadOne) -> Reply:
    """Answer `get_content`. If `request.item_id` is one item's id, read that item, and otherwise each that it lists."""
    if not items.as_several:
        return await _read_item(request, read_one)
    if not items.as_one:
        return await _read_list(items, request, read_one)

    # Both are tried at once, so that a site that hangs on the first leaves the other sites their time for the second.
    as_one, as_list = await anyio.gather(
        _reply_or_error(_read_item(request, read_one)),
        _reply_or_error(_read_list(items, request, read_one)),
    )
    item_exists = isinstance(as_one, Reply | RequestError) and not isinstance(as_one, NotFoundError)
    outcome = as_one if item_exists else as_list
    if isinstance(outcome, HubError):
        raise outcome
    return outcome


async def _reply_or_error(reading: Awaitable[Reply]) -> Reply | HubError:
    try:
        return await reading
    except HubError as error:
        return error


async def _read_item(request: ReadRequest, read_one: ReadOne) -> Reply:
    page, picture = await read_one(request)
    return Reply(dumps(page), stale="errors" in page, picture=picture)


async def _read_list(items: ItemList, request: ReadRequest, read_one: ReadOne) -> Reply:
    ids = items.checked_several()
    if request.offset:
        raise RequestError("offset works on one item; read that item alone")
    if request.image:
        raise RequestError("image works on one item; read that item alone")
    pages = await _read_sharing_length(ids, request, read_one)
    return Reply(dumps({"items": _fit_in_reply(pages)}))


async def _read_sharing_length(ids: Sequence[str], request: ReadRequest, read_one: ReadOne) -> list[Page]:
    """Read some items with an equal share of `max_len` each. What the short ones leave goes to the long ones."""

    async def read_page(item_id: str, max_len: int) -> Page:
        try:
            page, _ = await read_one(replace(request, item_id=item_id, max_len=max_len))
        except HubError as error:
            return {"id": item_id, "error": shorten(str(error), _MAX_ERROR_CHARS)}
        return page

    share = max(request.max_len // len(ids), 1)
    pages = list(await anyio.gather(*(read_page(item_id, share) for item_id in ids)))

    lengths = [len(page.get("content", "")) for page in pages]
    cut = [number for number, page in enumerate(pages) if lengths[number] == share and "next_offset" in page]
    gain = (request.max_len - sum(lengths)) // max(len(cut), 1)
    if gain >= _MIN_GAIN_CHARS:
        longer_pages = await anyio.gather(*(read_page(ids[number], share + gain) for number in cut))
        for number, page in zip(cut, longer_pages, strict=True):
            if "content" in page:  # If a slow site has used up the call's time, the shorter page stands.
                pages[number] = page
    return pages


def _fit_in_reply(pages: list[Page]) -> list[Page]:
    """Shorten some pages until they fit in one reply: first drop outlines and summaries, and then cut the texts."""
    room = MAX_REPLY_CHARS - _ENVELOPE_CHARS
    if len(dumps(pages)) <= room:
        return pages
    pages = [_without_outline_and_summary(page) for page in pages]
    # From the shortest on, each page gets an equal share of the room that is left.
    numbers = sorted(range(len(pages)), key=lambda number: len(dumps(pages[number])))
    for done, number in enumerate(numbers):
        pages[number] = _cut_page(pages[number], room // (len(pages) - done))
        room -= len(dumps(pages[number]))
    return pages


def _without_outline_and_summary(page: Page) -> Page:
    if "content" not in page:
        return page
    shorter = page | {"summary": ""}
    shorter.pop("outline", None)
    return shorter


def _cut_page(page: Page, max_chars: int) -> Page:
    """Return a page with its text cut so that its JSON has about `max_chars` characters at most."""
    excess = len(dumps(page)) - max_chars
    if excess <= 0 or "content" not in page:
        return page
    room_for_text = len(dumps(page["content"])) - excess
    if room_for_text <= 0:
        return {"id": page["id"], "error": _DOES_NOT_FIT}
    text = cut_to_fit_json(page["content"], room_for_text)
    return page | {"content": text, "next_offset": page.get("offset", 0) + len(text)}
