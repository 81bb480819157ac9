"""Learning a site's layout from a sample of its pages: where the content is, and how titles are written.

A page's *own prose* is its running text, less the text that most pages share. The content's container is the deepest
element that the pages have in common and that holds most of their own prose.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from statistics import mean
from typing import NamedTuple

from pydantic import BaseModel
from selectolax.lexbor import LexborHTMLParser, LexborNode

from sitehub_core.content.hidden_elements import is_hidden
from sitehub_web.dom import (
    attribute,
    body_without_scripts,
    largest_match,
    opening_h1,
    parse_or_empty,
    visible_body,
)
from sitehub_web.reading.banners import find_banners
from sitehub_web.reading.comments import remove_comments
from sitehub_web.reading.css_selectors import own_selectors
from sitehub_web.reading.metadata import all_linked_labels, day_of, declared_dates
from sitehub_web.reading.paywall import withhold_paid_parts
from sitehub_web.reading.post_template import learn_posts
from sitehub_web.reading.posts import PostTemplate, read_thread
from sitehub_web.reading.timestamps import TIMESTAMP, find_timestamps
from sitehub_web.reading.titles import TitleStyle, learn_title_style
from sitehub_web.walls import has_password_form

SAMPLE_SIZE = 40
"""The most pages from which a layout is learnt."""

# A text is part of the theme if at least this many pages have it.
_MIN_THEME_PAGES = 2
_MIN_THEME_SHARE = 0.6
# A day is the day of the build if at least this many pages claim to have changed on it.
_MIN_BUILD_DAY_PAGES = 8
_MIN_BUILD_DAY_SHARE = 0.8
_MIN_MENU_PAGES = 5
"""The fewest pages that must all link to a tag before the tag counts as part of the site's menu."""
_MIN_TITLED_SHARE = 0.7
"""The share of pages whose content must start with `<h1>` for the site to count as putting titles in its content."""

_MAX_CONTAINERS = 4
"""The most content selectors that are inferred for one site. Each of the site's page templates may need its own."""
_MIN_PROSE_SHARE = 0.8
"""An element is the content container only if it holds this fraction of the article text, averaged over pages."""
_FULL_VOTE_CHARS = 1000
"""A page with less article text than this gets less weight when a candidate content container is scored.

Such a page says little about where the content ends.
"""
_MIN_CANDIDATE_ONE_IN = 5
"""A CSS selector is a candidate for the content container only if it works on at least one in this many pages.

It works on a page if it names an element that holds most of the page's article text.
"""
_MIN_SUPPORT_SHARE = 0.4
"""A candidate content selector is dropped if it fits under this share of the pages that the best one fits.

The best one here is the candidate that fits the most pages.
"""
_MIN_BARE_SHARE = 1 / 3
"""The share of the pages that must have their prose directly in `<body>`, for that to be a further template.

Every page has a body, so with that template every list and stray file would look like an article.
"""

_MAX_DEPTH = 40
_MIN_SENTENCE_CHARS = 20
"""Text outside a paragraph or a similar element counts as prose from this length on."""
_PROSE_TAGS = frozenset({"p", "pre", "li", "dd", "td", "blockquote", "h2", "h3", "h4", "h5", "h6"})
_PARAGRAPH_TAGS = _PROSE_TAGS - {"td"}
_WRAPPER_TAGS = frozenset({"div", "section", "article", "main", "form", "center"})
_TABLE_TAGS = frozenset({"table", "tbody", "tr", "td"})
_GENERATED_ID = re.compile(r"id\d+")
_NON_PROSE_TAGS = frozenset({"a", "nav", "aside", "header", "footer", "h1", "time"})


