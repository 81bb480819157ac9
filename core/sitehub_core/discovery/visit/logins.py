"""Recognising a login or a paywall, by its address or by its words."""

import re
from urllib.parse import parse_qsl, unquote, urlsplit

_LOGIN_WORD = re.compile(
    r"(?:wp[-_]|users?[-_]?|members?[-_]?)?(?:log|sign)[-_]?(?:in|on|up)|logging|register|identification|sessions?"
    r"|sso|cas|saml2?|o?auth2?|authori[sz]e|authenticate|passport|subscribe|membership|paywall|password"
)
_LOGIN_HOST = re.compile(r"login|signin|sso|cas|o?auth|accounts?|passport|idp?")
_WAY_BACK = re.compile(
    r"next|continue|service|goto|rd|(?:came_)?from|(?:redirect|return|back|callback|refer).*"
)
_SIGN_ON_PARAMETERS = frozenset({"client_id", "samlrequest"})
_LOCK_WORDS = re.compile(
    r"请先?登[录陆]|登[录陆]后|需要登[录陆]|尚未登[录陆]|(?:会员|vip|回复|付费|订阅)后?(?:可见|专享|阅读|查看|内容)"
    r"|[没无]有?权限|输入密码|(?:log|sign) ?in to (?:read|view|see|continue|access)|please (?:log|sign) ?in"
    r"|(?:login|sign-in) required"
    r"|must be (?:logged|signed) in|(?:members|subscribers)[ -]only|for (?:paying |paid )?(?:members|subscribers)"
    r"|(?:subscribe|upgrade|pay) to (?:read|view|continue|unlock)|password[ -]protected",
    re.IGNORECASE,
)


def leads_to_login(old: str, new: str) -> bool:
    """Whether a redirect leads to a login page. A page about logins that has only moved is none."""
    try:
        return bool(_login_signs(new, old) - _login_signs(old, old))
    except ValueError:
        return False


def speaks_of_a_lock(text: str) -> bool:
    """Whether a page's text asks its reader to log in or to pay."""
    return bool(_LOCK_WORDS.search(text))


def _login_signs(address: str, came_from: str) -> set[str]:
    parts = urlsplit(address.lower())
    parameters = parse_qsl(parts.query)
    words = re.split("[/.;]", unquote(f"{parts.path}/{parts.fragment}"))
    for _, value in parameters:
        words += value.split("/")
    signs = set(filter(_LOGIN_WORD.fullmatch, words))

    subdomain = (parts.hostname or "").partition(".")[0]
    if _LOGIN_HOST.fullmatch(subdomain):
        signs.add(f"{subdomain}.")

    old_path = unquote(urlsplit(came_from.lower()).path)
    for name, value in parameters:
        is_way_back = _WAY_BACK.fullmatch(name) and old_path in unquote(value)
        if is_way_back or name in _SIGN_ON_PARAMETERS:
            signs.add(f"{name}=")
    return signs
