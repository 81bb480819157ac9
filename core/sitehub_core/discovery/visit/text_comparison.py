"""Split an item's Markdown into the pieces of text that its web page should show, and find those that the page lacks.

Only letters and digits are compared, so quotes, dashes, emoji, spacing and highlighting make no difference.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sitehub_core.content.markdown_blocks import read_blocks
from sitehub_core.content.markdown_events import parse_events
from sitehub_core.content.placeholders import PLACEHOLDER
from sitehub_core.text.folding import fold

# These lengths count UTF-8 bytes, so one Chinese character counts as three Latin letters.
# Texts are compared by their shingles: all their overlapping runs of this length. A shorter gap is not noticed.
_SHINGLE_BYTES = 12
# Inside a shortcode, even four characters can be a password. That limit holds for the whole of a short text only.
_MIN_SECRET_BYTES = 4
_MAX_SHORT_SEGMENT_BYTES = 60

_EXCERPT_CHARS = 60

# The languages of code blocks that a page draws as a diagram or a formula, instead of showing their text.
_DIAGRAM_LANGUAGE = re.compile(
    r"mermaid|flow|sequence|[ek]?(charts?|la?tex|atex)|math|plantuml|puml|dot|graphviz|markmap"
)
_CLOSING_TAG = re.compile(
    r"(?:\\?\[|\{)/([\w-]{1,40})\\?[\]}]"  # [/name] or {/name}
    r"|\{%-? *end(\w{1,40})"  # {% endname %}
)
# The start of a shortcode's tag: [name, [/name, {name, {% name or {% endname.
_TAG_START = re.compile(r"(?:\[|\{%?-? *)(?P<closes>/|end)?(?P<name>[\w-]{1,40})")
# Text that a script replaces in the browser.
_FORMULA = re.compile(
    r"\$\$[^$]{1,5000}\$\$"  # $$x$$
    r"|(?<![\w$])\$[^\s$][^$\n]{0,500}\$"  # $x$
    r"|(?<=[^\x00-\x7f])\$[^$\n]{1,500}\$"  # $x$ straight after Chinese
    r"|\\\((?:(?!\\\().){1,1000}?\\\)"  # \(x\)
    r"|\\\[(?:(?!\\\[).){0,2000}?[\\^=](?:(?!\\\[).){0,2000}?\\\]"  # \[x = y\]
    r"|\\begin\{(?:(?!\\begin\{).){1,5000}?\\end\{\w+\*?\}"  # \begin{align}x\end{align}
    r"|\\?\[(latex|katex|math|mermaid)\b(?:(?!\[\1).){1,5000}?\[/\1\\?\]"  # [latex]x[/latex]
    r"|<ClientOnly>(?:(?!<ClientOnly>).)*?</ClientOnly>",
    re.DOTALL,
)
_IN_SQUARE_BRACKETS = r"\[[^\[\]\n]{1,500}\]"
_URL = r"https?://[!-Z^-z~]+"
# Markup that a site may replace or remove. The one group makes `split` keep the markup between the texts.
_MARKUP = re.compile(
    rf"({_URL}"
    rf"|{_IN_SQUARE_BRACKETS}"
    r"|\{[^{}\n]{1,500}\}"  # {% tag %}
    r"|:[a-z0-9_+-]{2,40}:"  # :emoji:
    r"|(?:!!!|\?\?\?\+?|:::) *[a-z-]+"  # !!! note, ??? note or ::: tip
    r"|(?<![a-zA-Z0-9.+-])[a-zA-Z0-9.+-]{1,64}@[a-zA-Z0-9.-]+)"  # A mail address, which a CDN may disguise.
)
_MARKUP_IN_CODE = re.compile(f"({_IN_SQUARE_BRACKETS})")
# Stands in for what is not compared. It counts as markup, so the texts before and after it are compared separately.
_GAP = " [-] "


@dataclass(frozen=True, slots=True)
class Segment:
    """A piece of an item's text that has no markup inside, and so should appear unbroken on the item's web page."""

    text: str
    letters: bytes
    """The segment's letters and digits, which are what is looked for on the page."""
    shortcode: str = ""
    """The name of the innermost shortcode that encloses the segment, if any."""

    @property
    def is_distinctive(self) -> bool:
        """Whether this piece of text is long enough to be worth looking for on a web page."""
        min_length = _MIN_SECRET_BYTES if self.shortcode else _SHINGLE_BYTES
        return len(self.letters) >= min_length

    @property
    def excerpt(self) -> str:
        """The start of the segment's text on one line, for quoting in a message."""
        text = " ".join(self.text.split())
        if len(text) <= _EXCERPT_CHARS:
            return text
        return f"{text[:_EXCERPT_CHARS]}…"


