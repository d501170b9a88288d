"""Folders that other programs wrote."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest


def put(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path)


@pytest.fixture
def drifted(tmp_path):
    put(tmp_path / "in/day=1/a.parquet", id=[1, 2], price=[7, None], zip=[10001, None])
    put(tmp_path / "in/day=2/a.parquet", zip=["00501"], price=[1.5], id=[3])
    (tmp_path / "in/_SUCCESS").touch()
    return tmp_path / "in"


def test_a_schema_settles_types_that_the_files_disagree_on(cli, drifted, tmp_path):
    out = tmp_path / "out.parquet"
    assert "marquet write with --schema" in cli.error("read", drifted)
    assert "(try --schema 'zip string')" in cli.error("write", drifted, out)
    cli("write", drifted, out, "--schema", "zip string", "--key", "id")
    assert pq.read_table(out).to_pydict() == {
        "id": [1, 2, 3],
        "price": [7.0, None, 1.5],
        "zip": ["10001", None, "00501"],
        "day": [1, 1, 2],
    }
    assert "1.5" in cli.error("write", drifted, out, "--schema", "price int64, zip string")


def test_columns_that_are_left_out_need_not_agree(cli, drifted, tmp_path):
    out = tmp_path / "out.parquet"
    cli("write", drifted, out, "--columns", "day,id")
    assert list(pq.read_table(out).to_pydict().items()) == [("day", [1, 1, 2]), ("id", [1, 2, 3])]
    assert 'did you mean "price"' in cli.error("write", drifted, out, "--columns", "prize")


def test_names_that_differ_only_in_case_get_a_note(cli, tmp_path):
    put(tmp_path / "in/a.parquet", id=[1])
    put(tmp_path / "in/b.parquet", ID=[2])
    assert "letter case" in cli("write", tmp_path / "in", tmp_path / "out.parquet").stderr


def test_a_delta_table_is_not_taken_for_a_plain_folder(cli, tmp_path, minio):
    put(tmp_path / "t/replaced.parquet", id=[1])
    (tmp_path / "t/_delta_log").mkdir()
    (tmp_path / "t/_delta_log/00000000000000000000.json").write_text("{}")
    for name in ("replaced.parquet", "_delta_log/00000000000000000000.json"):
        minio.put(f"delta/{name}", (tmp_path / "t" / name).read_bytes())
    for folder in (tmp_path / "t", minio.url("delta")):
        assert "its log has no protocol" in cli.error("read", folder, env=minio.env)
        assert cli("read", f"{folder}/**/*.parquet", "--count", env=minio.env).stdout == "1\n"


@pytest.mark.parametrize(
    ("given", "advised"),
    [
        ("in", "in/**/*.parquet"),
        ("in/", "in/**/*.parquet"),
        ("in/**", "in/**/*.parquet"),
        ("in/*", "in/*.parquet"),
        ("in/*.*", "in/*.parquet"),
    ],
)
def test_a_stray_readme_gets_the_pattern_that_leaves_it_out(cli, tmp_path, given, advised):
    put(tmp_path / "in/a.parquet", id=[1])
    put(tmp_path / "in/more/b.parquet", id=[2])
    (tmp_path / "in/README.md").write_text("# Orders\n\nOne file a day.\n")
    message = cli.error("read", given, cwd=tmp_path)
    assert "in/README.md: not a Parquet file" in message
    assert message.endswith(f"give '{advised}')")
    rows = cli("read", advised, "--count", cwd=tmp_path).stdout
    assert rows == ("2\n" if "**" in advised else "1\n")
