"""Errors, classed by who acts next."""

import re
from typing import TYPE_CHECKING, Generic, Literal, TypeVar

from ringi.wire import codes

# Imported only for types, so that these errors need no pydantic.
if TYPE_CHECKING:
    from ringi.wire.text import Text


class DefinitionError(ValueError):
    """For the developer: an agent, tool or policy is written wrongly."""


class ToolError(Exception):
    """For the model: the tool refuses.

    A write that raises it has failed, unless its requests show that it may have taken effect.
    `certain` says that the requests which succeeded changed nothing that matters, such as one
    that fetched a token. If `message` is a `Text`, the model hears its English.
    """

    def __init__(self, code: str, message: "str | Text", *, certain: bool = False) -> None:
        if not re.fullmatch(r"[a-z][a-z0-9_]{0,63}", code):
            raise DefinitionError("A ToolError's code is a fixed word such as 'order_not_found'.")
        super().__init__(code)
        self.code = code
        self.message = str(message)
        self.message_ja: str | None = getattr(message, "ja", None)
        self.certain = certain


class PreconditionFailed(ToolError):
    """Raised by a check: the caller has the right, but the entity's state forbids a new effect.

    Ringi consults the ledger before it reports this, so an effect that is already done still
    replays.
    """


class Unavailable(ToolError):
    """The downstream is down. Counts against the breaker."""


class UnknownOutcome(Exception):
    """An outside tool's call failed, and may still have taken effect."""

    def __init__(self, code: codes.CallError, message: str, *, is_outage: bool) -> None:
        super().__init__(code)
        self.code, self.message, self.is_outage = code, message, is_outage


class InvalidResult(Exception):
    """An outside tool's call was done, but its result cannot be used.

    The text completes the sentence "The tool's result …".
    """


class TryAgain(Exception):
    """For the platform: the state machine repeats this step, a bounded number of times."""


class NotYet(TryAgain):
    """Another attempt holds the effect, and may still finish."""


class ModelBusy(TryAgain):
    """The model did not answer this time."""


class ModelThrottled(ModelBusy):
    """Quick retries did not get past Bedrock's throttling, so the next one waits longer."""


class Refused(Exception):
    """For the person who made a request. `code` is stable, and `detail` names the cause."""

    status = 400

    def __init__(self, code: str, detail: str, **extra: str | int) -> None:
        super().__init__(code)
        self.code = code
        self.detail = detail
        self.extra = extra


Code = TypeVar("Code", bound=str)


class Problem(Refused, Generic[Code]):
    """A refusal whose code mypy checks against the list for its status."""

    def __init__(self, code: Code, detail: str, **extra: str | int) -> None:
        super().__init__(code, detail, **extra)


class BadRequest(Problem[codes.BadRequestCode]):
    status = 400


# The codes that are spelt out below are the console's. They choose the words on a page, and never
# reach a program.
class Unauthorized(Problem[codes.UnauthorizedCode | Literal["sign_in_failed", "signed_out"]]):
    status = 401


class Forbidden(Problem[codes.ForbiddenCode | Literal["foreign_form", "token_too_large"]]):
    status = 403


class NotFound(Problem[codes.NotFoundCode]):
    status = 404

    def __init__(self, what: str) -> None:
        super().__init__("not_found", f"There is no such {what}.")


class Conflicting(
    Problem[
        codes.ConflictCode
        | Literal["account_changed", "already_paused", "link_expired", "link_taken"]
    ]
):
    status = 409


class Invalid(
    Problem[
        codes.InvalidCode
        | codes.RelayedCode
        | Literal["not_a_number", "not_json", "too_many_selected"]
    ]
):
    status = 422


class TooMany(Problem[codes.TooManyCode]):
    status = 429


class OutOfService(Problem[codes.OutOfServiceCode]):
    status = 503
