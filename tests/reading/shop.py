"""An agent whose calls can be brought into every status."""

from contextlib import nullcontext
from datetime import timedelta

from ringi import (
    Accepted,
    Agent,
    Breaker,
    Deny,
    Effect,
    Policy,
    Review,
    Rule,
    Step,
    Text,
    ToolError,
    Unavailable,
    anyone,
    procedure,
    tool,
)
from ringi.gate.ledger.keys import EffectKey
from ringi_cli.local.model import call, reply
from tests.reading.console import Console


def while_paying():
    """A test replaces this, to act in the middle of a payment."""


def while_looking_up():
    """A test replaces this, to make a read slow."""


@tool(effect=Effect(operation="recall", entity="invoice"), check=anyone)
def recall(invoice: str, yen: int) -> str:
    """Take a payment back."""
    return "recalled"


@tool(
    effect=Effect(operation="pay", entity="invoice", undo=recall, lands_within=timedelta(0)),
    check=anyone,
    breaker=Breaker(failures=1, cooldown=timedelta(minutes=10)),
    summary=lambda args, _: Text(
        en=f"Pay {args.yen:,} yen on {args.invoice}",
        ja=f"{args.invoice} に {args.yen:,} 円を支払う",
    ),
)
def pay(invoice: str, yen: int) -> str | Accepted:
    """Pay an invoice. Its name says how the bank behaves."""
    while_paying()
    if invoice == "lost":
        raise ConnectionResetError
    if invoice == "down":
        raise Unavailable("bank_down", "The bank is down.", certain=True)
    if invoice == "closed":
        raise ToolError("closed", "That invoice is closed.")
    return Accepted("T-1", within=timedelta(hours=1)) if invoice == "slow" else "paid"


@tool(effect=Effect(operation="stamp", entity="invoice"), check=anyone)
def stamp(invoice: str) -> str:
    """Stamp an invoice. That cannot be undone."""
    return "stamped"


@tool(read_only=True)
def look_up(invoice: str) -> str:
    """Read an invoice."""
    while_looking_up()
    if invoice == "crash":
        raise KeyError(invoice)
    if invoice == "missing":
        raise ToolError("not_found", "There is no such invoice.")
    return "open"


@tool()
def tidy(invoice: str) -> str:
    """Crash, without saying whether it reads or writes."""
    raise KeyError(invoice)


@procedure(uses=[stamp, pay])
def settle(invoice: str) -> list[Step]:
    """Stamp an invoice, and pay it."""
    return [Step(stamp, invoice=invoice), Step(pay, invoice=invoice, yen=100)]


reader = Agent(name="reader", description="Reads.", instructions="Read.", tools=[look_up])
POLICY = Policy(
    approval_required=["settle"],
    unattended=["pay", "recall"],
    rules=[
        Rule(pay, when=lambda args, _: args.yen > 100_000, then=Deny("Too much.")),
        Rule(pay, when=lambda args, _: args.yen > 1000, then=Review("It is large.")),
        Rule(pay, when=lambda args, _: args.yen > 10_000, then=Review("Very large.", approvers=2)),
    ],
)
clerk = Agent(
    name="clerk",
    description="Pays.",
    instructions="Pay.",
    tools=[pay, recall, look_up, tidy, settle],
    policy=POLICY,
)
chief = Agent(name="chief", instructions="Delegate.", delegates=[clerk, reader], cites=True)
hasty = Agent(
    name="hasty",
    instructions="Read.",
    tools=[look_up],
    policy=Policy(timeout_ms=15_000),
)
AGENTS = [clerk, chief, hasty]


def paying(invoice="INV-1", yen=500):
    return call("pay", invoice=invoice, yen=yen)


class Shop:
    """A customer of these agents, with an approver and an operator."""

    def __init__(self, lab):
        self.lab, self.console = lab, Console(lab)
        self.customer, self.approver, self.operator = map(
            lab.user, ("customer-1", "approver-1", "operator-1")
        )

    def ask(self, *calls, agent="clerk", **fields):
        """The model makes these calls in one reply, and then answers."""
        return self.customer.ask(self.lab.scripted(reply(*calls), "Finished."), agent, **fields)

    def now(self, run):
        return self.customer.read(f"/v1/runs/{run['id']}")

    def decide(self, run, decision="approve", index=0, **fields):
        answer = self.approver.decide(run["approvals"][index], decision, **fields)
        assert answer.status_code == 200, answer.text
        return run

    def cancel(self, run):
        assert self.customer.post(f"/v1/runs/{run['id']}/cancel").status_code == 200
        return run

    def undo(self, key):
        answer = self.operator.post(f"/v1/effects/{EffectKey.parse(key).id}/undo", json={})
        assert answer.status_code == 202, answer.text

    def settle(self, key):
        body = {"happened": True, "result": "paid", "reason": "The bank says so."}
        answer = self.operator.post(f"/v1/effects/{EffectKey.parse(key).id}/resolution", json=body)
        assert answer.status_code == 200, answer.text

    def before_running(self, tool_name, look):
        """Calls `look` with a run's id, when that tool has its grant and is about to run."""

        def around(request):
            if (request.call.tool, request.phase) == (tool_name, "run"):
                look(request.call.run_id)
            return nullcontext()

        self.lab.engine.around_delivery = around
