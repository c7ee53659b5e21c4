"""Keeps the host in step with what a run holds: its gathered commands, and its working copies."""

import struct
from collections.abc import Collection
from typing import Any, Protocol

from . import _host as host
from ._errors import Error
from ._ids import to_bits
from ._schema import Layout

(SET, ADD, REMOVE, SPAWN, DESPAWN, SEND, ENABLE, MOVE, MERGE, SET_FIELD, TIMER, CANCEL, SWITCH, SHUTDOWN) = range(14)

_HEAD = struct.Struct("<BQII")
#: The bytes after which the next command starts another crossing.
_CROSSING = 1 << 20
_MOST_IDS = 4096

#: Some of the declared types, by index. None stands for all.
Types = Collection[int] | None


class Held(Protocol):
    """Values that the module's code has in its hands."""

    reads: set[int]
    writes: set[int]

    def flush(self) -> None: ...
    def refresh(self) -> None: ...
    def close(self) -> None: ...


def command(op: int, bits: int, schema: int, data: bytes) -> bytes:
    return _HEAD.pack(op, bits, schema, len(data)) + data


class Copy:
    """One working copy."""

    def __init__(self, target: int, layout: Layout, value: Any, is_written: bool, row: bytes | None) -> None:
        self.bits, self.layout, self.value, self.row = to_bits(target), layout, value, row
        self.reads = {layout.index}
        self.writes = self.reads if is_written else set()
        #: Whether an outer walk or copy writes the type too, perhaps of the same entity.
        self.is_shared = False

    def flush(self) -> None:
        # Without a row, the component has been removed meanwhile.
        if self.writes and self.row is not None and (row := self.layout.to_row(self.value)) != self.row:
            if (stored := host.ask(host.calls.get, self.bits, self.layout.index)) is not None:
                if self.is_shared and stored != self.row:
                    raise Error(f"`{self.layout.name}` was changed through two copies at once; compare the entities")
                host.ask(host.calls.apply, command(SET, self.bits, self.layout.index, row))
            self.row = row

    def refresh(self) -> None:
        row = host.ask(host.calls.get, self.bits, self.layout.index)
        if row is not None and row != self.row:
            fresh = self.layout.from_row(row)
            for member in self.layout.members:
                old, new = getattr(self.value, member.key), getattr(fresh, member.key)
                object.__setattr__(self.value, member.key, member.kind.renewed(old, new))
        self.row = row

    def close(self) -> None:
        self.flush()


class Run:
    def __init__(self) -> None:
        self.held: list[Held] = []
        self.walks = 0
        #: The first refusal or exception that nobody could be told of.
        self.failure: Exception | None = None
        self._crossings: list[bytearray] = []
        #: The types that the gathered commands write.
        self._touched: set[int] = set()
        self._ids, self._ids_wanted = range(0), 1

    def put(self, op: int, bits: int, schema: int = 0, data: bytes = b"", follows: bool = False) -> None:
        """A command that `follows` a spawn must cross together with it."""
        if not self._crossings or (len(self._crossings[-1]) > _CROSSING and not follows):
            self._crossings.append(bytearray())
        self._crossings[-1] += command(op, bits, schema, data)
        if op in (SET, ADD, REMOVE, SET_FIELD) and not follows:
            self._touched.add(schema)

    def reserve(self, count: int) -> int:
        if len(self._ids) < count:
            wanted = max(self._ids_wanted, count)
            first: int = host.ask(host.calls.reserve_ids, wanted)
            self._ids, self._ids_wanted = range(first, first + wanted), min(_MOST_IDS, 2 * self._ids_wanted)
        first, self._ids = self._ids.start, self._ids[count:]
        return first

    def before_change(self) -> None:
        if not self.walks:
            self.settle()

    def after_change(self) -> None:
        """Outside a walk a change is made at once, so that its caller hears of a refusal."""
        if not self.walks:
            self._apply()

    def settle(self, reads: Types = ()) -> None:
        """Brings the host up to date, as far as reading these types could tell."""
        writers = [held for held in self.held if held.writes and (reads is None or not held.writes.isdisjoint(reads))]
        try:
            for held in writers:
                held.flush()
            # One may have written what another holds.
            for held in writers if len(writers) > 1 else ():
                held.refresh()
            self._apply()
        except Error as refusal:
            self.failure = self.failure or refusal
            raise

    def _apply(self) -> None:
        if self._crossings:
            crossings, touched, self._crossings, self._touched = self._crossings, self._touched, [], set()
            stale = self.give_up(touched)
            for crossing in crossings:
                host.ask(host.calls.apply, bytes(crossing))
            for held in stale:
                held.refresh()

    def give_up(self, types: Types) -> list[Held]:
        """Flushes all that a write of these types would outdate. The caller refreshes them afterwards."""
        stale = [held for held in self.held if types is None or not held.reads.isdisjoint(types)]
        for held in stale:
            held.flush()
        return stale

    def call_writing(self, types: Types, call: Any, *arguments: object) -> Any:
        self.settle(types)
        stale = self.give_up(types)
        answer = host.ask(call, *arguments)
        for held in stale:
            held.refresh()
        return answer

    def hold(self, held: Held) -> None:
        is_shared = any(not other.writes.isdisjoint(held.writes) for other in self.held)
        if isinstance(held, Copy):
            held.is_shared = is_shared
        elif is_shared:
            raise RuntimeError("this walk writes what an outer walk or `edit` does; drop its `Mut`, and use `edit`")
        self.settle(held.reads)
        self.give_up(held.writes)
        self.held.append(held)

    def release(self, held: Held) -> None:
        if held in self.held:
            self.held.remove(held)
            stale = self.give_up(held.writes)
            try:
                held.close()
            except Error as refusal:
                self.failure = self.failure or refusal
                raise
            for other in stale:
                other.refresh()

    def finish(self) -> None:
        while self.held:
            self.release(self.held[-1])
        if self.failure:
            raise self.failure
        self._apply()
