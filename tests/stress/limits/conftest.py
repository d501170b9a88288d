import pytest
from remote.conftest import mock  # noqa: F401


@pytest.fixture
def path(tmp_path):
    """A file that is removed afterwards, since it may be large."""
    yield tmp_path / "input"
    (tmp_path / "input").unlink(missing_ok=True)
