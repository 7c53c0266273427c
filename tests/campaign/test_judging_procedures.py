"""The judges of procedures and routes notice each thing that they are there to notice."""

import pytest

from benchmarks.campaign import procedure_invariants, route_invariants
from benchmarks.campaign.invariants import Decision, Evidence
from benchmarks.campaign.lab.terms import STEPS
from benchmarks.campaign.payments import Payment

HOLD, CHARGE, SHIP = STEPS
RELEASE, RETURN, _ = STEPS.values()


def broken(*actions, left=None):
    payments = [
        Payment(
            payment_id=str(n), key="", run_id="", order_id=action, amount=1, sent_at=n, landed_at=n
        )
        for n, action in enumerate(actions)
    ]
    listed = [{"steps": [{"tool": tool, "state": state} for tool, state in (left or {}).items()]}]
    found = procedure_invariants.violations(Evidence(procedures=listed), payments)
    return {each.invariant for each in found} - {"ledger", "approval"}


@pytest.mark.parametrize(
    ("actions", "left", "invariants"),
    [
        ([HOLD, CHARGE, SHIP], None, set()),
        ([HOLD, CHARGE, RETURN, RELEASE], None, set()),
        ([HOLD, CHARGE, RETURN], {HOLD: "left", CHARGE: "undone", SHIP: "not_done"}, set()),
        ([HOLD, CHARGE, RETURN], None, {"all or nothing"}),
        ([HOLD, CHARGE, RETURN], {HOLD: "left", CHARGE: "left"}, {"all or nothing"}),
        ([HOLD, RELEASE, RELEASE], None, {"once"}),
        ([HOLD, CHARGE, RELEASE, RETURN], None, {"order"}),
        ([HOLD, RETURN, RELEASE], None, {"order"}),
    ],
)
def test_a_procedure_is_judged_by_the_providers_books(actions, left, invariants):
    assert broken(*actions, left=left) == invariants


@pytest.mark.parametrize(
    ("voters", "detail"),
    [
        (["manager", "accountant"], None),
        (["manager", "manager"], "One person counted twice"),
        (["customer", "accountant"], "The requester counted"),
        (["director", "accountant"], "The stage managers was decided by director"),
        (["manager"], "It is approved, with 1 of 2 stages agreed"),
        ([], "It is approved, with 0 of 2 stages agreed"),
    ],
)
def test_a_route_is_judged_by_its_votes(voters, detail):
    at = "2027-01-01T00:00:00Z"
    votes = [{"user": who, "on_behalf_of": None, "decision": "approve", "at": at} for who in voters]
    evidence = Evidence(
        approvals=[{"id": "a", "status": "approved", "created_at": at, "votes": votes}],
        decisions=[Decision("a", "approve", {}, 0, 200, who) for who in voters],
    )
    found = [each.detail for each in route_invariants.violations(evidence)]
    assert found == ([detail] if detail else [])