def letters_of(text: str) -> bytes:
    """Reduce a text to its letters and digits, in lower case and as UTF-8: "Hello, World!" gives `b"helloworld"`."""
    # WordPress turns 800x600 into 800×600.
    folded = fold(text).replace("×", "x")
    return re.sub(r"[\W_]+", "", folded).encode()


def url_fingerprint(url: str) -> bytes:
    """Return the longest run of letters and digits after a URL's host, which is often the id of a video or a file.

    When a page replaces a link with an embedded player, the player's HTML still holds that id.
    """
    _, _, after_first_slash = url.partition("/")
    _, _, host_and_path = after_first_slash.partition("/")
    _, _, path = host_and_path.partition("/")
    words = re.findall(r"[a-zA-Z0-9]+", path)
    return letters_of(max(words, key=len, default=""))


def find_paired_shortcodes(markdown: str) -> set[str]:
    """Return the names of the shortcodes that have a closing tag in a text, such as `[/hide]` or `{% endhide %}`."""
    names = set()
    for bracket_name, liquid_name in _CLOSING_TAG.findall(markdown.replace("\\_", "_")):
        name = bracket_name or liquid_name
        names.add(name.lower())
    return names


def segments_to_compare(markdown: str) -> list[Segment]:
    """Return the pieces of an item's text that should be looked for on the item's web page.

    Very short pieces are left out, unless the text has no longer ones.
    """
    segments = _split_into_segments(markdown)
    distinctive = [segment for segment in segments if segment.is_distinctive]
    if distinctive:
        return distinctive
    return [segment for segment in segments if len(segment.letters) >= _MIN_SECRET_BYTES]


def segments_inside_shortcode(shortcode: str, text_when_hidden: str, text_when_shown: str) -> list[Segment]:
    """Return the pieces of an item's text that are served only because a shortcode is in `shown_shortcodes`.

    The served text no longer has those shortcodes' tags. So the pieces are found by comparing the item's text as it is
    served with and without the setting.
    """
    before = [segment.text for segment in _split_into_segments(text_when_hidden)]
    after = [segment.text for segment in _split_into_segments(text_when_shown)]
    segments = [Segment(text, letters_of(text), shortcode) for text in find_added_texts(before, after)]
    added_urls = _find_urls(text_when_shown) - _find_urls(text_when_hidden)
    for url in sorted(added_urls):
        segments.append(Segment(url, url_fingerprint(url), shortcode))
    return [segment for segment in segments if segment.is_distinctive]


def find_added_texts(before: Sequence[str], after: Sequence[str]) -> list[str]:
    """Return the text that was inserted into the strings `before` to give the strings `after`.

    For example, `["a", "c"]` and `["a", "b", "c"]` give `["b"]`.
    """
    separator = "\0"
    joined = separator.join(after)
    gaps = []
    position = 0
    for text in before:
        stripped = text.strip()
        start = joined.find(stripped, position)
        if start >= 0:
            gaps.append(joined[position:start])
            position = start + len(stripped)
    gaps.append(joined[position:])
    added = separator.join(gaps).split(separator)
    return [text for text in added if text.strip()]


def find_missing(segments: Sequence[Segment], page_letters: bytes) -> list[Segment]:
    """Return the pieces of an item's text that a web page does not fully show.

    The page may insert text of its own into a piece, such as a footnote's number.
    """
    absent_shingles: set[bytes] = set()
    for segment in segments:
        absent_shingles.update(_shingles(segment.letters))
    if absent_shingles:
        absent_shingles.difference_update(_shingles(page_letters))
    return [segment for segment in segments if _is_missing(segment, absent_shingles, page_letters)]


