"""Routes for runs."""

from collections.abc import Sequence
from datetime import datetime

from aws_lambda_powertools.event_handler.api_gateway import Router

from ringi.core.identity import is_operator
from ringi.entrypoints.api.common import (
    Cursor,
    Id,
    IdempotencyKey,
    Items,
    Limit,
    Traceparent,
    Wait,
    asking,
    moment,
)
from ringi.gate.calls.tool_requests import GateServices
from ringi.loop.agent_run import AgentRun
from ringi.loop.answers.answer import answer_parts
from ringi.loop.conversation.turns import Turn, read_turn
from ringi.loop.conversation.views import call_views, views_below
from ringi.loop.model.failures import in_own_words
from ringi.loop.model.prices import NANODOLLARS
from ringi.loop.requests import run_access
from ringi.loop.requests.run_problems import doubts_of
from ringi.loop.requests.run_request import RunRequest
from ringi.loop.requests.run_titles import read_titles, title_of
from ringi.loop.requests.start import start_run
from ringi.wire.callers import Caller
from ringi.wire.calls import CallView
from ringi.wire.procedures import StepView, UndoView
from ringi.wire.runs import Problem, RunSummary, RunView, UsageView
from ringi.wire.statuses import RunStatus

router = Router()


def run_summaries(
    deployment: GateServices, reader: Caller, runs: Sequence[AgentRun]
) -> list[RunSummary]:
    titles, doubts = read_titles(deployment.store, runs), doubts_of(deployment.store, runs)
    return [
        _summary(run, titles.get(run.id, ""), doubts[run.id], is_operator(reader)) for run in runs
    ]


def _summary(run: AgentRun, title: str, in_doubt: list[str], for_operator: bool) -> RunSummary:
    cost = run.reported_cost
    priced = run.priced and all(share.priced for share in run.below.values())
    return RunSummary(
        **run.model_dump(include={"id", "agent", "session_id", "status", "reason"}),
        detail=run.detail if for_operator or not run.detail else in_own_words(run.detail),
        toolbox=None if run.has_model or run.undoes else run.agent,
        undoes=run.undoes,
        reference=run.caller_reference,
        root_id=run.root_id,
        parent_id=run.ancestors[-1].id if run.ancestors else None,
        caller=run.caller,
        approvals=run.all_approvals,
        halted=run.halted,
        cancelling=run.leaving is not None,
        waits_for=run.waits_for,
        cancelled_by=run.cancelled_by,
        title=title,
        failed_tools=run.all_failed_tools,
        in_doubt=in_doubt,
        usage=UsageView(
            **run.all_usage.model_dump(),
            total_tokens=run.all_usage.total,
            charged_tokens=run.all_charged.tokens,
            cost_usd=cost / NANODOLLARS if priced and cost is not None else None,
            charged_usd=run.all_charged.nanodollars / NANODOLLARS if priced else None,
        ),
        untrusted_sources=list(run.untrusted_sources),
        execution_arn=run.execution if for_operator else "",
        created_at=moment(run.created_at),
        ended_at=moment(run.ended_at),
    )


def view_for(deployment: GateServices, reader: Caller, run: AgentRun) -> RunView:
    return run_view(run, read_turn(deployment.store, run), for_operator=is_operator(reader))


def run_view(run: AgentRun, turn: Turn | None, *, for_operator: bool) -> RunView:
    answer = answer_parts(run, turn)
    calls = [call for calls in call_views(run, turn) for call in calls] if turn else []
    below = [call for _, call in views_below(run, turn)] if turn else []
    in_doubt = _keys_in_doubt([*calls, *below])
    return RunView(
        **dict(_summary(run, title_of(run, turn) if turn else "", in_doubt, for_operator)),
        prompt=turn.prompt.text if turn else None,
        attachments=list(turn.prompt.attachments) if turn else [],
        answer=answer.text if answer else None,
        notice=(answer.notice or None) if answer else None,
        output=answer.output if answer else None,
        calls=calls,
    )


def _keys_in_doubt(calls: Sequence[CallView]) -> list[str]:
    steps = [step for call in calls for step in call.steps]
    parts: list[CallView | StepView | UndoView] = [*calls, *steps]
    parts += [step.undo for step in steps if step.undo]
    return list(dict.fromkeys(p.key for p in parts if p.key and p.outcome == "in_doubt"))


@router.post("/v1/runs", summary="Start a run", status_code=202)
def create(
    request: RunRequest,
    wait: Wait = 0,
    key: IdempotencyKey = None,
    traceparent: Traceparent = None,
) -> RunView:
    deployment, caller = asking(router)
    run = start_run(deployment, caller, request, key, traceparent)
    return view_for(deployment, caller, run_access.wait_for_run(deployment, run, wait))


@router.get("/v1/runs", summary="List runs, newest first")
def index(
    agent: str | None = None,
    status: RunStatus | None = None,
    problem: Problem | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    cursor: Cursor = None,
    limit: Limit = 25,
) -> Items[RunSummary]:
    page = run_access.list_runs(
        *asking(router),
        agent=agent,
        status=status,
        problem=problem,
        since=since,
        until=until,
        cursor=cursor,
        limit=limit,
    )
    return Items(items=run_summaries(*asking(router), page.records), next=page.cursor)


@router.get("/v1/runs/<run_id>", summary="Read a run")
def show(run_id: Id, wait: Wait = 0) -> RunView:
    deployment, caller = asking(router)
    run = run_access.get_run(deployment, caller, run_id)
    return view_for(deployment, caller, run_access.wait_for_run(deployment, run, wait))


@router.post("/v1/runs/<run_id>/cancel", summary="Cancel a run")
def cancel(run_id: Id) -> RunView:
    deployment, caller = asking(router)
    return view_for(deployment, caller, run_access.cancel_run(deployment, caller, run_id))
