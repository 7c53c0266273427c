"""A typed client of the HTTP API. It needs the `client` extra."""

import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import date, datetime
from typing import Any, Literal, Self
from urllib.parse import quote

from ringi.client.event_pages import pages
from ringi.client.patience import Patience
from ringi.client.transport import Api
from ringi.wire import base64url
from ringi.wire.approvals import ApprovalView as Approval
from ringi.wire.callers import ON_BEHALF_OF
from ringi.wire.client_errors import ApiError, ClientError, NoAnswer
from ringi.wire.deputies import DeputyView
from ringi.wire.effect_report import EffectReport
from ringi.wire.events import RunEvent as Event
from ringi.wire.inbox import BatchChoice, DecisionResult, InboxView
from ringi.wire.policies import PolicyVersionView, WhatIfView, joined
from ringi.wire.runs import RunView as Run
from ringi.wire.settlements import SettlementView
from ringi.wire.statuses import ApprovalStatus
from ringi.wire.usage import Grouping, UsageReport

__all__ = [
    "ApiError",
    "Approval",
    "Client",
    "ClientError",
    "Event",
    "NoAnswer",
    "Run",
]


class Client:
    """`token` is a bearer token, or a function that is asked for one before each request.

    A back end names the customer that it acts for in `on_behalf_of`.
    """

    def __init__(
        self, url: str, token: str | Callable[[], str], *, on_behalf_of: str | None = None
    ) -> None:
        headers = {} if on_behalf_of is None else {ON_BEHALF_OF: quote(on_behalf_of, safe="")}
        self._api = Api(
            url,
            token if callable(token) else lambda: token,
            if_unauthorized="Check its issuer, audience and expiry.",
            headers=headers,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._api.close()

    def start(
        self,
        agent: str,
        prompt: str,
        *,
        session_id: str | None = None,
        session_attributes: Mapping[str, str | None] | None = None,
        prompt_attributes: Mapping[str, str] | None = None,
        reference: str | None = None,
        idempotency_key: str | None = None,
        withhold_writes: bool = False,
    ) -> Run:
        """With the same `idempotency_key`, starting again returns the same run.

        With `withhold_writes`, no call changes or sends anything unless a person approves it.
        """
        request = {
            "agent": agent,
            "prompt": prompt,
            "session_id": session_id,
            "session_attributes": session_attributes and dict(session_attributes),
            "prompt_attributes": prompt_attributes and dict(prompt_attributes),
            "reference": reference,
            "withhold_writes": withhold_writes or None,
        }
        return self._create("/v1/runs", request, idempotency_key)

    def call(
        self,
        toolbox: str,
        tool: str,
        arguments: Mapping[str, Any] | None = None,
        *,
        reason: str | None = None,
        reference: str | None = None,
        idempotency_key: str | None = None,
    ) -> Run:
        """Call a toolbox's tool. Returns its run once that has ended or waits for a person."""
        request = {
            "toolbox": toolbox,
            "tool": tool,
            "arguments": dict(arguments or {}),
            "reason": reason,
            "reference": reference,
        }
        run = self._create("/v1/calls", request, idempotency_key)
        return self.wait(run.id) if run.status == "running" else run

    def undo(
        self, key: str, *, reason: str | None = None, idempotency_key: str | None = None
    ) -> Run:
        """Undo the effect with this key. Returns the undo's run once it has ended or waits."""
        effect_id = base64url.encode(key)
        run = self._create(f"/v1/effects/{effect_id}/undo", {"reason": reason}, idempotency_key)
        return self.wait(run.id) if run.status == "running" else run

    def _create(self, path: str, request: dict[str, Any], idempotency_key: str | None) -> Run:
        key = quote(idempotency_key) if idempotency_key else uuid.uuid4().hex
        return Run.model_validate(self._api.send("POST", path, request, key))

    def run(self, run_id: str) -> Run:
        return Run.model_validate(self._api.get(_path("runs", run_id)))

    def wait(self, run_id: str, *, past_approvals: bool = False, seconds: float = 600) -> Run:
        """The run once it has ended or waits for a person, or as it stands after `seconds`."""
        deadline, patience = time.monotonic() + seconds, Patience()
        while True:
            wait = round(min(20, max(0, deadline - time.monotonic())), 3)
            run = Run.model_validate(self._api.get(_path("runs", run_id), wait=wait))
            waits = run.status == "waiting"
            if run.ended_at or (waits and not past_approvals) or time.monotonic() >= deadline:
                return run
            # The API holds a request open while a run is running. In any other status, including
            # one that a later release adds, it may answer at once.
            if run.status != "running":
                patience.pause(at_most=max(0, deadline - time.monotonic()))

    def events(self, run_id: str) -> Iterator[Event]:
        """Every event from the run's start, through dropped connections, until it ends."""
        for page in pages(self._api, quote(run_id, safe=""), "messages,updates,custom"):
            yield from map(Event.model_validate, page["items"])

    def cancel(self, run_id: str) -> Run:
        return Run.model_validate(self._api.send("POST", _path("runs", run_id) + "/cancel"))

    def settle(
        self,
        tool: str,
        *,
        happened: bool,
        reference: str | None = None,
        idempotency_key: str | None = None,
        result: Any = None,
        message: str | None = None,
    ) -> SettlementView:
        """Say what became of an effect. Name it by its reference or by its idempotency key."""
        named = {"tool": tool, "reference": reference, "idempotency_key": idempotency_key}
        body = named | {"happened": happened, "result": result, "message": message}
        return SettlementView.model_validate(self._api.send("POST", "/v1/settlements", body))

    def usage(
        self,
        by: Grouping = "day",
        *,
        month: str | date | None = None,
        since: str | date | None = None,
        until: str | date | None = None,
    ) -> UsageReport:
        """The tenant's totals, for an operator. By default, those of this month."""
        period = {"month": month, "since": since, "until": until}
        return UsageReport.model_validate(self._api.whole("/v1/usage", by=by, **_days(period)))

    def effect_report(
        self,
        *,
        month: str | date | None = None,
        since: str | date | None = None,
        until: str | date | None = None,
    ) -> EffectReport:
        """A period's effects, each checked against the sealed trail. It is for an operator."""
        period = _days({"month": month, "since": since, "until": until})
        return EffectReport.model_validate(self._api.whole("/v1/reports/effects", **period))

    def approvals(
        self,
        *,
        status: ApprovalStatus = "pending",
        view: InboxView = "all",
        q: str | None = None,
        tool: str | None = None,
        requester: str | None = None,
        limit: int | None = None,
    ) -> list[Approval]:
        """Those that the caller may see. Pending ones come soonest to expire first.

        `q` is the start of an entity, a requester or a tool.
        """
        filters = {"status": status, "view": view, "q": q, "tool": tool, "requester": requester}
        found = self._api.items("/v1/approvals", limit, **filters)
        return list(map(Approval.model_validate, found["items"]))

    def approval(self, approval_id: str) -> Approval:
        return Approval.model_validate(self._api.get(_path("approvals", approval_id)))

    def decide(
        self,
        approval: Approval,
        decision: Literal["approve", "reject", "edit", "send_back"],
        *,
        arguments: dict[str, Any] | None = None,
        comment: str | None = None,
    ) -> Approval:
        """Decides the call exactly as `approval` shows it, and is refused if that has changed."""
        body = {"decision": decision, "digest": approval.digest}
        path = _path("approvals", approval.id) + "/decision"
        decided = self._api.send("POST", path, body | {"arguments": arguments, "comment": comment})
        return Approval.model_validate(decided)

    def decide_many(
        self, approvals: Iterable[Approval], decision: BatchChoice, *, comment: str | None = None
    ) -> list[DecisionResult]:
        """Decides up to 100 calls, each exactly as it is shown, and gives a result for each.

        One that is refused raises nothing and stops no other, so check each result's `ok`.
        """
        decisions = [
            {"id": each.id, "digest": each.digest, "decision": decision, "comment": comment}
            for each in approvals
        ]
        if not decisions:
            return []
        answer = self._api.send("POST", "/v1/decisions", {"decisions": decisions})
        return list(map(DecisionResult.model_validate, answer["items"]))

    def policy(self, version: int | None = None) -> PolicyVersionView:
        """A version of the tenant's published policy. By default, the one in force."""
        path = "/v1/policy" if version is None else f"/v1/policy/versions/{version:d}"
        return PolicyVersionView.model_validate(self._api.get(path))

    def policy_versions(self) -> list[PolicyVersionView]:
        """Newest first."""
        listed = self._api.items("/v1/policy/versions")["items"]
        return list(map(PolicyVersionView.model_validate, listed))

    def publish_policy(
        self, text: str, *, reason: str | None = None, replaces: int | None = None
    ) -> Run:
        """Propose a Cedar set. Returns its run once that waits for a second policy admin."""
        body = {"text": text, "reason": reason, "replaces": replaces}
        return self.wait(self._create("/v1/policy/versions", body, None).id)

    def roll_back_policy(self, version: int, *, reason: str | None = None) -> Run:
        """Like `publish_policy`, with an earlier version's text. Version 0 has no rules."""
        body = {"version": version, "reason": reason}
        return self.wait(self._create("/v1/policy/rollbacks", body, None).id)

    def what_if(self, text: str, *, since: datetime) -> WhatIfView:
        """The past calls whose verdict this set would change. `since` needs a time zone."""
        body, result = {"text": text, "since": since.isoformat()}, WhatIfView()
        while True:
            page = self._api.send("POST", "/v1/policy/what-if", body | {"cursor": result.next})
            if not (result := joined(result, WhatIfView.model_validate(page))).next:
                return result

    def deputies(self) -> list[DeputyView]:
        """The caller's deputy, and whom the caller stands in for. An operator gets everyone's."""
        return list(map(DeputyView.model_validate, self._api.items("/v1/deputies")["items"]))

    def name_deputy(
        self,
        deputy: str,
        *,
        ends_at: datetime,
        starts_at: datetime | None = None,
        user: str | None = None,
    ) -> DeputyView:
        """Replaces any earlier one. Both times need a time zone. Only an operator passes `user`."""
        body = {"deputy": deputy, "user": user, "ends_at": ends_at.isoformat()}
        body["starts_at"] = starts_at.isoformat() if starts_at else None
        return DeputyView.model_validate(self._api.send("POST", "/v1/deputies", body))

    def end_deputy(self, *, user: str | None = None) -> DeputyView:
        return DeputyView.model_validate(self._api.send("DELETE", "/v1/deputies", user=user))


def _days(period: Mapping[str, str | date | None]) -> dict[str, str | None]:
    return {
        name: f"{day:%Y-%m-%d}" if isinstance(day, date) else day for name, day in period.items()
    }


def _path(kind: str, identifier: str) -> str:
    return f"/v1/{kind}/{quote(identifier, safe='')}"
