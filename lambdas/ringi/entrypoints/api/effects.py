"""Routes for the ledger. They are for operators."""

from datetime import datetime
from typing import Annotated, Self

from aws_lambda_powertools.event_handler.api_gateway import Router
from aws_lambda_powertools.event_handler.openapi.params import Path, Query
from pydantic import BaseModel, Field, StrictBool, model_validator
from pydantic_core import PydanticCustomError

from ringi.core.excerpts import clipped
from ringi.entrypoints.api.common import Body, Cursor, Items, Limit, asking, moment
from ringi.gate.ledger.entry import Entry, SettledBy, State
from ringi.gate.ledger.statements import Statement
from ringi.loop.requests.run_request import Remark
from ringi.operations import corrections, effects
from ringi.wire.callers import Caller
from ringi.wire.values import Json, JsonObject

router = Router()

EffectId = Annotated[str, Path(max_length=4096)]


Name = Annotated[str | None, Query(min_length=1, max_length=256)]


class StatementView(BaseModel):
    happened: bool
    result: Json
    message: str | None
    by: str
    at: datetime


class EffectView(BaseModel):
    id: str
    key: str
    state: State
    tool: str
    arguments: JsonObject
    caller: Caller
    run_id: str
    approval_id: str | None
    idempotency_key: str = Field(description="What the downstream was handed. Search for it there.")
    reference: str | None = Field(description="The downstream's name for it, once accepted.")
    expected_by: datetime | None = Field(description="When an accepted effect becomes overdue.")
    fence: int
    needs_operator: bool
    claimed_at: datetime
    quiet_at: datetime = Field(description="Until then, the last request may still land.")
    settled_at: datetime | None
    settled_by: SettledBy | None
    settled_by_user: str | None = Field(description="Who settled it, or last corrected it.")
    settled_reason: str | None
    corrections: int
    corrected_at: datetime | None
    contradiction: StatementView | None = Field(description="A settlement that was refused.")
    proposed_correction: StatementView | None = Field(description="It needs a second operator.")
    error: str | None
    message: str | None
    result: Json
    undoes: str | None = Field(None, description="For an undo: the key of what it reverses.")
    undoes_id: str | None = None
    undo_key: str | None = Field(None, description="Set while it is being undone, and after.")
    undo_id: str | None = None
    undone_at: datetime | None = None


class Resolution(Body):
    happened: StrictBool
    result: Json = Field(None, description="What the tool would have returned.")
    reason: Remark
    fence: int | None = Field(None, description="Refuse if the effect has been attempted since.")
    confirm_difference: StrictBool = Field(
        False, description="The result differs from what was sent, and that is right."
    )

    @model_validator(mode="after")
    def _a_result_goes_with_happened(self) -> Self:
        if not self.happened and self.result is not None:
            raise PydanticCustomError("result", "Send a result only if it happened")
        return self


class Correction(Resolution):
    corrections: int | None = Field(None, description="Refuse if it has been corrected since.")


class Upholding(Body):
    reason: Remark


class NextVersion(Body):
    reason: Remark


class OpenedVersion(BaseModel):
    key: str


def _statement_view(said: Statement) -> StatementView:
    return StatementView(
        happened=said.happened,
        result=clipped(said.result),
        message=said.message,
        by=said.by.user,
        at=moment(said.at),
    )


def effect_view(entry: Entry) -> EffectView:
    accepted, refused, proposed = entry.acceptance, entry.contradiction, entry.proposed_correction
    same = {"state", "tool", "arguments", "caller", "run_id", "approval_id", "idempotency_key"}
    undone, undo = entry.effect.undone_key, entry.undo
    return EffectView(
        **entry.model_dump(include=same | {"fence", "settled_by", "error", "message"}),
        **entry.model_dump(include={"settled_by_user", "settled_reason", "corrections"}),
        id=entry.effect.id,
        reference=accepted.reference if accepted else None,
        expected_by=moment(accepted.until) if accepted else None,
        corrected_at=moment(entry.corrected_at),
        contradiction=_statement_view(refused.statement)
        if refused and not refused.dismissed
        else None,
        proposed_correction=_statement_view(proposed) if proposed else None,
        key=str(entry.effect),
        needs_operator=entry.needs_operator,
        claimed_at=moment(entry.claimed_at),
        quiet_at=moment(entry.quiet_at),
        settled_at=moment(entry.settled_at),
        result=clipped(entry.result),
        undoes=str(undone) if undone else None,
        undoes_id=undone.id if undone else None,
        undo_key=str(undo.key) if undo else None,
        undo_id=undo.key.id if undo else None,
        undone_at=moment(undo.done_at) if undo else None,
    )


@router.get("/v1/effects", summary="List effects, newest first")
def index(
    state: State | None = None,
    idempotency_key: Name = None,
    reference: Name = None,
    questioned: bool = False,
    cursor: Cursor = None,
    limit: Limit = 25,
) -> Items[EffectView]:
    page = effects.list_effects(
        *asking(router),
        state,
        cursor,
        limit,
        questioned=questioned,
        idempotency_key=idempotency_key,
        reference=reference,
    )
    return Items(items=list(map(effect_view, page.records)), next=page.cursor)


@router.get("/v1/effects/<effect_id>", summary="Read an effect")
def show(effect_id: EffectId) -> EffectView:
    return effect_view(effects.get_effect(*asking(router), effect_id))


@router.post(
    "/v1/effects/<effect_id>/resolution", summary="Settle an accepted effect, or one in doubt"
)
def resolve(effect_id: EffectId, body: Resolution) -> EffectView:
    return effect_view(effects.resolve(*asking(router), effect_id, **dict(body)))


@router.post("/v1/effects/<effect_id>/correction", summary="Correct how an effect was settled")
def correct(effect_id: EffectId, body: Correction) -> EffectView:
    return effect_view(corrections.correct(*asking(router), effect_id, **dict(body)))


@router.post("/v1/effects/<effect_id>/upholding", summary="Say that a questioned effect is right")
def uphold(effect_id: EffectId, body: Upholding) -> EffectView:
    return effect_view(corrections.uphold(*asking(router), effect_id, body.reason))


@router.post("/v1/effects/<effect_id>/next-version", summary="Allow a once-only effect once more")
def open_next_version(effect_id: EffectId, body: NextVersion) -> OpenedVersion:
    opened = effects.open_next_version(*asking(router), effect_id, body.reason)
    return OpenedVersion(key=str(opened))
