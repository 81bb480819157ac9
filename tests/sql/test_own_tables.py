"""What a proposal filters, asks and passes in a schema of the owner's own."""

from datetime import UTC, datetime, timedelta

import pytest

from sitehub_blog import BlogSource
from sitehub_core.model.errors import HubError
from sitehub_gallery import GallerySource
from sitehub_qa import QaSource
from tests.sql.proposing import UNRELATED, create, propose
from tests.sql.sites import SECRET, insert, on

pytestmark = pytest.mark.anyio
THREE = on("mysql", "postgres", "sqlite")
PAST, FUTURE = "2024-03-05 10:00:00", "2137-01-01 00:00:00"
POSTS = "CREATE TABLE posts (<id>, title TEXT, content TEXT{});"

ORDINARY_COLUMNS = {
    "django": "slug author_id created_time modified_time excerpt views likes cover_image meta_description "
    "meta_keywords reading_time allow_comments comment_status show_toc article_order search_vector language",
    "laravel": "uuid user_id category_id featured_image featured_image_caption is_featured seo_title og_image "
    "canonical_url view_count comments_count word_count sort_order created_at updated_at deleted_at deleted_by",
    "rails": "comments_enabled impressions_count cached_votes_total lock_version position pinned_at subtitle "
    "cover_file_name cover_file_size cover_content_type read_time_minutes last_edited_by_id locale",
    "prisma": "authorId createdAt updatedAt coverImage viewCount readingTime isPinned seoTitle metaDescription "
    "allowComments ogImageUrl likeCount heroImageAlt seriesId seriesOrder contentHTML",
    "mybatis": "create_by create_time update_by update_time del_flag remark is_top is_comment thumbnail is_original "
    "source_url click_count collect_count open_comment top_flag recommend commentabled first_picture version "
    "author_name read_num sort editor_type tag_ids",
    "assorted": "title_en author_bio page_views menu_order ai_summary seo_score legacy_id has_code gmt_create",
    "counters": "views_today kudos hearts impressions claps shares replies visitors n_comments unique_views "
    "likes_7d views_last_30_days view_count_week today_view daily_pv total_reads rating avg_rating page_view",
    "bookkeeping": "revision external_id external_url disqus_id wp_post_id content_hash cache_key imported_at "
    "last_crawled_at reviewed_by reading_level pin_order user_name user_agent summary_zh_cn cover_position",
    "joined": "authorid createdat viewcount wordcount istop commentnum addtime catid hits keywords thumb",
    "chinese": "作者 摘要 封面图 阅读量 点赞数 评论数 字数 是否置顶 允许评论 创建时间 更新时间 分类编号 来源 排序 备注",
}


@on("sqlite")
@pytest.mark.parametrize("style", ORDINARY_COLUMNS)
async def test_an_ordinary_blog_table_needs_no_answer(database, connect, style):
    create(database, POSTS.format("".join(f', "{name}"' for name in ORDINARY_COLUMNS[style].split())))
    insert(database, "posts", {"id": 1, "title": "题"})
    assert await (await propose(connect, BlogSource, database)).ids() == {"1"}


@on("sqlite")
async def test_a_column_that_is_not_known_is_a_doubt_though_all_rows_agree(database, connect):
    names = [
        "hidden_by_admin",
        "staff_only",
        "min_level",
        "price",
        "required_role_id",
        "unlock_at",
        "ring",
        "tier",
        "group_id",
        "is_shared",
        "author_only",
        "reader_ids",
        "user_ids",
        "view_level",
        "viewperm",
        "start_time",
        "end_date",
        "min_like_count",
        "free_word_count",
        "reply_visible",
        "hide_content",
        "hidden_by",
        "can_view",
        "allow_read",
        "recipient_id",
        "meta",
        "settings",
        "parent_id",
        "site_id",
        "is_locked",
        "closed",
        "is_template",
        "is_revision",
        "vip_url",
        "tenant_id",
        "access_code",
        "会员可见",
        "价格",
        "圈子",
        "content_type",
        "pin_hash",
        "pin_number",
        "key",
        "view_key",
        "user_rank",
        "user_score",
        "user_list",
        "owner_view",
        "title_locked",
        "summary_gate",
        "content_rating",
        "max_views",
        "revision_of",
        "whisper_replies",
        "is_open",
    ]
    create(database, POSTS.format("".join(f', "{name}" DEFAULT 0' for name in names)))
    insert(database, "posts", {"id": 1})
    with pytest.raises(HubError) as caught:
        await propose(connect, BlogSource, database)
    assert [name for name in names if f"`posts.{name}`" not in str(caught.value)] == []


