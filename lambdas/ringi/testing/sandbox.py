"""An agent at work in this process, with a scripted model and people played by the test."""

import itertools
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any, Self

from pydantic_core import to_jsonable_python

from ringi.core.identity import OPERATORS, POLICY_ADMINS, service_caller
from ringi.core.stack_settings import validated_settings
from ringi.definitions.agents import Agent, all_tools, allowed_tools, with_delegates
from ringi.definitions.catalog import POLICY_TOOLBOX, Catalog
from ringi.entrypoints.api.approvals import Decision, approval_view, views_of
from ringi.entrypoints.api.batch_decisions import Batch, decision_results
from ringi.entrypoints.api.deputies import deputy_view
from ringi.entrypoints.api.effects import EffectView, effect_view
from ringi.entrypoints.api.policies import policy_view
from ringi.entrypoints.api.procedures import procedure_views
from ringi.entrypoints.api.runs import run_view
from ringi.entrypoints.api.undos import UndoRequest
from ringi.gate import decisions, deputies
from ringi.gate.approvals import votes
from ringi.gate.inbox.listing import Inbox, Wanted
from ringi.gate.ledger.claim_names import NameKind, claim_name
from ringi.gate.published.toolbox import with_publishing
from ringi.handlers.deployment import Deployment
from ringi.loop.conversation.turns import read_turn
from ringi.loop.requests.run_access import cancel_run, get_run
from ringi.loop.requests.run_request import RunRequest
from ringi.loop.requests.start import start_run
from ringi.loop.toolbox_calls.request import ToolboxCall
from ringi.loop.toolbox_calls.start import make_call
from ringi.operations import settlements
from ringi.operations.effects import list_effects
from ringi.operations.periods import period_of
from ringi.operations.policies import versions
from ringi.operations.policies.what_if import what_if
from ringi.operations.reconciler import reconcile
from ringi.operations.settings_checks import check_agents
from ringi.operations.undos import request_undo
from ringi.operations.usage.recounts import count_every_run
from ringi.operations.usage.totals import MAX_TOTALS, Totals
from ringi.testing.account import account
from ringi.testing.engine import Engine
from ringi.testing.memory_directory import MemoryDirectory
from ringi.testing.memory_store import MemoryStore
from ringi.testing.refusals import explains_refusals, request_body
from ringi.testing.scripts import Script
from ringi.wire.approvals import ApprovalView
from ringi.wire.callers import Caller
from ringi.wire.deputies import DeputyView
from ringi.wire.inbox import BatchChoice, DecisionResult
from ringi.wire.policies import PolicyVersionView, WhatIfView, joined
from ringi.wire.procedures import ProcedureView
from ringi.wire.runs import RunView
from ringi.wire.settlements import SettlementView
from ringi.wire.statuses import Choice
from ringi.wire.usage import Grouping, UsageReport
from ringi.wire.values import JsonObject

CUSTOMER = Caller(tenant="tenant-a", user="customer-1")
POLICY_ADMIN = Caller(tenant="tenant-a", user="security-1", groups=(POLICY_ADMINS,))


