"""The digest by which the audit trail names a deployed policy."""

import functools
import hashlib
import inspect
from dataclasses import fields, is_dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

from ringi.core.values import digest
from ringi.wire.values import Json


def digest_of(parts: dict[str, Any]) -> str:
    return digest({name: _described(part) for name, part in parts.items()})


def _described(part: Any) -> Json:
    """The same for equal declarations, in any process and under any version of Python."""
    if isinstance(part, dict):
        return {str(name): _described(each) for name, each in part.items()}
    if isinstance(part, list | tuple):
        return [_described(each) for each in part]
    if isinstance(part, set | frozenset):
        return sorted(str(_described(each)) for each in part)
    if isinstance(part, functools.partial):
        return _described([part.func, part.args, part.keywords])
    if inspect.isfunction(part) or inspect.ismethod(part):
        return _function(part)
    if is_dataclass(part):
        return {each.name: _described(getattr(part, each.name)) for each in fields(part)}
    if callable(part) and inspect.isfunction(call := type(part).__call__):
        return _function(call)
    # The default `repr` holds an address, which differs in each process.
    return type(part).__qualname__ if " at 0x" in (shown := repr(part)) else shown


def _function(function: Any) -> Json:
    """Its place in its source file, that whole file, and the constants that it uses by name."""
    code = function.__code__
    named = {name: function.__globals__.get(name) for name in code.co_names}
    named |= dict(zip(code.co_freevars, map(_content, function.__closure__ or ()), strict=True))
    named["(defaults)"] = function.__defaults__
    constants = {name: each for name, each in named.items() if _is_constant(each)}
    return [_file_digest(code.co_filename), code.co_firstlineno, _described(constants)]


def _is_constant(value: object) -> bool:
    """A list or a dict may change while the process runs, so it does not count."""
    if isinstance(value, tuple | frozenset):
        return all(map(_is_constant, value))
    return isinstance(value, int | float | str | Decimal)


def _content(cell: Any) -> object:
    try:
        return cell.cell_contents
    except ValueError:
        return None


@functools.cache
def _file_digest(name: str) -> str:
    """Code that was typed at a prompt has no file."""
    source = Path(name).read_bytes() if Path(name).is_file() else b""
    return hashlib.sha256(source.replace(b"\r\n", b"\n")).hexdigest()
