"""One Spark cluster for all the tests: two executor processes of one core, on loopback."""

import os
import sys

import marquet.spark
import pytest
from pyspark.sql import SparkSession

# The jobs are too short to repay the optimising compiler or a concurrent collector.
JAVA_OPTIONS = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


@pytest.fixture(scope="session")
def warehouse(tmp_path_factory):
    """Where Spark's own Iceberg catalog, `java`, keeps its tables."""
    return tmp_path_factory.mktemp("warehouse")


@pytest.fixture(scope="session")
def spark(minio, warehouse, tmp_path_factory):
    """Executors find MinIO by their environment, as they would find S3."""
    jars = os.environ["SPARK_TABLE_JARS"]
    settings = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.executor.memory": "768m",
        "spark.task.maxFailures": "2",
        "spark.sql.adaptive.enabled": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.warehouse.dir": tmp_path_factory.mktemp("spark"),
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension,"
        "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    }
    for process in ("driver", "executor"):
        settings[f"spark.{process}.extraClassPath"] = jars
        settings[f"spark.{process}.extraJavaOptions"] = JAVA_OPTIONS
    for catalog in ("java", "default_iceberg"):  # The second reads tables by path.
        settings[f"spark.sql.catalog.{catalog}"] = "org.apache.iceberg.spark.SparkCatalog"
        settings[f"spark.sql.catalog.{catalog}.type"] = "hadoop"
        settings[f"spark.sql.catalog.{catalog}.warehouse"] = warehouse
    environment = {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_LOCAL_HOSTNAME": "127.0.0.1"}
    environment |= {"PYSPARK_PYTHON": sys.executable, **minio.env}
    with pytest.MonkeyPatch.context() as patch:
        for name, value in environment.items():
            patch.setenv(name, value)
        builder = SparkSession.builder.master("local-cluster[2,1,768]")
        with builder.config(map={k: str(v) for k, v in settings.items()}).getOrCreate() as session:
            marquet.spark.register(session)
            yield session


@pytest.fixture(scope="session")
def run():
    """Runs a query, and gives its sorted ids with the number of rows that its scan produced."""

    def ids_and_scanned(frame):
        ids = sorted(row.id for row in frame.collect())
        scan = frame._jdf.queryExecution().executedPlan().collectLeaves().head()
        return ids, scan.metrics().apply("numOutputRows").value()

    return ids_and_scanned
