"""A real WordPress, from Debian's packages, on PHP's built-in server. It contacts nothing but its database."""

import json
import shutil

from tests.support.php import PhpApplication, unpacked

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
_INSERT = """require 'wp-load.php';
require 'wp-admin/includes/taxonomy.php';
wp_set_current_user(1);
foreach ($input as $post) {
    $post['post_category'] = array_map('wp_create_category', $post['categories']);
    $id = wp_insert_post(wp_slash($post));
    foreach ($post['comments'] as $comment) {
        wp_insert_comment(wp_slash($comment + ['comment_post_ID' => $id]));
    }
}
"""
_SET_OPTIONS = """require 'wp-load.php';
foreach ($input as $name => $value) {
    update_option($name, $value);
}
update_option('rewrite_rules', '');
"""
_ADD_USER = """require 'wp-load.php';
$id = wp_insert_user(['user_login' => $input['name'], 'user_pass' => wp_generate_password(), 'role' => $input['role']]);
[$password] = WP_Application_Passwords::create_new_application_password($id, ['name' => 'drafts']);
echo WP_Application_Passwords::chunk_password($password);
"""
_ADD_TAGS = """require 'wp-load.php';
foreach ($input as $name) {
    wp_insert_term(wp_slash($name), 'post_tag');
}
"""
_SET_STATUS = """require 'wp-load.php';
wp_set_current_user(1);
wp_update_post(['ID' => $input['id'], 'post_status' => $input['status']]);
"""
# As WordPress's .htaccess. Without it, PHP's server would answer 404 for /wp-sitemap.xml and /robots.txt.
_ROUTING = """if (file_exists($_SERVER['DOCUMENT_ROOT'] . $requested_path)) {
    return false;
}
$_SERVER['SCRIPT_NAME'] = $_SERVER['PHP_SELF'] = '/index.php';
unset($_SERVER['PATH_INFO']);
require $_SERVER['DOCUMENT_ROOT'] . '/index.php';
"""


class WordPress(PhpApplication):
    """`with WordPress(database, plugin) as blog:`, where `plugin` is the PHP of a plugin that is always on."""

    routing = _ROUTING

    def __init__(self, database, plugin):
        super().__init__()
        self.database = database
        self._plugin = plugin

    def prepare(self):
        packages = unpacked(f"wordpress-{_THEME}", "wordpress", f"wordpress-theme-{_THEME}")
        self.root = self.folder / "wordpress"
        shutil.copytree(packages / "usr/share/wordpress", self.root, symlinks=True)
        config = _CONFIG.format(database=self.database, server=self.database.server)
        (self.root / "wp-config.php").write_text(config, encoding="utf-8")
        plugins = self.root / "wp-content/mu-plugins"
        plugins.mkdir()
        (plugins / "offline.php").write_text(_OFFLINE, encoding="utf-8")
        (plugins / "own.php").write_text(self._plugin, encoding="utf-8")
        self.run_php(_INSTALL, self.base_url)

    def publish(self, posts, category="随笔"):
        """Through WordPress's own function, from a title and a body each. Returns their ids by title."""
        rows = [{"post_title": title, "post_content": body} for title, body in posts.items()]
        ids = json.loads(self.run_php(_PUBLISH, {"posts": rows, "category": category}))
        return dict(zip(posts, map(str, ids), strict=True))

    def insert(self, posts):
        """Add posts in the form that `wp_insert_post` takes, each with its `categories` and `comments`."""
        self.run_php(_INSERT, posts)

    def set_options(self, **options):
        self.run_php(_SET_OPTIONS, options)

    def add_user(self, name, role):
        """Add a user, and return an application password in the form that the profile page shows."""
        return self.run_php(_ADD_USER, {"name": name, "role": role})

    def add_tags(self, *names):
        self.run_php(_ADD_TAGS, names)

    def set_status(self, post_id, status):
        """Change a post's status as the administrator."""
        self.run_php(_SET_STATUS, {"id": post_id, "status": status})