@THREE
@pytest.mark.parametrize(("kind", "value"), [("TEXT", SECRET), ("INT", 4821)])
async def test_a_pin_is_a_doubt_unless_it_is_a_switch(database, connect, kind, value):
    create(database, POSTS.format(f", pin {kind}"))
    insert(database, "posts", {"id": 1}, {"id": 2, "pin": value})
    proposed = await propose(connect, BlogSource, database, {"posts.pin": "empty"})
    assert await proposed.ids() == {"1"}
    assert str(value) not in repr(proposed.owner.shown)

    create(database, "ALTER TABLE posts DROP COLUMN pin; ALTER TABLE posts ADD pin INT DEFAULT 1")
    assert await (await propose(connect, BlogSource, database)).ids() == {"1", "2"}


@on("sqlite")
async def test_an_ordinary_gallery_and_forum_need_no_answer(database, connect):
    create(
        database,
        """CREATE TABLE photos (<id>, title, url, f_number, gps_lat, gps_lng, altitude, flash, white_balance,
            exposure_time, credit, metering_mode, lens_model, color_space, software, file_hash, storage_key);
        CREATE TABLE threads (<id>, title, body, is_open, replies, tags);
        CREATE TABLE replies (<id>, thread_id, body, quote_id, quoted_reply_id, thanks);
        INSERT INTO photos (id) VALUES (1); INSERT INTO threads VALUES (1, '问', '文', 0, 0, '乙, 甲')""",
    )
    assert await (await propose(connect, GallerySource, database)).ids() == {"1"}
    threads = await (await propose(connect, QaSource, database)).items()
    assert {key: item.tags for key, item in threads.items()} == {"1": ("乙", "甲")}


@THREE
async def test_flags_are_filtered_and_a_value_that_appears_later_stays_out(database, connect):
    later = {
        "stage": "draft",
        "type": "memo",
        "view_password": SECRET,
        "scheduled_at": FUTURE,
        "expires_at": PAST,
        "del_flag": "2",
        "isHidden": True,
        "是否公开": 0,
        "delete_time": 1700000000,
    }
    columns = """, stage VARCHAR(9) DEFAULT 'published', type VARCHAR(9) DEFAULT 'post', view_password TEXT,
        scheduled_at <time>, expires_at <time>, del_flag CHAR(1) DEFAULT '0', "isHidden" BOOLEAN,
        "是否公开" INT DEFAULT 1, delete_time BIGINT DEFAULT 0"""
    create(database, POSTS.format(columns))
    insert(database, "posts", {"id": 1})
    proposed = await propose(connect, BlogSource, database)

    insert(database, "posts", *({"id": n, name: later[name]} for n, name in enumerate(later, 10)))
    insert(database, "posts", {"id": 2, "scheduled_at": PAST, "expires_at": FUTURE, "view_password": ""})
    assert await proposed.ids() == {"1", "2"}


@THREE
async def test_the_owner_names_public_values_or_dismisses_a_doubt_and_sees_no_secret(database, connect):
    columns = ", ring INT, mood TEXT, unlock_at <time>, access_code TEXT, staff_note TEXT, pwd TEXT"
    create(database, POSTS.format(columns))
    rows = [{"ring": 0, "mood": "sad", "staff_note": SECRET}, {"ring": None, "unlock_at": PAST}, {"ring": 3}]
    rows += [{"unlock_at": FUTURE}, {"access_code": SECRET}, {"pwd": SECRET}]
    insert(database, "posts", *({"id": n, **row} for n, row in enumerate(rows, 1)))
    answers = {
        "ring": ["= 0", "null"],
        "unlock_at": ["empty", "passed"],
        "access_code": "empty",
        "": UNRELATED,
    }

    proposed = await propose(connect, BlogSource, database, answers)

    assert await proposed.ids() == {"1", "2"}
    assert SECRET not in repr([proposed.owner.shown, proposed.settings])


