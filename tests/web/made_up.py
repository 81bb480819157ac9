"""A small blog in a theme that no generator has, and a server that shows a folder and remembers its visitors."""

import random
import time
import zlib
from http.server import BaseHTTPRequestHandler
from urllib.parse import quote, unquote, urlsplit

from tests.support.thread_server import ThreadServer

SUBJECTS = ("缓存策略", "消息队列", "数据备份", "日志收集", "容器编排", "负载均衡")
_CHARACTERS = "山水云风雨雪花草树木石土江河湖海日月星光春夏秋冬东西南北远近高低深浅明暗冷暖清静"
POSTS = [f"notes/{subject}/" for subject in SUBJECTS]


def page(title, main, head=""):
    return f"""<!doctype html><html><head><meta charset="utf-8"><title>{title} · 山间小站</title>{head}</head><body>
<div class="top"><h1><a href="/">山间小站</a></h1><a href="/tags/运维/">运维</a></div>
<div class="middle">{main}<div class="side-bar"><p>这里写着站长的自我介绍，每一页都是同样的一段话。</p></div></div>
</body></html>"""


def post(subject, text="", head="", day="2024-03-01"):
    text = text or f"关于{subject}，先要弄清楚它解决什么问题，再看它的代价。"
    return page(
        subject,
        f"""<div class="leaf"><h2 class="leaf-title">{subject}</h2><span class="leaf-date">{day}</span>
<div class="ink"><p>{text}</p><h2 id="how-{len(subject)}">怎样做{subject}</h2>
<pre><code class="language-sh">run {subject}\n  --twice</code></pre>
<p>{subject}的结论见<a href="../../">首页</a>。</p></div>
<a rel="tag" href="/tags/{subject}/">{subject}</a></div>""",
        head,
    )


def listing(title, paths, head=""):
    links = "".join(f'<h2><a href="/{path}">{path}</a></h2><p>这是 {path} 的摘要。</p>' for path in paths)
    return page(title, f'<div class="shelf">{links}</div>', head)


def links(*addresses):
    """A list page whose links are written exactly as given."""
    return page("目录", "".join(f'<p><a href="{address}">{address}</a></p>' for address in addresses))


def prose(seed, sentences=3):
    """Chinese sentences that share nothing with those of another seed."""
    choose = random.Random(seed).choices
    return "".join("".join(choose(_CHARACTERS, k=14)) + "。" for _ in range(sentences))


def sitemap(paths, host="http://localhost:1313/", changed="2024-01-01"):
    urls = "".join(f"<url><loc>{host}{quote(path)}</loc><lastmod>{changed}</lastmod></url>" for path in paths)
    return f'<?xml version="1.0"?><urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{urls}</urlset>'


def write(root, path, content):
    file = root / (f"{path}index.html" if path.endswith("/") else path)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content if isinstance(content, bytes) else content.encode())


def build(root):
    for subject, path in zip(SUBJECTS, POSTS, strict=True):
        write(root, path, post(subject))
    write(root, "index.html", listing("首页", POSTS))
    write(root, "tags/运维/", listing("运维", POSTS[:1]))
    return root


class Server(ThreadServer):
    """`answer` may give a status, headers and a body for a path, in place of its file."""

    def __init__(self, root):
        super().__init__(_Handler)
        self.root = root
        self.url += "/"
        self.answer = lambda path: None
        self.last_modified = ""
        """If set, every file has this date and no ETag."""
        self.headers = {}
        """Headers to add to every response."""
        self.raw_pages = {}
        """Pages by their address exactly as it must be requested."""
        self.asked, self.times, self.statuses = [], [], []


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(unquote(self.path))
        self.server.times.append(time.monotonic())
        if self.path in self.server.raw_pages:
            status, headers, body = 200, {}, self.server.raw_pages[self.path]
        else:
            status, headers, body = self.server.answer(unquote(self.path)) or self._file()
        self.server.statuses.append(status)
        body = body if isinstance(body, bytes) else body.encode()
        headers = self.server.headers | headers
        self.send_response(status)
        for name, value in {"Content-Type": "text/html", "Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def _file(self):
        path = urlsplit(self.path).path
        file = self.server.root / unquote(path).lstrip("/")
        if file.is_dir() and not path.endswith("/"):
            return 301, {"Location": f"{path}/"}, ""
        file = file / "index.html" if file.is_dir() else file
        if not file.is_file():
            return 404, {}, "no"
        if changed := self.server.last_modified:
            is_known = self.headers.get("If-Modified-Since") == changed
            return (304, {}, "") if is_known else (200, {"Last-Modified": changed}, file.read_bytes())
        etag = f'"{zlib.crc32(file.read_bytes())}"'
        if self.headers.get("If-None-Match") == etag:
            return 304, {}, ""
        return 200, {"ETag": etag}, file.read_bytes()

    def log_message(self, *_):
        pass
