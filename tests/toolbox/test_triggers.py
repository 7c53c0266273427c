"""Each message starts one run, waits for a better time, or is dead-lettered with its cause."""

import json
from datetime import timedelta

import boto3
import pytest

from ringi import Agent, Caller, Policy
from ringi.core.audit_events import read_trail
from ringi.core.settings import NotificationWiring
from ringi.entrypoints.triggers import tasks
from ringi.entrypoints.triggers.queues import serve_messages
from ringi.entrypoints.triggers.templates import filled
from ringi.entrypoints.triggers.trigger import TriggerWiring
from ringi.gate.limits.breakers import Circuit
from ringi.loop.requests.run_access import list_runs
from ringi.operations.pauses import set_pause
from ringi.testing import call
from tests.harness.notifications import details_of
from tests.toolbox.office import BOT

OPERATOR = Caller(tenant="tenant-a", user="olive", groups=("operators",))


def event(detail, id="e-1", kind="Order returned", time="2026-04-01T00:00:00Z"):
    return {"id": id, "source": "shop", "detail-type": kind, "time": time, "detail": detail}


class Feed:
    """A trigger with its queues, fed as Lambda would feed it."""

    def __init__(self, box, **wiring):
        self.box, self._sqs = box, boto3.client("sqs")
        self._url, self._dead = (self._sqs.create_queue(QueueName=n)["QueueUrl"] for n in "qd")
        found = self._sqs.get_queue_attributes(QueueUrl=self._url, AttributeNames=["QueueArn"])
        self._arn = found["Attributes"]["QueueArn"]
        chosen = {"name": "Feed", "service": "batch", "target": "office"} | wiring
        self.wiring = TriggerWiring(**chosen, dead_letters_url=self._dead)

    def receive(self, body):
        text = body if isinstance(body, str) else json.dumps(body)
        self._sqs.send_message(QueueUrl=self._url, MessageBody=text)
        [got] = self._sqs.receive_message(QueueUrl=self._url, VisibilityTimeout=600)["Messages"]
        first = str(round(self.box._engine.now() * 1000))
        return {
            "messageId": got["MessageId"],
            "receiptHandle": got["ReceiptHandle"],
            "body": got["Body"],
            "eventSourceARN": self._arn,
            "attributes": {
                "ApproximateReceiveCount": "9",
                "ApproximateFirstReceiveTimestamp": first,
            },
        }

    def deliver(self, record):
        """Whether the message leaves the queue."""
        left = serve_messages(self.box._deployment, self.wiring, [record])["batchItemFailures"]
        self.box._engine.run_until_quiet()
        return not left

    def send(self, body):
        assert self.deliver(self.receive(body))

    def dead_letters(self):
        found = self._sqs.receive_message(QueueUrl=self._dead, MessageAttributeNames=["All"])
        return [
            {name: value["StringValue"] for name, value in each["MessageAttributes"].items()}
            | {"body": each["Body"]}
            for each in found.get("Messages", ())
        ]

    def runs(self):
        anything = dict.fromkeys(["agent", "status", "since", "until", "cursor"])
        runs = list_runs(self.box._deployment, OPERATOR, **anything, limit=50).records
        return [self.box._view(OPERATOR, run.id) for run in reversed(runs)]


def test_a_repeated_delivery_makes_one_run(box, office):
    feed = Feed(box, tool="note", reference="note-{{ $.text }}")
    record = feed.receive({"text": "こんにちは"})
    assert feed.deliver(record)
    box.advance(timedelta(hours=1))
    assert feed.deliver(record)
    [run] = feed.runs()
    assert (run.caller.user, run.caller.identity) == ("service:batch", "service")
    assert (run.reference, office.ran) == ("note-こんにちは", [("note", "こんにちは")])


def test_an_event_is_known_by_its_id_or_by_the_triggers_key(box, office):
    feed = Feed(box, tool="note")
    for _ in range(2):
        feed.send(event({"text": "a"}))
        box.advance(timedelta(hours=1))
    feed.wiring = feed.wiring.but(key="{{ $.detail.text }}")
    for id in ("e-2", "e-3"):
        feed.send(event({"text": "b"}, id))
        box.advance(timedelta(hours=1))
    assert office.ran == [("note", "a"), ("note", "b")]


def test_each_tick_and_each_reference_is_a_call_of_its_own(box, office):
    feed = Feed(box, tool="note", arguments={"text": "tick"})
    for id, minute in (("e-1", 1), ("e-2", 1), ("e-3", 2)):
        tick = event({}, id, "Scheduled Event", f"2026-04-01T00:0{minute}:00Z")
        feed.send(tick | {"source": "aws.events"})
    assert len(office.ran) == 2
    feed.wiring = feed.wiring.but(reference="{{ $.ticket }}")
    for ticket in (1, 2, 2):
        feed.send({"ticket": ticket})
    assert [run.reference for run in feed.runs()] == [None, None, "1", "2"]