@on("mysql", "mariadb", "postgres", "sqlite")
async def test_a_private_category_closes_all_below_it_however_a_post_is_tied_to_it(database, connect):
    create(
        database,
        POSTS.format(", category_id INT")
        + """CREATE TABLE sections (<id>, name TEXT, parent_id INT, password TEXT);
        CREATE TABLE categories (<id>, name TEXT, parent_id INT, section_id INT, is_private BOOLEAN);
        CREATE TABLE post_categories (<id>, post_id INT, category_id INT);
        INSERT INTO sections VALUES (1, '甲', NULL, 'x'), (2, '乙', 1, NULL);
        INSERT INTO categories VALUES (1, '开', 0, NULL, FALSE), (2, '关', 1, NULL, TRUE), (3, '子', 2, NULL, FALSE),
            (4, '孙', 3, NULL, FALSE), (5, '区', NULL, 2, FALSE), (6, '环', 6, NULL, FALSE);
        INSERT INTO posts (id, category_id) VALUES (1, 1), (2, NULL), (3, 0), (4, 6), (5, 4), (6, 1), (7, 5), (8, 99);
        INSERT INTO post_categories VALUES (1, 1, 1), (2, 6, 1), (3, 6, 4)""",
    )
    proposed = await propose(connect, BlogSource, database)
    assert set(await proposed.items()) == {"1", "2", "3", "4"}

    create(database, "UPDATE categories SET parent_id = 4 WHERE id = 6")
    assert await proposed.ids() == {"1", "2", "3"}


@THREE
async def test_declared_keys_are_followed_whatever_their_names(database, connect):
    create(
        database,
        """CREATE TABLE "Post" (<id>, title TEXT, content TEXT, published BOOLEAN);
        CREATE TABLE "Category" (<id>, name TEXT, above INT, "isPrivate" BOOLEAN,
            FOREIGN KEY (above) REFERENCES "Category" (id));
        CREATE TABLE "Tag" (<id>, name TEXT, "deletedAt" <time>);
        CREATE TABLE "_CategoryToPost" ("A" INT, "B" INT,
            FOREIGN KEY ("A") REFERENCES "Category" (id), FOREIGN KEY ("B") REFERENCES "Post" (id));
        CREATE TABLE "_PostToTag" ("A" INT, "B" INT,
            FOREIGN KEY ("A") REFERENCES "Post" (id), FOREIGN KEY ("B") REFERENCES "Tag" (id));
        INSERT INTO "Post" (id, published) VALUES (1, TRUE), (2, TRUE), (3, FALSE);
        INSERT INTO "Category" VALUES (1, '关', NULL, TRUE), (2, '子', 1, FALSE);
        INSERT INTO "Tag" VALUES (1, '在', NULL), (2, '删', '2024-01-01');
        INSERT INTO "_CategoryToPost" VALUES (2, 2); INSERT INTO "_PostToTag" VALUES (1, 1), (1, 2)""",
    )
    items = await (await propose(connect, BlogSource, database)).items()
    assert {key: item.tags for key, item in items.items()} == {"1": ("在",)}


SHELVED = (
    POSTS.format(", category_id INT")
    + """CREATE TABLE users (<id>, name TEXT, password TEXT); CREATE TABLE roles (<id>, name TEXT);
    CREATE TABLE categories (<id>, name TEXT, parent_id INT);
    INSERT INTO roles VALUES (1, 'guest'), (2, 'staff');
    INSERT INTO categories VALUES (1, '甲', NULL), (2, '乙', NULL), (3, '丙', 2);
    INSERT INTO posts (id, category_id) VALUES (1, 1), (2, 3);"""
)
UNLISTED = "does not list"