def _is_missing(segment: Segment, absent_shingles: set[bytes], page_letters: bytes) -> bool:
    """Return whether a web page lacks a long enough stretch of one piece of an item's text."""
    letters = segment.letters
    if len(letters) < _SHINGLE_BYTES:
        return letters not in page_letters
    may_be_secret = bool(segment.shortcode) and len(letters) <= _MAX_SHORT_SEGMENT_BYTES
    min_gap = _MIN_SECRET_BYTES if may_be_secret else _SHINGLE_BYTES
    return _longest_gap(letters, absent_shingles) >= min_gap


def _longest_gap(letters: bytes, absent_shingles: set[bytes]) -> int:
    """Return the length of the longest stretch of `letters` that is missing from a web page.

    `letters` is looked up in overlapping runs of 12 bytes, and `absent_shingles` holds the runs that the page lacks. A
    byte is missing if every run that contains it is absent.
    """
    longest = 0
    shown_until = 0
    for start, shingle in enumerate(_shingles(letters)):
        if shingle not in absent_shingles:
            longest = max(longest, start - shown_until)
            shown_until = start + _SHINGLE_BYTES
    return max(longest, len(letters) - shown_until)


def _shingles(letters: bytes) -> Iterator[bytes]:
    """Yield every overlapping run of 12 bytes in a text."""
    for start in range(len(letters) - _SHINGLE_BYTES + 1):
        yield letters[start : start + _SHINGLE_BYTES]


def _find_urls(markdown: str) -> set[str]:
    urls = set()
    for block in read_blocks(_prepare_markdown(markdown)):
        urls.update(re.findall(_URL, block.text))
    return urls


def _split_into_segments(markdown: str) -> list[Segment]:
    """Split Markdown at each block and each piece of markup, noting which shortcode encloses each piece of text."""
    paired_names = find_paired_shortcodes(markdown)
    open_shortcodes: list[str] = []
    segments = []
    for block in read_blocks(_prepare_markdown(markdown)):
        markup = _MARKUP_IN_CODE if block.kind == "code" else _MARKUP
        # Splitting gives text and markup by turns.
        for index, piece in enumerate(markup.split(block.text)):
            is_text = index % 2 == 0
            shortcode = open_shortcodes[-1] if open_shortcodes else ""
            if is_text:
                # A heading may be a label that the hub added, or a title that the site's theme replaces.
                if shortcode or block.kind != "heading":
                    segments.append(Segment(piece, letters_of(piece), shortcode))
            elif shortcode and piece.startswith("http"):
                segments.append(Segment(piece, url_fingerprint(piece), shortcode))
            else:
                _track_shortcode(piece, paired_names, open_shortcodes)
    return segments


def _track_shortcode(markup: str, paired_names: set[str], open_shortcodes: list[str]) -> None:
    """Update the stack of open shortcodes, if a piece of markup is the opening or closing tag of one."""
    tag = _TAG_START.match(markup)
    if not tag:
        return
    name = tag["name"].lower()
    if name not in paired_names:
        return
    if not tag["closes"]:
        open_shortcodes.append(name)
    elif open_shortcodes:
        open_shortcodes.pop()


def _prepare_markdown(markdown: str) -> str:
    """Remove from Markdown what a web page does not show as text: images, diagrams, formulas and placeholders.

    Each link's URL is also written out after the link, so that the URL survives conversion to plain text.
    """
    markdown = markdown.replace(PLACEHOLDER, _GAP)
    source = markdown.encode()  # The parser's offsets count bytes.
    prepared = bytearray()
    position = 0
    for name, tag, value, start, end in parse_events(markdown):
        if name != "Start" or start < position:
            continue
        is_diagram = tag == "CodeBlock" and _is_diagram(value)
        is_web_link = tag == "Link" and value["dest_url"].startswith("http")
        if tag == "Image" or is_diagram:
            prepared += source[position:start]
            prepared += _GAP.encode()
            position = end
        elif is_web_link and b"![" not in source[start:end]:
            prepared += source[position:end]
            prepared += f" {value['dest_url']} ".encode()
            position = end
    prepared += source[position:]
    return _FORMULA.sub(_GAP, prepared.decode())


def _is_diagram(code_block: object) -> bool:
    """Return whether the Markdown parser's description of a code block names a language such as `mermaid`."""
    if not isinstance(code_block, dict):
        return False
    language, _, _ = code_block.get("Fenced", "").lower().partition(" ")
    return bool(_DIAGRAM_LANGUAGE.fullmatch(language))
