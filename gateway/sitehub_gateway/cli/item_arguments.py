"""Reading the arguments of `get`: a site's code with ids after it, or items that each say where they are."""

from dataclasses import dataclass

from sitehub_core.model.errors import RequestError
from sitehub_core.model.item_lists import ItemList, ItemName
from sitehub_core.model.requests import CONTENTS_ID
from sitehub_core.text.addresses import read_address
from sitehub_gateway.cli.usage import with_example


@dataclass(frozen=True, slots=True)
class ItemArguments:
    """The items that `get` is asked for."""

    code: str
    """The site's code in `get CODE ID`, or "" if each item is an address or a `CODE:ID`."""
    names: list[str]

    @classmethod
    def parse(cls, words: list[str]) -> "ItemArguments":
        """Tell the forms apart by the first word: a site's code is no address, and has no id after a colon."""
        first, *rest = words
        code, _, item_id = first.partition(":")
        if item_id or read_address(first):
            return cls("", words)
        if not rest:
            problem = "`get` needs an item's address, or both a site's code and an id"
            raise RequestError(with_example(problem, "get"))
        return cls(code, rest)

    @property
    def item_id(self) -> str | list[str]:
        """The `item_id` argument of `get_content`."""
        if len(self.names) == 1:
            return self.names[0]
        return self.names

    @property
    def only_site(self) -> str | None:
        """The code of the one site that has all the items, or None if they may be on several."""
        if self.code:
            return self.code
        codes = {item.site.lower() for item in self._items()}
        if len(codes) > 1:
            return None
        return codes.pop() or None

    @property
    def needs_index(self) -> bool:
        """Whether some item is an address or a site's contents, which are looked up in an index."""
        return any(item.item_id == CONTENTS_ID or read_address(item.item_id) for item in self._items())

    def _items(self) -> list[ItemName]:
        """Return each item with its site's code, which is "" where the arguments do not give one."""
        names = self.names
        if len(names) == 1:
            names = list(ItemList.of_text(names[0]).as_several) or names

        items = []
        for name in names:
            prefix, colon, item_id = name.partition(":")
            if self.code or not colon or read_address(name):
                items.append(ItemName(self.code, name))
            else:
                items.append(ItemName(prefix, item_id))
        return items
