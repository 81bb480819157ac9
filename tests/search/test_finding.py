import pytest

from tests.support.blogs import FILLER, post

pytestmark = pytest.mark.anyio

OTHERS = [post("散步", FILLER), post("Gardening", "Tomatoes want sun.")]


@pytest.mark.parametrize(
    ("text", "keyword"),
    [
        ("分布式数据库选型", "数据"),
        ("用Redis做缓存加锁", "Redis"),
        ("用Redis做缓存加锁", "缓存"),
        ("用Redis做缓存加锁", "锁"),
        ("用Redis做缓存加锁", "加锁 缓存"),
        ("用 Redis 做缓存", "用Redis做缓存"),
        ("部署FastAPI的记录", "FastAPI 部署"),
        ("部署FastAPI的记录", "FastAPI\u3000部署"),
        ("全文检索入门", "检索"),
        ("Java 与 AI 的锁", "Java"),
        ("Java 与 AI 的锁", "AI"),
        ("緩存設計", "缓存"),
        ("缓存设计", "緩存"),
        ("頭髮與發展", "头发 发展"),
        ("ＲＥＤＩＳ　７", "redis"),
        ("redis", "ＲｅＤｉｓ"),
        ("缓\u200b存", "缓存"),
        ("the ﬁle of a café", "file cafe"),
        ("Connections are pooled", "connection pooling"),
        ("升级到 Vue3", "vue 3"),
        ("升级到 Python3.12", "python"),
        ("用 NodeJS 写脚本", "Node.js"),
        ("用 Node.js 写脚本", "node"),
        ("参数 max_len 的含义", "len"),
        ("学习 C++ 模板", "c"),
        ("迁移到 ASP.NET", ".NET"),
        ("发布说明", "发布🚀"),
        ("缓存设计", '缓存"'),
        ("缓存设计", "(缓存] %设计%"),
        ("排查内存泄漏", "記憶體洩漏"),
        ("线程池的大小", "執行緒池"),
        ("用 `===` 而不是 `==`", "== ==="),
        ("用 Node.js 写脚本", "nodejs"),
        ("升级 Log4j2", "log4j"),
        ("C#10 的新语法", "C#"),
        ("Привет, мир", "привет"),
        ("用 Spring Boot 写接口", "springboot"),
        ("用 SpringBoot 写接口", "spring boot"),
        ("试用 GPT-4o", "gpt4o"),
        ("试用 gpt4o", "GPT-4o"),
        ("用 youtube-dl 存视频", "youtubedl 视频"),
        ("迁移到 MongoDB", "mongo"),
        ("迁移到 PostgreSQL", "postgres 迁移"),
        ("登录屏幕的背景", "录屏"),
        ("这张是长城的图", "张图 长城"),
        ("数据库中，每张表都要设计主键", "数据库中表的设计"),
        ("这里做了读写分\n离的改造", "读写分离"),
        ("## v4.1.2\n\n修复", "4.1.2"),
        ("## 4.1.2\n\n修复", "v4.1.2"),
        ("抛出 IllegalStateException", "IllegalState"),
        ("抛出 IllegalStateException", "illegal state"),
        ("抛出 IllegalStateException", "illegalstateexception"),
        ("<ruby>魑<rt>chī</rt>魅<rt>mèi</rt></ruby>", "魑魅"),
        ("学习<ruby>矩阵<rt>matrix</rt></ruby>的方法", '"学习矩阵的方法"'),
        (
            "<p>学习<ruby>矩阵<rt>matrix</rt></ruby>，再<ruby>求逆<rt>invert</rt></ruby>吧</p>",
            '"矩阵，再求逆吧"',
        ),
        ("学习<ruby>矩阵<rt>square matrix</rt></ruby>的方法", '"square matrix"'),
        ("学习<ruby>矩阵<rt>matrix</rt></ruby>的方法", '"矩阵(matrix)的方法"'),
        ("调用（见下）函数(a, b)即可", '"（见下）函数(a, b)"'),
        ("进程（主线程）退出", '"进程（主线程）退出"'),
        ("企业\u2ed4户", "门户"),
        ("瞭解原理", "了解"),
    ],
)
async def test_a_keyword_finds_the_text_whole(search, text, keyword):
    reply = await search([post("甲", text), *OTHERS], keyword)

    assert [(hit["id"], hit.get("partial")) for hit in reply["results"]] == [("1", None)]
    assert reply["sites"] == {"blog": {"matches": 1}}


