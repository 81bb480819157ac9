"""A live site, or one page of it, goes behind a login and comes out again."""

import shutil
from urllib.parse import quote

import anyio
import pytest

from sitehub_core import RefusedError, SourceError
from sitehub_core.model.source import load_items
from tests.support.hub import open_hub, write_config
from tests.support.sources import versions_of
from tests.web.made_up import POSTS, SUBJECTS, listing, page, post, sitemap, write

pytestmark = pytest.mark.anyio

FORM = '<form method="post"><input name="user"><input type="password"><button>进入</button></form>'
TERMS = "<p>本站只对同事开放，账号请向管理员申请，使用时请遵守保密约定。</p>" * 20
LOGIN = page("登录", FORM)
CHALLENGE = "<title>Just a moment…</title><p>Checking your browser.</p><script>solve()</script>"
SHELL = '<title>Sign in</title><div id="app"></div><script src="/app.js"></script>'
EMAIL_FORM = page("Continue", '<form><input type="email"><button>Send a link</button></form>')
OAUTH_LINK = '<a href="/oauth2/start">Sign in with Google</a>'


def everywhere(status, body="", **headers):
    return lambda path: (status, headers, body)


def redirect(target, body=LOGIN):
    return lambda path: (200, {}, body) if path == target else (302, {"Location": target}, "")


WALLS = {
    "401": everywhere(401),
    "403": everywhere(403, "<h1>403 Forbidden</h1><hr>nginx<script>count()</script>"),
    "403 in the theme": everywhere(403, page("抱歉", "<p>看不到这一页。</p><script>count()</script>")),
    "to /login": redirect("/login"),
    "to /login in a loop": everywhere(302, Location="/login?next=/"),
    "to a form at any address": redirect("/gate/", page("欢迎", TERMS + FORM)),
    "to a sign-on host": everywhere(302, Location="https://sso.example.invalid/authorize?client_id=1"),
    "to a host of any name": everywhere(302, Location="https://door.example.invalid/"),
    "by a meta": everywhere(200, '<meta http-equiv="refresh" content="0; url=/users/sign_in">'),
    "by a script": everywhere(200, "<script>alert('!'); location.href='login.php'</script>"),
    "a bare form": everywhere(200, FORM),
    "a form in the theme": everywhere(200, LOGIN),
    "a form with much text": everywhere(200, page("欢迎", TERMS + FORM)),
    "a form in each article": lambda path: (200, {}, page(path, f'<div class="ink">{TERMS}{FORM}</div>')),
    "a button": everywhere(200, page("Sign in", '<p>Use your work account.</p><a href="/go">Go on</a>')),
    "a notice": everywhere(200, "<p>This site is private.</p>"),
}
UNRECOGNISED_WALLS = {
    "a script's shell": everywhere(200, SHELL),
    "a script's shell with 403": everywhere(403, SHELL.replace("Sign in", "Portal")),
    "to a form for an email link": redirect("/account/start", EMAIL_FORM),
    "to a script's shell": redirect("/ui/", SHELL.replace("Sign in", "Portal")),
    "to the home page": redirect("/", EMAIL_FORM),
    "in a loop": everywhere(302, Location="/start"),
    "a link": everywhere(200, OAUTH_LINK),
    "a link in the theme": everywhere(200, page("你好", OAUTH_LINK)),
    "words of no list": everywhere(200, "<p>Nur für Freunde.</p>"),
    "a login with a captcha": everywhere(403, "<title>Login</title><form>captcha <input></form>"),
    "400": everywhere(400),
    "401 while robots.txt fails": lambda path: (500 if path == "/robots.txt" else 401, {}, ""),
    "401 while the home page fails": lambda path: (500 if path == "/" else 401, {}, ""),
}
WALLS |= UNRECOGNISED_WALLS
COMMONEST_WALLS = ["401", "to /login", "to a sign-on host", "a form in the theme"]
OUTAGES = {
    "503 with a form": everywhere(503, LOGIN),
    "a challenge": everywhere(403, CHALLENGE),
    "a challenge by its header": everywhere(403, "", **{"cf-mitigated": "challenge"}),
    "a wordless challenge": everywhere(403, "<script>document.cookie='a=1'; location.reload()</script>"),
    "a challenge with 200": everywhere(200, CHALLENGE),
    "maintenance in the theme": everywhere(200, page("维护中", "<p>请稍后再来。</p>")),
    "maintenance": everywhere(200, "<h1>网站维护中</h1>"),
    "maintenance with the owner's form": everywhere(200, f"<h1>Down for maintenance</h1>{FORM}"),
    "to maintenance": redirect("/later.html", page("维护中", "<p>请稍后再来。</p>")),
    "to a status host": everywhere(302, Location="https://status.example.invalid/"),
    "a move": lambda path: (301, {"Location": f"https://new.example.invalid{quote(path)}"}, ""),
}


