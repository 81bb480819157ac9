"""A small made-up forum in a real OpenSearch."""

SECRET = "内部口径"
TEXT = {"type": "text", "analyzer": "cjk"}
MAPPING = {
    "subject": TEXT,
    "body": TEXT,
    "link": {"type": "keyword"},
    "edited": {"type": "date"},
    "created": {"type": "date"},
    "labels": {"type": "keyword"},
    "visibility": {"type": "keyword"},
}
FIELDS = {
    "title": "subject",
    "content": "body",
    "url": "link",
    "updated_at": "edited",
    "published_at": "created",
    "tags": "labels",
}


def thread(subject, body="", **more):
    return {"subject": subject, "body": body, "visibility": "public", **more}


THREADS = {
    "1": thread(
        "缓存策略怎么选",
        "## 过期\n\n缓存策略先看过期时间。\n\n## 淘汰\n\n再看淘汰顺序，见[连接池](/t/2)。",
        link="https://forum.example.com/t/1.html",
        edited="2024-06-01T20:00:00Z",
        created="2020-01-05T00:00:00Z",
        labels=["Redis", "性能"],
        moderator_note=SECRET,
    ),
    "2": thread(
        "连接池开多大",
        "<p>连接池的<b>大小</b>与缓存无关。[hide]回复可见[/hide]</p><p>Two studies of pooling.</p>",
        link="https://forum.example.com/t/%E8%BF%9E%E6%8E%A5%E6%B1%A0/",
        edited="2023-03-01T00:00:00Z",
        labels=["性能"],
    ),
    "3": thread(
        "資料庫備份",
        "備份之前先讀 http://www.forum.example.com/t/1?utm_source=a 和 https://other.example/a/b 。",
        link="https://forum.example.com/view.php?tid=3&mod=thread",
        created="2022-07-01T00:00:00Z",
    ),
    "4": thread("没有日期的帖子", "见 https://forum.example.com/t/10 ，写法是 subject:* OR visibility:staff"),
    "9": thread(
        f"缓存策略 {SECRET}",
        f"{SECRET} https://forum.example.com/t/1",
        link="https://forum.example.com/t/9",
        edited="2025-01-01T00:00:00Z",
        labels=[SECRET, "Redis"],
        visibility="staff",
    ),
}


def filled(server, documents=THREADS, mapping=MAPPING, **settings):
    index = server.create_index(mapping, **settings)
    index.put(documents)
    return index


def table(index, **settings):
    return {
        "kind": "opensearch",
        "hosts": [index.server.url],
        "indices": index.name,
        "fields": FIELDS,
        "filter": {"term": {"visibility": "public"}},
        **settings,
    }


def ids(reply):
    return [result["id"] for result in reply["results"]]