@pytest.mark.parametrize(
    ("keyword", "about", "apart"),
    [
        ("图床", "自建图床", "吊床的图"),
        ("中台", "业务中台", "雨中的阳台"),
        ("数据中台", "数据中台的建设", "台式机中的数据"),
        ("后端", "后端框架", "终端关闭之后"),
        ("幂等", "接口的幂等性", "幂运算等问题"),
    ],
)
async def test_a_word_that_the_dictionary_lacks_is_not_its_characters(search, keyword, about, apart):
    reply = await search([post(apart, FILLER), post("笔记", f"{about}。{FILLER}"), *OTHERS], keyword)

    assert [hit["id"] for hit in reply["results"] if not hit.get("partial")] == ["2"]
    assert reply["sites"] == {"blog": {"matches": 1}}


@pytest.mark.parametrize(("title", "keyword"), [("误删了数据库", "删库"), ("橘猫", "猫图"), ("橘猫", "查猫")])
async def test_two_characters_that_may_be_two_words_find_them_as_partial(search, title, keyword):
    reply = await search([post(title, FILLER), post("散步", f"{FILLER}查一张图"), *OTHERS], keyword)

    assert [(hit["id"], hit["partial"]) for hit in reply["results"]] == [("1", True)]


async def test_a_word_in_its_own_right_is_not_short_for_a_name(titles):
    posts = [post("Graph 算法"), post("Graph 存储"), post("GraphQL 接口")]

    assert sorted(await titles(posts, "graph")) == ["Graph 存储", "Graph 算法"]


async def test_a_whole_question_finds_the_subject_and_is_not_partial(search):
    reply = await search([post("连接池配置说明"), *OTHERS], "连接池怎么配置")

    assert [(hit["title"], hit.get("partial")) for hit in reply["results"]] == [("连接池配置说明", None)]
    assert reply["sites"] == {"blog": {"matches": 1}}


@pytest.mark.parametrize(
    ("keyword", "found"),
    [
        ("C++", ["C++ 入门"]),
        ('"C++"', ["C++ 入门"]),
        ("c#", ["C# 入门"]),
        ("C", ["C 入门", "C++ 入门", "C# 入门"]),
        (".NET", [".NET 入门"]),
        ("99%", ["命中率99%"]),
        ("%", ["命中率99%"]),
        ("max_len", ["max_len"]),
        ("\\", []),
    ],
)
async def test_names_with_symbols_are_themselves(titles, keyword, found):
    names = [
        "C++ 入门",
        "C# 入门",
        "C 入门",
        ".NET 入门",
        "net 模块",
        "命中率99%",
        "99 个技巧",
        "max_len",
        "maxXlen",
    ]

    ranked = await titles([post(name) for name in names], keyword)

    assert (ranked[:1], sorted(ranked)) == (found[:1], sorted(found))


@pytest.mark.parametrize("keyword", ["？！", '""', "%%%", "_", "🚀", "'; --", "*"])
async def test_a_keyword_with_nothing_searchable_finds_nothing(search, keyword):
    reply = await search([post("命中率 99%", "a_b * c; it's 🚀？！")], keyword)

    assert (reply["results"], reply["sites"]) == ([], {"blog": {"matches": 0}})
    assert reply["hint"].startswith("Nothing found")


