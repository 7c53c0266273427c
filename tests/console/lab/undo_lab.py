"""An agent whose one write can be undone, or done again. Its entity is personal."""

from ringi import Agent, Call, Effect, Policy, Review, Text, anyone, tool

FURTHER = Review(Text(en="They have had a voucher already.", ja="クーポンはすでに送付済みです。"))


@tool(effect=Effect(operation="void", entity="email"), check=anyone)
def void_voucher(email: str, yen: int, call: Call) -> str:
    """Void a voucher."""
    return f"voided {call.original.result if call.original else 'nothing'}"


@tool(
    effect=Effect(operation="voucher", entity="email", undo=void_voucher, again=FURTHER),
    check=anyone,
)
def send_voucher(email: str, yen: int) -> str:
    """Send a voucher."""
    return f"V-{yen}"


vouchers = Agent(
    name="vouchers",
    instructions="Help.",
    tools=[send_voucher, void_voucher],
    policy=Policy(unattended=["send_voucher"], approval_required=["void_voucher"]),
)