class Layout(BaseModel, frozen=True):
    """What the pages of one site have in common: where their content is, and what belongs to the theme."""

    containers: tuple[str, ...] = ()
    """The CSS selector of the content in each of the site's templates, the commonest first."""
    loaders: tuple[str, ...] = ()
    """The CSS selectors of elements that wrap every article and are sent hidden, for a script to show."""
    is_configured: bool = False
    """Whether `containers` is the owner's own selector."""
    posts: PostTemplate | None = None
    """The markup of a thread's posts, if the site is a forum."""
    comments: str = ""
    """The CSS selector of one reader's comment, if the site is a blog that shows them."""
    banners: tuple[str, ...] = ()
    """The fingerprints of the blocks that are inside the content of nearly every page."""
    titles: TitleStyle = TitleStyle()
    """What the theme adds to titles and headings."""
    content_has_title: bool = False
    """Whether the content opens with its own title, as on documentation sites."""
    menu: tuple[str, ...] = ()
    """The tags and categories that every page links to. They are the site's menu, and not any one page's tags."""
    build_day: str = ""
    """The modification date that nearly every page gives, if any. It is really the day on which the site was built."""

    @property
    def has_threads(self) -> bool:
        """Whether the site is a forum, whose pages show threads of posts."""
        return self.posts is not None


@dataclass(slots=True)
class _SampledPage:
    """The body of one sampled page, with the amount of its own prose (text not shared with most pages) per element."""

    body: LexborNode
    prose_by_element: dict[int, int]
    """How many characters of the page's own prose are inside each element, by the element's `mem_id`."""

    @property
    def total_prose(self) -> int:
        """How many characters of prose the whole page has, not counting text that most pages share."""
        return self.prose_in(self.body)

    def prose_in(self, node: LexborNode) -> int:
        """Return how many characters of the page's own prose are inside an element."""
        return self.prose_by_element.get(node.mem_id, 0)

    def only_match(self, selector: str) -> LexborNode | None:
        """Return the element that a CSS selector matches, or None unless there is exactly one."""
        matches = self.body.css(selector)
        return matches[0] if len(matches) == 1 else None


class _ProsePiece(NamedTuple):
    """One piece of running text, with the `mem_id` of each element that contains it."""

    text: str
    ancestor_ids: tuple[int, ...]


class _ContainerRank(NamedTuple):
    """How good a selector is for the content's container. Ranks compare field by field, and higher is better."""

    depth: int
    page_count: int
    brevity: int


def learn_layout(pages: Sequence[str], selector: str, zone: tzinfo) -> Layout:
    """Infer a site's layout from the HTML of sampled pages.

    If the owner has set `selector`, it is used as the CSS selector of the content, and none is inferred.
    """
    trees = [parse_or_empty(html) for html in pages]
    build_day = _find_build_day(trees, zone)  # First, while the trees still have their scripts.
    for tree in trees:
        withhold_paid_parts(tree)
    loaders = _find_loaders(trees)
    bodies = [visible_body(tree, loaders) for tree in trees]
    posts, comments = learn_posts(bodies, selector, zone)
    threads = []
    others = []
    for body in bodies:
        if posts and read_thread(body, posts, find_timestamps(body, zone)):
            threads.append(body)
        else:
            remove_comments(body, comments, selector)
            others.append(body)

    samples = _measure_prose(others)
    containers = (selector,) if selector else _find_containers(samples)
    contents = _main_contents(samples, containers)
    return Layout(
        containers=containers,
        loaders=loaders,
        is_configured=bool(selector),
        posts=posts,
        comments=comments,
        banners=find_banners(contents),
        titles=learn_title_style(threads or others),
        content_has_title=_open_with_title(contents),
        menu=_find_menu_labels(bodies),
        build_day=build_day,
    )


def guess_container(body: LexborNode) -> LexborNode:
    """Guess which element holds a page's content, for a page that matches none of the site's content selectors."""
    [sample] = _measure_prose([body])
    return _path_to_prose(sample)[-1]