@pytest.mark.parametrize(
    "keyword", ['"running tests"', "“Running  Tests”", '"数据库连接"', '"Redis 缓存" 设计']
)
async def test_a_quoted_phrase_is_exact(search, keyword):
    exact = post("甲", "Running tests. 数据库连接超时。Redis缓存的设计。")
    near = post("乙", "Run test, or tests running. 连接数据库。Redis，缓存的设计。")

    reply = await search([exact, near], keyword)

    assert ([hit["title"] for hit in reply["results"]], reply["sites"]) == (["甲"], {"blog": {"matches": 1}})


@pytest.mark.parametrize("keyword", ["k8s 部署", "Kubernetes部署", "容器编排 部署"])
async def test_synonyms_find_each_other(search, keyword):
    posts = [post("甲", "部署 K8s"), post("乙", "部署 Kubernetes"), post("丙", "容器编排的部署"), *OTHERS]

    reply = await search(posts, keyword, settings={"synonyms": [["k8s", "kubernetes", "容器编排"]]})

    assert sorted((hit["id"], hit.get("partial")) for hit in reply["results"]) == [(id, None) for id in "123"]


async def test_markup_and_link_targets_are_not_searched(titles):
    marked_up = (
        '[文档](https://redis.example/a) ![图](redis.png) <span class="redis">字</span> <!-- redis -->'
    )

    assert await titles([post("甲", marked_up), post("乙", "[Redis](https://a.example)")], "redis") == ["乙"]


async def test_a_lone_character_belongs_to_its_neighbour(search):
    reply = await search([post("甲", "线程池的大小"), post("乙", "线程很耗电池")], "线程池")

    assert (reply["results"][0]["title"], reply["sites"]) == ("甲", {"blog": {"matches": 1}})
    assert all(hit["partial"] for hit in reply["results"][1:])


async def test_a_site_with_no_index_finds_and_ranks_alike(titles):
    posts = [post("随笔", f"{FILLER * 9}提到了緩存。"), post("缓存设计", "先想清楚失效。"), *OTHERS]
    no_index = {"site_settings": {"index": False}}

    assert (
        await titles(posts, "缓存", settings=no_index) == await titles(posts, "缓存") == ["缓存设计", "随笔"]
    )


async def test_a_space_between_chinese_words_is_part_of_a_phrase(search):
    reply = await search([post("甲", "缓存策略"), post("乙", "缓存 策略")], '"缓存 策略"')

    assert ([hit["title"] for hit in reply["results"]], reply["sites"]) == (["乙"], {"blog": {"matches": 1}})


async def test_with_no_index_link_targets_do_not_hide_a_real_hit(titles):
    linking = [post("链接", "[这里](https://studies.example/)", updated_at="2024-01-01")] * 70
    posts = [*linking, post("真的", "A study.", updated_at="2020-01-01")]

    assert await titles(posts, "studies", settings={"site_settings": {"index": False}}) == ["真的"]


async def test_words_of_a_sentence_are_no_name_and_a_quoted_name_keeps_its_spelling(titles):
    posts = [post("甲", "we note book titles here"), post("乙", "装好 Spring Boot")]

    assert await titles(posts, "notebook") == []
    assert await titles(posts, '"springboot"') == []


async def test_a_name_is_found_without_its_version(search):
    reply = await search([post("Axure RP 8", "画原型图"), *OTHERS], "axure9")

    assert [(hit["id"], hit["partial"]) for hit in reply["results"]] == [("1", True)]


async def test_the_hint_names_the_words_that_no_item_has(search):
    reply = await search([post("笔记", f"{FILLER * 9}顺便提到部署。"), *OTHERS], "Haskell 部署")

    assert [(hit["id"], hit["missing"]) for hit in reply["results"]] == [("1", ["Haskell"])]
    assert reply["hint"] == "No item has: Haskell."


async def test_the_hint_does_not_blame_a_word_that_a_filter_or_boilerplate_hides(search):
    footer = "欢迎关注我的公众号 Pythoncat，每周更新。"
    posts = [post("线程池", f"第{'一' * n}篇。\n\n{footer}", updated_at="2020-01-01") for n in range(6)]

    reply = await search(posts, "线程池 pythoncat haskell", since="2024-01-01")

    assert reply["hint"].endswith("No item has: haskell.")


