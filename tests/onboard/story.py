"""The onboarding example's story, for any journal."""

from datetime import timedelta

from ringi import Caller
from ringi.testing import call

MANAGER = Caller(tenant="tenant-a", user="approver-1")
IT = Caller(tenant="tenant-a", user="approver-2", groups=("approvers",))
SET_UP = ["create_account", "grant_licence", "order_laptop"]


def ask(desk, **arguments):
    return desk.ask("Set them up.", [call("onboard", **{"employee": "E-7"} | arguments), "OK."])


def outcomes(run):
    return [step.outcome for step in run.calls[0].steps]


def ordered(desk, laptop):
    run = ask(desk, laptop=laptop)
    [approval] = desk.approvals(run)
    assert [stage.name for stage in approval.route] == ["manager", "it"]
    run = desk.approve(desk.approve(run, by=MANAGER), by=IT)
    assert (run.halted, outcomes(run)) == (True, ["created", "created", "accepted"])
    desk.advance(timedelta(days=3))
    [order] = [effect for effect in desk.effects() if effect.state == "accepted"]
    return run, order.reference


def tell(desk, changes):
    """`changes()` lists what the journal holds, in order."""
    run, order = ordered(desk, "pro")
    assert changes() == SET_UP
    desk.settle(order, happened=False, message="Out of stock.")
    assert outcomes(run := desk.refresh(run)) == ["undone", "undone", "error"]
    assert run.calls[0].steps[2].message == "Out of stock."
    assert changes() == (undone := [*SET_UP, "revoke_licence", "close_account"])

    run, order = ordered(desk, "standard")
    desk.settle(order, happened=True)
    assert desk.refresh(run).calls[0].outcome == "created"
    assert ask(desk).calls[0].outcome == "replayed"
    assert (changes(), desk.procedures()) == ([*undone, *SET_UP], [])
