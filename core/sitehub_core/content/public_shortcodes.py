"""The allowlist of shortcodes, WordPress blocks and HTML comments that only format the text they enclose.

Any tag that is not listed here may belong to a plugin that hides the text from visitors.
"""

import json
import re

from sitehub_core.content.code_spans import CODE_SHORTCODES
from sitehub_core.content.tags import Tag
from sitehub_core.text.words import word_set

_BBCODE = word_set(
    "b i u s del strike ins mark sub sup color backcolor size font align left center right justify float p indent "
    "h1 h2 h3 h4 h5 h6 url email link img quote list ul ol li table tr td th thead tbody pre noparse fly "
    "media audio video flash youtube attach attachimg"
)
_TABS_AND_FOLDS = word_set(
    "tabs tab tabgroup tab-pane tabs-pane tabby accordion accordion-item toggle toggles collapse collapse-item "
    "expand fold details spoiler"
)
_LAYOUT = word_set(
    "embed gallery playlist blockquote pullquote dropcap highlight button row column columns col grid poll "
    "one_half one_third two_third one_fourth three_fourth one_half_last one_third_last two_third_last one_fourth_last"
)
_NOTATION = word_set("latex katex tex math mathjax mermaid raw codeblock verbatim")
# The keywords of a template that someone pasted without a code fence: `{% if %}`. They count only in braces, since
# `[if]` belongs to a plugin that hides text.
_TEMPLATE_WORDS = word_set("if for foreach block with macro loop volist literal")
_CAPTIONS = word_set("caption wp_caption")
_SHORTCODES = _BBCODE | _TABS_AND_FOLDS | _LAYOUT | _NOTATION | CODE_SHORTCODES

# The comments that editors, formatters and table-of-contents generators write around ordinary text.
_COMMENTS = word_set(
    "fragment selection toc markdown-toc doctoc kg-card tabs prettier-ignore all-contributors-list "
    "all-contributors-badge"
) | {"doctoc generated toc please keep comment here to allow auto update"}

# A page builder also has parts that hide text, such as `su_members`. So a name counts as formatting only if each word
# after the builder's prefix is one of these.
_LAYOUT_WORDS = word_set(
    "section sections container wrapper wrap group row rows rowlayout column columns col grid inner layout block box "
    "one two three half third fourth fifth full text textblock paragraph heading headings headline title advanced "
    "advancedheading custom raw html code list lists item items icon iconlist listitem table quote blockquote "
    "pullquote testimonial dropcap highlight label note message notice alert callout info infobox blurb card cta "
    "button buttons btn advancedbtn singlebtn tta tab tabs tour pane accordion accordions toggle toggles spoiler "
    "expand faq child image images imageframe single gallery slider slide slideshow video media frame divider "
    "separator spacer element shape tiled markdown content fullwidth header"
)
_BUILDER_SHORTCODE = re.compile(r"(?:vc|et_pb|fusion_builder|fusion|av|su|ux|cs|mk|nectar)_(?P<part>.+)")
_BUILDER_BLOCK = re.compile(
    r"(?:kadence|uagb|generateblocks|stackable|ugb|coblocks|themeisle-blocks|genesis-blocks|atomic-blocks"
    r"|essential-blocks|ub|getwid|greenshift-blocks|divi|jetpack)/(?P<part>.+)"
)
_PLUGIN_BLOCKS = word_set(
    "syntaxhighlighter/code enlighter/codeblock kevinbatdorf/code-block-pro loos-hcb/code-block "
    "codemirror-blocks/code-block prismatic/blocks yoast/faq-block yoast/how-to-block yoast-seo/table-of-contents "
    "rank-math/faq-block rank-math/howto-block rank-math/toc-block"
)

# Formatting can be switched off, or kept for some visitors, by an attribute that a page builder or a plugin adds.
_RESTRICTING_KEY = re.compile(
    r"visib|condition|restrict|member|logged|login|(?<![a-z])roles?(?![a-z])|user_?(?:role|state|level)|capabilit"
    r"|access(?!ib)|passw|pwd|protect|subscri|contentcontrol|disable(?:d$|_element)",
    re.I,
)
_PAYMENT_KEY = re.compile(r"vip|price|pay|paid|premium|points?|credits")
# A value that names the only visitors who see the text: `vip2`, `members`, `logged-in`.
_AUDIENCE_VALUE = re.compile(r"(?:s?vip|member|subscriber|premium|paid|logged[-_]?in)s?\d*", re.I)
_UNRESTRICTED_VALUES = ("", "no", "off", "false", "0", "all")
_ATTRIBUTE = re.compile(r"""(?<=\s)(?P<key>[\w-]++)=(?:"(?P<quoted>[^"]*+)"|(?P<bare>\S*+))""")
_SWITCHED_OFF = re.compile(r'"blockVisibility"\s*:\s*false')


