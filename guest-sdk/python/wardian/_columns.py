"""One component of many entities, as a batch holds it."""

import struct
from array import array
from collections.abc import Sequence
from operator import attrgetter
from typing import Any

from ._kinds import WIDE, Column, Columns, Reader
from ._schema import MISFITS, Layout, put_chunk


class Table:
    """The chunk of one term. Its columns are views of `data`, so writing them writes that."""

    def __init__(self, layout: Layout, chunk: bytes, count: int, is_optional: bool) -> None:
        self.layout, self.count, self.start = layout, count, count if is_optional else 0
        self.given = chunk
        self.end = self.start + count * layout.packer.size
        self.data = memoryview(bytearray(chunk[: self.end]))
        self.present = self.data[: self.start]
        self.leaves: list[Any] = []
        at = self.start
        for leaf in layout.formats:
            width = struct.calcsize(leaf)
            column: Any = self.data[at : at + count * width]
            if leaf == WIDE:
                self.leaves.append([column[row : row + width] for row in range(0, len(column), width)])
            else:
                self.leaves.append(column.cast(leaf))
            at += count * width
        self.loose: list[list[Any]] = [[] for _ in layout.loose]
        self._decode(Reader(chunk, self.end))

    def _decode(self, reader: Reader) -> None:
        for column in self.loose:
            column.clear()
        for _ in range(self.count if self.loose else 0):
            for member, column in zip(self.layout.loose, self.loose, strict=True):
                reader.at += 4
                column.append(member.kind.decode(reader))

    def reload(self, many: bytes) -> None:
        """Takes in what `get-many` gives for the same entities."""
        skipped = self.count - self.start
        self.data[:] = many[skipped : skipped + self.end]
        before = [list(column) for column in self.loose]
        self._decode(Reader(many, skipped + self.end))
        for member, old, column in zip(self.layout.loose, before, self.loose, strict=True):
            column[:] = map(member.kind.renewed, old, column)

    def view(self, is_written: bool) -> Columns:
        leaves = (leaf if is_written or isinstance(leaf, list) else leaf.toreadonly() for leaf in self.leaves)
        loose = iter(self.loose)
        fields = {m.key: m.kind.view(leaves) if m.kind.leaves else next(loose) for m in self.layout.members}
        return Columns(fields)

    def objects(self) -> list[Any]:
        leaves, loose = iter(self.leaves), iter(self.loose)
        fields = [m.kind.gather(leaves) if m.kind.leaves else next(loose) for m in self.layout.members]
        return self.layout.fill(fields, self.count)

    def optional(self, objects: list[Any]) -> list[Any]:
        return [value if is_present else None for value, is_present in zip(objects, self.present, strict=True)]

    def store(self, objects: Sequence[object]) -> None:
        layout = self.layout
        try:
            fields = (m.kind.scatter(list(map(attrgetter(m.key), objects))) for m in layout.fixed)
            columns: list[Column] = [column for each in fields for column in each]
            for leaf, column, values in zip(layout.formats, self.leaves, columns, strict=True):
                if leaf == WIDE:
                    for place, value in zip(column, values, strict=True):
                        place[:] = value
                else:
                    column[:] = array(leaf, values)
            self.loose = [list(map(attrgetter(member.key), objects)) for member in layout.loose]
        except MISFITS:
            layout.explain(objects)
            raise

    def chunk(self) -> bytes:
        out = bytearray(self.data)
        try:
            for values in zip(*self.loose, strict=True):
                for member, value in zip(self.layout.loose, values, strict=True):
                    put_chunk(out, member.kind.encoded(value))
        except MISFITS:
            self.layout.explain(self.objects())
            raise
        return bytes(out)


def many(layout: Layout, data: bytes, count: int) -> list[Any]:
    """The values in what `get-many` gives."""
    table = Table(layout, data, count, True)
    return table.optional(table.objects())
