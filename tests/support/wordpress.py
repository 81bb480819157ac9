"""A real WordPress, from Debian's packages, on PHP's built-in server. It contacts nothing but its database."""

import json
import shutil
import subprocess
from pathlib import Path

from tests.support.daemon import Daemon
from tests.support.programs import UnavailableError, filled_once, find_program, tools_folder

_THEME = "twentytwentythree"
_CONFIG = """<?php
define('DB_NAME', '{database.name}');
define('DB_USER', '{server.admin}');
define('DB_PASSWORD', '{server.admin_password}');
define('DB_HOST', '{server.host}:{server.port}');
define('DB_CHARSET', 'utf8mb4');
define('WP_HTTP_BLOCK_EXTERNAL', true);
define('DISABLE_WP_CRON', true);
define('AUTOMATIC_UPDATER_DISABLED', true);
$table_prefix = 'wp_';
defined('ABSPATH') || define('ABSPATH', __DIR__ . '/');
require_once ABSPATH . 'wp-settings.php';
"""
_OFFLINE = """<?php
add_filter('pre_http_request', fn() => new WP_Error('offline', 'This WordPress makes no requests.'));
add_filter('pre_wp_mail', '__return_false');
"""
_INSTALL = """define('WP_INSTALLING', true);
define('WP_SITEURL', $input);
require 'wp-load.php';
require 'wp-admin/includes/upgrade.php';
function wp_install_defaults($user_id) {}
wp_install('测试博客', 'admin', 'admin@example.com', true, '', wp_generate_password());
update_option('permalink_structure', '/archives/%post_id%/');
update_option('rewrite_rules', '');
"""
_PUBLISH = """require 'wp-load.php';
require 'wp-admin/includes/taxonomy.php';
wp_set_current_user(1);
$usual = ['post_status' => 'publish', 'post_category' => [wp_create_category($input['category'])]];
echo json_encode(array_map(fn($post) => wp_insert_post(wp_slash($post + $usual)), $input['posts']));
"""


class WordPress(Daemon):
    """`with WordPress(database, plugin) as blog:`, where `plugin` is the PHP of a plugin that is always on."""

    def __init__(self, database, plugin):
        super().__init__()
        self.database, self._plugin = database, plugin
        self.base_url = f"http://{self.host}:{self.port}"

    def prepare(self):
        packages, self._root = _unpacked(), self.folder / "wordpress"
        shutil.copytree(packages / "usr/share/wordpress", self._root, symlinks=True)
        config = _CONFIG.format(database=self.database, server=self.database.server)
        (self._root / "wp-config.php").write_text(config, encoding="utf-8")
        plugins = self._root / "wp-content/mu-plugins"
        plugins.mkdir()
        (plugins / "offline.php").write_text(_OFFLINE, encoding="utf-8")
        (plugins / "own.php").write_text(self._plugin, encoding="utf-8")
        self._php(_INSTALL, self.base_url)

    def command(self):
        return [find_program("php"), "-S", f"{self.host}:{self.port}", "-t", self._root]

    def publish(self, posts, category="随笔"):
        """Through WordPress's own function, from a title and a body each. Returns their ids by title."""
        rows = [{"post_title": title, "post_content": body} for title, body in posts.items()]
        ids = json.loads(self._php(_PUBLISH, {"posts": rows, "category": category}))
        return dict(zip(posts, map(str, ids), strict=True))

    def _php(self, code, value):
        preamble = f"$_SERVER['HTTP_HOST'] = '{self.host}:{self.port}';"
        preamble += "$input = json_decode(stream_get_contents(STDIN), true);"
        done = subprocess.run(
            [find_program("php"), "-r", preamble + code],
            cwd=self._root,
            input=json.dumps(value),
            capture_output=True,
            encoding="utf-8",
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout


def _unpacked() -> Path:
    """Unpacked and not installed, since the package would bring a web server with it, and start that."""
    folder = tools_folder() / f"wordpress-{_THEME}"

    def unpack(folder):
        command = [find_program("apt-get"), "download", "wordpress", f"wordpress-theme-{_THEME}"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if done.returncode:
            raise UnavailableError(f"WordPress could not be downloaded; run apt-get update: {done.stderr}")
        for package in folder.glob("*.deb"):
            subprocess.run(["dpkg-deb", "--extract", package, folder], check=True)

    return filled_once(folder, unpack)
