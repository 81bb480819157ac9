"""Dividing a page into the blocks that repeat on it, each around one timestamp or author."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from sitehub_web.dom import self_and_ancestors

MAX_BLOCKS_PER_PAGE = 20
_MAX_HEADED_SIBLINGS = 3


class Block(NamedTuple):
    """One of the repeated blocks on a page."""

    page: LexborNode
    nodes: list[LexborNode]
    """The block's element. Where posts have no element of their own, it is followed by the siblings that it heads."""
    mark: LexborNode
    """The timestamp or the author by which the block was found."""


def blocks_around(page: LexborNode, marks: Sequence[LexborNode]) -> list[Block]:
    """Return, for each of a page's marks, the largest element that holds no other. One mark alone gives no block."""
    if len(marks) <= 1:
        return []
    mark_counts: Counter[int] = Counter()
    for mark in marks:
        mark_counts.update(ancestor.mem_id for ancestor in self_and_ancestors(element_of(mark)))
    blocks = []
    for mark in marks[:MAX_BLOCKS_PER_PAGE]:
        own = [each for each in self_and_ancestors(element_of(mark)) if mark_counts[each.mem_id] == 1]
        if own:
            blocks.append(Block(page, [own[-1], *_headed_siblings(own[-1], mark_counts)], mark))
    return blocks


def _headed_siblings(element: LexborNode, mark_counts: Counter[int]) -> list[LexborNode]:
    """Return the elements after `element`, up to the next one that has a mark."""
    siblings: list[LexborNode] = []
    sibling = element.next
    while sibling and not mark_counts[sibling.mem_id] and len(siblings) < _MAX_HEADED_SIBLINGS:
        if sibling.is_element_node:
            siblings.append(sibling)
        sibling = sibling.next
    return siblings


def element_of(node: LexborNode) -> LexborNode:
    """Return an element itself, or the parent of a text node."""
    if node.is_text_node and node.parent:
        return node.parent
    return node


def elements_of(block: Block) -> Iterator[tuple[LexborNode, int]]:
    """Yield each element of a block in page order, with its depth below the block's top. Quotes are not entered."""
    stack = [(node, 0) for node in reversed(block.nodes)]
    while stack:
        element, depth = stack.pop()
        yield element, depth
        if element.tag not in ("pre", "blockquote"):
            stack += [(child, depth + 1) for child in reversed(list(element.iter())) if child.is_element_node]
