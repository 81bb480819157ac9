"""A declared charset helps to decode a page, and text can be appended to a file in any encoding."""

import pytest

from sitehub_core.text.decoding import codec_for_appending, decode


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("saved", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_appended_text_has_the_encoding_and_byte_order_of_the_file(saved, mark):
    assert codec_for_appending(f"{mark}name = '文档'\n".encode(saved), "gb18030") == saved


@pytest.mark.parametrize(
    ("text", "saved", "declared"),
    [
        ("これは日本語のページです。よろしくお願いします。", "shift_jis", "Shift_JIS"),
        ("连接池与缓存设计，请先阅读说明。", "gbk", "iso-8859-1"),
        ("连接池与缓存设计，请先阅读说明。", "utf-8", "gbk"),
        ("连接池与缓存设计，请先阅读说明。", "gbk", "no-such-charset"),
    ],
)
def test_a_declared_charset_is_used_only_where_it_fits(text, saved, declared):
    assert decode(text.encode(saved), declared=declared) == text
