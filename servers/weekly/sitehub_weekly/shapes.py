"""What one line of an issue looks like, and the title and address that it offers."""

import re
import unicodedata
from dataclasses import dataclass
from itertools import pairwise

from sitehub_core.content.events import outside_code
from sitehub_core.content.reader import Line, LinkSpan, tidy

_CIRCLED = "①-⑳㉑-㉟㊱-㊿❶-❿➀-➓⑴-⒛"
_BULLETS = "•·・●○▪■◆◇▶►★"
# Each group is a way of numbering: `1、` and `2.` are alike, and unlike `（1）`.
_NUMBER = re.compile(
    r"(?:\*\*)?(?:(?P<plain>\d{1,3} ?(?:、|[.．](?!\d))|\d\ufe0f?\u20e3)"
    r"|(?P<bracketed>\d{1,3} ?[)）]|[(（【\[]\d{1,3}[)）】\]])"
    rf"|(?P<circled>[{_CIRCLED}][、.]?)|(?P<chinese>[一二三四五六七八九十]{{1,3}}[、.．]))\s*"
)
_MARKER = re.compile(
    rf"(?<!\S)(?:(?P<circled>[{_CIRCLED}])|(?P<digits>[0-9]{{1,3}})、(?= ?\[))"
    rf"|(?<=[；。])(?P<glued>[{_CIRCLED}])"
)
# What may stand before a title: an emoji, an opening mark, a tag in brackets, a word that presents it.
_ORNAMENT = re.compile(
    r"[\W_]{0,6}(?:\w{1,8}[】\])）]\W{0,3}"
    r"|(?:本周|本期|今日|每周|强烈)?(?:(?:好文|文章|工具|项目)?(?:推荐|分享|必读)|好文|文章|工具|项目)\W?[:：]\W{0,3})?"
)
_LINK_LABEL = (
    r"(?:(?:原文|项目|文章|仓库|订阅|下载|开源|视频|官方|演示|文档|体验|预览|试用)?(?:链接|地址|网址)"
    r"|(?:官方|在线|项目)?(?:文档|源码|演示|主页|仓库|体验|预览|试用)|原文|官网|来源|传送门|详情|github|link|url|source|demo|docs|playground)"
)
# Words before an address that is an aside to its entry, and not an entry.
_ASIDE = re.compile(
    rf"(?:{_LINK_LABEL}|[见看附如于在是]|参考|资料|阅读|相关|作者|出处|论文|下载|via)\W*$", re.I
)
_ACCESS_CODE = re.compile(r"(?:提取码|访问码|密码) ?[:：]")
_REMARK = re.compile(r"\W{0,4}(?:[(（【].{1,12}[)）】]\W{0,4})?")
_NOT_IN_A_TITLE = re.compile(r"[。；，]|[.：:]$")
_SIGN_OFF = re.compile(
    r"\W{0,4}(?:以上[就便]是|好了，|[感谢]谢(?:你的|您的|大家的)?(?:阅读|收看|支持)|欢迎(?:订阅|投稿|关注|转发|留言)"
    r"|如果你?(?:喜欢|觉得)本?(?:期|周刊)|本期.{0,12}(?:到这|到此|赞助)|(?:广告|推广|赞助|完)[:：】)）]"
    r"|thanks for reading|that's (?:all|it))|.{0,30}下[期周]再?见",
    re.I,
)
_LABELLED = re.compile(rf"\W{{0,4}}(?:(?:github ?)?{_LINK_LABEL}[0-9]?\W{{0,6}})?", re.I)
_NAMELESS = re.compile(
    rf"https?://\S+|\W*(?:(?:阅读|查看|点击)?(?:{_LINK_LABEL}|全文|更多|这里|查看)|read more|here)\W*", re.I
)
_CLAUSE_END = re.compile(r"[。；：]|(?<=[！？])|: | [-–—]+ |——")
_MAX_TITLE_CHARS = 60
_MAX_LINKED_TITLE_CHARS = 200


