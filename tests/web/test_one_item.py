"""One text is one item, and lists and profiles are none."""

import pytest

from sitehub_core.model.source import load_items
from tests.support.sources import versions_of
from tests.web.made_up import POSTS, SUBJECTS, listing, page, post, prose, write

pytestmark = pytest.mark.anyio


def add_to_home(root, *addresses):
    more = "".join(f'<a href="/{address}">更多</a>' for address in addresses)
    write(root, "index.html", listing("首页", POSTS).replace("</body>", f"{more}</body>"))


def undated(title, body, head=""):
    return page(
        title,
        f'<div class="leaf"><h2 class="leaf-title">{title}</h2><div class="ink">{body}</div></div>',
        head,
    )


def with_pager(html, *links):
    pager = "".join(f'<a href="{address}">{label}</a>' for label, address in links)
    return html.replace("</body>", f'<div class="pages">{pager}</div></body>')


@pytest.mark.parametrize(
    "ending",
    [
        "?replyTo=2",
        "?page=1",
        "?utm_source=rss",
        ";jsessionid=A1B2C3",
        "?from=timeline",
        "?a=1&b=2",
        "index.html",
    ],
)
async def test_a_post_under_several_addresses_is_one_item(open_source, server, root, ending):
    write(root, "index.html", listing("首页", [*(path + ending for path in POSTS), *POSTS]))

    assert sorted(await versions_of(open_source(base_url=server.url))) == sorted(POSTS)


async def test_a_copy_gives_way_to_its_canonical_address_whatever_its_title(open_source, table, root):
    text = prose("正文", 12)
    write(root, "z/long/address/", post("原文", text))
    write(root, "a/", post("转载的原文", text, '<link rel="canonical" href="/z/long/address/">'))
    add_to_home(root, "a/")

    assert sorted(await versions_of(open_source(**table))) == sorted([*POSTS, "z/long/address/"])


@pytest.mark.parametrize("canonical", ["/", f"/{POSTS[0]}"])
async def test_a_canonical_address_with_another_text_is_not_believed(open_source, table, root, canonical):
    for subject, path in zip(SUBJECTS, POSTS, strict=True):
        write(root, path, post(subject, prose(subject), f'<link rel="canonical" href="{canonical}">'))

    assert sorted(await versions_of(open_source(**table))) == sorted(POSTS)


@pytest.mark.parametrize(
    ("folders", "current"),
    [
        (["1.0/", "latest/", "1.1/"], "latest/"),
        (["v1.9/", "v1.10/", "next/"], "v1.10/"),
        (["2.x/", "", "en/"], ""),
        (["en/", "zh-cn/"], "zh-cn/"),
    ],
)
async def test_of_several_versions_or_languages_the_current_one_stands(
    open_source, table, root, folders, current
):
    paths = []
    for folder in folders:
        for title in ("安装", "升级", "卸载"):
            paths.append(f"docs/{folder}{title}/")
            write(root, paths[-1], undated(title, f"<p>{prose(title, 12)}</p><p>适用于 {folder}</p>"))
    write(root, f"docs/{folders[0]}旧功能/", undated("旧功能", f"<p>{prose(0, 5)}</p>"))
    add_to_home(root, *paths, f"docs/{folders[0]}旧功能/")

    docs = (await versions_of(open_source(**table))).keys() - POSTS

    assert docs == {f"docs/{current}{title}/" for title in ("安装", "升级", "卸载")} | {
        f"docs/{folders[0]}旧功能/"
    }


async def test_an_untranslated_page_of_an_english_site_stands_in_english(open_source, table, root):
    paths = [f"{language}/install/" for language in ("de", "en", "zh")]
    for path in paths:
        write(root, path, undated("Install", f"<p>{' '.join(str(n**5) + 'th step' for n in range(30))}</p>"))
    add_to_home(root, *paths)

    assert (await versions_of(open_source(**table))).keys() - POSTS == {"en/install/"}


async def test_pages_that_share_only_their_title_or_only_their_text_are_two_items(open_source, table, root):
    pages = {
        "a/": post("随笔", prose(1, 9)),
        "b/": post("随笔", prose(2, 9)),
        "c/": post("重发", prose(1, 9)),
    }
    for path, html in pages.items():
        write(root, path, html)
    add_to_home(root, *pages)

    assert sorted(await versions_of(open_source(**table))) == sorted([*POSTS, *pages])


