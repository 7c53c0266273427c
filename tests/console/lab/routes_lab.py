"""A claim that goes to a manager whom its check names, and then to a group."""

from ringi import Checked, Effect, Policy, Review, Rule, Stage, Toolbox, tool


def check_claim(args, call):
    # Only the first is a user of the requester's tenant.
    return Checked(people={"manager": ["customer-2", "approver-b", "nobody-at-all"]})


@tool(effect=Effect(operation="claim", entity="claim"), check=check_claim)
def pay_claim(claim: str, yen: int) -> str:
    """Pay an expense claim."""
    return "paid"


route = [Stage("manager"), Stage("finance", group="approvers")]
claims = Toolbox(
    name="claims",
    tools=[pay_claim],
    policy=Policy(
        approval_required=["pay_claim"],
        rules=[Rule(pay_claim, when=lambda *_: True, then=Review("Large.", route=route))],
    ),
)
