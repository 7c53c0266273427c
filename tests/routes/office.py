"""An expense claim that goes to the claimant's manager, and then to finance."""

from datetime import timedelta

from ringi import (
    Agent,
    Call,
    Caller,
    Checked,
    Effect,
    Policy,
    Review,
    Rule,
    Stage,
    Toolbox,
    tool,
)
from ringi.core.audit_events import read_trail
from ringi.core.errors import Refused
from ringi.entrypoints.api.approvals import approval_view
from ringi.gate import decisions
from ringi.gate.approvals.record import approval_key

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
MANAGER = Stage("manager")
FINANCE = Stage("finance", group="finance")


def person(user, *groups):
    return Caller(tenant="tenant-a", user=user, groups=groups)


HANAKO, MORI, KATO = person("hanako"), person("mori"), person("kato")
FUJI, FUKU = person("fuji", "finance"), person("fuku", "finance")
DIRECTOR, APPROVER = person("doi", "directors"), person("abe", "approvers")
OPERATOR = person("ono", "operators")


def over(yen, *route, **plain):
    """A rule, short of its tool."""
    review = Review(f"Over {yen} yen.", route=route or None, **plain)
    return lambda pay: Rule(pay, when=lambda args, _: args.yen > yen, then=review)


class Office:
    def __init__(self, sandbox, *rules, people=None, gate="approval_required", **options):
        self.people = {"manager": ["mori"]} if people is None else people
        self.paid = []
        settings = options.pop("settings", {})

        def check(args, call):
            named = self.people(args) if callable(self.people) else self.people
            return Checked(preview={"yen": args.yen}, people=named)

        @tool(effect=Effect(operation="pay", entity="claim"), check=check, **options)
        def pay(claim: str, yen: int, call: Call) -> str:
            """Pay an expense claim."""
            self.paid.append((claim, yen))
            return "paid"

        rules = [rule(pay) for rule in rules or [over(50_000, MANAGER, FINANCE)]]
        policy = Policy(**{gate: ["pay"]}, rules=rules)
        self.agent = Agent(name="clerk", instructions="Pay claims.", tools=[pay], policy=policy)
        toolbox = Toolbox(name="claims", tools=[pay], policy=policy)
        self.box = sandbox(self.agent, toolbox, **settings)
        self.deployment = self.box._deployment

    def claim(self, yen=60_000, claim="C-1", by=HANAKO):
        return self.box.call("pay", {"claim": claim, "yen": yen}, caller=by)

    def outcome(self, run):
        return self.box.refresh(run).calls[0].outcome

    def view(self, run, by=HANAKO):
        found = decisions.get_approval(self.deployment, by, f"{run.id}-1-0")
        return approval_view(self.deployment, by, found)

    def stored(self, run):
        return self.deployment.store.get(approval_key("tenant-a", f"{run.id}-1-0"))

    def stages(self, run):
        return [stage.name for stage in self.view(run, run.caller).route]

    def events(self, run, kind="approval."):
        trail = read_trail(self.deployment.store, "tenant-a", run.id)
        return [event for event in trail if event.type.startswith(kind)]

    def decide(self, run, by, choice="approve", *, digest=None, **more):
        """The approval's status afterwards, or the code of the refusal, which is kept."""
        stored = self.stored(run)
        try:
            decided = decisions.decide(
                self.deployment,
                by,
                stored.id,
                choice=choice,
                digest=digest or stored.digest(),
                **more,
            )
        except Refused as refusal:
            self.refusal = refusal
            return refusal.code
        self.box.refresh(run)
        return decided.status

    def edit(self, run, by, yen, **more):
        return self.decide(run, by, "edit", arguments={"claim": "C-1", "yen": yen}, **more)
