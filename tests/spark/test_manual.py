"""The samples in docs/spark.md run, in order."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def test_the_samples_run(spark, minio, tmp_path):
    text = (ROOT / "docs/spark.md").read_text()
    text = text.replace("s3://bucket/", minio.url("manual/")).replace("/srv", str(tmp_path))
    names = {}
    for number, sample in enumerate(re.findall(r"```python\n(.*?)```", text, re.DOTALL)):
        exec(compile(sample, f"sample {number}", "exec"), names)
    assert names["found"] == [(123, "name 123")]
    assert names["table"].num_rows == 1100
