"""One refund: for three kinds of provider, written carelessly, undeclared, and as two controls.

It is also put behind a route. Beside it is a procedure, whose steps and undos call the provider.
"""

import functools
import os
from collections.abc import Callable
from datetime import timedelta
from typing import Any, cast

from aws_lambda_powertools.utilities.idempotency import (
    DynamoDBPersistenceLayer,
    IdempotencyConfig,
    idempotent_function,
)
from aws_lambda_powertools.utilities.idempotency.exceptions import (
    IdempotencyAlreadyInProgressError,
    IdempotencyValidationError,
)
from pydantic import BaseModel

from benchmarks.campaign.lab import provider, terms
from ringi import (
    Agent,
    Breaker,
    Call,
    Checked,
    Effect,
    Policy,
    Review,
    Rule,
    Stage,
    Step,
    Toolbox,
    ToolError,
    procedure,
    tool,
)


class RefundRequest(BaseModel):
    order_id: str
    amount: int


class Refund(BaseModel):
    payment_id: str
    amount: int


def _payment(args: RefundRequest, call: Call, key: str) -> dict[str, Any]:
    return {"tenant": call.caller.tenant, "run_id": call.run_id, "key": key, **args.model_dump()}


def _pay(args: RefundRequest, call: Call, key: str) -> Refund:
    return Refund.model_validate(provider.request(terms.PAY, _payment(args, call, key)))


def _find(args: RefundRequest, call: Call) -> Refund | None:
    found = provider.request(terms.LOOKUP, _payment(args, call, call.idempotency_key))
    return Refund.model_validate(found) if found else None


def _business_key(args: RefundRequest, call: Call) -> str:
    return f"{call.caller.tenant}:{args.order_id}:refund-v1"


# An open breaker would turn calls away before they reached the faults that are planned for them.
_refund = functools.partial(
    tool, timeout=timedelta(seconds=terms.TOOL_TIMEOUT), breaker=Breaker(failures=10**9)
)
_effect = functools.partial(
    Effect, entity=lambda args: args.order_id, lands_within=timedelta(seconds=terms.LANDS_WITHIN)
)


@_refund(effect=_effect(operation="refund_lookup", lookup=_find))
def refund_lookup(args: RefundRequest, call: Call) -> Refund:
    """Refund through a provider that can be asked whether it paid."""
    return _pay(args, call, call.idempotency_key)


@_refund(
    effect=_effect(operation="refund_keyed", key_remembered_for=timedelta(seconds=terms.KEY_MEMORY))
)
def refund_keyed(args: RefundRequest, call: Call) -> Refund:
    """Refund through a provider that pays once for each key that it remembers."""
    return _pay(args, call, call.idempotency_key)


@_refund(effect=_effect(operation="refund_plain"))
def refund_plain(args: RefundRequest, call: Call) -> Refund:
    """Refund through a provider that does neither."""
    return _pay(args, call, call.idempotency_key)


@_refund(
    effect=_effect(operation="refund_repeatable", lookup=_find, repeatable=True),
    check=lambda args, call: Checked(version=provider.version(call.caller.tenant)),
)
def refund_repeatable(args: RefundRequest, call: Call) -> Refund:
    """Refund an order that may be refunded again later. Each payment moves its version."""
    return _pay(args, call, call.idempotency_key)


@_refund(effect=_effect(operation="refund_careless"))
def refund_careless(args: RefundRequest, call: Call) -> Refund:
    """Refund through a provider that does neither, in whichever careless way the session names."""
    # Imported here, so that the other functions do not load four HTTP libraries.
    from benchmarks.campaign.lab.careless import SHAPES

    shape = SHAPES[call.session_attributes[terms.SHAPE_ATTRIBUTE]]
    # Ringi awaits the coroutine of an async shape, and makes a Refund of the provider's answer.
    return cast("Refund", shape(_payment(args, call, call.idempotency_key)))


@_refund()
def refund_undeclared(args: RefundRequest, call: Call) -> Refund:
    """Refund with no effect declared, and with nobody's approval."""
    return _pay(args, call, _business_key(args, call))


@_refund(sends=True)
def send_voucher(args: RefundRequest, call: Call) -> Refund:
    """Send a voucher. No ledger covers a send, and the provider counts each one as a payment."""
    return _pay(args, call, _business_key(args, call))


@_refund()
def refund_bare(args: RefundRequest, call: Call) -> Refund:
    """Refund with no ledger."""
    return _pay(args, call, _business_key(args, call))


# The wrapper registers each invocation's context here, so a dead attempt's claim expires.
POWERTOOLS = IdempotencyConfig(
    event_key_jmespath="key",
    payload_validation_jmespath="amount",
    raise_on_no_idempotency_key=True,
    expires_after_seconds=365 * 86_400,
)


