"""Lists of stop words and other words that say little about a search's topic. All are normalised as by `fold`."""

from itertools import product

PARTICLES = frozenset("的了吗呢吧啊呀么嘛哦之")
"""Chinese grammatical particles, which are dropped from a keyword that has other words."""

FILLERS = PARTICLES | frozenset(
    """
    是 在 和 与 及 或 把 被 对 给 从 向 于 为 以 用 做 有 这 那 个 些 我 你 他 她 它 请 要 能 会 可 都
    也 就 还 又 很 中 里 上 下 时 等 啥 咋 哪 谁 几 该 让 到 去 来 说 讲 找 想 跟 而 并 其 所 地 得 着
    过 最 更 才 由 叫 不 一 多 后 什么 什么样 怎么 怎样 怎么样 怎么办 如何 为何 为什么 为啥 哪些 哪个
    哪里 哪儿 一张 几张 一款 几款 一份 一条 找个 找些 找到 搜索一下 看过 写过 提到 哪种 哪位 哪家 哪一
    哪年 哪几 多少 多久 多大 多长 几个 几种 何时 何处 是否 能否 是不是 有没有 有何 可以 可不可以 能不能
    能够 应该 需要 请问 一下 一些 一个 一种 一篇 几篇 这个 那个 这些 那些 这种 这样 我们 你们 他们 它们
    我的 自己 以及 还是 或者 并且 而且 但是 如果 因为 所以 关于 有关 相关 对于 通过 进行 之间 之后 之前
    时候 分别 到底 究竟 主要 一般 通常 具体 其中 其他 知道 了解 说说 讲讲 谈谈 聊聊 简述 简要 介绍 告诉
    帮我 帮忙 想要 找找 看看 做什么 干什么 意思 东西 没有 是什么 有什么 有哪些 此 此次 本 各 每 将 曾 已
    已经 曾经 目前 现在 一共 总共 共有 大约 大概 由于 还有 除了 属于 有着 具有 用来 用于 作为 成为 当做
    为主 方面 几天 几年 几次 几位 几类 何种 何地 何人 总是 老是 一直 突然 真的 比如 例如 以下 下面
    第 帮 掉 咱 弄 搞 以后 以前 然后 后来 当时 那时 今天 刚才 刚刚 特别 非常 十分 有点 有些 稍微 太 挺
    好像 似乎 也许 或许 可能 应当 必须 一定 肯定 其实 确实 反正 居然 竟然 经常 偶尔 有时 有时候 仍然 依然
    虽然 不过 可是 而是 只是 只有 只要 就是 也是 不是 那么 这么 那样 记得 好几 几十 几十万 几百 几千 几万
    那篇 这篇 那期 那张 那款 来着 是啥 有啥 有没 谢谢 麻烦 求助 请教 大家 有人 有没有人 各位 一点 好几个
    问过 说过 讲过 聊过 提过 见过 用过 推荐过 介绍过 分享过 讨论过 发过 记录过 一遍 那种 那些 一架 一台
    """.split()  # noqa: SIM905
)
"""Chinese stop words, which only frame a question, such as 怎么 (how). A result need not contain them."""

FILLERS_THAT_START_WORDS = frozenset("中后上下多")
"""Stop words that can also be the first character of a word that the segmenter's dictionary lacks: 中台, 后端."""

FILLERS_THAT_END_WORDS = frozenset("等")
"""Stop words that can also be the last character of a word that the segmenter's dictionary lacks: 幂等."""

PREFIXES = frozenset("微云单双高低超半非无伪反子父主元热冷软硬零跨懒脏死")
"""Single characters that form a compound with the next word, such as 微 (micro) in 微服务 (microservice)."""

QUESTION_PREFIXES = ("哪", "什么", "怎", "多少")
"""The prefixes of Chinese question words. Any word that starts with one is a stop word."""

ENGLISH_FILLERS = frozenset(
    """
    a about an and are at be been can could did do does for has have how i in is it me my of on or s should
    that the there to very was we were what when where which why with would you
    """.split()  # noqa: SIM905
)
"""English stop words. They apply only to a keyword with no Chinese.

In a Chinese keyword, an English word such as `for` or `with` is probably the programming term being asked about.
"""

_VERBS_WITH_RESULTS = frozenset(map("".join, product("打做改换变转写拿得看听收遇碰用加放", "成到掉")))
"""Spoken verb forms such as 改成 (change into). They are rare in writing, so they would otherwise weigh too much."""

GENERIC_WORDS = _VERBS_WITH_RESULTS | frozenset(
    """
    使用 实现 方法 方式 办法 做法 步骤 教程 指南 入门 技巧 经验 心得 实践 最佳 原理 作用 用途 用法 区别
    差别 不同 对比 比较 关系 特点 优点 缺点 优缺点 好处 原因 问题 解决 处理 方案 注意 事项 注意事项 推荐
    常见 常用 好用 理解 解释 场景 情况 例子 示例 文章 资料 内容 文档 图片 照片 壁纸 素材 下载 资源 工具
    软件 最新 最近 选择 选购 挑选 攻略 大全 流程 过程 条件 写 地方 时间 特征 影响 意义 目的 含义 概念
    定义 措施 手段 思路 功能 部分 类型 种类 名字 名称 发生 出现 导致 采取 年 支持 提供 包括 带来 避免
    应用 项目 开源 免费 简单 快速 详细 详解 总结 分析 讲解 描述 讲述 适合 进展 坑 基础 基本 知识 说明
    高清 超清 好看 漂亮 精美 不错 合适 靠谱 小心 版 条 款 张 篇 份
    博客 博文 手册 问答 帖子 回答 库 安装包 周刊 周报 期 一期 原文 配图 风景
    看法 观点 想法 评价 感想 笔记 链接
    """.split()  # noqa: SIM905
)
"""Words such as 教程 (tutorial) that narrow a topic but are not a topic. They add to a score, but are not required."""

NEVER_START_A_WORD = frozenset("条款张篇份查搜找")
"""Characters that are never joined with the next character into a guessed word: 张 in 有张图, 查 in 查猫."""

NEVER_END_A_WORD = frozenset("图坑版")
"""Characters that are never joined with the previous character into a guessed word: 图 in 猫图."""
