"""Finding the item that an id, a `site:id` or an address names, on the sites that a caller may read."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import anyio

from sitehub_core.model.errors import NotFoundError
from sitehub_core.model.item_lists import ItemList, ItemName, possible_items
from sitehub_core.model.limits import MAX_LIKE_CHARS
from sitehub_core.model.replies import Reply, without_picture
from sitehub_core.model.requests import ReadRequest
from sitehub_core.model.wire import CallMeta, Wanted
from sitehub_core.site.like import LikeSubjects, resolve_like, subject_of_text
from sitehub_core.site.several_items import ItemReply, read_items
from sitehub_core.text.addresses import exact_key, read_address
from sitehub_gateway.hub.cached_site import CachedSite, SiteResult


@dataclass(frozen=True, slots=True)
class ItemReader:
    """Reads items for one tool call. All its reads share that call's deadlines."""

    sites: Mapping[str, CachedSite]
    site: str
    """The code of the site that the call names, or "" if it names none."""
    caller: CallMeta
    started_at: float

    async def read(self, items: ItemList, request: ReadRequest) -> Reply:
        """Answer `get_content`."""
        may_be_a_list = bool(items.as_several) and not request.offset and not request.image

        async def read_one(one: ReadRequest) -> ItemReply:
            is_guess = may_be_a_list and one.item_id == items.as_one
            return await self._read_page(one, is_guess=is_guess)

        return await read_items(items, request, read_one)

    async def resolve_like(self, like: str) -> LikeSubjects:
        """Work out what the item or the passage in a search's `like` is about."""
        takes_bare_ids = bool(self.site) and self.sites[self.site].is_ours
        return await resolve_like(like, self.sites, self._describe_item, takes_bare_ids=takes_bare_ids)

    async def _read_page(self, request: ReadRequest, *, is_guess: bool) -> ItemReply:
        """Return one page of an item. If its site fails, that error is raised."""
        result = await self._find(request, "text", is_guess=is_guess)
        response = result.response_or_raise()
        page = response.results[0]
        if request.image and not self.sites[result.site].is_ours:
            page = without_picture(page, "this site is an outside server, which gives only text")
        elif request.image and result.cache == "stale":
            page = without_picture(page, "the site is down, and only its text was kept")
        if response.errors:
            page = {**page, "errors": response.errors}
        return ItemReply(page, response.picture)

    async def _describe_item(self, name: str, wants: Wanted) -> LikeSubjects:
        """Return what the item with an id or an address is about."""
        is_guess = wants == "indexed_subjects"
        result = await self._find(ReadRequest(name, MAX_LIKE_CHARS), wants, is_guess=is_guess)
        response = result.response_or_raise()
        page = response.results[0]
        subjects = response.meta.subjects
        if not subjects:  # An outside server gives only the text.
            subjects = (await subject_of_text(f"{page['title']}\n{page['content']}"),)
        return LikeSubjects(subjects, ItemName(result.site, page["id"]))

    async def _find(self, request: ReadRequest, wants: Wanted, *, is_guess: bool) -> SiteResult:
        """Try each item that a request's `item_id` may name, and return the result of the site that has it.

        With `is_guess`, the `item_id` may name no item at all, so finding none is no sign that one was withdrawn.
        """
        results: list[SiteResult] = []
        is_address = False
        for sites, item_id in self._places_to_look(request.item_id):
            results += await self._read_on(sites, replace(request, item_id=item_id), wants)
            found = [result for result in results if result.response]
            if found:
                return max(found, key=partial(_has_exactly, item_id))
            if not all(isinstance(result.error, NotFoundError) for result in results):
                break
            is_address = bool(read_address(item_id))

        for result in results:
            if result.may_be_unnoticed_withdrawal and not is_guess:
                self.sites[result.site].forget_responses()
        for result in results:
            if not isinstance(result.error, NotFoundError):  # A site that failed may have the item.
                return result
        if is_address:
            raise NotFoundError("item not found at that address; search for it to see which items link to it")
        return results[-1]

    def _places_to_look(self, name: str) -> Iterator[tuple[list[CachedSite], str]]:
        """Yield the sites that may have a named item, each group with the id or address to ask it for.

        An address is tried on the named site first, if any, and then on all the others. Outside servers and other hubs
        are tried only if they are named.
        """
        for site, item_id in possible_items(name, self.site, self.sites):
            named = [self.sites[site]] if site else []
            yield named, item_id
            if read_address(item_id):
                others = [other for other in self.sites.values() if other.is_ours and other not in named]
                yield others, item_id
                return

    async def _read_on(
        self, sites: Sequence[CachedSite], request: ReadRequest, wants: Wanted
    ) -> list[SiteResult]:
        """Ask some sites for an item at once. When one has it, the others are given only a little longer to answer."""
        results: dict[CachedSite, SiteResult] = {}

        async def read_on(site: CachedSite) -> None:
            results[site] = await site.read(request, self.caller, self.started_at, wants=wants)
            if results[site].response:
                wait_s = site.deadline(self.caller, self.started_at).for_closer_match().remaining_s
                scope = tasks.cancel_scope
                scope.deadline = min(scope.deadline, anyio.current_time() + wait_s)

        async with anyio.create_task_group() as tasks:
            for site in sites:
                tasks.start_soon(read_on, site)
        return [results[site] for site in sites if site in results]


def _has_exactly(address: str, result: SiteResult) -> bool:
    """Return whether the item in a result has an address with the same fragment and all the same parameters."""
    url = result.response_or_raise().results[0]["url"]
    return exact_key(url or "") == exact_key(address)
