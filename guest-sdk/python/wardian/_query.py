"""Walks over a query's rows, or over its columns."""

import struct
from collections.abc import Iterator, Sequence
from typing import Any, Generic, Self, TypeVar, TypeVarTuple, overload

from . import _host as host
from ._columns import Table
from ._ids import Entity, Level, RowState
from ._kinds import Reader
from ._run import Copy, Run
from ._schema import take_chunk
from ._terms import ENABLED, MAYBE_READ, MAYBE_WRITE, READ, STATE, WRITE, Shape, Term

T = TypeVar("T")
U = TypeVar("U")
Ts = TypeVarTuple("Ts")
Rest = TypeVarTuple("Rest")

_HEADER = struct.Struct("<QI")
#: A batch of up to so many rows, as in a test, is searched for writes that lack `Mut`.
_CHECKED_ROWS = 32


class Batch:
    """Some rows of a query, as columns."""

    def __init__(self, shape: Shape, data: bytes) -> None:
        self._shape, reader = shape, Reader(data, _HEADER.size)
        self._next, self._count = _HEADER.unpack_from(data)
        ids: Any = memoryview(take_chunk(reader)).cast("Q")
        #: The entity of each row.
        self.entities: Sequence[Entity] = ids
        self._chunks: dict[Term, Any] = {}
        for term in shape.given:
            chunk, is_plain = take_chunk(reader), term.op in (STATE, ENABLED)
            self._chunks[term] = chunk if is_plain else Table(term.layout, chunk, self._count, term.op > WRITE)

    def __len__(self) -> int:
        """The number of rows."""
        return int(self._count)

    def __getitem__(self, component: type) -> Any:
        """A component's columns by field: a `memoryview` for a number, and a list where it is not fixed."""
        table = self._chunk(component, READ, WRITE, MAYBE_READ, MAYBE_WRITE)
        return table.view(table.layout.index in self._shape.writes)

    def present(self, component: type) -> Sequence[int]:
        """For an optional component, 1 where the entity has it."""
        present: Sequence[int] = self._chunk(component, MAYBE_READ, MAYBE_WRITE).present
        return present

    def states(self, component: type) -> Sequence[int]:
        """The column of a `StateOf`, as the numbers of `RowState`."""
        return bytes(self._chunk(component, STATE))

    def enabled(self, component: type) -> Sequence[int]:
        """The column of an `IsEnabled`: 1 where it is."""
        return bytes(self._chunk(component, ENABLED))

    def _chunk(self, component: type, *ops: int) -> Any:
        for term, chunk in self._chunks.items():
            if term.layout.cls is component and term.op in ops:
                return chunk
        raise LookupError(f"the query has no such term on `{component.__name__}`; add one to its hint")

    def _tables(self) -> list[tuple[int, Term, Table]]:
        terms = enumerate(self._chunks.items(), 1)
        return [(number, term, table) for number, (term, table) in terms if isinstance(table, Table)]

    def _write(self) -> None:
        for number, term, table in self._tables():
            if term.writes:
                host.ask(host.calls.write_batch, self._shape.index, number, table.chunk())


class _ColumnWalk:
    """Holds the batch that a loop over columns is at."""

    def __init__(self, shape: Shape) -> None:
        self.shape, self.reads, self.writes = shape, shape.reads, shape.writes
        self.batch: Batch | None = None

    def flush(self) -> None:
        if self.batch:
            self.batch._write()

    def refresh(self) -> None:
        if self.batch:
            for _, term, table in self.batch._tables():
                table.reload(host.ask(host.calls.get_many, list(self.batch.entities), term.layout.index))

    def close(self) -> None:
        self.flush()
        self.batch = None


