"""Publishing on a stack, where each role has only its own rights."""

from ringi.client import Client
from tests.console.browsing import press

RULES = """permit (principal, action, resource);

@id("watched-order") @review
forbid (principal, action == Ringi::Action::"get_order_status", resource)
when {{ context.input.order_id == "{}" }};
"""


def test_a_rule_from_the_console_holds_a_read_that_the_code_never_holds(lab, person):
    order, customer, second = lab.new_order(), lab.user("customer-1"), lab.user("security-2")
    question = f"What is the status of {order}?"
    assert customer.ask(question)["calls"][0]["outcome"] == "ok"

    page = person("security-1", "/policy")
    page.fill("#text", RULES.format(order))
    press(page, "See what would change")
    assert "would change: 1 of" in page.inner_text("#what-if")
    press(page, "Send for approval")
    page.wait_for_url("**/approvals/*")
    assert order in page.inner_text(".diff")
    proposal = {"id": page.url.rpartition("/")[2].partition("-")[0]}
    second.decide(page.url.rpartition("/")[2])
    [published] = lab.user("security-1").finish(proposal)["calls"]
    assert published["result"] == 1, published

    held = customer.ask(question)
    assert held["status"] == "waiting"
    lab.user("approver-1").approve_all(held)
    assert customer.finish(held)["calls"][0]["outcome"] == "ok"

    token = lab.user("security-1").headers["Authorization"].removeprefix("Bearer ")
    with Client(lab.local.api_url, token) as client:
        rollback = client.roll_back_policy(0)
        second.decide(rollback.approvals[0])
        client.wait(rollback.id, past_approvals=True)
        assert (client.policy().version, client.policy().text) == (2, "")
