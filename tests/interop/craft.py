"""Builds and edits Parquet files byte by byte, for what no writer of today produces.

A Thrift struct is a dict from field id to value. The ids are those of parquet.thrift.
"""

import io
import struct
from dataclasses import dataclass, field

BOOLEAN, INT32, INT64, INT96, FLOAT, DOUBLE, BYTE_ARRAY, FIXED = range(8)
REQUIRED, OPTIONAL, REPEATED = range(3)
UTF8, MAP, MAP_KEY_VALUE, LIST, ENUM, DECIMAL = range(6)
UINT_64, BSON, INTERVAL = 14, 20, 21
PLAIN, RLE, BIT_PACKED, DELTA, DELTA_BYTE_ARRAY, RLE_DICTIONARY = 0, 3, 4, 5, 7, 8
SNAPPY, GZIP, LZ4, ZSTD = 1, 2, 5, 6


class I8(int):
    pass


class I16(int):
    pass


class I64(int):
    """A plain `int` is 32 bits."""


WIRE_TYPES = {bool: 1, I8: 3, I16: 4, int: 5, I64: 6, bytes: 8, list: 9, dict: 12}


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def zigzag(number):
    return varint(number << 1 ^ number >> 63)


def encode(value):
    if isinstance(value, bool):
        return bytes([1 if value else 2])
    if isinstance(value, int):
        return bytes([value]) if isinstance(value, I8) else zigzag(value)
    if isinstance(value, bytes):
        return varint(len(value)) + value
    if isinstance(value, list):
        element = WIRE_TYPES[type(value[0])] if value else 12
        return bytes([0xF0 | element]) + varint(len(value)) + b"".join(map(encode, value))
    out, last = b"", 0
    for key, item in sorted(value.items()):
        if item is None:
            continue
        wire = 2 if item is False else WIRE_TYPES[type(item)]
        out += bytes([(key - last) << 4 | wire]) if key - last < 16 else bytes([wire]) + zigzag(key)
        out += b"" if isinstance(item, bool) else encode(item)
        last = key
    return out + b"\0"


def read_varint(stream):
    byte = stream.read(1)[0]
    return byte if byte < 128 else byte & 127 | read_varint(stream) << 7


def decode(stream, wire=12):
    if wire <= 3:
        byte = stream.read(1)[0]
        return I8(byte) if wire == 3 else byte == 1
    if wire <= 6:
        number = read_varint(stream)
        return {4: I16, 5: int, 6: I64}[wire](number >> 1 ^ -(number & 1))
    if wire == 8:
        return stream.read(read_varint(stream))
    if wire == 9:
        count, element = divmod(stream.read(1)[0], 16)
        return [
            decode(stream, element) for _ in range(count if count < 15 else read_varint(stream))
        ]
    fields, key = {}, 0
    while header := stream.read(1)[0]:
        delta, wire = divmod(header, 16)
        key = key + delta if delta else decode(stream, 5)
        fields[key] = wire == 1 if wire <= 2 else decode(stream, wire)
    return fields


class Editor:
    """`with Editor(path) as file:` changes `file.footer` and `file.body`, and saves them."""

    def __init__(self, path):
        self.path = path
        data = path.read_bytes()
        start = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
        self.body = bytearray(data[:start])
        self.footer = decode(io.BytesIO(data[start:]))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.path.write_bytes(self.body + ending(self.footer))

    def chunk(self, column=0, row_group=0):
        return self.footer[4][row_group][1][column]

    def metadata(self, column=0, row_group=0):
        return self.chunk(column, row_group)[3]

    def struct_at(self, offset):
        return decode(io.BytesIO(self.body[offset:]))

    def edit_index(self, key, change):
        """`key` is 4 for the first chunk's offset index, or 6 for its column index."""
        index = self.struct_at(self.chunk()[key])
        change(index)
        self.chunk().update(append(self.body, key, index))


def append(body, key, index):
    encoded = encode(index)
    body += encoded
    return {key: I64(len(body) - len(encoded)), key + 1: len(encoded)}


def ending(footer):
    encoded = encode(footer)
    return encoded + struct.pack("<I", len(encoded)) + b"PAR1"


