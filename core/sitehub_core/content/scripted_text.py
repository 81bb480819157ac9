"""Put text where a visitor sees it once a page's well-known scripts have run: Cloudflare's, and React's streaming."""

import re

from selectolax.lexbor import LexborNode

from sitehub_core.content.html_limits import MAX_OPEN_ELEMENTS

_PROTECTED_LINK = re.compile(r"/cdn-cgi/l/email-protection#(?P<cipher>\w+)$")

# React sends late content hidden, as `S:1f`. It belongs at the `<template>` `B:1f` (a Suspense boundary) or `P:1f`.
_SEGMENT_ID = re.compile(r"(?P<prefix>.*)S:(?P<number>[0-9a-f]+)")
_SEGMENT_SELECTOR = '[hidden][id*="S:"], table[hidden] [id*="S:"]'
_BOUNDARY_STARTS = ("<!--$-->", "<!--$?-->", "<!--$!-->", "<!--$~-->")
_BOUNDARY_END = "<!--/$-->"


def restore_protected_emails(root: LexborNode) -> None:
    """Restore the text and the links that Cloudflare took for email addresses and enciphered, such as `pear@2.1.0`."""
    for link in root.css('a[href*="/cdn-cgi/l/email-protection#"]'):
        protected = _PROTECTED_LINK.search(link.attrs.get("href") or "")
        address = _decipher(protected["cipher"]) if protected else ""
        if address:
            link.attrs["href"] = f"mailto:{address}"

    for placeholder in reversed(root.css("a[data-cfemail], span[data-cfemail]")):
        text = _decipher(placeholder.attrs.get("data-cfemail") or "")
        if text:
            placeholder.replace_with(text)


def show_streamed_content(root: LexborNode) -> None:
    """Move the content that React streams in hidden elements to its place, instead of a fallback such as "Loading…".

    Content whose place is not under `root` is shown where it stands.
    """
    segments = root.css(_SEGMENT_SELECTOR)
    if not segments:
        return
    templates = {template.id: template for template in root.css("template[id]")}
    for segment in segments:
        segment_id = _SEGMENT_ID.fullmatch(segment.id or "")
        if not segment_id:
            continue
        boundary = templates.pop(segment_id.expand(r"\g<prefix>B:\g<number>"), None)
        if boundary:
            _remove_fallback(boundary)
        place = boundary or templates.pop(segment_id.expand(r"\g<prefix>P:\g<number>"), None)
        if place and _can_receive(place, segment):
            for child in list(segment.iter(include_text=True)):
                place.insert_before(child, move=True)
        elif "hidden" in segment.attrs:
            del segment.attrs["hidden"]


def _decipher(cipher: str) -> str:
    """Return the text in hex digits whose first byte is XORed with the rest, or "" if they are damaged."""
    try:
        key, *data = bytes.fromhex(cipher)
        return bytes(byte ^ key for byte in data).decode()
    except ValueError:
        return ""


def _remove_fallback(boundary: LexborNode) -> None:
    """Remove what stands between a Suspense boundary's `<template>` and its closing comment."""
    opening = boundary.prev
    has_comments = opening and opening.is_comment_node and opening.html in _BOUNDARY_STARTS
    if not has_comments:  # A minifier has removed them, so the fallback's end is unknown.
        return
    inner_boundaries = 0
    while sibling := boundary.next:
        comment = sibling.html if sibling.is_comment_node else ""
        if comment in _BOUNDARY_STARTS:
            inner_boundaries += 1
        elif comment == _BOUNDARY_END:
            if not inner_boundaries:
                return
            inner_boundaries -= 1
        sibling.decompose(recursive=False)


def _can_receive(place: LexborNode, segment: LexborNode) -> bool:
    """Return whether a segment's content can move to a place: one that is outside it, and not nested too deep."""
    ancestor = place.parent
    for _ in range(MAX_OPEN_ELEMENTS):
        if ancestor is None:
            return True
        if ancestor.mem_id == segment.mem_id:
            return False
        ancestor = ancestor.parent
    return False
