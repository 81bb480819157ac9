"""The pages that a theme puts behind a password. No password is kept."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from urllib.parse import unquote

from sitehub_core.sources.folder.config.files import ConfigFile, ConfigFiles
from sitehub_core.sources.folder.config.script import Expression, Object, Script, Value

_LOCKING_THEME = re.compile(r"(?:vuepress-theme-)?(?:hope|plume|reco)(?:/.*)?")
_THEME_CALLS = frozenset({"hopeTheme", "plumeTheme", "recoTheme", "defineThemeConfig"})
_THEME_KEYS = ("theme", "themeConfig")
_ENCRYPT_KEYS = frozenset({"config", "rules", "global", "status", "admin"})


@dataclass(slots=True)
class Locks:
    """What a theme's options lock."""

    whole_site: str = ""
    """The setting that locks every page."""
    routes: list[str] = field(default_factory=list)
    """A page is locked if its published path starts with one of these."""
    paths: list[str] = field(default_factory=list)
    """A page is locked if its file's path starts with one of these."""
    endings: list[str] = field(default_factory=list)
    """A page is locked if its file's path ends with one of these."""
    regexes: list[re.Pattern[str]] = field(default_factory=list)
    """A page is locked if either of its paths matches one of these."""
    tags: list[str] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)
    """The settings that may lock more, and could not be read."""

    @property
    def names_pages(self) -> bool:
        return bool(self.routes or self.regexes)

    def covers(self, path: str, routes: Iterable[str]) -> bool:
        """Whether the file at `path` in the site's folder, which is published at one of `routes`, is locked."""
        file = comparable(path)
        if file.startswith(tuple(self.paths)) or file.endswith(tuple(self.endings)):
            return True
        published = [comparable(route) for route in routes]
        if any(route.startswith(tuple(self.routes)) for route in published):
            return True
        names = [file, file.removeprefix("/"), *published]
        return any(regex.search(name) for regex in self.regexes for name in names)


def comparable(route: str) -> str:
    """A path in one spelling: decoded, in lower case, and with a slash in front."""
    return "/" + unicodedata.normalize("NFC", unquote(route)).casefold().removeprefix("./").lstrip("/")


def read_locks(config: ConfigFiles) -> Locks:
    locks = Locks()
    base = config.site_text("base")
    scripts = (script for file in config.files for script in (file.script, *file.other_readings))
    for script in scripts:
        for owner in script.objects:
            _read_encrypt(owner, script, base, locks)
            _read_site_password(owner, locks)
    if config.changes("encrypt") or _has_unseen_options(config):
        locks.unread.append("encrypt")
    return locks


def _read_encrypt(owner: Object, script: Script, base: str, locks: Locks) -> None:
    """Read the `encrypt` of vuepress-theme-hope 1 and 2, and of vuepress-theme-plume."""
    encrypt = owner.members.get("encrypt")
    if isinstance(encrypt, Expression):
        is_helper = encrypt.is_function or (encrypt.is_bare and encrypt.name in script.functions)
        if not is_helper and _may_be_theme_options(owner):
            locks.unread.append("encrypt")
        return
    if not isinstance(encrypt, Object):
        return
    is_known_shape = bool(_ENCRYPT_KEYS & encrypt.members.keys())
    if not (is_known_shape or _may_be_theme_options(owner)):
        return
    has_loose_routes = any(key.startswith("/") for key in encrypt.members)
    if encrypt.unread or has_loose_routes:
        locks.unread.append("encrypt")
    _read_global(encrypt, locks)
    for key in _keys(encrypt.members.get("config"), locks):
        _lock_route(key, base, locks)
    for key in _keys(encrypt.members.get("rules"), locks):
        _lock_by_rule(key, base, locks)


def _may_be_theme_options(found: Object) -> bool:
    if found.callee in _THEME_CALLS:
        return True
    if found.callee.endswith("Plugin") or "decrypt" in found.members:
        return False
    return all(key in (*_THEME_KEYS, "locales") or key.startswith("/") for key in found.parents)


def _read_global(encrypt: Object, locks: Locks) -> None:
    switch = encrypt.members.get("global")
    status = encrypt.members.get("status")
    # In hope 1, `global` holds the passwords, and `status` is the switch.
    is_switched_on = switch is True or (isinstance(switch, str) and "admin" in encrypt.members)
    if is_switched_on or status == "global":
        locks.whole_site = "encrypt"
    elif isinstance(status, Expression) or (isinstance(switch, Expression) and status != "local"):
        locks.unread.append("encrypt")


def _keys(passwords: Value, locks: Locks) -> list[str]:
    if not passwords:
        return []
    if not isinstance(passwords, Object):
        locks.unread.append("encrypt")
        return []
    if passwords.unread:
        locks.unread.append("encrypt")
    return list(passwords.members)


def _lock_route(key: str, base: str, locks: Locks) -> None:
    """A key that names the file, or that starts with the site's `base`, is taken as it was meant."""
    route = comparable(key)
    locks.routes.append(route)
    if base.strip("/") and route.startswith(comparable(base)) and route != comparable(base):
        locks.routes.append(comparable(route.removeprefix(comparable(base))))
    if route.endswith(".md"):
        locks.paths.append(route)


def _lock_by_rule(key: str, base: str, locks: Locks) -> None:
    """plume compares a key with the file's path too."""
    if key.startswith("^"):
        try:
            locks.regexes.append(re.compile(unquote(key), re.I))
        except (re.error, OverflowError, RecursionError):
            locks.unread.append("encrypt")
        return
    _lock_route(key, base, locks)
    locks.paths.append(comparable(key))
    if key.endswith(".md"):
        ending = comparable(key)
        locks.endings.append(ending if key.startswith("/") else ending.removeprefix("/"))


def _read_site_password(owner: Object, locks: Locks) -> None:
    """Read the whole-site locks of reco 1 and 2, of Teek, and of vuepress-plugin-posts-encrypt."""
    members = owner.members
    switches: dict[str, Value] = {}
    if key_page := members.get("keyPage"):
        switches["keyPage"] = Expression()
        if isinstance(key_page, Object) and not key_page.unread:
            switches["keyPage"] = key_page.members.get("keys")
    if owner.callee == "recoTheme":
        switches["password"] = members.get("password")
    if members.get("enabled"):
        switches["siteLogin"] = members.get("siteLogin")
    if "passwd" in members:
        switches["checkAll"] = members.get("checkAll")
    for name, switch in switches.items():
        if isinstance(switch, Expression) and name != "password":
            locks.unread.append(name)
        elif switch:
            locks.whole_site = name


def _has_unseen_options(config: ConfigFiles) -> bool:
    """Whether a theme that can lock pages may get options from somewhere that was not read."""
    modules = [module for file in config.files for module in file.script.modules]
    names = [name for name in (*modules, *config.site_values("theme")) if isinstance(name, str)]
    can_lock = any(map(_LOCKING_THEME.fullmatch, names))
    for file in config.files:
        themes = (each.members.get(key) for each in file.script.objects for key in _THEME_KEYS)
        if config.location.name != ".vitepress" and any(map(file.is_lost, themes)):
            return True
        options = [value for callee, value in file.script.arguments if callee in _THEME_CALLS]
        if can_lock:
            options += [each.members.get("themeConfig") for each in file.script.objects]
        if not all(_is_wholly_seen(each, file) for each in options):
            return True
    return False


def _is_wholly_seen(options: Value, file: ConfigFile) -> bool:
    if isinstance(options, Object):
        return all(map(file.is_written_out, options.unread))
    return file.is_written_out(options)
