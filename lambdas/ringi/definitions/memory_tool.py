"""The tool with which a model notes a preference."""

from dataclasses import dataclass
from typing import Any, ClassVar

from pydantic import BaseModel, Field

from ringi.definitions.tools.tool import Call, Tool, tool


class Preference(BaseModel, defer_build=True):
    quote: str = Field(
        max_length=300,
        pattern=r"\S",
        description="The user's own words, from their latest message.",
    )


class Noted(BaseModel, defer_build=True):
    noted: bool = True


@dataclass(frozen=True, kw_only=True, eq=False)
class Remember(Tool[Preference, Noted]):
    """Its function does nothing: the loop stores the preference once the call has a result."""

    citable: ClassVar = False

    @property
    def changes_nothing(self) -> bool:
        """Its function is safe to repeat, but the call does lead to a stored preference."""
        return False

    def quoted_words(self, args: Preference) -> str:
        return args.quote


def remember_name(agent: str) -> str:
    return f"{agent}_remember"


def remember_tool(agent: str) -> Remember:
    def remember(args: Preference, call: Call) -> Noted:
        """Keep a lasting preference that the user has just stated, for their later sessions."""
        return Noted()

    fields: dict[str, Any] = vars(tool(read_only=True)(remember)) | {"name": remember_name(agent)}
    return Remember(**fields)
