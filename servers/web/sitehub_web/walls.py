"""Telling a login wall, which is the owner's will, from a firewall's challenge or a notice, which is an outage."""

import re
from urllib.parse import unquote, urlsplit

from selectolax.lexbor import LexborHTMLParser, LexborNode

from sitehub_core.sources.fetcher import Fetched
from sitehub_core.text.decoding import decode
from sitehub_web.paths import key_of

PASSWORD_FIELD = "input[type=password i]"
_LOGIN_WORDS = re.compile(r"\b(?:log|sign)[- ]?(?:in|on)\b|登[录錄入陆]", re.I)
_LOGIN_TITLE = re.compile(
    rf"(?:^|[-–—|｜·•:_‹»])\s*(?:\w+ |\w{{1,2}})?(?:{_LOGIN_WORDS.pattern})\s*(?:$|[-–—|｜·•:_‹»]|to |required)",
    re.I,
)
"""A title that is a call to log in, such as `用户登录 - Site`, rather than one that is about logging in."""
_REFUSAL_WORDS = re.compile(
    r"forbidden|denied|unauthori[sz]ed|permission|private|members|禁止|拒绝|[无無][权權]|权限|私[密有]|会员",
    re.I,
)
_MAINTENANCE_WORDS = re.compile(r"maintenance|be (?:right )?back|[维維][护護]|升级中", re.I)
_CHALLENGE_WORDS = re.compile(
    r"just a moment|attention required|checking your browser|are (?:a )?human|been blocked|captcha|challenge"
    r"|firewall|ddos|\bwaf\b|(?:人机|安全|滑动)(?:验证|检查|检测)|防火墙|拦截",
    re.I,
)
_CHALLENGE_SCRIPT = re.compile(r"document\.cookie|location\.reload")
_CHALLENGE_HEADERS = ("cf-mitigated", "x-amzn-waf-action", "x-vercel-mitigated", "x-sucuri-block")

_LOGIN_PATH = re.compile(
    r"(?:^|/)(?:\w+-)?(?:log[-_]?[io]n|sign[-_]?(?:in|on)|sso|auth|authori[sz]e|authenticate|password)(?:\.\w+|/)?$",
    re.I,
)
_LOGIN_HOST = re.compile(r"(?:login|signin|sso|auth|accounts?|passport|cas|idp?)[.-]", re.I)
_LOGIN_QUERY = re.compile(
    r"=(?:log[io]n|signin)(?:&|$)|(?:^|&)(?:next|rd|goto|continue|service|(?:redirect|return|callback)\w*)=(?:/|http)",
    re.I,
)
_SCRIPT_JUMP = re.compile(r"""location(?:\.href)?\s*(?:=|\.replace\(|\.assign\()\s*["']([^"']+)""")
_OUTAGE_ADDRESS = re.compile(r"maint|status|offline|unavailable|error|50[0-4]|challenge|captcha|waf", re.I)

_BESIDE_CONTENT = re.compile(
    r"side-?bar|widget|comment|respond|reply|modal|popup|dropdown|menu|navbar|(?:^|\s)(?:side|header|footer)\b",
    re.I,
)
_FURNITURE_TAGS = frozenset({"aside", "nav", "header", "footer"})
_NOT_PROSE_TAGS = _FURNITURE_TAGS | {"a", "label", "h1"}
_MOST_PROSE_ON_A_LOGIN_PAGE = 400
_MOST_FIELDS = 20
_MOST_PROSE_BESIDE_A_BARE_FORM = 30
_LONGEST_NOTICE = 300


def leads_to_login(asked: str, target: str) -> bool:
    """Whether a redirect from the address `asked` goes to a login page, to judge by the addresses alone."""
    try:
        return _is_login_address(target) and not _is_same_page(asked, target) and not _is_login_address(asked)
    except ValueError:  # A page's `<meta>` may name something that is no address.
        return False


def turns_away(asked: str, target: str) -> bool:
    """Whether a redirect out of the site closes a page. A sign-on host may have any name, so all do but a move
    and a notice of an outage."""
    if leads_to_login(asked, target):
        return True
    return not _is_same_page(asked, target) and not _names_an_outage(target)


def is_refusal(fetched: Fetched) -> bool:
    """Whether the status says that visitors may not read the page. It blocks."""
    if fetched.status == 403:
        return not _is_challenge(fetched)
    return fetched.status in (401, 402, 451)


def offers_login(tree: LexborHTMLParser) -> bool:
    """Whether a page may be a login page. An article with a login box beside it passes too."""
    heading = headline(tree)
    if _LOGIN_WORDS.search(heading):
        return True
    if _MAINTENANCE_WORDS.search(heading):  # Such a page often lets the owner log in.
        return False
    return bool(tree.css_first(PASSWORD_FIELD) or _REFUSAL_WORDS.search(heading))


def script_leads_to_login(asked: str, tree: LexborHTMLParser) -> bool:
    """Whether a page has no links, and a short script that sends the visitor to a login."""
    if tree.css_first("a[href]"):
        return False
    scripts = [script.text() for script in tree.css("script")]
    jumps = [_SCRIPT_JUMP.search(script) for script in scripts if len(script) < _LONGEST_NOTICE]
    return any(leads_to_login(asked, jump[1]) for jump in jumps if jump)


