"""Components, events and resources, and their rows."""

import dataclasses
import reprlib
import struct
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, TypeVar, dataclass_transform, overload

from . import _host as host
from ._errors import DeclarationError, did_you_mean
from ._hints import doc_of, field, listed, members_of
from ._ids import NO_PREFAB, NONE, Entity, Prefab
from ._kinds import Choice, Column, Kind, Member, Named, Reader

T = TypeVar("T")
Attribute = str | int | bool

COMPONENT, EVENT, RESOURCE = range(3)
WORDS = ("component", "event", "resource")
U32 = struct.Struct("<I")
#: What encoding a value of the wrong type or size can raise.
MISFITS = (struct.error, TypeError, ValueError, OverflowError, AttributeError, LookupError)


class Layout(Named):
    """A declared type. `index` is its place in the declaration, which a former version has none of."""

    def __init__(self, cls: type, name: str, role: int, attributes: list[tuple[str, str]]) -> None:
        super().__init__(name, cls, doc_of(cls))
        self.role, self.attributes, self.index = role, attributes, -1

    def resolve(self) -> None:
        """Reads the hints, once all that they name has been defined."""
        self.members = members_of(self.cls)
        self.fixed = [member for member in self.members if member.kind.leaves]
        self.loose = [member for member in self.members if not member.kind.leaves]
        self.formats: list[str] = [leaf for member in self.fixed for leaf in member.kind.leaves]
        self.packer = struct.Struct("<" + "".join(self.formats))

    def member(self, key: str) -> tuple[int, Kind]:
        for number, member in enumerate(self.members):
            if member.key == key:
                return number, member.kind
        hint = did_you_mean(key, (member.key for member in self.members))
        raise AttributeError(f"`{self.cls.__name__}` has no field `{key}`{hint}")

    def to_row(self, value: object) -> bytes:
        try:
            each = [member.kind.scatter([getattr(value, member.key)]) for member in self.fixed]
            row = bytearray(self.packer.pack(*[column[0] for columns in each for column in columns]))
            for member in self.loose:
                put_chunk(row, member.kind.encoded(getattr(value, member.key)))
        except MISFITS:
            self.explain([value])
            raise
        return bytes(row)

    def from_row(self, row: bytes) -> Any:
        leaves: Iterator[Column] = zip(self.packer.unpack_from(row))
        value: Any = object.__new__(self.cls)
        for member in self.fixed:
            object.__setattr__(value, member.key, member.kind.gather(leaves)[0])
        reader = Reader(row, self.packer.size)
        for member in self.loose:
            reader.at += 4
            object.__setattr__(value, member.key, member.kind.decode(reader))
        return value

    def explain(self, values: Sequence[object]) -> None:
        """Raises an error that names the first field which does not fit its type."""
        for value in values:
            for member in self.members:
                _checked(member, getattr(value, member.key), self.cls)

    @cached_property
    def schema(self) -> Any:
        found: dict[str, Named] = {}
        waiting = list(self.parts())
        while waiting:
            kind = waiting.pop()
            if isinstance(kind, Named):
                if kind.name in found:
                    if found[kind.name] is not kind:
                        raise DeclarationError(f"`{self.name}` uses two classes called `{kind.name}`; rename one")
                    continue
                found[kind.name] = kind
            waiting.extend(kind.parts())
        definitions = [
            host.wit.Definition(kind.name, int(isinstance(kind, Choice)), _declared(kind), kind.doc)
            for kind in found.values()
        ]
        return host.wit.Schema(self.name, self.role, _declared(self), definitions, self.attributes, self.doc)


def _checked(member: Member, value: object, owner: type) -> bytes:
    try:
        encoded: bytes = member.kind.encoded(value)
    except MISFITS:
        message = f"expected {member.kind.name} for `{owner.__name__}.{member.key}`, found {reprlib.repr(value)}"
        raise DeclarationError(message) from None
    return encoded


def _declared(owner: Named) -> list[Any]:
    def one(member: Member) -> Any:
        default = _checked(member, member.default(), owner.cls) if member.default else b""
        kind = member.kind.name if member.kind else ""
        return host.wit.Field(member.name, kind, default, list(member.attributes), member.doc)

    return list(map(one, owner.members))


def put_chunk(out: bytearray, data: bytes) -> None:
    out += U32.pack(len(data))
    out += data


def take_chunk(reader: Reader) -> bytes:
    return reader.take(U32.unpack(reader.take(4))[0])


#: Every class that has been decorated, and those of them that the module declares.
layouts: dict[type, Layout] = {}
declared: list[Layout] = []


def layout_of(cls: Any, *roles: int) -> Layout:
    layout = layouts.get(cls)
    if layout is None or (roles and layout.role not in roles):
        name, word = getattr(cls, "__name__", repr(cls)), WORDS[roles[0] if roles else COMPONENT]
        if layout:
            raise DeclarationError(f"`{name}` is no {word}, but declared with `@{WORDS[layout.role]}`")
        raise DeclarationError(f"expected a class that has `@{word}`, found `{name}`")
    return layout


def _decorator(role: int, cls: Any, options: dict[str, Any]) -> Any:
    def decorate(cls: type) -> type:
        attributes = dict(options)
        owner, name, former = (attributes.pop(key, None) for key in ("of", "name", "former"))
        if "__dataclass_fields__" not in vars(cls):
            # With slots, writing a misspelt field is an error and not a lost write.
            cls = dataclasses.dataclass(cls, slots=True)
        name = former or name or cls.__name__
        layout = layouts[cls] = Layout(cls, f"{owner}:{name}" if owner else name, role, listed(attributes))
        if not former:
            layout.index = len(declared)
            declared.append(layout)
        return cls

    return decorate(cls) if cls else decorate


@overload
def component(cls: type[T], /) -> type[T]: ...
@overload
def component(**options: Attribute) -> Callable[[type[T]], type[T]]: ...
@dataclass_transform(field_specifiers=(field, dataclasses.field))
def component(cls: Any = None, /, **options: Attribute) -> Any:
    """Makes a class a dataclass that entities can have.

    `of` names the module that owns it, `name` renames it, and `former` makes it an earlier shape of
    another type, for a migration. Any other option, such as `public` or `version`, is an attribute.
    """
    return _decorator(COMPONENT, cls, options)


@overload
def event(cls: type[T], /) -> type[T]: ...
@overload
def event(**options: Attribute) -> Callable[[type[T]], type[T]]: ...
@dataclass_transform(field_specifiers=(field, dataclasses.field))
def event(cls: Any = None, /, **options: Attribute) -> Any:
    """Makes a class a dataclass that can be sent. It takes the options of `component`."""
    return _decorator(EVENT, cls, options)


@overload
def resource(cls: type[T], /) -> type[T]: ...
@overload
def resource(**options: Attribute) -> Callable[[type[T]], type[T]]: ...
@dataclass_transform(field_specifiers=(field, dataclasses.field))
def resource(cls: Any = None, /, **options: Attribute) -> Any:
    """Makes a class a dataclass of which the world has one value. It takes the options of `component`."""
    return _decorator(RESOURCE, cls, options)


@component(of="wardian")
class Name:
    """What an entity is called. It need not be unique."""

    value: str = ""


@component(of="wardian")
class PersistenceInfo:
    """Where an instance of a prefab came from. It is read-only."""

    prefab: Prefab = NO_PREFAB
    parent: Entity = NONE
    persisted: bool = False
    root: bool = False
