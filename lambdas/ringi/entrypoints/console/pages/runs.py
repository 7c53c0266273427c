"""Finding runs, and seeing what happened in one."""

from datetime import datetime, timedelta
from urllib.parse import quote

from aws_lambda_powertools.event_handler import Response
from aws_lambda_powertools.event_handler.api_gateway import Router
from pydantic import BaseModel, Field, NaiveDatetime

from ringi.core.identity import is_operator
from ringi.entrypoints.api.runs import run_summaries
from ringi.entrypoints.api.traces import trace_view
from ringi.entrypoints.console.responses import Html, page
from ringi.entrypoints.console.turns import shown_turn
from ringi.entrypoints.console.visits import Visit, parsed, visit_of
from ringi.gate.runs.tree import read_below
from ringi.loop.conversation.turns import read_turn
from ringi.loop.requests import run_access
from ringi.operations.audit import evidence
from ringi.operations.audit.seals import Scope
from ringi.operations.audit.vault import Vault, seal_wiring
from ringi.operations.audit.verification.keys import PublicKey
from ringi.operations.audit.verification.report import Line, Unverifiable
from ringi.operations.audit.verification.verifier import verify
from ringi.wire.runs import Problem
from ringi.wire.statuses import RunStatus

router = Router()
PAGE = 25


class Filter(BaseModel):
    agent: str | None = Field(None, max_length=64)
    status: RunStatus | None = None
    problem: Problem | None = None
    # In the reader's zone.
    since: NaiveDatetime | None = None
    until: NaiveDatetime | None = None
    cursor: str | None = None


def _end_of_minute(moment: datetime) -> datetime:
    """The form and the list show whole minutes, so "until 10:15" includes a run at 10:15:30."""
    return min(moment, datetime.max - timedelta(minutes=1)).replace(second=0) + timedelta(minutes=1)


@router.get("/runs")
def index() -> Html:
    visit = visit_of(router)
    wanted = parsed(Filter, visit.query)

    def zoned(moment: datetime | None) -> datetime | None:
        return moment and moment.replace(tzinfo=visit.zone)

    found = run_access.list_runs(
        *visit.asking,
        agent=wanted.agent,
        status=wanted.status,
        problem=wanted.problem,
        since=zoned(wanted.since),
        until=zoned(wanted.until and _end_of_minute(wanted.until)),
        cursor=wanted.cursor,
        limit=PAGE,
    )
    deployment = visit.deployment
    return page(
        visit,
        "runs.html",
        runs=run_summaries(*visit.asking, found.records),
        following=found.cursor,
        filters={
            name: visit.query.get(name, "")
            for name in ("agent", "status", "problem", "since", "until")
        },
        agents=[
            name for name in deployment.catalog.agents if name not in deployment.catalog.specialists
        ],
    )


@router.get("/runs/<run_id>")
def show(run_id: str) -> Html:
    return _run(visit_of(router), run_id, "run.html")


@router.get("/runs/<run_id>/live")
def run_now(run_id: str) -> Html:
    return _run(visit_of(router), run_id, "parts/run.html")


def _run(visit: Visit, run_id: str, template: str) -> Html:
    deployment, caller = visit.asking
    run = run_access.get_run(deployment, caller, run_id)
    turn = read_turn(deployment.store, run)
    calls = turn.calls() if turn else ()
    has_execution = run.has_model or any(call.needs_an_execution for call, _ in calls)
    return page(
        visit,
        template,
        turn=shown_turn(deployment, caller, run, turn),
        cursor=None,
        trace=trace_view(deployment, run),
        events=evidence.events_of(deployment, run),
        below={child.id: child.agent for child in read_below(deployment.store, run)},
        execution_url=_execution_url(run.execution)
        if has_execution and is_operator(caller)
        else None,
    )


def _execution_url(arn: str) -> str:
    region = arn.split(":")[3]
    home = f"https://{region}.console.aws.amazon.com/states/home?region={region}"
    return f"{home}#/v2/executions/details/{quote(arn, safe=':')}"


@router.get("/runs/<run_id>/audit/live")
def verification(run_id: str) -> Html:
    """Loaded separately from the run's page, because it waits for the sealer to sign an export."""
    visit = visit_of(router)
    deployment, caller = visit.asking
    run = run_access.get_run(deployment, caller, run_id)
    # Exporting and verifying are dear, so a trail that has not grown is not verified again.
    events = len(evidence.events_of(deployment, run))
    is_live = shown_turn(deployment, caller, run, read_turn(deployment.store, run)).is_live
    if is_live and visit.query.get("seen") == str(events):
        return Response(204, "text/plain", "")
    lines = evidence.export_page(caller, Scope(trail=run.id), None)
    cursor = lines[0]["page"]["next"]
    while cursor:
        more = evidence.export_page(caller, Scope(trail=run.id), cursor)
        lines, cursor = lines + more, more[0]["page"]["next"]
    key = PublicKey(Vault(seal_wiring()).public_key())
    try:
        report = verify((Line(*each) for each in enumerate(lines, 1)), key)
        problems = [(str(problem.kind), problem.message) for problem in report.problems]
    except Unverifiable as error:
        report, problems = None, [("unverifiable", str(error))]
    return page(
        visit,
        "parts/verification.html",
        run=run,
        report=report,
        problems=problems,
        seen=events if is_live else None,
    )
