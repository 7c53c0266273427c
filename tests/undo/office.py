"""An office whose accounts and payments count every change, and never deduplicate."""

from datetime import timedelta

from ringi import (
    Accepted,
    Agent,
    Call,
    Caller,
    Checked,
    Effect,
    Policy,
    Review,
    ToolError,
    anyone,
    tool,
)
from ringi.testing import call

ALICE = Caller(tenant="tenant-a", user="customer-1")
BOB = Caller(tenant="tenant-a", user="customer-2")
OPERATOR = Caller(tenant="tenant-a", user="operator-1", groups=("operators",))
AGAIN = Review("A further refund.", group="finance")
MINUTE = timedelta(minutes=1)


class Office:
    """`trouble` holds what goes wrong in each of the next charge-backs."""

    def __init__(
        self, *, listed=True, policy=None, lookup=True, accepts=False, reverser=None, **effect
    ):
        self.log, self.originals, self.trouble, self.found = [], [], [], {}
        self.version = 0

        def find(args, call):
            self.originals.append(call.original)
            return self.found.get(call.idempotency_key)

        def check(args, call):
            return Checked(version=self.version if effect.get("repeatable") else None)

        returns = str | Accepted if accepts else str
        its_own = {"lookup": find if lookup else None} | (reverser or {})

        @tool(effect=Effect(operation="charge_back", entity="order", **its_own), check=anyone)
        def charge_back(order: str, yen: int, call: Call) -> returns:
            """Take a refund back."""
            trouble = self.trouble.pop(0) if self.trouble else None
            if trouble == "refuse":
                raise ToolError("declined", "The bank declined.")
            if trouble == "crash before":
                raise RuntimeError
            self.log.append(("charge_back", order, yen))
            self.originals.append(call.original)
            if trouble == "accept":
                return Accepted("CB-1", within=timedelta(days=1))
            self.found[call.idempotency_key] = "charged"
            self.version -= 1
            if trouble == "crash after":
                raise RuntimeError
            return "charged"

        effect = {"operation": "refund", "undo": charge_back} | effect

        @tool(effect=Effect(entity="order", **effect), check=check)
        def refund(order: str, yen: int, call: Call, note: str = "") -> dict[str, str]:
            """Refund an order."""
            if note == "refuse":
                raise ToolError("declined", "The bank declined.")
            if note == "crash":
                raise RuntimeError
            self.log.append(("refund", order, yen))
            self.version += 1
            return {"receipt": call.idempotency_key}

        self.refund, self.charge_back = refund, charge_back
        self.tools = [refund, charge_back] if listed else [refund]
        self.policy = Policy(**(policy or {"unattended": [each.name for each in self.tools]}))
        self.agent = Agent(name="desk", instructions="Help.", tools=self.tools, policy=self.policy)

    def count(self, name):
        return sum(each[0] == name for each in self.log)


def refund(desk, yen=10_000, caller=ALICE, order="ORD-1", **more):
    return desk.ask("Refund.", [call("refund", order=order, yen=yen, **more), "OK"], caller=caller)


def charge_back(desk, yen=10_000, caller=ALICE, order="ORD-1"):
    return desk.ask("Undo.", [call("charge_back", order=order, yen=yen), "OK"], caller=caller)


def outcome(run):
    last = run.calls[-1]
    return last.error if last.outcome in ("denied", "error") else last.outcome


def reasons(desk, run):
    return [reason.code for reason in desk.approvals(run)[0].reasons]
