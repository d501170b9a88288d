import itertools

import pytest

_numbers = itertools.count()


@pytest.fixture
def prefix():
    """A folder of the bucket that no other test uses."""
    return f"serving-{next(_numbers)}"
