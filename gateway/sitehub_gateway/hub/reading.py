"""Finding the item that an id, a `site:id` or an address names, on the sites that a caller may read."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import anyio

from sitehub_core.model.errors import NotFoundError
from sitehub_core.model.item_lists import ItemName, names_an_item, possible_items
from sitehub_core.model.limits import MAX_LIKE_CHARS
from sitehub_core.model.replies import without_picture
from sitehub_core.model.requests import ReadRequest, Subject
from sitehub_core.model.wire import CallMeta
from sitehub_core.site.pasted_text import subject_of_pasted_text
from sitehub_core.site.several_items import ItemReply
from sitehub_core.text.addresses import exact_key, read_address
from sitehub_gateway.hub.cached_site import CachedSite, SiteResult


@dataclass(frozen=True, slots=True)
class LikeSubjects:
    """What the `like` of a search is about, and the item that it names, if it is no passage."""

    subjects: tuple[Subject, ...] = ()
    item: ItemName | None = None


@dataclass(frozen=True, slots=True)
class ItemReader:
    """Reads items for one tool call. All its reads share that call's deadlines."""

    sites: Mapping[str, CachedSite]
    site: str
    """The code of the site that the call names, or "" if it names none."""
    caller: CallMeta
    started_at: float

    async def read(self, request: ReadRequest) -> ItemReply:
        """Return one page of an item. If its site fails, that error is raised."""
        result = await self._find(request, wants_subjects=False)
        response = result.response_or_raise()
        page = response.results[0]
        if request.image and not self.sites[result.site].is_ours:
            page = without_picture(page, "this site is an outside server, which gives only text")
        elif request.image and result.cache == "stale":
            page = without_picture(page, "the site is down, and only its text was kept")
        if response.errors:
            page = {**page, "errors": response.errors}
        return ItemReply(page, response.picture)

    async def resolve_like(self, like: str) -> LikeSubjects:
        """Work out what the item or the passage in a search's `like` is about."""
        if not names_an_item(like, self.sites):
            return LikeSubjects((await subject_of_pasted_text(like),))
        result = await self._find(ReadRequest(like, MAX_LIKE_CHARS), wants_subjects=True)
        response = result.response_or_raise()
        page = response.results[0]
        subjects = response.meta.subjects
        if not subjects:  # An outside server gives only the text.
            passage = f"{page['title']}\n{page['content']}"
            subjects = (await subject_of_pasted_text(passage),)
        return LikeSubjects(subjects, ItemName(result.site, page["id"]))

    async def _find(self, request: ReadRequest, *, wants_subjects: bool) -> SiteResult:
        """Try each item that a request's `item_id` may name, and return the first result that is not "not found"."""
        for site, item_id in possible_items(request.item_id, self.site, self.sites):
            named = replace(request, item_id=item_id)
            if read_address(item_id):
                return await self._find_at_address(site, named, wants_subjects)
            result = await self._read_on(self.sites[site], named, wants_subjects)
            if not isinstance(result.error, NotFoundError):
                break
        return result

    async def _find_at_address(self, site: str, request: ReadRequest, wants_subjects: bool) -> SiteResult:
        """Read the item at a URL. Try the named site first, if any, and then all the other sites at once.

        Outside servers and other hubs are tried only if they are named.
        """
        named = [self.sites[site]] if site else []
        others = [other for other in self.sites.values() if other.is_ours and other not in named]
        results: list[SiteResult] = []
        for group in (named, others):
            results += await anyio.gather(
                *(self._read_on(member, request, wants_subjects) for member in group)
            )
            if not all(isinstance(result.error, NotFoundError) for result in results):
                break

        found = [result for result in results if result.response]
        if found:
            return max(found, key=lambda result: _has_exactly(result, request.item_id))
        for result in results:
            if result.may_be_unnoticed_withdrawal:
                self.sites[result.site].forget_responses()
        for result in results:
            if not isinstance(result.error, NotFoundError):  # A site that failed may have the item.
                return result
        raise NotFoundError("item not found at that address; search for it to see which items link to it")

    async def _read_on(self, site: CachedSite, request: ReadRequest, wants_subjects: bool) -> SiteResult:
        return await site.read(request, self.caller, self.started_at, wants_subjects=wants_subjects)


def _has_exactly(result: SiteResult, address: str) -> bool:
    """Return whether the item in a result has an address with the same fragment and all the same parameters."""
    url = result.response_or_raise().results[0]["url"]
    return exact_key(url or "") == exact_key(address)