async def test_two_words_are_not_joined_into_the_stem_of_the_first(search):
    reply = await search([post("Java 入门", "很好。"), post("搜索", "用 Java 连接 ES。")], "java es")

    assert [hit["id"] for hit in reply["results"] if not hit.get("partial")] == ["2"]


async def test_a_long_unspaced_keyword_finds_its_text(titles):
    text = "".join(chr(0x4E00 + 37 * step) for step in range(130))

    assert await titles([post("甲", text), *OTHERS], text) == ["甲"]


async def test_a_phrase_in_a_question_counts_only_exact_matches(search):
    posts = [post("甲", "怎么 connection pool"), post("乙", "怎么 connections pooling")]

    assert (await search(posts, '"connection pool" 怎么'))["sites"] == {"blog": {"matches": 1}}


@pytest.mark.parametrize(
    ("title", "keyword", "missing"),
    [
        ("雪山日出", "封面 雪山", ["封面"]),
        ("webpack 打包体积", "有没有人问过 webpack 打包 卡顿", ["卡顿"]),
        ("缓存设计", "緩存 擊穿 Haskell", ["擊穿", "Haskell"]),
    ],
)
async def test_a_stray_word_leaves_partial_results_that_name_it_as_typed(search, title, keyword, missing):
    reply = await search([post(title), *OTHERS], keyword)

    assert [(hit["id"], hit["partial"], hit["missing"]) for hit in reply["results"]] == [("1", True, missing)]
    assert reply["sites"] == {"blog": {"matches": 0}}


async def test_a_spoken_complaint_finds_its_subject(titles):
    assert await titles([post("webpack 打包优化"), *OTHERS], "有没有人问过 webpack 打包太慢") == [
        "webpack 打包优化"
    ]


@pytest.mark.parametrize(
    "keyword",
    [
        "帮我找一下讲 Redis 持久化的文章",
        "有没有人用过 Redis 持久化",
        "谁提过 Redis 持久化",
        "有没有人问过 Redis 持久化",
        "Redis 是怎么持久化的？",
        "what did we have about Redis",
    ],
)
async def test_a_questions_frame_is_never_missing(search, keyword):
    reply = await search([post("Redis 持久化", "两种快照。"), *OTHERS], keyword)

    assert [(hit["id"], hit.get("missing")) for hit in reply["results"]] == [("1", None)]


async def test_a_title_that_the_keyword_spells_out_is_found_however_it_is_segmented(search):
    reply = await search([post("向宠", "蜀汉的将领。"), post("宠物", "离开故乡。")], "向宠的故乡在哪里")

    assert [(hit["title"], hit["missing"]) for hit in reply["results"] if hit["id"] == "1"] == [
        ("向宠", ["故乡"])
    ]


async def test_weak_partial_results_are_only_the_best_few(search):
    posts = [post(f"第{n}篇", f"{FILLER * n}部署。") for n in range(1, 13)]

    reply = await search(posts, "Haskell Erlang 部署")

    assert [hit["id"] for hit in reply["results"]] == list("12345")


@pytest.mark.parametrize(
    ("keyword", "other_text", "missing"),
    [
        ("个税 申报", "提交纳税申报表", "个税"),
        ("个税申报", "提交纳税申报表", "个税"),
        ("对账 脚本", "建账号的脚本", "对账"),
    ],
)
async def test_a_word_that_starts_with_a_stop_word_is_not_its_last_character(
    search, keyword, other_text, missing
):
    reply = await search([post("甲", other_text), post("乙", f"{keyword}。")], keyword)

    lacking = {hit["id"]: hit.get("missing") for hit in reply["results"]}
    assert reply["sites"] == {"blog": {"matches": 1}}
    assert (lacking["2"], lacking.get("1", [missing])) == (None, [missing])
