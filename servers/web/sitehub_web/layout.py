"""Learning, from a sample of a site's pages, where its templates put the content and how they write titles.

The content's container is the deepest element that the pages share and that holds most of the prose which
differs between them.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from statistics import mean

from pydantic import BaseModel
from selectolax.lexbor import LexborHTMLParser, LexborNode

from sitehub_core.content.inline import is_hidden
from sitehub_web.metadata import declared_dates, label_names
from sitehub_web.page import attribute, largest_match, parse, sent_body, text_of, visible_body
from sitehub_web.paywall import withhold_paid_parts
from sitehub_web.walls import has_password_form

SAMPLE_SIZE = 40
_LEAST_SHARE = 0.8
"""Of a page's own prose, on average, that a container holds."""
_MOST_CONTAINERS = 4
_MOST_DEPTH = 40
_LEAST_FOR_MENU = 5
_SENTENCE_CHARS = 20
_PROSE = frozenset({"p", "pre", "li", "dd", "td", "blockquote", "h2", "h3", "h4", "h5", "h6"})
_WRAPPERS = frozenset({"div", "section", "article", "main", "form", "center"})
_LAYOUT_TABLE = frozenset({"table", "tbody", "tr", "td"})
_NOT_PROSE = frozenset({"a", "nav", "aside", "header", "footer", "h1", "time"})
_CSS_NAME = re.compile(r"-?[A-Za-z_][\w-]*")
_COMMENTS = re.compile(
    r"(?:^|\s)(?:comments?(?:[-_]?(?:list|area|section|wrap\w*|container))?|respond)(?:\s|$)"
)
_SEPARATOR = re.compile(r"\s[-–—|·•:/»>~]{1,2}\s|\s?[|｜丨_·]\s?")


class Layout(BaseModel, frozen=True):
    """What the pages of one site have in common."""

    containers: tuple[str, ...] = ()
    """The CSS selector of each template's content, the commonest first."""
    loaders: tuple[str, ...] = ()
    """The selectors of what wraps every article and is sent hidden, for a script to show."""
    title_prefix: str = ""
    title_suffix: str = ""
    content_has_title: bool = False
    """Whether the content opens with its own title, as on sites of documentation."""
    menu: tuple[str, ...] = ()
    """The tags and categories that every page links to, and so are no page's own."""
    build_day: str = ""
    """The day on which nearly every page claims to have changed."""


@dataclass(slots=True)
class _Sample:
    body: LexborNode
    weights: dict[int, int]
    """For each element, how much of the page's own prose is inside it."""

    def weight(self, node: LexborNode) -> int:
        return self.weights.get(node.mem_id, 0)

    def only(self, selector: str) -> LexborNode | None:
        found = self.body.css(selector)
        return found[0] if len(found) == 1 else None


def learn(pages: Sequence[str], selector: str, zone: tzinfo) -> Layout:
    trees = [parse(html) for html in pages]
    changed = Counter(str(declared_dates(tree, zone).updated or "")[:10] for tree in trees)
    titles = [text_of(title) for tree in trees if (title := tree.css_first("head > title"))]
    for tree in trees:
        withhold_paid_parts(tree)
    loaders = _loaders(trees)
    samples = _weighed([visible_body(tree, loaders) for tree in trees])
    containers = (selector,) if selector else _containers(samples)
    found = [node for sample in samples if containers and (node := sample.only(containers[0]))]
    labels = Counter(name for sample in samples for name in label_names(sample.body))
    day, count = changed.most_common(1)[0] if changed else ("", 0)
    return Layout(
        containers=containers,
        loaders=loaders,
        title_prefix=_shared_start(titles),
        title_suffix=_shared_start([title[::-1] for title in titles])[::-1],
        content_has_title=sum(bool(opening_h1(node)) for node in found) > 0.7 * len(found),
        menu=tuple(
            sorted(name for name, pages in labels.items() if pages >= max(_LEAST_FOR_MENU, len(samples)))
        ),
        build_day=day if count >= max(8, 0.8 * len(pages)) else "",
    )


