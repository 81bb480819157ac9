"""Recognise a login page or a paywall, by its URL or by its words."""

import re
from urllib.parse import parse_qsl, unquote, urlsplit

# A part of a URL, such as `wp-login`, `sign_in` or `oauth2`.
_LOGIN_WORD = re.compile(
    r"(?:wp[-_]|users?[-_]?|members?[-_]?)?(?:log|sign)[-_]?(?:in|on|up)|logging|register|identification|sessions?"
    r"|sso|cas|saml2?|o?auth2?|authori[sz]e|authenticate|passport|subscribe|membership|paywall|password"
)
_LOGIN_SUBDOMAIN = re.compile(r"login|signin|sso|cas|o?auth|accounts?|passport|idp?")
# The query parameter in which a login page keeps the URL to go back to, such as `next` or `redirect_to`.
_RETURN_PARAMETER = re.compile(
    r"next|continue|service|goto|rd|(?:came_)?from|(?:redirect|return|back|callback|refer).*"
)
_SINGLE_SIGN_ON_PARAMETERS = frozenset({"client_id", "samlrequest"})
# A phrase such as "please log in", "members only" or 回复可见.
_LOGIN_OR_PAYMENT_PROMPT = re.compile(
    r"请先?登[录陆]|登[录陆]后|需要登[录陆]|尚未登[录陆]|(?:会员|vip|回复|付费|订阅)后?(?:可见|专享|阅读|查看|内容)"
    r"|[没无]有?权限|输入密码|(?:log|sign) ?in to (?:read|view|see|continue|access)|please (?:log|sign) ?in"
    r"|(?:login|sign-in) required"
    r"|must be (?:logged|signed) in|(?:members|subscribers)[ -]only|for (?:paying |paid )?(?:members|subscribers)"
    r"|(?:subscribe|upgrade|pay) to (?:read|view|continue|unlock)|password[ -]protected",
    re.IGNORECASE,
)


def leads_to_login(old: str, new: str) -> bool:
    """Return whether a redirect from the URL `old` to the URL `new` leads to a login page.

    A sign of a login, such as the word `login` or `oauth`, counts only if it is in `new` and not in `old`. So an
    article at `/oauth` that has merely moved is not taken for a login page.
    """
    try:
        added_signs = _find_login_signs(new, came_from=old) - _find_login_signs(old, came_from=old)
    except ValueError:
        return False
    return bool(added_signs)


def asks_for_login_or_payment(text: str) -> bool:
    """Return whether a page's text asks its reader to log in or to pay."""
    return bool(_LOGIN_OR_PAYMENT_PROMPT.search(text))


def _find_login_signs(url: str, came_from: str) -> set[str]:
    """Return the words, subdomains and parameters of a URL that suggest a login page: `login`, `sso.`, `next=`."""
    parts = urlsplit(url.lower())
    parameters = parse_qsl(parts.query)
    words = re.split("[/.;]", unquote(f"{parts.path}/{parts.fragment}"))
    for _, value in parameters:
        words += value.split("/")
    signs = {word for word in words if _LOGIN_WORD.fullmatch(word)}

    subdomain, _, _ = (parts.hostname or "").partition(".")
    if _LOGIN_SUBDOMAIN.fullmatch(subdomain):
        signs.add(f"{subdomain}.")

    previous_path = unquote(urlsplit(came_from.lower()).path)
    for name, value in parameters:
        leads_back = _RETURN_PARAMETER.fullmatch(name) and previous_path in unquote(value)
        if leads_back or name in _SINGLE_SIGN_ON_PARAMETERS:
            signs.add(f"{name}=")
    return signs
