"""The world, as one run of a function sees it."""

import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Final, Generic, TypeVar

from . import _host as host
from . import _run as ops
from ._columns import many
from ._errors import Error, ErrorKind
from ._ids import Entity, Level, Outcome, Prefab, Target, Timer, from_bits, to_bits
from ._kinds import Kind, Reader
from ._reflect import ReflectedType, described, read_value
from ._rng import Rng
from ._run import Copy, Run
from ._schema import COMPONENT, EVENT, RESOURCE, U32, Name, PersistenceInfo, layout_of

T = TypeVar("T")

_SPAWN = struct.Struct("<QQQ")
_TIMER = struct.Struct("<Qdd")
_IDS_PER_CROSSING = 4096
#: An end of a range that is not given. `None` could be a field's value.
_OPEN: Final = object()


@dataclass(frozen=True)
class Reply(Generic[T]):
    """What became of an event that was sent now."""

    outcome: Outcome
    #: As the handlers left it.
    event: T
    #: The handlers that faulted or raised an error, as `module:name`.
    failed: list[str]


def _bound(kind: Kind, inclusive: object, exclusive: object) -> Any:
    if inclusive is not _OPEN and exclusive is not _OPEN:
        raise TypeError("a range takes one of `at_least` and `above`, and one of `at_most` and `below`")
    end = exclusive if inclusive is _OPEN else inclusive
    return None if end is _OPEN else host.wit.Bound(kind.encoded(end), exclusive is _OPEN)