def leaf(name, physical, repetition=OPTIONAL, converted=None, length=None, precision=None):
    scale = None if precision is None else 0
    return [
        {
            1: physical,
            2: length,
            3: repetition,
            4: name.encode(),
            6: converted,
            7: scale,
            8: precision,
        }
    ]


def group(name, children, repetition=OPTIONAL, converted=None):
    head = {3: repetition, 4: name.encode(), 5: len(children), 6: converted}
    return [head, *(element for child in children for element in child)]


def plain(code, *items):
    """Numbers by their `struct` code, or byte arrays for "s"."""
    if code == "s":
        return b"".join(struct.pack("<I", len(item)) + item for item in items)
    return struct.pack(f"<{len(items)}{code}", *items)


def runs(items):
    """Run-length encoding, for a width of 1 to 8 bits."""
    return b"".join(bytes([2, item]) for item in items)


def prefixed(data):
    return struct.pack("<I", len(data)) + data


@dataclass
class Page:
    header: dict
    body: bytes
    values: int = 0
    rows: int = 0

    def encoded(self):
        return encode({2: len(self.body), **self.header, 3: len(self.body)}) + self.body

    def compressed(self, compress):
        return Page({**self.header, 2: len(self.body)}, compress(self.body), self.values, self.rows)


def data_page(data, count=None, definition=None, repetition=None, encoding=PLAIN):
    count = len(definition) if count is None else count
    levels = b"".join(prefixed(runs(each)) for each in (repetition, definition) if each is not None)
    rows = count if repetition is None else repetition.count(0)
    return Page({1: 0, 5: {1: count, 2: encoding, 3: RLE, 4: RLE}}, levels + data, count, rows)


def data_page_v2(data, definition, encoding=PLAIN, uncompressed=None):
    """Of a flat optional column. It does not say whether it is compressed."""
    levels, count = runs(definition), len(definition)
    details = {1: count, 2: definition.count(0), 3: count, 4: encoding, 5: len(levels), 6: 0}
    size = len(levels) + (len(data) if uncompressed is None else uncompressed)
    return Page({1: 3, 2: size, 8: details}, levels + data, count, count)


def dictionary_page(data, count):
    return Page({1: 2, 7: {1: count, 2: PLAIN}}, data)


@dataclass
class Chunk:
    pages: list
    codec: int = 0
    statistics: dict | None = None
    indexed: bool = False
    column_index: dict | None = None
    overrides: dict = field(default_factory=dict)

    def place(self, body, physical):
        """Appends the chunk, and gives its entry for the footer. As in old files, the offset of its
        data pages is that of its dictionary."""
        start, row, locations = len(body), 0, []
        for page in self.pages:
            encoded = page.encoded()
            if 7 not in page.header:
                locations.append({1: I64(len(body)), 2: len(encoded), 3: I64(row)})
            body += encoded
            row += page.rows
        size, count = I64(len(body) - start), I64(sum(page.values for page in self.pages))
        metadata = {1: physical, 2: [PLAIN], 3: [b"x"], 4: self.codec, 5: count, 6: size, 7: size}
        entry = {2: I64(0), 3: {**metadata, 9: I64(start), 12: self.statistics, **self.overrides}}
        if self.indexed or self.column_index:
            entry |= append(body, 4, {1: locations})
        if self.column_index:
            entry |= append(body, 6, self.column_index)
        return entry


def build(path, fields, *row_groups, created_by="a test"):
    """Each row group is a list of a `Chunk` for each leaf."""
    schema = group("schema", fields, None)
    types = [element[1] for element in schema if 1 in element]
    body, groups = bytearray(b"PAR1"), []
    for chunks in row_groups:
        entries = [chunk.place(body, kind) for chunk, kind in zip(chunks, types, strict=True)]
        groups.append({1: entries, 2: I64(0), 3: I64(sum(page.rows for page in chunks[0].pages))})
    rows = I64(sum(each[3] for each in groups))
    footer = {
        1: 1,
        2: schema,
        3: rows,
        4: groups,
        6: created_by.encode(),
        7: [{1: {}}] * len(types),
    }
    path.write_bytes(body + ending(footer))
    return path
