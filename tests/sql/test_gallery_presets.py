"""The preset for Piwigo. Its cases were compared with what a real Piwigo 16 shows a guest."""

import pytest

from sitehub_core.model.errors import RefusedError
from sitehub_gallery import GallerySource
from tests.sql.application_sites import BASE, limited_account, load_application, served
from tests.sql.sites import MYSQLS, found, on
from tests.support.sources import versions_of

pytestmark = [pytest.mark.anyio, on(*MYSQLS)]


@pytest.fixture
def gallery(database):
    return load_application(database, "piwigo")


@pytest.fixture
def source(gallery, connect):
    return connect(GallerySource, gallery, preset="piwigo", base_url=BASE)


async def test_a_photo_has_its_links_its_tags_and_only_its_public_albums(gallery, source):
    gallery.script("""
        INSERT INTO piwigo_categories (id, name, uppercats) VALUES (3, '<b>海边</b>', '3'), (4, '夏天', '4');
        UPDATE piwigo_categories SET name = 'LEAK' WHERE id = 2;
        UPDATE piwigo_image_category SET category_id = 2 WHERE image_id = 2;
        INSERT INTO piwigo_image_category (image_id, category_id) VALUES (2, 3), (2, 4);
        INSERT INTO piwigo_tags VALUES (1, '海, 天', ''), (2, 'LEAK', '');
        INSERT INTO piwigo_image_tag VALUES (2, 1), (20, 2);
        UPDATE piwigo_images SET name = NULL, file = 'my_photo.2.jpg' WHERE id = 2;
        UPDATE piwigo_images SET path = './upload/a.mp4' WHERE id = 1""")
    items = await served(source)
    assert set(items) == {1, 2}
    item = items[2]
    assert (item.title, item.tags, item.categories, item.extra["category"], item.updated_at.isoformat()) == (
        "my photo.2",
        ("海, 天",),
        ("海边", "夏天"),
        "海边",
        "2024-03-12T09:30:00+08:00",
    )
    assert [source.link(stored).url for stored in (item.url, item.extra["thumbnail_url"])] == [
        f"{BASE}/upload/2024/p2.jpg",
        f"{BASE}/i.php?/upload/2024/p2-th.jpg",
    ]
    assert source.link(item.extra["page_url"]).url == f"{BASE}/picture.php?/2"
    assert "thumbnail_url" not in items[1].extra
    assert (await found(source, tag="夏天"), await found(source, tag="leak")) == (["2"], [])


async def test_a_photo_needs_an_album_that_is_open_with_all_above_it(gallery, source):
    gallery.script("""
        INSERT INTO piwigo_categories (id, name, id_uppercat, uppercats, visible) VALUES
            (3, '', NULL, '3', 'false'), (4, '', 3, '3,4', 'true'), (5, '', 2, '2,5', 'true'),
            (6, '', 5, '2,5,6', 'true'), (7, '', 1, '1,7', 'true');
        INSERT INTO piwigo_images (id, name, path) SELECT id, '图', './a.jpg' FROM piwigo_categories WHERE id > 2;
        INSERT INTO piwigo_image_category SELECT id, id, 0 FROM piwigo_categories WHERE id > 2;
        DELETE FROM piwigo_image_category WHERE image_id = 2""")
    assert set(await served(source)) == {1, 7}


async def test_guests_see_up_to_their_own_level(gallery, source):
    gallery.script(
        "CREATE TABLE piwigo_user_infos AS SELECT 'guest' AS status, 2 AS level UNION SELECT 'admin', 8"
    )
    assert set(await served(source)) == {1, 2}
    gallery.script("UPDATE piwigo_user_infos SET level = 4 WHERE status = 'guest'")
    assert set(await versions_of(source)) == {"1", "2", "21"}


@pytest.mark.parametrize(
    ("setting", "advice", "for_members"),
    [("'gallery_locked', 'true'", "is locked", set()), ("'guest_access', 'false'", "members_only", {1, 2})],
)
async def test_a_gallery_that_admits_no_guest_serves_nothing(
    gallery, source, connect, setting, advice, for_members
):
    gallery.script(f"INSERT INTO piwigo_config VALUES ({setting})")
    assert await served(source) == {}
    assert [advice in warning for warning in await source.diagnose()] == [True]
    assert (
        set(await served(connect(GallerySource, gallery, preset="piwigo", members_only=True))) == for_members
    )


async def test_nothing_is_served_without_the_gallerys_settings(gallery, connect):
    tables = ["images", "categories", "image_category", "tags", "image_tag"]
    dsn = limited_account(gallery, *(f"piwigo_{table}" for table in tables))
    with pytest.raises(RefusedError, match=r"read `piwigo_config`.*grant SELECT"):
        await versions_of(connect(GallerySource, dsn, preset="piwigo"))
