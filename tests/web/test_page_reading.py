"""The content, title and date that are read from one page of a made-up blog."""

from zoneinfo import ZoneInfo

import pytest

from sitehub_web.reading.layout import learn_layout
from sitehub_web.reading.page_reader import PageReader, make_item

ZONE = ZoneInfo("Asia/Shanghai")
URL = "https://blog.example/notes/a/"
SUBJECTS = ["缓存", "索引", "队列", "日志", "备份", "监控"]
BANNER = "欢迎关注本站的公众号，每周都有更新。"


def text_about(subject):
    return f"<p>{subject}是这一篇要讲的东西，先从它的用处说起。</p><p>{subject}也有代价，用之前要想清楚。</p>"


def page(subject, content=None, *, title="{} - 小站", byline="", head="", footer=""):
    return (
        f"<head><title>{title.format(subject)}</title>{head}</head><header><h1>小站</h1></header>"
        f"<main><h1>{subject}</h1>{byline}<div class='ink'>{content or text_about(subject)}</div></main>{footer}"
    )


def reader(html, sample=None):
    layout = learn_layout(sample or [page(subject) for subject in SUBJECTS], "", ZONE)
    return PageReader(html, URL, layout, ZONE)


def read(html, sample=None):
    return make_item([reader(html, sample)], "notes/a/", URL, "")


@pytest.mark.parametrize(
    "markup",
    [
        "<p>{banner}</p>{text}",
        "{text}<blockquote>{banner}</blockquote>",
        "{text}<div class='x'>{banner}</div>{text}",
        "<div class='admonition warning'>{banner}</div>{text}",
        "<span class='x'>{banner}</span>{text}",
        "<center><b>{banner}</b></center>{text}",
    ],
)
def test_a_banner_in_the_content_of_every_page_is_dropped(markup):
    pages = [page(subject, markup.format(banner=BANNER, text=text_about(subject))) for subject in SUBJECTS]

    assert BANNER not in read(pages[0], pages).content
    assert "缓存也有代价" in read(pages[0], pages).content
    assert BANNER in read(pages[0], pages[:2]).content


@pytest.mark.parametrize(("name", "is_kept"), [("article-footer", False), ("admonition warning", True)])
def test_a_block_on_half_of_the_pages_is_dropped_only_if_it_is_named_as_the_themes(name, is_kept):
    block = f"<div class='{name}'>{BANNER}</div>"
    pages = [page(subject, text_about(subject) + block) for subject in SUBJECTS[:3]]
    pages += map(page, SUBJECTS[3:])

    assert (BANNER in read(pages[0], pages).content) is is_kept


def test_a_notice_of_danger_on_every_page_is_kept():
    notice = "<div class='note danger'>这是旧版本的文档，内容可能已经过时。</div>"
    pages = [page(subject, notice + text_about(subject)) for subject in SUBJECTS]

    assert "旧版本的文档" in read(pages[0], pages).content


def test_a_date_that_every_post_has_is_no_banner():
    pages = [page(subject, f"<p class='meta'>2024-03-01</p>{text_about(subject)}") for subject in SUBJECTS]

    assert str(read(pages[0], pages).published_at) == "2024-03-01"


def test_a_heading_and_code_that_every_article_has_are_kept():
    shared = "<h2>安装所需要的全部依赖</h2><div class='highlight'><pre>pip install everything</pre></div>"
    pages = [page(subject, text_about(subject) + shared) for subject in SUBJECTS]

    assert read(pages[0], pages).content.endswith(
        "## 安装所需要的全部依赖\n\n```\npip install everything\n```"
    )


@pytest.mark.parametrize("title", ["小站", "小站-{}", "{}-小站", "小站：{}", "小站 | {}", ""])
def test_the_title_has_no_site_name(title):
    pages = [page(subject, f"<h1>起因</h1>{text_about(subject)}", title=title) for subject in SUBJECTS[:2]]
    pages += [page(subject, title=title) for subject in SUBJECTS[2:]]

    assert [reader(html, pages).title for html in pages] == SUBJECTS


