"""The presets as their owner meets them: in `add`, in `doctor`, and through an MCP client."""

import json
import re
import tomllib

import pytest

from sitehub_blog import BlogSource
from sitehub_core.model.errors import RefusedError
from sitehub_core.model.recognition import Fit, Origin
from sitehub_core.model.source import load_items
from sitehub_gallery import GallerySource
from sitehub_qa import QaSource
from tests.sql.application_sites import BASE, limited_account, load_application
from tests.sql.sites import insert, on, schema
from tests.support.hub import open_hub, run_command, write_config
from tests.support.sources import versions_of

pytestmark = [pytest.mark.anyio, on("mysql")]
APPLICATIONS = [("discuz", "qa"), ("flarum", "qa"), ("piwigo", "gallery")]


def new_config(folder):
    path = folder / "new.toml"
    path.write_text(f"data_dir = '{folder / 'new'}'\n", encoding="utf-8")
    return path


def tables_of(database):
    return [name for (name,) in database.sql("SHOW TABLES")]


@pytest.mark.slow
@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize(("preset", "kind"), APPLICATIONS)
async def test_no_private_text_is_served_by_any_route(database, tmp_path, preset, kind, index):
    load_application(database, preset)
    site = {"dsn": database.reader_dsn, "preset": preset, "base_url": BASE, "index": index}
    async with open_hub(write_config(tmp_path, {kind: site})) as hub:
        ids = await hub.ids(kind)
        replies = [await hub.call("get_content", site=kind, item_id=each) for each in ids]
        assert "连接不是越多越好" in str(replies) or "**最大连接数**" in str(replies)
        assert not re.search("LEAK|内部口令", json.dumps(replies, ensure_ascii=False))
        for keyword in ["LEAKHIDE", "LEAKPAID", "内部口令"]:
            reply = await hub.call("search_content", site=kind, keyword=keyword)
            assert (reply["results"], reply.get("total", 0)) == ([], 0)


@pytest.mark.slow
@pytest.mark.parametrize(("preset", "kind"), APPLICATIONS)
async def test_add_recognises_an_application_with_its_prefix(database, tmp_path, preset, kind):
    load_application(database, preset)
    for table in tables_of(database):
        database.script(f"RENAME TABLE {table} TO my_{re.sub('^(pre|piwigo)_', '', table)}")
    config = new_config(tmp_path)
    done = run_command("add", database.reader_dsn, "--yes", "--config", config)
    assert done.returncode == 0, done.stdout + done.stderr
    site = tomllib.loads(config.read_text(encoding="utf-8"))["sites"][kind]
    assert (site["preset"], site["table_prefix"]) == (preset, "my_")


async def test_a_table_that_only_looks_like_an_applications_gets_no_preset(database):
    for preset, _ in APPLICATIONS:
        load_application(database, preset)
    database.script("""
        ALTER TABLE posts DROP number; RENAME TABLE pre_forum_post TO other_forum_post;
        ALTER TABLE piwigo_categories DROP uppercats""")
    origin = Origin(dsn=database.reader_dsn)
    matches = [*await QaSource.recognise(origin), *await GallerySource.recognise(origin)]
    assert [match.description for match in matches if match.fit == Fit.CERTAIN] == []


@pytest.fixture
def wordpress(database):
    database.script(schema("wordpress"))
    insert(database, "wp_posts", {"ID": 1, "post_title": "连接池", "post_content": "文", "post_excerpt": ""})
    return database


def plugin_list(*files):
    members = "".join(f'i:{place};s:{len(file)}:"{file}";' for place, file in enumerate(files))
    return f"a:{len(files)}:{{{members}}}"


def activate(wordpress, *files):
    wordpress.sql("REPLACE INTO wp_options VALUES ('active_plugins', %s)", plugin_list(*files))


@pytest.mark.slow
async def test_a_locking_plugin_withdraws_a_wordpress_until_it_is_off(wordpress, tmp_path):
    config = write_config(tmp_path, {"blog": {"dsn": wordpress.reader_dsn, "preset": "wordpress"}})
    message = re.compile(r"`paid-memberships-pro`.*by\s+its\s+address.*`members_only\s+=\s+true`", re.S)
    async with open_hub(config) as hub:
        assert await hub.ids("blog", "连接池") == ["1"]
        activate(wordpress, "akismet/akismet.php", "paid-memberships-pro/pmpro.php")
        assert message.search(await hub.error("search_content", site="blog", keyword="连接池"))
        assert message.search(await hub.error("get_content", site="blog", item_id="1"))
        for command, file in [
            (["doctor"], config),
            (["add", wordpress.reader_dsn, "--yes"], new_config(tmp_path)),
        ]:
            done = run_command(*command, "--config", file)
            assert done.returncode != 0
            assert message.search(done.stdout + done.stderr)
        activate(wordpress, "akismet/akismet.php")
        assert await hub.ids("blog", "连接池") == ["1"]


async def test_a_plugin_is_judged_by_its_folder_and_members_only_overrides_it(wordpress, connect):
    source = connect(BlogSource, wordpress, preset="wordpress", refresh_s=600)
    activate(wordpress, "seo/restrict.php", "hello.php")
    assert list(await versions_of(source)) == ["1"]
    for file, name in [("WP-Force-Login/main.php", "WP-Force-Login"), ("erphpdown.php", "erphpdown")]:
        activate(wordpress, file)
        with pytest.raises(RefusedError, match=f"the plugin `{name}`"):
            await load_items(source, ["1"])
    assert list(await versions_of(connect(BlogSource, wordpress, preset="wordpress", members_only=True))) == [
        "1"
    ]
    dsn = limited_account(wordpress, *(table for table in tables_of(wordpress) if table != "wp_options"))
    assert list(await versions_of(connect(BlogSource, dsn, preset="wordpress"))) == ["1"]


async def test_a_networks_plugin_locks_each_of_its_sites(database, connect):
    database.script(schema("wordpress").replace("wp_", "wp_2_"))
    database.script("CREATE TABLE wp_sitemeta (meta_key TEXT, meta_value TEXT)")
    listed = 'a:1:{s:19:"members/members.php";i:1700000000;}'
    insert(database, "wp_sitemeta", {"meta_key": "active_sitewide_plugins", "meta_value": listed})
    with pytest.raises(RefusedError, match="the plugin `members`"):
        await versions_of(connect(BlogSource, database, preset="wordpress", table_prefix="wp_2_"))
