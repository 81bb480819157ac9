"""Which values of a `status` or a `visibility` mean that an item is public. Any other value withholds it."""

import json
import re
from collections.abc import Collection, Iterable

_PUBLIC = """
    public published publish live online active visible show shown listed open enabled available normal ok on
    approved released release everyone all anyone free true yes 1
    new updated latest current stable lts beta alpha rc preview experimental nonstandard featured hot recommended
    maintained maintenance supported deprecated legacy obsolete outdated eol unmaintained archived
    done complete completed finished final accepted proposed rejected superseded implemented resolved
    seedling budding evergreen
    公开 发布 已发布 已发表 上架 已上架 上线 已上线 在线 正常 可用 有效 启用 显示 可见 所有人 免费 是
    最新 稳定 稳定版 正式 正式版 测试版 推荐 完成 已完成 完结 已完结 连载中 已归档 已废弃 已弃用 已过时
    公開 發布 發佈 已發布 已發佈
"""
_PRIVATE = (
    "draft hidden private pending deleted unpublished unlisted scheduled future trash 草稿 下架 私密 隐藏"
)
PUBLIC_STATUSES = frozenset(_PUBLIC.split())
PRIVATE_STATUSES = frozenset(_PRIVATE.split())
STATUS_KEYS = ("status", "state", "visibility", "access", "publishstatus", "poststatus", "状态", "可见性")
"""In lower case, without `_` and `-`."""
_MAX_SHOWN_CHARS = 40


def plain_status(value: str) -> str:
    """A value in lower case, without the spaces, marks and emoji around and in it. `-1` keeps its sign."""
    return re.sub(r"(?!^-\d)[\W_]", "", value.strip().casefold())


def withholding_status(values: Iterable[str], public_statuses: Collection[str]) -> str:
    """The first value that neither the hub nor the site's `public_statuses` knows to be public."""
    for value in values:
        status = plain_status(value)
        if status in PUBLIC_STATUSES or status in map(plain_status, public_statuses):
            continue
        if value.strip():
            return value.strip()[:_MAX_SHOWN_CHARS]
    return ""


def way_to_let_in(status: str, public_statuses: Collection[str]) -> str:
    """The advice that `doctor` adds for a value that the hub does not know."""
    listed = json.dumps([*public_statuses, status], ensure_ascii=False)
    return f"if every visitor sees those, set public_statuses = {listed}"
