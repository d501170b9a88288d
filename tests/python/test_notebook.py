"""What a notebook shows is HTML in which users' text stays text."""

import html.parser

import marquet

HOSTILE = '<script>alert("x")</script>&amp;'


class Page(html.parser.HTMLParser):
    def __init__(self, thing):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(thing._repr_html_())

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts.append(data)


def test_everything_shows_its_columns_with_no_request(tmp_path):
    folder = tmp_path / "<b>"
    folder.mkdir()
    marquet.write({HOSTILE: [HOSTILE] * 12}, folder / "<i>.parquet")
    file = marquet.open(folder / "<i>.parquet")
    table = marquet.iceberg.Catalog(tmp_path / "<u>").create_table("db.t", file.schema)
    handles = [file, marquet.open(folder), table, table.at(table.append(file.read()).id)]
    (batch,) = file.read()
    before = [handle.metrics for handle in handles]
    for thing in *handles, file.read(), file.schema, batch:
        page = Page(thing)
        assert HOSTILE in page.texts
        assert page.tags <= {"div", "p", "strong", "table", "thead", "tbody", "tr", "th", "td"}
    assert [handle.metrics for handle in handles] == before
    assert {"12", file.name} <= set(Page(file).texts)
    assert Page(batch).texts[-1] == "and 2 more rows"
    assert "db.t" in Page(table).texts
    file.close()
    assert Page(file).texts == ["File, closed"]


def test_a_wide_schema_is_cut():
    texts = Page(marquet.Schema({f"c{n}": "int8" for n in range(5000)})).texts
    assert texts[-3:] == ["c99", "int8", "and 4,900 more columns"]
