"""Threads of made-up forums, and the blogs and lists that look like them."""

import time
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from sitehub_web.reading.layout import learn_layout
from sitehub_web.reading.page_reader import PageReader, make_item

ZONE = ZoneInfo("Asia/Shanghai")
URL = "https://forum.example/t/1"
NAMES = ["老周", "amei", "青山", "Bob Li", "小满"]
REPLY_COUNTS = [3, 0, 1, 4, 0, 2, 5, 1]
SIGNATURE = "这是{name}的签名，愿每一台旧机器都能再多转上十年八年。"

# Each theme has the markup of the opening post, that of a reply (if it differs), and that around the replies.
THEMES = {
    "table with cards": (
        '<table id="p{id}"><tr><td class="l"><a href="/x/{uid}">{name}</a><br>帖子: {id}<br>注册: 2019-01-0{uid}</td>'
        '<td class="r"><div class="h">发表于 {date} <a href="?only={uid}">只看该作者</a></div>'
        '<div class="m">{text}</div>'
        '<div class="z">{signature}</div><div class="f"><a href="/r/{id}">回复</a> 举报</div></td></tr></table>',
    ),
    "table without classes": (
        "<table><tr><td><b>{name}</b></td><td>{date}</td></tr><tr><td colspan=2>{text}</td></tr></table>",
    ),
    "rows without a wrapper": (
        '<tr class="hd"><td>{name}</td><td>{date}</td></tr><tr><td class="tx" colspan=2>{text}</td></tr>',
        None,
        "<table>{posts}</table>",
    ),
    "definition list": ("<dt>{name} 发表于 {date}</dt><dd>{text}</dd>", None, "<dl>{posts}</dl>"),
    "list items without a body": (
        '<li class="e"><span class="n">{name}</span> <time datetime="{iso}">3 天前</time><p>{text}</p>'
        '<div class="ops"><a href="/q/{id}">引用</a> 赞 {id}</div></li>',
        None,
        "<ol>{posts}</ol>",
    ),
    "articles with footers": (
        '<article id="m{id}"><section><p>{text}</p></section>'
        '<footer>Posted by <a href="/users/{uid}">{name}</a> on {english}</footer></article>',
    ),
    "byline after the text": ('<div class="t">{text}</div><div class="w">{name} | {date}</div>',),
    "subject on every post": (
        '<div id="p{id}" class="post bg{uid}"><dl class="profile"><dt><a href="memberlist.php?u={uid}">{name}</a></dt>'
        "<dd><b>Joined:</b> Mon Jan 07, 2019 9:00 am</dd></dl><div class='postbody'>"
        '<h3><a href="#p{id}">Re: {title}</a></h3><p class="author">by <a href="memberlist.php?u={uid}">{name}</a>'
        ' » Fri {english}</p><div class="content">{text}</div><div class="signature">{signature}</div></div></div>',
    ),
    "signature inside the body": (
        '<div class="u"><div class="a"><i>{name}</i> <span title="{date}">昨天</span></div>'
        '<div class="b">{text}<div class="k">{signature}</div></div></div>',
    ),
    "every post is a comment": (
        '<div class="comment"><div class="meta"><b>{name}</b> {date}</div><div class="body">{text}</div></div>',
    ),
    "replies are comments": (
        '<div class="op"><div class="meta"><b>{name}</b> {date}</div><div class="body">{text}</div></div>',
        '<div class="comment"><div class="meta"><b>{name}</b> {date}</div><div class="body">{text}</div></div>',
        '<div class="comments">{posts}</div>',
    ),
    "question and answers": (
        '<div class="question"><div class="q-text"><p>{text}</p></div><p class="q-by">{name} 提问于 {date}</p></div>',
        '<div class="answer" id="a{id}"><span>{id} 票</span><div class="a-text"><p>{text}</p></div>'
        '<p class="a-by">{name} 回答于 {date}</p></div>',
        "<h2>回答</h2>{posts}",
    ),
    "a topic with comments": (
        '<div class="topic"><p class="by"><a href="/u/{uid}">{name}</a> {date}</p><div class="a">{text}</div></div>',
        '<div class="comment"><p class="by"><a href="/u/{uid}">{name}</a> {date}</p><div class="b">{text}</div></div>',
        "{posts}",
    ),
    "meaningless names": (
        '<div class="x1"><small><a href="/member/{uid}">{name}</a> · {date}</small><div class="xa">{text}</div></div>',
        '<div class="y"><a href="/member/{uid}">{name}</a><span class="yd">{date}</span>'
        '<div class="yb">{text}</div></div>',
        '<div class="box">{posts}</div>',
    ),
}


