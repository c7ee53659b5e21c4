"""What a query asks for, as read from its hint."""

import typing
from collections.abc import Sequence
from types import NoneType, UnionType
from typing import Annotated, Any, ClassVar, TypeAlias, TypeVar

from . import _host as host
from ._errors import DeclarationError
from ._ids import Entity
from ._schema import COMPONENT, layout_of

T = TypeVar("T")

#: A component that the query writes.
Mut: TypeAlias = Annotated[T, "mut"]
#: A component, with its owner's defaults where the entity has none.
OrDefault: TypeAlias = Annotated[T, "or-default"]

READ, WRITE, MAYBE_READ, MAYBE_WRITE, ENTITY, STATE, ENABLED = 0, 1, 4, 5, 6, 10, 12


class Term:
    """A condition on one component."""

    def __init__(self, op: int, component: type, is_nullable: bool = False) -> None:
        self.op, self.layout = op, layout_of(component, COMPONENT)
        #: Whether an absent component is given as none.
        self.is_nullable = is_nullable
        self.writes = op in (WRITE, MAYBE_WRITE)

    def declared(self) -> Any:
        return host.wit.Term(self.op, self.layout.index)


class Note:
    """A term that a module writes within `Annotated`."""

    _op: ClassVar[int]

    def __init__(self, component: type) -> None:
        self._term = Term(self._op, component)


class With(Note):
    """The entity has it."""

    _op = 2


class Without(Note):
    """The entity lacks it."""

    _op = 3


class Added(Note):
    """The entity has gained it since the system last committed."""

    _op = 7


class Removed(Note):
    """The entity has lost it, or was despawned with it, since the system last committed."""

    _op = 8


class Changed(Note):
    """It was added or altered since the system last committed."""

    _op = 9


class Disabled(Note):
    """It is disabled, present or not."""

    _op = 11


class EvenDisabled(Note):
    """The other terms count it even where it is disabled."""

    _op = 13


class StateOf(Note):
    """Gives each row's state, as in `Annotated[RowState, StateOf(Oil)]`."""

    _op = STATE


class IsEnabled(Note):
    """Gives each row's enabled bit, as in `Annotated[bool, IsEnabled(Oil)]`."""

    _op = ENABLED


def split(hint: Any) -> tuple[Any, tuple[Any, ...]]:
    """A hint, and what `Annotated` adds to it."""
    arguments = typing.get_args(hint)
    return (arguments[0], arguments[1:]) if typing.get_origin(hint) is Annotated else (hint, ())


def filters_in(notes: Sequence[Any]) -> list[Term]:
    for note in notes:
        if isinstance(note, type):
            raise DeclarationError(f"expected a filter such as `Without(Wet)`, found the class `{note.__name__}`")
    return [note._term for note in notes if isinstance(note, Note)]


def _item(hint: Any) -> Term | None:
    """None stands for the entity's id."""
    hint, notes = split(hint)
    present = [one for one in typing.get_args(hint) if one is not NoneType]
    is_nullable = typing.get_origin(hint) in (typing.Union, UnionType) and len(present) == 1
    if is_nullable:
        hint, inner = split(present[0])
        notes += inner
    given = filters_in(notes)
    if not all(term.op in (STATE, ENABLED) for term in given):
        raise DeclarationError("a filter goes around its whole query, as in `Annotated[Query[Oil], Changed(Oil)]`")
    if given or hint is Entity:
        return given[0] if given else None
    op = ("mut" in notes) + (MAYBE_READ if is_nullable or "or-default" in notes else READ)
    return Term(op, hint, is_nullable)


class Shape:
    """A query as it is declared. The entity's id comes first, whether or not it was asked for."""

    def __init__(self, index: int, hint: Any) -> None:
        query, notes = split(hint)
        self.index, self.items = index, list(map(_item, typing.get_args(query)))
        self.given = [term for term in self.items if term]
        self.filters = filters_in(notes)
        self.reads = {term.layout.index for term in self.given}
        self.writes = {term.layout.index for term in self.given if term.writes}

    def declared(self) -> list[Any]:
        return [host.wit.Term(ENTITY, 0), *(term.declared() for term in self.given + self.filters)]
