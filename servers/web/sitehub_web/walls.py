"""Recognising login walls, firewalls' challenges and maintenance notices in pages, redirects and statuses.

A login wall means that the owner has closed the page, so its copy must not be served. A challenge or a notice is only
an outage, during which the last copy may be served.
"""

import re
from http import HTTPStatus
from urllib.parse import unquote, urlsplit

from selectolax.lexbor import LexborHTMLParser, LexborNode

from sitehub_core.content.html_limits import PageTooComplexError
from sitehub_core.content.html_parsing import parse_page
from sitehub_core.sources.fetcher import Fetched
from sitehub_web.addresses import loose_key
from sitehub_web.dom import PASSWORD_FIELD

_LOGIN_WORDS = re.compile(r"\b(?:log|sign)[- ]?(?:in|on)\b|登[录錄入陆]", re.I)
_TITLE_SEPARATOR = r"[-–—|｜·•:_‹»]"
_LOGIN_TITLE = re.compile(
    rf"(?:^|{_TITLE_SEPARATOR})\s*"
    r"(?:\w+ |\w{1,2})?"  # One word may come first: `Member `, `用户`.
    rf"(?:{_LOGIN_WORDS.pattern})"
    rf"\s*(?:$|{_TITLE_SEPARATOR}|to |required)",
    re.I,
)
"""A title that is a call to log in, such as `用户登录 - Site`, rather than one that is about logging in."""
_REFUSAL_WORDS = re.compile(
    r"forbidden|denied|unauthori[sz]ed|permission|private|members|禁止|拒绝|[无無][权權]|权限|私[密有]|会员",
    re.I,
)
_MAINTENANCE_WORDS = re.compile(
    r"maintenance|be (?:right )?back|back (?:soon|shortly|in )|(?:temporarily|service) unavailable|under construction"
    r"|upgrading|try again later|database connection|server is busy"
    r"|come (?:back|again) (?:later|soon|in )|in a few minutes|稍候|即将恢复"
    r"|繁忙|[维維][护護]|升[级級]中|正在升[级級]|(?:系统|网站|站点)升级|[检檢]修"
    r"|(?:马上|稍后|很快)(?:回来|再来|再试)|暂时?(?:不可用|无法访问)|数据库连接(?:错误|失败)|建立数据库连接时出错",
    re.I,
)
_MISSING_WORDS = re.compile(
    r"\b404\b|not (?:be )?found|(?:not|n.t) exist|no longer|no such"
    r"|不存在|找不到|[没未]有?找到|已被?删除|走[丢失]|不见了",
    re.I,
)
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
"""The path of a login page, such as `/login/`, `/wp-login.php` or `/oauth/authorize`."""
_LOGIN_HOST = re.compile(r"(?:login|signin|sso|auth|accounts?|passport|cas|idp?)[.-]", re.I)
"""The start of a sign-on host's name, such as `sso.example.com`."""
_LOGIN_QUERY = re.compile(
    r"=(?:log[io]n|signin)(?:&|$)|(?:^|&)(?:next|rd|goto|continue|service|(?:redirect|return|callback)\w*)=(?:/|http)",
    re.I,
)
"""The query of a login page, such as `action=login` or `next=/posts/1`."""
_SCRIPT_JUMP = re.compile(r"""location(?:\.href)?\s*(?:=|\.replace\(|\.assign\()\s*["']([^"']+)""")
"""JavaScript that goes to a URL, such as `location.href = "/login"`. The group is the URL."""
_OUTAGE_ADDRESS = re.compile(r"maint|status|offline|unavailable|error|50[0-4]|challenge|captcha|waf", re.I)

_PERIPHERAL_NAME = re.compile(
    r"side-?bar|widget|comment|respond|reply|modal|popup|dropdown|menu|navbar|(?:^|\s)(?:side|header|footer)\b",
    re.I,
)
"""An id or a class of an element that stands beside the content, such as a sidebar or a pop-up."""
_PERIPHERAL_TAGS = frozenset({"aside", "nav", "header", "footer"})
_NON_PROSE_TAGS = _PERIPHERAL_TAGS | {"a", "label", "h1"}
_REFUSAL_STATUSES = (
    HTTPStatus.UNAUTHORIZED,
    HTTPStatus.PAYMENT_REQUIRED,
    HTTPStatus.UNAVAILABLE_FOR_LEGAL_REASONS,
)
_MAX_LOGIN_PAGE_PROSE = 400
"""A page with signs of a login is an article after all if it has this many characters of prose."""
_MAX_BARE_FORM_PROSE = 30
"""A page with fewer characters of prose than this has no content of its own, whatever its title says."""
_MAX_NOTICE_CHARS = 300
"""The length from which a text or a script is too long to be only a notice or a redirect."""
MAX_THEMED_NOTICE_CHARS = 1500
"""The length from which a page's text is too long to be only a notice amid the site's sidebars and footer."""
_MAX_FIELDS_CHECKED = 20
_MAX_HEADINGS_CHECKED = 3


