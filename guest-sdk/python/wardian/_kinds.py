"""The field types, each with its postcard and, if it is fixed, its columns."""

import struct
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from operator import attrgetter, index, itemgetter
from typing import Any, Generic, TypeVar

T = TypeVar("T")
Column = Sequence[Any]

MAX_FIXED_SIZE = 256
#: The format of a leaf of 128 bits, which `struct` and `array` lack.
WIDE = "16s"


@dataclass(frozen=True)
class Some(Generic[T]):
    """Tells the outer of two options from the inner, as in `Some[u8 | None] | None`."""

    value: T


class Reader:
    """A place in some postcard."""

    __slots__ = ("at", "data")

    def __init__(self, data: bytes, at: int = 0) -> None:
        self.data, self.at = data, at

    def take(self, count: int) -> bytes:
        self.at += count
        return self.data[self.at - count : self.at]

    def varint(self) -> int:
        value = shift = 0
        while True:
            byte = self.data[self.at]
            self.at += 1
            value |= (byte & 127) << shift
            if byte < 128:
                return value
            shift += 7


def put_varint(out: bytearray, value: int) -> None:
    while value > 127:
        out.append(value & 127 | 128)
        value >>= 7
    out.append(value)


class Kind:
    """A field type."""

    name: str

    @cached_property
    def leaves(self) -> list[str] | None:
        """The format of each column, or none if it is not fixed."""
        return None

    def parts(self) -> Sequence["Kind"]:
        return ()

    def encode(self, value: Any, out: bytearray) -> None:
        raise NotImplementedError

    def decode(self, reader: Reader) -> Any:
        raise NotImplementedError

    def gather(self, columns: Iterator[Column]) -> Column:
        """Takes its columns, and gives a value for each row."""
        return next(columns)

    def scatter(self, values: Column) -> list[Column]:
        return [values]

    def view(self, columns: Iterator[Column]) -> Any:
        """Its columns, in the shape of one value."""
        return next(columns)

    def encoded(self, value: object) -> bytes:
        out = bytearray()
        self.encode(value, out)
        return bytes(out)

    def renewed(self, old: Any, new: Any) -> Any:
        """The old value if it is still right, since the module's code may hold it, or a part of it."""
        return old if self.encoded(old) == self.encoded(new) else new


def _within_size(leaves: list[str]) -> list[str] | None:
    return leaves if sum(map(struct.calcsize, leaves)) <= MAX_FIXED_SIZE else None


class Bool(Kind):
    def __init__(self) -> None:
        self.name, self.leaves = "bool", ["B"]

    def encode(self, value: Any, out: bytearray) -> None:
        out.append(bool(value))

    def decode(self, reader: Reader) -> Any:
        return reader.varint() != 0

    def gather(self, columns: Iterator[Column]) -> Column:
        return list(map(bool, next(columns)))

    def scatter(self, values: Column) -> list[Column]:
        return [list(map(bool, values))]


class Float(Kind):
    def __init__(self, name: str, leaf: str) -> None:
        self.name, self.leaves, self.format = name, [leaf], struct.Struct("<" + leaf)

    def encode(self, value: Any, out: bytearray) -> None:
        out += self.format.pack(value)

    def decode(self, reader: Reader) -> Any:
        return self.format.unpack(reader.take(self.format.size))[0]


class Int(Kind):
    def __init__(self, name: str, leaf: str) -> None:
        self.name, self.leaves, self.is_signed = name, [leaf], name[0] == "i"
        self.bits = 8 * struct.calcsize(leaf)
        self.low = -(1 << self.bits - 1) if self.is_signed else 0

    def encode(self, value: Any, out: bytearray) -> None:
        if (index(value) - self.low) >> self.bits:
            raise OverflowError
        if self.bits == 8:
            out.append(value & 255)
        else:
            put_varint(out, (~value << 1 | 1 if value < 0 else value << 1) if self.is_signed else value)

    def decode(self, reader: Reader) -> Any:
        if self.bits == 8:
            return int.from_bytes(reader.take(1), signed=self.is_signed)
        value = reader.varint()
        return value >> 1 ^ -(value & 1) if self.is_signed else value


