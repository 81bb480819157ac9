"""Classifies one line of a newsletter issue: whether it is numbered, bold, a title or an address, and what it links to.

Here and in `styles.py`, an *address* is a link whose text does not name its target: a bare URL, or `[阅读原文](…)`.
"""

import re
from dataclasses import dataclass, field

from sitehub_core.content.markdown_lines import Line, LinkSpan, tidy_line

CIRCLED_NUMBERS = "①-⑳㉑-㉟㊱-㊿❶-❿➀-➓⑴-⒛"
"""The ranges of circled and bracketed numbers, for use inside a regex's `[…]`."""
_BULLETS = "•·・●○▪■◆◇▶►★"
_COLONS = ("：", ":")

# The number that starts an entry. Each group is a way of numbering: `1、` and `2.` are alike, and unlike `（1）`.
_NUMBER = re.compile(
    r"(?:\*\*)?(?:"
    r"(?P<plain>\d{1,3} ?(?:、|[.．](?!\d))|\d\ufe0f?\u20e3)"  # 1、 or 1. or a keycap emoji
    r"|(?P<bracketed>\d{1,3} ?[)）]|[(（【\[]\d{1,3}[)）】\]])"  # 1) or （1）
    rf"|(?P<circled>[{CIRCLED_NUMBERS}][、.]?)"  # ①
    r"|(?P<chinese>[一二三四五六七八九十]{1,3}[、.．])"  # 一、
    r")\s*"
)
# What may stand before a title: an emoji or an opening mark, and then a tag (`【工具】`) or a lead-in (`本周推荐：`).
_TITLE_PREFIX = re.compile(
    r"[\W_]{0,6}(?:\w{1,8}[】\])）]\W{0,3}"
    r"|(?:本周|本期|今日|每周|强烈)?(?:(?:好文|文章|工具|项目)?(?:推荐|分享|必读)|好文|文章|工具|项目)\W?[:：]\W{0,3})?"
)
# A word that says what kind of link follows, such as `项目地址`, `官网` or `demo`.
_LINK_LABEL = (
    r"(?:(?:原文|项目|文章|仓库|订阅|下载|开源|视频|官方|演示|文档|体验|预览|试用)?(?:链接|地址|网址)"
    r"|(?:官方|在线|项目)?(?:文档|源码|演示|主页|仓库|体验|预览|试用)|原文|官网|来源|传送门|详情|github|link|url|source|demo|docs|playground)"
)
# The text before the link on a line that only gives an address: nothing, an emoji, or a label such as `链接：`.
_BEFORE_ADDRESS = re.compile(rf"\W{{0,4}}(?:(?:github ?)?{_LINK_LABEL}[0-9]?\W{{0,6}})?", re.I)
# The text after the link on such a line: nothing, or a short remark in brackets such as `（英文）`.
_AFTER_ADDRESS = re.compile(r"\W{0,4}(?:[(（【].{1,12}[)）】]\W{0,4})?")
# Link text that does not name its target: a URL, or words such as `阅读原文` and `read more`.
_GENERIC_LINK_TEXT = re.compile(
    rf"https?://\S+|\W*(?:(?:阅读|查看|点击)?(?:{_LINK_LABEL}|全文|更多|这里|查看)|read more|here)\W*", re.I
)
# The last words before an address that only adds to its entry, such as `详见` or `参考：`. They are not a title.
_ASIDE_ENDING = re.compile(
    rf"(?:{_LINK_LABEL}|[见看附如于在是]|参考|资料|阅读|相关|作者|出处|论文|下载|via)\W*$", re.I
)
# The code that opens a net disk's link, on the line below the link.
_ACCESS_CODE = re.compile(r"(?:提取码|访问码|密码) ?[:：]")
_SENTENCE_PUNCTUATION = re.compile(r"[。；，]|[.：:]$")
_CLAUSE_END = re.compile(r"[。；：]|(?<=[！？])|: | [-–—]+ |——")
# The words with which an issue closes, such as `感谢阅读`, `欢迎订阅` or `下期见`.
_SIGN_OFF = re.compile(
    r"\W{0,4}(?:以上[就便]是|好了，|[感谢]谢(?:你的|您的|大家的)?(?:阅读|收看|支持)|欢迎(?:订阅|投稿|关注|转发|留言)"
    r"|如果你?(?:喜欢|觉得)本?(?:期|周刊)|本期.{0,12}(?:到这|到此|赞助)|(?:广告|推广|赞助|完)[:：】)）]"
    r"|thanks for reading|that's (?:all|it))|.{0,30}下[期周]再?见",
    re.I,
)

