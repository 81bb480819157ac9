"""Finding the pages that a site's theme puts behind a password, called "locked" pages. No password is kept."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from urllib.parse import unquote

from sitehub_core.sources.folder.config.files import ConfigFile, ConfigFiles
from sitehub_core.sources.folder.config.script import ConfigObject, Expression, Script, Value

# A theme that can lock pages, as an import or the `theme` setting names it: `vuepress-theme-hope`, `reco`.
_LOCKING_THEME = re.compile(r"(?:vuepress-theme-)?(?:hope|plume|reco)(?:/.*)?")
_THEME_FUNCTIONS = frozenset({"hopeTheme", "plumeTheme", "recoTheme", "defineThemeConfig"})
_THEME_KEYS = ("theme", "themeConfig")
_ENCRYPT_KEYS = frozenset({"config", "rules", "global", "status", "admin"})


@dataclass(slots=True)
class Locks:
    """The rules by which a site's theme puts pages behind a password."""

    whole_site: str = ""
    """The name of the setting that locks every page, if there is one."""
    routes: list[str] = field(default_factory=list)
    """A page is locked if its published path starts with one of these prefixes."""
    paths: list[str] = field(default_factory=list)
    """A page is locked if its file's path starts with one of these prefixes."""
    endings: list[str] = field(default_factory=list)
    """A page is locked if its file's path ends with one of these suffixes."""
    regexes: list[re.Pattern[str]] = field(default_factory=list)
    """A page is locked if its file's path or its published path matches one of these regexes."""
    tags: list[str] = field(default_factory=list)
    """A page is locked if it has one of these tags, which are case-folded."""
    unread: list[str] = field(default_factory=list)
    """The names of the settings that may lock more pages, but could not be read."""

    @property
    def has_path_rules(self) -> bool:
        """Whether any page is locked by its file's path or by its published path."""
        return bool(self.routes or self.regexes)

    def covers(self, site_path: str, routes: Iterable[str]) -> bool:
        """Return whether a page is locked, given its file's path and the paths at which it may be published."""
        file_path = _normalise_route(site_path)
        if file_path.startswith(tuple(self.paths)) or file_path.endswith(tuple(self.endings)):
            return True
        published_paths = [_normalise_route(route) for route in routes]
        if any(path.startswith(tuple(self.routes)) for path in published_paths):
            return True
        all_paths = [file_path, file_path.removeprefix("/"), *published_paths]
        return any(self._matches_regex(path) for path in all_paths)

    def _matches_regex(self, path: str) -> bool:
        return any(regex.search(path) for regex in self.regexes)


def read_locks(files: ConfigFiles) -> Locks:
    """Find the rules by which a VuePress or VitePress configuration puts pages behind a password."""
    reader = _LockReader(base=files.site_text("base"))
    for file in files.files:
        for script in file.all_scripts:
            reader.read(script)
    if files.is_changed("encrypt") or _may_have_unread_theme_options(files):
        reader.mark_unread("encrypt")
    return reader.locks


class _LockReader:
    """Collects the password rules in a configuration's scripts into one `Locks`."""

    def __init__(self, base: str) -> None:
        """`base` is the path under which the site is published, such as `/docs/`."""
        self.locks = Locks()
        self._base = base

    def read(self, script: Script) -> None:
        """Add the password rules that are anywhere in one script."""
        for options in script.objects:
            self._read_encrypt(options, script)
            self._read_site_passwords(options)

    def mark_unread(self, setting: str) -> None:
        """Record that a setting may lock pages, but could not be read."""
        self.locks.unread.append(setting)

    def _read_encrypt(self, options: ConfigObject, script: Script) -> None:
        """Read the `encrypt` option of vuepress-theme-hope 1 and 2, and of vuepress-theme-plume."""
        encrypt = options.members.get("encrypt")
        if isinstance(encrypt, Expression):
            if not _is_function(encrypt, script) and _may_be_theme_options(options):
                self.mark_unread("encrypt")
            return
        if not isinstance(encrypt, ConfigObject):
            return
        has_known_keys = not _ENCRYPT_KEYS.isdisjoint(encrypt.members)
        if not has_known_keys and not _may_be_theme_options(options):
            return

        has_misplaced_routes = any(key.startswith("/") for key in encrypt.members)
        if encrypt.unread or has_misplaced_routes:
            self.mark_unread("encrypt")
        self._read_global_switch(encrypt)
        for key in self._read_password_keys(encrypt.members.get("config")):
            self._lock_route(key)
        for key in self._read_password_keys(encrypt.members.get("rules")):
            self._lock_by_plume_rule(key)

    def _read_global_switch(self, encrypt: ConfigObject) -> None:
        """Read whether a theme's `encrypt` option locks the whole site."""
        switch = encrypt.members.get("global")
        status = encrypt.members.get("status")
        # In hope 1, `global` holds the passwords and `status` is the switch. Only the later themes have `admin`.
        is_text_switch = isinstance(switch, str) and "admin" in encrypt.members
        is_switched_on = switch is True or is_text_switch or status == "global"
        is_switch_unknown = isinstance(switch, Expression) and status != "local"
        if is_switched_on:
            self.locks.whole_site = "encrypt"
        elif is_switch_unknown or isinstance(status, Expression):
            self.mark_unread("encrypt")

    def _read_password_keys(self, passwords: Value) -> list[str]:
        """Return the keys of a table of passwords, such as `/diary/` for `{ "/diary/": "1234" }`."""
        if not passwords:
            return []
        if not isinstance(passwords, ConfigObject):
            self.mark_unread("encrypt")
            return []
        if passwords.unread:
            self.mark_unread("encrypt")
        return list(passwords.members)

    def _lock_route(self, key: str) -> None:
        """Record as locked the pages whose published path starts with `key`, a key in the theme's table of passwords.

        Two mistakes are allowed for: a key that names a `.md` file, and one that starts with the site's `base`. The
        pages that the owner meant count as locked.
        """
        route = _normalise_route(key)
        self.locks.routes.append(route)
        if self._base.strip("/"):
            base = _normalise_route(self._base)
            if route.startswith(base) and route != base:
                self.locks.routes.append(_normalise_route(route.removeprefix(base)))
        if route.endswith(".md"):
            self.locks.paths.append(route)

    def _lock_by_plume_rule(self, key: str) -> None:
        """Record as locked the pages that match one key of vuepress-theme-plume's `encrypt.rules`.

        The key is a regex if it starts with `^`. Otherwise it is compared with both a page's published path and its
        file's path.
        """
        if key.startswith("^"):
            try:
                self.locks.regexes.append(re.compile(unquote(key), re.I))
            except (re.error, OverflowError, RecursionError):
                self.mark_unread("encrypt")
            return
        self._lock_route(key)
        path = _normalise_route(key)
        self.locks.paths.append(path)
        if key.endswith(".md"):
            ending = path if key.startswith("/") else path.removeprefix("/")
            self.locks.endings.append(ending)

    def _read_site_passwords(self, options: ConfigObject) -> None:
        """Read the options that put a whole site behind one password."""
        for setting, switch in _site_password_switches(options).items():
            # A password that is computed is still a password, but a computed switch may be off.
            if isinstance(switch, Expression) and setting != "password":
                self.mark_unread(setting)
            elif switch:
                self.locks.whole_site = setting


