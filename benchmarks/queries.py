"""Everyday queries for timing, in a fixed order, none of them twice."""

import random
from collections.abc import Iterator

_SUBJECTS = """
Redis MySQL Docker Kubernetes Nginx Git Python Java Vue React webpack Django FastAPI Kafka Linux SSH TypeScript
Node.js C++ Ubuntu 连接池 线程池 缓存 索引 事务 分布式锁 消息队列 垃圾回收 虚拟环境 正则表达式 闭包 跨域 防火墙
容器 负载均衡 单元测试 日志 爬虫 编辑器 终端 极光 雪山 灯塔 瀑布
""".split()  # noqa: SIM905
_ASPECTS = "部署 配置 性能优化 原理 入门 监控 安全 调试 备份 面试题 安装 报错".split()  # noqa: SIM905
_FORMS = ("{} {}", "{}{}", "{}怎么{}", "如何做{}的{}")
_SHARE_OF_SINGLE_WORDS = 0.2

TYPOS = (
    "kuberentes 部署",
    "pyhton 虚拟环境",
    "elasticsaerch",
    "数据裤索引",
    "线成池 配置",
    "负载均横",
    "shujuku",
    "fanghuoqiang",
)
"""Keywords with a misspelt name, a wrong homophone, or pinyin that was never converted."""


def fresh_queries() -> Iterator[str]:
    """Two words, with or without a space, or a question; one in five is a single word, while those last."""
    chance = random.Random(2024)
    singles = chance.sample(_SUBJECTS, len(_SUBJECTS))
    pairs = [(subject, aspect) for subject in _SUBJECTS for aspect in _ASPECTS]
    for turn in range(len(_FORMS)):
        for index in chance.sample(range(len(pairs)), len(pairs)):
            if singles and chance.random() < _SHARE_OF_SINGLE_WORDS:
                yield singles.pop()
            yield _FORMS[(index + turn) % len(_FORMS)].format(*pairs[index])
