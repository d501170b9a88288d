"""Geometries and geographies: their statistics, and their name in Arrow."""

import json
import math
import random
import struct

import duckdb
import marquet
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from interop import craft
from interop.tables import read, write

GEOMETRY, GEOGRAPHY, KARNEY = {17: {}}, {18: {}}, {18: {2: 4}}


def vertices(points, order="<"):
    return b"".join(struct.pack(f"{order}{len(each)}d", *each) for each in points)


def point(*axes, code=1, order="<"):
    return struct.pack(f"{order}BI", order == "<", code) + vertices([axes], order)


def line(*points):
    return struct.pack("<BII", 1, 2, len(points)) + vertices(points)


def polygon(*points):
    return struct.pack("<BIII", 1, 3, 1, len(points) + 1) + vertices([*points, points[0]])


def collection(*parts):
    return struct.pack("<BII", 1, 7, len(parts)) + b"".join(parts)


def annotated(annotation, name="g"):
    encoded = craft.encode(annotation).hex()
    return pa.field(name, pa.binary(), metadata={"marquet:logical_type": encoded})


def statistics(path, column=-1):
    """Of each row group, as pyarrow reads them."""
    footer = pq.read_metadata(path)
    groups = map(footer.row_group, range(footer.num_row_groups))
    found = [group.column(column % footer.num_columns).geo_statistics for group in groups]
    return [each and each.to_dict() for each in found]


def box_of(found):
    box = found and [found[name] for name in ("xmin", "xmax", "ymin", "ymax")]
    return None if not box or box[0] is None else box


@pytest.fixture
def written(path):
    def run(annotation, shapes, **options):
        write(pa.table([shapes], pa.schema([annotated(annotation)])), path, **options)
        return statistics(path)

    return run


@pytest.mark.parametrize("by_command", [False, True])
@pytest.mark.parametrize("name", ["geospatial", "crs-default", "geography-points"])
def test_a_rewrite_has_the_type_and_statistics_of_the_original(
    data_dir, path, cli, name, by_command
):
    source = data_dir / f"parquet-testing/{name}.parquet"
    original = pq.ParquetFile(source)
    for group, theirs in enumerate(statistics(source)):
        if by_command:
            cli("read", source, "--row-groups", group, "--output", path, "--overwrite")
        else:
            write(marquet.read(source, row_groups=[group]), path)
        assert pq.ParquetFile(path).schema.equals(original.schema)
        [ours] = statistics(path)
        if not theirs or not theirs["geospatial_types"]:
            assert ours is None
            continue
        assert ours["geospatial_types"] == theirs["geospatial_types"]
        if name != "geography-points":
            assert ours == theirs
        elif max(abs(theirs["ymin"]), theirs["ymax"]) < 60:  # Nearer a pole, boxes may differ.
            assert box_of(ours) == pytest.approx(box_of(theirs))


def test_statistics_are_those_of_each_row_groups_own_rows(written, path, tmp_path, cli):
    shapes = [point(n, -n) if n % 3 else None for n in range(60_000)]
    found = written(GEOMETRY, shapes, row_group_rows=40_000, page_bytes=4096)
    assert list(map(box_of, found)) == [
        [1, 39_998, -39_998, -1],
        [40_000, 59_999, -59_999, -40_000],
    ]
    cli("write", path, tmp_path / "merged.parquet")
    assert box_of(*statistics(tmp_path / "merged.parquet")) == [1, 59_999, -59_999, -1]
    write(marquet.read(path, limit=3), tmp_path / "few.parquet")
    assert box_of(*statistics(tmp_path / "few.parquet")) == [1, 2, -2, -1]


def test_byte_orders_axes_nan_and_repeated_values(written):
    inner = collection(point(-3, 4, order=">"), point(math.nan, 9))
    [found] = written(GEOMETRY, [inner, point(1, 2, 7, code=2001, order=">")] * 500)
    assert found["geospatial_types"] == [7, 2001]
    assert (box_of(found), found["zmin"], found["mmin"]) == ([-3, 1, 2, 9], None, 7)


def test_a_geometry_inside_a_list_has_statistics(path):
    schema = pa.schema([("shapes", pa.list_(annotated(GEOMETRY, "element")))])
    write(pa.table([[[point(1, 2), None], [], None, [point(3, 4)]]], schema), path)
    assert box_of(*statistics(path)) == [1, 3, 2, 4]


def test_bytes_that_are_not_wkb_are_kept_and_leave_no_statistics(written, path):
    good = collection(polygon((0, 0), (1, 0), (1, 1)), point(5, 5))
    deep = struct.pack("<BII", 1, 7, 1) * 100_000 + point(1, 1)
    endless = [struct.pack("<BII", 1, kind, 2**32 - 1) for kind in (2, 3, 7)]
    unknown = [point(1, 1, code=code) for code in (0, 8, 4001, 0x20000001)]
    bad = [good[:end] for end in range(len(good))] + [good + b"\0", deep, *endless, *unknown]
    shapes = [shape for each in bad for shape in (good, each)]
    assert written(GEOMETRY, shapes, row_group_rows=2) == [None] * len(bad)
    assert read(path)["g"].to_pylist() == shapes


