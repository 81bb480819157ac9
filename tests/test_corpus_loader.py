import json

import pytest

from benchmarks.corpus import loaded
from benchmarks.corpus_check import check

pytestmark = pytest.mark.slow


COMMON = {
    "id": 1,
    "tags": ["缓存"],
    "url": "https://example.com/1",
    "updated_at": "2024-03-05T08:00:00+08:00",
}
FILES = {
    "blog/posts.jsonl": json.dumps({**COMMON, "title": "缓存笔记", "summary": "", "content": "正文"}),
    "qa/questions.jsonl": json.dumps({**COMMON, "title": "缓存怎么配", "body": ""}),
    "qa/answers.jsonl": json.dumps(
        {"id": 1, "question_id": 1, "body": "这样配", "accepted": True, "score": 2}
    ),
    "gallery/images.jsonl": json.dumps({**COMMON, "title": "雪山"}),
    "res/index.json": json.dumps([{"name": "缓存手册", "url": "https://example.com/a.pdf"}]),
    "docs/guide.md": "# 缓存指南\n\n正文\n",
    "docs/footer.snippet.md": "不是页面\n",
    "weekly/2024-03-05.md": "# 周刊第 1 期\n\n正文\n",
}


def test_copies_of_a_corpus_pass_the_check_and_a_wrong_count_fails_it(tmp_path, capsys):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text, encoding="utf-8")
    with loaded(tmp_path, times=3) as corpus:
        assert corpus.counts == dict.fromkeys(["blog", "docs", "qa", "res", "weekly", "gallery"], 3)
        assert not check(corpus.config, {**corpus.counts, "docs": 6})
    outcomes = {line.split()[1]: line.split()[0] for line in capsys.readouterr().out.splitlines()}
    assert outcomes == {**dict.fromkeys(corpus.counts, "ok"), "docs": "FAIL"}


def test_a_folder_that_is_no_corpus_is_refused(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"it lacks blog/posts\.jsonl, docs"), loaded(tmp_path):
        pass
