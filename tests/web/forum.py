"""A made-up forum that links each thread in many ways, none of them known to the hub by name."""

import itertools
import re
from urllib.parse import parse_qsl, urlsplit

from tests.web.made_up import page, prose

_THREADS_PER_PAGE = 20
_POSTS_PER_PAGE = 3
_BOARDS = 4
ACTION_LINKS = (
    '<a href="/t/{id}/reply">回帖</a>',
    '<a href="/do.php?action=vote&t={id}">好</a>',
    '<a href="/post/{id}/delete/">×</a>',
    '<a href="/x.php?t={id}&_csrf=5f2a">顶</a>',
    '<a href="/y/{id}" rel="noopener nofollow">踩</a>',
    '<a href="/z/{id}" data-method="post">收起</a>',
    '<a href="/w?t={id}">删除</a>',
    '<a href="/account/logout/">再见</a>',
    '<a href="/vote_up.php?t={id}">+1</a>',
    '<a href="/delete_post/{id}">清</a>',
    '<a href="/do.php?t={id};action=logout">走</a>',
)
ACTION_PATH = re.compile(r"/(?:t/\d+/reply|do\.php|post/\d+/delete|x\.php|y/|z/|w\?|account|vote_up|delete_)")


class Forum:
    """`server.answer = Forum(200).answer`. Every tenth thread has three pages.

    With `session`, every link of a response carries that parameter, with a new value each time. With `numbered`, the
    threads' texts differ only in their numbers.
    """

    def __init__(self, thread_count, *, session="", numbered=False, permalinks_redirect=True):
        self.post_counts = {
            number: 7 if number % 10 == 0 else 1 + number % 3 for number in range(1, thread_count + 1)
        }
        self._session = session
        self._numbered = numbered
        self._permalinks_redirect = permalinks_redirect
        self._visits = itertools.count(0xA1B2C3D4E5)

    @property
    def page_count(self):
        return sum(-(-count // _POSTS_PER_PAGE) for count in self.post_counts.values())

    def title(self, thread):
        return f"第 {thread} 号问题" if self._numbered else prose(thread, 1)[:-1]

    def text(self, thread, floor):
        return (
            f"这是第 {thread} 号问题下面的第 {floor} 条发言。"
            if self._numbered
            else prose(f"{thread}/{floor}", 2)
        )

    def answer(self, address):
        url = urlsplit(address)
        query = dict(parse_qsl(url.query))
        html = None
        if url.path == "/":
            html = self._home()
        elif url.path == "/board.php":
            html = self._board(int(query["b"]), query)
        elif url.path == "/view.php" and int(query["t"]) in self.post_counts:
            html = self._thread(int(query["t"]), query)
        elif url.path.startswith("/user/"):
            html = page(url.path, f'<div class="thread"><div class="said">{prose(url.path, 9)}</div></div>')
        elif permalink := re.fullmatch(r"/p/(\d+)(\d)", url.path):
            number = int(permalink[2]) // _POSTS_PER_PAGE + 1
            if self._permalinks_redirect:
                return 302, {"Location": f"/view.php?t={permalink[1]}&page={number}"}, ""
            html = self._thread(int(permalink[1]), {"t": permalink[1], "page": number})
        return (200, {}, self._with_session(html)) if html else (404, {}, "")

    def _threads_of(self, board):
        return [thread for thread in reversed(self.post_counts) if thread % _BOARDS == board]

    def _home(self):
        rows = []
        for board in range(_BOARDS):
            newest = self._threads_of(board)[0]
            latest_post = f"/p/{newest}{self.post_counts[newest] - 1}"
            rows.append(
                f'<li><a href="/board.php?b={board}">{prose(-board, 1)}</a><a href="{latest_post}">最新</a>'
            )
        return page("论坛", f"<ul>{''.join(rows)}</ul>")

    def _board(self, board, query):
        threads = self._threads_of(board)
        if "by" in query:
            threads.sort(key=lambda thread: prose(f"{query['by']}{thread}", 1))
        number = int(query.get("page", 1))
        shown = threads[(number - 1) * _THREADS_PER_PAGE : number * _THREADS_PER_PAGE]
        html = "".join(f'<li><a href="/view.php?t={thread}">{self.title(thread)}</a>' for thread in shown)
        for name, value in itertools.product(("by", "days", "kind"), "1234"):
            html += self._link("/board.php", query | {name: value}, f"{name} {value}")
        html += self._link("/board.php", query | {"page": number + 1}, "下一页")  # Also after the last page.
        return page(prose(-board, 1), f"<ul>{html}</ul>")

    def _thread(self, thread, query):
        floors = list(range(self.post_counts[thread]))
        if "who" in query:
            floors = floors[int(query["who"]) :: 2]
        if "back" in query:
            floors.reverse()
        number = int(query.get("page", 1))
        html = f"<h1>{self.title(thread)}</h1>"
        for floor in floors[(number - 1) * _POSTS_PER_PAGE : number * _POSTS_PER_PAGE]:
            menu = "".join(ACTION_LINKS).format(id=thread) + f'<a href="/p/{thread}{floor}">#{floor + 1}</a>'
            menu += self._link("/view.php", {"t": thread, "who": floor % 2}, "只看此人")
            html += f"""<div class="floor"><div class="who"><a href="/user/u{floor % 2}">用户{floor % 2}</a></div>
<span class="when">2024-03-{floor + 1:02} 08:00</span><div class="said">{self.text(thread, floor)}</div>
<div class="tools">{menu}</div></div>"""
        html += self._link("/view.php", {"t": thread, "back": 1}, "倒序")
        if floors[number * _POSTS_PER_PAGE :]:
            html += self._link("/view.php", query | {"page": number + 1}, number + 1)
        return page(self.title(thread), f'<div class="thread">{html}</div>')

    def _link(self, path, query, label):
        parameters = "&".join(f"{name}={value}" for name, value in query.items() if name != self._session)
        return f'<a href="{path}?{parameters}">{label}</a>'

    def _with_session(self, html):
        if not self._session:
            return html
        parameter = f"{self._session}={next(self._visits):x}"
        return re.sub(
            r'href="([^"]*)"',
            lambda link: f'href="{link[1]}{"&" if "?" in link[1] else "?"}{parameter}"',
            html,
        )
