"""Splits the name of a table or column into English words, whether it is in snake case, camel case or Chinese."""

import re
from collections.abc import Collection

# Chinese words that are common in names, each with its English. A word with no English is dropped.
_GLOSSARY = """
是否:is 的: 表: 编号:id 主键:id 序号:order 排序:order 顺序:order 标题:title 副标题:subtitle 名称:name 名字:name 名:name
内容:content 正文:content 摘要:summary 简介:summary 描述:description 说明:description 备注:remark 别名:slug
标签:tag 关键词:keywords 关键字:keywords 分类:category 类别:category 栏目:category 专栏:series 版块:board 板块:board
相册:album 文章:article 博客:blog 博文:article 新闻:news 问题:question 主题:topic 帖子:post 回答:answer 答案:answer
回复:reply 评论:comment 图片:image 照片:photo 封面:cover 缩略图:thumbnail 图:image 图标:icon 文件:file 路径:path
链接:url 地址:url 网址:url 作者:author 用户:user 人:by 者:by 来源:source 原创:original 转载:repost 语言:language
时间:time 日期:date 创建:created 添加:created 上传:uploaded 更新:updated 修改:updated 编辑:edited 最后:last
阅读:read 浏览:view 查看:view 点击:click 点赞:like 收藏:favorite 分享:share 下载:download 访问量:view_count 字:word
次数:count 数量:count 数:count 量:count 置顶:top 推荐:recommend 热门:hot 精华:featured 采纳:accepted 得分:score
宽度:width 高度:height 大小:size 颜色:color 格式:format 父级:parent 上级:parent 父:parent 所属: 关联:relation
允许:allow 开启:enable 启用:enabled 禁用:disabled 禁止:disable 关闭:closed 锁定:locked 显示:show 可见:visible
发布:publish 发表:publish 公开:public 上线:online 下线:offline 下架:offline 草稿:draft 隐藏:hidden 删除:deleted 已:is
私密:private 私有:private 保密:secret 内部:internal 加密:encrypted 密码:password 口令:password 提取码:password
状态:status 类型:type 标记:flag 标志:flag 权限:permission 访问:access 级别:level 等级:level 角色:role 组:group
会员:member 登录:login 仅:only 付费:paid 收费:paid 价格:price 积分:points 审核:audit 定时:scheduled 过期:expires
"""
_ENGLISH = dict(entry.split(":") for entry in _GLOSSARY.split())
_CHINESE_WORD = re.compile("|".join(sorted(_ENGLISH, key=len, reverse=True)))
_CAMEL_CASE_BOUNDARY = re.compile(
    r"""
      (?<=[a-z0-9]) (?=[A-Z])        # is|Draft
    | (?<=[A-Z]) (?=[A-Z][a-z]{2})   # HTML|Body, but not URLs
    """,
    re.VERBOSE,
)
_LETTERS_AND_DIGITS = re.compile(r"[^\W_]+")
_SINGULARS_ENDING_IN_S = ("news", "series", "status", "alias")


def words(name: str) -> list[str]:
    """Split a SQL name into lower-case English words. `isDraft`, `is_draft` and `是否草稿` all give `is`, `draft`."""
    english = _CHINESE_WORD.sub(lambda match: f"_{_ENGLISH[match[0]]}_", name)
    snake_case = _CAMEL_CASE_BOUNDARY.sub("_", english).lower()
    return _LETTERS_AND_DIGITS.findall(snake_case)


def singular(word: str) -> str:
    """Return the singular of a regular English noun: `category` for `categories`."""
    if word in _SINGULARS_ENDING_IN_S or word.endswith("ss"):
        return word
    if word.endswith(("statuses", "sses")):
        return word.removesuffix("es")
    if word.endswith("ies"):
        return word.removesuffix("ies") + "y"
    return word.removesuffix("s")


def split_joined(word: str, vocabulary: Collection[str]) -> list[str]:
    """Split a run-together word, such as `viewcount`, into as few words of a vocabulary as possible.

    A word that cannot be split that way is returned whole.
    """
    # The best split of each prefix of the word that has one, by the prefix's length.
    best_splits: dict[int, list[str]] = {0: []}
    for end in range(1, len(word) + 1):
        splits = []
        for start, earlier_words in best_splits.items():
            if word[start:end] in vocabulary:
                splits.append([*earlier_words, word[start:end]])
        if splits:
            best_splits[end] = min(splits, key=len)
    return best_splits.get(len(word), [word])
