"""Learning how a site marks up its posts, from the blocks that repeat on its pages, each with a date and its own text.

Such blocks are a forum's posts, a blog's comments, or the entries of a list. `forum_signs` tells the first two apart.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import tzinfo
from itertools import islice
from statistics import median_low
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from sitehub_web.dom import holder_ids, self_and_ancestors
from sitehub_web.reading.authors import find_author, possible_authors
from sitehub_web.reading.blocks import MAX_BLOCKS_PER_PAGE, Block, blocks_around, element_of, elements_of
from sitehub_web.reading.css_selectors import markup_of, own_selectors, selectors_of
from sitehub_web.reading.forum_signs import is_comment_on, is_forum
from sitehub_web.reading.furniture import find_furniture
from sitehub_web.reading.own_text import measure_own_text
from sitehub_web.reading.posts import Post, PostTemplate, are_teasers, find_posts, is_signed, read_thread
from sitehub_web.reading.timestamps import find_timestamps

_MAX_GROUPS = 4
_MAX_CANDIDATES = 16
_MIN_PAGE_SHARE = 0.2
"""The share of the sampled pages that must have posts. One page of dated entries makes no forum."""
_MIN_BLOCK_SHARE = 0.5
"""The share of the blocks in which a selector must match, to be a candidate for the body."""
_MIN_TEXT_SHARE = 0.8
"""The share of the best candidate's own text that a deeper candidate must hold."""
_MIN_SIGNED_SHARE = 0.9
_MIN_UNDATED_OPENING_CHARS = 30
_MIN_NOTE_CHARS = 5
_MIN_LABEL_COUNT = 3
_MAX_WHOLE_POST_CANDIDATES = 3
_BODY_TAGS = frozenset({"div", "section", "article", "td", "dd", "li"})
_TEXT_TAGS = frozenset({"p", "span", "blockquote", "pre", "font"})
"""The elements that may be a post's body if they have a class, and are otherwise a part of its text."""


class RepeatedPosts(NamedTuple):
    """What the repeated blocks of a site turned out to be."""

    template: PostTemplate | None = None
    """The markup of the posts, if the site is a forum."""
    comments: str = ""
    """The CSS selector of one reader's comment, if the site is a blog."""


@dataclass(slots=True)
class _Candidate:
    """What is known of the elements that one CSS selector matches in the blocks."""

    own_text: float = 0
    elements: list[LexborNode] = field(default_factory=list)
    heights: list[int] = field(default_factory=list)
    is_part_of_text: bool = False
    """Whether a match has more of the post's text beside it."""


def learn_posts(pages: Sequence[LexborNode], selector: str, zone: tzinfo) -> RepeatedPosts:
    """Learn the markup of a forum's posts or of a blog's comments from the visible bodies of sampled pages.

    If the owner has set `selector`, only its matches can be the posts' bodies.
    """
    learner = _Learner(pages, selector, zone)
    dated = learner.learn(learner.repeated_blocks(is_dated=True), is_dated=True)
    if dated.template:
        return dated
    replies = learner.learn(learner.lone_replies(), is_dated=True)
    if replies.template:
        return replies
    if dated.comments:
        return dated
    return RepeatedPosts(learner.learn(learner.repeated_blocks(is_dated=False), is_dated=False).template)


def learn_from_page(page: LexborNode, selector: str, zone: tzinfo) -> PostTemplate | None:
    """Return the template of a page's posts, if the content's selector matches the bodies of a thread's posts.

    On a forum with few replies, none of the sampled threads may have had one.
    """
    learner = _Learner([page], selector, zone)
    return learner.learn(learner.repeated_blocks(is_dated=True), is_dated=True).template