def test_a_site_name_without_spaces_is_removed_where_no_heading_shows_the_title():
    pages = [f"<title>小站-{subject}-入门</title>{text_about(subject)}" for subject in SUBJECTS[:2]]
    pages += [f"<title>小站-{subject}</title>{text_about(subject)}" for subject in SUBJECTS[2:]]

    assert reader(pages[0], pages).title == "缓存-入门"


@pytest.mark.parametrize(
    "parts",
    [
        {"byline": "<p>2024-03-01 · #笔记</p>"},
        {"byline": "<time datetime='2024-03-01'>March 1</time>"},
        {"byline": "<div class='meta'>2024年3月1日 <a href='/c/notes/'>笔记</a></div>"},
        {"head": "<meta property='article:published_time' content='2024-03-01'>"},
        {
            "head": '<script type="application/ld+json">'
            '{"comment": [{"datePublished": "2025-01-01"}], "datePublished": "2024-03-01"}</script>'
        },
    ],
)
def test_a_short_note_of_links_has_its_own_date(parts):
    html = page("缓存", "<ul><li><a href='/a/'>甲</a></li><li><a href='/b/'>乙</a></li></ul>", **parts)

    assert reader(html).has_own_date
    assert str(read(html).published_at) == "2024-03-01"


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize(
    "entry",
    [
        "<article><h2><a href='/{0}/'>文章{0}</a></h2><time itemprop='datePublished'>2024-03-0{0}</time></article>",
        "<ul><li><span class='date'>2024-03-0{0}</span> <a href='/{0}/'>文章{0}</a></li></ul>",
        "<div><a href='/{0}/'><span>文章{0}</span></a>"
        "<div><p>摘要</p><span class='date'>2024-03-0{0}</span></div></div>",
        "<a href='/{0}/'><div>文章{0}</div><time>2024-03-0{0}</time></a>",
    ],
)
def test_the_dates_of_a_lists_entries_are_not_its_own(entry, count):
    entries = "".join(entry.format(number + 1) for number in range(count))

    assert not reader(page("归档", entries)).has_own_date
    assert not reader(f"<title>归档</title><main><h1>归档</h1>{entries}</main>").has_own_date


@pytest.mark.parametrize(
    "footer", ["<footer><time>2024-03-01</time></footer>", "<div class='site-info'>建站于 2024-03-01</div>"]
)
def test_a_date_in_the_footer_of_every_page_is_not_the_pages_own(footer):
    pages = [page(subject, footer=footer) for subject in SUBJECTS]

    assert not reader(pages[0], pages).has_own_date


def test_a_chapter_about_comments_is_kept():
    chapters = (
        "<section id='syntax'><h2>Syntax</h2><p>One statement to a line.</p></section>"
        "<section id='comments'><h2>Comments</h2><p>They start with a hash.</p></section>"
        "<h2>评论</h2><p>在设置里打开评论。</p>"
    )

    content = read(page("缓存", chapters)).content

    assert "They start with a hash." in content
    assert "在设置里打开评论。" in content


def test_the_pages_of_a_post_are_joined_without_their_pagers():
    first = page(
        "缓存", "<h2 id='a'>上</h2><p>前一半。</p><p>Pages: 1 <a href='2/'>2</a> <a href='2/'>下一页</a></p>"
    )
    second = page("缓存", "<h2 id='b'>下</h2><p>后一半。</p><div><a href='../'>1</a> <b>2</b></div>")

    item = make_item([reader(first), reader(second)], "notes/a/", URL, "")

    assert item.content == "## 上\n\n前一半。\n\n## 下\n\n后一半。"
    assert [section.anchor for section in item.sections] == ["a", ""]


def test_links_are_resolved_against_the_pages_base():
    html = page("缓存", "<p><a href='b.pdf'>附件</a></p>", head="<base href='/files/'>")

    assert read(html).content == "[附件](https://blog.example/files/b.pdf)"


def test_noscript_beside_an_article_stays_out():
    html = page("缓存", text_about("缓存") * 4 + "<noscript><h2>没有脚本</h2></noscript>")

    assert "没有脚本" not in read(html).content
