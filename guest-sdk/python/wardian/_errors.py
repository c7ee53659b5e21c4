"""The two exceptions of the SDK."""

from collections.abc import Iterable
from difflib import get_close_matches
from enum import IntEnum


class ErrorKind(IntEnum):
    """Why the host refused a call. A reason that only a newer host has is `OTHER`."""

    OTHER = 0
    NO_ENTITY = 1
    NO_COMPONENT = 2
    ALREADY_PRESENT = 3
    NO_PREFAB = 4
    READ_ONLY = 5
    #: A limit or a quota was reached.
    LIMIT = 6
    #: The type's optional module is absent.
    NOT_LOADED = 7
    #: The type or the field is of the wrong kind for the call.
    WRONG_TYPE = 8
    #: A range or a time does not fit.
    OUT_OF_RANGE = 9
    #: It is against the rules of ownership.
    OWNERSHIP = 10
    NO_SYSTEM = 11
    #: The module has no grant for it.
    DENIED = 12

    @classmethod
    def _missing_(cls, value: object) -> "ErrorKind":
        return cls.OTHER


class Error(Exception):
    """A refusal. Uncaught, it undoes the run and is logged; any other exception is a fault."""

    # A traceback then spells it as a module's author does.
    __module__ = "wardian"

    def __init__(self, message: str, kind: ErrorKind = ErrorKind.OTHER) -> None:
        super().__init__(message)
        #: Why it was refused.
        self.kind = kind


class DeclarationError(TypeError):
    """A type or function that cannot be part of a module."""

    __module__ = "wardian"


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """The end of a message about a name that is not known."""
    return "".join(f"; did you mean `{close}`?" for close in get_close_matches(name, list(known), 1))
