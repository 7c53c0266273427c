"""A shop's support agent: it looks up orders, searches an FAQ and, with approval, refunds."""

from ringi import Agent, AmountCap, Policy, Review, Rule, SpendCaps, Text, Toolbox
from ringi_examples.support.faq import search_faq
from ringi_examples.support.orders import get_order_status
from ringi_examples.support.refunds import refund_order

INSTRUCTIONS = """\
You are the support agent of an online shop. Answer briefly, in the customer's language.
Use the tools for every fact about an order or a shop rule, and never guess one.
Call refund_order only when the customer asks for a refund and has given the order and the amount.
Report each tool's outcome as it is. If an outcome is unknown, say that it is unknown."""

support = Agent(
    name="support",
    instructions=INSTRUCTIONS,
    tools=[get_order_status, search_faq, refund_order],
    session_attributes=["locale", "preferred_unit"],
    prompt_attributes=["request_id", "time_zone"],
    policy=Policy(
        max_steps=6,
        max_tool_calls=3,
        timeout_ms=15_000,
        allowed_tools=["get_order_status", "search_faq", "refund_order"],
        approval_required=["refund_order"],
        rules=[
            Rule(
                refund_order,
                when=lambda args, caller: args.amount > 3000,
                then=Review(
                    Text(
                        en="A refund of over 3000 yen needs two approvers.",
                        ja="3,000 円を超える返金には、2 人の承認が必要です。",
                    ),
                    approvers=2,
                ),
            )
        ],
        spend=SpendCaps(run_tokens=2_000_000, daily_tokens=100_000_000),
        amount_caps={
            "refund_order": AmountCap(amount=lambda args: args.amount, per_tenant=5_000_000)
        },
    ),
)

# The same tools and rules, for an agent that runs outside Ringi.
shop = Toolbox(
    name="shop",
    description="Look up a customer's orders, search the shop's FAQ and, with approval, refund.",
    tools=support.tools,
    policy=support.policy,
)