class WideInt(Int):
    def gather(self, columns: Iterator[Column]) -> Column:
        return [int.from_bytes(leaf, "little", signed=self.is_signed) for leaf in next(columns)]

    def scatter(self, values: Column) -> list[Column]:
        return [[index(value).to_bytes(16, "little", signed=self.is_signed) for value in values]]


class Bytes(Kind):
    name = "bytes"

    def encode(self, value: Any, out: bytearray) -> None:
        put_varint(out, memoryview(value).nbytes)
        out += value

    def decode(self, reader: Reader) -> Any:
        return reader.take(reader.varint())


class String(Bytes):
    name = "string"

    def encode(self, value: Any, out: bytearray) -> None:
        super().encode(value.encode(), out)

    def decode(self, reader: Reader) -> Any:
        return super().decode(reader).decode()


class Holder(Kind):
    """A type that is made of one other."""

    def __init__(self, name: str, item: Kind) -> None:
        self.name, self.item = name, item

    def parts(self) -> Sequence[Kind]:
        return (self.item,)


class Option(Holder):
    def encode(self, value: Any, out: bytearray) -> None:
        out.append(value is not None)
        if value is not None:
            self.item.encode(value, out)

    def decode(self, reader: Reader) -> Any:
        return self.item.decode(reader) if reader.varint() else None


class Wrapped(Holder):
    def encode(self, value: Any, out: bytearray) -> None:
        self.item.encode(value.value, out)

    def decode(self, reader: Reader) -> Any:
        return Some(self.item.decode(reader))


class List(Holder):
    def encode(self, value: Any, out: bytearray) -> None:
        put_varint(out, len(value))
        for item in value:
            self.item.encode(item, out)

    def decode(self, reader: Reader) -> Any:
        return [self.item.decode(reader) for _ in range(reader.varint())]


class Array(Holder):
    def __init__(self, item: Kind, length: int, make: Callable[[Any], Any]) -> None:
        super().__init__(f"array<{item.name}, {length}>", item)
        self.length, self.make = length, make

    @cached_property
    def leaves(self) -> list[str] | None:
        leaves = self.item.leaves
        return _within_size(leaves * self.length) if leaves and self.length <= MAX_FIXED_SIZE else None

    def encode(self, value: Any, out: bytearray) -> None:
        if len(value) != self.length:
            raise ValueError
        for item in value:
            self.item.encode(item, out)

    def decode(self, reader: Reader) -> Any:
        return self.make([self.item.decode(reader) for _ in range(self.length)])

    def gather(self, columns: Iterator[Column]) -> Column:
        rows = zip(*[self.item.gather(columns) for _ in range(self.length)], strict=True)
        return list(rows if self.make is tuple else map(self.make, rows))

    def scatter(self, values: Column) -> list[Column]:
        if set(map(len, values)) - {self.length}:
            raise ValueError
        items = (list(map(itemgetter(at), values)) for at in range(self.length))
        return [column for item in items for column in self.item.scatter(item)]

    def view(self, columns: Iterator[Column]) -> Any:
        return tuple([self.item.view(columns) for _ in range(self.length)])


class Map(Kind):
    def __init__(self, key: Kind, value: Kind, make: Callable[[Any], Any]) -> None:
        self.name, self.key, self.value, self.make = f"map<{key.name}, {value.name}>", key, value, make

    def parts(self) -> Sequence[Kind]:
        return (self.key, self.value)

    def encode(self, value: Any, out: bytearray) -> None:
        put_varint(out, len(value))
        for key, item in value.items() if self.make is dict else value:
            self.key.encode(key, out)
            self.value.encode(item, out)

    def decode(self, reader: Reader) -> Any:
        return self.make([(self.key.decode(reader), self.value.decode(reader)) for _ in range(reader.varint())])


@dataclass
class Member:
    """A field, or a case of an enum."""

    name: str
    kind: Any
    #: What Python calls it.
    key: str = ""
    doc: str = ""
    attributes: Sequence[tuple[str, str]] = ()
    #: Gives its default, if it has one.
    default: Callable[[], Any] | None = None


