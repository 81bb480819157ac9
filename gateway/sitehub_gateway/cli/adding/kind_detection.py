"""Detecting which kind of site, such as blog or docs, can read the URL, path or DSN that was given to `add`.

Each kind recognises its own sources, in `Source.recognise`.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sitehub_core.model.errors import ConfigError, HubError
from sitehub_core.model.kinds import installed_kinds, load_kind
from sitehub_core.model.recognition import Origin, Owner, Recognition
from sitehub_gateway.cli.session import run_async


class KindMatch(NamedTuple):
    """A kind of site that can read the source given to `add`, and how that kind would read the source."""

    kind: str
    recognition: Recognition


def detect_kind(origin: Origin, code: str, owner: Owner) -> KindMatch:
    """Return the kind of site that fits a source best, and ask the owner if several fit equally well.

    `code` is the `--code` option. If it is the name of a kind, that kind is preferred.
    """
    matches = run_async(lambda: _ask_every_kind(origin))
    if not matches:
        raise HubError(_no_match_message(origin))
    best = _best_matches(matches, origin, preferred_kind=code.lower())
    if len(best) == 1:
        return best[0]
    chosen_indexes = owner.choose("Which of these is the site?", _menu_options(best))
    return best[chosen_indexes[0]]


def propose_table(match: KindMatch, owner: Owner) -> dict[str, Any]:
    """Return the settings that a kind proposes for the new site. The kind may ask the owner questions first."""
    proposal = match.recognition.settings
    if isinstance(proposal, dict):
        settings = proposal
    else:
        settings = run_async(lambda: proposal(owner))

    table: dict[str, Any] = {"kind": match.kind}
    for key, value in settings.items():
        # An empty `table_prefix` overrides a preset's, whereas any other empty setting is just the default.
        if value or key == "table_prefix":
            table[key] = value
    return table


async def _ask_every_kind(origin: Origin) -> list[KindMatch]:
    """Return every way in which an installed kind of site could read a source."""
    matches = []
    for kind in sorted(installed_kinds()):
        try:
            source_class = load_kind(kind)
        except ConfigError as error:  # Another package's broken kind must not stop ours.
            origin.seen.append(str(error))
            continue
        for recognition in await source_class.recognise(origin):
            matches.append(KindMatch(kind, recognition))
    return matches


def _no_match_message(origin: Origin) -> str:
    """Return the error message for a source that no kind can read, with what each kind found there."""
    findings = "; ".join(dict.fromkeys(origin.seen))
    if not findings:
        findings = "it is not a folder, a JSON index or a SQLite file"
    message = f"no site was found in {origin.path or 'it'}: {findings}"
    if origin.dsn:
        message += "; write a `query` by hand"
    return message


def _best_matches(matches: Sequence[KindMatch], origin: Origin, preferred_kind: str) -> list[KindMatch]:
    """Return the matches that fit the source best. If some of those are of `preferred_kind`, return only them.

    If the source is a database, a match of `preferred_kind` wins even over a match that fits better.
    """
    if origin.dsn:
        # One database may hold several sites, and a code that is a kind's name says which is meant.
        matches = _prefer_kind(matches, preferred_kind)
    best_fit = max(match.recognition.fit for match in matches)
    best = [match for match in matches if match.recognition.fit == best_fit]
    return _prefer_kind(best, preferred_kind)


def _prefer_kind(matches: Sequence[KindMatch], kind: str) -> list[KindMatch]:
    """Return the matches of one kind, or all the matches if none is of that kind."""
    of_that_kind = [match for match in matches if match.kind == kind]
    return of_that_kind or list(matches)


def _menu_options(matches: Sequence[KindMatch]) -> list[str]:
    """Return a menu line for each match.

    If no two matches are of the same kind, each line also names the `--code` value that would select its match.
    """
    kinds = {match.kind for match in matches}
    if len(kinds) < len(matches):
        return [match.recognition.description for match in matches]
    return [f"{match.recognition.description}, for --code {match.kind}" for match in matches]
