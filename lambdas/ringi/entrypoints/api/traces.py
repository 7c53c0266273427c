"""The route for a run's trace."""

from datetime import datetime

from aws_lambda_powertools.event_handler.api_gateway import Router
from pydantic import BaseModel

from ringi.core.spans import Boundary, Span, SpanStatus, SpanType, read_spans
from ringi.entrypoints.api.common import Id, Items, asking, moment
from ringi.gate.calls.tool_requests import GateServices
from ringi.gate.runs.tree import read_below
from ringi.loop.agent_run import AgentRun
from ringi.loop.model.failures import STEP_KEPT_FAILING
from ringi.loop.requests.run_access import get_run
from ringi.operations.traces.tree import in_order
from ringi.operations.traces.verdict import blamed_for_time, failing_span, numbered

router = Router()


class SpanView(BaseModel):
    request_id: str
    agent: str
    # 0 in the run that was asked for, 1 in its children, and so on.
    depth: int
    step: int
    type: SpanType
    target: str
    attempt: int
    started_at: datetime
    latency_ms: int
    status: SpanStatus
    error: str | None
    boundary: Boundary | None
    input_tokens: int
    output_tokens: int


class TraceView(Items[SpanView]):
    # The span at whose boundary the run failed, if it did.
    verdict: SpanView | None


@router.get("/v1/runs/<run_id>/trace", summary="Time a run, and see where it failed")
def trace(run_id: Id) -> TraceView:
    deployment, caller = asking(router)
    return trace_view(deployment, get_run(deployment, caller, run_id))


def trace_view(deployment: GateServices, run: AgentRun) -> TraceView:
    below = read_below(deployment.store, run)
    runs = {each.id: each for each in (run, *below)}
    stored = {run_id: read_spans(deployment.store, run.tenant, run_id) for run_id in runs}
    spans = numbered(list(in_order(run, below, stored, deployment.now())))
    # A run that Ringi's own step failed did not fail for whatever its model calls met before.
    own_fault = {each.id for each in runs.values() if each.reason == STEP_KEPT_FAILING.reason}
    suspects = [span for span in spans if not (span.type == "model" and span.run_id in own_fault)]
    failing = failing_span(suspects, cut_short=run.status in ("stopped", "failed"))
    # The call that was refused for lack of time never ran, so it is not the one to blame.
    if run.reason == "timeout":
        failing = blamed_for_time(spans, run.id)
    elif failing and failing.error == "timeout" and runs[failing.run_id].reason == "timeout":
        failing = blamed_for_time(spans, failing.run_id)

    def view(span: Span) -> SpanView:
        own = runs[span.run_id]
        place = {"agent": own.agent, "depth": len(own.ancestors) - len(run.ancestors)}
        shown = {"request_id": span.run_id, "started_at": moment(span.started_at)}
        return SpanView.model_validate(span.model_dump() | place | shown)

    return TraceView(items=list(map(view, spans)), verdict=view(failing) if failing else None)
