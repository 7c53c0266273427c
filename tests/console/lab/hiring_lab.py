"""An agent with a procedure, whose third step is settled later and whose second has no undo."""

from datetime import timedelta

from ringi import (
    Accepted,
    Agent,
    AmountCap,
    Checked,
    Effect,
    Policy,
    Step,
    Text,
    ToolError,
    procedure,
    tool,
)


@tool(effect=Effect(operation="close_account", entity="employee"))
def close_account(employee: str) -> str:
    """Close an account."""
    return "closed"


@tool(
    effect=Effect(operation="account", entity="employee", undo=close_account),
    summary=lambda args, _: Text(
        en=f"Create an account for {args.employee}", ja=f"{args.employee} のアカウントを作成"
    ),
    labels={"employee": Text(en="Employee", ja="社員")},
)
def create_account(employee: str) -> str:
    """Create an account."""
    return "created"


def must_follow_an_account(args, call):
    if args.employee == "nobody" and call.earlier_steps(create_account):
        raise ToolError("no_such_employee", "There is no such employee.")
    return Checked(preview={"desk": "4F-12"})


@tool(effect=Effect(operation="welcome", entity="employee"), check=must_follow_an_account)
def send_welcome(employee: str) -> str:
    """Send the welcome letter."""
    return "sent"


@tool(effect=Effect(operation="laptop", entity="employee", lands_within=timedelta(0)))
def order_laptop(employee: str, yen: int) -> str | Accepted:
    """Order a laptop."""
    return Accepted(f"PO-{len(employee)}", within=timedelta(days=3))


@procedure(uses=[create_account, send_welcome, order_laptop])
def onboard(employee: str) -> list[Step]:
    """Set up a new employee."""
    return [
        Step(create_account, employee=employee),
        Step(send_welcome, employee=employee),
        Step(order_laptop, employee=employee, yen=180_000),
    ]


hiring = Agent(
    name="hiring",
    instructions="Set people up.",
    tools=[onboard],
    policy=Policy(
        approval_required=["onboard"],
        amount_caps={"order_laptop": AmountCap(amount=lambda args: args.yen, per_tenant=10**7)},
    ),
)
