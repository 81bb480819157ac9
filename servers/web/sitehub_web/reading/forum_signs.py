"""Telling a forum's threads from a blog's posts with their comments. Both are a dated text, followed by others."""

import re
from collections.abc import Callable, Sequence

from selectolax.lexbor import LexborNode

from sitehub_web.dom import HEADINGS, attribute, holder_ids, names_of, self_and_ancestors, text_of
from sitehub_web.reading.comments import is_comment_heading, is_named_as_comments
from sitehub_web.reading.metadata import day_of
from sitehub_web.reading.posts import Post

_FORUM_MICRODATA = (
    "[itemtype$='/QAPage'], [itemtype$='/Question'], [itemtype$='/Answer'],"
    " [itemtype$='/DiscussionForumPosting']"
)
_BLOG_MICRODATA = "[itemtype$='/BlogPosting'], [itemtype$='Article']"
_ANSWER_WORD = re.compile(r"answer|回答|答案", re.I)
_QUESTION_WORD = re.compile(r"question|topic|thread|(?<![a-z])(?:ask|op|louzhu)(?![a-z])", re.I)
_REPLY_WORD = re.compile(r"repl(?:y|ies)|floor|topic|thread|forum|bbs|回复|回帖|回覆", re.I)
_MAX_HEADING_CHARS = 20
_MAX_REPRINTED_SHARE = 0.3

Thread = Sequence[Post]


def is_forum(threads: Sequence[Thread], *, has_same_markup: bool) -> bool:
    """Return whether the posts of the sampled pages are threads.

    `has_same_markup` says whether one selector finds the bodies of both the opening posts and the replies.
    """
    answered = [thread for thread in threads if len(thread) > 1]
    if not _most(answered, _starts_with_oldest) or _reprint_other_pages(threads):
        return False
    if _most(answered, lambda thread: _declares(thread, _FORUM_MICRODATA)):
        return True
    has_many_starters = _has_many_starters(threads)
    has_comments = _most(answered, _has_comments)
    if has_same_markup:
        if has_comments:
            return has_many_starters or _most(answered, _opening_is_like_reply)
        has_dialogue = any(len({post.author_name for post in thread} - {""}) > 1 for thread in answered)
        return has_dialogue or _most(answered, _has_forum_names)

    if _most(answered, lambda thread: _has_replies_named(thread, _ANSWER_WORD)):
        return True
    opens_with_question = _most(answered, _opens_with_question)
    if has_many_starters and opens_with_question:
        return True
    if has_comments or _most(answered, lambda thread: _declares(thread, _BLOG_MICRODATA)):
        return False
    return has_many_starters or opens_with_question or _most(answered, _has_forum_names)


def is_comment_on(reply: Post, opening: Post) -> bool:
    """Return whether a heading or a name marks a reply as a comment on the text before it."""
    return _has_comments([opening, reply]) and not any(
        map(is_named_as_comments, _own_elements(opening, reply))
    )


def _has_many_starters(threads: Sequence[Thread]) -> bool:
    """Return whether several users open threads and several reply. On a blog, one person writes the opening posts."""
    repliers = [post.author for thread in threads for post in thread[1:] if post.author]
    names = {author.name for author in repliers}
    signings = {_class_around(author.node) for author in repliers if author.is_marked}
    starters = []
    for thread in threads:
        author = thread[0].author
        if author and (author.name in names or (author.is_marked and _class_around(author.node) in signings)):
            starters.append(author.name)
    return len(set(starters)) > 1 and len(names) > 1 and len(starters) >= len(threads) / 3


def _starts_with_oldest(thread: Thread) -> bool:
    """Return whether the opening post is no later than most replies. A list of posts starts with the newest."""
    first_day = day_of(thread[0].posted_at)
    days = [day_of(post.posted_at) for post in thread[1:] if post.posted_at]
    return 2 * sum(day >= first_day for day in days) >= len(days)


def _opens_with_question(thread: Thread) -> bool:
    return any(_QUESTION_WORD.search(names_of(element)) for element in _own_elements(thread[0], thread[1]))


def _reprint_other_pages(threads: Sequence[Thread]) -> bool:
    """Return whether many of the supposed replies open other pages, as the posts on a blog's home page do."""
    openings = {text_of(thread[0].body) for thread in threads}
    replies = {text_of(post.body) for thread in threads for post in thread[1:]}
    return len(openings & replies) > _MAX_REPRINTED_SHARE * len(replies)


def _most(threads: Sequence[Thread], test: Callable[[Thread], bool]) -> bool:
    return sum(map(test, threads)) > len(threads) / 2


def _declares(thread: Thread, microdata: str) -> bool:
    return thread[0].body.parser.css_first(microdata) is not None


def _own_elements(post: Post, other: Post) -> list[LexborNode]:
    """Return a post's body and those of its ancestors that do not hold the other post, from the inside out."""
    shared_ids = holder_ids([other.body])
    return [element for element in self_and_ancestors(post.body) if element.mem_id not in shared_ids]


def _headings_over_replies(thread: Thread) -> list[LexborNode]:
    """Return the headings that stand between the opening post and the first reply."""
    opening_ids = holder_ids([thread[0].body])
    headings = []
    for element in _own_elements(thread[1], thread[0]):
        sibling = element.prev
        while sibling and sibling.mem_id not in opening_ids:
            if sibling.is_element_node:
                headings += sibling.css(f"{HEADINGS}, [class*=title], [class*=head]")
            sibling = sibling.prev
    return headings


def _has_comments(thread: Thread) -> bool:
    if any(map(is_named_as_comments, _own_elements(thread[1], thread[0]))):
        return True
    return any(map(is_comment_heading, _headings_over_replies(thread)))


def _has_replies_named(thread: Thread, word: re.Pattern[str]) -> bool:
    names = [names_of(element) for element in _own_elements(thread[1], thread[0])]
    headings = [text_of(heading) for heading in _headings_over_replies(thread)]
    names += [heading for heading in headings if len(heading) <= _MAX_HEADING_CHARS]
    return any(map(word.search, names))


def _has_forum_names(thread: Thread) -> bool:
    return _has_replies_named(thread, _REPLY_WORD) or _has_replies_named(thread, _ANSWER_WORD)


def _opening_is_like_reply(thread: Thread) -> bool:
    """Return whether the opening post is signed as the first reply is, or is itself named as a comment."""
    opening, reply = thread[:2]
    if any(map(is_comment_heading, _headings_over_replies(thread))):
        return False
    if opening.author and reply.author:
        return _class_around(opening.author.node) == _class_around(reply.author.node)
    return any(map(is_named_as_comments, _own_elements(opening, reply)))


def _class_around(text: LexborNode) -> tuple[str | None, str]:
    element = text.parent
    return (element.tag if element else None, attribute(element, "class"))
