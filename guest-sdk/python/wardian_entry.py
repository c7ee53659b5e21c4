"""What `wardian build` hands to componentize-py: it runs the module's `main.py` once, at build time."""

import importlib
import os
import sys

from componentize_py_types import Err
from wit_world.imports import host as calls
from wit_world.imports import types as records

from wardian import _host as host
from wardian._exports import Guest, frames, source_path, summary

host.connect(calls, records, Err)
try:
    importlib.import_module("main")
    Guest.prepare()
except Exception as error:
    places = frames(error)
    if isinstance(error, SyntaxError):
        places.insert(0, f"{source_path(error.filename or '')}:{error.lineno}")
    # The build shows what lies between the marks, and none of componentize-py's own backtrace.
    print("<<<" + "\n    at ".join([summary(error), *places]) + ">>>", file=sys.stderr, flush=True)
    os.abort()
