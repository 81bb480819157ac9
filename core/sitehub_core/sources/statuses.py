"""The values of a `status` or `visibility` field that mean an item is public. Any other value withholds the item."""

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
"""The statuses under which an item is served."""
PRIVATE_STATUSES = frozenset(_PRIVATE.split())
"""The statuses that are known to be private, so that `doctor` does not suggest serving their items."""
STATUS_KEYS = ("status", "state", "visibility", "access", "publishstatus", "poststatus", "状态", "可见性")
"""The names of the fields that hold a status, in lower case and without `_` or `-`."""

_MAX_SHOWN_CHARS = 40
# Any character but a letter or a digit, except for the sign of a leading negative number.
_DECORATION = re.compile(r"(?!^-\d)[\W_]")


def normalise_status(value: str) -> str:
    """Return a status in lower case, without spaces, punctuation or emoji. A number such as `-1` keeps its sign."""
    return _DECORATION.sub("", value.strip().casefold())


def find_non_public_status(values: Iterable[str], public_statuses: Collection[str]) -> str:
    """Return the first status that is neither a usual public one nor in the site's `public_statuses`, or ""."""
    for value in values:
        written = value.strip()
        if written and not _is_public(normalise_status(written), public_statuses):
            return written[:_MAX_SHOWN_CHARS]
    return ""


def _is_public(status: str, public_statuses: Collection[str]) -> bool:
    if status in PUBLIC_STATUSES:
        return True
    return any(status == normalise_status(allowed) for allowed in public_statuses)


def public_statuses_advice(status: str, public_statuses: Collection[str]) -> str:
    """Return `doctor`'s advice for an unknown status: the `public_statuses` line that would serve its items."""
    listed = json.dumps([*public_statuses, status], ensure_ascii=False)
    return f"if every visitor sees those, set public_statuses = {listed}"
