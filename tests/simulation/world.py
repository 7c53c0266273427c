"""The real application code, with a store, a clock, a model and a bank that a test controls."""

import functools
import json

from ringi import Caller, Toolbox
from ringi.core.errors import TryAgain
from ringi.core.settings import Options, Wiring
from ringi.definitions.catalog import Catalog
from ringi.gate.approvals.record import Approval
from ringi.gate.approvals.votes import TURNED_DOWN
from ringi.gate.calls.record import CallRecord
from ringi.gate.decisions import decide
from ringi.gate.ledger.entry import Entry
from ringi.gate.worker.check import check_draft
from ringi.gate.worker.deliveries import settle_effect
from ringi.handlers.deployment import Deployment
from ringi.loop.agent_run import AgentRun
from ringi.loop.answers.answer import answer_of
from ringi.loop.conversation.turns import read_turn
from ringi.loop.requests.run_access import cancel_run, get_run
from ringi.loop.requests.run_request import RunRequest
from ringi.loop.requests.start import start_run
from ringi.loop.toolbox_calls.request import ToolboxCall
from ringi.loop.toolbox_calls.start import make_call
from ringi.operations import effects
from ringi.operations.reconciler import reconcile
from ringi.testing.memory_directory import MemoryDirectory
from tests.simulation import agents
from tests.simulation.bank import Bank
from tests.simulation.executions import TOOL_SECONDS, Delivery, Executions
from tests.simulation.memory import MemoryStore
from tests.simulation.oracle import Oracle
from tests.simulation.scheduler import Scheduler

OPTIONS = Options()
WIRING = Wiring(
    deployment_id="simulated", agents=(), tables={}, bucket="", name_prefix="", states_arn_prefix=""
)


def person(user, tenant="tenant-a"):
    groups = {"approver": ("approvers",), "operator": ("operators",)}.get(user.split("-")[0], ())
    return Caller(tenant=tenant, user=user, groups=groups)


@functools.lru_cache
def _with_a_toolbox(agent):
    toolbox = Toolbox("till", agent.tools, agent.policy)
    return Catalog({agent.name: agent, toolbox.name: toolbox})


