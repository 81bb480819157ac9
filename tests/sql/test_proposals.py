"""`add` on databases: presets, and the queries that it proposes for made-up schemas in each framework's style."""

import io
import re
import stat
import tomllib
from urllib.parse import urlsplit

import pytest

from tests.cli.conftest import command, home  # noqa: F401
from tests.sql.sites import SECRET, engine_of, insert, on, schema
from tests.support.home import user_config_file

pytestmark = pytest.mark.slow
THREE = on("mysql", "postgres", "sqlite")
PAST, FUTURE = "2024-03-05 10:00:00", "2037-01-01 00:00:00"


@pytest.fixture
def hub(command, database, monkeypatch):  # noqa: F811
    user_config_file().parent.mkdir(parents=True)

    class Hub:
        file = user_config_file()
        run = staticmethod(command)

        def create(self, statements):
            time = {"mysql": "DATETIME", "postgresql": "TIMESTAMPTZ"}.get(engine_of(database), "DATETIME")
            database.script(statements.replace("<time>", time).replace("<id>", "id INTEGER PRIMARY KEY"))

        def add(self, *options, answers=None):
            monkeypatch.setattr("sys.stdin", io.StringIO(answers or ""))
            done = command("add", database.reader_dsn, *options, *([] if answers else ["--yes"]))
            assert (urlsplit(database.reader_dsn).password or SECRET) not in done.out + done.err
            assert SECRET not in done.out + done.err
            return done

        def served(self, code):
            results = command("search", "--site", code, "--json").json["results"]
            return {result["id"]: result for result in results}

    return Hub()


def post(number, public=False, **columns):
    return {"id": number, "title": f"连接池 {number}" if public else SECRET, **columns}


@THREE
def test_a_django_blog_gets_its_public_posts_with_tags_and_links(hub, database):
    hub.create("""
        CREATE TABLE auth_user (<id>, username TEXT, password TEXT, is_active BOOLEAN);
        CREATE TABLE django_flatpage (<id>, url TEXT, title TEXT, content TEXT, registration_required BOOLEAN);
        CREATE TABLE blog_category (<id>, name TEXT, is_private BOOLEAN);
        CREATE TABLE blog_post (<id>, title TEXT, slug TEXT, body TEXT, publish <time>, created <time>,
                                updated <time>, status VARCHAR(2), comment_status TEXT, category_id INTEGER);
        CREATE TABLE blog_comment (<id>, post_id INTEGER, body TEXT);
        CREATE TABLE blog_tag (<id>, name TEXT);
        CREATE TABLE blog_post_tags (<id>, post_id INTEGER, tag_id INTEGER);
        INSERT INTO blog_category VALUES (1, '后端', FALSE), (2, '日记', TRUE);
        INSERT INTO blog_tag VALUES (1, 'MySQL'); INSERT INTO blog_post_tags VALUES (1, 1, 1)""")
    usual = {
        "slug": "pool",
        "body": "正文",
        "publish": PAST,
        "created": PAST,
        "status": "PB",
        "category_id": 1,
    }
    changes = [{"status": "DF"}, {"publish": FUTURE}, {"category_id": 2}]
    insert(
        database,
        "blog_post",
        post(1, True, **usual),
        *(post(n, **usual | c) for n, c in enumerate(changes, 2)),
    )

    done = hub.add("--base-url", "https://blog.test/posts/{slug}/")

    assert done.status == 0 and "the link is unreachable" in done.err and done.err.count("warning") == 1
    assert "It has 1 item." in done.out and "https://blog.test/posts/pool/" in done.out
    assert stat.S_IMODE(hub.file.stat().st_mode) == 0o600
    served = hub.served("blog")
    assert {key: (each["tags"], each["updated_at"][:10]) for key, each in served.items()} == {
        "1": (["MySQL"], "2024-03-05")
    }


@THREE
def test_a_flask_blog_with_no_links_only_warns(hub, database):
    hub.create(
        "CREATE TABLE post (<id>, title TEXT, body TEXT, body_html TEXT, is_draft BOOLEAN, password TEXT)"
    )
    rows = post(1, True, is_draft=False), post(2, True), post(3, is_draft=True), post(4, password="x")
    insert(database, "post", *(row | {"body": "正文"} for row in rows))

    done = hub.add()

    assert done.status == 0 and "addresses are not known" in done.err
    assert set(hub.served("blog")) == {"1", "2"}


