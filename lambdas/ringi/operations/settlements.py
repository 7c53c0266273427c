"""A settlement that a machine sends: who may send it, and what it must say."""

from typing import Annotated, Self

from pydantic import AfterValidator, ConfigDict, Field, StrictBool, model_validator
from pydantic_core import PydanticCustomError

from ringi.core.errors import Forbidden, Invalid
from ringi.core.settings import TENANT_PATTERN
from ringi.core.values import canonical_json
from ringi.definitions.tools.later import MAX_FAILURE_LENGTH, MAX_REFERENCE_LENGTH, is_reference
from ringi.gate.ledger.claim_names import NameKind, claim_name
from ringi.gate.ledger.outside_settlements import take_settlement
from ringi.gate.ledger.statements import Statement
from ringi.gate.runs.executions import RunServices
from ringi.gate.waiting_runs import try_to_wake_waiting_runs
from ringi.operations.stated_results import valid_result
from ringi.wire.callers import Caller
from ringi.wire.settlements import SettlementView
from ringi.wire.values import Json, Value

# Two of these fit in one item, so a settlement that waits for its claim leaves nothing in S3.
MAX_RESULT_BYTES = 10 * 1024


def _printable(text: str) -> str:
    if not is_reference(text):
        raise PydanticCustomError("reference", "Input should be printable text, and not blank")
    return text


Name = Annotated[
    str,
    Field(max_length=MAX_REFERENCE_LENGTH, coerce_numbers_to_str=True),
    AfterValidator(_printable),
]


class Settler(Value):
    """A machine that may settle the effects of some tools."""

    name: str
    tools: tuple[str, ...]
    # None if it may name any tenant.
    tenant: str | None = None


class Settlement(Value):
    model_config = ConfigDict(extra="forbid")

    tenant: str | None = Field(None, pattern=TENANT_PATTERN, description="The sender's own.")
    tool: str = Field(max_length=64)
    reference: Name | None = Field(None, description="As the tool gave it to `Accepted`.")
    idempotency_key: Name | None = Field(None, description="In place of the reference.")
    happened: StrictBool
    result: Json = Field(None, description="What the tool would have returned.")
    message: str | None = Field(
        None, max_length=MAX_FAILURE_LENGTH, description="Why it did not happen, for the user."
    )

    @model_validator(mode="after")
    def _holds_together(self) -> Self:
        if (self.reference is None) == (self.idempotency_key is None):
            raise PydanticCustomError("name", "Send either a reference or an idempotency_key")
        if not self.happened and self.result is not None:
            raise PydanticCustomError("result", "Send a result only if it happened")
        return self


def settle(deployment: RunServices, settler: Settler, sent: Settlement) -> SettlementView:
    if not (tenant := sent.tenant or settler.tenant):
        raise Invalid("invalid_request", "Name the effect's tenant.")
    if settler.tenant not in (None, tenant) or sent.tool not in settler.tools:
        where = f" in the tenant {settler.tenant}" if settler.tenant else ""
        detail = f"{settler.name} may settle only the effects of {', '.join(settler.tools)}{where}."
        raise Forbidden("not_permitted", detail)
    tool = deployment.catalog.tool(sent.tool)
    if not (tool and tool.effect):
        raise Invalid("unknown_tool", f"No deployed write is called {sent.tool}.")
    result = None if sent.result is None else valid_result(tool, sent.result)
    if len(canonical_json(result).encode()) > MAX_RESULT_BYTES:
        raise Invalid("too_large", f"A settlement's result is at most {MAX_RESULT_BYTES} bytes.")
    statement = Statement(
        happened=sent.happened,
        result=result,
        message=None if sent.happened else sent.message,
        by=Caller(tenant=tenant, user=settler.name, identity="service"),
        at=deployment.now(),
    )
    kind: NameKind = "reference" if sent.reference else "idempotency_key"
    name = claim_name(tenant, tool.effect.operation, kind, getattr(sent, kind))
    taken = take_settlement(deployment, tool.name, kind, name, statement)
    if taken.entry:
        try_to_wake_waiting_runs(deployment, taken.entry)
    return SettlementView(
        outcome=taken.outcome, key=str(taken.entry.effect) if taken.entry else None
    )
