"""The reference of the `ringi` command, from the same definitions as its `--help`."""

from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin

import typer.main

from manual.reference.markdown import one_of, sentences, table
from ringi_cli import main


def commands(command: Any = None, line: str = "ringi") -> Iterator[tuple[str, Any]]:
    """Each command and group, with what a person types for it. Typer's types are private."""
    command = command or typer.main.get_command(main.app)
    yield line, command
    for name, child in sorted(getattr(command, "commands", {}).items()):
        if not child.hidden:
            yield from commands(child, f"{line} {name}")


def paragraphs() -> Iterator[str]:
    yield "# Command reference"
    yield (
        "Each command prints its part of this page with `--help`. [The `ringi` command](../cli.md) "
        "explains how to choose a stack and an account, and what the exit statuses mean."
    )
    for line, command in commands():
        yield f"{'#' * max(2, len(line.split()))} `{line}`"
        yield command.help or ""
        shown = [each for each in command.params if not each.hidden]
        if arguments := [_written(each) for each in shown if each.param_type_name == "argument"]:
            yield f"```text\n{line} {' '.join(arguments)}\n```"
        rows = ([f"`{_written(each)}`", _meaning(each)] for each in shown)
        yield table(["Argument or option", "Meaning"], rows)


def _written(parameter: Any) -> str:
    value = parameter.metavar or parameter.name.upper()
    if parameter.param_type_name == "argument":
        value += "…" if parameter.nargs == -1 and not value.endswith(("…", "...")) else ""
        return value if parameter.required else f"[{value}]"
    flags = ", ".join([*parameter.opts, *parameter.secondary_opts])
    return flags if parameter.is_flag else f"{flags} {parameter.metavar or 'VALUE'}"


def _meaning(parameter: Any) -> str:
    kind = parameter.type_descriptor.annotation
    is_required_option = parameter.required and parameter.param_type_name == "option"
    return sentences(
        "Required." if is_required_option else None,
        parameter.help,
        f"One of {one_of(get_args(kind))}." if get_origin(kind) is Literal else None,
        f"At most {parameter.max:,}." if parameter.max else None,
        f"The default is `{parameter.default}`." if parameter.default else None,
        f"`{parameter.envvar}` sets it too." if parameter.envvar else None,
    )