def _find_build_day(trees: Sequence[LexborHTMLParser], zone: tzinfo) -> str:
    """Return the day on which nearly all the pages claim to have changed, or "" if there is no such day."""
    days = Counter(day_of(declared_dates(tree, zone).updated) for tree in trees)
    min_pages = max(_MIN_BUILD_DAY_PAGES, _MIN_BUILD_DAY_SHARE * len(trees))
    for day, page_count in days.items():
        if page_count >= min_pages:
            return day
    return ""


def _min_pages_for_theme(page_count: int) -> float:
    return max(_MIN_THEME_PAGES, _MIN_THEME_SHARE * page_count)


def _main_contents(samples: Sequence[_SampledPage], containers: tuple[str, ...]) -> list[LexborNode]:
    """Return the content's element on each of the pages that use the site's commonest template."""
    if not containers:
        return []
    matches = [sample.only_match(containers[0]) for sample in samples]
    return [container for container in matches if container]


def _open_with_title(contents: Sequence[LexborNode]) -> bool:
    """Return whether most of the pages' contents start with an `<h1>`."""
    titled = [container for container in contents if opening_h1(container)]
    return len(titled) > _MIN_TITLED_SHARE * len(contents)


def _find_menu_labels(bodies: Sequence[LexborNode]) -> tuple[str, ...]:
    """Return the tags and categories that every sampled page links to."""
    if len(bodies) < _MIN_MENU_PAGES:
        return ()
    return tuple(sorted(set.intersection(*map(all_linked_labels, bodies))))


def _measure_prose(bodies: Sequence[LexborNode]) -> list[_SampledPage]:
    """Measure how much of each page's own prose is in each element. Text that most pages share is not counted."""
    pieces_of_pages = [list(_prose_pieces(body)) for body in bodies]
    pages_with_text: Counter[str] = Counter()
    for pieces in pieces_of_pages:
        pages_with_text.update({piece.text for piece in pieces})
    min_theme_pages = _min_pages_for_theme(len(bodies))

    samples = []
    for body, pieces in zip(bodies, pieces_of_pages, strict=True):
        prose_by_element: dict[int, int] = defaultdict(int)
        for text, ancestor_ids in pieces:
            if pages_with_text[text] >= min_theme_pages:
                continue
            for element_id in ancestor_ids:
                prose_by_element[element_id] += len(text)
        samples.append(_SampledPage(body, prose_by_element))
    return samples


def _prose_pieces(body: LexborNode) -> Iterator[_ProsePiece]:
    """Yield each piece of running text in a page's body, leaving out links and menus."""
    stack: list[tuple[LexborNode, tuple[int, ...], bool]] = [(body, (body.mem_id,), False)]
    while stack:
        node, ancestor_ids, is_in_prose_tag = stack.pop()
        for child in node.iter(include_text=True):
            if child.is_text_node:
                text = (child.text_content or "").strip()
                is_prose = is_in_prose_tag or _is_sentence(text)
                if text and is_prose:
                    yield _ProsePiece(text, ancestor_ids)
            elif child.tag == "pre":
                yield _ProsePiece(child.text(), ancestor_ids)
            elif _may_hold_prose(child):
                child_ids = ancestor_ids
                if len(ancestor_ids) < _MAX_DEPTH:
                    child_ids = (*ancestor_ids, child.mem_id)
                stack.append((child, child_ids, is_in_prose_tag or child.tag in _PROSE_TAGS))


def _is_sentence(text: str) -> bool:
    """Return whether a text is as long as a sentence, not counting the date that makes a byline long."""
    return (
        len(text) >= _MIN_SENTENCE_CHARS
        and len(" ".join(TIMESTAMP.sub("", text).split())) >= _MIN_SENTENCE_CHARS
    )


def _may_hold_prose(node: LexborNode) -> bool:
    return node.is_element_node and node.tag not in _NON_PROSE_TAGS


def _path_to_prose(sample: _SampledPage) -> list[LexborNode]:
    """Return the nested elements that each hold over half of a page's own prose, from the body inwards."""
    path = [sample.body]
    while child := _child_with_most_prose(sample, path[-1]):
        path.append(child)
    return path