def is_login_page(tree: LexborHTMLParser, body: LexborNode) -> bool:
    """Whether a password form stands in place of the content. `body` holds only what is shown."""
    if not has_password_form(body):
        return False
    prose = _prose_length(body)
    if any(_LOGIN_TITLE.search(heading[:_LONGEST_NOTICE]) for heading in _headings(tree)):
        return prose < _MOST_PROSE_ON_A_LOGIN_PAGE
    return prose < _MOST_PROSE_BESIDE_A_BARE_FORM


def is_article(tree: LexborHTMLParser, body: LexborNode) -> bool:
    """Whether a page whose address is like a login's, such as `/guide/auth/`, is there to be read."""
    has_field = any(not _is_beside_content(field) for field in body.css("input")[:_MOST_FIELDS])
    if has_field or offers_login(tree):
        return _prose_length(body) >= _MOST_PROSE_ON_A_LOGIN_PAGE
    return _prose_length(body) >= _MOST_PROSE_BESIDE_A_BARE_FORM


def announces_outage(tree: LexborHTMLParser, text: str) -> bool:
    """Whether a page's words are those of a challenge or of a notice of maintenance. `text` is its body's."""
    heading = headline(tree)
    if _LOGIN_WORDS.search(heading):
        return False
    if _MAINTENANCE_WORDS.search(heading):
        return True
    if tree.css_first(f"{PASSWORD_FIELD}, input[type=email i]"):  # A login form may have a captcha.
        return False
    # On a whole themed page, such words may be the titles of other posts.
    telling = f"{heading} {text}" if _is_notice(tree, text) else heading
    return bool(_CHALLENGE_WORDS.search(telling) or _MAINTENANCE_WORDS.search(telling))


def has_password_form(root: LexborNode) -> bool:
    """Whether it asks for a password, other than in a sidebar, a menu or a form for comments."""
    return any(not _is_beside_content(field) for field in root.css(PASSWORD_FIELD)[:_MOST_FIELDS])


def is_closing_notice(text: str) -> bool:
    """Whether the few words of a page that links nowhere turn the visitor away."""
    if _MAINTENANCE_WORDS.search(text) or _CHALLENGE_WORDS.search(text):
        return False
    return bool(_LOGIN_WORDS.search(text) or _REFUSAL_WORDS.search(text))


def headline(tree: LexborHTMLParser) -> str:
    """The page's title and first headings."""
    return " ".join(_headings(tree))


def _headings(tree: LexborHTMLParser) -> list[str]:
    return [" ".join(node.text(separator=" ").split()) for node in tree.css("title, h1")[:3]]


def _is_notice(tree: LexborHTMLParser, text: str) -> bool:
    return len(text) < _LONGEST_NOTICE and not tree.css_first("a[href]")


def _is_same_page(asked: str, target: str) -> bool:
    """Whether only the host, a folder in front or the spelling differs."""
    old_key = key_of(unquote(urlsplit(asked).path))
    new_key = key_of(unquote(urlsplit(target).path))
    if old_key:
        return f"/{new_key}".endswith(f"/{old_key}")
    return not new_key and not _is_login_address(target)


def _is_login_address(address: str) -> bool:
    parts = urlsplit(address)
    if _LOGIN_PATH.search(parts.path):
        return True
    if _names_an_outage(address):  # A challenge sends the visitor back afterwards too.
        return False
    return bool(_LOGIN_QUERY.search(unquote(parts.query)) or _LOGIN_HOST.match(parts.hostname or ""))


def _names_an_outage(address: str) -> bool:
    parts = urlsplit(address)
    subdomain = (parts.hostname or "").partition(".")[0]
    return bool(_OUTAGE_ADDRESS.search(subdomain + parts.path))


def _is_challenge(fetched: Fetched) -> bool:
    if any(name in fetched.headers for name in _CHALLENGE_HEADERS):
        return True
    try:
        tree = LexborHTMLParser(decode(fetched.body))
    except UnicodeError:
        return False
    if tree.css_first(PASSWORD_FIELD) or script_leads_to_login(fetched.url, tree):
        return False
    tests_browser = any(_CHALLENGE_SCRIPT.search(script.text()) for script in tree.css("script"))
    tree.strip_tags(["script", "style"])
    text = " ".join(tree.text(separator=" ").split())
    if announces_outage(tree, text):
        return True
    return tests_browser and _is_notice(tree, text) and not is_closing_notice(text)


def _is_beside_content(field: LexborNode) -> bool:
    node = field.parent
    while node and node.tag not in ("body", "main"):
        if _is_furniture(node):
            return True
        node = node.parent
    return False


def _is_furniture(node: LexborNode) -> bool:
    names = f"{node.attrs.sget('id')} {node.attrs.sget('class')}"
    return node.tag in _FURNITURE_TAGS or bool(_BESIDE_CONTENT.search(names))


def _prose_length(body: LexborNode) -> int:
    """How many characters stand outside the links, the labels and the furniture."""
    length = 0
    waiting = [body]
    while waiting:
        for child in waiting.pop().iter(include_text=True):
            if child.is_text_node:
                length += len((child.text_content or "").strip())
            elif child.is_element_node and child.tag not in _NOT_PROSE_TAGS:
                waiting.append(child)
    return length