@pytest.mark.parametrize(
    ("body", "wiring", "cause"),
    [
        ('{"order": ', {}, "arguments"),
        ('{"order": NaN}', {}, "NaN"),
        ('{"order": "A", "yen": "5"}', {}, "do not fit refund. yen"),
        ('{"id": "A"}', {"arguments": {"order": "{{ $.order }}"}}, "has no $.order"),
        ('{"order": "A", "id": null}', {"key": "r-{{ $.id }}"}, "needs $.id, which is null"),
        ('{"order": "A\\nB"}', {"reference": "{{ $.order }}"}, "reference"),
    ],
)
def test_a_bad_message_is_dead_lettered_with_its_cause(box, office, body, wiring, cause):
    feed = Feed(box, tool="refund", **wiring)
    feed.send(body)
    [letter] = feed.dead_letters()
    assert (letter["body"], letter["code"], office.ran) == (body, "bad_input", [])
    assert cause in letter["cause"]


def test_a_dead_letter_runs_when_it_is_sent_again_after_a_fix(box, office):
    feed = Feed(box, tool="note", arguments={"txet": "{{ $.detail.text }}"})
    feed.send(event({"text": "a"}))
    [letter] = feed.dead_letters()
    feed.wiring = feed.wiring.but(arguments={"text": "{{ $.detail.text }}"})
    feed.send(letter["body"])
    assert (office.ran, feed.dead_letters()) == ([("note", "a")], [])


def test_a_key_that_comes_again_with_other_content_is_dead_lettered(box, office):
    feed = Feed(box, tool="note", key="{{ $.id }}", arguments={"text": "{{ $.text }}"})
    for text in "ab":
        feed.send({"id": 1, "text": text})
    [letter] = feed.dead_letters()
    assert "the same key or id" in letter["cause"] and office.ran == [("note", "a")]


def test_only_a_real_schedule_is_known_by_its_time(box, office):
    feed = Feed(box, tool="note")
    for text in "ab":
        feed.send(event({"text": text}, text, "Scheduled Event"))
    assert office.ran == [("note", "a"), ("note", "b")]


def test_a_message_runs_once_after_an_outage_that_outlasted_its_first_run(box, office, monkeypatch):
    feed = Feed(box, tool="note")
    record = feed.receive({"text": "a"})
    with monkeypatch.context() as patch:
        patch.setattr(box._engine, "start", lambda run: 1 / 0)
        patch.setattr(box._engine, "status", lambda run: None)
        assert not feed.deliver(record)
        box.advance(timedelta(hours=1))
    for _ in range(2):
        assert feed.deliver(record)
        box.advance(timedelta(hours=1))
    assert [run.reason for run in feed.runs()] == ["not_started", None]
    assert (office.ran, feed.dead_letters()) == ([("note", "a")], [])


def test_a_message_waits_for_a_paused_tool_and_an_open_breaker(box, office):
    feed = Feed(box, tool="note")
    record = feed.receive({"text": "a"})
    set_pause(box._deployment, OPERATOR, "tool", "note", reason="An incident.")
    assert not feed.deliver(record)
    set_pause(box._deployment, OPERATOR, "tool", "note", reason=None)
    box._store.commit([Circuit(tenant="tenant-a", tool="note", open_until=box._engine.now() + 60)])
    assert not feed.deliver(record)
    box.advance(timedelta(minutes=2))
    assert feed.deliver(record) and office.ran == [("note", "a")]


def test_a_denial_is_an_outcome_and_a_byte_order_mark_is_no_fault(box):
    feed = Feed(box, tool="refund")
    feed.send('\ufeff{"order": "A", "yen": 99999999}\r\n')
    assert (feed.runs()[0].calls[0].error, feed.dead_letters()) == ("denied_by_rule", [])


def test_a_message_waits_out_a_pause_for_up_to_a_day(box, office):
    feed = Feed(box, tool="note")
    set_pause(box._deployment, OPERATOR, "agent", "office", reason="An incident.")
    early = feed.receive({"text": "early"})
    box.advance(timedelta(hours=23))
    late = feed.receive({"text": "late"})
    assert not feed.deliver(early)
    box.advance(timedelta(hours=2))
    assert (feed.deliver(early), feed.deliver(late)) == (True, False)
    assert [letter["code"] for letter in feed.dead_letters()] == ["paused"]
    set_pause(box._deployment, OPERATOR, "agent", "office", reason=None)
    assert feed.deliver(late) and office.ran == [("note", "late")]


