"""The manual's webhook and a back end settle effects, each under the rights that it is given."""

import hmac
import json
import uuid

import pytest

from ringi.client import ApiError, Client
from tests.harness import eventually
from tests.later.manual import CLIENT


def webhook(lab, invoice, status, secret="for-tests"):
    transfer = {"invoice": invoice, "yen": 6000, "statement_line": "0412"}
    body = json.dumps(
        transfer | {"id": f"T-{invoice}", "status": status, "metadata": {"tenant": "tenant-a"}}
    )
    signature = hmac.new(secret.encode(), body.encode(), "sha256").hexdigest()
    event = {"body": body, "headers": {"bank-signature": signature}}
    invoked = lab.local.client("lambda").invoke(FunctionName="webhook", Payload=json.dumps(event))
    return json.load(invoked["Payload"])["statusCode"]


def accepted(lab, invoice, yen):
    """The execution of a task whose call has been approved and accepted."""
    execution = lab.local.client("stepfunctions").start_execution(
        stateMachineArn=lab.local.outputs["Paying"],
        input=json.dumps({"invoice": invoice, "yen": yen}),
    )["executionArn"]
    operator = lab.user("operator-1")
    [run] = eventually(lambda: operator.read("/v1/runs", agent="bills", status="waiting")["items"])
    lab.user("approver-1").approve_all(run)
    assert operator.finish(run)["calls"][0]["outcome"] == "accepted"
    return execution


def ended(lab, execution):
    found = lab.local.client("stepfunctions").describe_execution(executionArn=execution)
    return found["status"] != "RUNNING" and found


def test_a_webhook_settles_an_effect_and_ends_the_task_that_waits_for_it(lab):
    rejected, paid = uuid.uuid4().hex, uuid.uuid4().hex
    execution = accepted(lab, rejected, 6000)
    assert webhook(lab, rejected, "rejected") == 200
    assert eventually(lambda: ended(lab, execution))["error"] == "Ringi.error"

    # This fits under the cap only because the first amount was freed.
    execution = accepted(lab, paid, 6000)
    assert webhook(lab, paid, "paid", secret="wrong") == 401
    assert not ended(lab, execution)
    assert [webhook(lab, paid, each) for each in ("paid", "paid", "rejected")] == [200, 200, 409]
    output = json.loads(eventually(lambda: ended(lab, execution))["output"])
    assert (output["outcome"], output["result"]["statement_line"]) == ("created", "0412")
    [effect] = lab.user("operator-1").read("/v1/effects", questioned="true")["items"]
    assert (effect["reference"], effect["settled_by_user"]) == (f"T-{paid}", "grant:webhook")


def test_a_back_end_settles_only_the_tools_that_its_issuer_lists(lab):
    execution = accepted(lab, "1", 1)
    with Client(lab.local.api_url, lab.issuer.token(sub="checkout")) as client:
        exec(
            CLIENT, {"client": client, "receipt": {"invoice": "1", "yen": 1, "statement_line": "7"}}
        )
        with pytest.raises(ApiError, match="may settle only"):
            client.settle("send_gift", reference="T-1", happened=True)
    assert eventually(lambda: ended(lab, execution))["status"] == "SUCCEEDED"