class Named(Kind):
    """A record or an enum. Its members are filled in later, since they may lead back to it."""

    def __init__(self, name: str, cls: type, doc: str) -> None:
        self.name, self.cls, self.doc = name, cls, doc
        self.members: list[Member] = []

    def parts(self) -> Sequence[Kind]:
        return [member.kind for member in self.members if member.kind]

    def fill(self, columns: Sequence[Column], count: int) -> list[Any]:
        """Objects from a column for each field. No line of Python runs for a row."""
        objects: list[Any] = list(map(object.__new__, repeat(self.cls, count)))
        for member, column in zip(self.members, columns, strict=True):
            any(map(self.put, objects, repeat(member.key), column))
        return objects

    @cached_property
    def put(self) -> Callable[[Any, str, Any], None]:
        """Sets a field. The second way gets past a frozen class, but takes several times the fuel."""
        return object.__setattr__ if any("__setattr__" in vars(base) for base in self.cls.__mro__[:-1]) else setattr


class Columns:
    """The columns of a component or a record in a batch, by the names of its fields."""

    def __init__(self, fields: dict[str, Any]) -> None:
        vars(self).update(fields)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"there is no column `{name}`", name=name, obj=self)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a column cannot be replaced; write its items, as in `{name}[row] = …`")


class Record(Named):
    @cached_property
    def leaves(self) -> list[str] | None:
        # The host refuses a record that holds itself, and says why.
        self.leaves = None
        each = [member.kind.leaves for member in self.members]
        return _within_size([leaf for leaves in each for leaf in leaves]) if all(each) else None

    def encode(self, value: Any, out: bytearray) -> None:
        for member in self.members:
            member.kind.encode(getattr(value, member.key), out)

    def decode(self, reader: Reader) -> Any:
        value: Any = object.__new__(self.cls)
        for member in self.members:
            object.__setattr__(value, member.key, member.kind.decode(reader))
        return value

    def gather(self, columns: Iterator[Column]) -> Column:
        fields = [member.kind.gather(columns) for member in self.members]
        return self.fill(fields, len(fields[0]))

    def scatter(self, values: Column) -> list[Column]:
        each = (member.kind.scatter(list(map(attrgetter(member.key), values))) for member in self.members)
        return [column for columns in each for column in columns]

    def view(self, columns: Iterator[Column]) -> Any:
        return Columns({member.key: member.kind.view(columns) for member in self.members})


class Choice(Named):
    """An enum: a subclass of `enum.Enum`, or of `Variant`."""

    def __init__(self, name: str, cls: type, doc: str, cases: list[Any]) -> None:
        super().__init__(name, cls, doc)
        self.cases, self.numbers = cases, {case: number for number, case in enumerate(cases)}
        self.has_classes = all(isinstance(case, type) for case in cases)

    @cached_property
    def leaves(self) -> list[str] | None:
        return None if self.parts() else ["I"]

    def _number(self, value: Any) -> int:
        return self.numbers[type(value) if self.has_classes else value]

    def encode(self, value: Any, out: bytearray) -> None:
        number = self._number(value)
        put_varint(out, number)
        if (member := self.members[number]).kind:
            member.kind.encode(getattr(value, member.key), out)

    def decode(self, reader: Reader) -> Any:
        number = reader.varint()
        case, kind = self.cases[number], self.members[number].kind
        return case(kind.decode(reader)) if kind else case() if self.has_classes else case

    def gather(self, columns: Iterator[Column]) -> Column:
        cases = list(map(self.cases.__getitem__, next(columns)))
        return [case() for case in cases] if self.has_classes else cases

    def scatter(self, values: Column) -> list[Column]:
        return [list(map(self._number, values))]


SCALARS: dict[str, Kind] = {
    kind.name: kind
    for kind in [
        *(Int(f"u{8 << size}", leaf) for size, leaf in enumerate("BHIQ")),
        *(Int(f"i{8 << size}", leaf) for size, leaf in enumerate("bhiq")),
        *(Int(name, "Q") for name in ["entity", "owned-entity", "prefab"]),
        *(WideInt(name, WIDE) for name in ["u128", "i128"]),
        *(Float("f32", "f"), Float("f64", "d"), Bool(), String(), Bytes()),
    ]
}
