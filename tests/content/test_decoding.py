"""A declared charset helps to decode a page, and text can be appended to a file in any encoding."""

import pytest

from sitehub_core.text.decoding import codec_for_appending, decode, decode_page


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


CHINESE = "连接池与缓存设计，请先阅读说明。"
LONG_STYLE = f"<style>{'a { color: red } ' * 20_000}</style>"
DECLARATIONS = [
    '<meta charset="{}">',
    "<META HTTP-EQUIV=Content-Type CONTENT='text/html; CHARSET={}'>",
    '<!-- <meta charset="koi8-r"> --><meta content="text/html;charset={}" http-equiv="content-type" />',
    '<?xml version="1.0" encoding="{}"?>',
]


@pytest.mark.parametrize("style", ["", LONG_STYLE], ids=["short", "long style"])
@pytest.mark.parametrize(
    ("text", "saved", "label"),
    [
        ("Café", "cp1252", "windows-1252"),
        ("It’s “résumés” for 5 €", "cp1252", "iso-8859-1"),
        ("東京都の天気①", "cp932", "Shift_JIS"),
        ("こんにちは", "euc_jp", "x-euc-jp"),
        ("こんにちは", "iso2022_jp", "iso-2022-jp"),
        ("안녕하세요 똠방각하", "cp949", "ks_c_5601-1987"),
        ("Привет, мир", "cp1251", "windows-1251"),
        ("繁體中文的網頁", "big5", "big5"),
        ("朱镕基的𠮷字", "gb18030", "gb2312"),
        # The label is wrong from here on.
        (CHINESE, "gbk", "iso-8859-1"),
        (CHINESE, "gbk", "utf-8"),
        (CHINESE, "gbk", "big5"),
        (CHINESE, "gbk", "euc-kr"),
        (CHINESE, "gbk", "x-user-defined"),
        (CHINESE, "utf-8", "gbk"),
        (CHINESE, "utf-16", "gbk"),
        (CHINESE, "utf-16-le", "gbk"),
        ("Café", "utf-8", "windows-1252"),
        ("Café", "utf-8", "utf-16"),
    ],
)
def test_a_page_is_read_right_whether_its_header_or_its_meta_names_a_charset(text, saved, label, style):
    page = f"{style}<p>{text}</p>"
    assert decode_page(page.encode(saved), declared=label).endswith(f"<p>{text}</p>")
    for declaration in DECLARATIONS:
        page = f"{style}{declaration.format(label)}<p>{text}</p>"
        assert decode_page(page.encode(saved), declared="utf-8").endswith(f"<p>{text}</p>")


def test_the_encoding_setting_overrules_what_a_page_declares():
    page = '<meta charset="windows-1252"><p>Привет</p>'
    assert decode_page(page.encode("cp1251"), "cp1251", declared="koi8-r") == page


def test_a_picture_is_not_a_page():
    with pytest.raises(UnicodeError):
        decode_page(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)))
