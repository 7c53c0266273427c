"""An IT desk that sets up a new employee: three writes, one approval, and an undo if one fails."""

from typing import Any, Literal

from ringi import Agent, Call, Checked, Policy, Review, Rule, Stage, Step, Text, procedure
from ringi_examples.onboard.steps import (
    LABELS,
    create_account,
    grant_licence,
    manager_of,
    order_laptop,
)


def must_be_joining(args: Any, call: Call) -> Checked:
    return Checked(people={"manager": [manager_of(args.employee, call)]})


def describe(args: Any, preview: dict[str, Any]) -> Text:
    return Text(en=f"Set up employee {args.employee}", ja=f"社員 {args.employee} の入社準備")


@procedure(
    uses=[create_account, grant_licence, order_laptop],
    targets=["employee"],
    check=must_be_joining,
    summary=describe,
    labels=LABELS,
)
def onboard(employee: str, laptop: Literal["standard", "pro"] = "standard") -> list[Step]:
    """Set up a new employee, such as E-7, with an account, a licence and a laptop."""
    return [
        Step(create_account, employee=employee),
        Step(grant_licence, employee=employee),
        Step(order_laptop, employee=employee, laptop=laptop),
    ]


MANAGER_THEN_IT = Review(
    Text(
        en="A new employee's manager agrees first, and then IT.",
        ja="入社準備には、上長、情報システム部の順に承認が必要です。",
    ),
    route=[Stage("manager", fallback="approvers"), Stage("it", group="approvers")],
)

it = Agent(
    name="it",
    instructions="You are a company's IT desk. Answer briefly, in the user's language.",
    tools=[onboard],
    policy=Policy(
        approval_required=["onboard"],
        rules=[Rule(onboard, when=lambda args, caller: True, then=MANAGER_THEN_IT)],
    ),
)