@pytest.fixture
def has_sitemap():
    return False


@pytest.fixture
async def source(open_source, server, root, has_sitemap):
    """The live site, read once while it was open."""
    if has_sitemap:
        write(root, "sitemap.xml", sitemap(POSTS))
    source = open_source(base_url=server.url)
    assert sorted(await versions_of(source)) == sorted(POSTS)
    return source


@pytest.mark.parametrize(
    ("wall", "has_sitemap"),
    [*((wall, False) for wall in WALLS), *((wall, True) for wall in [*COMMONEST_WALLS, *UNRECOGNISED_WALLS])],
)
async def test_a_site_behind_a_wall_is_refused_until_it_opens(source, server, wall):
    before = await load_items(source, POSTS)
    server.answer = WALLS[wall]

    with pytest.raises(RefusedError):
        await load_items(source, POSTS[:1])
    with pytest.raises(RefusedError):
        await versions_of(source)

    server.answer = lambda path: None
    assert sorted(await versions_of(source)) == sorted(POSTS)
    assert await load_items(source, POSTS) == before


@pytest.mark.parametrize("outage", OUTAGES)
async def test_an_outage_is_no_refusal(source, server, outage):
    server.answer = OUTAGES[outage]

    with pytest.raises(SourceError) as raised:
        await versions_of(source)

    assert not isinstance(raised.value, RefusedError)


@pytest.mark.parametrize("wall", COMMONEST_WALLS)
@pytest.mark.parametrize("has_sitemap", [True])
async def test_one_page_behind_a_wall_is_withdrawn_alone(source, server, wall):
    server.answer = lambda path: WALLS[wall](path) if path in (f"/{POSTS[0]}", "/login") else None

    assert await load_items(source, POSTS[:1]) == []
    assert sorted(await versions_of(source)) == sorted(POSTS[1:])

    server.answer = lambda path: None
    assert [item.title for item in await load_items(source, POSTS[:1])] == [SUBJECTS[0]]


async def test_a_page_that_stays_closed_is_not_served_when_the_site_opens(source, server):
    server.answer = WALLS["401"]
    with pytest.raises(RefusedError):
        await versions_of(source)

    server.answer = lambda path: (401, {}, "") if path == f"/{POSTS[0]}" else None
    assert sorted(await versions_of(source)) == sorted(POSTS[1:])

    server.answer = lambda path: None
    assert sorted(await versions_of(source)) == sorted(POSTS)


async def test_a_home_page_that_alone_stays_open_keeps_nothing_else_open(open_source, server, root):
    write(root, "sitemap.xml", sitemap(POSTS))
    source = open_source(base_url=server.url)
    await versions_of(source)
    server.answer = lambda path: None if path == "/" else (401, {}, "")

    with pytest.raises(RefusedError):
        await versions_of(source)


async def test_a_broken_sitemap_does_not_keep_a_locked_page_readable(open_source, server, root):
    write(root, "sitemap.xml", sitemap(POSTS))
    source = open_source(base_url=server.url)
    await versions_of(source)
    write(root, "sitemap.xml", sitemap(POSTS)[:200])
    server.answer = lambda path: (401, {}, "") if path == f"/{POSTS[0]}" else None

    assert await load_items(source, POSTS[:1]) == []


@pytest.mark.parametrize(
    "box",
    [
        f"<aside><h3>登录</h3>{FORM}</aside>",
        f'<div class="x7"><h3>会员登录</h3>{FORM}</div>',
        '<form><textarea></textarea><input type="password"></form>',
    ],
    ids=["sidebar", "unnamed", "comments"],
)
async def test_a_login_box_beside_the_content_withdraws_nothing(source, root, box):
    before = await load_items(source, POSTS)
    for file in root.rglob("*.html"):
        with_box = file.read_text("utf-8").replace("</body>", f"{box}<p>欢迎新同学。</p></body>")
        file.write_text(with_box, "utf-8")

    assert await load_items(source, POSTS) == before
    assert sorted(await versions_of(source)) == sorted(POSTS)


async def test_a_form_for_comments_inside_a_short_post_does_not_lock_it(open_source, table, root):
    form = '<form><textarea></textarea><input type="password"></form>'
    write(root, POSTS[0], post(SUBJECTS[0], f"很短。</p>{form}<p>"))

    assert POSTS[0] in await versions_of(open_source(**table))


async def test_an_edit_of_every_page_withdraws_nothing(source, root):
    for file in root.rglob("*.html"):
        edited = file.read_text("utf-8").replace("自我介绍", "新签名").replace("山间小站", "DDoS 笔记")
        file.write_text(edited, "utf-8")

    assert len(await load_items(source, POSTS)) == len(POSTS)
    assert sorted(await versions_of(source)) == sorted(POSTS)


