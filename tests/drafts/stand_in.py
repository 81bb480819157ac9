"""One GitHub repository on loopback. Every request and reply is checked against GitHub's description."""

import base64
import hashlib
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, unquote, urlsplit

from tests.drafts.description import OPERATIONS, Description
from tests.support.thread_server import ThreadServer

TOKEN = "made-up-token-for-tests"
REPO = "owner/weekly"
NOT_FOUND = (404, {"message": "Not Found"})


@dataclass
class Fault:
    """Replaces the reply to one request, counted from 0. With no status, the connection is dropped."""

    request: int
    status: int | None = None
    message: str = "Server Error"
    headers: dict = field(default_factory=dict)
    takes_effect: bool = False


class _Page(list):
    """One page of a list."""

    has_next = False


def _error(message, **more):
    return {"message": message, "documentation_url": "https://example.com/docs", **more}


def refusal(message, **more):
    return 422, _error(message, **more)


class StandIn(ThreadServer):
    def __init__(self):
        super().__init__(_Handler)
        self.branches = {"main": {"README.md": "# 周刊\n"}}
        self.pulls, self.requests, self.violations = [], [], []
        self.fault, self.allows_drafts, self.archived = None, True, False
        self.max_page_size = 100
        self._commits, self._description, self._lock = {}, Description(), threading.Lock()

    def __exit__(self, *_):
        super().__exit__()
        assert self.violations == []

    def answer(self, method, target, authorization, body):
        with self._lock:
            try:
                return self._checked(method, urlsplit(target), authorization, body)
            except Exception as error:
                self.violations.append((method, target, repr(error)[:500]))
                return 500, {}, {}

    def _checked(self, method, target, authorization, body):
        repo, rest = re.fullmatch(r"/repos/([^/]+/[^/]+)(.*)", target.path).groups()
        matches = ((each, re.fullmatch(re.sub(r"\{\w+\}", "(.*)", each), rest)) for each in OPERATIONS)
        template, found = next(pair for pair in matches if pair[1])
        operation, query = self._description.operation(method, template), dict(parse_qsl(target.query))
        self._description.check_request(operation, query, body)
        fault = self.fault if self.fault and self.fault.request == len(self.requests) else None
        self.requests.append((method, template))
        headers = {}
        if authorization != f"Bearer {TOKEN}":
            status, reply = 401, {"message": "Bad credentials"}
        elif repo != REPO:
            status, reply = NOT_FOUND
        elif not fault or fault.takes_effect:
            action = getattr(self, "_" + re.sub(r"\W", "_", operation["operationId"]))
            status, reply = action(*map(unquote, found.groups()), **query, **body or {})
            if isinstance(reply, _Page) and reply.has_next:
                headers = {"Link": f'<{self.url}/next-page>; rel="next"'}
        if fault:
            status, reply = fault.status, _error(fault.message)
            headers = fault.headers
        if status:
            self._description.check_reply(operation, status, reply)
        return status, reply, headers

    def _repos_get(self):
        values = {"full_name": REPO, "default_branch": "main", "archived": self.archived}
        return 200, self._description.filled("full-repository", **values)

    def _git_get_ref(self, ref):
        if not self.branches:
            return 409, {"message": "Git Repository is empty."}
        if (files := self.branches.get(ref.removeprefix("heads/"))) is None:
            return NOT_FOUND
        sha = hashlib.sha1(json.dumps(files).encode()).hexdigest()
        self._commits[sha] = dict(files)
        return 200, self._description.filled("git-ref", ref=f"refs/{ref}", object={"sha": sha})

    def _git_create_ref(self, ref, sha):
        if (branch := ref.removeprefix("refs/heads/")) in self.branches:
            return refusal("Reference already exists")
        self.branches[branch] = dict(self._commits[sha])
        return 201, self._description.filled("git-ref", ref=ref, object={"sha": sha})

    def _repos_get_content(self, path, ref):
        files = self.branches.get(ref, {})
        if path in files:
            return 200, self._description.filled("content-file", name=path, path=path)
        listing = [_entry(name, text) for name, text in files.items() if name.rpartition("/")[0] == path]
        return (200, listing) if listing else NOT_FOUND

    def _repos_create_or_update_file_contents(self, path, message, content, branch="main", sha=None):
        if branch not in self.branches:
            return NOT_FOUND
        if path in self.branches[branch] and not sha:
            return refusal('Invalid request.\n\n"sha" wasn\'t supplied.')
        self.branches[branch][path] = base64.b64decode(content).decode()
        return 201, self._description.filled("file-commit", commit={"message": message})

    def _pulls_list(self, state="open", head="", per_page="30", page="1"):
        pulls = [pull for pull in reversed(self.pulls) if state in ("all", pull["state"])]
        pulls = [pull for pull in pulls if head in ("", f"owner:{pull['head']['ref']}")]
        size = min(int(per_page), self.max_page_size)
        end = size * int(page)
        reply = _Page(self._pull_reply("pull-request-simple", pull) for pull in pulls[end - size : end])
        reply.has_next = end < len(pulls)
        return 200, reply

    def _pull_reply(self, schema, pull):
        """A pull request as GitHub gives it. Its branch is in this repository unless it names another."""
        head = {"repo": {"full_name": REPO}} | pull["head"]
        return self._description.filled(schema, **pull | {"head": head})

    def _pulls_create(self, title, head, base, body=None, draft=False):
        problem = None
        if any(pull["head"]["ref"] == head and pull["state"] == "open" for pull in self.pulls):
            problem = f"A pull request already exists for owner:{head}."
        elif draft and not self.allows_drafts:
            problem = "Draft pull requests are not supported in this repository."
        elif self.branches[head] == self.branches[base]:
            problem = f"No commits between {base} and {head}"
        if problem:
            return refusal("Validation Failed", errors=[{"code": "custom", "message": problem}])
        link = f"https://example.com/{REPO}/pull/{len(self.pulls) + 1}"
        pull = {"html_url": link, "title": title, "body": body, "state": "open", "draft": draft}
        self.pulls.append(pull | {"head": {"ref": head}, "base": {"ref": base}})
        return 201, self._pull_reply("pull-request", self.pulls[-1])


def _entry(path, text):
    data = text.encode()
    sha = hashlib.sha1(f"blob {len(data)}\0".encode() + data).hexdigest()
    links = dict.fromkeys(["git_url", "html_url", "download_url"])
    links |= {"url": "", "_links": {"git": None, "html": None, "self": ""}}
    return {
        "type": "file",
        "name": path.rpartition("/")[2],
        "path": path,
        "size": len(data),
        "sha": sha,
    } | links


class _Handler(BaseHTTPRequestHandler):
    def _handle(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        answer = self.server.answer
        status, reply, headers = answer(self.command, self.path, self.headers["Authorization"], body)
        if status:
            data = json.dumps(reply).encode()
            self.send_response(status)
            for name, value in (
                headers | {"Content-Type": "application/json", "Content-Length": len(data)}
            ).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _handle

    def log_message(self, *_):
        pass
