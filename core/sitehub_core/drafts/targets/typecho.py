"""The target `typecho`, which creates a draft in Markdown through XML-RPC, with an account that cannot publish."""

import html
import re
import xmlrpc.client
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any, TypeVar
from xml.parsers.expat import ExpatError

from pydantic import BaseModel, TypeAdapter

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
from sitehub_core.model.errors import SourceError
from sitehub_core.sources.fetcher import FetchError

T = TypeVar("T")

_ENDPOINT_PATH = "/index.php/action/xmlrpc"
_BLOG_ID = 1
_CONTRIBUTOR = "contributor"
_ROLE_ADVICE = "use an account with the role contributor (贡献者)"
_RECENT_POSTS = 200
"""How many of the account's posts are searched for an earlier copy of a draft."""
# For such a client, Typecho lists its posts as they are stored, and so with their markers.
_USER_AGENT = "hex-site-hub (plain-text)"
_SETTINGS_ADVICE = "set drafts.url to the site's home, and turn on its XMLRPC interface (设置 > 基本)"
_MAX_STORED_TITLE_CHARS = 150
"""The width of the column that holds a title, as HTML. With a longer one, Typecho answers 500."""
# With the account's option `xmlrpcMarkdown`, Typecho adds this mark again, and takes only one off. On a line of its
# own, the other cannot hide a fence from the renderer.
_MARKDOWN_MARK = "<!--markdown-->\n"
# Typecho lists a post that has such a character as it is, although XML forbids them.
_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
# Typecho's Markdown shows the backslash of most escapes, such as `\_`, so plain text is written with entities.
_MARKUP = re.compile(r"[&<>\\`*_\[\]{}|~$]|^[#+=:!-]|(?<=\d)[.)](?= |$)")


class _Profile(BaseModel):
    """The Typecho user that drafts are made as."""

    roles: str | list[str]


class _Post(BaseModel):
    """One of the account's posts. Its text is split at the "read more" mark."""

    postid: int
    description: str | None = None
    mt_text_more: str | None = None


class _Tag(BaseModel):
    """A tag that the site has."""

    name: str | int


class TypechoTarget(Target):
    """A Typecho site's list of drafts."""

    def __init__(self, settings: DraftSettings) -> None:
        self._settings = settings
        self._home = settings.url.removesuffix("/action/xmlrpc").removesuffix("/index.php")
        self._fetcher = open_fetcher(_USER_AGENT)

    @property
    def place(self) -> str:
        return f"Typecho at {self._home}, as {self._settings.user}"

    async def preview(self, draft: Draft) -> DraftReply:
        return {"title": _title_of(draft), "markdown": _markdown_of(draft)}

    async def deliver(self, draft: Draft) -> DraftReply:
        await self.check()
        tags = await self._find_tags(draft.tags)
        post_id = await self._find_post(draft)
        is_new = post_id is None
        if post_id is None:
            post_id = await self._create_post(draft, tags)

        reply: DraftReply = {"created": is_new, "url": f"{self._home}/admin/write-post.php?cid={post_id}"}
        skipped_tags = [tag for tag in draft.tags if tag not in tags]
        if skipped_tags:
            reply["skipped_tags"] = skipped_tags
        if _title_of(draft) != draft.full_title:
            reply["hint"] = "The title was cut short, to the length that Typecho can store."
        return reply

    async def check(self) -> Sequence[str]:
        profile = await self._call("wp.getProfile", _Profile)
        if profile.roles not in (_CONTRIBUTOR, [_CONTRIBUTOR]):  # Typecho itself refuses the lower roles.
            user = self._settings.user
            raise SourceError(f"the Typecho account {user} can publish, so it is refused; {_ROLE_ADVICE}")
        return ()

    async def aclose(self) -> None:
        await self._fetcher.aclose()

    async def _find_tags(self, wanted: Sequence[str]) -> dict[str, str]:
        """Return the site's own spelling of each wanted tag that it has. A new tag would be public at once."""
        if not wanted:
            return {}
        known = {
            str(tag.name).casefold(): str(tag.name) for tag in await self._call("wp.getTags", list[_Tag])
        }
        return {tag: known[tag.casefold()] for tag in wanted if tag.casefold() in known}

    async def _find_post(self, draft: Draft) -> int | None:
        """Return the id of the post that an earlier call made from the same draft, if there is one."""
        posts = await self._call("metaWeblog.getRecentPosts", list[_Post], _RECENT_POSTS)
        ids = [post.postid for post in posts if marker_of(draft) in f"{post.description}{post.mt_text_more}"]
        return min(ids, default=None)

    async def _create_post(self, draft: Draft, tags: Mapping[str, str]) -> int:
        # No `post_status` is sent, since Typecho takes one that it does not know for `publish`.
        post = {
            "title": _title_of(draft),
            "description": f"{_MARKDOWN_MARK}{_markdown_of(draft)}\n\n{marker_of(draft)}",
        }
        if tags:
            post["mt_keywords"] = ",".join(tags.values())
        is_published = False
        return await self._call("metaWeblog.newPost", int, post, is_published)

    async def _call(self, method: str, model: type[T], *arguments: Any) -> T:
        """Call one XML-RPC method with the login, and return its result as `model`."""
        password = self._settings.password.get_secret_value()
        request = xmlrpc.client.dumps((_BLOG_ID, self._settings.user, password, *arguments), method)
        try:
            response = await self._fetcher.call_api(
                "POST",
                self._home + _ENDPOINT_PATH,
                headers={"Content-Type": "text/xml; charset=utf-8"},
                content=request.encode(),
                max_bytes=MAX_RESPONSE_BYTES,
            )
        except FetchError as error:
            raise SourceError(
                f"Typecho did not answer (it {error}); check drafts.url, then {RETRY_ADVICE}"
            ) from None
        if response.is_redirect:
            raise SourceError(
                "Typecho redirects, and the password is not sent on; set drafts.url to its own address"
            )
        if not response.is_success:
            is_passing = response.status >= HTTPStatus.INTERNAL_SERVER_ERROR
            raise SourceError(
                f"Typecho answered {response.status}; {RETRY_ADVICE if is_passing else _SETTINGS_ADVICE}"
            )
        document = _NOT_XML.sub("", response.body.decode(errors="replace")).lstrip("\ufeff \t\r\n")
        try:
            (result,), _ = xmlrpc.client.loads(document)
            return TypeAdapter(model).validate_python(result)
        except xmlrpc.client.Fault as fault:
            reason = quotable(str(fault.faultString), password)
            advice = f"check drafts.user and drafts.password, and {_ROLE_ADVICE}"
            raise SourceError(f"Typecho refused {method} ({reason}); {advice}") from None
        except (ExpatError, xmlrpc.client.ResponseError, ValueError, TypeError):
            raise SourceError(f"the reply is not one of Typecho's; {_SETTINGS_ADVICE}") from None


def _title_of(draft: Draft) -> str:
    """Return a draft's title, cut short if Typecho could not store it."""
    title = draft.full_title
    while len(html.escape(title)) > _MAX_STORED_TITLE_CHARS:
        title = title[:-2] + "…"
    return title


def _markdown_of(draft: Draft) -> str:
    """Return a draft's text for Typecho, where a post's summary is what comes before the "read more" mark."""
    body = draft.body
    if draft.summary:
        summary = _MARKUP.sub(lambda char: f"&#{ord(char[0])};", draft.summary)
        body = f"{summary}\n\n<!--more-->\n\n{body}"
    return make_harmless(body, "typecho")
