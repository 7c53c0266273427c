"""Routes for procedures that were left half done. They are for operators."""

from aws_lambda_powertools.event_handler.api_gateway import Router

from ringi.entrypoints.api.common import Body, Cursor, Id, Items, Limit, asking, moment
from ringi.gate.runs.procedures import ProcedureRecord
from ringi.gate.services import CallServices
from ringi.loop.requests.run_request import Remark
from ringi.operations import procedures
from ringi.wire.callers import Caller
from ringi.wire.procedures import ProcedureView

router = Router()


class ProcedureResolution(Body):
    reason: Remark


def procedure_view(deployment: CallServices, record: ProcedureRecord) -> ProcedureView:
    same = {"id", "run_id", "agent", "tool", "requester", "status", "reason", "resolved_by"}
    return ProcedureView(
        **record.model_dump(include=same),
        root_run_id=record.root_id,
        steps=procedures.step_states(deployment.store, record.steps),
        started_at=moment(record.started_at),
        ended_at=moment(record.ended_at),
    )


def procedure_views(
    deployment: CallServices, caller: Caller, cursor: str | None, limit: int
) -> Items[ProcedureView]:
    page = procedures.list_procedures(deployment, caller, cursor, limit)
    return Items(items=[procedure_view(deployment, r) for r in page.records], next=page.cursor)


@router.get("/v1/procedures", summary="List the procedures that need an operator, oldest first")
def index(cursor: Cursor = None, limit: Limit = 25) -> Items[ProcedureView]:
    return procedure_views(*asking(router), cursor, limit)


@router.get("/v1/procedures/<call_id>", summary="Read what is left of a procedure")
def show(call_id: Id) -> ProcedureView:
    deployment, caller = asking(router)
    return procedure_view(deployment, procedures.get_procedure(deployment, caller, call_id))


@router.post("/v1/procedures/<call_id>/resolution", summary="Take a procedure off the list")
def resolve(call_id: Id, body: ProcedureResolution) -> ProcedureView:
    deployment, caller = asking(router)
    return procedure_view(deployment, procedures.resolve(deployment, caller, call_id, body.reason))
