"""Installs or serves the FlaskBB in the current folder. It runs on FlaskBB's Python, and not on the tests'."""

import json
import sys
from datetime import datetime
from pathlib import Path
from unittest.mock import patch

from flask import request
from flaskbb import create_app
from flaskbb.extensions import db
from flaskbb.forum.models import Category, Forum, Post, Topic
from flaskbb.user.models import Group, User
from flaskbb.utils import populate
from flaskbb.utils.helpers import format_quote
from flaskbb.utils.settings import flaskbb_config


def refuse_outgoing(event, arguments):
    if event in {"socket.connect", "socket.sendto"}:
        raise OSError("This FlaskBB makes no requests.")


def log_request():
    print(f"Requested: {request.environ['REQUEST_URI']}", flush=True)


def install(forums):
    populate.create_latest_db()
    populate.create_default_groups()
    populate.create_default_settings()
    populate.run_plugin_migrations()
    flaskbb_config["PROJECT_TITLE"] = "测试论坛"
    flaskbb_config["PROJECT_SUBTITLE"] = "街坊邻居闲聊的地方"
    flaskbb_config["DEFAULT_LANGUAGE"] = "zh_CN"  # Dates become Chinese. The menus have no translation.
    category = Category(title="全部版块").save()
    for forum in forums:
        add_forum(category, forum)


def add_forum(category, written):
    """Add a forum from its `title`, `description` and `topics`. Guests cannot enter if it is `members_only`."""
    forum = Forum(title=written["title"], description=written["description"], category_id=category.id)
    forum.save()
    if written.get("members_only"):
        forum.groups = [group for group in db.session.scalars(db.select(Group)) if not group.guest]
        db.session.commit()
    for topic in written["topics"]:
        add_topic(forum, topic)


def add_topic(forum, written):
    """Add a topic from its `title` and `posts`. A post has `by`, `date` and `text`, and may be `hidden`.

    Hiding the first post hides the topic. A post that `quotes` gives the index of an earlier one.
    """
    topic = Topic(title=written["title"])
    posts = []
    for each in written["posts"]:
        author = member(each["by"])
        post = Post(content=each["text"])
        if "quotes" in each:
            quoted = posts[each["quotes"]]
            post.content = f"{format_quote(quoted.username, quoted.content)}\n{post.content}"
        with patch("flaskbb.forum.models.time_utcnow", return_value=datetime.fromisoformat(each["date"])):
            if posts:
                post.save(user=author, topic=topic)
            else:
                topic.save(user=author, forum=forum, post=post)
        posts.append(post)
    for post, each in zip(posts, written["posts"], strict=True):
        if each.get("hidden"):
            post.hide(post.user)


def member(name):
    """The user of that name, who is registered at first use."""
    user = db.session.scalar(db.select(User).filter_by(username=name))
    return user or populate.create_user(name, "made-up", f"{name}@example.com", "member")


def main(action, *address):
    sys.addaudithook(refuse_outgoing)
    app = create_app(str(Path("flaskbb.cfg").resolve()), instance_path=str(Path.cwd()))
    if action == "install":
        with app.test_request_context():
            install(json.loads(Path("forums.json").read_text(encoding="utf-8")))
    else:
        app.before_request_funcs.setdefault(None, []).insert(0, log_request)
        app.run(*address, load_dotenv=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
