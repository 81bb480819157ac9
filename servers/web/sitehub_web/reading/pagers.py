"""Removing pagers, such as `1 2 3 下一页`, from the content of a post that runs over several pages."""

import re

from selectolax.lexbor import LexborNode

from sitehub_web.dom import attribute, self_and_ancestors

_PAGER_WORD = re.compile(
    r"[上下前后後]一?[页頁]|[首尾末分][页頁]|[页頁][码碼]?|[第共]|\b(?:pages?|next|prev|previous|first|last|of)\b",
    re.I,
)
_PAGE_NUMBERS = re.compile(r"[\W\d]*")
_BLOCK_TAGS = ("p", "div", "ul", "ol", "center")
_MAX_PAGER_CHARS = 200
_MAX_LINK_CHARS = 20
_MAX_LEVELS = 4


def remove_pagers(container: LexborNode) -> None:
    """Remove the blocks of the content that hold nothing but links to its other pages."""
    checked = {container.mem_id}
    pagers = []
    for link in container.css("a[href]"):
        text = link.text().strip()
        if len(text) > _MAX_LINK_CHARS or attribute(link, "href").startswith("#") or not _is_pager_text(text):
            continue
        for level, element in enumerate(self_and_ancestors(link.parent)):
            if element.mem_id in checked or level == _MAX_LEVELS:
                break
            checked.add(element.mem_id)
            if element.tag in _BLOCK_TAGS and _is_pager(element):
                pagers.append(element)
    for pager in pagers:
        pager.decompose(recursive=False)


def _is_pager(element: LexborNode) -> bool:
    text = " ".join(element.text(separator=" ").split())
    if len(text) > _MAX_PAGER_CHARS or not _is_pager_text(text) or element.css_first("img, pre, code, table"):
        return False
    return bool(_PAGER_WORD.search(text)) or re.findall(r"\d+", text)[:2] == ["1", "2"]


def _is_pager_text(text: str) -> bool:
    return bool(_PAGE_NUMBERS.fullmatch(_PAGER_WORD.sub("", text)))