_MAX_TITLE_CHARS = 60
_MAX_LINKED_TITLE_CHARS = 200
_MAX_CHARS_SEARCHED_FOR_TITLE = 400
_MAX_URL_CHARS = 2000
# Room for an emoji or for punctuation.
_MAX_CHARS_OUTSIDE_BOLD = 4
_MAX_CHARS_AFTER_ADDRESS = 2


@dataclass
class IssueLine(Line):
    """A line of a newsletter issue, with the traits that show whether an entry begins at it."""

    is_listed: bool = field(init=False)
    """The line starts a list item, or is a table row."""
    is_unlisted: bool = field(init=False)
    """The line is text outside any list. It may be in a quote."""
    is_paragraph: bool = field(init=False)
    """The line is text outside any list or quote."""
    is_title: bool = field(init=False)
    """The line is a short phrase with no link, and so could be an entry's title."""

    number_style: str | None = field(init=False, default=None)
    """How the line is numbered: "plain", "bracketed", "circled" or "chinese"."""
    is_numbered: bool = field(init=False)
    """The line starts with an entry's number."""
    starts_bold: bool = field(init=False)
    is_all_bold: bool = field(init=False)

    urls: list[str] = field(init=False)
    """The line's http and https links."""
    starts_with_link: bool = field(init=False, default=False)
    """The line starts with a link whose text is a title: `[标题](https://…) 点评`."""
    is_only_a_link: bool = field(init=False, default=False)
    """The line is outside any list, and has no words but those of its first link."""
    is_address: bool = field(init=False, default=False)
    """The line only gives a URL: `https://…` alone, or `链接：https://…`."""
    starts_with_address: bool = field(init=False, default=False)
    """The line is a URL followed by a comment: `https://… 点评`."""
    names_address: bool = field(init=False, default=False)
    """The line is a name followed by a URL: `名称：https://…`."""
    ends_in_address: bool = field(init=False, default=False)
    """The line ends in a URL, as after a comment: `点评 https://…`."""
    address: str = field(init=False, default="")
    """The bare URL or "read more" link that is the whole line, starts it or ends it, as a URL. "" if there is none."""
    own_url: str = field(init=False, default="")
    """The URL that this line recommends, in a form such as `[标题](…)`, `名称：https://…` or `https://… 点评`."""

    @classmethod
    def from_line(cls, line: Line) -> "IssueLine":
        """Classify a parsed line of Markdown."""
        return cls(**vars(line))

    def __post_init__(self) -> None:
        self.is_listed = self.kind in ("item", "row")
        self.is_unlisted = self.kind == "text" and not self.level
        self.is_paragraph = self.is_unlisted and not self.quoted
        self.is_title = self.is_unlisted and not self.links and _looks_like_title(self.text)

        self._number_end = 0
        number = _NUMBER.match(self.text)
        if number:
            self.number_style = number.lastgroup
            self._number_end = number.end()

        self.starts_bold = bool(self.bold) and self._is_at_start(self.text.find(self.bold))
        self.is_all_bold = (
            self.starts_bold and len(tidy_line(self.text)) - len(self.bold) <= _MAX_CHARS_OUTSIDE_BOLD
        )

        self.urls = []
        if self.links:
            self._classify_links()

        if self.number_style == "chinese":
            # `一、` more often numbers groups of entries, so it counts only before a link.
            self.is_numbered = self.starts_with_link
        else:
            self.is_numbered = number is not None

    def _classify_links(self) -> None:
        first = self.links[0]
        self.starts_with_link = self._is_at_start(first.start) and not self._has_generic_text(first)
        other_text = self.text[: first.start] + self.text[first.end :]
        self.is_only_a_link = self.is_unlisted and not re.search(r"\w", other_text)

        web_links = [link for link in self.links if link.url.lower().startswith(("http://", "https://"))]
        self.urls = [link.url for link in web_links]
        if web_links:
            self._classify_addresses(web_links[0], web_links[-1])

    def _classify_addresses(self, first: LinkSpan, last: LinkSpan) -> None:
        """Set the attributes that say where the line has a bare URL or a "read more" link, and which URL it recommends.

        `first` and `last` are the line's first and last http or https links.
        """
        before = self.text[: first.start]
        after = self.text[first.end :]
        is_generic = self._has_generic_text(first)

        if _BEFORE_ADDRESS.fullmatch(before):
            stands_alone = is_generic and bool(_AFTER_ADDRESS.fullmatch(after))
            self.is_address = stands_alone or _has_letters(before)
        is_at_end = len(self.text) - last.end <= _MAX_CHARS_AFTER_ADDRESS
        self.ends_in_address = is_at_end and self._has_generic_text(last)

        if is_generic and not self.is_address:
            self.starts_with_address = not before
            # With text after the address, only a colon or a bullet tells it from an address in a sentence.
            has_colon_or_bullet = before.rstrip().endswith(_COLONS) or before.startswith(tuple(_BULLETS))
            is_set_off_at_end = self.ends_in_address and before.endswith((" ", "（", "("))
            if has_colon_or_bullet or is_set_off_at_end:
                self.names_address = _looks_like_title(before.rstrip(" ：:（("))

        if self.is_address or self.starts_with_address:
            self.address = first.url
        elif self.ends_in_address:
            self.address = last.url
        if self.starts_with_link or self.names_address or self.starts_with_address:
            self.own_url = first.url

    def _is_at_start(self, offset: int) -> bool:
        """Return whether nothing but a number, an emoji, a tag or a lead-in comes before an offset in the line."""
        return bool(_TITLE_PREFIX.fullmatch(self.text[self._number_end : offset]))

    def _has_generic_text(self, link: LinkSpan) -> bool:
        if link.end - link.start >= _MAX_URL_CHARS:
            return False
        return bool(_GENERIC_LINK_TEXT.fullmatch(self.text[link.start : link.end]))

    def is_sign_off(self) -> bool:
        """Return whether the line closes the issue, as `感谢阅读` or `下期见` does."""
        return bool(_SIGN_OFF.match(self.text))

    def supplements_address(self, above: "IssueLine") -> bool:
        """Return whether this line only supplements the URL on the line above, with a related URL or an access code.

        An example is `文档：…` (documentation) under `官网：…` (official site).
        """
        if not above.address:
            return False
        has_other_label = self.is_address and _address_label(self) not in ("", _address_label(above))
        return has_other_label or bool(_ACCESS_CODE.match(self.text))

    def title(self) -> str:
        """Return the title of the newsletter entry that begins at this line, without its number, URL or comment."""
        if self.starts_with_link:
            link = self.links[0]
            return tidy_line(self.text[link.start : link.end])[:_MAX_LINKED_TITLE_CHARS]
        return _trim_to_title(self._text_with_title())

    def _text_with_title(self) -> str:
        """Return the part of the line that holds its title: the bold text, or the text beside a URL."""
        if self.starts_with_address:
            return self.text[self.links[0].end :]
        has_bold_title = self.starts_bold and not _NUMBER.fullmatch(self.bold)
        if has_bold_title and self.kind != "heading":
            return self.bold
        if self.links:
            link = self.links[0]
            if link.start > self._number_end and self._has_generic_text(link):
                return self.text[: link.start]
        return self.text