def frame(title, main):
    return (
        f"<title>{title} - 修理铺</title><header><a href='/'>修理铺</a> <a href='/user/login'>登录</a></header>"
        f"<div id='wrap'><h1>{title}</h1>{main}</div><footer>现在是 2026-05-05 09:00，页面用时 0.1 秒</footer>"
    )


def posts_of(thread, reply_count):
    """Return the fields of each post of a made-up thread. The texts differ only in their numbers."""
    posts = []
    for number in range(reply_count + 1):
        uid = (thread + number) % len(NAMES)
        moment = datetime(2024, 3, 1, 9, 30) + timedelta(days=thread, hours=number)
        posts.append(
            {
                "id": 100 * thread + number,
                "uid": uid + 1,
                "name": NAMES[uid],
                "title": f"第{thread}台机器",
                "text": f"第 {thread} 台的第 {number} 个办法。" if number else f"{thread} 号怎么修？",
                "date": f"{moment:%Y-%m-%d %H:%M}",
                "iso": f"{moment:%Y-%m-%dT%H:%M}+08:00",
                "english": f"{moment:%b %d, %Y %I:%M %p}",
                "signature": SIGNATURE.format(name=NAMES[uid]),
            }
        )
    return posts


def thread_page(theme, posts):
    opening, reply, around = (*theme, None, "{posts}")[:3] if len(theme) == 1 else theme
    if reply:
        replies = "".join(reply.format(**post) for post in posts[1:])
        main = opening.format(**posts[0]) + around.format(posts=replies)
    else:
        main = around.format(posts="".join(opening.format(**post) for post in posts))
    return frame(posts[0]["title"], main)


def list_page(start):
    rows = [
        f'<li><a href="/t/{number}">第{number}台机器怎么修</a> <span class="n">{NAMES[number % 5]}</span>'
        f' <time datetime="2024-03-{number:02}">3 天前</time><div class="body">第 {number} 台的摘要在这里。</div></li>'
        for number in range(start, start + 9)
    ]
    return frame("全部主题", f"<ul>{''.join(rows)}</ul>")


def learn(theme, reply_counts=REPLY_COUNTS, selector=""):
    pages = [thread_page(theme, posts_of(thread, count)) for thread, count in enumerate(reply_counts)]
    return learn_layout([*pages, list_page(1), list_page(10)], selector, ZONE)


def read(layout, *pages):
    return make_item([PageReader(html, URL, layout, ZONE) for html in pages], "t/1", URL, "")


def expected_text(posts):
    return "\n\n".join(f"## {post['name']} · {post['date']}\n\n{post['text']}" for post in posts)


@pytest.mark.parametrize("reply_counts", [REPLY_COUNTS, [0] * 9 + [1, 2, 1]], ids=["lively", "quiet"])
@pytest.mark.parametrize("theme", THEMES.values(), ids=THEMES)
def test_a_thread_in_an_unknown_theme_gives_each_post_under_its_author_and_date(theme, reply_counts):
    layout = learn(theme, reply_counts)

    for reply_count in (0, 1, 6):
        posts = posts_of(20, reply_count)
        item = read(layout, thread_page(theme, posts))
        assert item.content == expected_text(posts)
        assert item.title == "第20台机器"
        assert f"{item.published_at:%Y-%m-%d %H:%M}" == posts[0]["date"]
        assert f"{item.updated_at:%Y-%m-%d %H:%M}" == posts[-1]["date"]
    assert not PageReader(list_page(20), URL, layout, ZONE).is_thread


@pytest.mark.parametrize("name", ["question and answers", "meaningless names", "replies are comments"])
def test_a_forum_whose_threads_have_one_reply_at_most_is_read(name):
    posts = posts_of(20, 1)

    item = read(learn(THEMES[name], [1, 0, 1, 1, 0, 1]), thread_page(THEMES[name], posts))

    assert item.content == expected_text(posts)


