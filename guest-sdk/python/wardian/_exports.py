"""The contract's exports. Only `wardian build` imports this, and after the module's own code."""

import gc
import io
import os
import struct
import sys
import traceback
from collections.abc import Callable
from typing import Any

from . import _functions as functions
from . import _host as host
from . import _schema as schema
from ._errors import Error
from ._functions import Change, On
from ._ids import ChangeKind, Entity, Flow, Level, from_bits
from ._kinds import Reader
from ._schema import put_chunk, take_chunk

_CHANGE = struct.Struct("<QBB")
_SDK = os.path.dirname(__file__)


class _Log(io.TextIOBase):
    """Stands in for a standard stream."""

    def __init__(self, level: Level) -> None:
        self.level, self.rest = int(level), ""
        #: A migration may not call the host.
        self.is_open = True

    def write(self, text: str) -> int:
        *lines, self.rest = (self.rest + text).split("\n")
        for line in lines if self.is_open else ():
            host.calls.log(self.level, _sendable(line))
        return len(text)

    def end(self) -> None:
        if self.rest:
            self.write("\n")


_logs = (_Log(Level.INFO), _Log(Level.WARNING))


def _sendable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()


def frames(error: BaseException) -> list[str]:
    """The module's own frames, innermost first."""
    own = (
        f"{frame.f_code.co_qualname} ({source_path(frame.f_code.co_filename)}:{line})"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if not frame.f_code.co_filename.startswith((_SDK, "<", "/python/"))
    )
    return list(own)[::-1]


def source_path(path: str) -> str:
    """The build mounts the module's `src` as its first folder."""
    return "src/" + path.removeprefix("/0/") if path.startswith("/0/") else path


def summary(error: BaseException) -> str:
    lines = traceback.format_exception_only(error)
    return next((line for line in lines if not line.startswith(" ")), lines[-1]).strip()


def _guarded(body: Callable[[], Any], may_log: bool = True) -> Any:
    streams: Any = _logs
    sys.stdout, sys.stderr = streams
    for log in _logs:
        log.is_open = may_log
    try:
        try:
            return body()
        finally:
            for log in _logs:
                log.end()
    except Error as error:
        raise host.Refused(_sendable(str(error) + "".join(f", in {at}" for at in frames(error)[:1]))) from None
    except BaseException as error:
        host.calls.panicking(_sendable("\n\tat ".join([summary(error), *frames(error), ""])))
        os.abort()


class Guest:
    declaration: Any

    @classmethod
    def prepare(cls) -> None:
        """Runs during the build, so that a mistake is found there and no instance pays for this."""
        for layout in schema.layouts.values():
            layout.resolve()
        lists: list[Any] = [functions.systems, functions.handlers, functions.listeners, functions.migrations]
        declared = [[one.declare() for one in each] for each in lists]
        cls.declaration = host.wit.Declaration([layout.schema for layout in schema.declared], *declared)
        # No collection should spend a run's fuel on what is there for good.
        gc.collect()
        gc.freeze()
        # A batch makes thousands of objects, all of which are freed without the collector.
        gc.set_threshold(50_000)

    def describe(self) -> Any:
        return self.declaration

    def run_system(self, system: int, clock: Any) -> None:
        _guarded(lambda: functions.systems[system].call(clock))

    def run_handler(self, handler: int, clock: Any, target: int, event: bytes, components: bytes) -> Any:
        def handle() -> Any:
            function = functions.handlers[handler]
            on = On(from_bits(target), function.layout.from_row(event))
            flow = function.call(clock, on)
            if flow is not None and not isinstance(flow, Flow):
                raise TypeError(f"expected `{function.name}` to return a `Flow` or nothing, found {flow!r}")
            row = function.layout.to_row(on.event)
            return host.wit.Handled(int(flow or 0), None if row == event else row)

        return _guarded(handle)

    def run_listener(self, listener: int, clock: Any, changes: bytes) -> None:
        def listen() -> None:
            function, reader, heard = functions.listeners[listener], Reader(changes), []
            while reader.at < len(changes):
                entity, kind, flags = _CHANGE.unpack(reader.take(_CHANGE.size))
                rows = [function.layout.from_row(take_chunk(reader)) if flags & bit else None for bit in (1, 2)]
                heard.append(Change(Entity(entity), ChangeKind(kind), rows[0], rows[1], bool(flags & 4)))
            function.call(clock, heard)

        _guarded(listen)

    def migrate(self, migration: int, rows: bytes) -> Any:
        def convert() -> bytes:
            step, reader, out = functions.migrations[migration], Reader(rows), bytearray()
            while reader.at < len(rows):
                put_chunk(out, step.after.to_row(step.body(step.before.from_row(take_chunk(reader)))))
            return bytes(out)

        return _guarded(convert, may_log=False)