def test_a_template_keeps_types_and_never_expands_the_message():
    message = {"n": 3, "明細": [{"品名": "{{ $.n }}"}], "detail-type": None}
    template = {"a": ["{{$.n}}"], "b": "x {{ $.明細[0].品名 }} {{ $.detail-type }}", "c": True}
    assert filled(template, message) == {"a": [3], "b": "x {{ $.n }} null", "c": True}


@pytest.mark.parametrize(("service", "status"), [("bot", "waiting"), ("batch", "succeeded")])
def test_a_message_is_untrusted_text_unless_its_service_is_trusted(
    sandbox, office, service, status, monkeypatch
):
    policy = Policy(unattended=["stop"])
    agent = Agent(name="desk", instructions="Help.", tools=office.tools[3:4], policy=policy)
    box = sandbox(agent, services=BOT)
    start = box._engine.start

    def scripted(run):
        box._engine.model.scripts[run.id] = [call("stop", app="web"), "Stopped."]
        start(run)

    monkeypatch.setattr(box._engine, "start", scripted)
    feed = Feed(box, service=service, target="desk", prompt="Look into: {{ $ }}")
    feed.send("The site is down.")
    assert [(run.prompt, run.status) for run in feed.runs()] == [
        ("Look into: The site is down.", status)
    ]


@pytest.fixture
def answers(monkeypatch):
    heard = {}
    monkeypatch.setattr(tasks, "finish_task", lambda t, out: heard.update({t: json.loads(out)}))
    monkeypatch.setattr(tasks, "fail_task", lambda t, error, cause: heard.update({t: error}))
    return heard


def enter(feed, token, message, execution="one"):
    task = tasks.TaskEvent(token=token, place=[execution, "Refund", "noon"], message=message)
    tasks.serve_task(feed.box._deployment, feed.wiring, task)
    feed.box._engine.run_until_quiet()


def test_every_task_that_waits_for_a_call_hears_its_outcome(box, office, answers):
    feed = Feed(box, tool="refund")
    feed.wiring = feed.wiring.but(queue_arn=feed._arn)
    for token, order, execution in [("a", "A", "1"), ("again", "A", "2"), ("b", "B", "1")]:
        enter(feed, token, {"order": order}, execution)
    paid, rejected = feed.runs()
    feed.send({"tenant": "tenant-a", "run_id": paid.id})
    assert answers == {}
    for run in (box.approve(paid), box.reject(rejected)):
        feed.send({"tenant": "tenant-a", "run_id": run.id})
    assert answers["a"] == answers["again"]
    assert (answers["a"]["outcome"], answers["a"]["result"]) == ("created", "paid")
    assert (answers["b"], len(office.ran)) == ("Ringi.rejected", 1)


def test_a_task_hears_an_outcome_that_comes_after_the_retention(sandbox, office, answers):
    box = sandbox(
        office.toolbox(), services=BOT, conversation_days=1, approval_timeout_seconds=80_000
    )
    feed = Feed(box, tool="refund")
    enter(feed, "late", {"order": "A"})
    box.advance(timedelta(hours=22))
    run = box.approve(feed.runs()[0])
    box.advance(timedelta(hours=12))
    tasks.answer_waiting(box._deployment, feed.wiring, "tenant-a", run.id)
    assert answers["late"]["outcome"] == "created"


def test_a_task_whose_run_ends_at_once_needs_no_news(box, answers):
    feed = Feed(box, tool="look")
    for token, message in [("read", {"order": "A"}), ("unfit", {}), ("text", "A")]:
        enter(feed, token, message)
    assert answers["read"]["result"] == "A has shipped"
    assert (answers["unfit"], answers["text"]) == ("Ringi.bad_input", "Ringi.bad_input")


def test_the_end_of_a_run_is_published_with_its_reference_and_its_writes(box):
    feed = Feed(box, tool="refund", reference="ticket-{{ $.order }}")
    feed.send({"order": "A"})
    run = box.reject(feed.runs()[0])
    ended = read_trail(box._store, "tenant-a", run.id)[-1]
    wiring = NotificationWiring(bus="", topic="", console_url="")
    [detail] = details_of(box._deployment, wiring, [ended])
    write = {"call_id": run.calls[0].id, "tool": "refund", "outcome": "rejected"}
    assert (detail["status"], detail["reference"]) == ("succeeded", "ticket-A")
    assert detail["writes"] == [write | {"error": "rejected"}]