class Cx:
    """The transaction of one run. A refused call raises `Error`.

    Within a walk, changes are gathered until it ends or something is read, and a refusal of one undoes the run.
    """

    def __init__(self, run: Run, clock: Any) -> None:
        self._run = run
        #: The number of this tick, from 1. The `init` stage runs in tick 0.
        self.tick: int = clock.tick
        #: The seconds that this tick covers, or the ticks since this system's last turn.
        self.dt: float = clock.dt
        #: The seconds that the earlier ticks covered.
        self.elapsed: float = clock.elapsed

    def rng(self) -> Rng:
        """Random numbers from this function's own stream under the world's seed."""
        return Rng(host.calls.random())

    def log(self, message: object, level: Level = Level.INFO) -> None:
        """Adds a line to the module's log, as `print` does."""
        host.calls.log(int(level), str(message))

    def sender(self) -> str | None:
        """The module that sent the event which is being handled, or none if the game did."""
        sender: str | None = host.calls.sender()
        return sender

    def _read(self, index: int, call: Any, *arguments: object) -> Any:
        self._run.settle((index,))
        return host.ask(call, *arguments)

    def _change(self, op: int, bits: int, schema: int = 0, data: bytes = b"") -> None:
        self._run.before_change()
        self._run.put(op, bits, schema, data)
        self._run.after_change()

    def prefab(self, name: str) -> Prefab:
        """The prefab called `module:name`. A bare name is looked for here, and then in the dependencies."""
        found = host.calls.find_prefab(name)
        if found is None:
            message = f"no prefab is called `{name}`, or several dependencies have one"
            raise Error(message, ErrorKind.NO_PREFAB)
        return Prefab(found)

    def prefabs_with(self, component: type) -> list[Prefab]:
        """The prefabs whose root has a component, ordered by name."""
        return list(host.ask(host.calls.prefabs_with, layout_of(component, COMPONENT).index))

    def exists(self, target: Target) -> bool:
        """Whether an entity lives, or a prefab is loaded."""
        return bool(self._read(-1, host.calls.exists, to_bits(target)))

    def get(self, target: Target, component: type[T]) -> T | None:
        """A copy of a component of an entity or a prefab. To change it, use `edit` or `set`."""
        layout = layout_of(component, COMPONENT, RESOURCE)
        row = self._read(layout.index, host.calls.get, to_bits(target), layout.index)
        value: T | None = None if row is None else layout.from_row(row)
        return value

    def has(self, target: Target, component: type) -> bool:
        """Whether an entity or a prefab has a component, enabled or not."""
        index = layout_of(component, COMPONENT).index
        return self._read(index, host.calls.get, to_bits(target), index) is not None

    def get_many(self, entities: Sequence[Entity], component: type[T]) -> list[T | None]:
        """A copy of one component of each entity, in one call for thousands."""
        layout, values = layout_of(component, COMPONENT), []
        for start in range(0, len(entities), _IDS_PER_CROSSING):
            ids = list(entities[start : start + _IDS_PER_CROSSING])
            values += many(layout, self._read(layout.index, host.calls.get_many, ids, layout.index), len(ids))
        return values

    def resource(self, resource: type[T]) -> T:
        """A copy of the world's value of a resource. To change it, use `edit` with `WORLD`."""
        layout = layout_of(resource, RESOURCE)
        value: T = layout.from_row(self._read(layout.index, host.calls.get, 0, layout.index))
        return value

    @contextmanager
    def edit(self, target: Target, component: type[T]) -> Iterator[T]:
        """Lends a component, or with `WORLD` a resource, to a `with` block. It stays current across `send_now`."""
        layout = layout_of(component, COMPONENT, RESOURCE)
        row = self._read(layout.index, host.calls.get, to_bits(target), layout.index)
        if row is None and self.exists(target):
            raise Error(f"entity {target} has no `{layout.name}`", ErrorKind.NO_COMPONENT)
        if row is None:
            raise Error(f"there is no entity {target}", ErrorKind.NO_ENTITY)
        copy = Copy(target, layout, layout.from_row(row), True, row)
        self._run.hold(copy)
        try:
            yield copy.value
        finally:
            self._run.release(copy)

    def set(self, target: Target, value: object) -> None:
        """Adds or replaces a component or, with `WORLD`, replaces a resource."""
        layout = layout_of(type(value), COMPONENT, RESOURCE)
        self._change(ops.SET, to_bits(target), layout.index, layout.to_row(value))

    def add(self, entity: Target, component: object) -> None:
        """Adds a component that the entity lacks."""
        layout = layout_of(type(component), COMPONENT)
        self._change(ops.ADD, to_bits(entity), layout.index, layout.to_row(component))

    def remove(self, entity: Target, component: type) -> None:
        """Removes a component that the entity has. One that ends the run with none is despawned."""
        self._change(ops.REMOVE, to_bits(entity), layout_of(component, COMPONENT).index)

    def set_field(self, target: Target, component: type, field: str, value: object) -> None:
        """Replaces one field of a component that the entity has, or of a resource."""
        layout = layout_of(component, COMPONENT, RESOURCE)
        number, kind = layout.member(field)
        self._change(ops.SET_FIELD, to_bits(target), layout.index, U32.pack(number) + kind.encoded(value))

    def is_enabled(self, target: Target, component: type) -> bool:
        """Whether the target exists and has not disabled a component, which it need not have."""
        return bool(self._read(-1, host.calls.is_enabled, to_bits(target), layout_of(component, COMPONENT).index))

    def set_enabled(self, entity: Target, component: type, enabled: bool) -> None:
        """Sets a component's enabled bit. Queries and handlers take a disabled one for absent."""
        self._change(ops.ENABLE, to_bits(entity), layout_of(component, COMPONENT).index, bytes([bool(enabled)]))

    def _spawn(self, prefab: int, sector: int, count: int, op: int, components: Sequence[object]) -> Entity:
        layouts = [layout_of(type(component), COMPONENT) for component in components]
        rows = [layout.to_row(component) for layout, component in zip(layouts, components, strict=True)]
        self._run.before_change()
        first = self._run.reserve(count)
        self._run.put(ops.SPAWN, first, 0, _SPAWN.pack(prefab, sector, count))
        for layout, row in zip(layouts, rows, strict=True):
            self._run.put(op, first, layout.index, row, follows=True)
        self._run.after_change()
        return Entity(first)

    def _prefab(self, prefab: Prefab | str) -> int:
        return to_bits(self.prefab(prefab) if isinstance(prefab, str) else prefab)

    def spawn(self, *components: object, sector: int = 0) -> Entity:
        """Makes an entity of some components."""
        return self._spawn(0, sector, 1, ops.ADD, components)

    def spawn_prefab(self, prefab: Prefab | str, *overrides: object, sector: int = 0) -> Entity:
        """Makes an instance of a prefab, and returns its root, which gets the overrides."""
        return self._spawn(self._prefab(prefab), sector, 1, ops.SET, overrides)

    def spawn_prefabs(self, prefab: Prefab | str, count: int, *, sector: int = 0) -> list[Entity]:
        """Makes many instances of a prefab, far faster than one by one, and returns their roots."""
        bits, roots = self._prefab(prefab), list[Any]()
        for done in range(0, count, 1 << 16):
            more = min(1 << 16, count - done)
            first = self._spawn(bits, sector, more, ops.SET, ())
            roots += range(first, first + more)
        return roots

    def clone(self, entity: Target) -> Entity:
        """Copies an entity and all that it owns. References among them lead to the copies."""
        self._run.settle(None)
        return Entity(host.ask(host.calls.clone_entity, to_bits(entity)))

    def despawn(self, entity: Target) -> None:
        """Removes an entity, and at commit what it still owns."""
        self._change(ops.DESPAWN, to_bits(entity))

    def owner_of(self, entity: Target) -> Target | None:
        """The entity that holds this one as `Owned`, or `WORLD` if a resource does."""
        self._run.settle(None)
        owner = host.calls.owner_of(to_bits(entity))
        return None if owner is None else from_bits(owner)

    def sector_of(self, entity: Target) -> int | None:
        """The sector of a living entity."""
        sector: int | None = self._read(-1, host.calls.sector_of, to_bits(entity))
        return sector

    def move_to(self, entity: Target, sector: int) -> None:
        """Moves an entity that has no owner, with all that it owns."""
        self._change(ops.MOVE, to_bits(entity), 0, sector.to_bytes(8, "little"))

    def merge_sectors(self, sector: int, into: int) -> None:
        """Moves all of one sector into another."""
        self._change(ops.MERGE, sector, 0, into.to_bytes(8, "little"))

    def find(self, component: type, field: str, value: object) -> list[Entity]:
        """The entities whose field, which needs `index=True`, equals a value."""
        return self.find_range(component, field, at_least=value, at_most=value)

    def find_range(
        self,
        component: type,
        field: str,
        *,
        at_least: object = _OPEN,
        above: object = _OPEN,
        at_most: object = _OPEN,
        below: object = _OPEN,
    ) -> list[Entity]:
        """The same for a range, either end of which may be left open. They are ordered by value, then id."""
        layout = layout_of(component, COMPONENT)
        number, kind = layout.member(field)
        bounds = _bound(kind, at_least, above), _bound(kind, at_most, below)
        return list(self._read(layout.index, host.calls.find, layout.index, number, *bounds))

    def named(self, name: str) -> list[Entity]:
        """The entities with this `Name`."""
        return self.find(Name, "value", name)

    def instances_of(self, prefab: Prefab | str) -> list[Entity]:
        """The roots of a prefab's living instances."""
        members = self.find(PersistenceInfo, "prefab", self._prefab(prefab))
        origins = self.get_many(members, PersistenceInfo)
        return [member for member, origin in zip(members, origins, strict=True) if origin and origin.root]

    def read_range(self, target: Target, component: type, field: str, start: int, end: int) -> tuple[int, Any]:
        """The length of a list or bytes field, and those of its items from `start` to before `end` that exist."""
        layout = layout_of(component, COMPONENT, RESOURCE)
        number, kind = layout.member(field)
        length, items = self._read(
            layout.index, host.calls.read_range, to_bits(target), layout.index, number, start, end
        )
        return length, kind.decode(Reader(items))

    def write_range(self, target: Target, component: type, field: str, start: int, end: int, items: object) -> None:
        """Replaces those items with any number of others."""
        layout = layout_of(component, COMPONENT, RESOURCE)
        number, kind = layout.member(field)
        arguments = (to_bits(target), layout.index, number, start, end, kind.encoded(items))
        self._run.call_writing((layout.index,), host.calls.write_range, *arguments)

    def token(self, component: type) -> object:
        """Stands for all values of a type. An equal token means equal data, so cache under it. Never store one."""
        index = layout_of(component, COMPONENT, RESOURCE).index
        return self._read(index, host.calls.type_token, index)

    def token_of(self, target: Target, component: type) -> object:
        """The same for one target's value, or none if it has none."""
        index = layout_of(component, COMPONENT, RESOURCE).index
        return self._read(index, host.calls.value_token, to_bits(target), index)

    def send(self, target: Target, event: object) -> None:
        """Queues an event. It is delivered at the end of this stage, and only if this run commits."""
        layout = layout_of(type(event), EVENT)
        self._run.put(ops.SEND, to_bits(target), layout.index, layout.to_row(event))

    def send_now(self, target: Target, event: T) -> Reply[T]:
        """Runs an event's handlers inside this transaction."""
        layout = layout_of(type(event), EVENT)
        reply = self._run.call_writing(None, host.calls.send_now, to_bits(target), layout.index, layout.to_row(event))
        return Reply(Outcome(reply.outcome), layout.from_row(reply.event), reply.failed)

    def _timer(self, delay: float, period: float, target: Target, event: object) -> Timer:
        layout = layout_of(type(event), EVENT)
        row, timer = layout.to_row(event), self._run.reserve(1)
        self._run.put(ops.TIMER, to_bits(target), layout.index, _TIMER.pack(timer, delay, period) + row)
        return Timer(timer)

    def send_after(self, seconds: float, target: Target, event: object) -> Timer:
        """Queues an event once so many seconds of the game's time have passed."""
        return self._timer(seconds, -1.0, target, event)

    def send_every(self, seconds: float, target: Target, event: object) -> Timer:
        """Queues an event again and again, at most once in a tick, until it is cancelled or its target is gone."""
        return self._timer(seconds, seconds, target, event)

    def cancel(self, timer: Timer) -> None:
        """Stops a timer of this module's. One that has ended is left alone."""
        self._run.put(ops.CANCEL, timer)

    def switch(self, system: str, on: bool) -> None:
        """Switches a system or group on or off, from the next tick on."""
        self._change(ops.SWITCH, 0, 0, bytes([bool(on)]) + system.encode())

    def shutdown(self) -> None:
        """Asks the game to end after this tick."""
        self._run.put(ops.SHUTDOWN, 0)

    def _described(self, handles: Sequence[int]) -> list[ReflectedType]:
        return [described(handle, host.calls.schema_of(handle)) for handle in handles]

    def types(self) -> list[ReflectedType]:
        """Every loaded type, in load order."""
        return self._described(host.calls.types())

    def find_type(self, name: str) -> ReflectedType | None:
        """The type called `module:Name`."""
        handle = host.calls.find_type(name)
        return None if handle is None else self._described([handle])[0]

    def components_of(self, target: Target) -> list[ReflectedType]:
        """The components of a target that the module may read, or the resources of `WORLD`, ordered by name."""
        return self._described(self._read(-1, host.calls.components_of, to_bits(target)))

    def _row(self, target: Target, of: ReflectedType) -> bytes | None:
        self._run.settle(None)
        row: bytes | None = host.ask(host.calls.get, to_bits(target), of._handle)
        return row

    def value(self, target: Target, of: ReflectedType) -> dict[str, Any] | None:
        """A target's value of any type, by field. A map is a list of pairs, and a case is `(name, data)`."""
        self._run.settle(None)
        data = host.ask(host.calls.get_value, to_bits(target), of._handle)
        value: dict[str, Any] | None = None if data is None else read_value(Reader(data))
        return value

    def has_enabled(self, target: Target, of: ReflectedType) -> bool:
        """Whether the target has a component and has not disabled it, as `With` asks."""
        return self._row(target, of) is not None and bool(host.ask(host.calls.is_enabled, to_bits(target), of._handle))

    def have_equal(self, a: Target, b: Target, of: ReflectedType) -> bool:
        """Whether two targets both lack a component, or have the same bits in it."""
        return self._row(a, of) == self._row(b, of)

    def copy(self, source: Target, to: Target, of: ReflectedType) -> None:
        """Gives an entity the value of a component that another entity, or a prefab, has."""
        row = self._row(source, of)
        if row is None:
            raise Error(f"there is no `{of.name}` to copy", ErrorKind.NO_COMPONENT)
        self._run.call_writing(None, host.calls.apply, ops.command(ops.SET, to_bits(to), of._handle, row))