class _RowWalk(_ColumnWalk):
    """Holds the objects of a batch. Once they have been flushed early, the rest are fetched one by one."""

    def start(self, batch: Batch) -> list[Any]:
        """Gives a column of objects for each item."""
        self.batch, self.at = batch, 0
        self.copies: list[Copy] | None = None
        self.objects = {term: table.objects() for _, term, table in batch._tables()}
        return [self._column(batch, term) for term in self.shape.items]

    def _column(self, batch: Batch, term: Term | None) -> Any:
        if term is None:
            return batch.entities
        chunk = batch._chunks[term]
        if term in self.objects:
            return chunk.optional(self.objects[term]) if term.is_nullable else self.objects[term]
        return list(map(RowState if term.op == STATE else bool, chunk))

    def _copy(self, batch: Batch, term: Term, row: bytes | None) -> Copy:
        return Copy(batch.entities[self.at], term.layout, self.objects[term][self.at], term.writes, row)

    def _write(self, batch: Batch) -> None:
        for _, term, table in batch._tables():
            if term.writes:
                table.store(self.objects[term])
            elif len(batch) <= _CHECKED_ROWS:
                table.store(self.objects[term])
                if table.chunk() != table.given:
                    name = term.layout.cls.__name__
                    host.calls.log(int(Level.ERROR), f"a change to `{name}` was lost; put `Mut[{name}]` in its query")
        batch._write()

    def flush(self) -> None:
        if self.batch and self.copies is None:
            self._write(self.batch)
            rows = ((term, term.layout.to_row(column[self.at])) for term, column in self.objects.items())
            self.copies = [self._copy(self.batch, term, row) for term, row in rows]
        elif self.batch:
            for copy in self.copies or ():
                copy.flush()

    def refresh(self) -> None:
        for copy in (self.batch and self.copies) or ():
            copy.refresh()

    def fetch(self, batch: Batch, at: int, row: list[Any]) -> bool:
        """Moves on to a row, and says whether the entity still has what the query needs."""
        self.flush()
        self.at, self.copies, copies = at, [], {}
        for term in self.objects:
            copy = copies[term] = self._copy(batch, term, None)
            copy.refresh()
            if copy.row is None and term.op <= WRITE:
                return False
        self.copies = list(copies.values())
        for place, item in enumerate(self.shape.items):
            if item and item.is_nullable:
                row[place] = None if copies[item].row is None else copies[item].value
        return True

    def close(self) -> None:
        if self.batch and self.copies is None:
            self._write(self.batch)
        else:
            self.flush()
        self.batch = None


class Query(Generic[*Ts]):
    """The entities that have some components. A function gets one for each parameter with this hint.

    Filters go in `Annotated`, as in `Annotated[Query[Entity, Mut[Oil]], Without(Wet)]`.
    """

    def __init__(self, run: Run, shape: Shape, sectors: list[int] | None = None) -> None:
        self._run, self._shape, self._sectors = run, shape, sectors

    def in_sectors(self, *sectors: int) -> Self:
        """The same query, over at most 4,096 sectors."""
        return type(self)(self._run, self._shape, list(sectors))

    def count(self) -> int:
        """The number of rows."""
        walk = _ColumnWalk(self._shape)
        walk.writes = set()
        return sum(map(len, self._walk(walk)))

    def batches(self) -> Iterator[Batch]:
        """Walks the rows as columns, thousands at a time."""
        walk = _ColumnWalk(self._shape)
        for batch in self._walk(walk):
            walk.batch = batch
            yield batch

    @overload
    def __iter__(self: "Query[T]") -> Iterator[T]: ...
    @overload
    def __iter__(self: "Query[T, U, *Rest]") -> Iterator[tuple[T, U, *Rest]]: ...
    def __iter__(self) -> Iterator[Any]:
        """Walks the rows as objects. Changes to one count until the loop moves on from it."""
        walk = _RowWalk(self._shape)
        for batch in self._walk(walk):
            columns = walk.start(batch)
            is_single = len(columns) == 1
            for at, row in enumerate(columns[0] if is_single else zip(*columns, strict=True)):
                if walk.copies is None:
                    walk.at = at
                    yield row
                elif walk.fetch(batch, at, items := [row] if is_single else list(row)):
                    yield items[0] if is_single else tuple(items)

    def _walk(self, walk: _ColumnWalk) -> Iterator[Batch]:
        run, shape, position = self._run, self._shape, 0
        run.settle([term.layout.index for term in shape.filters])
        run.hold(walk)
        run.walks += 1
        try:
            while True:
                batch = Batch(shape, host.calls.next_batch(shape.index, position, self._sectors))
                if batch:
                    yield batch
                if not (position := batch._next):
                    return
                walk.close()
        finally:
            run.walks -= 1
            try:
                run.release(walk)
            except Exception as error:
                # After a `break` this runs as the generator is freed, where an exception would be dropped.
                run.failure = run.failure or error
