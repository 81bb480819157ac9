"""How a site treats what its authors write. Each kind and each preset states this as data."""

from dataclasses import dataclass

from sitehub_core.text.words import word_set

KNOWN_TO_HIDE = word_set(
    "hide hidden hidecontent reply reply2view replyview login members private vip "
    "pay erphpdown wppay rihide ripay content_hide secret sell"
)
"""Common names of reply-to-view and paywall plugins. As shortcodes they are withheld like any unknown name. The
list settles only what is otherwise served: a `:::` container, and a shortcode that may or may not be in code."""


@dataclass(frozen=True, slots=True)
class Rules:
    """What decides which parts of a body a visitor sees. The defaults fit a file of Markdown.

    Shortcodes' names are in lower case.
    """

    has_plugins: bool = False
    """Whether a program that we do not know may act on shortcodes, as it may in any database."""
    shown: frozenset[str] = frozenset()
    """Shortcodes whose text is public, besides the known formatting. Their tags are dropped."""
    hidden: frozenset[str] = frozenset()
    """Shortcodes whose text is withheld, even if they are in `shown` or are known formatting."""
    media: frozenset[str] = frozenset()
    """Shortcodes that the application replaces with a player or a gallery, with or without a closing tag."""
    locking: frozenset[str] = frozenset()
    """Shortcodes that withhold the whole body, wherever they stand."""
    preview: str = ""
    """If set, only the text inside this shortcode is public."""
    runs_shortcodes_in_code: bool = False
    """Whether the application's plugins act on a shortcode even inside a code block."""
    html_is_text: bool = False
    """Whether the application shows HTML as it was typed, so that a comment or a style hides nothing."""
    scripts_are_text: bool = False
    """Whether a `<script>` or a `<style>` in Markdown is pasted code, as in a forum's question."""
    has_includes: bool = False
    """Whether `<!-- @include: … -->` is an instruction, which is kept for the caller to carry out."""