def leads_to_login(url: str, target: str) -> bool:
    """Return whether a redirect from `url` to `target` goes to a login page, judging by the URLs alone."""
    try:
        return _is_login_address(target) and not _is_move(url, target) and not _is_login_address(url)
    except ValueError:  # A page's `<meta>` may name something that is no address.
        return False


def redirect_closes_page(url: str, target: str) -> bool:
    """Return whether a redirect out of the site, from `url` to `target`, means that the page is closed to visitors.

    A single sign-on host may have any name, so by default the answer is True. It is False only if `target` looks like
    the same page at a new location, or like a maintenance or status page.
    """
    if leads_to_login(url, target):
        return True
    return not _is_move(url, target) and not _is_outage_address(target)


def is_refusal(fetched: Fetched) -> bool:
    """Return whether a response's HTTP status denies visitors access to the page. This blocks.

    A 403 does not count if its body is a firewall's browser challenge.
    """
    if fetched.status == HTTPStatus.FORBIDDEN:
        return not _is_challenge(fetched)
    return fetched.status in _REFUSAL_STATUSES


def offers_login(tree: LexborHTMLParser) -> bool:
    """Return whether a page has a password field, or a heading about logging in or about access being denied.

    This is only a hint of a login page: it is also True for an article with a login box beside it.
    """
    heading = headline(tree)
    if _LOGIN_WORDS.search(heading):
        return True
    if _MAINTENANCE_WORDS.search(heading):  # A maintenance page often lets the owner log in.
        return False
    return bool(tree.css_first(PASSWORD_FIELD) or _REFUSAL_WORDS.search(heading))


def script_leads_to_login(url: str, tree: LexborHTMLParser) -> bool:
    """Return whether the page at `url` has no links, and has a short script that sends the visitor to a login."""
    if tree.css_first("a[href]"):
        return False
    for script in tree.css("script"):
        code = script.text()
        if len(code) >= _MAX_NOTICE_CHARS:
            continue
        jump = _SCRIPT_JUMP.search(code)
        if jump and leads_to_login(url, jump[1]):
            return True
    return False


def is_login_page(tree: LexborHTMLParser, body: LexborNode) -> bool:
    """Return whether a page shows a password form in place of content. `body` must hold only visible elements."""
    if not has_password_form(body):
        return False
    has_login_title = any(_LOGIN_TITLE.search(heading[:_MAX_NOTICE_CHARS]) for heading in _headings(tree))
    max_prose = _MAX_LOGIN_PAGE_PROSE if has_login_title else _MAX_BARE_FORM_PROSE
    return _prose_length(body) < max_prose


def has_article_prose(tree: LexborHTMLParser, body: LexborNode) -> bool:
    """Return whether a page at a login-like URL, such as `/guide/auth/`, has enough prose to be an article."""
    if _has_field_in_content(body, "input") or offers_login(tree):
        return _prose_length(body) >= _MAX_LOGIN_PAGE_PROSE
    return _prose_length(body) >= _MAX_BARE_FORM_PROSE


def announces_outage(tree: LexborHTMLParser, body_text: str) -> bool:
    """Return whether a page reads like a firewall's challenge or a maintenance notice."""
    heading = headline(tree)
    if _LOGIN_WORDS.search(heading):
        return False
    if _MAINTENANCE_WORDS.search(heading):
        return True
    if tree.css_first(f"{PASSWORD_FIELD}, input[type=email i]"):  # A login form may have a captcha.
        return False
    # Only a notice's body counts. On a whole themed page, such words may be in the titles of other posts.
    if _is_notice(tree, body_text):
        return has_outage_words(f"{heading} {body_text}")
    return has_outage_words(heading)


def has_password_form(root: LexborNode) -> bool:
    """Return whether an element contains a password field outside sidebars, menus and forms for comments."""
    return _has_field_in_content(root, PASSWORD_FIELD)


def is_closing_notice(text: str) -> bool:
    """Return whether the text of a short page tells visitors to log in or keep out, and mentions no outage."""
    if has_outage_words(text):
        return False
    return bool(_LOGIN_WORDS.search(text) or _REFUSAL_WORDS.search(text))