@pytest.mark.parametrize(
    ("name", "selector"),
    [
        ("table with cards", ".m"),
        ("question and answers", ".q-text, .a-text"),
        ("every post is a comment", ".body"),
    ],
)
def test_a_selector_for_the_posts_bodies_gives_a_thread(name, selector):
    posts = posts_of(20, 2)

    item = read(learn(THEMES[name], selector=selector), thread_page(THEMES[name], posts))

    assert item.content == expected_text(posts)


def test_replies_are_read_when_no_sampled_thread_had_one():
    theme = THEMES["articles with footers"]
    layout = learn_layout([thread_page(theme, posts_of(thread, 0)) for thread in range(8)], "", ZONE)
    posts = posts_of(20, 2)

    assert read(layout, thread_page(theme, posts)).content == expected_text(posts)


def test_the_pages_of_a_thread_are_joined_and_only_the_first_has_anchors():
    theme = THEMES["question and answers"]
    posts = posts_of(20, 3)

    item = read(learn(theme), thread_page(theme, posts[:2]), thread_page(theme, [posts[0], *posts[2:]]))

    assert item.content == expected_text(posts)
    assert [section.anchor for section in item.sections] == ["", "a2001", "", ""]
    assert {section.role for section in item.sections} == {"label"}


def test_quotes_code_and_headings_stay_inside_their_post():
    theme = THEMES["table with cards"]
    posts = posts_of(20, 1)
    posts[1]["text"] = (
        "<blockquote>老周 发表于 2020-01-01 08:00</blockquote><h1>做法</h1><pre>a &lt; b\n  c</pre>"
    )

    item = read(learn(theme), thread_page(theme, posts))

    assert item.content.endswith("> 老周 发表于 2020-01-01 08:00\n\n### 做法\n\n```\na < b\n  c\n```")
    assert [(section.level, section.anchor) for section in item.sections] == [
        (2, "p2000"),
        (2, "p2001"),
        (3, ""),
    ]


def test_notes_under_an_answer_are_read_whatever_their_markup():
    question, answer, around = THEMES["question and answers"]
    note = (
        '<ul><li class="comment"><span class="say">第 {id} 条追问。</span>'
        ' <a href="/u/9">路人</a> <i>{date}</i></li></ul>'
    )
    theme = (question, answer.removesuffix("</div>") + note + "</div>", around)

    item = read(learn(theme), thread_page(theme, posts_of(20, 1)))

    assert item.content.endswith("个办法。\n\n## 路人 · 2024-03-21 10:30\n\n第 2001 条追问。")


def test_posts_that_are_only_in_noscript_and_have_no_dates_are_read():
    def page(posts):
        markup = (
            '<article><h3 class="username">{name}</h3><div class="Post-body"><p>{text}</p></div></article>'
        )
        content = "".join(markup.format(**post) for post in posts)
        return (
            "<title>修理铺</title><div id='app'>Loading…</div><noscript><p>Please enable JavaScript.</p></noscript>"
            f"<noscript><h1>{posts[0]['title']}</h1>{content}</noscript>"
        )

    layout = learn_layout([page(posts_of(*each)) for each in enumerate(REPLY_COUNTS)], "", ZONE)
    item = read(layout, page(posts_of(20, 1)))

    assert (item.title, item.content) == (
        "第20台机器",
        "## 老周\n\n20 号怎么修？\n\n## amei\n\n第 20 台的第 1 个办法。",
    )


@pytest.mark.parametrize("name", ["table with cards", "definition list", "list items without a body"])
def test_time_grows_in_step_with_the_number_of_posts(name):
    layout = learn(THEMES[name])

    def seconds_for(reply_count):
        html = thread_page(THEMES[name], posts_of(20, reply_count))
        start = time.process_time()
        assert len(read(layout, html).sections) == reply_count + 1
        return time.process_time() - start

    assert seconds_for(5000) < 30 * seconds_for(500)


OWN_OPENING = (
    '<div class="info"><a href="/u/{uid}">{name}</a> {date}</div><div class="content"><p>{text}</p></div>',
    '<li><div class="info"><a href="/u/{uid}">{name}</a> {date}</div><div class="text">{text}</div></li>',
    '<ul class="replies">{posts}</ul>',
)


