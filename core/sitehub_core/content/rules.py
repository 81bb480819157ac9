"""The rules by which a site shows or hides parts of a body.

Each kind of site supplies its own, and so does each preset (the built-in settings for an application such as
WordPress).
"""

from dataclasses import dataclass

from sitehub_core.text.words import word_set

KNOWN_TO_HIDE = word_set(
    "hide hidden hidecontent reply reply2view replyview login members private vip "
    "pay erphpdown wppay rihide ripay content_hide secret sell"
)
"""The shortcode names that common paywall and "reply to see this" plugins use.

Most text needs no such list, because any unknown shortcode is withheld. The list is for two places where unknown names
are let through: the name of a `:::` container, and text that only might be code.
"""


@dataclass(frozen=True, slots=True)
class Rules:
    """The facts about a site that decide which parts of a body its visitors see.

    The defaults fit a Markdown file. Shortcode names are in lower case.
    """

    has_plugins: bool = False
    """Whether the site may have plugins that hide the text inside shortcodes. True of any body from a database."""
    shown: frozenset[str] = frozenset()
    """The shortcodes whose text is public, besides those in `public_shortcodes.py`. Their tags are removed."""
    hidden: frozenset[str] = frozenset()
    """The shortcodes whose text is withheld, even if they are in `shown` or are known formatting."""
    media: frozenset[str] = frozenset()
    """The shortcodes that the application replaces with a player or a gallery, with or without a closing tag."""
    locking: frozenset[str] = frozenset()
    """The shortcodes that cause the whole body to be withheld if they occur anywhere in it."""
    preview: str = ""
    """The name of a shortcode that marks a free preview. If it is set, only the text inside it is public."""
    runs_shortcodes_in_code: bool = False
    """Whether the application's plugins act on a shortcode even inside a code block."""
    html_is_text: bool = False
    """Whether the application shows HTML as plain text, so that a comment or `display: none` hides nothing."""
    scripts_are_text: bool = False
    """Whether a `<script>` or a `<style>` in Markdown is pasted code, as in a forum's question."""
    has_includes: bool = False
    """Whether `<!-- @include: … -->` comments are kept, for the caller to replace with the files that they name."""