async def test_a_page_that_prints_all_the_others_is_no_item(open_source, table, root):
    chapters = {f"book/{number}.html": f"<p>{prose(number, 8)}</p>" for number in range(4)}
    for path, body in chapters.items():
        write(root, path, undated(prose(path, 1), body))
    write(root, "book/all.html", undated("全书", "".join(chapters.values())))
    add_to_home(root, *chapters, "book/all.html")

    assert sorted(await versions_of(open_source(**table))) == sorted([*POSTS, *chapters])


@pytest.mark.parametrize(
    ("first", "later", "title"),
    [
        ("long/", "long/{}/", "长文"),
        ("long/", "long/page/{}/", "长文 - 第{}页"),
        ("news/12.html", "news/12_{}.html", "长文({})"),
        ("read.php?id=7", "read.php?id=7&extra=&pg={}", "长文"),
        ("thread-7-1-1.html", "thread-7-{}-1.html", "长文"),
        ("topic/7", "topic/7-chang-wen?start={}0", "长文"),
    ],
)
async def test_a_post_that_runs_over_several_pages_is_one_whole_item(
    open_source, server, root, first, later, title
):
    addresses = [f"/{first}", *(f"/{later.format(number)}" for number in (2, 3))]
    for number, address in enumerate(addresses, 1):
        html = post("长文", prose(number))
        if number > 1:
            html = html.replace("<title>长文", f"<title>{title.format(number)}")
        others = [(n, other) for n, other in enumerate(addresses, 1) if n != number]
        server.raw_pages[address.replace("extra=&", "")] = with_pager(html, *others)
    add_to_home(root, addresses[2][1:], first)
    source = open_source(base_url=server.url)

    assert sorted(await versions_of(source)) == sorted([*POSTS, first])
    [item] = await load_items(source, [first])
    places = [item.content.index(prose(number)) for number in (1, 2, 3)]
    assert (item.title, places) == ("长文", sorted(places))


async def test_a_short_first_page_with_its_pager_inside_the_content_is_no_list(open_source, table, root):
    pager = f'</p><p>页码：1 <a href="/{POSTS[0]}2/">2</a>'
    write(root, POSTS[0], dated("长文", f"<p>上篇。{pager}</p>"))
    write(root, f"{POSTS[0]}2/", dated("长文", f"<p>{prose(2)}</p>"))

    [item] = await load_items(open_source(**table), POSTS[:1])

    assert item.content == f"上篇。\n\n{prose(2)}"


async def test_a_read_gives_the_page_that_a_post_has_just_gained(open_source, table, root):
    source = open_source(**table)
    await versions_of(source)

    write(root, POSTS[0], with_pager(post(SUBJECTS[0]), ("下一页", f"/{POSTS[0]}2/")))
    write(root, f"{POSTS[0]}2/", post(SUBJECTS[0], prose(2)))

    [item] = await load_items(source, POSTS[:1])
    assert prose(2) in item.content
    assert sorted(await versions_of(source)) == sorted(POSTS)


@pytest.mark.parametrize("titles", [("周报 1", "周报 2"), ("无题", "无题")])
async def test_the_next_post_is_no_next_page(open_source, table, root, titles):
    write(root, "p/1/", with_pager(post(titles[0], prose(1), day="2024-03-01"), ("下一页", "/p/2/")))
    write(root, "p/2/", post(titles[1], prose(2), day="2024-03-08"))
    add_to_home(root, "p/1/")

    assert sorted(await versions_of(open_source(**table))) == sorted([*POSTS, "p/1/", "p/2/"])


def cards(paths, card):
    return "".join(card.format(path=path, title=path[6:-1], text=prose(path, 9)) for path in paths)


LISTS = {
    "cards without headings": undated(
        "第 9 页", cards(POSTS, '<div><a href="/{path}">{title}</a><p>{text}</p></div>')
    ),
    "cards that are links": undated(
        "标签", cards(POSTS[:1], '<a href="/{path}"><b>{title}</b><p>{text}</p></a>')
    ),
    "one dated card": page(
        "运维", cards(POSTS[:1], '<h3><a href="/{path}">{title}</a></h3><time>2024-03-01</time>')
    ),
    "bare links": undated("目录", cards(POSTS, '<p><a href="/{path}">{title}</a> 2024-03-01</p>')),
    "a search form": undated(
        "搜索", '<form><input name="q"></form><p>输入关键词，然后按回车键开始搜索。</p>'
    ),
}


@pytest.mark.parametrize("path", ["index9.html", "tag/Xk3_a9Qz/", "Xk3_a9Qz/"])
@pytest.mark.parametrize("kind", LISTS)
async def test_a_list_is_no_item_at_any_address(open_source, root, kind, path):
    for subject, post_path in zip(SUBJECTS, POSTS, strict=True):
        write(root, post_path, post(subject, prose(post_path, 20)))
    write(root, path, LISTS[kind])

    assert sorted(await versions_of(open_source(path=root))) == sorted(POSTS)