@on("sqlite")
@pytest.mark.parametrize("options", [(), ("--base-url", "http://127.0.0.1:9/base/")])
def test_unknown_addresses_are_reported_once_with_the_pattern_to_pass(hub, database, options):
    hub.create("CREATE TABLE articles (<id>, title TEXT, content TEXT, slug TEXT)")
    insert(database, "articles", post(1, True, content="正文"))

    done = hub.add(*options)

    [warning] = done.err.splitlines()
    site = options[1] if options else "https://example.com/"
    assert done.status == 0 and "not known" not in done.out
    assert "no page is compared" in warning and warning.endswith(f"--base-url '{site}articles/{{slug}}'")


@THREE
def test_a_laravel_blog_keeps_out_unpublished_scheduled_and_deleted_posts(hub, database):
    hub.create("""CREATE TABLE posts (<id>, title TEXT, slug TEXT, excerpt TEXT, content TEXT, is_featured BOOLEAN,
                  published_at TIMESTAMP NULL, deleted_at TIMESTAMP NULL, updated_at TIMESTAMP NULL)""")
    rows = [post(1, True, published_at=PAST, is_featured=True), post(2), post(3, published_at=FUTURE)]
    rows.append(post(4, published_at=PAST, deleted_at=PAST))
    insert(database, "posts", *(row | {"content": "正文", "slug": "a"} for row in rows))

    assert hub.add(answers="https://blog.test/{id}-{slug}\ny\n").status == 0
    assert {key: each["url"] for key, each in hub.served("blog").items()} == {"1": "https://blog.test/1-a"}


@THREE
def test_a_forum_whose_question_is_its_first_post(hub, database):
    hub.create("""
        CREATE TABLE users (<id>, name TEXT, password TEXT);
        CREATE TABLE threads (<id>, subject TEXT, status VARCHAR(9), is_locked BOOLEAN, created_at <time>);
        CREATE TABLE posts (<id>, thread_id INTEGER, body TEXT, hidden BOOLEAN, is_accepted BOOLEAN)""")
    hub.create(f"""
        INSERT INTO threads VALUES (1, '超时', 'closed', TRUE, '{PAST}'), (2, '{SECRET}', 'deleted', FALSE, NULL),
                                   (3, '{SECRET}', 'open', FALSE, NULL);
        INSERT INTO posts VALUES (1, 1, '为何超时', FALSE, FALSE), (2, 1, '调大上限', FALSE, TRUE),
            (3, 1, '{SECRET}', TRUE, FALSE), (4, 2, '{SECRET}', FALSE, FALSE), (5, 3, '{SECRET}', TRUE, FALSE)""")

    assert hub.add().status == 0

    assert {key: (each["answers"], each["accepted"]) for key, each in hub.served("qa").items()} == {
        "1": (1, True)
    }
    thread = hub.run("get", "qa", "1").out
    assert thread.count("为何超时") == 1 and "调大上限" in thread and SECRET not in thread


@THREE
def test_an_image_table_beside_a_blog_is_chosen_by_its_code(hub, database):
    hub.create(f"""
        CREATE TABLE articles (<id>, title TEXT, content TEXT);
        CREATE TABLE photos (<id>, caption TEXT, file_path TEXT, thumb_path TEXT, is_public BOOLEAN);
        INSERT INTO photos VALUES (1, '雪山', 'a.jpg', 't/a.jpg', TRUE), (2, '{SECRET}', 'b.jpg', '', NULL)""")

    doubt = hub.add()
    assert (doubt.status, hub.file.exists()) == (1, False)
    assert "`articles`" in doubt.err and "`photos`, for --code gallery" in doubt.err

    assert hub.add("--code", "gallery", "--base-url", "https://img.test/").status == 0
    assert {key: each["url"] for key, each in hub.served("gallery").items()} == {
        "1": "https://img.test/a.jpg"
    }


@THREE
def test_a_numbered_status_is_asked_about_and_never_guessed(hub, database):
    hub.create("CREATE TABLE t_article (<id>, title TEXT, content TEXT, url TEXT, status SMALLINT)")
    insert(database, "t_article", post(1, status=1), post(2, True, status=2, content="正文"))

    doubt = hub.add()
    assert (doubt.status, hub.file.exists()) == (1, False)
    assert "t_article.status = 1; t_article.status = 2" in doubt.err

    assert hub.add(answers="2\nb\ny\n").status == 0
    assert set(hub.served("blog")) == {"2"}


