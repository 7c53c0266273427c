"""What the topic and the bus hear."""

import json
import uuid

import pytest

from ringi_cli.local.model import call
from tests.effects.helpers import log_of, reconcile
from tests.harness import eventually


class Listener:
    def __init__(self, lab):
        self._sqs, self._heard = lab.local.client("sqs"), []
        self._url = self._sqs.create_queue(QueueName=uuid.uuid4().hex)["QueueUrl"]
        found = self._sqs.get_queue_attributes(QueueUrl=self._url, AttributeNames=["QueueArn"])
        self.arn = found["Attributes"]["QueueArn"]
        senders = {"Service": ["sns.amazonaws.com", "events.amazonaws.com"]}
        allowed = {"Effect": "Allow", "Principal": senders, "Action": "sqs:SendMessage"}
        policy = json.dumps({"Statement": [allowed | {"Resource": self.arn}]})
        self._sqs.set_queue_attributes(QueueUrl=self._url, Attributes={"Policy": policy})

    def about(self, word):
        found = self._sqs.receive_message(
            QueueUrl=self._url, MaxNumberOfMessages=10, VisibilityTimeout=3600
        )
        self._heard += [message["Body"] for message in found.get("Messages", ())]
        return [json.loads(body) for body in self._heard if word in body]


@pytest.fixture(scope="module")
def bus(lab):
    listener, events = Listener(lab), lab.local.client("events")
    rule = {"EventBusName": lab.local.outputs["EventBusName"]}
    events.put_rule(Name="all", EventPattern='{"source": ["ringi"]}', **rule)
    events.put_targets(Rule="all", Targets=[{"Id": "queue", "Arn": listener.arn}], **rule)

    def details(run, count):
        """At least once, so repeats are dropped by their id."""

        def heard():
            found = {each["detail"]["id"]: each["detail"] for each in listener.about(run["id"])}
            return len(found) >= count and sorted(found.values(), key=lambda each: each["at"])

        return eventually(heard)

    return details


@pytest.fixture(scope="module")
def topic(lab):
    listeners = {tenant: Listener(lab) for tenant in ("tenant-a", "tenant-b")}
    for tenant, listener in listeners.items():
        lab.local.client("sns").subscribe(
            TopicArn=lab.local.outputs["NotificationTopicArn"],
            Protocol="sqs",
            Endpoint=listener.arn,
            Attributes={"FilterPolicy": json.dumps({"tenant": [tenant]})},
        )
    return listeners


def test_a_back_end_hears_a_refund_through_and_only_its_tenants_people_are_told(
    lab, bus, topic, refund
):
    order, run, path = refund(1234)
    lab.user("approver-1").approve_all(run)
    heard = bus(run, 3)
    assert [each["type"] for each in heard] == ["approval.requested", "effect.settled", "run.ended"]
    for each in heard:
        ids = (each["tenant"], each["user"], each["run_id"], each["session_id"])
        assert ids == ("tenant-a", "customer-1", run["id"], run["session_id"])
    assert (heard[1]["state"], heard[2]["status"]) == ("done", "succeeded")
    common = {"id", "type", "at", "tenant", "user", "agent", "run_id", "session_id", "url"}
    common |= {"reference"}
    assert [set(each) for each in heard] == [
        common | {"tool", "approval_id", "stage", "groups", "people", "escalated_to", "deputies"},
        common | {"tool", "call_id", "state"},
        common | {"status", "reason", "writes", "more_writes"},
    ]
    assert [write["outcome"] for write in heard[2]["writes"]] == ["created"]

    told = eventually(lambda: topic["tenant-a"].about(run["id"]))
    assert lab.local.console_url + path in json.loads(told[0]["Message"])["content"]["description"]
    assert not topic["tenant-b"].about(run["id"])
    assert order not in json.dumps([heard, told])


def test_an_approval_about_to_expire_and_an_effect_in_doubt_are_told(lab, bus, topic):
    prompt = lab.scripted(call("post_note", ticket="T-1", text="Hi"), "No.")
    run = lab.user("customer-1").ask(prompt, "hasty")
    eventually(lambda: reconcile(lab) or topic["tenant-a"].about("about to expire"))
    assert [each["type"] for each in bus(run, 2)][:2] == ["approval.requested", "approval.expiring"]
    assert [event["type"] for event in lab.user("customer-1").audit(run)].count(
        "approval.expiring"
    ) == 1

    prompt = lab.scripted(call("wire_money", ticket=uuid.uuid4().hex), "Unknown.")
    run = lab.user("customer-1").ask(prompt, "desk")
    assert bus(run, 2)[0]["type"] == "effect.in_doubt"
    assert eventually(lambda: topic["tenant-a"].about("outcome is unknown"))


def test_a_run_goes_on_while_notifications_fail_and_they_come_afterwards(lab, bus, refund):
    iam, functions = lab.local.client("iam"), lab.local.client("lambda")
    role = functions.get_function_configuration(FunctionName="ringi-dev-notifier")["Role"]
    denial = {"Statement": [{"Effect": "Deny", "Action": "events:PutEvents", "Resource": "*"}]}
    policy = {"RoleName": role.rpartition("/")[2], "PolicyName": "outage"}
    iam.put_role_policy(**policy, PolicyDocument=json.dumps(denial))
    try:
        order, run, _ = refund()
        lab.user("approver-1").approve_all(run)
        assert lab.user("customer-1").finish(run)["status"] == "succeeded"
        assert len(lab.payments(order)) == 1
        eventually(lambda: "were not sent" in log_of(lab, "notifier"))
    finally:
        iam.delete_role_policy(**policy)
    assert bus(run, 3)[-1]["type"] == "run.ended"