class World:
    oracle_kind, bank_kind = Oracle, Bank
    # The agent that people ask.
    front = "payer"

    def __init__(self, agent, seed=0):
        self.scheduler = Scheduler(seed)
        self.oracle = self.oracle_kind(self)
        self.store = MemoryStore(self.scheduler, self.oracle.written)
        self.bank = agents.outside.bank = self.bank_kind(
            self.scheduler,
            honours_keys=bool(agent.tools[0].effect.key_remembered_for),
            on_request=self.oracle.requested,
        )
        self.is_repeatable = agent.tools[0].effect.repeatable
        self.executions = Executions(self)
        self.directory = MemoryDirectory()
        self.delivered, self.heard = [], {}
        self._events, self._requests = [], 0
        self.deploy(agent)

    @property
    def now(self):
        return self.scheduler.now

    def catalog_of(self, agent):
        return _with_a_toolbox(agent)

    def deploy(self, agent, **wiring):
        self.deployment = Deployment(
            options=OPTIONS,
            wiring=WIRING.but(**wiring),
            catalog=self.catalog_of(agent),
            store=self.store,
            now=self.scheduler.clock,
            bedrock=agents.Model(self.scheduler, self._model_heard),
            executions=self.executions,
            functions=self,
            directory=self.directory,
        )

    def check_draft(self, request):
        if not (tool := self.deployment.catalog.tool(request.call.tool)):
            raise TryAgain("A redeploy has removed the tool's function")
        return self.scheduler.foreign(lambda: check_draft(self.deployment, tool, request))

    def settle(self, tool, request):
        def work(operation, _):
            # A redeploy may have removed the tool's function meanwhile.
            if deployed := self.deployment.catalog.tool(tool):
                settle_effect(self.deployment, deployed, request, operation.own_deadline)

        task = Delivery("settle", work, TOOL_SECONDS, weight=1.5)
        self.scheduler.foreign(lambda: self._events.append(task))

    def deliver(self, task, retried=0):
        self.delivered.append((task, retried))
        return self.scheduler.run(
            task.name,
            lambda operation: task.work(operation, retried),
            seconds=task.seconds,
            points=task.points,
            weight=task.weight,
        )

    def go_on(self):
        """Let everything that can move do so."""
        while self._events:
            self.deliver(self._events.pop(0))
        for execution in list(self.executions.started.values()):
            execution.advance()

    def pass_time(self, seconds):
        self.scheduler.now += seconds
        self.bank.land_what_is_due()

    def ask(self, caller, steps):
        self._requests += 1
        request, key = RunRequest(agent=self.front, prompt=json.dumps(steps)), str(self._requests)
        return self.scheduler.run(
            "start", lambda _: start_run(self.deployment, caller, request, key), weight=0.3
        )

    def call(self, caller, order_id, amount):
        """Through the toolbox, and with no idempotency key, as an MCP client does."""
        arguments = {"order_id": order_id, "amount": amount}
        request = ToolboxCall(toolbox="till", tool="pay", arguments=arguments)

        def work(_):
            made = make_call(self.deployment, caller, request, None)
            self.oracle.called((caller.tenant, caller.user, order_id, amount), made)

        return self.scheduler.run("call", work, points=6)

    def decide(self, by, shown, choice, amount=None):
        """`shown` is the approval as this person last saw it."""
        edit = shown.current.arguments | {"amount": amount} if choice == "edit" else None
        if choice not in TURNED_DOWN:
            self.oracle.voted(by, shown, (edit or shown.current.arguments)["amount"])

        def work(operation):
            operation.by, operation.shown = by, {shown.id: shown.current}
            asked = {"choice": choice, "digest": shown.digest(), "arguments": edit}
            comment = "Attach the receipt." if choice == "send_back" else None
            decided = decide(self.deployment, by, shown.id, **asked, comment=comment)
            if choice in TURNED_DOWN:
                self.oracle.rejected(shown.id)
            return decided

        return self.scheduler.run("decide", work, points=10)

    def cancel(self, run):
        def work(_):
            return self._report(cancel_run(self.deployment, run.caller, run.id))

        return self.scheduler.run("cancel", work, points=10)

    def look_at(self, run):
        return self.scheduler.run(
            "look", lambda _: self._report(get_run(self.deployment, run.caller, run.id))
        )

    def reconcile(self):
        return self.scheduler.run(
            "reconcile",
            lambda operation: reconcile(self.deployment, operation.own_deadline),
            points=10,
        )

    def resolve(self, entry):
        """An operator says what the bank shows now. That may be too soon for 'it did not'."""
        paid, by = self.bank.paid(entry.idempotency_key), person("operator", entry.effect.tenant)
        said = {"happened": bool(paid), "result": {"amount": paid[0].amount} if paid else None}
        return self.scheduler.run(
            "resolve",
            lambda _: effects.resolve(
                self.deployment, by, entry.effect.id, **said, reason="Looked.", fence=entry.fence
            ),
            points=4,
            # A look that came too soon would be a wrong one, if the request were held up.
            weight=self.now >= entry.quiet_at,
        )

    def open_next_version(self, entry):
        by = person("operator", entry.effect.tenant)
        return self.scheduler.run(
            "open", lambda _: effects.open_next_version(self.deployment, by, entry.effect.id, "!")
        )

    def help_out(self):
        """Once the faults are over, an operator settles what Ringi has given up on."""
        for entry in self.unsettled():
            if entry.due_at is None:
                self.resolve(entry)

    def is_at_rest(self):
        running = any(each.status == "RUNNING" for each in self.executions.started.values())
        return not (running or self.unended() or self.unsettled() or self.bank.in_flight)

    def pending(self):
        return [approval for approval in self.store.all(Approval) if approval.status == "pending"]

    def unended(self):
        return [run for run in self.store.all(AgentRun) if not run.ended]

    def unsettled(self):
        return [entry for entry in self.store.all(Entry) if not entry.settled]

    def amount_of(self, call_id):
        calls = self.store.all(CallRecord)
        return next(c.arguments["amount"] for c in calls if c.ref.id == call_id and not c.draft)

    def _report(self, run):
        turn = read_turn(self.store, run)
        for proposal, result in turn.calls():
            self.oracle.told(proposal.ref.id, result.outcome, result.value)
            unfinished = run.ended and result.outcome == "pending"
            self.oracle.require(not unfinished, "An ended run has a pending call")
        self.oracle.answered(run, answer_of(run, turn) or "")
        return [result for _, result in turn.calls()]

    def _model_heard(self, call_id, heard):
        self.heard[call_id] = heard
        self.oracle.model_heard(call_id, heard)