def own_container(body: LexborNode) -> LexborNode:
    """The best guess for a page whose template was not in the sample."""
    [sample] = _weighed([body])
    return [*_descent(sample)][-1]


def opening_h1(container: LexborNode) -> LexborNode | None:
    first = container.css_first("h1, h2, h3, pre")
    return first if first and first.tag == "h1" else None


def is_comments(node: LexborNode) -> bool:
    names = f"{attribute(node, 'id')} {attribute(node, 'class')}".lower()
    return node.tag in ("div", "section", "ol", "ul") and bool(_COMMENTS.search(names))


def _weighed(bodies: Sequence[LexborNode]) -> list[_Sample]:
    texts = [list(_prose(body)) for body in bodies]
    pages_with = Counter(text for page in texts for text in {text for text, _ in page})
    common = max(2, 0.6 * len(bodies))
    samples = []
    for body, page in zip(bodies, texts, strict=True):
        own = [(text, chain) for text, chain in page if pages_with[text] < common]
        weights: dict[int, int] = defaultdict(int)
        for text, chain in own:
            for element in chain:
                weights[element] += len(text)
        samples.append(_Sample(body, weights))
    return samples


def _prose(body: LexborNode) -> Iterator[tuple[str, tuple[int, ...]]]:
    """Each piece of running text, with the elements around it."""
    waiting: list[tuple[LexborNode, tuple[int, ...], bool]] = [(body, (body.mem_id,), False)]
    while waiting:
        node, chain, in_prose = waiting.pop()
        for child in node.iter(include_text=True):
            if child.is_text_node:
                text = (child.text_content or "").strip()
                if text and (in_prose or len(text) >= _SENTENCE_CHARS):
                    yield text, chain
            elif child.tag == "pre":
                yield child.text(), chain
            elif child.is_element_node and child.tag not in _NOT_PROSE and not is_comments(child):
                deeper = (*chain, child.mem_id) if len(chain) < _MOST_DEPTH else chain
                waiting.append((child, deeper, in_prose or child.tag in _PROSE))


def _descent(sample: _Sample) -> Iterator[LexborNode]:
    """From the body down, the elements that hold most of the page's prose."""
    node: LexborNode | None = sample.body
    least = sample.weight(sample.body) / 2
    while node:
        yield node
        children = list(node.iter())
        if sum(child.tag in _PROSE - {"td"} and sample.weight(child) > 0 for child in children) >= 2:
            return
        wrappers = [child for child in children if _is_wrapper(child) and sample.weight(child) > least]
        node = wrappers[0] if wrappers else None


def _is_wrapper(node: LexborNode) -> bool:
    if node.tag in _LAYOUT_TABLE:
        return len(node.css("td > p")) > 1
    # A highlighter's frame holds most of many a short article.
    is_code = not node.css_first("p, h2, h3, li") and node.css_first("pre")
    return (node.tag in _WRAPPERS or "-" in (node.tag or "")) and not is_code


def _names(node: LexborNode) -> list[str]:
    tag, identifier = node.tag or "", attribute(node, "id")
    names = [f"{tag}.{name}" for name in attribute(node, "class").split()[:8] if _CSS_NAME.fullmatch(name)]
    names += [f"#{identifier}"] if _CSS_NAME.fullmatch(identifier) else []
    return names + ([tag] if tag in ("article", "main", "body") else [])


def _selectors(chain: Sequence[LexborNode]) -> list[str]:
    """Ways of naming the last element: by itself, or below the nearest one that has a name."""
    own = _names(chain[-1])
    steps = own or [chain[-1].tag or ""]
    for ancestor in reversed(chain[:-1]):
        if above := _names(ancestor):
            return own + [f"{name} > {step}" for name in above for step in steps]
        steps = [f"{ancestor.tag} > {step}" for step in steps]
    return own


