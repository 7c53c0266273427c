"""A toolbox, and the three Slack functions in process, joined as their queues join them."""

import json
from dataclasses import dataclass, field
from datetime import timedelta

from ringi import (
    Caller,
    Checked,
    Effect,
    Policy,
    Review,
    Rule,
    Stage,
    Step,
    Text,
    Toolbox,
    anyone,
    procedure,
    tool,
)
from ringi.core import telemetry
from ringi.core.audit_events import Event
from ringi.entrypoints.slack import queues, receiver
from ringi.entrypoints.slack.credentials import parsed_credentials
from ringi.entrypoints.slack.messenger import serve_update
from ringi.entrypoints.slack.requests import serve_request
from ringi.entrypoints.slack.web_api import WebApi
from ringi.entrypoints.slack.workspace import Workspace
from ringi.operations.slack import links, updates
from tests.slack.loopback import signed

TENANT = "tenant-a"
CONSOLE = "https://console.example/console"
OPERATOR = Caller(tenant=TENANT, user="olga", groups=("operators",))
ROUTE = [
    Stage("manager", escalate_after=timedelta(hours=4), escalate_to="directors"),
    Stage("finance", group="finance"),
]


@dataclass
class Office:
    paid: list = field(default_factory=list)

    def __post_init__(self):
        @tool(
            effect=Effect(operation="refund", entity="order"),
            check=lambda args, call: Checked(preview={"total": 5000}),
            summary=lambda args, _: Text(
                en=f"Refund {args.yen:,} yen", ja=f"{args.yen:,} 円を返金"
            ),
            labels={"yen": Text(en="Amount", ja="金額")},
        )
        def refund(order: str, yen: int = 1200, notes: dict[str, str] | None = None) -> str:
            """Refund an order."""
            self.paid.append((order, yen))
            return "paid"

        @tool(
            effect=Effect(operation="claim", entity="claim"),
            check=lambda args, call: Checked(people={"manager": ["mona"]}),
        )
        def pay_claim(claim: str) -> str:
            """Pay an expense claim."""
            self.paid.append(claim)
            return "paid"

        @tool(effect=Effect(operation="salary", entity="employee"), check=anyone)
        def set_salary(employee: str, yen: int) -> str:
            """Set a salary."""
            self.paid.append((employee, yen))
            return "set"

        @tool(effect=Effect(operation="unseat", entity="employee"), check=anyone)
        def unseat(employee: str) -> str:
            """Take a seat back."""
            return "taken"

        @tool(
            effect=Effect(operation="seat", entity="employee", undo=unseat, again=Review("Again.")),
            check=anyone,
        )
        def seat(employee: str, floor: int = 1) -> str:
            """Give someone a seat."""
            self.paid.append(employee)
            return "seated"

        @procedure(uses=[seat, refund])
        def welcome(people: int) -> list[Step]:
            """Seat new people, and refund their fare."""
            seats = [Step(seat, employee=f"E-{number}") for number in range(people)]
            return [*seats, Step(refund, order="FARE", yen=300)]

        self.tools = [refund, pay_claim, set_salary, seat, welcome]
        self.rules = [
            Rule(
                refund, when=lambda args, _: args.yen > 10_000, then=Review("Large.", approvers=2)
            ),
            Rule(pay_claim, when=lambda *_: True, then=Review("A claim.", route=ROUTE)),
        ]

    def toolbox(self, kept_out=("set_salary",)):
        policy = Policy(
            approval_required=[each.name for each in self.tools],
            rules=self.rules,
            keep_out_of_slack=kept_out,
        )
        return Toolbox(name="office", tools=self.tools, policy=policy)


class Queues:
    """Stands in for SQS, with FIFO queues on the sandbox's clock."""

    def __init__(self, now):
        self.now, self.waiting, self._seen = now, [], set()

    def send_message(self, QueueUrl, MessageBody, MessageGroupId, MessageDeduplicationId):
        assert len(MessageGroupId) <= 128
        if MessageDeduplicationId not in self._seen:
            self._seen.add(MessageDeduplicationId)
            attributes = {
                "SentTimestamp": str(int(self.now() * 1000)),
                "ApproximateReceiveCount": 0,
            }
            self.waiting.append(
                {"queue": QueueUrl, "group": MessageGroupId, "due": 0, "body": MessageBody}
                | dict.fromkeys(("messageId", "receiptHandle"), MessageDeduplicationId)
                | {"attributes": attributes}
            )

    def change_message_visibility(self, QueueUrl, ReceiptHandle, VisibilityTimeout):
        [record] = (each for each in self.waiting if each["receiptHandle"] == ReceiptHandle)
        record["due"] = self.now() + VisibilityTimeout

    def receive(self):
        firsts = {each["group"]: each for each in reversed(self.waiting)}.values()
        due = (each for each in self.waiting if each in firsts and each["due"] <= self.now())
        if record := next(due, None):
            record["attributes"]["ApproximateReceiveCount"] += 1
        return record