@on("sqlite")
@pytest.mark.parametrize(
    ("column", "public", "private", "is_clear"),
    [
        ("isDeleted", 0, 1, True),
        ("del_flag", "N", "Y", True),
        ("post_status", "publish", "trash", True),
        ("visibility", "公开", "私密", True),
        ("delete_time", 0, 1700000000, True),
        ("publishedAt", 1700000000000, 4100000000000, True),
        ("expires_at", None, PAST, True),
        ("show", 1, 2, False),
        ("state", "live", "wip", False),
        ("type", "post", "post_draft", False),
        ("is_staff_only", 0, 1, False),
        ("review_status", 2, 0, False),
    ],
)
def test_a_private_row_is_filtered_or_else_nothing_is_written(
    hub, database, column, public, private, is_clear
):
    hub.create(f'CREATE TABLE posts (<id>, title TEXT, content TEXT, "{column}")')
    insert(database, "posts", post(1, True, content="正文", **{column: public}), post(2, **{column: private}))

    done = hub.add()

    assert (done.status, hub.file.exists()) == ((0, True) if is_clear else (1, False))
    assert set(hub.served("blog")) == {"1"} if is_clear else column in done.err


@on("mysql")
def test_wordpress_gets_its_preset_and_prefix(hub, database):
    database.script(schema("wordpress").replace("wp_", "my_"))
    row = {"ID": 1, "post_title": "连接池", "post_content": "正文", "post_excerpt": "", "post_date_gmt": PAST}
    insert(database, "my_posts", row)

    assert hub.add().status == 0

    table = {"kind": "blog", "dsn": database.reader_dsn, "preset": "wordpress", "table_prefix": "my_"}
    assert tomllib.loads(hub.file.read_text()) == {"sites": {"blog": table}}


@pytest.mark.parametrize(
    ("database", "preset", "name"),
    [
        ("sqlite", "typecho", "Typecho"),
        ("sqlite", "answer", "Apache Answer"),
        ("postgres", "discourse", "Discourse"),
    ],
    indirect=["database"],
)
def test_an_application_is_known_and_an_empty_one_is_not_added(hub, database, preset, name):
    database.script(schema(preset))

    done = hub.add()

    assert f"This is {name}" in done.out and f'preset = "{preset}"' in done.out
    assert "no public items" in done.err and not hub.file.exists()


@on("postgres")
def test_a_variable_in_the_dsn_stays_a_reference(hub, database, monkeypatch):
    hub.create(
        "CREATE TABLE posts (<id>, title TEXT, content TEXT); INSERT INTO posts VALUES (1, '缓存', '正文')"
    )
    password = urlsplit(database.reader_dsn).password
    monkeypatch.setenv("BLOG_PASSWORD", password)
    typed = database.reader_dsn.replace(password, "${BLOG_PASSWORD}")

    assert hub.run("add", typed, "--yes").status == 0

    assert tomllib.loads(hub.file.read_text())["sites"]["blog"]["dsn"] == typed


@THREE
def test_a_database_with_no_site_and_a_missing_table_list_the_tables(hub, database):
    hub.create("CREATE TABLE orders (<id>); CREATE TABLE private_messages (<id>, subject TEXT, body TEXT)")

    assert "its tables are orders, private_messages" in hub.add().err

    hub.file.write_text(f"[sites.blog]\ndsn = '{database.reader_dsn}'", encoding="utf-8")
    assert "no table `posts` (its tables are orders, private_messages)" in hub.run("doctor").out


@THREE
def test_a_default_table_with_a_status_waits_for_the_query_that_doctor_gives(hub, database):
    hub.create("CREATE TABLE posts (<id>, title TEXT, content TEXT, is_draft BOOLEAN, views INT)")
    insert(database, "posts", post(1, True), post(2, True), post(3, is_draft=True))
    site = f"[sites.blog]\ndsn = '{database.reader_dsn}'\nrefresh_s = 0\n"
    hub.file.write_text(site, encoding="utf-8")
    assert set(hub.served("blog")) == {"1", "2"}

    hub.create("""ALTER TABLE posts ADD status VARCHAR(9) DEFAULT 'published';
                  UPDATE posts SET status = 'draft' WHERE id = 2""")
    checked = hub.run("doctor")
    assert checked.status == 1
    assert "连接池" not in hub.run("search", "连接池 2").out + hub.run("get", "blog", "2").out

    pasted = re.search(r"query = '''.*'''", checked.out)[0]
    hub.file.write_text(site + pasted, encoding="utf-8")
    assert set(hub.served("blog")) == {"1"}


@on("sqlite")
def test_with_yes_one_message_names_every_doubt(hub, database):
    hub.create("""
        CREATE TABLE posts (<id>, title TEXT, content TEXT, staff_only BOOLEAN, ring INT, view_password TEXT);
        CREATE TABLE roles (<id>, name TEXT); CREATE TABLE post_roles (post_id INT, role_id INT)""")
    insert(database, "posts", post(1, True, staff_only=False, ring=0), post(2, view_password=SECRET))

    done = hub.add()

    assert (done.status, hub.file.exists()) == (1, False)
    assert all(f"`{name}`" in done.err for name in ("posts.staff_only", "posts.ring", "post_roles"))
