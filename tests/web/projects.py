"""The same few Chinese articles and one draft, as a project for each static site generator."""

import json
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Article:
    slug: str
    title: str
    day: str
    tags: tuple[str, ...]
    lead: str
    sections: dict[str, str]
    """Each heading, with its paragraph."""
    language: str
    code: str

    @property
    def body(self):
        sections = [f"## {heading}\n\n{text}" for heading, text in self.sections.items()]
        sections[0] += f"\n\n```{self.language}\n{self.code}\n```"
        return "\n\n".join([self.lead, *sections]) + "\n"


ARTICLES = (
    Article(
        "pool",
        "数据库连接池调优",
        "2024-03-05",
        ("数据库", "性能"),
        "连接池不是越大越好，上限取决于数据库能同时处理多少查询。",
        {
            "估算上限": "先数一数处理器的核心，再给磁盘等待留出余量，最后用压测验证。",
            "回收空闲连接": "防火墙会悄悄切断长时间不用的连接，所以要赶在它之前主动关闭。",
        },
        "python",
        "def pool_size(cores):\n    # 每个核心两条连接\n"
        '    if cores < 1:\n        raise ValueError("没有核心")\n\n    return cores * 2',
    ),
    Article(
        "cache",
        "缓存穿透与雪崩",
        "2023-11-20",
        ("Redis", "性能"),
        "缓存失效的那一刻，所有请求都会同时涌向后面的存储。",
        {
            "给过期时间加抖动": "让每个键的寿命略有不同，它们就不会在同一秒集体消失。",
            "FAQ：空值要不要存？": "要存，但只存很短的时间，否则新写入的数据会迟迟看不见。",
        },
        "javascript",
        "const ttl = (base) => {\n  const jitter = Math.random() * 60;\n  return base > 0 && base + jitter;\n};",
    ),
    Article(
        "nginx",
        "用 Nginx 做反向代理",
        "2023-06-01",
        ("运维",),
        "把应用藏在代理后面，证书、压缩和限流就都有了统一的去处。",
        {
            "最小配置": "下面几行已经够用，记得把真实的来源地址传给后端。",
            "WebSocket 与长连接": "升级协议需要额外两个请求头，读取超时也应当相应放宽。",
        },
        "nginx",
        "location / {\n    proxy_pass http://app;\n    proxy_set_header Host $host;\n}",
    ),
    Article(
        "backup",
        "每天自动备份",
        "2022-12-31",
        ("运维", "数据库"),
        "没有演练过恢复的备份，只能算是一种心理安慰。",
        {
            "导出脚本": "凌晨访问最少，适合导出；文件名里带上日期，方便日后查找。",
            "2. 演练恢复": "每个月挑一份存档还原到空机器上，核对行数是否一致。",
        },
        "bash",
        'for name in blog forum; do\n  pg_dump "$name" | gzip > "$name.sql.gz"\ndone',
    ),
    Article(
        "layout",
        "网格布局入门",
        "2022-02-14",
        ("前端",),
        "过去要靠浮动拼出来的版面，现在几行样式就能写清楚。",
        {
            "两栏页面": "侧栏宽度固定，正文占据剩余空间，窄屏时再叠成一列。",
            "对齐与间距": "间距交给容器统一管理，子元素就不必各自设置外边距了。",
        },
        "html",
        '<div class="grid">\n  <aside>目录</aside>\n  <main>正文 &amp; 注释</main>\n</div>',
    ),
)
DRAFT = Article(
    "unfinished",
    "还没写完的草稿",
    "2024-04-01",
    ("性能",),
    "独角兽计划尚未公开。",
    {"提纲": "待补。"},
    "text",
    "todo",
)
SITE_NAME = "山间笔记"


@dataclass(frozen=True)
class Project:
    files: Callable[[str], dict[str, str]]
    """Its files, for a `base_url`."""
    id_pattern: str
    shows_dates: bool = True
    shows_tags: bool = True
    has_written_home: bool = False
    """Its home page is the author's own text and no list, so it may be an item."""

    def id_of(self, article):
        return self.id_pattern.format(slug=article.slug, day=article.day.replace("-", "/"))


