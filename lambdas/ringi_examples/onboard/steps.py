"""The writes that set up an employee, and the two that reverse them."""

from datetime import timedelta
from typing import Any, Literal

from ringi import Accepted, Call, Effect, Failed, PreconditionFailed, Text, ToolError, tool
from ringi_examples.onboard import journal

# Stands in for an HR system: who is joining each tenant, and who will manage them.
MANAGERS = {("tenant-a", "E-7"): "approver-1", ("tenant-a", "E-8"): "approver-2"}
DELIVERY = timedelta(days=14)
LABELS = {
    "employee": Text(en="Employee", ja="社員番号"),
    "laptop": Text(en="Laptop", ja="ノート PC"),
}


def manager_of(employee: str, call: Call) -> str:
    if manager := MANAGERS.get((call.caller.tenant, employee)):
        return manager
    why = Text(en="No such employee is joining.", ja="その社員の入社予定はありません。")
    raise ToolError("not_joining", why)


def _record(change: str, employee: str, call: Call) -> None:
    journal.append(call.caller.tenant, employee, change, call.idempotency_key)


def _requests(change: str, employee: str, call: Call) -> list[str]:
    return journal.requests(call.caller.tenant, employee, change)


def _effect(change: str, undo: Any = None) -> Effect:
    """Each write acts on one employee, and the journal shows whether it happened."""

    def lookup(args: Any, call: Call) -> bool | None:
        return call.idempotency_key in _requests(change, args.employee, call) or None

    return Effect(operation=change, entity="employee", lookup=lookup, undo=undo)


@tool(effect=_effect("close_account"), targets=["employee"])
def close_account(employee: str, call: Call) -> None:
    """Close an employee's account."""
    _record("close_account", employee, call)


@tool(
    effect=_effect("create_account", undo=close_account),
    targets=["employee"],
    summary=lambda args, preview: Text(en="Create an account", ja="アカウントを作成"),
    labels=LABELS,
)
def create_account(employee: str, call: Call) -> None:
    """Create an employee's account."""
    _record("create_account", employee, call)


def must_have_an_account(args: Any, call: Call) -> None:
    """Before the approval no step has run, so an account that is yet to be created counts too."""
    coming = [step for step in call.earlier_steps(create_account) if step.employee == args.employee]
    created = _requests("create_account", args.employee, call)
    if len(coming) + len(created) <= len(_requests("close_account", args.employee, call)):
        why = Text(en="This employee has no account.", ja="この社員にはアカウントがありません。")
        raise PreconditionFailed("no_account", why)


@tool(effect=_effect("revoke_licence"), targets=["employee"])
def revoke_licence(employee: str, call: Call) -> None:
    """Take an employee's licence back."""
    _record("revoke_licence", employee, call)


@tool(
    effect=_effect("grant_licence", undo=revoke_licence),
    targets=["employee"],
    summary=lambda args, preview: Text(en="Grant a licence", ja="ライセンスを付与"),
    labels=LABELS,
    check=must_have_an_account,
)
def grant_licence(employee: str, call: Call) -> None:
    """Give an employee a licence."""
    _record("grant_licence", employee, call)


def _under_way(call: Call) -> Accepted:
    return Accepted(f"PO-{call.idempotency_key[:8]}", within=DELIVERY)


def find_order(args: Any, call: Call) -> Accepted | Failed:
    """Only the vendor's webhook says how an order ended. This says whether it was placed."""
    if call.idempotency_key in _requests("order_laptop", args.employee, call):
        return _under_way(call)
    return Failed("The vendor did not receive the order.")


@tool(
    effect=Effect(operation="order_laptop", entity="employee", lookup=find_order),
    targets=["employee"],
    summary=lambda args, preview: Text(en="Order a laptop", ja="ノート PC を発注"),
    labels=LABELS,
)
def order_laptop(employee: str, laptop: Literal["standard", "pro"], call: Call) -> Accepted | None:
    """Order a laptop. The vendor says days later whether it was delivered."""
    _record("order_laptop", employee, call)
    return _under_way(call)