def is_formatting(tag: Tag) -> bool:
    """Return whether a shortcode, WordPress block or comment is on the allowlist of tags that only format text."""
    if tag.syntax == "comment":
        return tag.name in _COMMENTS
    if tag.syntax == "block":
        is_wordpress_own = "/" not in tag.name or tag.name.startswith("core-embed/")
        return is_wordpress_own or tag.name in _PLUGIN_BLOCKS or _is_builder_layout(_BUILDER_BLOCK, tag.name)
    if tag.syntax in ("{", "{%") and tag.name in _TEMPLATE_WORDS:
        return True
    return tag.name in _SHORTCODES or is_layout_shortcode(tag)


def is_layout_shortcode(tag: Tag) -> bool:
    """Return whether a shortcode only controls layout: `[caption]`, or a page builder's such as `[vc_row]`."""
    if tag.syntax != "[":
        return False
    return tag.name in _CAPTIONS or _is_builder_layout(_BUILDER_SHORTCODE, tag.name)


def is_restricted(tag: Tag) -> bool:
    """Return whether an opening tag has attributes that hide the enclosed text from some or all visitors."""
    if tag.syntax == "block":
        return _is_restricted_block(tag.attributes)
    attributes = parse_attributes(tag)
    return any(_is_restricting_attribute(tag.name, key, value) for key, value in attributes.items())


def is_switched_off(tag: Tag) -> bool:
    """Return whether a tag opens a WordPress block that is hidden from everyone by `"blockVisibility": false`."""
    return tag.syntax == "block" and bool(_SWITCHED_OFF.search(tag.attributes))


def parse_attributes(tag: Tag) -> dict[str, str]:
    """Return a shortcode's `key="value"` attributes, with the keys in lower case."""
    attributes = {}
    for match in _ATTRIBUTE.finditer(tag.attributes):
        bare_value = (match["bare"] or "").strip("'")
        attributes[match["key"].lower()] = match["quoted"] or bare_value
    return attributes


def _is_builder_layout(builder_pattern: re.Pattern[str], name: str) -> bool:
    """Return whether a name is a page builder's prefix followed only by layout words, as `vc_column_text` is."""
    match = builder_pattern.fullmatch(name)
    if match is None:
        return False
    return _LAYOUT_WORDS.issuperset(re.split("[_-]", match["part"]))


def _is_restricting_attribute(shortcode: str, key: str, value: str) -> bool:
    may_restrict = _RESTRICTING_KEY.search(key) or _PAYMENT_KEY.fullmatch(key)
    if may_restrict and value.lower() not in _UNRESTRICTED_VALUES:
        return True
    if key != "title" and _AUDIENCE_VALUE.fullmatch(value):
        return True
    is_off_on_every_screen = key == "disabled_on" and value == "on|on|on"
    is_avada_draft = shortcode.startswith("fusion_") and key == "status" and value != "published"
    return is_off_on_every_screen or is_avada_draft


def _is_restricted_block(attributes: str) -> bool:
    """Return whether a WordPress block's JSON attributes restrict who can see the block.

    Invalid JSON counts as restricting if it contains a word such as `member` or `password`.
    """
    try:
        return _has_restricting_key(json.loads(attributes or "{}"))
    except (ValueError, RecursionError):
        return bool(_RESTRICTING_KEY.search(attributes))


def _has_restricting_key(settings: object) -> bool:
    """Return whether a block's settings have a truthy value, at any depth, under a key such as `userRole`."""
    if not isinstance(settings, dict):
        return False
    for key, value in settings.items():
        # WordPress's own visibility settings in `metadata` only choose screen sizes, or switch the block off.
        if key == "metadata":
            continue
        if _RESTRICTING_KEY.search(key) and value:
            return True
        if _has_restricting_key(value):
            return True
    return False
