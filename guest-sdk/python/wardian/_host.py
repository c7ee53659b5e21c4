"""The contract's imports. They exist only inside wasm, so a module's own code can be tested without."""

from collections.abc import Callable
from typing import Any

from ._errors import Error, ErrorKind

calls: Any = None
wit: Any = None
Refused: Any = ()


def connect(imports: Any, records: Any, refusal: Any) -> None:
    global calls, wit, Refused
    calls, wit, Refused = imports, records, refusal


def ask(call: Callable[..., Any], *arguments: object) -> Any:
    """Makes a call that the host may refuse."""
    try:
        return call(*arguments)
    except Refused as refusal:
        raise Error(refusal.value.message, ErrorKind(refusal.value.code)) from None
