"""Write a Wardian module in Python. `docs/python.md` is the tutorial.

Each run of a system or handler is one transaction. Keep all state in components: the host may
discard a module's memory between any two runs, and may repeat a run.
"""

from . import reflect
from .context import Cx, Reply
from .errors import DeclarationError, Error, ErrorKind
from .functions import Change, On, group, handler, listener, migration, system
from .hints import Length, Pairs, Variant, field, named
from .ids import (
    NO_PREFAB, NONE, WORLD, ChangeKind, Entity, Flow, Level, Outcome, Owned, Prefab, RowState, Target, Timer,
    f32, f64, i8, i16, i32, i64, i128, u8, u16, u32, u64, u128,
)  # fmt: skip
from .kinds import Some
from .query import (
    Added, Batch, Changed, Disabled, EvenDisabled, IsEnabled, Mut, OrDefault, Query, Removed, StateOf, With,
    Without,
)  # fmt: skip
from .rng import Rng
from .schema import Name, PersistenceInfo, component, event, resource

__all__ = [
    "NONE", "NO_PREFAB", "WORLD", "Added", "Batch", "Change", "ChangeKind", "Changed", "Cx", "DeclarationError",
    "Disabled", "Entity", "Error", "ErrorKind", "EvenDisabled", "Flow", "IsEnabled", "Length", "Level", "Mut",
    "Name", "On", "OrDefault", "Outcome", "Owned", "Pairs", "PersistenceInfo", "Prefab", "Query", "Removed",
    "Reply", "Rng", "RowState", "Some", "StateOf", "Target", "Timer", "Variant", "With", "Without", "component",
    "event", "f32", "f64", "field", "group", "handler", "i8", "i16", "i32", "i64", "i128", "listener",
    "migration", "named", "reflect", "resource", "system", "u8", "u16", "u32", "u64", "u128",
]  # fmt: skip
