"""The shortcodes, blocks and comments that are known only to format their text. All others may hide it."""

import json
import re

from sitehub_core.content.listings import LISTING_SHORTCODES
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
# A template that someone pasted without a fence. In square brackets, `if` is a plugin that hides.
_TEMPLATE_WORDS = word_set("if for foreach block with macro loop volist literal")
_CAPTIONS = word_set("caption wp_caption")
_SHORTCODES = _BBCODE | _TABS_AND_FOLDS | _LAYOUT | _NOTATION | LISTING_SHORTCODES

# What editors, formatters and generators of contents write around ordinary text.
_COMMENTS = word_set(
    "fragment selection toc markdown-toc doctoc kg-card tabs prettier-ignore all-contributors-list "
    "all-contributors-badge"
) | {"doctoc generated toc please keep comment here to allow auto update"}

# A page builder also has parts that hide, such as `su_members`, so each word of a name must be one of these.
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
_BLOCKS = word_set(
    "syntaxhighlighter/code enlighter/codeblock kevinbatdorf/code-block-pro loos-hcb/code-block "
    "codemirror-blocks/code-block prismatic/blocks yoast/faq-block yoast/how-to-block yoast-seo/table-of-contents "
    "rank-math/faq-block rank-math/howto-block rank-math/toc-block"
)

# Formatting can be switched off, or kept for some visitors, by an attribute that a builder or a plugin adds.
_RESTRICTION = re.compile(
    r"visib|condition|restrict|member|logged|login|(?<![a-z])roles?(?![a-z])|user_?(?:role|state|level)|capabilit"
    r"|access(?!ib)|passw|pwd|protect|subscri|contentcontrol|disable(?:d$|_element)",
    re.I,
)
_PAYMENT = re.compile(r"vip|price|pay|paid|premium|points?|credits")
_AUDIENCE = re.compile(r"(?:s?vip|member|subscriber|premium|paid|logged[-_]?in)s?\d*", re.I)
_ATTRIBUTE = re.compile(r"""(?<=\s)(?P<key>[\w-]++)=(?:"(?P<quoted>[^"]*+)"|(?P<bare>\S*+))""")
_SWITCHED_OFF = re.compile(r'"blockVisibility"\s*:\s*false')
_UNSET = ("", "no", "off", "false", "0", "all")


def is_formatting(tag: Tag) -> bool:
    """Whether a tag of this name is known to show its text."""
    if tag.syntax == "comment":
        return tag.name in _COMMENTS
    if tag.syntax == "block":
        is_wordpress_own = "/" not in tag.name or tag.name.startswith("core-embed/")
        return is_wordpress_own or tag.name in _BLOCKS or _is_layout(_BUILDER_BLOCK, tag.name)
    if tag.syntax in ("{", "{%") and tag.name in _TEMPLATE_WORDS:
        return True
    return tag.name in _SHORTCODES or is_scaffolding(tag)


def is_scaffolding(tag: Tag) -> bool:
    """Whether it is a caption's or a page builder's shortcode, whose tags say nothing to a reader."""
    return tag.syntax == "[" and (tag.name in _CAPTIONS or _is_layout(_BUILDER_SHORTCODE, tag.name))


def is_restricted(tag: Tag) -> bool:
    """Whether an opening tag's attributes keep its text from some visitors, or from all."""
    if tag.syntax == "block":
        return _is_restricted_block(tag.attributes)
    for key, value in attributes_of(tag).items():
        may_restrict = _RESTRICTION.search(key) or _PAYMENT.fullmatch(key)
        if may_restrict and value.lower() not in _UNSET:
            return True
        if key != "title" and _AUDIENCE.fullmatch(value):
            return True
        is_off_on_every_screen = key == "disabled_on" and value == "on|on|on"
        is_avada_draft = tag.name.startswith("fusion_") and key == "status" and value != "published"
        if is_off_on_every_screen or is_avada_draft:
            return True
    return False


def is_switched_off(tag: Tag) -> bool:
    """Whether it is a block that its author hid from everyone, with WordPress's own switch."""
    return tag.syntax == "block" and bool(_SWITCHED_OFF.search(tag.attributes))


def attributes_of(tag: Tag) -> dict[str, str]:
    found = _ATTRIBUTE.finditer(tag.attributes)
    return {each["key"].lower(): each["quoted"] or (each["bare"] or "").strip("'") for each in found}


def _is_layout(builder: re.Pattern[str], name: str) -> bool:
    found = builder.fullmatch(name)
    return found is not None and _LAYOUT_WORDS.issuperset(re.split("[_-]", found["part"]))


def _is_restricted_block(attributes: str) -> bool:
    try:
        return _has_restriction(json.loads(attributes or "{}"))
    except (ValueError, RecursionError):
        return bool(_RESTRICTION.search(attributes))


def _has_restriction(settings: object) -> bool:
    if not isinstance(settings, dict):
        return False
    for key, value in settings.items():
        if key == "metadata":  # WordPress's own settings there choose only sizes of screen, or switch it off.
            continue
        if _RESTRICTION.search(key) and value:
            return True
        if _has_restriction(value):
            return True
    return False