def _child_with_most_prose(sample: _SampledPage, node: LexborNode) -> LexborNode | None:
    """Return the wrapper directly inside `node` that holds over half of the page's own prose.

    Returns None if there is no such wrapper, or if `node` has several paragraphs and so is the content itself.
    """
    children = [child for child in node.iter() if sample.prose_in(child)]
    paragraphs = [child for child in children if child.tag in _PARAGRAPH_TAGS]
    if len(paragraphs) > 1:
        return None
    for child in children:
        if sample.prose_in(child) > sample.total_prose / 2 and _is_wrapper(child):
            return child
    return None


def _is_wrapper(node: LexborNode) -> bool:
    """Return whether an element is the kind that a theme wraps content in, such as a `<div>` or a layout table."""
    if node.tag in _TABLE_TAGS:
        return len(node.css("td > p")) > 1
    # A syntax highlighter's frame holds most of many a short article.
    is_code_frame = not node.css_first("p, h2, h3, li") and node.css_first("pre")
    if is_code_frame:
        return False
    # Sphinx numbers its sections' ids, so `#id1` is another part of the article on each page.
    if _GENERATED_ID.fullmatch(attribute(node, "id")):
        return False
    is_custom_element = "-" in (node.tag or "")
    return node.tag in _WRAPPER_TAGS or is_custom_element


def _selectors_at(path: Sequence[LexborNode], depth: int) -> list[str]:
    """Return CSS selectors for `path[depth]`, where `path` is a chain of elements from the body inwards.

    Some use only the element's own class, id or tag, such as `div.post`. The others start from the nearest ancestor
    that has such a selector, as in `#main > div > div`.
    """
    node = path[depth]
    selectors = own_selectors(node)
    endings = list(selectors) or [node.tag or ""]
    for ancestor in reversed(path[:depth]):
        ancestor_selectors = own_selectors(ancestor)
        if ancestor_selectors:
            for start in ancestor_selectors:
                selectors += [f"{start} > {ending}" for ending in endings]
            break
        endings = [f"{ancestor.tag} > {ending}" for ending in endings]
    return selectors


def _find_loaders(trees: Sequence[LexborHTMLParser]) -> tuple[str, ...]:
    """Return the selectors of the wrappers around the whole article that the theme sends hidden on every page.

    A script presumably shows them once the page has loaded, so their text counts as visible.
    """
    samples = _measure_prose([body_without_scripts(tree) for tree in trees])
    wrappers_of_pages = [set(_hidden_wrappers(sample)) for sample in samples]
    page_counts: Counter[str] = Counter()
    for wrappers in wrappers_of_pages:
        page_counts.update(wrappers)
    half_of_pages = max(1, len(samples) / 2)
    candidates = sorted(selector for selector, count in page_counts.items() if count > half_of_pages)
    if not candidates:
        return ()

    # A page that shares no element with the hidden pages, such as a demo, says nothing about the theme.
    outlines = [_outline(sample) for sample in samples]
    theme_outline: set[str] = set()
    for outline, wrappers in zip(outlines, wrappers_of_pages, strict=True):
        if wrappers:
            theme_outline |= outline
    themed_trees = []
    for tree, outline in zip(trees, outlines, strict=True):
        if not theme_outline or outline & theme_outline:
            themed_trees.append(tree)
    return tuple(selector for selector in candidates if _is_hidden_on_all(themed_trees, selector))


def _hidden_wrappers(sample: _SampledPage) -> Iterator[str]:
    """Yield the selectors of the hidden elements that wrap a page's whole article.

    A hidden element beside a visible excerpt or a password form does not count: that text is meant to stay hidden.
    """
    html = sample.body.parent
    if html and is_hidden(html.attributes):
        yield "html"
    path = _path_to_prose(sample)
    for depth, node in enumerate(path):
        if not is_hidden(node.attributes):
            continue
        has_all_prose = _prose_without_headings(sample, node) == _prose_without_headings(sample, sample.body)
        is_whole_article = has_all_prose or node.css_first("h1")
        is_locked = has_password_form(sample.body) and not has_password_form(node)
        if is_whole_article and not is_locked:
            yield from _selectors_at(path, depth)


