"""Every edit changes the checksums of the touched items' buckets and those items' versions, and no others."""

import pytest

from sitehub_blog import BlogSource
from sitehub_core.model.source import load_items
from sitehub_core.sources.sql import checksums
from sitehub_qa import QaSource
from tests.sql.sites import THREADS, create_posts, insert
from tests.support.sources import versions_of

pytestmark = pytest.mark.anyio


def differing_keys(before, after):
    return {key for key in {*before, *after} if before.get(key) != after.get(key)}


async def changed_by(statement, database, source):
    """Run a statement, check that a refresh would list just the right buckets, and return the ids that changed."""
    checksums_before = await source.checksums()
    before = await source.listing()
    database.script(statement)
    checksums_after = await source.checksums()
    after = await source.listing()

    changed = differing_keys(before.versions, after.versions)
    buckets = {**before.buckets, **after.buckets}
    changed_buckets = {buckets[item_id] for item_id in changed}
    assert differing_keys(checksums_before, checksums_after) == changed_buckets, statement
    return changed


async def test_edits_to_posts_show_without_updated_at(database, connect):
    long = "字" * 50_000
    create_posts(database, {"id": 1, "title": "a", "content": long + "甲"}, {"id": 2, "title": "b"})
    source = connect(BlogSource, database)
    for statement, ids in {
        "UPDATE posts SET title = title": set(),
        "UPDATE posts SET content = REPLACE(content, '甲', '乙') WHERE id = 1": {"1"},
        "UPDATE posts SET title = CASE id WHEN 1 THEN 'b' ELSE 'a' END": {"1", "2"},
        "UPDATE posts SET title = 'A' WHERE id = 2": {"2"},
        "UPDATE posts SET summary = 'A', title = NULL WHERE id = 2": {"2"},
        "UPDATE posts SET tags = 'x' WHERE id = 1": {"1"},
        "UPDATE posts SET updated_at = '2024-03-05 00:00:00' WHERE id = 1": {"1"},
        "UPDATE posts SET id = 3 WHERE id = 2": {"2", "3"},
        "INSERT INTO posts (id) VALUES (4)": {"4"},
        "ALTER TABLE posts DROP COLUMN tags": {"1", "3", "4"},
        "DELETE FROM posts": {"1", "3", "4"},
    }.items():
        assert await changed_by(statement, database, source) == ids, statement


async def test_edits_to_answers_and_tags_change_their_question(database, connect):
    database.script(THREADS)
    insert(database, "questions", {"id": 1}, {"id": 2})
    insert(
        database, "answers", *({"id": n, "question_id": 1, "body": "答", "accepted": n == 1} for n in (1, 2))
    )
    source = connect(QaSource, database)
    for statement, ids in {
        "UPDATE answers SET body = '改' WHERE id = 2": {"1"},
        "UPDATE answers SET accepted = NOT accepted": {"1"},
        "UPDATE answers SET score = 5 WHERE id = 2": {"1"},
        "UPDATE answers SET question_id = 2 WHERE id = 2": {"1", "2"},
        "INSERT INTO tags VALUES (2, 'a')": {"2"},
        "UPDATE tags SET question_id = 1": {"1", "2"},
        "DELETE FROM answers WHERE id = 1": {"1"},
    }.items():
        assert await changed_by(statement, database, source) == ids, statement


@pytest.mark.parametrize("id_type", ["INTEGER", "VARCHAR(9)"])
async def test_batches_miss_no_row(database, connect, monkeypatch, id_type):
    create_posts(database, *({"id": str(number)} for number in range(-2, 408)), id=id_type)
    source = connect(BlogSource, database)
    whole = await versions_of(source)
    monkeypatch.setattr(checksums, "BATCH_ROWS", 41)
    assert await versions_of(source) == whole
    assert [item.id for item in await load_items(source, list(whole))] == list(whole)
    assert len(whole) == 410


async def test_null_and_repeated_ids_are_warned_of(database, connect):
    create_posts(database, {"id": 1}, {"id": 2}, {"id": 3})
    query = "SELECT CASE WHEN id < 3 THEN 7 END AS id, title, summary, content, url, updated_at FROM posts"
    source = connect(BlogSource, database, query=query)
    assert list(await versions_of(source)) == [item.id for item in await load_items(source, ["7"])] == ["7"]
    assert [warning.partition(";")[0] for warning in source.warnings] == [
        "1 ids, such as 7, have several rows, and one of each is used",
        "1 rows were left out: their id is null, empty or binary",
    ]


async def test_an_edit_changes_one_bucket_whose_listing_agrees_with_the_whole(database, connect):
    create_posts(database, *({"id": number, "title": "a"} for number in range(600)))
    source = connect(BlogSource, database)
    before = await source.checksums()
    database.script("UPDATE posts SET title = 'b' WHERE id = 7")
    after, whole = await source.checksums(), await source.listing()
    [bucket] = [name for name in after if after[name] != before[name]]
    part = await source.listing([bucket])
    assert (whole.checksums, part.checksums) == (after, {bucket: after[bucket]})
    assert part.versions == {
        key: whole.versions[key] for key in whole.versions if whole.buckets[key] == bucket
    }
    assert "7" in part.versions and len(part.versions) < 20


async def test_a_record_has_the_version_that_is_listed_and_the_newest_come_first(database, connect):
    database.script(THREADS)
    days = {1: "2024-03-02", 2: None, 3: "2024-03-09", 4: "2023-12-31"}
    insert(database, "questions", *({"id": n, "title": "问", "updated_at": day} for n, day in days.items()))
    insert(database, "answers", *({"id": n, "question_id": 1, "body": "答"} for n in (1, 2)))
    insert(database, "tags", {"question_id": 3, "name": "a"})
    source = connect(QaSource, database)
    versions = await versions_of(source)
    assert list(versions) == ["3", "1", "4", "2"]
    assert {record.id: record.version for record in await source.records(list(versions))} == versions