class _Learner:
    """Learns the posts' markup from one sample of pages."""

    def __init__(self, pages: Sequence[LexborNode], selector: str, zone: tzinfo) -> None:
        self._pages = pages
        self._selector = selector
        self._timestamps = {page.mem_id: list(find_timestamps(page, zone)) for page in pages}
        self._own_text = measure_own_text(pages)

    def learn(self, groups: Sequence[list[Block]], *, is_dated: bool) -> RepeatedPosts:
        """Return the template of the first group of blocks that are a forum's posts, or else the blog's comments."""
        comments = ""
        for blocks in groups:
            template = self._fit_template(blocks, is_dated=is_dated)
            if not template:
                continue
            template = self._add_opening(template)
            threads = self._read_threads(template)
            if not self._is_common(len(threads)):
                continue
            if self._hold_most_text(threads) and is_forum(threads, has_same_markup=not template.opening):
                template = self._add_nested_posts(template, threads)
                furniture = find_furniture(threads)
                return RepeatedPosts(template.model_copy(update={"furniture": furniture}))
            if not self._selector and self._replies_have_text(threads):
                comments = comments or self._comment_selector(threads, template)
        return RepeatedPosts(comments=comments)

    def repeated_blocks(self, *, is_dated: bool) -> list[list[Block]]:
        """Return the groups of blocks whose timestamps or authors have the same markup, the wordiest first."""
        groups: dict[str, list[Block]] = defaultdict(list)
        for page in self._pages:
            marks_by_markup = defaultdict(list)
            for mark in self._find_marks(page, is_dated=is_dated):
                marks_by_markup[markup_of(mark)].append(mark)
            for markup, marks in marks_by_markup.items():
                blocks = blocks_around(page, marks)
                if not are_teasers([block.nodes for block in blocks]):
                    groups[markup] += blocks
        return self._wordiest(groups.values())

    def lone_replies(self) -> list[list[Block]]:
        """Return the groups of each page's second dated block, for a forum where no thread has two replies."""
        groups: dict[str, list[Block]] = defaultdict(list)
        for page in self._pages:
            for block in blocks_around(page, self._find_marks(page, is_dated=True))[1:3]:
                groups[markup_of(block.mark)].append(block)
        return self._wordiest(groups.values())

    def _wordiest(self, groups: Iterable[list[Block]]) -> list[list[Block]]:
        with_text = [blocks for blocks in groups if self._text_in_blocks(blocks)]
        return sorted(with_text, key=self._text_in_blocks, reverse=True)[:_MAX_GROUPS]

    def _read_threads(self, template: PostTemplate) -> list[list[Post]]:
        threads = [read_thread(page, template, self._timestamps[page.mem_id]) for page in self._pages]
        return [posts for posts in threads if posts]

    def _hold_most_text(self, threads: Sequence[Sequence[Post]]) -> bool:
        """Return whether the posts are the content of their pages, and not links or blocks beside an article."""
        if not self._replies_have_text(threads):
            return False
        in_posts = 0.0
        in_pages = 0.0
        for posts in threads:
            for post in posts:
                in_posts += sum(map(self._text_in, (post.body, *post.surroundings)))
            in_pages += max(map(self._text_in, self_and_ancestors(posts[0].body)))
        return in_posts > in_pages / 2

    def _replies_have_text(self, threads: Sequence[Sequence[Post]]) -> bool:
        """Return whether most of the supposed replies say something, and are not just bylines or dated headings."""
        replies = [post for posts in threads for post in posts[1:]]
        return sum(self._text_in(post.body) > 0 for post in replies) > len(replies) / 2

    def _add_nested_posts(self, template: PostTemplate, threads: Sequence[Sequence[Post]]) -> PostTemplate:
        """Add the selector of the dated texts that are inside the known posts, as the notes under an answer are."""
        if self._selector or template.holds_byline or not template.is_dated:
            return template
        posts = [post for thread in threads for post in thread]
        surrounding_ids = {node.mem_id for post in posts for node in post.surroundings}
        known_ids = holder_ids(post.body for post in posts)
        known_ids.update(post.timestamp.node.mem_id for post in posts if post.timestamp)
        groups: dict[str, list[Block]] = defaultdict(list)
        for page in self._pages:
            for block in blocks_around(page, self._find_marks(page, is_dated=True)):
                is_known = block.mark.mem_id in known_ids or block.nodes[0].mem_id in known_ids
                if not is_known and not surrounding_ids.isdisjoint(holder_ids(block.nodes[:1])):
                    groups[markup_of(block.mark)].append(block._replace(nodes=block.nodes[:1]))
        for blocks in self._wordiest(groups.values()):
            nested = self._fit_template(blocks, is_dated=True)
            if nested and not nested.holds_byline and self._are_signed_texts(blocks):
                return template.model_copy(update={"body": f"{template.body}, {nested.body}"})
        return template

    def _are_signed_texts(self, blocks: Sequence[Block]) -> bool:
        """Return whether the blocks each name an author and say something new, which a user's card does not."""
        authors = [find_author(block.nodes) for block in blocks]
        is_signed_each = all(author and author.is_marked for author in authors)
        return is_signed_each and self._text_in_blocks(blocks) >= _MIN_NOTE_CHARS * len(blocks)

    def _is_common(self, page_count: int) -> bool:
        return page_count >= max(min(2, len(self._pages)), _MIN_PAGE_SHARE * len(self._pages))

    def _text_in(self, node: LexborNode) -> float:
        return self._own_text.get(node.mem_id, 0)

    def _text_in_blocks(self, blocks: Sequence[Block]) -> float:
        return sum(self._text_in(node) for block in blocks for node in block.nodes)

    def _find_marks(self, page: LexborNode, *, is_dated: bool) -> list[LexborNode]:
        if is_dated:
            return [timestamp.node for timestamp in self._timestamps[page.mem_id]]
        return [author.node for author in possible_authors([page]) if author.is_marked]

    def _fit_template(self, blocks: Sequence[Block], *, is_dated: bool) -> PostTemplate | None:
        """Return the template that finds the blocks' text and nothing else, or None if there is none."""
        pages = list({block.page.mem_id: block.page for block in blocks}.values())
        labels = _find_labels(blocks)
        best = None
        best_rank = (0, 0)
        for template in islice(self._candidate_templates(blocks), _MAX_CANDIDATES):
            template = template.model_copy(update={"is_dated": is_dated, "labels": labels})
            posts = [
                post for page in pages for post in find_posts(page, template, self._timestamps[page.mem_id])
            ]
            signed_count = sum(is_signed(post, template) for post in posts)
            if signed_count < _MIN_SIGNED_SHARE * len(posts):
                continue
            if signed_count < _MIN_BLOCK_SHARE * len(blocks):
                continue
            rank = (not template.holds_byline, 2 * signed_count - len(posts))
            if rank > best_rank:
                best = template
                best_rank = rank
        return best

    def _candidate_templates(self, blocks: Sequence[Block]) -> Iterator[PostTemplate]:
        """Yield the templates that may fit the blocks. Of those that find as many posts, the first is the best."""
        if self._selector:
            yield from self._templates_for_selector(blocks)
            return
        candidates = self._body_candidates(blocks)
        most_text = max((candidate.own_text for candidate in candidates.values()), default=0)
        if most_text > self._text_in_blocks(blocks) / 3:
            rich = {
                selector: candidate
                for selector, candidate in candidates.items()
                if candidate.own_text >= _MIN_TEXT_SHARE * most_text
            }
            heights = {selector: median_low(candidate.heights) for selector, candidate in rich.items()}
            deepest = max(heights.values())
            by_depth = sorted(rich, key=lambda selector: (-heights[selector], selector.count(">")))
            wrapper = self._find_wrapper(rich, deepest)
            for selector in by_depth:
                if heights[selector] == deepest:
                    yield PostTemplate(body=selector, height=deepest, wrapper=wrapper)
                    if wrapper:
                        yield PostTemplate(body=selector, height=deepest)
        whole_posts = Counter(selector for block in blocks for selector in selectors_of(block.nodes[0]))
        for selector, _ in whole_posts.most_common(_MAX_WHOLE_POST_CANDIDATES):
            yield PostTemplate(body=selector, height=0, holds_byline=True)

    def _templates_for_selector(self, blocks: Sequence[Block]) -> Iterator[PostTemplate]:
        pages = {block.page.mem_id: block.page for block in blocks}
        match_ids = {match.mem_id for page in pages.values() for match in page.css(self._selector)}
        heights = []
        for block in blocks:
            heights += [height for element, height in elements_of(block) if element.mem_id in match_ids]
        if heights:
            yield PostTemplate(body=self._selector, height=median_low(heights))
            yield PostTemplate(body=self._selector, height=0, holds_byline=True)

    def _body_candidates(self, blocks: Sequence[Block]) -> dict[str, _Candidate]:
        """Return the CSS selectors that match one element in most blocks, which does not hold the block's date."""
        candidates: dict[str, _Candidate] = defaultdict(_Candidate)
        for block in blocks:
            byline_ids = holder_ids([element_of(block.mark)])
            seen: dict[str, LexborNode] = {}
            for element, height in elements_of(block):
                if element.mem_id in byline_ids or not _may_be_body(element):
                    continue
                for selector in selectors_of(element):
                    candidate = candidates[selector]
                    if selector in seen:
                        candidate.is_part_of_text |= _parent_id(seen[selector]) == _parent_id(element)
                        continue
                    seen[selector] = element
                    candidate.own_text += self._text_in(element)
                    candidate.elements.append(element)
                    candidate.heights.append(height)
        return {
            selector: candidate
            for selector, candidate in candidates.items()
            if len(candidate.elements) >= _MIN_BLOCK_SHARE * len(blocks)
            and not candidate.is_part_of_text
            and not any(map(self._has_text_beside, candidate.elements))
        }

    def _has_text_beside(self, element: LexborNode) -> bool:
        """Return whether an element has a quotation or a code block beside it, and so is only a part of a post."""
        parent = element.parent
        if not parent:
            return False
        siblings = [child for child in parent.iter() if child.mem_id != element.mem_id]
        return any(sibling.tag in ("blockquote", "pre") and self._text_in(sibling) for sibling in siblings)

    def _find_wrapper(self, candidates: dict[str, _Candidate], body_height: int) -> str:
        """Return the selector of an element around the body that more blocks have than have the body, or ""."""
        body_count = 0
        for candidate in candidates.values():
            if median_low(candidate.heights) == body_height:
                body_count = max(body_count, len(candidate.elements))
        commoner = [selector for selector in candidates if len(candidates[selector].elements) > body_count]
        return max(commoner, key=lambda selector: median_low(candidates[selector].heights), default="")

    def _add_opening(self, template: PostTemplate) -> PostTemplate:
        """Add the selector of an opening post that comes before the repeated blocks, if the pages have one."""
        if self._selector:
            return template
        votes: Counter[str] = Counter()
        pages_with_posts = []
        for page in self._pages:
            posts = read_thread(page, template, self._timestamps[page.mem_id])
            if not posts:
                continue
            pages_with_posts.append(page)
            opening = self._text_before(page, posts[0])
            if opening:
                votes.update(each for each in selectors_of(opening) if len(page.css(each)) == 1)
        if not votes:
            return template
        selector, _ = votes.most_common(1)[0]
        with_opening = template.model_copy(update={"opening": selector})
        page_count = sum(self._has_opening(page, template, with_opening) for page in pages_with_posts)
        return with_opening if page_count > len(pages_with_posts) / 2 else template

    def _has_opening(self, page: LexborNode, template: PostTemplate, with_opening: PostTemplate) -> bool:
        """Return whether what `with_opening` adds is a post, and not a heading for the first of the others."""
        replies = find_posts(page, template, self._timestamps[page.mem_id])
        posts = find_posts(page, with_opening, self._timestamps[page.mem_id])
        if len(posts) <= len(replies):
            return False
        opening, first_reply = posts[:2]
        has_other_author = opening.author_name != first_reply.author_name
        if opening.timestamp and (opening.posted_at != first_reply.posted_at or has_other_author):
            return True
        if is_comment_on(first_reply, opening):
            return True
        return self._text_in(opening.body) >= _MIN_UNDATED_OPENING_CHARS

    def _text_before(self, page: LexborNode, first_post: Post) -> LexborNode | None:
        """Return the element that holds most of the page's own text ahead of its first repeated block."""
        own_ids = {node.mem_id for node in first_post.surroundings}
        earlier = []
        for ancestor in self_and_ancestors(first_post.body):
            sibling = ancestor.prev
            while sibling and ancestor.tag not in ("body", "html"):
                if sibling.is_element_node and sibling.mem_id not in own_ids and sibling.tag != "aside":
                    earlier.append(sibling)
                sibling = sibling.prev
        element = max(earlier, key=self._text_in, default=None)
        if not element or self._text_in(element) < 1:
            return None
        while inner := self._main_child(element):
            element = inner
        return element

    def _main_child(self, element: LexborNode) -> LexborNode | None:
        """Return the child that holds most of an element's own text, unless that child is one paragraph of several."""
        children = [child for child in element.iter() if self._text_in(child)]
        child = max(children, key=self._text_in, default=None)
        if not child or self._text_in(child) <= self._text_in(element) / 2 or self._has_text_beside(child):
            return None
        if _may_be_body(child) or child.tag in ("form", "main", "table", "tbody", "tr"):
            return child
        return None

    def _comment_selector(self, threads: Sequence[Sequence[Post]], template: PostTemplate) -> str:
        """Return a CSS selector that matches the signed blocks under each post and not the post itself, or ""."""
        replies = [post for posts in threads for post in posts[1:MAX_BLOCKS_PER_PAGE]]
        authors = {post.author_name for post in replies} - {""}
        if len(authors) <= 1 or not self._is_common(sum(len(posts) > 1 for posts in threads)):
            return ""
        votes: Counter[str] = Counter()
        for post in replies:
            *_, block = islice(self_and_ancestors(post.body), template.height + 1)
            votes.update(selectors_of(block))
        for posts in threads:
            for element in self_and_ancestors(posts[0].body):
                for selector in selectors_of(element):
                    del votes[selector]
        return max(votes, key=lambda selector: (votes[selector], selector.count(">")), default="")


def _parent_id(element: LexborNode) -> int | None:
    return element.parent.mem_id if element.parent else None


def _may_be_body(element: LexborNode) -> bool:
    return element.tag in _BODY_TAGS or (element.tag in _TEXT_TAGS and bool(own_selectors(element)))


def _find_labels(blocks: Sequence[Block]) -> tuple[str, ...]:
    """Return the short texts that nearly all the blocks have."""
    counts: Counter[str] = Counter()
    for block in blocks:
        counts.update({author.name for author in possible_authors(block.nodes)})
    min_count = max(_MIN_LABEL_COUNT, _MIN_SIGNED_SHARE * len(blocks))
    return tuple(sorted(name for name, count in counts.items() if count >= min_count))