def _trim_to_title(text: str) -> str:
    """Remove the number and the punctuation around a title, and cut a long title to its first clause."""
    text = tidy_line(text[:_MAX_CHARS_SEARCHED_FOR_TITLE])
    number = _NUMBER.match(text)
    if number:
        text = text[number.end() :]
    text = text.strip(f" ：:-–—|(（{_BULLETS}")
    if len(text) > _MAX_TITLE_CHARS or "。" in text:
        first_clause = _CLAUSE_END.split(text, maxsplit=1)[0]
        text = first_clause or text
    if len(text) > _MAX_TITLE_CHARS:
        return text[:_MAX_TITLE_CHARS] + "…"
    return text


def _looks_like_title(text: str) -> bool:
    """Return whether text is a short phrase, and neither a sentence nor a lead-in to a URL such as `详见` ("see")."""
    if len(text) > _MAX_TITLE_CHARS or not _has_letters(text):
        return False
    return not _SENTENCE_PUNCTUATION.search(text) and not _ASIDE_ENDING.search(text)


def _has_letters(text: str) -> bool:
    return any(map(str.isalpha, text))


def _address_label(line: Line) -> str:
    """Return a line's words without its URLs and punctuation: `官网` for `官网：https://…`."""
    return re.sub(r"https?://\S+|\W", "", line.text)
