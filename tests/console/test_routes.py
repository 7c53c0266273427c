"""One route on a stack: the pool's people, a deputy, the browser, the bus and the seals."""

from datetime import date, timedelta

from ringi.client.transport import Api
from ringi_cli.audit.proofs import prove
from tests.audit.office import Office
from tests.console.browsing import PHONE, press
from tests.console.test_notifications import bus  # noqa: F401
from tests.harness import eventually


def test_a_deputy_decides_the_first_stage_and_the_whole_route_is_proved(lab, person, bus):  # noqa: F811
    from playwright.sync_api import expect

    manager, customer = person("customer-2", "/deputies"), lab.user("customer-1")
    manager.fill("#deputy", "approver-2")
    manager.fill("#last_day", str(date.today() + timedelta(days=2)))
    press(manager, "Name this deputy")
    expect(manager.locator("#deputies")).to_contain_text("decides for customer-2 (Active)")
    try:
        body = {"toolbox": "claims", "tool": "pay_claim", "arguments": {"claim": "C-1", "yen": 9}}
        run = customer.post("/v1/calls", json=body).json()
        [approval] = eventually(lambda: customer.read(f"/v1/runs/{run['id']}")["approvals"])
        assert customer.read(f"/v1/approvals/{approval}")["route"][0]["people"] == ["customer-2"]
        [asked] = bus(run, 1)
        assert (asked["people"], asked["deputies"]) == (["customer-2"], ["approver-2"])

        deputy = person("approver-2", f"/approvals/{approval}", locale="ja-JP", **PHONE)
        expect(deputy.locator("#as-deputy")).to_contain_text("customer-2 の代理")
        assert deputy.evaluate("document.documentElement.scrollWidth <= innerWidth")
        deputy.fill("#comment", "領収書を確認しました")
        press(deputy, "承認する")
        expect(deputy.locator("[aria-current=step]")).to_contain_text("finance")
    finally:
        press(manager, "End now")
    assert (bus(run, 2)[1]["stage"], bus(run, 2)[1]["groups"]) == ("finance", ["approvers"])
    lab.user("approver-1").decide(approval).raise_for_status()
    assert customer.finish(run)["calls"][0]["outcome"] == "created"

    office = Office(lab)
    assert office.sealed(run["id"]).routes == 1
    api = Api(lab.local.api_url, lambda: lab.local.token("operator-1"), if_unauthorized="")
    proof = prove(api, approval, office.key)
    api.close()
    first = proof.approval.decisions[0]
    assert (proof.problems, first.on_behalf_of, first.comment_sealed) == ([], "customer-2", True)