def reads_like_outage(own_text: str) -> bool:
    """Return whether a page's text, without the site's theme, is a short notice of an outage and of nothing else."""
    if len(own_text) >= _MAX_NOTICE_CHARS or _LOGIN_WORDS.search(own_text) or _MISSING_WORDS.search(own_text):
        return False
    return has_outage_words(own_text)


def says_missing(text: str) -> bool:
    """Return whether a page's text has words such as "not found". An article may have them too."""
    return len(text) < MAX_THEMED_NOTICE_CHARS and bool(_MISSING_WORDS.search(text))


def headline(tree: LexborHTMLParser) -> str:
    """Return a page's `<title>` and its first `<h1>` headings as one string."""
    return " ".join(_headings(tree))


def _headings(tree: LexborHTMLParser) -> list[str]:
    nodes = tree.css("title, h1")[:_MAX_HEADINGS_CHECKED]
    return [" ".join(node.text(separator=" ").split()) for node in nodes]


def has_outage_words(text: str) -> bool:
    """Return whether a text speaks of maintenance or of a firewall's test."""
    return bool(_MAINTENANCE_WORDS.search(text) or _CHALLENGE_WORDS.search(text))


def _is_notice(tree: LexborHTMLParser, body_text: str) -> bool:
    """Return whether a page is short and has no links."""
    return len(body_text) < _MAX_NOTICE_CHARS and not tree.css_first("a[href]")


def _is_move(url: str, target: str) -> bool:
    """Return whether a redirect leads to the same page, with only another host, leading folder or spelling."""
    old_key = loose_key(unquote(urlsplit(url).path))
    new_key = loose_key(unquote(urlsplit(target).path))
    if old_key:
        return f"/{new_key}".endswith(f"/{old_key}")
    return not new_key and not _is_login_address(target)


def _is_login_address(address: str) -> bool:
    parts = urlsplit(address)
    if _LOGIN_PATH.search(parts.path):
        return True
    # A challenge, too, has a parameter that sends the visitor back afterwards.
    if _is_outage_address(address):
        return False
    return bool(_LOGIN_QUERY.search(unquote(parts.query)) or _LOGIN_HOST.match(parts.hostname or ""))


def _is_outage_address(address: str) -> bool:
    """Return whether a URL's subdomain or path has a word such as `maintenance`, `status` or `captcha`."""
    parts = urlsplit(address)
    subdomain = (parts.hostname or "").partition(".")[0]
    return bool(_OUTAGE_ADDRESS.search(subdomain + parts.path))


def _is_challenge(fetched: Fetched) -> bool:
    """Return whether a response is a firewall's test of the browser, or another notice of an outage."""
    if any(name in fetched.headers for name in _CHALLENGE_HEADERS):
        return True
    try:
        tree = parse_page(fetched.text())
    except (UnicodeError, PageTooComplexError):
        return False
    if tree.css_first(PASSWORD_FIELD) or script_leads_to_login(fetched.url, tree):
        return False
    tests_browser = any(_CHALLENGE_SCRIPT.search(script.text()) for script in tree.css("script"))
    tree.strip_tags(["script", "style"])
    text = " ".join(tree.text(separator=" ").split())
    if announces_outage(tree, text):
        return True
    return tests_browser and _is_notice(tree, text) and not is_closing_notice(text)


def _has_field_in_content(root: LexborNode, selector: str) -> bool:
    """Return whether a form field that matches a CSS selector stands in the content, rather than beside it."""
    fields = root.css(selector)[:_MAX_FIELDS_CHECKED]
    return any(not _is_beside_content(field) for field in fields)


def _is_beside_content(field: LexborNode) -> bool:
    """Return whether a form field is inside a sidebar, a menu, a pop-up or a form for comments."""
    node = field.parent
    while node and node.tag not in ("body", "main"):
        names = f"{node.attrs.sget('id')} {node.attrs.sget('class')}"
        if node.tag in _PERIPHERAL_TAGS or _PERIPHERAL_NAME.search(names):
            return True
        node = node.parent
    return False


def _prose_length(body: LexborNode) -> int:
    """Count the characters of a page's text outside its links, labels, title, menus, header and footer."""
    length = 0
    stack = [body]
    while stack:
        node = stack.pop()
        for child in node.iter(include_text=True):
            if child.is_text_node:
                length += len((child.text_content or "").strip())
            elif child.is_element_node and child.tag not in _NON_PROSE_TAGS:
                stack.append(child)
    return length
