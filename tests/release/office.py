"""An agent and a toolbox that use every feature which stores a kind of record of its own."""

from datetime import timedelta

from ringi import (
    Accepted,
    Agent,
    AmountCap,
    Call,
    Checked,
    Effect,
    Policy,
    Rate,
    Review,
    Rule,
    Stage,
    Step,
    Text,
    Toolbox,
    Unavailable,
    procedure,
    tool,
)


@tool(read_only=True)
def look(claim: str, call: Call) -> str:
    """Look a claim up."""
    call.progress("Looking")
    if claim == "down":
        raise Unavailable("down", "The service is down.")
    return "open"


@tool(effect=Effect(operation="take_back", entity="claim"))
def take_back(claim: str, yen: int) -> str:
    """Take a payment back."""
    return "taken back"


def check_claim(args, call):
    return Checked(preview={"yen": args.yen}, people={"manager": ["mori"]})


@tool(
    effect=Effect(operation="pay", entity="claim", undo=take_back, again=Review("Paid before.")),
    check=check_claim,
    summary=lambda args, preview: Text(en=f"Pay {args.yen} yen", ja=f"{args.yen} 円を支払う"),
)
def pay(claim: str, yen: int) -> str:
    """Pay a claim."""
    return "paid"


def check_order(args, call):
    return Checked(preview={"payments": len(call.earlier_steps(pay))})


@tool(effect=Effect(operation="order", entity="claim"), check=check_order)
def order(claim: str) -> str | Accepted:
    """Order a laptop."""
    return Accepted(f"PO-{claim}", within=timedelta(days=3))


@procedure(uses=[pay, order], on_failure="undo")
def equip(claim: str) -> list[Step]:
    """Pay a deposit, and order a laptop."""
    return [Step(pay, claim=claim, yen=100), Step(order, claim=claim)]


LARGE = Review("Over 50,000 yen.", route=[Stage("manager"), Stage("finance", group="finance")])

assistant = Agent(
    name="assistant",
    instructions="Help.",
    tools=[look, pay],
    remembers=True,
    session_attributes=["locale"],
    policy=Policy(approval_required=["pay"]),
)
desk = Toolbox(
    name="desk",
    tools=[pay, equip],
    policy=Policy(
        approval_required=["pay", "equip"],
        rules=[Rule(pay, when=lambda args, caller: args.yen > 50_000, then=LARGE)],
        amount_caps={"pay": AmountCap(amount=lambda args: args.yen, per_tenant=1_000_000)},
        rate_limits={"pay": Rate(calls=100)},
    ),
)
