import pytest


def pytest_itemcollected(item):
    # The quick set has every kind, in memory. A process for each is what takes the time.
    callspec = getattr(item, "callspec", None)
    if callspec and {"stdio", "url"} & set(callspec.id.split("-")):
        item.add_marker(pytest.mark.slow)
