import uuid

import marquet
import pytest
from pyiceberg.catalog.sql import SqlCatalog


class Lake:
    """One SQLite catalog, as marquet (`ours`) and PyIceberg (`theirs`) see it."""

    def __init__(self, folder, s3=None):
        self.folder = folder
        self.uri = f"sqlite:///{folder}/catalog.db"
        self.warehouse = s3.url(uuid.uuid4().hex) if s3 else f"file://{folder}/warehouse"
        properties = {}
        if s3:
            properties = {f"s3.{name.replace('_', '-')}": v for name, v in s3.storage.items()}
        self.ours = marquet.iceberg.Catalog(
            self.uri, warehouse=self.warehouse, storage=s3 and s3.storage
        )
        self.theirs = SqlCatalog("default", uri=self.uri, warehouse=self.warehouse, **properties)
        self.theirs.create_namespace("db")

    def stored(self, pattern):
        return sorted((self.folder / "warehouse").rglob(pattern))


@pytest.fixture
def lake(tmp_path):
    return Lake(tmp_path)


@pytest.fixture
def s3_lake(tmp_path, minio):
    return Lake(tmp_path, minio)


@pytest.fixture(params=["lake", "s3_lake"])
def any_lake(request):
    return request.getfixturevalue(request.param)
