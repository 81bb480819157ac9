"""A real DokuWiki, from Debian's packages, on PHP's built-in server. It contacts nothing."""

import re
import shutil
from pathlib import Path

from tests.support.php import PhpApplication, unpacked

_PACKAGES = ("dokuwiki", "libphp-simplepie", "php-geshi", "php-phpseclib")
_DEBIAN_PATH = re.compile(rb"""(?<=['"])(?=/etc/dokuwiki|/var/lib/dokuwiki|/usr/share/php)""")
_FOLDERS_WITH_PATHS = ("etc/dokuwiki", "usr/share/dokuwiki/inc", "usr/share/dokuwiki/vendor/composer")
_CONFIG = """<?php
$conf['title'] = '测试维基';
$conf['lang'] = 'zh';
$conf['useacl'] = 1;
$conf['updatecheck'] = 0;
$conf['dnslookups'] = 0;
"""
# As Apache would serve it. Under PHP's server, DokuWiki's index.php would take any path for a page's name.
_ROUTING = """if ($requested_path === '/' || $requested_path === '/index.php') {
    header('Location: /doku.php');
} elseif (is_file($_SERVER['SCRIPT_FILENAME']) && $_SERVER['SCRIPT_NAME'] !== '/index.php') {
    return false;
} else {
    http_response_code(404);
}
"""
# A revision's date is its file's time, so the hook sets that before DokuWiki logs the change.
_SAVE = """define('DOKU_INC', getcwd() . '/');
define('NOSESSION', true);
require 'inc/init.php';
$_SERVER['REMOTE_USER'] = 'editor';
$EVENT_HANDLER->register_hook('IO_WIKIPAGE_WRITE', 'AFTER', null, function ($event) {
    touch($event->data[0][0], strtotime($GLOBALS['revision']['date']));
    clearstatcache();
});
foreach ($input as $revision) {
    saveWikiText($revision['id'], $revision['text'], '');
    idx_addPage($revision['id'], false, true);
}
"""


class DokuWiki(PhpApplication):
    """`with DokuWiki() as wiki:`. It starts with no pages, and guests may read all but `closed_namespaces`."""

    routing = _ROUTING

    def __init__(self, closed_namespaces=()):
        super().__init__()
        self._closed_namespaces = closed_namespaces

    def prepare(self):
        tree = self.folder / "debian"
        ignored = shutil.ignore_patterns("doc", "pages")
        shutil.copytree(unpacked("dokuwiki", *_PACKAGES), tree, symlinks=True, ignore=ignored)
        _relocate(tree)
        self.root = tree / "usr/share/dokuwiki"
        (tree / "var/lib/dokuwiki/data/pages").mkdir()

        rules = ["* @ALL 1", "* @user 8"]
        for namespace in self._closed_namespaces:
            rules += [f"{namespace}:* @ALL 0", f"{namespace}:* @user 8"]
        config = tree / "etc/dokuwiki"
        (config / "local.php").write_text(_CONFIG, encoding="utf-8")
        (config / "acl.auth.php").write_text("\n".join(rules) + "\n", encoding="utf-8")
        (config / "users.auth.php").write_text("", encoding="utf-8")

    def save(self, revisions):
        """Save revisions, oldest first, through DokuWiki's own function. Each has `id`, `text` and `date`."""
        self.run_php(_SAVE, revisions)


def _relocate(tree: Path) -> None:
    """Point the absolute paths in Debian's links and PHP files into the tree."""
    links = [path for path in tree.rglob("*") if path.is_symlink()]
    for link in links:
        target = link.readlink()
        if target.is_absolute():
            link.unlink()
            link.symlink_to(tree / target.relative_to("/"))
    for folder in _FOLDERS_WITH_PATHS:
        for file in (tree / folder).glob("*.php"):
            if not file.is_symlink():
                file.write_bytes(_DEBIAN_PATH.sub(bytes(tree), file.read_bytes()))