@pytest.mark.parametrize(
    ("annotation", "shapes", "box"),
    [
        (GEOMETRY, [line((170, 1), (-170, 2))], [-170, 170, 1, 2]),
        (GEOGRAPHY, [line((170, 0), (-170, 0))], [170, -170, 0, 0]),
        (GEOGRAPHY, [line((-45, 45), (45, 45))], [-45, 45, 45, math.degrees(math.atan(2**0.5))]),
        (GEOGRAPHY, [line((0, -80), (180, -80))], [-180, 180, -90, -80]),
        (GEOGRAPHY, [line((0, 0), (180, 0))], [-180, 180, -90, 90]),
        (GEOGRAPHY, [polygon((0, 0), (10, 0), (0, 10))], [0, 10, 0, 10]),
        (GEOGRAPHY, [polygon((0, 0), (0, 10), (10, 0))], None),  # It may be the rest of the world.
        (GEOGRAPHY, [polygon((0, 80), (120, 80), (-120, 80))], None),
        (GEOGRAPHY, [point(1, 1), point(500_000, 1)], None),
        (KARNEY, [point(179, 1), point(-179, 2)], [179, -179, 1, 2]),
        (KARNEY, [line((0, 0), (1, 1))], None),
    ],
)
def test_a_box_follows_the_edges_or_is_left_out(written, annotation, shapes, box):
    [found] = written(annotation, shapes)
    assert found["geospatial_types"]
    assert box_of(found) == (box and pytest.approx(box, abs=1e-6))


def test_every_point_of_a_great_arc_is_in_its_box(written):
    rng = random.Random(1)
    arcs = [[(rng.uniform(-180, 180), rng.uniform(-90, 90)) for _ in "ab"] for _ in range(300)]
    found = written(GEOGRAPHY, [line(*arc) for arc in arcs], row_group_rows=1)
    for arc, (west, east, south, north) in zip(arcs, map(box_of, found), strict=True):
        lon, lat = np.radians(arc).T
        ends = np.array([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])
        share = np.linspace(0, 1, 5001)[1:-1]
        x, y, z = ends @ [share, 1 - share]
        lons, lats = np.degrees([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))])
        assert ((lons - west) % 360 <= (east - west) % 360).all()
        assert south <= lats.min() < south + 1
        assert north - 1 < lats.max() <= north


LON_LAT = {"crs": "OGC:CRS84", "crs_type": "authority_code"}
PROJJSON = {"type": "ProjectedCRS", "name": "é" * 200}


@pytest.mark.parametrize(
    ("annotation", "expected"),
    [
        (GEOMETRY, LON_LAT),
        (GEOGRAPHY, LON_LAT | {"edges": "spherical"}),
        (KARNEY, LON_LAT | {"edges": "karney"}),
        ({18: {1: b"EPSG:4269", 2: 1}}, {"crs": "EPSG:4269", "edges": "vincenty"}),
        ({17: {1: b"srid:5070"}}, {"crs": "5070", "crs_type": "srid"}),
        ({17: {1: json.dumps(PROJJSON).encode()}}, {"crs": PROJJSON}),
        ({17: {1: b"projjson:mine"}}, {"crs": PROJJSON, "crs_type": "projjson"}),
        ({17: {1: b"projjson:lost"}}, {"crs": "projjson:lost"}),
        ({17: {1: b'{"a\xff'}}, {"crs": '{"a\ufffd'}),
        ({18: {2: 5}}, None),
        ({17: {3: 1}}, None),
    ],
)
def test_arrow_gets_the_crs_and_edges_as_geoarrow(path, tmp_path, annotation, expected):
    keys = {"mine": json.dumps(PROJJSON)}
    write(pa.table([[point(1, 2)]], pa.schema([annotated(annotation)], keys)), path)
    copy = write(read(path), tmp_path / "copy.parquet")
    for each in (path, copy):
        said = read(each).schema.field("g").metadata
        assert said.get(b"ARROW:extension:name") == (expected and b"geoarrow.wkb")
        assert json.loads(said.get(b"ARROW:extension:metadata", "null")) == expected
        assert craft.Editor(each).footer[2][1][10] == annotation


def test_a_trip_through_arrow_leaves_the_file_as_it_was(written, path, tmp_path):
    written(GEOGRAPHY, [point(1, 2)])
    assert write(read(path), tmp_path / "copy.parquet").read_bytes() == path.read_bytes()


def test_duckdb_takes_a_geometry_and_refuses_a_geography(written, path):
    written(GEOMETRY, [point(1, 2)])
    for rows in (duckdb.from_arrow(read(path)), duckdb.read_parquet(str(path))):
        assert rows.select("st_astext(g)").fetchall() == [("POINT (1 2)",)]
    written(GEOGRAPHY, [point(1, 2)])
    with pytest.raises(duckdb.NotImplementedException, match="non-planar"):
        duckdb.from_arrow(read(path))


def test_geoarrow_alone_does_not_change_the_parquet_type(path):
    extension = {b"ARROW:extension:name": b"geoarrow.wkb", b"ARROW:extension:metadata": b"{}"}
    write(pa.table([[point(1, 2)]], pa.schema([pa.field("g", pa.binary(), True, extension)])), path)
    assert 10 not in craft.Editor(path).footer[2][1]
    assert read(path).schema.field("g").metadata == extension
