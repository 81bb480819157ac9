"""Which addresses are a site's own: those on its hosts or, on a host that many people share, under its own path."""

import re
from collections import Counter
from collections.abc import Iterable

# How many folders of a path name one owner's space on a shared host. With 0, no path does.
_OWNER_DEPTHS = {
    **dict.fromkeys(
        ("github.com", "gitee.com", "gitlab.com", "codeberg.org", "raw.githubusercontent.com"), 2
    ),
    **dict.fromkeys(("blog.csdn.net", "cnblogs.com", "dev.to", "medium.com", "yuque.com"), 1),
    **dict.fromkeys(("bilibili.com", "jianshu.com", "juejin.cn", "mp.weixin.qq.com", "segmentfault.com"), 0),
    **dict.fromkeys(("youtube.com", "zhihu.com", "zhuanlan.zhihu.com", "pan.baidu.com", "pan.quark.cn"), 0),
}
_MIN_SHARE_OF_A_CATALOGUE = 0.2
_MAX_PREFIXES = 100


def own_prefix(key: str) -> str:
    """Return the start of an `address_key` that names its owner, such as `example.com` or `github.com/me/blog`.

    Return "" if nothing in the key does.
    """
    host, *folders = re.split("[?\t]", key)[0].split("/")
    depth = _OWNER_DEPTHS.get(host)
    if depth is None:
        return host
    if depth == 0:
        return ""
    return "/".join([host, *folders[:depth]])


def own_prefixes(item_keys: Iterable[str], *, is_catalogue: bool) -> list[str]:
    """Return the prefixes of a site's own addresses, given the `address_key` of each item.

    A catalogue, such as a list of downloads, also has items on other people's hosts. There a host must have many.
    """
    counts = Counter(map(own_prefix, item_keys))
    min_count = 1.0
    if is_catalogue:
        min_count = max(_MIN_SHARE_OF_A_CATALOGUE * counts.total(), min(2, counts.total()))
    return [prefix for prefix, count in counts.most_common(_MAX_PREFIXES) if prefix and count >= min_count]


def is_under(key: str, prefix: str) -> bool:
    """Return whether an `address_key` is one of those that a prefix from `own_prefix` stands for."""
    return bool(prefix) and (key == prefix or key.startswith((f"{prefix}/", f"{prefix}?")))
