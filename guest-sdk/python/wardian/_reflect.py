"""Types that a module was not built against."""

from dataclasses import dataclass
from typing import Any

from ._kinds import SCALARS, Reader
from ._schema import WORDS

_SCALARS = {1: "bool", 2: "u128", 3: "i128", 4: "f64", 5: "string", 6: "bytes", 7: "entity", 8: "prefab"}


@dataclass(frozen=True)
class ReflectedMember:
    """A field, or a case of an enum."""

    name: str
    #: Such as `list<entity>`. Empty for a case that carries nothing.
    type: str
    attributes: dict[str, str]


@dataclass(frozen=True)
class ReflectedType:
    """A loaded type, as its owner declares it. It lasts for one run, so keep its name."""

    _handle: int
    #: `module:Name`.
    name: str
    #: `component`, `event` or `resource`; `other` for a kind that only a newer host has.
    kind: str
    fields: list[ReflectedMember]
    #: The members of the records and enums that the fields name.
    definitions: dict[str, list[ReflectedMember]]
    attributes: dict[str, str]


def described(handle: int, schema: Any) -> ReflectedType:
    def members(fields: Any) -> list[ReflectedMember]:
        return [ReflectedMember(one.name, one.type, dict(one.attributes)) for one in fields]

    definitions = {one.name: members(one.members) for one in schema.definitions}
    kind = WORDS[schema.kind] if schema.kind < len(WORDS) else "other"
    return ReflectedType(handle, schema.name, kind, members(schema.fields), definitions, dict(schema.attributes))


def read_value(reader: Reader) -> Any:
    """A record is a dict, a map a list of pairs, and a case a pair of its name and its data."""
    case, text = reader.varint(), SCALARS["string"].decode
    if case in _SCALARS:
        return SCALARS[_SCALARS[case]].decode(reader)
    if case in (0, 12):
        name = text(reader) if case else None
        inner = read_value(reader) if reader.varint() else None
        return (name, inner) if case else inner
    items = range(reader.varint())
    if case == 9:
        return [read_value(reader) for _ in items]
    if case == 10:
        return [(read_value(reader), read_value(reader)) for _ in items]
    return {text(reader): read_value(reader) for _ in items}
