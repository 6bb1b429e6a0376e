import pytest


@pytest.fixture
def home():
    """Replace the fresh HOME, which costs more than these tests. They do no I/O."""