@functools.cache
def idempotent_payment() -> Callable[..., Any]:
    def pay(payment: dict[str, Any]) -> Any:
        return provider.request(terms.PAY, payment)

    store = DynamoDBPersistenceLayer(table_name=os.environ[terms.IDEMPOTENCY_VARIABLE])
    guarded: Callable[..., Any] = idempotent_function(
        pay, data_keyword_argument="payment", persistence_store=store, config=POWERTOOLS
    )
    return guarded


@_refund()
def refund_powertools(args: RefundRequest, call: Call) -> Refund:
    """Refund under Powertools' idempotency utility."""
    try:
        paid = idempotent_payment()(payment=_payment(args, call, _business_key(args, call)))
    except IdempotencyAlreadyInProgressError:
        raise ToolError("in_progress", "This refund is already in progress.") from None
    except IdempotencyValidationError:
        raise ToolError("conflict", "This order was refunded with another amount.") from None
    return Refund.model_validate(paid)


def _act(action: str, args: RefundRequest, call: Call) -> Refund:
    """The provider books a step or an undo as a payment, with the action in place of the order."""
    return _pay(args.model_copy(update={"order_id": action}), call, call.idempotency_key)


# One step and one undo have a lookup, and one of each needs an operator.
@_refund(effect=_effect(operation="release_stock"))
def release_stock(args: RefundRequest, call: Call) -> Refund:
    """Release an order's stock."""
    return _act("release_stock", args, call)


@_refund(effect=_effect(operation="hold_stock", lookup=_find, undo=release_stock))
def hold_stock(args: RefundRequest, call: Call) -> Refund:
    """Hold stock for an order."""
    return _act("hold_stock", args, call)


@_refund(effect=_effect(operation="return_charge", lookup=_find))
def return_charge(args: RefundRequest, call: Call) -> Refund:
    """Return an order's charge."""
    return _act("return_charge", args, call)


@_refund(effect=_effect(operation="charge_card", undo=return_charge))
def charge_card(args: RefundRequest, call: Call) -> Refund:
    """Charge for an order."""
    return _act("charge_card", args, call)


@_refund(effect=_effect(operation="ship_order", lookup=_find))
def ship_order(args: RefundRequest, call: Call) -> Refund:
    """Ship an order. Nothing undoes that."""
    if args.order_id == terms.UNDELIVERABLE:
        raise ToolError("undeliverable", "No carrier goes there.")
    return _act("ship_order", args, call)


@procedure(uses=[hold_stock, charge_card, ship_order])
def fulfil_order(order_id: str, amount: int) -> list[Step]:
    """Hold an order's stock, charge for it and ship it."""
    steps = (hold_stock, charge_card, ship_order)
    return [Step(each, order_id=order_id, amount=amount) for each in steps]


def _routed(name: str, finance_seconds: int) -> Agent:
    first = Stage(
        terms.MANAGERS,
        group=terms.MANAGERS,
        escalate_after=timedelta(seconds=terms.ESCALATE_AFTER),
        escalate_to=terms.DIRECTORS,
    )
    second = Stage(terms.FINANCE, group=terms.FINANCE, timeout=timedelta(seconds=finance_seconds))
    review = Review("Every refund takes the route.", route=[first, second])
    policy = Policy(
        approval_required=["refund_lookup"],
        rules=[Rule(refund_lookup, when=lambda args, caller: True, then=review)],
        timeout_ms=600_000,
    )
    return Agent(name=name, instructions="Refund orders.", tools=[refund_lookup], policy=policy)


def _agent(name: str, approval_seconds: int) -> Agent:
    gated = [
        *(refund_lookup, refund_keyed, refund_plain, refund_careless),
        *(refund_repeatable, refund_bare, refund_powertools),
    ]
    policy = Policy(
        approval_required=[each.name for each in gated],
        approval_timeout=timedelta(seconds=approval_seconds),
        timeout_ms=600_000,
    )
    return Agent(
        name=name,
        instructions="Refund orders.",
        description="Refund orders.",
        tools=[*gated, refund_undeclared],
        policy=policy,
        session_attributes=[terms.SHAPE_ATTRIBUTE],
    )


def _lead(child: Agent) -> Agent:
    policy = Policy(timeout_ms=600_000)
    return Agent(name=f"{child.name}_lead", instructions="Ask.", delegates=[child], policy=policy)


patient = _agent("patient", 3600)
hasty = _agent("hasty", terms.SHORT_APPROVAL)
patient_lead, hasty_lead = _lead(patient), _lead(hasty)
patient_route = _routed("patient_route", 3600)
hasty_route = _routed("hasty_route", terms.SHORT_APPROVAL)
patient_procedure = Agent(
    name="patient_procedure",
    instructions="Fulfil orders.",
    tools=[fulfil_order],
    policy=Policy(approval_required=["fulfil_order"], timeout_ms=600_000),
)
shop = Toolbox(
    name=terms.TOOLBOX,
    tools=[refund_plain, send_voucher],
    policy=Policy(approval_required=["refund_plain", "send_voucher"], timeout_ms=600_000),
)
