"""Delta Lake tables whose logs are written by hand, for what delta-rs does not write."""

import json
import struct
import uuid
import zlib

import pyarrow as pa
import pyarrow.parquet as pq
from pyroaring import BitMap64

Z85 = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"


def z85(data):
    words = struct.iter_unpack(">I", data + bytes(-len(data) % 4))
    return "".join(Z85[word // 85**power % 85] for (word,) in words for power in (4, 3, 2, 1, 0))


def bitmap(rows):
    numbers = BitMap64(rows)
    numbers.run_optimize()
    return struct.pack("<I", 1681511377) + numbers.serialize()


def framed(rows):
    """A deletion vector as it lies in a file of Delta Lake or in a Puffin file."""
    body = bitmap(rows)
    return struct.pack(">I", len(body)) + body + struct.pack(">I", zlib.crc32(body))


def field(name, kind, **metadata):
    return {"name": name, "type": kind, "nullable": True, "metadata": metadata}


def mapped(name, kind, number, physical):
    names = {"delta.columnMapping.id": number, "delta.columnMapping.physicalName": physical}
    return field(name, kind, **names)


def definition(fields, partitions=(), **configuration):
    return {
        "metaData": {
            "id": "11111111-2222-3333-4444-555555555555",
            "format": {"provider": "parquet", "options": {}},
            "schemaString": json.dumps({"type": "struct", "fields": fields}),
            "partitionColumns": list(partitions),
            "configuration": configuration,
        }
    }


def protocol(*features):
    lists = {"readerFeatures": list(features), "writerFeatures": list(features)}
    return {"protocol": {"minReaderVersion": 3, "minWriterVersion": 7, **lists}}


def removal(add):
    return {"remove": {"dataChange": True, "deletionTimestamp": 1, **add["add"]}}


class Log:
    def __init__(self, root, *first_actions):
        self.root, self.folder, self.version = root, root / "_delta_log", -1
        self.folder.mkdir(parents=True)
        self.commit(
            *(first_actions or (protocol("deletionVectors"), definition([field("n", "long")])))
        )

    def path(self, ending="json", version=None):
        return self.folder / f"{self.version if version is None else version:020}.{ending}"

    def commit(self, *actions):
        self.version += 1
        self.path().write_text("".join(json.dumps(action) + "\n" for action in actions))

    def file(self, name, rows, stats=None, **details):
        """Writes a data file, and gives the action that would add it."""
        rows = rows if isinstance(rows, pa.Table) else pa.table({"n": list(rows)})
        pq.write_table(rows, self.root / name)
        action = {"path": name, "size": (self.root / name).stat().st_size, "partitionValues": {}}
        action |= {"modificationTime": self.version, "dataChange": True, **details}
        return {"add": action | {"stats": json.dumps({"numRecords": len(rows), **(stats or {})})}}

    def without(self, add, rows, storage="u"):
        """The same action with a deletion vector."""
        vector = {
            "storageType": storage,
            "sizeInBytes": len(bitmap(rows)),
            "cardinality": len(rows),
        }
        if storage == "i":
            vector["pathOrInlineDv"] = z85(bitmap(rows))
        else:
            name = uuid.uuid4()
            path = self.root / "ab" / f"deletion_vector_{name}.bin"
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(b"\x01" + framed([0]) + framed(rows))
            vector["offset"] = 1 + len(framed([0]))
            vector["pathOrInlineDv"] = "ab" + z85(name.bytes) if storage == "u" else path.as_uri()
        return {"add": add["add"] | {"deletionVector": vector}}