def _normalise_route(route: str) -> str:
    """Normalise a path for comparison with password rules: percent-decoded, case-folded, with one leading slash."""
    folded = unicodedata.normalize("NFC", unquote(route)).casefold()
    return "/" + folded.removeprefix("./").lstrip("/")


def _is_function(value: Expression, script: Script) -> bool:
    """Return whether an expression is a function, or the name of a function that the script defines."""
    if value.is_function:
        return True
    return value.is_bare and value.name in script.functions


def _may_be_theme_options(options: ConfigObject) -> bool:
    """Return whether an object may be a theme's options, and not a plugin's or an encryption helper."""
    if options.receiver in _THEME_FUNCTIONS:
        return True
    if options.receiver.endswith("Plugin") or "decrypt" in options.members:
        return False
    # A language's own options are under keys such as `themeConfig.locales["/zh/"]`.
    return all(key in (*_THEME_KEYS, "locales") or key.startswith("/") for key in options.parents)


def _site_password_switches(options: ConfigObject) -> dict[str, Value]:
    """Return an object's settings that may put the whole site behind a password, such as `keyPage`, by name."""
    members = options.members
    switches: dict[str, Value] = {}

    key_page = members.get("keyPage")  # vuepress-theme-reco 1.
    if isinstance(key_page, ConfigObject) and not key_page.unread:
        switches["keyPage"] = key_page.members.get("keys")
    elif key_page:
        switches["keyPage"] = Expression()

    if options.receiver == "recoTheme":  # vuepress-theme-reco 2.
        switches["password"] = members.get("password")
    if members.get("enabled"):  # The Teek theme.
        switches["siteLogin"] = members.get("siteLogin")
    if "passwd" in members:  # vuepress-plugin-posts-encrypt.
        switches["checkAll"] = members.get("checkAll")
    return switches


def _may_have_unread_theme_options(files: ConfigFiles) -> bool:
    """Return whether a theme with password protection may get options from code that could not be found or read."""
    is_vitepress = files.location.name == ".vitepress"
    uses_locking_theme = _uses_locking_theme(files)
    for file in files.files:
        if not is_vitepress and _imports_missing_theme(file):
            return True
        theme_options = [
            call.first_argument for call in file.script.calls if call.function in _THEME_FUNCTIONS
        ]
        if uses_locking_theme:
            theme_options += [owner.members.get("themeConfig") for owner in file.script.objects]
        if not all(_is_fully_defined(options, file) for options in theme_options):
            return True
    return False


def _uses_locking_theme(files: ConfigFiles) -> bool:
    """Return whether a configuration imports or names a theme that can put pages behind a password."""
    names = [theme for theme in files.site_values("theme") if isinstance(theme, str)]
    for file in files.files:
        names += file.script.modules
    return any(_LOCKING_THEME.fullmatch(name) for name in names)


def _imports_missing_theme(file: ConfigFile) -> bool:
    """Return whether a file takes `theme` or `themeConfig` from one of the site's files that cannot be found."""
    for owner in file.script.objects:
        if any(file.is_from_missing_file(owner.members.get(key)) for key in _THEME_KEYS):
            return True
    return False


def _is_fully_defined(options: Value, file: ConfigFile) -> bool:
    """Return whether a theme's options, including any `...spread` in them, are defined in files that were read."""
    if isinstance(options, ConfigObject):
        return all(file.has_definition_of(spread) for spread in options.unread)
    return file.has_definition_of(options)
