"""Reading the posts on one page of a thread: each post's body, author, date and anchor.

The site's `PostTemplate` locates the bodies. The rest is found in each body's surroundings, which are the nodes beside
it and beside its ancestors, up to the next post.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from itertools import islice
from typing import NamedTuple

from pydantic import BaseModel
from selectolax.lexbor import LexborNode

from sitehub_web.dom import (
    attribute,
    holder_ids,
    names_of,
    outermost,
    remove_matches,
    self_and_ancestors,
    text_of,
)
from sitehub_web.reading.authors import Author, find_author, marks_author
from sitehub_web.reading.timestamps import TIMESTAMP, Timestamp

SIGNATURES = "[class*=signature i], .sign, .sig, .qianming"
_EXTRA_LEVELS = 2
"""How far above the usual height of a post its date may be. An opening post often has more wrappers."""
_MAX_BYLINE_CHARS = 120
_MIN_TEASER_SHARE = 0.6
_TITLE_NAME = re.compile(r"title|subject", re.I)
_TITLE_TEXT = re.compile(r"[\u4e00-\u9fff].{5}|\w+ \w+ \w+")
"""A link text that is too long for a name or a button: six Chinese characters, or three words."""
_REPLY_PREFIX = re.compile(r"^(?:re|回复)[:：] ?", re.I)


class PostTemplate(BaseModel, frozen=True):
    """How a forum marks up the posts of its threads."""

    body: str
    """The CSS selector of a post's body."""
    height: int
    """How many levels above its body a post's outermost element is."""
    wrapper: str = ""
    """The CSS selector of an element around the body. It stands in for the body of a post that shows only a notice."""
    opening: str = ""
    """The CSS selector of the opening post's body, if its markup differs from that of the replies."""
    holds_byline: bool = False
    """Whether the text has no element of its own, so that `body` matches the whole post."""
    is_dated: bool = True
    """Whether the posts show a date. If not, they are known by their authors."""
    labels: tuple[str, ...] = ()
    """The short texts that stand beside most posts, and so are no author's name."""
    furniture: tuple[str, ...] = ()
    """The CSS selectors of the menus and signatures that are inside a post's body."""


@dataclass(frozen=True, slots=True)
class Post:
    """One post of a thread."""

    body: LexborNode
    author: Author | None
    timestamp: Timestamp | None
    anchor: str
    """The id by which a link can point at the post, or ""."""
    surroundings: Sequence[LexborNode]
    """The nodes of the post that are outside its body, in page order."""

    @property
    def author_name(self) -> str:
        return self.author.name if self.author else ""

    @property
    def posted_at(self) -> date | None:
        return self.timestamp.value if self.timestamp else None


class _Level(NamedTuple):
    """The nodes beside a post's body, or beside one of its ancestors, that hold no other post."""

    element: LexborNode
    before: list[LexborNode]
    after: list[LexborNode]
    is_shared: bool
    """Whether other posts have the same parent. The nodes between two posts may then belong to either."""


def read_thread(page_body: LexborNode, template: PostTemplate, timestamps: Iterable[Timestamp]) -> list[Post]:
    """Return the posts of a page, or none if the page is not part of a thread. The page is not changed."""
    posts = find_posts(page_body, template, timestamps)
    signed = [post for post in posts if is_signed(post, template)]
    if 2 * len(signed) < len(posts) or are_teasers([post.surroundings for post in posts]):
        return []
    return posts


def find_posts(page_body: LexborNode, template: PostTemplate, timestamps: Iterable[Timestamp]) -> list[Post]:
    """Return a post for each element that the template takes for a post's body."""
    bodies = _find_bodies(page_body, template)
    if not bodies:
        return []
    finder = _PostFinder(bodies, template, timestamps)
    return [finder.read_post(body) for body in bodies]


def is_signed(post: Post, template: PostTemplate) -> bool:
    """Return whether a post has its date or, on a site that shows no dates, its author."""
    if template.is_dated:
        return post.timestamp is not None
    return post.author is not None and post.author.is_marked


