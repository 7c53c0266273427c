"""Slack's wiring, from the console's page to the payment. tests/slack has the rules."""

import html
import re
import time

import httpx

from ringi_cli.local import accounts
from tests.harness import eventually
from tests.slack.loopback import signed


def test_an_approver_links_their_account_and_decides_in_slack(lab, slack, visitor, refund):
    def send(body, **signing):
        headers = signed(body, time.time(), **signing)
        url = f"{lab.local.api_url}/slack"
        return httpx.post(url, content=body, headers=headers, trust_env=False, timeout=60)

    def message_about(order, words):
        def found():
            return [m for m in slack.sent_to("USUZU") if order in m.words and words in m.words]

        return eventually(found)[0]

    cognito, pool = lab.local.client("cognito-idp"), lab.local.outputs["UserPoolId"]
    accounts.create_account(cognito, pool, "suzu", accounts.Account("tenant-a", ("approvers",)))
    suzu = visitor("suzu")
    assert "/console/slack" in suzu.get("/").text
    suzu.post("/slack", step="begin")
    [command] = re.findall('<code id="command">(.*)</code>', suzu.get("/slack").text)
    name, code = html.unescape(command).split()
    assert f'"command": "{name}"' in lab.local.outputs["SlackManifest"]
    assert send(slack.command("USUZU", code), secret="guessed").status_code == 401
    assert send(slack.command("USUZU", code)).status_code == 200
    eventually(lambda: "USUZU" in suzu.get("/slack").text)
    assert suzu.post("/slack", step="confirm", member="UOTHER").status_code == 409
    assert suzu.post("/slack", step="confirm", member="USUZU").status_code == 303

    order, run, _ = refund()
    message = message_about(order, "Send back")
    cognito.admin_remove_user_from_group(UserPoolId=pool, Username="suzu", GroupName="approvers")
    send(slack.click("USUZU", message, "approve"))
    eventually(lambda: slack.whispers)
    assert "not recorded" in slack.whispers[0].words

    cognito.admin_add_user_to_group(UserPoolId=pool, Username="suzu", GroupName="approvers")
    send(slack.click("USUZU", message, "approve"))
    message_about(order, "It was done.")
    lab.user("customer-1").finish(run)
    assert len(lab.payments(order)) == 1
    assert suzu.post("/slack", step="unlink").status_code == 303
    assert "No Slack account is linked" in suzu.get("/slack").text
    assert not slack.faults