def _loaders(trees: Sequence[LexborHTMLParser]) -> tuple[str, ...]:
    """The selectors of the elements that hide the whole article on every page of the site's theme."""
    samples = _weighed([sent_body(tree) for tree in trees])
    wrappers = [set(_hidden_wrappers(sample)) for sample in samples]
    votes = Counter(selector for selectors in wrappers for selector in selectors)
    common = sorted(selector for selector, pages in votes.items() if pages > max(1, len(samples) / 2))
    if not common:
        return ()
    # A page that shares no element with these, such as a demo, says nothing about the theme.
    outlines = [_outline(sample) for sample in samples]
    theme = {name for outline, hidden in zip(outlines, wrappers, strict=True) if hidden for name in outline}
    themed = [tree for tree, outline in zip(trees, outlines, strict=True) if outline & theme or not theme]
    return tuple(selector for selector in common if all(_hides(tree, selector) for tree in themed))


def _hidden_wrappers(sample: _Sample) -> Iterator[str]:
    """The selectors of the hidden elements around a page's article. One beside a teaser or a lock is none."""
    if sample.body.parent and is_hidden(sample.body.parent.attributes):
        yield "html"
    chain = list(_descent(sample))
    for depth, node in enumerate(chain):
        if not is_hidden(node.attributes):
            continue
        is_whole = node.css_first("h1") or _running_text(sample, node) == _running_text(sample, sample.body)
        is_locked = has_password_form(sample.body) and not has_password_form(node)
        if is_whole and not is_locked:
            yield from _selectors(chain[: depth + 1])


def _running_text(sample: _Sample, node: LexborNode) -> int:
    """How much of the page's own prose is inside an element, without the headings."""
    return sample.weight(node) - sum(sample.weight(heading) for heading in node.css("h2, h3, h4"))


def _outline(sample: _Sample) -> set[str]:
    """The selectors of the elements between a page's body and its prose."""
    chain = list(_descent(sample))
    return {selector for depth in range(1, len(chain)) for selector in _selectors(chain[: depth + 1])}


def _hides(tree: LexborHTMLParser, selector: str) -> bool:
    node = largest_match(tree, selector)
    return bool(node and is_hidden(node.attributes))


def _containers(samples: Sequence[_Sample]) -> tuple[str, ...]:
    remaining = [sample for sample in samples if sample.weight(sample.body)]
    containers: list[str] = []
    while remaining and len(containers) < _MOST_CONTAINERS:
        best = _best_container(remaining, least_pages=2 if containers else 1)
        if not best:
            break
        containers.append(best)
        remaining = [sample for sample in remaining if not sample.body.css_first(best)]
    return tuple(containers)


def _best_container(samples: Sequence[_Sample], least_pages: int) -> str | None:
    depths: dict[str, list[int]] = defaultdict(list)
    for sample in samples:
        chain = list(_descent(sample))
        for depth in range(len(chain)):
            for selector in _selectors(chain[: depth + 1]):
                depths[selector].append(depth)
    support: dict[str, int] = {}
    for selector in [
        name for name, seen in depths.items() if len(seen) >= max(least_pages, len(samples) / 5)
    ]:
        found = [(sample, node) for sample in samples if (node := sample.only(selector))]
        # A short page says little about where the content ends.
        voices = [min(sample.weight(sample.body), 1000) for sample, _ in found]
        shares = [sample.weight(node) / sample.weight(sample.body) for sample, node in found]
        held = sum(share * voice for share, voice in zip(shares, voices, strict=True))
        if len(found) >= least_pages and held >= _LEAST_SHARE * sum(voices):
            support[selector] = len(found)
    most = max(support.values(), default=0)
    shared = [selector for selector, pages in support.items() if pages >= 0.4 * most]
    return max(
        shared, key=lambda name: (round(mean(depths[name])), support[name], -name.count(">")), default=None
    )


def _shared_start(titles: Sequence[str]) -> str:
    """The site's name with its separator, if most titles begin with it."""
    starts = Counter(title[: found.end()] for title in set(titles) for found in _SEPARATOR.finditer(title))
    shared = [start for start, count in starts.items() if count >= max(2, 0.6 * len(set(titles)))]
    return max(shared, key=len, default="")
