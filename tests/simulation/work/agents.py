"""Writes with undos, and the procedures that use them. There is an agent for each way to settle."""

from datetime import timedelta

from ringi import (
    Accepted,
    Agent,
    AmountCap,
    Call,
    Effect,
    Failed,
    Policy,
    Review,
    Step,
    anyone,
    procedure,
    tool,
)
from tests.simulation.agents import APPROVAL_SECONDS, Order, Receipt, find, outside
from tests.simulation.bank import KEY_REMEMBERED_FOR, LANDS_WITHIN
from tests.simulation.work.vendor import reference_of

# Each write, and the one that undoes it.
UNDOS = {"reserve": "release", "charge": "refund", "ship": None, "credit": "reclaim"}
# It may be done again, and needs nobody's approval the first time.
AGAIN = "credit"
CAPPED = "charge"
ON_FAILURE = ("undo", "stop", "continue")
WITHIN = timedelta(seconds=2 * APPROVAL_SECONDS)


def _search(args, call):
    transfer = outside.bank.search(call.idempotency_key)
    if not transfer or transfer.happened is False:
        return Failed("The vendor did not do it.")
    if transfer.happened:
        return Receipt(amount=transfer.payment.amount)
    # Both mean "not yet".
    return None if call.reference else Accepted(reference_of(transfer.payment), within=WITHIN)


def _write(name, is_late, **effect):
    def at_once(args: Order, call: Call) -> Receipt:
        """Do it."""
        payment = outside.bank.pay((call.caller.tenant, args.order_id), args.amount, call)
        return Receipt(amount=payment.amount)

    def later(args: Order, call: Call) -> Receipt | Accepted:
        """Ask for it."""
        payment = outside.bank.pay((call.caller.tenant, args.order_id), args.amount, call)
        return Accepted(reference_of(payment), within=WITHIN)

    function = later if is_late else at_once
    function.__name__ = name
    lands_within = timedelta(seconds=LANDS_WITHIN)
    effect = Effect(operation=name, entity="order_id", lands_within=lands_within, **effect)
    return tool(effect=effect, check=anyone)(function)


def _procedure(on_failure, writes):
    def steps_of(order_id: str, amount: int, steps: list[str]) -> list[Step]:
        """Take these steps."""
        return [Step(writes[name], order_id=order_id, amount=amount) for name in steps]

    steps_of.__name__ = f"or_{on_failure}"
    return procedure(uses=list(writes.values()), on_failure=on_failure)(steps_of)


def _agent(*, is_late=False, **effect):
    undos = {name: _write(name, is_late, **effect) for name in UNDOS.values() if name}
    again = {AGAIN: Review("It has been credited before.")}
    writes = {
        name: _write(name, is_late, undo=undos.get(undo), again=again.get(name), **effect)
        for name, undo in UNDOS.items()
    }
    tools = [*writes.values(), undos["release"], *(_procedure(o, writes) for o in ON_FAILURE)]
    policy = Policy(
        timeout_ms=10**9,
        unattended=[AGAIN],
        approval_required=[each.name for each in tools if each.name != AGAIN],
        approval_timeout=timedelta(seconds=APPROVAL_SECONDS),
        amount_caps={CAPPED: AmountCap(amount=lambda args: args.amount, per_tenant=10_000)},
    )
    return Agent(name="payer", instructions="Work.", tools=tools, policy=policy)


AGENTS = {
    "lookup": _agent(lookup=find),
    "retry": _agent(key_remembered_for=timedelta(seconds=KEY_REMEMBERED_FOR)),
    "operator": _agent(),
    "webhook": _agent(is_late=True),
    "webhook and lookup": _agent(is_late=True, lookup=_search),
}