def remove_furniture(post: Post, template: PostTemplate) -> None:
    """Remove the byline, signature and menus that are inside a post's body."""
    if template.holds_byline:
        parent = _without_wrappers(post.body)
        for part in (post.timestamp, post.author):
            if part:
                _remove_byline(parent, part.node)
    for selector in (SIGNATURES, *template.furniture):
        remove_matches(post.body, selector)


def are_teasers(blocks: Sequence[Sequence[LexborNode]]) -> bool:
    """Return whether most of the blocks link to a page of their own by its title, as the entries of a list do."""
    titles = {next(_linked_titles(block), "") for block in blocks} - {""}
    return len(titles) >= max(2, _MIN_TEASER_SHARE * len(blocks))


class _PostFinder:
    """Gives each body on one page its timestamp, author and anchor. The bodies must be read in page order."""

    def __init__(
        self, bodies: Sequence[LexborNode], template: PostTemplate, timestamps: Iterable[Timestamp]
    ) -> None:
        self._template = template
        self._body_counts: dict[int, int] = defaultdict(int)
        self._first_bodies: dict[int, int] = {}
        for body in bodies:
            for ancestor in self_and_ancestors(body):
                self._first_bodies.setdefault(ancestor.mem_id, body.mem_id)
                self._body_counts[ancestor.mem_id] += 1
        self._timestamps: dict[int, list[Timestamp]] = defaultdict(list)
        for timestamp in timestamps:
            for holder in (timestamp.node, *self_and_ancestors(timestamp.node.parent)):
                self._timestamps[holder.mem_id].append(timestamp)
        self._claimed: set[int] = set()
        """The `mem_id` of each node that holds the timestamp of an earlier post."""

    def read_post(self, body: LexborNode) -> Post:
        template = self._template
        levels = list(islice(self._levels(body), template.height + 1 + _EXTRA_LEVELS))
        timestamp = None
        surroundings: list[LexborNode] = []
        author = None
        if template.holds_byline:
            surroundings = _byline_candidates(body)
            timestamp = self._claim_timestamp([], surroundings)
            author = find_author(surroundings, template.labels)

        for number, level in enumerate(levels):
            is_above_post = number >= template.height
            if is_above_post and (timestamp or not template.is_dated):
                break
            before = [node for node in level.before if node.mem_id not in self._claimed]
            after = level.after
            if level.is_shared and timestamp:
                break
            timestamp = timestamp or self._claim_timestamp(before, [] if level.is_shared else after)
            if level.is_shared and timestamp:
                after = []
            elif level.is_shared:
                timestamp = self._claim_timestamp([], after)
            surroundings = [*before, *surroundings, *after]
            if not author or not author.is_marked:
                author = find_author(surroundings, template.labels)
        anchor = _find_anchor(self._own_elements(body))
        return Post(body, author, timestamp, anchor, surroundings)

    def _own_elements(self, body: LexborNode) -> list[LexborNode]:
        """Return a body and the elements of its post around it. A numbered one may also hold the replies to it."""
        elements = []
        for element in islice(self_and_ancestors(body), self._template.height + 1):
            is_numbered = attribute(element, "id")[-1:].isdigit()
            is_first = self._first_bodies[element.mem_id] == body.mem_id
            if self._body_counts[element.mem_id] == 1 or (is_first and is_numbered):
                elements.append(element)
        return elements

    def _levels(self, body: LexborNode) -> Iterator[_Level]:
        """Yield the nodes beside a body, then those beside its parent, and so on until other posts are among them."""
        for element in self_and_ancestors(body):
            parent = element.parent
            if not parent or element.tag == "body":
                return
            is_shared = self._body_counts[parent.mem_id] > 1
            before = self._siblings(element, "prev")[::-1]
            yield _Level(element, before, self._siblings(element, "next"), is_shared)
            if is_shared:
                return

    def _siblings(self, element: LexborNode, direction: str) -> list[LexborNode]:
        siblings = []
        sibling = getattr(element, direction)
        while sibling and sibling.mem_id not in self._body_counts:
            if not sibling.is_comment_node and sibling.tag not in ("nav", "script"):
                siblings.append(sibling)
            sibling = getattr(sibling, direction)
        return siblings

    def _claim_timestamp(self, before: Sequence[LexborNode], after: Sequence[LexborNode]) -> Timestamp | None:
        """Return the nearest timestamp, preferring one with a time of day: a user's card shows only days."""
        holders = [node for node in (*reversed(before), *after) if node.mem_id in self._timestamps]
        candidates = [(node, timestamp) for node in holders for timestamp in self._timestamps[node.mem_id]]
        if not candidates:
            return None
        holder, timestamp = max(candidates, key=lambda pair: isinstance(pair[1].value, datetime))
        self._claimed.add(holder.mem_id)
        return timestamp