def _prose_without_headings(sample: _SampledPage, node: LexborNode) -> int:
    heading_chars = sum(map(sample.prose_in, node.css("h2, h3, h4")))
    return sample.prose_in(node) - heading_chars


def _outline(sample: _SampledPage) -> set[str]:
    """Return the selectors of the elements between a page's body and its prose."""
    path = _path_to_prose(sample)
    selectors = set()
    for depth in range(1, len(path)):
        selectors.update(_selectors_at(path, depth))
    return selectors


def _is_hidden_on_all(trees: Sequence[LexborHTMLParser], selector: str) -> bool:
    for tree in trees:
        node = largest_match(tree, selector)
        if not node or not is_hidden(node.attributes):
            return False
    return True


def _find_containers(samples: Sequence[_SampledPage]) -> tuple[str, ...]:
    """Return a CSS selector for the content element of each of the site's page templates.

    The first is inferred from all the sampled pages, and each later one from the pages that no earlier one matches.
    """
    remaining = [sample for sample in samples if sample.total_prose]
    containers: list[str] = []
    while remaining and len(containers) < _MAX_CONTAINERS:
        min_pages = 2 if containers else 1  # One odd page does not make a further template.
        selector = _best_container(remaining, min_pages)
        are_strays = selector == "body" and len(remaining) < _MIN_BARE_SHARE * len(samples)
        if not selector or (containers and are_strays):
            break
        containers.append(selector)
        remaining = [sample for sample in remaining if not sample.body.css_first(selector)]
    return tuple(containers)


def _best_container(samples: Sequence[_SampledPage], min_pages: int) -> str | None:
    """Return the CSS selector that best locates the content in the sampled pages, or None if none fits enough pages.

    The best one names the deepest element that still holds most of the article text on many of the pages.
    """
    ranks = {}
    for selector, depths in _selector_depths(samples).items():
        if len(depths) < max(min_pages, len(samples) / _MIN_CANDIDATE_ONE_IN):
            continue
        page_count = _count_fitting_pages(samples, selector)
        if page_count >= min_pages:
            ranks[selector] = _ContainerRank(round(mean(depths)), page_count, brevity=-selector.count(">"))
    if not ranks:
        return None
    min_page_count = _MIN_SUPPORT_SHARE * max(rank.page_count for rank in ranks.values())
    widely_fitting = [selector for selector, rank in ranks.items() if rank.page_count >= min_page_count]
    return max(widely_fitting, key=lambda selector: ranks[selector])


def _selector_depths(samples: Sequence[_SampledPage]) -> dict[str, list[int]]:
    """Return the CSS selectors of the elements that hold most of a page's prose, across all the sampled pages.

    Each selector maps to the depths below `<body>` at which it was seen.
    """
    depths = defaultdict(list)
    for sample in samples:
        path = _path_to_prose(sample)
        for depth in range(len(path)):
            for selector in _selectors_at(path, depth):
                depths[selector].append(depth)
    return depths


def _count_fitting_pages(samples: Sequence[_SampledPage], selector: str) -> int:
    """Count the sampled pages on which a CSS selector matches exactly one element.

    Returns 0 if, on average, that element holds less than `_MIN_PROSE_SHARE` of its page's prose.
    """
    page_count = 0
    total_weight = 0
    weighted_share = 0.0
    for sample in samples:
        container = sample.only_match(selector)
        if not container:
            continue
        weight = min(sample.total_prose, _FULL_VOTE_CHARS)
        share = sample.prose_in(container) / sample.total_prose
        page_count += 1
        total_weight += weight
        weighted_share += share * weight
    if weighted_share < _MIN_PROSE_SHARE * total_weight:
        return 0
    return page_count