class Pool:
    def __init__(self, directory):
        self._directory, self.subjects = directory, {}

    def subject_of(self, user):
        return self.subjects.get(user)

    def members_of(self, group):
        people = (self._directory.person(TENANT, user) for user in self.subjects)
        return {person.user for person in people if person and group in person.groups}


class SlackedOffice:
    """Each person's Slack account has their name in capitals as its id."""

    def __init__(self, box, slack, monkeypatch):
        self.box, self.slack, self.deployment = box, slack, box._deployment
        self.now, self.events, self._told, self.failures = box._engine.now, [], 0, []
        self.queues, self.pool = Queues(self.now), Pool(self.deployment.directory)
        self.credentials = parsed_credentials(slack.secret)
        self.workspace = Workspace(
            deployment=self.deployment,
            pool=self.pool,
            api=WebApi(self.credentials, self.now, box._engine.skip),
            console_url=CONSOLE,
            updates_url="updates",
        )
        for module in (queues, receiver, updates):
            monkeypatch.setattr(module, "client", lambda _: self.queues)
        monkeypatch.setattr(telemetry, "log_error", lambda _, e, **__: self.failures.append(e))
        commit = self.deployment.store.commit

        def commit_and_stream(changes):
            commit(changes)
            self.events += [each for each in changes if isinstance(each, Event)]

        monkeypatch.setattr(self.deployment.store, "commit", commit_and_stream)

    def person(self, user, *groups):
        """Gives them an account, or changes their groups."""
        person = Caller(tenant=TENANT, user=user, groups=groups)
        self.deployment.directory.add(person)
        self.pool.subjects.setdefault(user, f"id-of-{user}")
        return person

    def code_for(self, person, language="en"):
        links.begin(self.deployment, person, language)
        return self.link_of(person).code

    def link_of(self, person):
        return links.link_of(self.deployment, person.tenant, person.user)

    def linked(self, user, *groups, language="en"):
        person = self.person(user, *groups)
        self.send(self.slack.command(user.upper(), self.code_for(person, language)))
        links.confirm(self.deployment, person, user.upper())
        self.settle()
        return person

    def receive(self, body, headers=None):
        event = {"body": body, "headers": signed(body, self.now()) if headers is None else headers}
        return receiver.receive(self.credentials, "requests", event, self.now())

    def send(self, body):
        assert self.receive(body)["statusCode"] == 200
        self.settle()

    def call(self, tool="refund", **arguments):
        run = self.box.call(tool, arguments or {"order": "ORD-1"})
        assert run.status == "waiting", run.calls
        self.settle()
        return run

    def messages(self, person):
        """Those about approvals, without any reminder."""
        sent = self.slack.sent_to(person.user.upper())
        about = (each for each in sent if "/approvals/" in each.buttons["open"]["url"])
        return [each for each in about if "thread_ts" not in each]

    def message(self, person):
        [only] = self.messages(person)
        return only

    def click(self, person, action, comment=None, message=None):
        """What they are told."""
        before, message = len(self.slack.whispers), message or self.messages(person)[-1]
        self.send(self.slack.click(person.user.upper(), message, action, comment))
        return "\n".join(each.words for each in self.slack.whispers[before:])

    def advance(self, **period):
        self.box.advance(timedelta(**period))
        self.settle()

    def settle(self):
        """Serves all that is due now."""
        while True:
            self.box._engine.run_until_quiet()
            fresh, self._told = self.events[self._told :], len(self.events)
            for update in updates.updates_after(fresh):
                updates.request_update("updates", update)
            if not (record := self.queues.receive()):
                return
            left = queues.serve_records(record["queue"], [record], self._serve)
            if not left["batchItemFailures"]:
                self.queues.waiting.remove(record)

    def _serve(self, record):
        if record["queue"] == "requests":
            serve_request(self.workspace, record)
        else:
            serve_update(self.workspace, record, self.now() + 35)

    @property
    def all_ever_sent(self):
        return json.dumps(self.slack.calls, ensure_ascii=False)