@THREE
@pytest.mark.parametrize(
    ("table", "rows", "answers"),
    [
        ("category_roles (category_id INT, role_id INT)", "(2, 2)", {"category_roles": UNLISTED}),
        ("post_role (post_id INT, role_id INT)", "(1, 1), (2, 2)", {"post_role": "(guest)"}),
        ("post_user (post_id INT, user_id INT)", "(2, 1)", {"post_user": UNLISTED}),
        ("hidden_posts (post_id INT)", "(2)", {"hidden_posts": UNLISTED}),
        (
            "grants (category_id INT, role_id INT, can_read INT)",
            "(1, 1, 1), (2, 1, 0), (3, 1, 1)",
            {"can_read": "= 1", "grants": "(guest)"},
        ),
        (
            "acl (object_type TEXT, object_id INT, role_id INT)",
            "('Post', 2, 2), ('Page', 1, 2)",
            {"acl": UNLISTED},
        ),
        (
            "post_meta (post_id INT, meta_key TEXT, meta_value TEXT)",
            "(1, 'colour', 'red'), (1, 'members_only', 'no'), (2, 'members_only', 'yes')",
            {"members_only": "'no'"},
        ),
        ("category_group_view (category_id INT, group_id INT)", "(2, 5)", {"group_view": UNLISTED}),
        ("post_settings (post_id INT, ring INT)", "(1, 0), (2, 7)", {"ring": "= 0"}),
    ],
)
async def test_a_table_that_may_say_who_reads_is_a_doubt(database, connect, table, rows, answers):
    name = table.split()[0]
    create(database, f"{SHELVED} CREATE TABLE {table}; INSERT INTO {name} VALUES {rows}")
    with pytest.raises(HubError, match=name):
        await propose(connect, BlogSource, database)
    assert await (await propose(connect, BlogSource, database, answers)).ids() == {"1"}


@on("sqlite")
@pytest.mark.parametrize(
    ("table", "row", "answer"),
    [
        ("category_roles (<id>, category_id, role_id REFERENCES roles, name)", "1, 2, 2, 'x'", UNLISTED),
        ("category_roles (<id>, category_id, name)", "1, 2, 'staff'", UNLISTED),
        ("category_groups (category_id, name)", "2, 'staff'", UNLISTED),
        ("post_groups (post_id, group_id, message)", "2, 2, 'Staff only'", UNLISTED),
        ("post_notices (post_id, audience REFERENCES roles, message)", "2, 2, 'Staff only'", UNLISTED),
        ("category_role_links (category_id, role)", "2, 'staff'", UNLISTED),
        ("category_access_links (category_id, user_id)", "2, 1", UNLISTED),
        ("category_read (category_id, group_name)", "2, 'staff'", UNLISTED),
        ("category_views (category_id, role)", "2, 'staff'", UNLISTED),
        ("staff_roles (<id>, name, category_ids)", "1, 'staff', '2'", "甲"),
        ("groups (<id>, name, allowed_categories)", "1, 'guest', '1'", "甲"),
        ("accounts (<id>, name, visibleCategoryIds)", "1, 'bob', '[1]'", "甲"),
        ("rights (category, role)", "'乙', 'staff'", "甲"),
    ],
)
async def test_a_tie_to_groups_is_a_doubt_whatever_else_its_table_looks_like(
    database, connect, table, row, answer
):
    name = table.split()[0]
    create(database, f"{SHELVED} CREATE TABLE {table}; INSERT INTO {name} VALUES ({row})")
    with pytest.raises(HubError, match=name):
        await propose(connect, BlogSource, database)
    assert await (await propose(connect, BlogSource, database, {name: answer})).ids() == {"1"}


@on("sqlite")
async def test_a_groups_list_of_items_is_dismissed_or_needs_a_query_by_hand(database, connect):
    create(database, f"{SHELVED} ALTER TABLE roles ADD post_ids")
    with pytest.raises(HubError, match="by hand"):
        await propose(connect, BlogSource, database, {"roles.post_ids": "yes"})
    assert await (await propose(connect, BlogSource, database, {"roles.post_ids": UNRELATED})).ids() == {
        "1",
        "2",
    }


