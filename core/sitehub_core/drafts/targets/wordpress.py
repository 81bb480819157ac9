"""The target `wordpress`, which creates a draft through the REST API, with an account that cannot publish."""

import base64
import html
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from http import HTTPStatus
from typing import TypeVar
from urllib.parse import urlencode

from pydantic import BaseModel, TypeAdapter, ValidationError

from sitehub_core.drafts.draft import Draft
from sitehub_core.drafts.harmless import make_harmless
from sitehub_core.drafts.settings import DraftSettings
from sitehub_core.drafts.targets.base import (
    MAX_RESPONSE_BYTES,
    RETRY_ADVICE,
    DraftReply,
    Target,
    marker_of,
    open_fetcher,
    quotable,
)
from sitehub_core.drafts.targets.wordpress_blocks import block, escape_text, write_blocks
from sitehub_core.model.errors import SourceError
from sitehub_core.sources.fetcher import Fetched, FetchError

T = TypeVar("T")

_ROLE_ADVICE = "use an account with the role Contributor (贡献者)"
# A draft in the bin is left out, so that the same text can be drafted again.
_STATUSES = "draft,pending,publish,future,private"


class _Account(BaseModel):
    """The WordPress user that drafts are made as."""

    id: int
    capabilities: dict[str, object]


class _Content(BaseModel):
    """A post's text."""

    rendered: str


class _Post(BaseModel):
    """A WordPress post, in any status."""

    id: int
    status: str
    content: _Content


class _Tag(BaseModel):
    """A tag that the site has. Its name is HTML."""

    id: int
    name: str


class WordPressTarget(Target):
    """A WordPress site's list of drafts."""

    def __init__(self, settings: DraftSettings) -> None:
        self._settings = settings
        self._login = base64.b64encode(
            f"{settings.user}:{settings.password.get_secret_value()}".encode()
        ).decode()
        self._fetcher = open_fetcher()

    @property
    def place(self) -> str:
        return f"WordPress at {self._settings.url}, as {self._settings.user}"

    async def preview(self, draft: Draft) -> DraftReply:
        return {"title": draft.full_title, "markdown": make_harmless(draft.body)}

    async def deliver(self, draft: Draft) -> DraftReply:
        account = await self._account_that_cannot_publish()
        tag_ids = {tag: await self._find_tag(tag) for tag in draft.tags}
        post = await self._find_post(draft, account)
        is_new = post is None
        if post is None:
            post = await self._create_post(draft, [tag_id for tag_id in tag_ids.values() if tag_id])

        editor_url = f"{self._settings.url}/wp-admin/post.php?post={post.id}&action=edit"
        reply: DraftReply = {"created": is_new, "url": editor_url}
        skipped_tags = [tag for tag, tag_id in tag_ids.items() if not tag_id]
        if skipped_tags:
            reply["skipped_tags"] = skipped_tags
        if post.status != "draft":
            reply["hint"] = f"This same draft now has the status {post.status}, so no new one was made."
        return reply

    async def check(self) -> Sequence[str]:
        await self._account_that_cannot_publish()
        return ()

    async def aclose(self) -> None:
        await self._fetcher.aclose()

    async def _account_that_cannot_publish(self) -> _Account:
        """Return the account. Raise `SourceError` unless it can write drafts, and cannot publish them."""
        account = await self._call("GET", "users/me", {"context": "edit"}, _Account)
        user = self._settings.user
        if account.capabilities.get("publish_posts"):
            raise SourceError(f"the WordPress account {user} can publish, so it is refused; {_ROLE_ADVICE}")
        if not account.capabilities.get("edit_posts"):
            raise SourceError(f"the WordPress account {user} cannot write drafts; {_ROLE_ADVICE}")
        return account

    async def _find_tag(self, name: str) -> int | None:
        """Return the id of the site's tag with this name, if there is one. A new tag would be public at once."""
        query = {"search": html.escape(name, quote=False), "per_page": "100", "_fields": "id,name"}
        for tag in await self._call("GET", "tags", query, list[_Tag]):
            if html.unescape(tag.name).casefold() == name.casefold():
                return tag.id
        return None

    async def _find_post(self, draft: Draft, account: _Account) -> _Post | None:
        """Return the post that an earlier call made from the same draft, if there is one."""
        query = {"search": draft.key, "status": _STATUSES, "author": str(account.id), "order": "asc"}
        posts = await self._call("GET", "posts", query, list[_Post])
        # A plugin may have replaced the search with a looser one.
        return next((post for post in posts if draft.key in post.content.rendered), None)

    async def _create_post(self, draft: Draft, tag_ids: Sequence[int]) -> _Post:
        blocks = [*write_blocks(make_harmless(draft.body)), block("html", marker_of(draft))]
        post = {
            "status": "draft",
            "title": escape_text(draft.full_title),
            "excerpt": escape_text(draft.summary),
            "content": "\n\n".join(blocks),
            "tags": tag_ids,
        }
        return await self._call("POST", "posts", {}, _Post, post)

    async def _call(
        self, method: str, route: str, query: Mapping[str, str], model: type[T], body: object = None
    ) -> T:
        """Send one request, and return its JSON as `model`. Unlike `/wp-json/`, `rest_route` works on every site."""
        url = f"{self._settings.url}/?{urlencode({'rest_route': f'/wp/v2/{route}', **query})}"
        headers = {"Authorization": f"Basic {self._login}", "Accept": "application/json"}
        try:
            response = await self._fetcher.call_api(
                method, url, headers=headers, json=body, max_bytes=MAX_RESPONSE_BYTES
            )
        except FetchError as error:
            raise SourceError(
                f"WordPress did not answer (it {error}); check drafts.url, then {RETRY_ADVICE}"
            ) from None
        if not response.is_success:
            raise SourceError(self._explain_failure(response))
        try:
            # A theme's file that was saved with a byte-order mark prints it before every reply.
            return TypeAdapter(model).validate_python(json.loads(response.body))
        except (ValueError, ValidationError):
            raise SourceError(
                "the reply is not one of WordPress's; set drafts.url to the site's home, and allow its REST API"
            ) from None

    def _explain_failure(self, response: Fetched) -> str:
        """Return the error message for an unsuccessful response, with its cause and the next step."""
        if response.is_redirect:
            return "WordPress redirects, and the password is not sent on; set drafts.url to the site's own address"
        if response.status == HTTPStatus.UNAUTHORIZED:
            return (
                "WordPress refused the login; set drafts.password to an application password from the profile of "
                "drafts.user, and check that the web server passes the Authorization header on"
            )
        reason = ""
        with suppress(ValueError, LookupError, TypeError):
            reason = str(json.loads(response.body)["message"])
        reason = (
            quotable(reason, self._login, self._settings.password.get_secret_value()) or "no reason given"
        )
        advice = RETRY_ADVICE
        if response.status in (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND):
            advice = "check drafts.url, and that no plugin or firewall blocks the REST API"
        return f"WordPress answered {response.status} ({reason}); {advice}"