@pytest.mark.parametrize("has_sitemap", [True])
@pytest.mark.parametrize(("body", "titles"), [(post("鉴权"), ["鉴权"]), (EMAIL_FORM, []), (SHELL, [])])
async def test_a_redirect_to_an_address_like_a_logins_is_judged_by_its_page(source, server, body, titles):
    moved = {f"/{POSTS[0]}": (301, {"Location": "/guide/auth/"}, ""), "/guide/auth/": (200, {}, body)}
    server.answer = moved.get

    for _ in range(2):
        assert await load_items(source, POSTS[:1]) == []
        moved_ids = (await versions_of(source)).keys() - POSTS[1:]
        assert [item.title for item in await load_items(source, list(moved_ids))] == titles


@pytest.mark.parametrize(
    ("title", "is_served"),
    [("CSS 登录表单", True), ("A login form in CSS", True), ("用户登录", False), ("Sign in to us", False)],
)
async def test_a_short_tutorial_with_a_demo_form_is_no_login_page(open_source, table, root, title, is_served):
    write(root, POSTS[0], post(title, f"下面是一个简单的例子，可以直接复制使用。</p>{FORM}<p>"))

    assert (POSTS[0] in await versions_of(open_source(**table))) == is_served


async def test_docsify_behind_a_login_form_is_refused(open_source, server, root):
    shutil.rmtree(root)
    write(root, "index.html", "<script>window.$docsify = {}</script>")
    write(root, "README.md", "# 手册\n\n从这里开始。")
    source = open_source(base_url=server.url)
    assert list(await versions_of(source)) == ["README.md"]
    server.answer = WALLS["a form in the theme"]

    with pytest.raises(RefusedError):
        await versions_of(source)


async def test_a_site_that_was_never_open_says_what_to_do(open_source, server):
    server.answer = WALLS["to a sign-on host"]

    with pytest.raises(SourceError, match="redirects to a login; open it to visitors, or set `path`"):
        await versions_of(open_source(base_url=server.url))


@pytest.mark.parametrize("target", [quote(f"/{POSTS[1]}"), "/"])
async def test_a_redirects_target_does_not_vouch_for_the_old_text(open_source, server, target):
    server.last_modified = "Fri, 01 Mar 2024 00:00:00 GMT"
    source = open_source(base_url=server.url)
    await versions_of(source)
    server.answer = lambda path: (301, {"Location": target}, "") if path == f"/{POSTS[0]}" else None

    assert await load_items(source, POSTS[:1]) == []
    assert sorted(await versions_of(source)) == sorted(POSTS[1:])


async def test_an_address_that_always_redirected_is_still_asked_conditionally(open_source, server, root):
    write(root, "maps/all.xml", sitemap(POSTS))
    server.answer = lambda path: (301, {"Location": "/maps/all.xml"}, "") if path == "/sitemap.xml" else None
    source = open_source(base_url=server.url)
    await versions_of(source)

    await versions_of(source)

    assert (server.asked[-1], server.statuses[-1]) == ("/maps/all.xml", 304)


@pytest.mark.slow
@pytest.mark.parametrize("robots", ["", "User-agent: *\nCrawl-delay: 1"], ids=["quick", "crawl delay"])
async def test_no_copy_is_served_from_the_index_or_redis_or_after_a_restart(
    tmp_path, server, root, redis_server, robots
):
    shutil.rmtree(root / "notes")
    for subject, path in zip(SUBJECTS[:2], POSTS, strict=False):
        write(root, path, post(subject))
    write(root, "index.html", listing("首页", POSTS[:2]))
    write(root, "sitemap.xml", sitemap(POSTS[:2]))
    table = {"kind": "web", "base_url": server.url, "refresh_s": 1 if robots else 3600}
    config = write_config(tmp_path, {"site": table}, redis_url=redis_server.url)
    search = {"site": "site", "keyword": SUBJECTS[1]}
    rules = {"/robots.txt": (200, {}, robots)}

    async with open_hub(config) as hub:
        assert await hub.ids(**search) == [POSTS[1]]
        server.answer = lambda path: rules.get(path, (401, {}, ""))
        await hub.error("get_content", site="site", item_id=POSTS[0])
        if robots:  # The crawl then runs in the background, and a later search gets its result.
            while not (await hub.client.call_tool("search_content", search)).is_error:
                await anyio.sleep(0.1)
        assert "nothing is served" in await hub.error("search_content", **search)

    server.answer = everywhere(502)
    async with open_hub(config) as hub:
        await hub.error("search_content", **search)
        await hub.error("get_content", site="site", item_id=POSTS[1])
        server.answer = lambda path: None
        assert sorted(await hub.ids("site")) == sorted(POSTS[:2])
