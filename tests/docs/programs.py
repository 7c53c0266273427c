"""Runs a program of the manual as a reader would, but in this process."""

import inspect
import sys
from contextlib import ExitStack, contextmanager
from types import ModuleType


def run(code, request):
    """Runs the program and each of its tests. Returns it as a module."""
    module = ModuleType("example")
    # Dataclasses and pydantic look a class's module up by name.
    request.getfixturevalue("monkeypatch").setitem(sys.modules, module.__name__, module)
    exec(compile(code, "<the manual>", "exec"), vars(module))
    with ExitStack() as teardown:

        def call(function):
            return function(*map(fixture, inspect.signature(function).parameters))

        def fixture(name):
            if not (own := getattr(getattr(module, name, None), "__wrapped__", None)):
                return request.getfixturevalue(name)
            if inspect.isgeneratorfunction(own):
                return teardown.enter_context(contextmanager(call)(own))
            return call(own)

        for name, test in list(vars(module).items()):
            if name.startswith("test_"):
                call(test)
    return module
