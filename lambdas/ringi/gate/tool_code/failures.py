"""How a developer's code failed, and what that says about its effect and its service."""

from dataclasses import dataclass

from ringi.core.errors import PreconditionFailed, ToolError, Unavailable, UnknownOutcome
from ringi.core.spans import Boundary, SpanStatus
from ringi.core.telemetry import error_name, log_error
from ringi.definitions.knowledge.passages import RetrievalFailed
from ringi.definitions.tools.arguments import message_of, words_of
from ringi.wire.codes import CallError, RelayedCode
from ringi.wire.text import Text, japanese_of

_NO_PERMISSION = ("AccessDenied", "AuthorizationError", "Unauthorized")
_NETWORK_PACKAGES = {"botocore", "http", "httpx", "requests", "socket", "ssl", "urllib", "urllib3"}


@dataclass(frozen=True, kw_only=True)
class Failure:
    code: CallError | RelayedCode
    message: str
    # Set if the tool wrote its message in Japanese too.
    message_ja: str | None = None
    boundary: Boundary
    status: SpanStatus = "error"
    # Nothing happened: the tool says so, and nothing that Ringi saw says otherwise.
    certain: bool = False
    # Whether it counts towards opening the circuit breaker. A business error does not.
    unhealthy: bool = True
    precondition: bool = False
    # Why Ringi doubts the outcome that the tool reported, for an operator to read.
    doubt: str | None = None

    @property
    def words(self) -> str | Text:
        return Text(en=self.message, ja=self.message_ja) if self.message_ja else self.message


TIMED_OUT = Failure(
    code="tool_timeout",
    message="The tool did not answer in time.",
    boundary="downstream_api",
    status="timeout",
)
CRASHED = Failure(code="tool_failed", message="The tool stopped unexpectedly.", boundary="tool")


def failure_of(error: Exception) -> Failure:
    if isinstance(error, RetrievalFailed):
        return Failure(
            code=RelayedCode(error.code),
            message=error.message,
            boundary="knowledge_base",
            certain=True,
        )
    if isinstance(error, ToolError):
        down = isinstance(error, Unavailable)
        return Failure(
            code=RelayedCode(error.code),
            message=message_of(error),
            message_ja=japanese_of(words_of(error)),
            boundary="downstream_api" if down else "tool",
            certain=True,
            unhealthy=down,
            precondition=isinstance(error, PreconditionFailed),
        )
    if isinstance(error, UnknownOutcome):
        return Failure(
            code=error.code,
            message=message_of(error),
            boundary="downstream_api" if error.is_outage else "tool",
            status="timeout" if error.code == "tool_timeout" else "error",
            unhealthy=error.is_outage,
            doubt=f"It may have acted before it failed with: {message_of(error)}",
        )
    log_error("A tool raised", error)
    return _unclassified(error)


def _unclassified(error: Exception) -> Failure:
    name, lineage = error_name(error), type(error).__mro__
    if any("Timeout" in kind.__name__ for kind in lineage):
        return TIMED_OUT
    boundary: Boundary = "tool"
    if name.startswith(_NO_PERMISSION) or isinstance(error, PermissionError):
        boundary = "permission"
    elif isinstance(error, ConnectionError) or any(
        kind.__module__.partition(".")[0] in _NETWORK_PACKAGES for kind in lineage
    ):
        boundary = "downstream_api"
    return Failure(code="tool_failed", message=f"The tool failed ({name}).", boundary=boundary)
