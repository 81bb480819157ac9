"""A plain model of a site, which says what a hub may answer. It knows nothing of how the hub works."""

import re
from collections import defaultdict

GROUPS = ("walnut", "harbor", "pigeon", "violin", "copper", "meadow", "saddle", "tunnel")
GROUP_SIZE = 10
NUMBERS = range(len(GROUPS) * GROUP_SIZE)
"""More than are indexed in the server's own process."""


class ViolationError(AssertionError):
    """The hub broke an invariant."""


def group_of(number):
    return GROUPS[number // GROUP_SIZE]


def text_of(number, edition):
    return f"{group_of(number)} item{number}edition{edition}."


def edition_in(text, number):
    found = re.search(rf"item{number}edition(\d+)\.", text)
    return found and int(found[1])


class Model:
    def __init__(self):
        self.public = {}
        """The edition of each item that is published now."""
        self.ever = defaultdict(set)
        self.seen_gone = set()
        self.is_revoked = self.is_seen_revoked = False

    def publish(self, number, edition):
        self.public[number] = edition
        self.ever[number].add(edition)
        self.seen_gone.discard(number)

    def withdraw(self, number):
        self.public.pop(number, None)

    def grant(self, is_granted):
        self.is_revoked, self.is_seen_revoked = not is_granted, False

    def served(self, editions):
        """Holds for every reply, however stale."""
        for number, edition in editions.items():
            if edition not in self.ever[number]:
                raise ViolationError(f"item {number} was served as edition {edition}, which was never public")
            if number in self.seen_gone:
                raise ViolationError(f"item {number} was served after the hub had seen it withdrawn")
            if self.is_seen_revoked:
                raise ViolationError(f"item {number} was served after the hub had seen its access revoked")

    def current(self, editions, numbers):
        """Holds for a reply that claims to be up to date."""
        wanted = {number: self.public[number] for number in numbers if number in self.public}
        if editions != wanted:
            raise ViolationError(f"the hub gave the editions {editions}, and the source has {wanted}")

    def shown_gone(self, numbers):
        self.seen_gone.update(set(numbers) - set(self.public))
