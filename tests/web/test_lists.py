"""Which pages of a built blog are items, and which are lists or files of its theme."""

import anyio
import pytest

from sitehub_web import WebSettings, WebSource

SUBJECTS = ["缓存", "索引", "队列", "日志", "备份", "监控"]
POSTS = {f"post/{number}/" for number in range(len(SUBJECTS))}


def prose(seed):
    """Return a paragraph that shares no run of letters with that of another seed."""
    return "<p>" + "".join(chr(0x4E00 + 500 * seed + number) for number in range(500)) + "。</p>"


def post(number):
    title = SUBJECTS[number]
    return (
        f"<title>{title} - 小站</title><h1>{title}</h1><time>2024-03-0{number + 1}</time>"
        f"<div class='text'>{prose(number)}</div>"
    )


def item_ids(folder, other_pages):
    pages = {f"post/{number}/index.html": post(number) for number in range(len(SUBJECTS))}
    for name, html in (pages | other_pages).items():
        file = folder / "site" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(html, "utf-8")
    source = WebSource(WebSettings(path=folder / "site", base_url="https://blog.example/"))
    source.cache_dir = folder / "cache"
    source.copies_dir = folder / "copies"

    async def list_ids():
        try:
            return set((await source.listing()).versions)
        finally:
            await source.aclose()

    return anyio.run(list_ids)


@pytest.mark.parametrize(
    "pages",
    [
        {
            "lib/fastclick/README.html": f"<h1>FastClick</h1>{prose(10)}",
            "lib/lazyload/README.html": f"<h1>Lazy Load</h1>{prose(11)}",
        },
        {"api-info/index.html": f'{{"posts": ["{prose(10)}"]}}'},
        {"archives/index.html": f"<title>归档</title><a href='https://old.example/post/1/'>{prose(10)}</a>"},
    ],
    ids=["manuals of scripts", "data", "a list with links to a former host"],
)
def test_an_undated_page_outside_the_blogs_template_is_no_item(tmp_path, pages):
    assert item_ids(tmp_path, pages) == POSTS


def test_a_page_with_its_own_template_and_title_is_an_item(tmp_path):
    pages = {"resume.html": f"<title>简历</title>{prose(10)}"}

    assert item_ids(tmp_path, pages) == {*POSTS, "resume.html"}


def test_a_post_in_a_folder_named_lib_is_an_item(tmp_path):
    pages = {"lib/curl.html": post(0).replace(prose(0), prose(10)).replace(SUBJECTS[0], "curl")}

    assert item_ids(tmp_path, pages) == {*POSTS, "lib/curl.html"}
