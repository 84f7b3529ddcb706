import pytest


def pytest_collection_modifyitems(items):
    """The examples in the docstrings of the imaging functions need the extra, as their tests do."""
    for item in items:
        if item.path.parent.name == "images" and item.path.name != "simulation.py":
            item.add_marker(pytest.mark.imaging)
