"""The route that decides many approvals at once."""

from aws_lambda_powertools.event_handler.api_gateway import Router
from pydantic import Field

from ringi.entrypoints.api.common import Body, Items, asking
from ringi.entrypoints.api.problems import refusal_for
from ringi.gate.approvals.record import Approval
from ringi.gate.batch_decisions import Ballot, decide_each
from ringi.gate.calls.tool_requests import GateServices
from ringi.wire.approvals import MAX_COMMENT_CHARACTERS
from ringi.wire.callers import Caller
from ringi.wire.inbox import MAX_DECISIONS, BatchChoice, DecisionResult

router = Router()


class BatchDecision(Body):
    id: str = Field(min_length=1, max_length=64)
    digest: str = Field(max_length=128)
    decision: BatchChoice
    comment: str | None = Field(None, max_length=MAX_COMMENT_CHARACTERS)

    def ballot(self) -> Ballot:
        return Ballot(
            approval_id=self.id, choice=self.decision, digest=self.digest, comment=self.comment
        )


class Batch(Body):
    decisions: list[BatchDecision] = Field(min_length=1, max_length=MAX_DECISIONS)


def decision_results(
    deployment: GateServices, caller: Caller, batch: Batch
) -> list[DecisionResult]:
    outcomes = decide_each(deployment, caller, [each.ballot() for each in batch.decisions])
    return [_result(each.id, end) for each, end in zip(batch.decisions, outcomes, strict=True)]


def _result(approval_id: str, outcome: Approval | Exception) -> DecisionResult:
    if isinstance(outcome, Approval):
        return DecisionResult(id=approval_id, ok=True, status=outcome.status)
    refusal = refusal_for(outcome)
    return DecisionResult(id=approval_id, ok=False, code=refusal.code, detail=refusal.detail)


@router.post("/v1/decisions", summary="Decide up to 100 approvals; each stands or fails alone")
def decide_many(body: Batch) -> Items[DecisionResult]:
    return Items(items=decision_results(*asking(router), body))