def _page(article, *, with_heading=False, **more):
    fields = {"title": article.title, "tags": list(article.tags)} | more
    lines = "".join(f"{key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in fields.items())
    heading = f"# {article.title}\n\n" if with_heading else ""
    return f"---\n{lines}date: {article.day}T12:00:00+08:00\n---\n\n{heading}{article.body}"


def _hexo(base_url):
    plugins = ["generator-archive", "generator-index", "generator-tag", "theme-landscape"]
    plugins += ["renderer-ejs", "renderer-marked", "renderer-stylus"]
    package = {"hexo": {"version": "8.1.2"}, "dependencies": {f"hexo-{name}": "*" for name in plugins}}
    config = {"title": SITE_NAME, "url": base_url, "language": "zh-CN", "index_generator": {"per_page": 2}}
    return {
        "package.json": json.dumps(package),
        "_config.yml": json.dumps(config),
        f"source/_drafts/{DRAFT.slug}.md": _page(DRAFT),
        **{f"source/_posts/{article.slug}.md": _page(article) for article in ARTICLES},
    }


_HUGO_BASE = """<!doctype html><html lang="zh-CN"><head><meta charset="utf-8">
<title>{{ if not .IsHome }}{{ .Title }} | {{ end }}{{ site.Title }}</title></head>
<body><header><a href="/">{{ site.Title }}</a><nav><a href="/posts/">文章</a> <a href="/tags/">标签</a></nav></header>
<main>{{ block "main" . }}{{ end }}</main><footer>版权所有，转载请注明出处</footer></body></html>"""
_HUGO_PAGE = """{{ define "main" }}<article><h1>{{ .Title }}</h1>
<time datetime="{{ .Date.Format "2006-01-02T15:04:05Z07:00" }}">{{ .Date.Format "2006年1月2日" }}</time>
<div class="words">{{ .Content }}</div>
<ul>{{ range .GetTerms "tags" }}<li><a href="{{ .RelPermalink }}">{{ .LinkTitle }}</a></li>{{ end }}</ul>
</article>{{ end }}"""
_HUGO_LIST = """{{ define "main" }}<h1>{{ .Title }}</h1>
{{ range (.Paginate (cond .IsHome site.RegularPages .Pages)).Pages }}
<article><h2><a href="{{ .RelPermalink }}">{{ .Title }}</a></h2><p>{{ .Summary | plainify | truncate 40 }}</p></article>
{{ end }}{{ partial "pagination.html" . }}{{ end }}"""


def _hugo(base_url):
    config = {"title": SITE_NAME, "baseURL": base_url, "hasCJKLanguage": True, "pagination": {"pagerSize": 2}}
    return {
        "hugo.json": json.dumps(config | {"markup": {"highlight": {"lineNos": True, "noClasses": False}}}),
        "layouts/baseof.html": _HUGO_BASE,
        "layouts/single.html": _HUGO_PAGE,
        "layouts/list.html": _HUGO_LIST,
        f"content/posts/{DRAFT.slug}.md": _page(DRAFT, draft=True),
        **{f"content/posts/{article.slug}.md": _page(article) for article in ARTICLES},
    }


def _vitepress(base_url):
    config = {
        "title": SITE_NAME,
        "lang": "zh-CN",
        "srcExclude": ["drafts/**"],
        "sitemap": {"hostname": base_url},
        "markdown": {"lineNumbers": True},
        "themeConfig": {
            "sidebar": [{"text": each.title, "link": f"/guide/{each.slug}"} for each in ARTICLES]
        },
    }
    return {
        ".vitepress/config.mjs": f"export default {json.dumps(config)}",
        "index.md": "# 欢迎\n\n这里记录建站时学到的东西。\n",
        f"drafts/{DRAFT.slug}.md": _page(DRAFT, with_heading=True),
        **{f"guide/{article.slug}.md": _page(article, with_heading=True) for article in ARTICLES},
    }


def _mkdocs(base_url):
    config = {
        "site_name": SITE_NAME,
        "site_url": base_url,
        "theme": {"name": "material", "language": "zh", "font": False},
        "draft_docs": "drafts/",
        "plugins": ["tags"],
        "markdown_extensions": [
            {"toc": {"permalink": True}},
            {"pymdownx.highlight": {"linenums": True}},
            "pymdownx.superfences",
        ],
    }
    return {
        "mkdocs.yml": json.dumps(config),
        "docs/index.md": "# 欢迎\n\n这里记录建站时学到的东西。\n",
        "docs/tags.md": "# 标签\n\n<!-- material/tags -->\n",
        f"docs/drafts/{DRAFT.slug}.md": _page(DRAFT, with_heading=True),
        **{f"docs/guide/{article.slug}.md": _page(article, with_heading=True) for article in ARTICLES},
    }


def _docusaurus(base_url):
    blog = {"routeBasePath": "/", "postsPerPage": 2, "onUntruncatedBlogPosts": "ignore"}
    config = {
        "title": SITE_NAME,
        "url": base_url.rstrip("/"),
        "baseUrl": "/",
        "trailingSlash": True,
        "i18n": {"defaultLocale": "zh-Hans", "locales": ["zh-Hans"]},
        "presets": [["classic", {"docs": False, "blog": blog}]],
        "themeConfig": {"navbar": {"title": SITE_NAME}},
    }
    return {
        "package.json": "{}",
        "docusaurus.config.js": f"module.exports = {json.dumps(config)}",
        f"blog/{DRAFT.slug}.md": _page(DRAFT, draft=True),
        **{f"blog/{article.slug}.md": _page(article) for article in ARTICLES},
    }


PROJECTS = {
    "hexo": Project(_hexo, "{day}/{slug}/"),
    "hugo": Project(_hugo, "posts/{slug}/"),
    "vitepress": Project(
        _vitepress, "guide/{slug}.html", shows_dates=False, shows_tags=False, has_written_home=True
    ),
    "mkdocs": Project(_mkdocs, "guide/{slug}/", shows_dates=False, has_written_home=True),
    "docusaurus": Project(_docusaurus, "{slug}/"),
}
