"""Write a Wardian module in Python. `docs/python.md` is the tutorial.

Each run of a system or handler is one transaction. Keep all state in components: the host may
discard a module's memory between any two runs, and may repeat a run.

The names in `__all__` are the SDK. A name or a file that starts with `_` is its own, and may change.
"""

from ._context import Cx, Reply
from ._errors import DeclarationError, Error, ErrorKind
from ._functions import Change, On, group, handler, listener, migration, system
from ._hints import Length, Pairs, Variant, field, named
from ._ids import (
    NO_PREFAB, NONE, WORLD, ChangeKind, Entity, Flow, Level, Outcome, Owned, Prefab, RowState, Target, Timer,
    f32, f64, i8, i16, i32, i64, i128, u8, u16, u32, u64, u128,
)  # fmt: skip
from ._kinds import Some
from ._query import Batch, Query
from ._reflect import ReflectedMember, ReflectedType
from ._rng import Rng
from ._schema import Name, PersistenceInfo, component, event, resource
from ._terms import Added, Changed, Disabled, EvenDisabled, IsEnabled, Mut, OrDefault, Removed, StateOf, With, Without

__all__ = [
    "NONE", "NO_PREFAB", "WORLD", "Added", "Batch", "Change", "ChangeKind", "Changed", "Cx", "DeclarationError",
    "Disabled", "Entity", "Error", "ErrorKind", "EvenDisabled", "Flow", "IsEnabled", "Length", "Level", "Mut",
    "Name", "On", "OrDefault", "Outcome", "Owned", "Pairs", "PersistenceInfo", "Prefab", "Query", "ReflectedMember",
    "ReflectedType", "Removed", "Reply", "Rng", "RowState", "Some", "StateOf", "Target", "Timer", "Variant", "With",
    "Without", "component", "event", "f32", "f64", "field", "group", "handler", "i8", "i16", "i32", "i64", "i128",
    "listener", "migration", "named", "resource", "system", "u8", "u16", "u32", "u64", "u128",
]  # fmt: skip