def _find_bodies(page_body: LexborNode, template: PostTemplate) -> list[LexborNode]:
    bodies = page_body.css(template.body)
    if template.wrapper:
        body_ids = {body.mem_id for body in bodies}
        holders = holder_ids(bodies)
        matches = page_body.css(f"{template.body}, {template.wrapper}")
        bodies = outermost(
            [node for node in matches if node.mem_id in body_ids or node.mem_id not in holders]
        )
    if template.opening:
        holders = holder_ids(bodies)
        openings = [node for node in page_body.css(template.opening) if node.mem_id not in holders]
        if len(openings) == 1:
            bodies.insert(0, openings[0])
    return outermost(bodies)


def _byline_candidates(post: LexborNode) -> list[LexborNode]:
    """Return the short children of a whole post that may be its byline or its author's card."""
    candidates = []
    for child in _without_wrappers(post).iter(include_text=True):
        if child.is_comment_node or child.tag in ("blockquote", "pre"):
            continue
        text = text_of(child)
        is_plain_text = child.is_text_node or (child.tag == "p" and not child.attributes)
        if is_plain_text and not TIMESTAMP.search(text) and not _holds_byline_markup(child):
            continue
        if len(text) <= _MAX_BYLINE_CHARS:
            candidates.append(child)
    return candidates


def _without_wrappers(element: LexborNode) -> LexborNode:
    """Return the innermost element that has all the text of `element`."""
    while True:
        children = [child for child in element.iter(include_text=True) if text_of(child)]
        if len(children) != 1 or not children[0].is_element_node:
            return element
        element = children[0]


def _holds_byline_markup(node: LexborNode) -> bool:
    return node.is_element_node and any(child.tag == "time" or marks_author(child) for child in node.iter())


def _remove_byline(body: LexborNode, node: LexborNode) -> None:
    """Remove the largest part of `body` around `node` that holds no other paragraph."""
    own_ids = holder_ids([node.parent] if node.parent else [])
    if body.mem_id not in own_ids:  # It has been removed with the rest of the byline.
        return
    byline = node
    for element in self_and_ancestors(node.parent):
        if element.mem_id == body.mem_id or any(each.mem_id not in own_ids for each in element.css("p, pre")):
            break
        byline = element
    byline.decompose(recursive=False)


def _find_anchor(elements: Sequence[LexborNode]) -> str:
    """Return the id of the outermost of a post's elements that has one, preferably numbered, or else of a link."""
    ids = [attribute(element, "id") for element in reversed(elements) if attribute(element, "id")]
    if ids:
        return max(ids, key=lambda each: any(map(str.isdigit, each)))
    inner = elements[-1].css_first("a[name], a[id]")
    return attribute(inner, "name") or attribute(inner, "id")


def _linked_titles(nodes: Sequence[LexborNode]) -> Iterator[str]:
    """Yield the text of each link in `nodes` that looks like the title of another page."""
    for node in nodes:
        if not node.is_element_node:
            continue
        for link in node.css("a[href]"):
            address = attribute(link, "href")
            text = text_of(link)
            if "#" in address or address.startswith("javascript:") or TIMESTAMP.fullmatch(text):
                continue
            if _is_title_link(link, text):
                yield _REPLY_PREFIX.sub("", text)


def _is_title_link(link: LexborNode, text: str) -> bool:
    elements = list(islice(self_and_ancestors(link), 3))
    if any(map(marks_author, elements[:2])):
        return False
    for element in (*elements, *link.css("h2, h3, h4, [class*=title]")):
        if element.tag in ("h1", "h2", "h3", "h4") or _TITLE_NAME.search(names_of(element)):
            return True
    is_in_sentence = any(element.tag in ("p", "blockquote") for element in elements)
    return not is_in_sentence and bool(_TITLE_TEXT.search(text))
