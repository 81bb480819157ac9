"""The passages of an item that its page should show, and which of them it lacks.

Only letters and digits are compared, so quotes, dashes, emoji, spacing and highlighting make no difference.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from sitehub_core.content.events import events
from sitehub_core.content.inline import PLACEHOLDER
from sitehub_core.content.reader import blocks
from sitehub_core.text.folding import fold

# Lengths count UTF-8 bytes, in which a Chinese character weighs as much as three letters.
_RUN = 12
_SHORT_PASSAGE = 60
_SHORTEST_SECRET = 4
_EXCERPT_CHARS = 60

_DRAWN = re.compile(
    r"mermaid|flow|sequence|[ek]?(charts?|la?tex|atex)|math|plantuml|puml|dot|graphviz|markmap"
)
_CLOSING_TAG = re.compile(r"(?:\\?\[|\{)/([\w-]{1,40})\\?[\]}]|\{%-? *end(\w{1,40})")
_TAG = re.compile(r"(?:\[|\{%?-? *)(?P<closes>/|end)?(?P<name>[\w-]{1,40})")
_FORMULA = re.compile(
    r"\$\$[^$]{1,5000}\$\$|(?<![\w$])\$[^\s$][^$\n]{0,500}\$|(?<=[^\x00-\x7f])\$[^$\n]{1,500}\$"
    r"|\\\((?:(?!\\\().){1,1000}?\\\)|\\\[(?:(?!\\\[).){0,2000}?[\\^=](?:(?!\\\[).){0,2000}?\\\]"
    r"|\\begin\{(?:(?!\\begin\{).){1,5000}?\\end\{\w+\*?\}"
    r"|\\?\[(latex|katex|math|mermaid)\b(?:(?!\[\1).){1,5000}?\[/\1\\?\]"
    r"|<ClientOnly>(?:(?!<ClientOnly>).)*?</ClientOnly>",
    re.DOTALL,
)
_BRACKETS = r"\[[^\[\]\n]{1,500}\]"
_ADDRESS = r"https?://[!-Z^-z~]+"
_NOT_SHOWN_IN_CODE = re.compile(f"({_BRACKETS})")
_NOT_SHOWN = re.compile(
    rf"({_ADDRESS}|{_BRACKETS}|\{{[^{{}}\n]{{1,500}}\}}|:[a-z0-9_+-]{{2,40}}:|(?:!!!|\?\?\?\+?|:::) *[a-z-]+"
    r"|(?<![a-zA-Z0-9.+-])[a-zA-Z0-9.+-]{1,64}@[a-zA-Z0-9.-]+)"  # A CDN may disguise mail addresses.
)
_GAP = " [-] "


@dataclass(frozen=True, slots=True)
class Passage:
    """A stretch of served text, between any markup that a site replaces."""

    text: str
    letters: bytes
    shortcode: str = ""
    """The name of the innermost shortcode that encloses it."""

    @property
    def is_telling(self) -> bool:
        """Whether its absence means anything. Inside a shortcode, four characters can be a password."""
        return len(self.letters) >= (_SHORTEST_SECRET if self.shortcode else _RUN)

    @property
    def excerpt(self) -> str:
        text = " ".join(self.text.split())
        return text if len(text) <= _EXCERPT_CHARS else f"{text[:_EXCERPT_CHARS]}…"


def letters_of(text: str) -> bytes:
    # WordPress turns 800x600 into 800×600.
    return re.sub(r"[\W_]+", "", fold(text).replace("×", "x")).encode()


def shortcodes_in(markdown: str) -> set[str]:
    """The names of those that enclose something."""
    return {
        (square or liquid).lower() for square, liquid in _CLOSING_TAG.findall(markdown.replace("\\_", "_"))
    }


def passages_of(markdown: str) -> list[Passage]:
    """The passages that are long enough to tell. In a text that has none, the shorter ones must do."""
    passages = _all_passages(markdown)
    telling = [passage for passage in passages if passage.is_telling]
    return telling or [passage for passage in passages if len(passage.letters) >= _SHORTEST_SECRET]


def passages_let_in(shortcode: str, without: str, served: str) -> list[Passage]:
    """The passages of a shown shortcode. Its tags are gone, so they are found from the text `without` it."""
    before = [passage.text for passage in _all_passages(without)]
    after = [passage.text for passage in _all_passages(served)]
    passages = [Passage(text, letters_of(text), shortcode) for text in added_texts(before, after)]
    for address in sorted(_addresses_in(served) - _addresses_in(without)):
        passages.append(Passage(address, key_of(address), shortcode))
    return [passage for passage in passages if passage.is_telling]


def added_texts(before: Sequence[str], after: Sequence[str]) -> list[str]:
    """What `after` has besides the texts of `before`, which it holds in the same order."""
    whole = "\0".join(after)
    added = []
    done = 0
    for text in map(str.strip, before):
        start = whole.find(text, done)
        if start >= 0:
            added.append(whole[done:start])
            done = start + len(text)
    added.append(whole[done:])
    return [text for text in "\0".join(added).split("\0") if text.strip()]


def _addresses_in(markdown: str) -> set[str]:
    return {address for block in blocks(_as_shown(markdown)) for address in re.findall(_ADDRESS, block.text)}


def _all_passages(markdown: str) -> list[Passage]:
    paired, enclosing = shortcodes_in(markdown), list[str]()
    passages = []
    for block in blocks(_as_shown(markdown)):
        pattern = _NOT_SHOWN_IN_CODE if block.kind == "code" else _NOT_SHOWN
        for place, text in enumerate(pattern.split(block.text)):
            shortcode = enclosing[-1] if enclosing else ""
            if place % 2 == 0:
                # A heading may be the hub's own label, or a title that the theme replaces.
                if shortcode or block.kind != "heading":
                    passages.append(Passage(text, letters_of(text), shortcode))
            elif text.startswith("http") and shortcode:
                passages.append(Passage(text, key_of(text), shortcode))
            elif (tag := _TAG.match(text)) and tag["name"].lower() in paired:
                if not tag["closes"]:
                    enclosing.append(tag["name"].lower())
                elif enclosing:
                    enclosing.pop()
    return passages


def lacking(passages: Sequence[Passage], page: bytes) -> list[Passage]:
    """Those with a stretch that the page's letters lack. The page may add to them, such as a footnote's number."""
    unseen = {run for passage in passages for run in _runs(passage.letters)}
    if unseen:
        unseen.difference_update(_runs(page))
    return [passage for passage in passages if _is_lacking(passage, unseen, page)]


def _is_lacking(passage: Passage, unseen: set[bytes], page: bytes) -> bool:
    letters = passage.letters
    if len(letters) < _RUN:
        return letters not in page
    shown = bytearray(len(letters))
    for start, run in enumerate(_runs(letters)):
        if run not in unseen:
            shown[start : start + _RUN] = b"\1" * _RUN
    longest = max((len(list(gap)) for is_shown, gap in groupby(shown) if not is_shown), default=0)
    is_short_secret = passage.shortcode and len(letters) <= _SHORT_PASSAGE
    return longest >= (_SHORTEST_SECRET if is_short_secret else _RUN)


def _runs(letters: bytes) -> Iterator[bytes]:
    return (letters[start : start + _RUN] for start in range(len(letters) - _RUN + 1))


def key_of(address: str) -> bytes:
    """The longest word after its host. A player that takes the link's place still holds that."""
    words = re.findall(r"[a-zA-Z0-9]+", "".join(address.split("/", 3)[3:]))
    return letters_of(max(words, key=len, default=""))


def _as_shown(markdown: str) -> str:
    """Without images, diagrams, formulas and placeholders, and with each link's address after its words."""
    markdown = markdown.replace(PLACEHOLDER, _GAP)
    source, parts, done = markdown.encode(), list[bytes](), 0
    for name, tag, value, start, end in events(markdown):
        if name != "Start" or start < done:
            continue
        if tag == "Image" or (tag == "CodeBlock" and _is_drawn(value)):
            parts += [source[done:start], _GAP.encode()]
            done = end
        elif tag == "Link" and value["dest_url"].startswith("http") and b"![" not in source[start:end]:
            parts += [source[done:end], f" {value['dest_url']} ".encode()]
            done = end
    return _FORMULA.sub(_GAP, (b"".join(parts) + source[done:]).decode())


def _is_drawn(code_block: object) -> bool:
    language = code_block.get("Fenced", "") if isinstance(code_block, dict) else ""
    return bool(_DRAWN.fullmatch(language.lower().partition(" ")[0]))
