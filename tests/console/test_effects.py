"""An operator's work on an effect's page, and a chat that hears of a late outcome."""

import uuid

from playwright.sync_api import expect

from ringi_cli.local import accounts
from ringi_cli.local.model import call
from tests.console.browsing import hidden_fields, press


def accepted(lab, yen=701):
    ticket = uuid.uuid4().hex[:8]
    prompt = lab.scripted(call("pay_later", ticket=ticket, yen=yen), "It is on its way.")
    run = lab.user("customer-1").ask(prompt, "desk")
    [effect] = lab.user("operator-1").read("/v1/effects", reference=f"T-{ticket}")["items"]
    return run, effect


def new_operator(lab):
    name, cognito = f"operator-{uuid.uuid4().hex[:8]}", lab.local.client("cognito-idp")
    account = accounts.Account("tenant-a", ("operators",))
    accounts.create_account(cognito, lab.local.outputs["UserPoolId"], name, account)
    return name


def test_a_result_is_checked_against_what_was_sent_and_reaches_an_open_page(lab, person):
    run, effect = accepted(lab)
    customer = person("customer-1", f"/runs/{run['id']}")
    expect(customer.locator(".call .badge")).to_have_text("Under way")
    page = person("operator-1", "/operations")
    expect(page.locator("#accepted")).to_contain_text(effect["arguments"]["ticket"])
    page.get_by_label("Find an effect").fill(effect["reference"])
    press(page, "Find")
    page.locator("#found a").click()

    page.get_by_label("It happened").check()
    expect(page.get_by_label("yen", exact=True)).to_have_value("701")
    page.get_by_label("yen", exact=True).fill("7010")
    page.get_by_label("Reason").fill("The statement has it")
    press(page, "Settle")
    expect(page.get_by_role("alert")).to_contain_text("blank")
    page.get_by_label("receipt", exact=True).fill("R-1")
    press(page, "Settle")
    expect(page.locator("#differences")).to_contain_text("sent 701 → entered 7010")
    page.get_by_label("The downstream really shows this").check()
    press(page, "Settle")
    expect(page.locator("#record")).to_contain_text("operator-1")
    expect(page.locator("#record")).to_contain_text("The statement has it")
    expect(customer.locator(".call .badge")).to_have_text("Done")

    page.get_by_text("Correct this record").click()
    page.get_by_label("yen", exact=True).fill("701")
    page.get_by_label("Reason").fill("A slip of the finger")
    press(page, "Correct")
    expect(page.locator("#record")).to_contain_text("Corrected by")
    [paid] = lab.user("customer-1").read(f"/v1/runs/{run['id']}")["calls"]
    assert paid["result"] == {"ticket": effect["arguments"]["ticket"], "yen": 701, "receipt": "R-1"}


def test_a_second_operator_agrees_that_it_did_not_happen(lab, visitor):
    _, effect = accepted(lab)
    path, second = f"/operations/effects/{effect['id']}", new_operator(lab)
    first, other = visitor("operator-1"), visitor(second)
    done = {"action": "settle", "happened": "yes", "field-2": "R-1", "reason": "Seen"}
    assert first.post(path, **done).status_code == 303
    late = other.post(path, **done | {"reason": "Seen too"})
    assert (late.status_code, "operator-1" in late.text, "Seen too" in late.text) == (
        409,
        True,
        True,
    )

    assert first.post(path, action="correct", happened="no", reason="It bounced").status_code == 303
    assert 'id="agree"' not in first.get(path).text
    assert effect["id"] in other.get("/operations").text.partition('id="questioned"')[2]
    form = other.get(path).text.partition('id="agree"')[2].partition("</form>")[0]
    assert other.post(path, **hidden_fields(form), reason="It did").status_code == 303
    effect = lab.user("operator-1").read(f"/v1/effects/{effect['id']}")
    assert (effect["state"], effect["settled_by_user"]) == ("failed", second)
