"""Typecho's XML-RPC interface on loopback, with the replies and the quirks that were seen on Typecho 1.3."""

import html
import xmlrpc.client
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler

from tests.support.thread_server import ThreadServer

PASSWORD = "made-up & <pass>"
MARKDOWN_MARK = "<!--markdown-->"
_ROLES = ("administrator", "editor", "contributor", "subscriber")
_TITLE_COLUMN_CHARS = 150


@dataclass
class Post:
    """A row of `typecho_contents`, with its tags."""

    cid: int
    title: str
    text: str
    type: str = "post_draft"
    author: str = "contributor"
    tags: tuple[str, ...] = ()


class TypechoStandIn(ThreadServer):
    """`with TypechoStandIn() as blog:`. Each role has one account, which is named after it."""

    def __init__(self):
        super().__init__(_Handler)
        self.posts = []
        self.tags = []
        self.methods = []
        """The name of each method that has been called."""
        self.allows_xmlrpc = True
        self.xmlrpc_markdown = False
        self.stray_output = ""
        """What a plugin prints before every reply."""
        self.loses_reply_to = None
        """A method that takes effect, and whose connection is then dropped."""

    def answer(self, path, body):
        """Return the status and the text of the reply to a request, or None if the reply is lost."""
        if path != "/index.php/action/xmlrpc" or not self.allows_xmlrpc:
            return 404, "<!DOCTYPE HTML><title>页面没找到</title>"
        (_, user, password, *arguments), method = xmlrpc.client.loads(body)
        self.methods.append(method)
        try:
            result = (self._call(method, user, password, arguments),)
        except xmlrpc.client.Fault as fault:
            result = fault
        except OverflowError:
            return 500, "<!DOCTYPE html><title>500</title>"
        if method == self.loses_reply_to:
            return None
        return 200, self.stray_output + xmlrpc.client.dumps(result, methodresponse=True)

    def _call(self, method, user, password, arguments):
        if user not in _ROLES or password != PASSWORD:
            raise xmlrpc.client.Fault(403, "无法登录, 密码错误")
        if user == "subscriber":
            raise xmlrpc.client.Fault(403, "权限不足")
        match method:
            case "wp.getProfile":
                return {"user_id": _ROLES.index(user) + 1, "username": user, "roles": user}
            case "wp.getTags":
                return [{"tag_id": number, "name": name} for number, name in enumerate(self.tags, 1)]
            case "metaWeblog.getRecentPosts":
                [limit] = arguments
                return [_listed(post) for post in reversed(self.posts) if post.author == user][:limit]
            case "metaWeblog.newPost":
                return self._add_post(user, *arguments)
        raise xmlrpc.client.Fault(-32601, f"server error. requested method {method} does not exist.")

    def _add_post(self, user, content, publish):
        title = html.escape(content["title"]).replace("&#x27;", "&#039;")
        if len(title) > _TITLE_COLUMN_CHARS:
            raise OverflowError
        text = content["description"].strip()
        if self.xmlrpc_markdown:
            text = MARKDOWN_MARK + text
        if "post_status" in content:
            publish = content["post_status"] != "draft"
        tags = tuple(dict.fromkeys(filter(None, content.get("mt_keywords", "").split(","))))
        self.tags += [tag for tag in tags if tag not in self.tags]
        post = Post(len(self.posts) + 1, title, text, "post" if publish else "post_draft", user, tags)
        self.posts.append(post)
        return post.cid


def _listed(post):
    description, _, more = post.text.removeprefix(MARKDOWN_MARK).partition("<!--more-->")
    return {"postid": post.cid, "title": post.title, "description": description, "mt_text_more": more}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        reply = self.server.answer(self.path, body)
        if reply is None:
            return
        status, text = reply
        self.send_response(status)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass
