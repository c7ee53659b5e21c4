"""Ids, the numeric field types, and the contract's small enums."""

from enum import IntEnum
from typing import Annotated, Final, NewType, TypeAlias

#: An entity, which may be gone. In a field, `NONE` is no entity.
Entity = NewType("Entity", int)
#: A prefab. It is a target for reads and events too.
Prefab = NewType("Prefab", int)
#: A running timer. It can be kept in a field.
Timer = NewType("Timer", int)
#: The type of `WORLD`.
World = NewType("World", int)
#: What an event goes to, or a value is read from.
Target: TypeAlias = Entity | Prefab | World

#: In a field, no entity.
NONE: Final = Entity(0)
#: In a field, no prefab.
NO_PREFAB: Final = Prefab(0)
#: The target that has the resources.
WORLD: Final = World(-1)

#: An entity that is part of the one which holds it, and is despawned, cloned and moved with it.
Owned: TypeAlias = Annotated[Entity, "owned-entity"]

# The sized numbers, which are plain `int` and `float` to Python. One that does not fit its field is a fault.
u8: TypeAlias = Annotated[int, "u8"]
u16: TypeAlias = Annotated[int, "u16"]
u32: TypeAlias = Annotated[int, "u32"]
u64: TypeAlias = Annotated[int, "u64"]
u128: TypeAlias = Annotated[int, "u128"]
i8: TypeAlias = Annotated[int, "i8"]
i16: TypeAlias = Annotated[int, "i16"]
i32: TypeAlias = Annotated[int, "i32"]
i64: TypeAlias = Annotated[int, "i64"]
i128: TypeAlias = Annotated[int, "i128"]
f32: TypeAlias = Annotated[float, "f32"]
f64: TypeAlias = Annotated[float, "f64"]

_NO_ENTITY: Final = (1 << 63) - 1


def to_bits(target: int) -> int:
    """On the wire 0 is the world, so an empty field must not be sent as it is."""
    return target if target > 0 else 0 if target else _NO_ENTITY


def from_bits(bits: int) -> Target:
    return Entity(bits) if bits else WORLD


class Flow(IntEnum):
    """What a handler decides. Returning nothing continues."""

    CONTINUE = 0
    #: Skips the remaining handlers, but for those that are required.
    COMPLETE = 1
    #: Skips them, and undoes what every handler did.
    CANCEL = 2


class Outcome(IntEnum):
    """What became of an event. An outcome that only a newer host has is `HANDLED`."""

    #: No handler ran.
    UNHANDLED = 0
    #: Handlers ran, and none stopped it.
    HANDLED = 1
    #: A handler completed it.
    COMPLETED = 2
    #: A handler cancelled it, and what the handlers did is undone.
    CANCELLED = 3

    @classmethod
    def _missing_(cls, value: object) -> "Outcome":
        return cls.HANDLED


class RowState(IntEnum):
    """What has become of a component since the system last committed. An unknown state is `CHANGED`."""

    EXISTED = 0
    CHANGED = 1
    ADDED = 2
    REMOVED = 3

    @classmethod
    def _missing_(cls, value: object) -> "RowState":
        return cls.CHANGED


class ChangeKind(IntEnum):
    """What a commit did to a component."""

    ADDED = 0
    CHANGED = 1
    REMOVED = 2
    ENABLED = 3
    DISABLED = 4


class Level(IntEnum):
    """How much a line of the log matters."""

    ERROR = 0
    WARNING = 1
    INFO = 2
    DEBUG = 3