@dataclass
class ShapedLine(Line):
    """A line with the traits by which the styles tell where an entry begins."""

    def __post_init__(self) -> None:
        text = self.text
        number = _NUMBER.match(text)
        self.numbering = number.lastgroup if number else None
        self._after_number = number.end() if number else 0
        self.is_listed = self.kind in ("item", "row")
        self.is_unlisted = self.kind == "text" and not self.level
        self.is_paragraph = self.is_unlisted and not self.quoted
        self.is_title = self.is_unlisted and not self.links and _is_name(text)
        self.starts_bold = bool(self.bold) and self._is_first(text.find(self.bold))
        self.is_all_bold = self.starts_bold and len(tidy(text)) - len(self.bold) <= 4
        self.starts_with_link = self.is_only_a_link = False
        if self.links:
            link = self.links[0]
            self.starts_with_link = self._is_first(link.start) and not self._is_nameless(link)
            self.is_only_a_link = self.is_unlisted and not re.search(
                r"\w", text[: link.start] + text[link.end :]
            )
        # `一、` more often numbers groups of entries, so it counts only before a link.
        self.is_numbered = bool(number) and (self.numbering != "chinese" or self.starts_with_link)
        self.is_address = False  # A bare address, or `链接：https://…`
        self.starts_with_address = False  # `https://… 点评`
        self.names_address = False  # `名称：https://…`
        self.ends_in_address = False
        self.address = ""  # The one that the line is, starts with or ends in.
        self.own_url = ""  # The one that the line's own words are the title of.
        web_links = [link for link in self.links if link.url.lower().startswith(("http://", "https://"))]
        self.urls = [link.url for link in web_links]
        if web_links:
            self._read_addresses(web_links[0], web_links[-1])

    def _read_addresses(self, first: LinkSpan, last: LinkSpan) -> None:
        before, after = self.text[: first.start], self.text[first.end :]
        is_nameless = self._is_nameless(first)
        is_bare = is_nameless and bool(_REMARK.fullmatch(after))
        self.is_address = bool(_LABELLED.fullmatch(before)) and (is_bare or any(map(str.isalpha, before)))
        self.ends_in_address = self._is_nameless(last) and len(self.text) - last.end < 3
        if is_nameless and not self.is_address:
            self.starts_with_address = not before
            # With text after it, only a colon or a bullet tells it from an address in a sentence.
            is_marked = before.rstrip().endswith(("：", ":")) or before.startswith(tuple(_BULLETS))
            is_apart = is_marked or (before.endswith((" ", "（", "(")) and self.ends_in_address)
            self.names_address = is_apart and _is_name(before.rstrip(" ：:（("))
        if self.is_address or self.starts_with_address:
            self.address = first.url
        elif self.ends_in_address:
            self.address = last.url
        if self.starts_with_link or self.names_address or self.starts_with_address:
            self.own_url = first.url

    def _is_first(self, start: int) -> bool:
        return bool(_ORNAMENT.fullmatch(self.text[self._after_number : start]))

    def _is_nameless(self, link: LinkSpan) -> bool:
        return link.end - link.start < 2000 and bool(_NAMELESS.fullmatch(self.text[link.start : link.end]))

    def is_sign_off(self) -> bool:
        return bool(_SIGN_OFF.match(self.text))

    def adds_address(self, above: "ShapedLine") -> bool:
        """Whether both lines say where one thing is, as `文档：…` does under `官网：…`."""
        has_new_label = self.is_address and _label(self) not in ("", _label(above))
        return bool(above.address and (has_new_label or _ACCESS_CODE.match(self.text)))

    def title(self) -> str:
        text, link = self.text, next(iter(self.links), None)
        if link and self.starts_with_link:
            return tidy(text[link.start : link.end])[:_MAX_LINKED_TITLE_CHARS]
        if link and self.starts_with_address:
            text = text[link.end :]
        elif self.kind != "heading" and self.starts_bold and not _NUMBER.fullmatch(self.bold):
            text = self.bold
        elif link and link.start > self._after_number and self._is_nameless(link):
            text = text[: link.start]
        text = tidy(text[:400])
        if number := _NUMBER.match(text):
            text = text[number.end() :]
        text = text.strip(f" ：:-–—|(（{_BULLETS}")
        if len(text) > _MAX_TITLE_CHARS or "。" in text:
            text = _CLAUSE_END.split(text, maxsplit=1)[0] or text
        return text if len(text) <= _MAX_TITLE_CHARS else text[:_MAX_TITLE_CHARS] + "…"


def _is_name(text: str) -> bool:
    is_short = len(text) <= _MAX_TITLE_CHARS and any(map(str.isalpha, text))
    return is_short and not (_NOT_IN_A_TITLE.search(text) or _ASIDE.search(text))


def _label(line: Line) -> str:
    return re.sub(r"https?://\S+|\W", "", line.text)


def one_entry_a_line(body: str) -> str:
    """Break `① 甲 ② 乙` into lines, which render the same, because a section starts with a line."""
    lines = body.split("\n")
    if not any(_run_on_starts(line) for line in lines):
        return body
    for index, prose in enumerate(outside_code(body).split("\n")):
        if starts := _run_on_starts(prose):
            parts = (lines[index][start:end] for start, end in pairwise([0, *starts, None]))
            lines[index] = "\n".join(part.rstrip() for part in parts)
    return "\n".join(lines)


def _run_on_starts(line: str) -> list[int]:
    if not (first := _MARKER.match(line)):
        return []
    starts: list[int] = []
    for marker in _MARKER.finditer(line, first.end()):
        if _value(marker) == _value(first) + len(starts) + 1:
            starts.append(marker.start())
    return starts


def _value(marker: re.Match[str]) -> int:
    return int(marker["digits"] or unicodedata.numeric(marker[0]))
