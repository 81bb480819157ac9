"""The settings of a site whose bodies come from an application, where plugins may hide parts of them."""

from dataclasses import replace
from typing import Annotated

from pydantic import AfterValidator, Field

from sitehub_core.content.rules import Rules
from sitehub_core.model.settings import CommaSeparated, SiteSettings


def _shortcode_name(written: str) -> str:
    """Take a name as it is copied from a post too: `[Note]`, or `wp:acme/box`."""
    name = written.strip().strip("[]{}/").removeprefix("wp:").casefold()
    if not name:
        raise ValueError('each must be the name of a shortcode, such as "note" for [note]…[/note]')
    return name


ShortcodeNames = CommaSeparated[tuple[Annotated[str, AfterValidator(_shortcode_name)], ...]]


class ShortcodeSettings(SiteSettings):
    """What the owner says of the site's shortcodes."""

    shown_shortcodes: ShortcodeNames = Field(
        default=(), description="Enclosing shortcodes whose text visitors see, besides the known formatting."
    )
    hidden_shortcodes: ShortcodeNames | None = Field(
        default=None,
        description="Shortcodes whose text is withheld even if it is known formatting, or is shown.",
    )

    @property
    def application_rules(self) -> Rules:
        """What is known of the application, before the owner's settings."""
        return Rules()

    @property
    def rules(self) -> Rules:
        known = self.application_rules
        return replace(
            known,
            has_plugins=True,
            shown=known.shown.union(self.shown_shortcodes),
            hidden=known.hidden.union(self.hidden_shortcodes or ()),
        )
