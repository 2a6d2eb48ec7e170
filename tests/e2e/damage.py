"""Makes recordings that are damaged, or well-formed but absurd."""
import copy
import json
import math
import struct
import zlib

import h5py

SEAL_BYTES = 24
ABSURD_NUMBERS = [math.nan, math.inf, -math.inf, 1e308, -1e308, 1e18, 1e12, 2 ** 31 - 1, -2 ** 31,
                  -1, -2, 0, 1, 2, 0.5, 99, 1e-300]
ABSURD_TEXTS = ["", "%s%n", "[", "\n\x1b[2J", "é" * 3000, "a/" * 300]
ABSURD_JSON = [None, True, [], {}, [[None, 1]], {"a": {"b": []}}, [{}], *ABSURD_TEXTS,
               *filter(math.isfinite, ABSURD_NUMBERS)]


def sealed(contents):
    return contents + struct.pack("<QI", len(contents), zlib.crc32(contents)) + b"RUNPROF SEAL"


def with_wrong_bytes(contents, chance):
    """Half of them are in a string heap, which has no checksum."""
    damaged = bytearray(contents)
    heaps = [at for at in range(len(contents)) if contents.startswith(b"GCOL", at)]
    for _ in range(chance.choice([1, 2, 8])):
        in_heap = chance.choice(heaps) + chance.randrange(4096)
        at = chance.choice([in_heap, chance.randrange(len(contents))])
        damaged[at % len(contents)] = chance.randrange(256)
    return bytes(damaged)


class Contents:
    """A recording's summary and tables, to be changed and saved in either form."""

    def __init__(self, path):
        def columns(group):
            return {name: (data.asstr() if data.dtype == object else data)[:].tolist()
                    for name, data in group.items()
                    if isinstance(data, h5py.Dataset) and name != "row"}

        with h5py.File(path) as file:
            self.version = int(file.attrs["format_version"])
            self.summary = json.loads(file.attrs["summary"])
            self.tables = {"/": columns(file), **{name: columns(group) for name, group in
                                                  file.items() if isinstance(group, h5py.Group)}}

    def with_absurd_cells(self, chance, share):
        """In that share of the columns: one cell, the last, or all."""
        changed = copy.deepcopy(self)
        for table in changed.tables.values():
            for cells in table.values():
                if chance.random() < share:
                    choices = ABSURD_TEXTS if isinstance(cells[0], str) else ABSURD_NUMBERS
                    value = chance.choice(choices)
                    for row in chance.choice([[chance.randrange(len(cells))], [-1],
                                              range(len(cells))]):
                        cells[row] = value
        return changed

    def with_absurd_summary(self, chance, share):
        def spoil(members):
            for key in list(members) if isinstance(members, dict) else range(len(members)):
                if chance.random() < share:
                    members[key] = copy.deepcopy(chance.choice(ABSURD_JSON))
                elif isinstance(members[key], (dict, list)):
                    spoil(members[key])

        changed = copy.deepcopy(self)
        spoil(changed.summary)
        return changed

    def save_hdf5(self, path, **storage):
        with h5py.File(path, "w") as file:
            file.attrs.update(format_version=self.version, summary=json.dumps(self.summary))
            for table, columns in self.tables.items():
                for name, cells in columns.items():
                    kind = h5py.string_dtype() if isinstance(cells[0], str) else "f8"
                    file.require_group(table).create_dataset(name, data=cells, dtype=kind,
                                                             **storage)
        return path

    def save_journal(self, path):
        """As a kill leaves it. docs/format.md describes the bytes."""
        def text(value):
            return value.encode() + b"\0"

        def varint(value):
            if value < 128:
                return bytes([value])
            return bytes([value & 127 | 128]) + varint(value >> 7)

        records = [b"S" + text(json.dumps({**self.summary, "complete": False}))]
        for number, (table, columns) in enumerate(self.tables.items()):
            records += [b"T", varint(number), text(table), varint(len(columns))]
            records += [text(name) + varint(isinstance(cells[0], str))
                        for name, cells in columns.items()]
            for row in zip(*columns.values()):
                records += [bytes([0x80 + number]), varint(2 ** len(row) - 1)]
                records += [text(cell) if isinstance(cell, str) else struct.pack("<Bd", 2, cell)
                            for cell in row]
        block = b"".join(records)
        path.write_bytes(b"RUNPROF JOURNAL\n" +
                         struct.pack("<III", self.version, len(block), zlib.crc32(block)) + block)
        return path
