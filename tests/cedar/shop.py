"""A shop whose checks give a customer's tier, and which records all that it does."""

from types import SimpleNamespace

from pydantic import BaseModel

from ringi import Agent, Checked, Effect, Policy, Stage, Step, ToolError, procedure, tool
from ringi.core.audit_events import read_trail
from ringi.testing import call

PERMIT = "permit (principal, action, resource);\n"
ROUTES = {"large": [Stage("manager", "managers"), Stage("finance", "finance")]}


def forbid(name, condition="true", notes=""):
    scope = f'principal, action == Ringi::Action::"{name}", resource'
    return f"{notes} forbid ({scope}) when {{ {condition} }};\n"


class Standing(BaseModel):
    tier: str
    visits: int


class Shop:
    def __init__(self):
        self.log, self.checks = [], 0
        # Each check takes the next of a customer's tiers, and then keeps to the last.
        self.tiers = {}

        def standing(args, call):
            self.checks += 1
            tiers = self.tiers.get(getattr(args, "yen", None)) or self.tiers.get(args.customer)
            tier = (tiers.pop(0) if len(tiers) > 1 else tiers[0]) if tiers else "gold"
            return Checked(facts={"tier": tier, "visits": self.checks} if tier else None)

        def writes(operation, undo=None):
            effect = Effect(operation=operation, entity="customer", undo=undo)
            return tool(effect=effect, check=standing, facts=Standing)

        @writes("recall")
        def recall(customer: str) -> str:
            """Take a payment back."""
            return self._did("recall", customer)

        @writes("pay", recall)
        def pay(customer: str, yen: int) -> str:
            """Pay a customer."""
            if customer == "closed":
                raise ToolError("closed", "The account is closed.")
            return self._did("pay", customer)

        @tool(read_only=True, check=standing, facts=Standing)
        def look(customer: str) -> str:
            """Read a customer's file."""
            return self._did("look", customer)

        def of_the_batch(args, call):
            return standing(SimpleNamespace(customer="batch"), call)

        @procedure(uses=[pay], check=of_the_batch, facts=Standing)
        def pay_all(customers: list[str]) -> list[Step]:
            """Pay each customer."""
            return [Step(pay, customer=each, yen=100) for each in customers]

        self.pay, self.tools = pay, [pay, look, pay_all]

    def _did(self, what, customer):
        self.log.append(f"{what} {customer}")
        return "done"

    def agent(self, rules="", permit=PERMIT, **policy):
        gates = {"unattended": ["pay", "pay_all"]} | policy
        policy = Policy(cedar=permit + rules, routes=ROUTES, **gates)
        return Agent(name="shop", instructions="Help.", tools=self.tools, policy=policy)


def ask(box, name, **arguments):
    return box.ask(f"Please: {arguments}", [call(name, **arguments), "Done."])


def ending(run):
    """A write that ran counts as ok, like a read."""
    return run.calls[0].outcome.replace("created", "ok"), run.calls[0].error


def rulings(box, run):
    trail = read_trail(box._store, run.caller.tenant, run.id)
    return [event.detail for event in trail if event.type.startswith("policy.")]
