"""Queries: their terms, and walks over their rows or their columns."""

import struct
import typing
from collections.abc import Iterator, Sequence
from types import NoneType, UnionType
from typing import Annotated, Any, Generic, Self, TypeAlias, TypeVar, TypeVarTuple, overload

from . import host
from .columns import Table
from .errors import DeclarationError
from .ids import Entity, Level, RowState
from .kinds import Reader
from .run import Copy, Run
from .schema import COMPONENT, Layout, layout_of, take_chunk

T = TypeVar("T")
U = TypeVar("U")
Ts = TypeVarTuple("Ts")
Rest = TypeVarTuple("Rest")

#: A component that the query writes.
Mut: TypeAlias = Annotated[T, "mut"]
#: A component, with its owner's defaults where the entity has none.
OrDefault: TypeAlias = Annotated[T, "or-default"]

READ, WRITE, MAYBE_READ, MAYBE_WRITE, ENTITY, STATE, ENABLED = 0, 1, 4, 5, 6, 10, 12
_HEADER = struct.Struct("<QI")
#: A batch of up to so many rows, as in a test, is searched for writes that lack `Mut`.
_CHECKED_ROWS = 32


class Term:
    """A condition on one component."""

    op: int
    #: Whether an absent component is given as none.
    is_nullable = False

    def __init__(self, component: type) -> None:
        self.layout = layout_of(component, COMPONENT)

    def declared(self) -> Any:
        return host.wit.Term(self.op, self.layout.index)


class With(Term):
    """The entity has it."""

    op = 2


class Without(Term):
    """The entity lacks it."""

    op = 3


class Added(Term):
    """The entity has gained it since the system last committed."""

    op = 7


class Removed(Term):
    """The entity has lost it, or was despawned with it, since the system last committed."""

    op = 8


class Changed(Term):
    """It was added or altered since the system last committed."""

    op = 9


class Disabled(Term):
    """It is disabled, present or not."""

    op = 11


class EvenDisabled(Term):
    """The other terms count it even where it is disabled."""

    op = 13


class StateOf(Term):
    """Gives each row's state, as in `Annotated[RowState, StateOf(Oil)]`."""

    op = STATE


class IsEnabled(Term):
    """Gives each row's enabled bit, as in `Annotated[bool, IsEnabled(Oil)]`."""

    op = ENABLED


def split(hint: Any) -> tuple[Any, tuple[Any, ...]]:
    """A hint, and what `Annotated` adds to it."""
    arguments = typing.get_args(hint)
    return (arguments[0], arguments[1:]) if typing.get_origin(hint) is Annotated else (hint, ())


def filters_in(notes: Sequence[Any]) -> list[Term]:
    for note in notes:
        if isinstance(note, type):
            raise DeclarationError(f"expected a filter such as `Without(Wet)`, found the class `{note.__name__}`")
    return [note for note in notes if isinstance(note, Term)]


def _item(hint: Any) -> Term | None:
    """None stands for the entity's id."""
    hint, notes = split(hint)
    present = [one for one in typing.get_args(hint) if one is not NoneType]
    is_nullable = typing.get_origin(hint) in (typing.Union, UnionType) and len(present) == 1
    if is_nullable:
        hint, inner = split(present[0])
        notes += inner
    given = filters_in(notes)
    if not all(isinstance(note, StateOf | IsEnabled) for note in given):
        raise DeclarationError("a filter goes around its whole query, as in `Annotated[Query[Oil], Changed(Oil)]`")
    if given or hint is Entity:
        return given[0] if given else None
    term = Term(hint)
    term.op = ("mut" in notes) + (MAYBE_READ if is_nullable or "or-default" in notes else READ)
    term.is_nullable = is_nullable
    return term


class Shape:
    """A query as it is declared. The entity's id comes first, whether or not it was asked for."""

    def __init__(self, index: int, hint: Any) -> None:
        query, notes = split(hint)
        self.index, self.items = index, list(map(_item, typing.get_args(query)))
        self.given = [term for term in self.items if term]
        self.filters = filters_in(notes)
        self.reads = {term.layout.index for term in self.given}
        self.writes = {term.layout.index for term in self.given if term.op in (WRITE, MAYBE_WRITE)}

    def declared(self) -> list[Any]:
        return [host.wit.Term(ENTITY, 0), *(term.declared() for term in self.given + self.filters)]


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
        """The column of a `StateOf`."""
        return bytes(self._chunk(component, STATE))

    def enabled(self, component: type) -> Sequence[int]:
        """The column of an `IsEnabled`."""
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
            if term.op in (WRITE, MAYBE_WRITE):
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
        is_written = term.op in (WRITE, MAYBE_WRITE)
        return Copy(batch.entities[self.at], term.layout, self.objects[term][self.at], is_written, row)

    def _write(self, batch: Batch) -> None:
        for _, term, table in batch._tables():
            if term.op in (WRITE, MAYBE_WRITE):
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


def many(layout: Layout, data: bytes, count: int) -> list[Any]:
    """The values in what `get-many` gives."""
    table = Table(layout, data, count, True)
    return table.optional(table.objects())
