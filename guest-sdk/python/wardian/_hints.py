"""From type hints to field types."""

import dataclasses
import enum
import inspect
import sys
import typing
from collections.abc import Callable
from types import NoneType, UnionType
from typing import Annotated, Any, ClassVar, TypeAlias, TypeVar, dataclass_transform

from . import _kinds as kinds
from ._errors import DeclarationError, did_you_mean
from ._ids import Entity, Prefab, Timer
from ._kinds import SCALARS, Kind, Member, Some

K = TypeVar("K")
V = TypeVar("V")

#: A map as a list of keys and values, for keys that a `dict` cannot have.
Pairs: TypeAlias = Annotated[list[tuple[K, V]], "pairs"]

_PLAIN: dict[object, str] = {
    **{bool: "bool", int: "i64", float: "f64", str: "string", bytes: "bytes"},
    **{Entity: "entity", Prefab: "prefab", Timer: "u64"},
}
_CHOICES = (
    "use bool, int, float, str, bytes, a sized number such as u32 or f32, Entity, Owned, Prefab, `T | None`, "
    "list[T], dict[K, V], a tuple of one type, a dataclass, an Enum or a Variant"
)

_named: dict[type, kinds.Named] = {}
#: The names of records and enums that differ from their classes'.
_names: dict[type, str] = {}


@dataclasses.dataclass(frozen=True)
class Length:
    """Makes a list an array, as in `Annotated[list[u8], Length(64)]`."""

    count: int


def field(
    *,
    default: Any = dataclasses.MISSING,
    default_factory: Any = dataclasses.MISSING,
    doc: str = "",
    name: str = "",
    **attributes: str | int | bool,
) -> Any:
    """As `dataclasses.field`, with attributes such as `index=True` or `was="old"`.

    `doc` is its comment, and `name` is what the host calls it, if not what Python does.
    """
    metadata = {"doc": doc, "name": name, "attributes": listed(attributes)}
    return dataclasses.field(default=default, default_factory=default_factory, metadata=metadata)


def listed(attributes: dict[str, Any]) -> list[tuple[str, str]]:
    given = ((key, value) for key, value in attributes.items() if value is not False and value is not None)
    return [(key, "" if value is True else str(value)) for key, value in given]


def named(name: str) -> Callable[[type[V]], type[V]]:
    """Gives a record, an enum or a case a name other than its class's."""

    def rename(cls: type[V]) -> type[V]:
        _names[cls] = name
        return cls

    return rename


@dataclass_transform(field_specifiers=(field, dataclasses.field))
class Variant:
    """An enum whose cases may carry data. Subclass this, and then subclass that once for each case.

    A case is a dataclass with no field, or with one.
    """

    _cases: ClassVar[list[type]]

    def __init_subclass__(cls) -> None:
        if Variant in cls.__bases__:
            cls._cases = []
        else:
            cls._cases.append(dataclasses.dataclass(cls))


def doc_of(cls: type) -> str:
    doc = vars(cls).get("__doc__") or ""
    # A dataclass that has none gets its signature.
    return "" if doc.startswith(f"{cls.__name__}(") else inspect.cleandoc(doc)


def hints_of(owner: Any) -> dict[str, Any]:
    try:
        return typing.get_type_hints(owner, include_extras=True)
    except NameError as error:
        near = did_you_mean(error.name or "", vars(sys.modules[owner.__module__]))
        advice = near or "; define or import it at the top level of its file"
        place = f"{owner.__module__}.{owner.__name__}"
        raise DeclarationError(f"in the hints of `{place}`: {error}{advice}") from None


def members_of(cls: type) -> list[Member]:
    hints, members = hints_of(cls), []
    for one in dataclasses.fields(cls):
        notes, default = one.metadata, None
        if one.default is not dataclasses.MISSING:
            default = _constant(one.default)
        elif one.default_factory is not dataclasses.MISSING:
            default = one.default_factory
        kind = kind_of(hints[one.name], f"{cls.__name__}.{one.name}")
        name, doc = notes.get("name") or one.name, notes.get("doc", "")
        members.append(Member(name, kind, one.name, doc, notes.get("attributes", ()), default))
    return members


def _constant(value: object) -> Callable[[], object]:
    return lambda: value


def kind_of(hint: Any, place: str) -> Kind:
    """`place` is the field that has the hint."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is Annotated:
        return _annotated(arguments[0], arguments[1:], place)
    if hint in _PLAIN:
        return SCALARS[_PLAIN[hint]]
    if origin is None and isinstance(hint, type) and (kind := _named.get(hint) or _define(hint)):
        return kind
    if hasattr(hint, "__value__") and origin is None:
        return kind_of(hint.__value__, place)
    items = [kind_of(one, place) for one in arguments if one is not NoneType and one is not Ellipsis]
    if origin in (typing.Union, UnionType) and len(items) == 1:
        return kinds.Option(f"option<{items[0].name}>", items[0])
    if origin is Some:
        return kinds.Wrapped(items[0].name, items[0])
    if origin is list and len(items) == 1:
        return kinds.List(f"list<{items[0].name}>", items[0])
    if origin is dict and len(items) == 2:
        return kinds.Map(items[0], items[1], dict)
    if origin is tuple and len(items) == len(arguments) and len({item.name for item in items}) == 1:
        return kinds.Array(items[0], len(items), tuple)
    shown = hint.__name__ if isinstance(hint, type) else hint
    raise DeclarationError(f"`{place}` has the type `{shown}`, which Wardian cannot store; {_CHOICES}")


def _annotated(hint: Any, notes: tuple[object, ...], place: str) -> Kind:
    for note in notes:
        if isinstance(note, str) and note in SCALARS:
            return SCALARS[note]
        if isinstance(note, Length) and typing.get_origin(hint) is list:
            return kinds.Array(kind_of(typing.get_args(hint)[0], place), note.count, list)
        if note == "pairs":
            key, value = typing.get_args(typing.get_args(hint)[0])
            return kinds.Map(kind_of(key, place), kind_of(value, place), list)
    return kind_of(hint, place)


def _define(cls: type) -> Kind | None:
    name, doc = _names.get(cls, cls.__name__), doc_of(cls)
    if issubclass(cls, enum.Enum):
        kind = _named[cls] = kinds.Choice(name, cls, doc, list(cls))
        spelt = (case.value if isinstance(case.value, str) else case.name for case in cls)
        kind.members = [Member(case, None) for case in spelt]
    elif issubclass(cls, Variant) and Variant in cls.__bases__:
        kind = _named[cls] = kinds.Choice(name, cls, doc, cls._cases)
        kind.members = list(map(_case, cls._cases))
    elif dataclasses.is_dataclass(cls):
        _named[cls] = kinds.Record(name, cls, doc)
        _named[cls].members = members_of(cls)
    return _named.get(cls)


def _case(cls: type) -> Member:
    name, data = _names.get(cls, cls.__name__), members_of(cls)
    if len(data) > 1:
        raise DeclarationError(f"the case `{cls.__name__}` has several fields; give it one, of a dataclass")
    return Member(name, data[0].kind if data else None, data[0].key if data else "", doc_of(cls))
