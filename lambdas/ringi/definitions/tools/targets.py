"""Which arguments of a write say who or what it acts on."""

from collections.abc import Sequence
from typing import Any

from ringi.definitions.tools.arguments import Arguments
from ringi.definitions.tools.tool import AnyTool


class _Watched:
    """Stands in for the arguments, and notes which of them a function reads."""

    def __init__(self, args: Any, read: set[str]) -> None:
        self.__args, self.__read = args, read

    def __getattr__(self, name: str) -> Any:
        self.__read.add(name)
        return getattr(self.__args, name)

    def __getitem__(self, name: str) -> Any:
        self.__read.add(name)
        return self.__args[name]


def targets_of(tool: AnyTool, args: Arguments, uses: Sequence[AnyTool]) -> list[str]:
    """The declared targets and the entity's arguments, by the names that the model uses.

    `uses` are the tools of a procedure's steps, and empty for any other tool.
    """
    names = [*tool.targets, *_of_the_entity(tool, args)]
    if not names and not tool.effect and not tool.sends:
        # A procedure has no entity of its own, and any argument may become that of a step.
        names = tool.argument_names
    else:
        of_steps = [n for t in uses for n in (*t.targets, t.effect and t.effect.entity)]
        names += [name for name in tool.argument_names if name in of_steps]
    aliases = model_names(tool)
    return list(dict.fromkeys(aliases.get(name, name) for name in names))


def model_names(tool: AnyTool) -> dict[str, str]:
    """The name that each argument has in a call, by its name in Python."""
    return {name: f.serialization_alias or name for name, f in tool.input.model_fields.items()}


def _of_the_entity(tool: AnyTool, args: Arguments) -> Sequence[str]:
    effect, read = tool.effect, set[str]()
    if not effect or effect.is_keyless:
        return ()
    if isinstance(effect.entity, str):
        return (effect.entity,)
    try:
        is_alike = effect.entity(_Watched(args.parsed, read)) == effect.entity(args.parsed)
    except Exception:
        return tool.argument_names
    # A function that calls a method or a property of the arguments may depend on any of them.
    return sorted(read) if is_alike and read <= set(tool.argument_names) else tool.argument_names
