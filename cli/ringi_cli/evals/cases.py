"""A file of cases: what to ask, how to decide, and what to expect."""

import tomllib
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    ValidationError,
    model_validator,
)
from pydantic_core import PydanticCustomError

from ringi.core.validation import describe
from ringi.loop.requests.run_request import PromptText
from ringi.wire.calls import Outcome
from ringi.wire.statuses import Choice
from ringi_cli import inputs
from ringi_cli.errors import CommandError

MAX_CASES = 1000
MAX_TURNS = 50
MAX_DECISIONS = 100


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


def _mistake(message: str) -> PydanticCustomError:
    return PydanticCustomError("case", "{message}", {"message": message})


class ExpectedCall(_Strict):
    tool: str
    # Those that matter, as the model gave them. The call may have more.
    arguments: dict[str, JsonValue] = {}
    # Any one of these. A lone text is a list of one.
    outcome: Annotated[
        list[Outcome], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)
    ] = []
    error: str | None = None
    # TOML has no null, so None always means that any result will do.
    result: JsonValue = None
    # For a delegation: every call of the delegate.
    calls: list["ExpectedCall"] | None = None


class Decision(_Strict):
    """One person's vote."""

    decision: Choice
    by: str | None = None
    # These pick the approval, where several wait, and must fit it.
    tool: str | None = None
    stage: str | None = None
    comment: str | None = None
    # For an edit: the arguments to change.
    arguments: dict[str, JsonValue] | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_a_word(cls, given: object) -> object:
        return {"decision": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if (self.decision == "edit") != bool(self.arguments):
            raise _mistake("An edit needs arguments, and no other decision takes them")
        if self.decision == "send_back" and not self.comment:
            raise _mistake("send_back needs a comment")
        return self

    @property
    def agrees(self) -> bool:
        return self.decision in ("approve", "edit")


class Turn(_Strict):
    prompt: PromptText
    # Every call, in order. An empty list expects none. With no list, any calls that go well pass.
    calls: list[ExpectedCall] | None = None
    decisions: list[Decision] = Field(default=[], max_length=MAX_DECISIONS)
    status: Literal["succeeded", "waiting", "stopped", "failed"] | None = None
    answer_contains: list[str] = []
    # The fields of a typed answer that matter.
    output: dict[str, JsonValue] | None = None

    @model_validator(mode="after")
    def _names_what_it_approves(self) -> Self:
        if any(each.agrees for each in self.decisions) and not self.calls:
            raise _mistake("List the calls, since an eval approves only a call that it expects")
        return self

    @property
    def expects_something(self) -> bool:
        is_listed = self.calls is not None or self.output is not None
        return bool(is_listed or self.answer_contains or self.status or self.decisions)


class Case(Turn):
    """Its own fields are its first turn."""

    agent: str | None = None
    # Further turns of the same session.
    then: list[Turn] = Field(default=[], max_length=MAX_TURNS - 1)

    @property
    def turns(self) -> list[Turn]:
        return [self, *self.then]


class _File(_Strict):
    case: list[Case] = Field(min_length=1, max_length=MAX_CASES)


def read_cases(file: Path) -> list[Case]:
    try:
        cases = _File.model_validate(tomllib.loads(inputs.file_text(file))).case
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise CommandError(f"{file} is not TOML: {error}.") from None
    except ValidationError as error:
        raise CommandError(
            f"{file} is wrong, with cases counted from 0. {describe(error)}."
        ) from None
    for number, case in enumerate(cases, 1):
        if not any(turn.expects_something for turn in case.turns):
            raise CommandError(
                f"Case {number} expects nothing. Give it calls, answer_contains, output or status."
            )
    return cases
