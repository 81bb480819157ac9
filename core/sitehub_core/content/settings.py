"""The shortcode settings of a site whose bodies come from an application with plugins, such as WordPress."""

from dataclasses import replace
from typing import Annotated

from pydantic import AfterValidator, Field

from sitehub_core.content.rules import Rules
from sitehub_core.model.settings import CommaSeparated, SiteSettings


def _normalise_shortcode_name(written: str) -> str:
    """Normalise a shortcode name that may have been copied from a post: `[Note]` gives `note`."""
    name = written.strip().strip("[]{}/").removeprefix("wp:").casefold()
    if not name:
        raise ValueError('each must be the name of a shortcode, such as "note" for [note]…[/note]')
    return name


ShortcodeNames = CommaSeparated[tuple[Annotated[str, AfterValidator(_normalise_shortcode_name)], ...]]


class ShortcodeSettings(SiteSettings):
    """The settings in which a site's owner lists the shortcodes whose text is shown or withheld."""

    shown_shortcodes: ShortcodeNames = Field(
        default=(), description="Enclosing shortcodes whose text visitors see, besides the known formatting."
    )
    hidden_shortcodes: ShortcodeNames | None = Field(
        default=None,
        description="Shortcodes whose text is withheld even if it is known formatting, or is shown.",
    )

    @property
    def application_rules(self) -> Rules:
        """The visibility rules of the site's application, without the owner's settings."""
        return Rules()

    @property
    def rules(self) -> Rules:
        """The site's visibility rules: the application's, extended with the owner's lists of shortcodes."""
        application = self.application_rules
        return replace(
            application,
            has_plugins=True,
            shown=application.shown.union(self.shown_shortcodes),
            hidden=application.hidden.union(self.hidden_shortcodes or ()),
        )
