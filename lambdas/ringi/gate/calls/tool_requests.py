"""The requests that a tool's Lambda function accepts.

A request only identifies a stored record and carries no arguments, so whoever invokes the function
cannot choose what it does.
"""

from collections.abc import Mapping, Sequence
from typing import Literal, Protocol

from botocore.exceptions import BotoCoreError, ClientError, ReadTimeoutError
from pydantic import Field

from ringi.core.aws import client, patient_client
from ringi.core.errors import TryAgain
from ringi.core.settings import Wiring, tool_function_name
from ringi.gate.calls.record import CallRef
from ringi.gate.calls.reports import Phase
from ringi.gate.calls.results import Result
from ringi.gate.ledger.keys import EffectKey
from ringi.gate.runs.executions import RunServices
from ringi.wire.values import JsonObject, Value


class CallRequest(Value):
    """From the state machine, or from the API for a toolbox's read: check a call, or run it."""

    phase: Phase
    agent: str
    call: CallRef
    # How many deliveries the state machine has already seen fail.
    retried: int = 0


class DraftRequest(Value):
    """From the API: check an approver's edit."""

    phase: Literal["draft"] = "draft"
    call: CallRef
    draft: str


class DraftResponse(Value):
    preview: JsonObject = {}
    # Those whom the check named, by stage. The gate decides which of them count.
    people: Mapping[str, Sequence[str]] = Field(default={}, exclude_if=lambda people: not people)
    facts: JsonObject = Field(default={}, exclude_if=lambda facts: not facts)
    version: str | int | None = None
    refusal: Result | None = None


class SettleRequest(Value):
    """From the reconciler: find out what became of an effect that is not settled."""

    phase: Literal["settle"] = "settle"
    effect: EffectKey


class ToolFunctions(Protocol):
    def deliver(self, request: CallRequest, seconds: float) -> bool:
        """Deliver a call, and wait up to `seconds`. Its report says what came of it.

        Returns False if the function is still at work.
        """

    def check_draft(self, request: DraftRequest) -> DraftResponse: ...

    def settle(self, tool: str, request: SettleRequest) -> None: ...


class GateServices(RunServices, Protocol):
    """The services for deciding an approval or repairing a run, which must also invoke tools."""

    @property
    def functions(self) -> ToolFunctions: ...


class LambdaFunctions(ToolFunctions):
    def __init__(self, wiring: Wiring) -> None:
        self._prefix = wiring.name_prefix

    def deliver(self, request: CallRequest, seconds: float) -> bool:
        try:
            patient_client("lambda", seconds).invoke(
                FunctionName=tool_function_name(self._prefix, request.call.tool),
                Payload=request.model_dump_json(),
            )["Payload"].read()
        except (BotoCoreError, ClientError) as error:
            # The function goes on when we stop waiting.
            return not isinstance(error, ReadTimeoutError)
        return True

    def check_draft(self, request: DraftRequest) -> DraftResponse:
        response = client("lambda").invoke(
            FunctionName=tool_function_name(self._prefix, request.call.tool),
            Payload=request.model_dump_json(),
        )
        if response.get("FunctionError"):
            raise TryAgain("The tool could not check the edit")
        return DraftResponse.model_validate_json(response["Payload"].read())

    def settle(self, tool: str, request: SettleRequest) -> None:
        client("lambda").invoke(
            FunctionName=tool_function_name(self._prefix, tool),
            InvocationType="Event",
            Payload=request.model_dump_json(),
        )
