import logging

import pytest


@pytest.fixture
def warnings(caplog):
    """Gives what marquet has warned of since the last call."""

    def take():
        texts = [record.getMessage() for record in caplog.records if record.name == "marquet"]
        caplog.clear()
        return texts

    with caplog.at_level(logging.WARNING, "marquet"):
        yield take