@explains_refusals
class Sandbox:
    """Use it as a context manager, or through the `sandbox` fixture.

    Each method returns once every run has ended or waits for a person.
    """

    def __init__(self, agent: Agent, *others: Agent, **settings: Any) -> None:
        """Takes agents and toolboxes. `ask` goes to the first agent, `call` to a tool's toolbox."""
        self._listed, self._opened = [agent, *others], ExitStack()
        self._agent = next((each for each in self._listed if each.has_model), agent)
        chosen = validated_settings(settings)
        check_agents(with_delegates(self._listed).values(), chosen)
        self._options, self._engine = chosen.options(), Engine()
        self._directory = MemoryDirectory(issuer.user_prefix for issuer in chosen.issuers or ())
        self._approvers = (f"approver-{number}" for number in itertools.count(1))

    def __enter__(self) -> Self:
        wiring, engine = self._opened.enter_context(account()), self._engine
        self._store = MemoryStore(wiring, self._options, engine.now)
        self._deployment = engine.deployment = Deployment(
            options=self._options,
            wiring=wiring,
            catalog=Catalog.of(self._listed, self._options),
            store=self._store,
            now=engine.now,
            bedrock=engine.model,
            executions=engine,
            functions=engine,
            directory=self._directory,
        )
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()

    def ask(
        self,
        prompt: str,
        replies: Script,
        *,
        caller: Caller = CUSTOMER,
        session_id: str | None = None,
        session_attributes: Mapping[str, str | None] | None = None,
        prompt_attributes: Mapping[str, str] | None = None,
        traceparent: str | None = None,
    ) -> RunView:
        """`replies` are what the model says, step by step."""
        request = request_body(
            RunRequest,
            agent=self._agent.name,
            prompt=prompt,
            session_id=session_id,
            session_attributes=dict(session_attributes or {}),
            prompt_attributes=dict(prompt_attributes or {}),
        )
        run = start_run(self._deployment, caller, request, None, traceparent)
        self._engine.model.scripts[run.id] = [replies] if isinstance(replies, str) else replies
        return self._view(caller, run.id)

    def call(
        self,
        tool: str,
        arguments: JsonObject | None = None,
        *,
        caller: Caller = CUSTOMER,
        reason: str | None = None,
        toolbox: str | None = None,
        idempotency_key: str | None = None,
    ) -> RunView:
        """Call a tool as an outside caller would. Without `toolbox`, in the first that has it."""
        boxes = [each for each in self._listed if not each.has_model]
        holders = [each for each in boxes if tool in allowed_tools(each)]
        name = toolbox or [*holders, *boxes, self._agent][0].name
        request = request_body(
            ToolboxCall, toolbox=name, tool=tool, arguments=arguments or {}, reason=reason
        )
        made = make_call(self._deployment, caller, request, idempotency_key)
        return self._view(caller, made.run.id)

    def undo(self, key: str, *, by: Caller = CUSTOMER, reason: str | None = None) -> RunView:
        """Ask for the effect with this key to be undone, as its requester or an operator would."""
        body = request_body(UndoRequest, reason=reason)
        return self._view(by, request_undo(self._deployment, by, key, body.reason, None).run.id)

    def publish_policy(self, text: str, *, by: Caller = POLICY_ADMIN) -> RunView:
        """Proposes a Cedar set for the tenant. It takes effect once its run is approved."""
        made = versions.propose_text(self._with_publishing(), by, text)
        return self._view(by, made.run.id)

    def policy(self, *, by: Caller = POLICY_ADMIN) -> PolicyVersionView:
        """The published version that is in force."""
        return policy_view(self._deployment, by)

    def what_if(
        self, text: str, *, since: datetime | None = None, by: Caller = POLICY_ADMIN
    ) -> WhatIfView:
        """The calls so far whose verdict this set would change."""
        start, result = since.timestamp() if since else 0, WhatIfView()
        while True:
            result = joined(result, what_if(self._deployment, by, text, start, result.next))
            if not result.next:
                return result

    def _with_publishing(self) -> Deployment:
        """Ringi's own toolbox is added when a test first needs it, which few do."""
        catalog = self._deployment.catalog
        if POLICY_TOOLBOX not in catalog.agents:
            agents = with_publishing(catalog.agents, lambda: self._engine.deployment)
            self._deployment = replace(self._deployment, catalog=replace(catalog, agents=agents))
            self._engine.deployment = self._deployment
        return self._deployment

    def service(self, name: str) -> Caller:
        """The caller for one of the `services` that the sandbox was opened with."""
        return service_caller(name, self._options)

    def refresh(self, run: RunView) -> RunView:
        return self._view(run.caller, run.id)

    def approvals(self, run: RunView) -> list[ApprovalView]:
        """Those that the run now waits for."""
        deployment, requester = self._deployment, _in_person(run.caller)
        pending = self.refresh(run).approvals
        found = (decisions.get_approval(deployment, requester, each) for each in pending)
        return [approval_view(deployment, requester, approval) for approval in found]

    def approval(self, seen: ApprovalView) -> ApprovalView:
        """An approval as it stands now, with its call's `outcome`."""
        deployment, requester = self._deployment, _in_person(seen.requester)
        found = decisions.get_approval(deployment, requester, seen.id)
        return approval_view(deployment, requester, found)

    def approve(
        self,
        run: RunView,
        comment: str | None = None,
        *,
        by: Caller | None = None,
        only: ApprovalView | None = None,
    ) -> RunView:
        """One vote on each approval that waits, or on `only`. Without `by`, by a new person."""
        return self._decide(run, "approve", by, only, comment=comment)

    def reject(
        self,
        run: RunView,
        comment: str | None = None,
        *,
        by: Caller | None = None,
        only: ApprovalView | None = None,
    ) -> RunView:
        return self._decide(run, "reject", by, only, comment=comment)

    def send_back(
        self,
        run: RunView,
        comment: str,
        *,
        by: Caller | None = None,
        only: ApprovalView | None = None,
    ) -> RunView:
        """Ends each call that waits as `sent_back`. The model hears the comment."""
        return self._decide(run, "send_back", by, only, comment=comment)

    def inbox(self, person: Caller, *, q: str = "") -> list[ApprovalView]:
        """The approvals that wait for this person's vote. `q` searches them, as in the API."""
        found = Inbox(self._deployment, person).page(Wanted(view="to_decide", q=q), None, 10_000)
        return views_of(self._deployment, person, [row.approval for row in found.rows])

    def decide_many(
        self,
        approvals: Sequence[ApprovalView],
        decision: BatchChoice,
        *,
        by: Caller,
        comment: str | None = None,
    ) -> list[DecisionResult]:
        """A batch, as `POST /v1/decisions` takes it. A refusal is in its result, and not raised."""
        given = [
            {"id": each.id, "digest": each.digest, "decision": decision, "comment": comment}
            for each in approvals
        ]
        results = decision_results(self._deployment, by, request_body(Batch, decisions=given))
        self._engine.run_until_quiet()
        return results

    def name_deputy(
        self, person: Caller, deputy: Caller, period: timedelta, *, by: Caller | None = None
    ) -> DeputyView:
        """From now, `deputy` may decide for `person`. Pass `by` to have an operator name them."""
        self._directory.add(person)
        named = deputies.name_deputy(
            self._deployment,
            by or person,
            user=person.user,
            deputy=deputy.user,
            starts_at=None,
            ends_at=self._engine.now() + period.total_seconds(),
        )
        return deputy_view(self._deployment, named)

    def end_deputy(self, person: Caller) -> None:
        deputies.end_deputy(self._deployment, person, None)

    def update_user(self, person: Caller, *, enabled: bool = True) -> None:
        """Changes what the user pool says of a person: their groups, or that they have left."""
        (self._directory.add if enabled else self._directory.remove)(person)

    def edit(
        self,
        run: RunView,
        changes: JsonObject,
        comment: str | None = None,
        *,
        by: Caller | None = None,
        only: ApprovalView | None = None,
    ) -> RunView:
        """Changes these arguments of the first call that waits, or of `only`. That is a vote."""
        return self._decide(run, "edit", by, only, changes=changes, comment=comment)

    def cancel(self, run: RunView) -> RunView:
        cancel_run(self._deployment, run.caller, run.id)
        return self.refresh(run)

    def settle(
        self,
        reference: str,
        *,
        happened: bool,
        result: Any = None,
        message: str | None = None,
        tool: str | None = None,
        tenant: str = CUSTOMER.tenant,
    ) -> SettlementView:
        """Settles an effect as a webhook would. `reference` may also be its idempotency key."""
        name, kind = self._named_by(str(reference), tool, tenant)
        fields = {"tool": name, kind: reference, "happened": happened, "message": message}
        sent = request_body(settlements.Settlement, **fields, result=to_jsonable_python(result))
        settler = settlements.Settler(name="grant:webhook", tools=(name,), tenant=tenant)
        view = settlements.settle(self._deployment, settler, sent)
        if view.outcome == "settled":
            # It is the reconciler that marks the original of a settled undo.
            self.advance(timedelta(0))
        return view

    def _named_by(self, value: str, tool: str | None, tenant: str) -> tuple[str, NameKind]:
        deployed = all_tools(self._deployment.catalog.agents.values())
        writes = {
            each: each.effect for each in deployed if each.effect and tool in (None, each.name)
        }
        kinds: tuple[NameKind, ...] = ("reference", "idempotency_key")
        found = {
            (claim.tool, kind)
            for effect in writes.values()
            for kind in kinds
            if (
                claim := self._store.latest(claim_name(tenant, effect.operation, kind, value)).claim
            )
        }
        # No tool has returned this reference yet.
        found = found or {(each.name, "reference") for each in writes if each.may_accept}
        if len(found) != 1:
            raise AssertionError(f"No single effect has the reference {value!r}. Name its tool=.")
        return found.pop()

    def advance(self, period: timedelta) -> None:
        """Moves Ringi's clock on, so that approvals expire and the reconciler settles effects."""
        self._engine.skip(period.total_seconds())
        self._engine.run_until_quiet()
        # The second pass wakes the runs that wait for what a lookup settled in the first.
        for _ in range(2):
            reconcile(self._deployment, self._engine.now() + 3600)
        self._engine.run_until_quiet()

    def effects(self, tenant: str = CUSTOMER.tenant) -> list[EffectView]:
        """The tenant's ledger, oldest first."""
        page = list_effects(self._deployment, _operator_of(tenant), None, None, 10_000)
        return [effect_view(entry) for entry in reversed(page.records)]

    def usage(
        self,
        by: Grouping = "day",
        *,
        month: str | None = None,
        since: str | None = None,
        until: str | None = None,
        tenant: str = CUSTOMER.tenant,
    ) -> UsageReport:
        """The tenant's totals. By default, those of the month that Ringi's clock is in."""
        period = period_of(self._options, self._engine.now(), month=month, since=since, until=until)
        count_every_run(self._deployment, tenant)
        return Totals(self._deployment, _operator_of(tenant), period).report(by, limit=MAX_TOTALS)

    def procedures(self, tenant: str = CUSTOMER.tenant) -> list[ProcedureView]:
        """The tenant's procedures that need an operator, with what is left of each."""
        return procedure_views(self._deployment, _operator_of(tenant), None, 10_000).items

    def _view(self, caller: Caller, run_id: str) -> RunView:
        self._engine.run_until_quiet()
        run = get_run(self._deployment, caller, run_id)
        return run_view(run, read_turn(self._deployment.store, run), for_operator=True)

    def _decide(
        self,
        run: RunView,
        choice: Choice,
        by: Caller | None,
        only: ApprovalView | None,
        *,
        comment: str | None = None,
        changes: JsonObject | None = None,
    ) -> RunView:
        if not isinstance(by, Caller | None):
            raise TypeError(f"by takes a Caller(tenant=…, user=…), not {by!r}.")
        approvals: Sequence[ApprovalView] = self.approvals(run)
        if not approvals:
            outcomes = [(each.tool, each.outcome, each.message) for each in self.refresh(run).calls]
            raise AssertionError(f"The run waits for no approval. Its calls: {outcomes}")
        if only and only.id not in (each.id for each in approvals):
            raise AssertionError(f"The run does not wait for the approval {only.id}.")
        approvals = [only] if only else approvals
        for approval in approvals[:1] if choice == "edit" else approvals:
            arguments = None if changes is None else approval.arguments | changes
            body = request_body(
                Decision,
                decision=choice,
                digest=approval.digest,
                arguments=arguments,
                comment=comment,
            )
            decisions.decide(
                self._deployment,
                by or self._someone_for(approval),
                approval.id,
                choice=body.decision,
                digest=body.digest,
                arguments=body.arguments,
                comment=body.comment,
            )
        return self.refresh(run)

    def _someone_for(self, approval: ApprovalView) -> Caller:
        if approval.by_requester or approval.or_requester:
            return _in_person(approval.requester)
        stored = decisions.get_approval(
            self._deployment, _in_person(approval.requester), approval.id
        )
        for name in stored.progress.deciders.people:
            named = Caller(tenant=approval.requester.tenant, user=name)
            if votes.awaits(named, stored, self._engine.now()):
                return named
        groups = tuple(approval.approver_groups)
        return Caller(tenant=approval.requester.tenant, user=next(self._approvers), groups=groups)


def _in_person(caller: Caller) -> Caller:
    return caller.but(client=None, toolbox=None)


def _operator_of(tenant: str) -> Caller:
    return Caller(tenant=tenant, user="operator-1", groups=(OPERATORS,))
