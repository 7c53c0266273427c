"""Routes for the tenant's published policy."""

from collections.abc import Sequence
from typing import Annotated

from aws_lambda_powertools.event_handler.api_gateway import Router
from aws_lambda_powertools.event_handler.openapi.params import Path
from pydantic import AwareDatetime, Field

from ringi.entrypoints.api.common import (
    Body,
    Cursor,
    IdempotencyKey,
    Items,
    Limit,
    Wait,
    asking,
    moment,
)
from ringi.entrypoints.api.runs import view_for
from ringi.gate.approvals.record import approval_key
from ringi.gate.calls.proposal import MAX_REASON_CHARACTERS
from ringi.gate.calls.tool_requests import GateServices
from ringi.gate.published.records import PublishedVersion
from ringi.gate.published.sets import problems_of
from ringi.gate.services import CallServices
from ringi.loop.requests.run_access import wait_for_run
from ringi.loop.toolbox_calls.start import Made
from ringi.operations.policies import versions
from ringi.operations.policies.what_if import what_if
from ringi.wire.callers import Caller
from ringi.wire.policies import PolicyVersionView, WhatIfView
from ringi.wire.runs import RunView

router = Router()

MAX_VERSION = 99_999_999
# A version can have 100 KB, and Lambda's answer 6 MB.
MOST_VERSIONS = 20


class Change(Body):
    reason: str | None = Field(
        None, max_length=MAX_REASON_CHARACTERS, description="The approver reads it."
    )


class Publication(Change):
    text: str
    replaces: int | None = Field(
        None,
        ge=0,
        le=MAX_VERSION,
        description="Refuse the request unless this version is in force.",
    )


class Rollback(Change):
    version: int = Field(ge=0, le=MAX_VERSION, description="Version 0 has no rules.")


class Trial(Body):
    text: str
    since: AwareDatetime
    cursor: str | None = Field(None, description="The `next` of the page before.")


def version_views(
    deployment: CallServices, stored: Sequence[PublishedVersion]
) -> list[PolicyVersionView]:
    keys = [approval_key(each.tenant, each.approval_id or "") for each in stored]
    found = deployment.store.read(keys)
    return [
        PolicyVersionView(
            version=version.number,
            text=version.text,
            digest=version.digest,
            restores=version.restores,
            published_at=moment(version.published_at or None),
            approval_id=version.approval_id,
            proposed_by=approval.requester.user if approval else None,
            approved_by=[vote.by.user for vote in approval.votes] if approval else [],
        )
        for version, approval in zip(stored, map(found.get, keys), strict=True)
    ]


def policy_view(deployment: CallServices, caller: Caller) -> PolicyVersionView:
    version = versions.version_in_force(deployment, caller)
    [view] = version_views(deployment, [version])
    return view.model_copy(update={"problems": problems_of(deployment.catalog, version)})


def history(
    deployment: CallServices, caller: Caller, cursor: str | None, limit: int
) -> Items[PolicyVersionView]:
    page = versions.list_versions(deployment, caller, cursor, min(limit, MOST_VERSIONS))
    return Items(items=version_views(deployment, page.records), next=page.cursor)


def _started(deployment: GateServices, caller: Caller, made: Made, wait: float) -> RunView:
    run = wait_for_run(deployment, made.run, wait)
    return view_for(deployment, caller, run)


@router.get("/v1/policy", summary="Read the published policy that is in force")
def show() -> PolicyVersionView:
    return policy_view(*asking(router))


@router.get("/v1/policy/versions", summary="List the published versions, newest first")
def index(cursor: Cursor = None, limit: Limit = MOST_VERSIONS) -> Items[PolicyVersionView]:
    return history(*asking(router), cursor, limit)


@router.get("/v1/policy/versions/<version>", summary="Read a published version")
def show_version(version: Annotated[int, Path(ge=0, le=MAX_VERSION)]) -> PolicyVersionView:
    deployment, caller = asking(router)
    return version_views(deployment, [versions.get_version(deployment, caller, version)])[0]


@router.post("/v1/policy/versions", summary="Propose a version, for approval", status_code=202)
def publish(body: Publication, wait: Wait = 0, key: IdempotencyKey = None) -> RunView:
    deployment, caller = asking(router)
    made = versions.propose_text(
        deployment,
        caller,
        body.text,
        replaces=body.replaces,
        reason=body.reason,
        idempotency_key=key,
    )
    return _started(deployment, caller, made, wait)


@router.post("/v1/policy/rollbacks", summary="Propose a rollback, for approval", status_code=202)
def roll_back(body: Rollback, wait: Wait = 0, key: IdempotencyKey = None) -> RunView:
    deployment, caller = asking(router)
    made = versions.propose_rollback(
        deployment, caller, body.version, reason=body.reason, idempotency_key=key
    )
    return _started(deployment, caller, made, wait)


@router.post("/v1/policy/what-if", summary="List the past calls whose verdict a set would change")
def try_on_past_calls(body: Trial) -> WhatIfView:
    return what_if(*asking(router), body.text, body.since.timestamp(), body.cursor)