@on("sqlite")
@pytest.mark.parametrize(
    "change",
    [
        """ALTER TABLE categories ADD hidden; INSERT INTO categories VALUES (4, '丁', NULL, 1);
        CREATE TABLE category_closure (ancestor_id, descendant_id); INSERT INTO category_closure VALUES (4, 3)""",
        """ALTER TABLE categories ADD hidden; INSERT INTO categories VALUES (4, '丁', NULL, 1);
        CREATE TABLE category_parents (category_id, parent_id); INSERT INTO category_parents VALUES (2, 4)""",
        """CREATE TABLE tags (<id>, name, is_private); CREATE TABLE taggables (tag_id, taggable_id, taggable_type);
        INSERT INTO tags VALUES (1, '私', 1); INSERT INTO taggables VALUES (1, 2, 'Post')""",
        """CREATE TABLE series (<id>, title, is_paid); CREATE TABLE series_posts (series_id, post_id, position);
        INSERT INTO series VALUES (1, '课', 1); INSERT INTO series_posts VALUES (1, 2, 1)""",
        """CREATE TABLE blogs (<id>, title, is_public); INSERT INTO blogs VALUES (1, '开', 1), (2, '关', 0);
        ALTER TABLE posts ADD blog_id; UPDATE posts SET blog_id = id""",
        """ALTER TABLE categories ADD hidden; INSERT INTO categories VALUES (4, '丁', NULL, 1);
        ALTER TABLE posts ADD first_category_id; UPDATE posts SET first_category_id = 4 WHERE id = 2""",
        "CREATE TABLE category_settings (category_id, password); INSERT INTO category_settings VALUES (2, 'x')",
    ],
)
async def test_known_flags_in_tied_tables_need_no_answer(database, connect, change):
    create(database, SHELVED + change)
    assert await (await propose(connect, BlogSource, database)).ids() == {"1"}


@on("sqlite")
async def test_ordinary_tables_around_a_blog_need_no_answer(database, connect):
    tables = """comments (<id>, post_id, user_id, body, status); post_likes (post_id, user_id);
        favorites (<id>, user_id, post_id); post_revisions (<id>, post_id, title, content, status);
        post_authors (post_id, user_id); related_posts (post_id, related_post_id); post_stats (post_id, views);
        attachments (<id>, post_id, path, is_private); user_roles (user_id, role_id); post_views (post_id, ip);
        role_permissions (role_id, permission_id); model_has_roles (role_id, model_type, model_id);
        pages (<id>, title, category_id, status); category_follows (category_id, user_id);
        django_admin_log (<id>, object_id, content_type_id, user_id); menus (<id>, name, category_id, visible);
        post_shares (<id>, post_id, platform); reading_history (user_id, post_id);
        groups (<id>, name, max_posts, can_edit_posts, allow_post); members (<id>, role, posts, post_count);
        guest_comments (<id>, post_id, body, level, author_role);
        featured_posts (post_id); products (<id>, name); product_categories (product_id, category_id)"""
    create(database, SHELVED + "".join(f"CREATE TABLE {table};" for table in tables.split(";")))
    assert await (await propose(connect, BlogSource, database)).ids() == {"1", "2"}


@on("sqlite")
@pytest.mark.parametrize(
    ("change", "answers"),
    [
        (
            "ALTER TABLE posts ADD layout; UPDATE posts SET layout = 'members' WHERE id = 2",
            {"layout": "null"},
        ),
        (
            """ALTER TABLE users ADD is_private; INSERT INTO users (id, is_private) VALUES (1, 0), (2, 1);
            ALTER TABLE posts ADD author_id; UPDATE posts SET author_id = id""",
            {"users.is_private": "= 0"},
        ),
        ("UPDATE categories SET name = '私密' WHERE id = 2", {"categories": ["甲", "丙"]}),
        (
            """CREATE TABLE shelves (<id>, name); INSERT INTO shelves VALUES (1, '前台'), (2, '后台');
            ALTER TABLE posts ADD place_ref REFERENCES shelves; UPDATE posts SET place_ref = id""",
            {"place_ref": "(前台)"},
        ),
        (
            """CREATE TABLE channels (<id>, name, is_private); ALTER TABLE posts ADD channel;
            UPDATE posts SET channel = 'c' || id""",
            {"posts.channel": "'c1'"},
        ),
    ],
)
async def test_what_rows_belong_to_is_asked_about_if_it_cannot_be_judged(database, connect, change, answers):
    create(database, SHELVED + change)
    with pytest.raises(HubError):
        await propose(connect, BlogSource, database)
    assert await (await propose(connect, BlogSource, database, answers)).ids() == {"1"}