def dated(title, body):
    return undated(title, body).replace(
        '<div class="ink">', '<span class="leaf-date">2024-03-01</span><div class="ink">'
    )


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("notes/slides/", '<p>讲义在<a href="./a.pdf">这里</a>。</p>'),
        ("post/2015/", f"<p>{prose(2015, 1)}</p>"),
        ("notes/round-up/", cards(POSTS, '<h2><a href="/{path}">{title}</a></h2><p>值得重读。</p>')),
        ("notes/links/", cards(POSTS, '<p><a href="/{path}">{title}</a></p>')),
        ("notes/photo/", '<img src="a.jpg">'),
    ],
)
async def test_a_dated_post_is_an_item_however_little_it_says(open_source, table, root, path, body):
    write(root, path, dated("短文", body))
    add_to_home(root, path)

    assert sorted(await versions_of(open_source(**table))) == sorted([*POSTS, path])


@pytest.mark.parametrize(
    "address",
    [
        "user/alice",
        "user/alice/posts",
        "u/12",
        "members/alice.12/",
        "space-uid-12.html",
        "home.php?mod=space&uid=1",
        "space-username-alice.html",
        "author/alice/",
        "show-user.php?id=1",
        "User:alice",
    ],
)
@pytest.mark.parametrize("is_in_sitemap", [False, True])
async def test_a_profile_is_never_an_item(open_source, server, root, address, is_in_sitemap):
    server.raw_pages[f"/{address}"] = post("alice 的主页", prose("隐藏的帖子", 20))
    add_to_home(root, address)
    if is_in_sitemap:
        write(root, "sitemap.xml", f"{server.url}{address}")

    assert sorted(await versions_of(open_source(base_url=server.url))) == sorted(POSTS)


@pytest.mark.parametrize(
    "path",
    [
        *(
            "user/quickstart/",
            "user/guide",
            "api/users/create.html",
            "users/bob/articles/12",
            "blog.php?id=5&uid=3",
        ),
        *("sql/delete/", "how-to-vote/", "whats/new", "posts/12-delete-a-branch", "index.php?page=1"),
    ],
)
async def test_a_document_about_users_or_an_action_is_an_item(open_source, server, root, path):
    server.raw_pages[f"/{path}"] = undated("手册", f"<p>{prose(path, 9)}</p>")
    add_to_home(root, path)

    assert path in await versions_of(open_source(base_url=server.url))


@pytest.mark.parametrize(
    "path", ["post/2015/", "view.asp?id=1&cat=3", "2024/05/01/", "category/tech/note.html"]
)
async def test_a_short_undated_post_that_links_to_nothing_is_no_list(open_source, server, root, path):
    server.raw_pages[f"/{path}"] = undated("短文", f"<p>{prose(path, 1)}</p>")
    add_to_home(root, path)

    assert path in await versions_of(open_source(base_url=server.url))


@pytest.mark.parametrize("view", ["amp/", "?from=side"])
async def test_a_post_that_links_to_another_view_of_itself_stands(open_source, server, root, view):
    html = dated("长文", f'<p>{prose(1, 20)}</p><p><a href="/long/{view}">手机版</a></p>')
    server.raw_pages = {"/long/": html, f"/long/{view}": html}
    add_to_home(root, "long/")

    assert sorted(await versions_of(open_source(base_url=server.url))) == sorted([*POSTS, "long/"])


async def test_undated_posts_from_one_mould_that_link_to_the_next_are_items(open_source, table, root):
    paths = [f"day/{number}/" for number in range(6)]
    for number, path in enumerate(paths):
        link = f'<a href="/{paths[number + 1]}">接着看</a>' if paths[number + 1 :] else ""
        write(
            root,
            path,
            undated(f"第 {number} 天", f"<p>{prose(1)}今天走了 {number} 里路。{prose(2)}{link}</p>"),
        )
    add_to_home(root, paths[0])

    assert sorted(await versions_of(open_source(**table))) == sorted([*POSTS, *paths])


async def test_a_post_whose_text_has_become_a_call_to_log_in_is_locked(open_source, table, root):
    source = open_source(**table)
    await versions_of(source)

    write(root, POSTS[0], dated(SUBJECTS[0], "<p>请先登录，再阅读全文。</p>"))

    assert await load_items(source, POSTS[:1]) == []
