"""Read the published policy, try a change on past calls, and propose it."""

from datetime import date, datetime, time, timedelta

from aws_lambda_powertools.event_handler.api_gateway import Router
from pydantic import BaseModel, Field

from ringi.core.errors import Refused
from ringi.entrypoints.api.policies import Publication, Rollback, history, policy_view
from ringi.entrypoints.console.responses import Html, page, redirect
from ringi.entrypoints.console.visits import Visit, parsed, visit_of
from ringi.gate.published.diffs import diff_of
from ringi.loop.requests.run_access import wait_for_run
from ringi.loop.toolbox_calls.start import Made
from ringi.operations.policies import versions
from ringi.operations.policies.what_if import what_if
from ringi.wire.policies import WhatIfView

router = Router()
PAGE = 10
WAIT_SECONDS = 15
USUAL_PERIOD = timedelta(days=7)
FIRST_TEXT = "permit (principal, action, resource);\n"


class Period(BaseModel):
    """From the start of a day in the reader's time zone."""

    since: date = Field(gt=date(2000, 1, 1), lt=date(9000, 1, 1))
    cursor: str | None = None


def _show(visit: Visit, refusal: Refused | None = None, tried: WhatIfView | None = None) -> Html:
    current = policy_view(*visit.asking)
    today = datetime.fromtimestamp(visit.deployment.now(), visit.zone).date()
    text = visit.form.get("text", current.text or FIRST_TEXT)
    return page(
        visit,
        "policy.html",
        refusal,
        own_page="/policy",
        current=current,
        versions=history(*visit.asking, visit.query.get("cursor"), PAGE),
        text=text,
        since=visit.form.get("since", (today - USUAL_PERIOD).isoformat()),
        today=today.isoformat(),
        tried=tried,
        diff=diff_of(current.text, text) if tried else [],
    )


def _to_its_approval(visit: Visit, made: Made) -> Html:
    run = wait_for_run(visit.deployment, made.run, WAIT_SECONDS)
    path = f"/approvals/{run.approvals[0]}" if run.approvals else f"/runs/{run.id}"
    return redirect(visit.url(path))


@router.get("/policy")
@router.get("/policy/rollback")
def show() -> Html:
    return _show(visit_of(router))


@router.post("/policy")
def try_or_propose() -> Html:
    visit = visit_of(router)
    text = visit.form.get("text", "")
    try:
        if visit.form.get("then") == "propose":
            sent = parsed(Publication, visit.form)
            made = versions.propose_text(
                *visit.asking, text, replaces=sent.replaces, reason=sent.reason
            )
            return _to_its_approval(visit, made)
        period = parsed(Period, visit.form)
        since = datetime.combine(period.since, time(), visit.zone).timestamp()
        return _show(visit, tried=what_if(*visit.asking, text, since, period.cursor))
    except Refused as refusal:
        return _show(visit, refusal)


@router.post("/policy/rollback")
def roll_back() -> Html:
    visit = visit_of(router)
    try:
        made = versions.propose_rollback(*visit.asking, parsed(Rollback, visit.form).version)
    except Refused as refusal:
        return _show(visit, refusal)
    return _to_its_approval(visit, made)