@pytest.mark.parametrize("reply_count", [1, 3])
@pytest.mark.parametrize(
    ("question", "answer"),
    [("问题{}正文", "回答{}"), ("第 {} 台机器开不了机，风扇也不转，该从哪里查起？", "谢谢分享，学习了。")],
    ids=["a few letters", "identical replies"],
)
def test_a_forum_where_one_person_starts_every_thread_keeps_its_replies(question, answer, reply_count):
    threads = [posts_of(thread, reply_count) for thread in range(6)]
    for opening, *replies in threads:
        opening.update(name="站长", uid=9, text=question.format(opening["id"]))
        for reply in replies:
            reply["text"] = answer.format(reply["id"])
    pages = [thread_page(OWN_OPENING, posts) for posts in threads]

    item = read(learn_layout(pages, "", ZONE), pages[2])

    assert item.content == expected_text(threads[2])


def test_posts_that_are_only_headings_and_paragraphs_keep_their_headings_and_date_the_thread():
    theme = ("<h3>{name} · {date}</h3><p>{text}</p>",)
    posts = posts_of(20, 3)

    item = read(learn(theme), thread_page(theme, posts))

    assert item.content.endswith(expected_text(posts).replace("## ", "### "))
    assert f"{item.published_at:%Y-%m-%d %H:%M}" == posts[0]["date"]


COMMENT = '<div class="{item}"><b>{name}</b> <span>{date}</span><div class="{body}"><p>{text}</p></div></div>'
COMMENT_SECTIONS = {
    "post-comments": ('<div class="post-comments">{}</div>', "c", "t"),
    "id": ('<section id="comments">{}</section>', "c", "t"),
    "cmt": ("{}", "cmt", "t"),
    "liuyan": ('<div id="liuyan">{}</div>', "c", "t"),
    "heading": ("<h3>3 条留言</h3>{}", "reply", "t"),
    "microdata": ('<div itemscope itemtype="https://schema.org/Comment">{}</div>', "c", "t"),
    "unknown names": ('<div class="voices">{}</div>', "voice", "said"),
    "the post's class": ('<div id="comments"><h2>Comments</h2>{}</div>', "c", "text"),
}


def blog_page(number, section, *, is_inside):
    around, item, body = section
    comments = ""
    for post in posts_of(number, 3)[1:]:
        post["text"] = f"读者的话，{post['text']}" * 9
        post["date"] = '<time itemprop="datePublished">2025-01-01 08:00</time>'
        comments += COMMENT.format(item=item, body=body, **post)
    article = f'<p class="meta">站长 2024-03-{number + 1:02}</p><div class="text"><p>第 {number} 天，雨停了。</p></div>'
    if is_inside:
        return frame(f"日记{number}", f"<article>{article}{around.format(comments)}</article>")
    return frame(f"日记{number}", f"<article>{article}</article>{around.format(comments)}")


@pytest.mark.parametrize("is_inside", [False, True], ids=["beside", "inside"])
@pytest.mark.parametrize("section", COMMENT_SECTIONS.values(), ids=COMMENT_SECTIONS)
def test_a_blogs_comments_stay_out_and_do_not_date_the_post(section, is_inside):
    pages = [blog_page(number, section, is_inside=is_inside) for number in range(8)]
    layout = learn_layout(pages, "", ZONE)

    item = read(layout, pages[4])

    assert not layout.has_threads
    assert "第 4 天，雨停了。" in item.content
    assert "读者的话" not in item.content
    assert str(item.published_at) == "2024-03-05"


@pytest.mark.parametrize("title", ['<h2><a href="/{0}/">日记{0}</a></h2>', ""], ids=["titled", "untitled"])
def test_a_blog_whose_lists_show_whole_posts_is_no_forum(title):
    def entry(number):
        byline = (
            f'<p class="meta"><a href="/author/1">站长</a> <a href="/{number}/">2024-03-{number:02}</a></p>'
        )
        return f'<div class="post">{title.format(number)}{byline}<div class="text">第 {number} 天，雨停了。</div></div>'

    pages = [frame(f"日记{number}", entry(number)) for number in range(1, 9)]
    pages += [frame("首页", "".join(map(entry, range(start, start + 5)))) for start in (10, 20)]

    assert not learn_layout(pages, "", ZONE).has_threads
