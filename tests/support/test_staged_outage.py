"""The demo order whose refund is left in doubt."""

from ringi_examples.support.seed import UNANSWERED_ORDER, _seed
from tests.harness.in_process import in_process


def test_its_refund_is_paid_once_and_left_in_doubt():
    with in_process([], function_environment={"UNANSWERED_ORDER": UNANSWERED_ORDER}) as lab:
        assert lab.payments(UNANSWERED_ORDER) == []  # this also makes the tables
        _seed()
        run = lab.user("customer-1").ask(f"Refund 700 yen on {UNANSWERED_ORDER}")
        lab.user("approver-1").approve_all(run)
        [effect] = lab.user("operator-1").read("/v1/effects")["items"]
        assert effect["state"] == "in_doubt"
        assert len(lab.payments(UNANSWERED_ORDER)) == 1
