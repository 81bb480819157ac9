"""The contract suite: pytest tests that every kind of site must pass. See docs/extending.md."""

import pytest

pytest.register_assert_rewrite(f"{__name__}.contract", f"{__name__}.driver")

from sitehub_gateway.testing.contract import Sample, SiteContract  # noqa: E402
from sitehub_gateway.testing.driver import Gateway, open_gateway  # noqa: E402
from sitehub_gateway.testing.hidden_text import HIDDEN_TEXT  # noqa: E402

__all__ = ["HIDDEN_TEXT", "Gateway", "Sample", "SiteContract", "open_gateway"]