@THREE
async def test_a_forums_answers_and_boards_are_examined_too(database, connect):
    create(
        database,
        f"""CREATE TABLE boards (<id>, name TEXT, locked BOOLEAN, last_topic_id INT, min_level INT);
        CREATE TABLE topics (<id>, board_id INT, title TEXT, body TEXT, is_closed BOOLEAN, reply_count INT);
        CREATE TABLE replies (<id>, topic_id INT, parent_id INT, body TEXT, is_whisper BOOLEAN, floor INT);
        INSERT INTO boards VALUES (1, '开', TRUE, 1, 0), (2, '关', FALSE, 2, 5);
        INSERT INTO topics VALUES (1, 1, '问', '文', TRUE, 2), (2, 2, '{SECRET}', '', FALSE, 0);
        INSERT INTO replies VALUES (1, 1, NULL, '答', FALSE, 1), (2, 1, 1, '{SECRET}', TRUE, 2)""",
    )
    answers = {"boards.min_level": "= 0", "replies.is_whisper": ["= 0", "= FALSE"]}
    items = await (await propose(connect, QaSource, database, answers)).items()
    assert [(item.id, item.categories, item.extra) for item in items.values()] == [
        ("1", ("开",), {"answers": 1})
    ]


@THREE
async def test_the_covering_items_have_every_served_value_and_category(database, connect):
    create(
        database,
        POSTS.format(", ring INT DEFAULT 0, category_id INT DEFAULT 1, is_draft BOOLEAN")
        + """CREATE TABLE categories (<id>, name TEXT); CREATE TABLE tags (<id>, name TEXT);
        CREATE TABLE post_tag (post_id INT, tag_id INT); INSERT INTO post_tag VALUES (5, 1), (4, 2)""",
    )
    rows = [{"id": 2, "ring": 1}, {"id": 3, "category_id": 2}, {"id": 4, "ring": 9, "is_draft": True}]
    insert(database, "posts", *rows, *({"id": number} for number in range(5, 20)))
    proposed = await propose(connect, BlogSource, database, {"ring": UNRELATED})
    assert sorted(proposed.origin.covering_ids) == ["19", "2", "3", "5"]


@THREE
async def test_the_zone_is_asked_for_a_gallery_and_decides_when_a_time_has_passed(database, connect):
    create(database, "CREATE TABLE photos (<id>, title TEXT, url TEXT, publish_at <time>)")
    in_two_hours = (datetime.now(UTC) + timedelta(hours=2)).replace(tzinfo=None, microsecond=0)
    insert(database, "photos", {"id": 1, "publish_at": PAST}, {"id": 2, "publish_at": str(in_two_hours)})

    unknown = await propose(connect, GallerySource, database)
    assert ("timezone" in unknown.settings, await unknown.ids()) == (False, {"1"})
    east = await propose(connect, GallerySource, database, zone="+09:00")
    assert (east.settings["timezone"], await east.ids()) == ("+09:00", {"1", "2"})


@on("sqlite")
async def test_a_blog_is_asked_for_its_zone_only_after_a_doubt(database, connect):
    create(database, POSTS.format(", created_at"))
    insert(database, "posts", {"id": 1, "created_at": PAST})
    assert "timezone" not in (await propose(connect, BlogSource, database, zone="utc")).settings
    create(database, "ALTER TABLE posts ADD ring")
    proposed = await propose(connect, BlogSource, database, {"ring": UNRELATED}, zone="utc")
    assert proposed.settings["timezone"] == "UTC"


@on("postgres")
async def test_postgresqls_own_types_are_filtered_and_asked_about(database, connect):
    create(
        database,
        """CREATE TYPE life AS ENUM ('DRAFT', 'PUBLISHED');
        CREATE TABLE categories (id UUID PRIMARY KEY, name TEXT, parent_id UUID, hidden BOOLEAN);
        CREATE TABLE posts (id UUID PRIMARY KEY, title TEXT, content TEXT, status life, tags TEXT[], rules JSON,
            readers INT[], pub_date DATE, category_id UUID);
        INSERT INTO posts (id, title, status, rules, readers, pub_date) VALUES
            (md5('1')::uuid, '开', 'PUBLISHED', '{}', '{}', '2024-01-01'),
            (md5('2')::uuid, '关', 'DRAFT', NULL, NULL, '2024-01-01'),
            (md5('3')::uuid, '关', 'PUBLISHED', NULL, '{7}', '2024-01-01'),
            (md5('4')::uuid, '关', 'PUBLISHED', NULL, '{}', '2137-01-01')""",
    )
    proposed = await propose(connect, BlogSource, database, {"rules": UNRELATED, "readers": "'{}'"})
    items = await proposed.items()
    assert [item.title for item in items.values()] == ["开"]
    assert proposed.origin.covering_ids == list(items)
