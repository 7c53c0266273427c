"""A shop with many approvals, whose API and console run in this process."""

import html
import json
import re
from datetime import timedelta
from types import SimpleNamespace
from unittest import mock
from urllib.parse import parse_qsl, urlencode, urlsplit

from ringi import (
    Agent,
    Caller,
    Checked,
    Effect,
    Policy,
    Review,
    Rule,
    Stage,
    Text,
    Toolbox,
    anyone,
    tool,
)
from ringi.core.storage.records import Table
from ringi.entrypoints.api import app as api
from ringi.entrypoints.console import app as console
from ringi.gate.approvals.record import approval_key

CONTEXT = SimpleNamespace(get_remaining_time_in_millis=lambda: 29_000)
CONSOLE = "https://console.example"


def person(user, *groups, tenant="tenant-a"):
    return Caller(tenant=tenant, user=user, groups=groups)


ALICE, BOB = person("alice"), person("bob")
APPROVER, SECOND = person("approver", "approvers"), person("second", "approvers")
OPERATOR = person("operator", "operators")
MANAGER, DIRECTOR = person("manager"), person("director", "directors")
ACCOUNTANT = person("accountant", "finance")

paid = []


@tool(
    effect=Effect(operation="refund", entity="order"),
    check=anyone,
    summary=lambda args, _: Text(
        en=f"Refund {args.yen:,} yen on {args.order}",
        ja=f"注文 {args.order} に {args.yen:,} 円を返金",
    ),
)
def refund(order: str, yen: int = 100) -> str:
    """Refund an order."""
    paid.append((order, yen))
    return "paid"


@tool(effect=Effect(operation="coupon", entity="to", personal=True), check=anyone)
def send_coupon(to: str, note: str = "") -> str:
    """Send a coupon."""
    return "sent"


@tool(
    effect=Effect(operation="claim", entity="number"),
    check=lambda args, call: Checked(people={"manager": args.managers}),
)
def claim(number: str, managers: list[str]) -> str:
    """Claim expenses."""
    return "claimed"


@tool(effect=Effect(operation="contract", entity="party"), check=anyone)
def sign(party: str, groups: list[str]) -> str:
    """Sign a contract."""
    return "signed"


ROUTE = [
    Stage("manager", escalate_after=timedelta(hours=4), escalate_to="directors"),
    Stage("finance", group="finance"),
]
TOOLS = [refund, send_coupon, claim, sign]
POLICY = Policy(
    approval_required=["refund", "send_coupon"],
    unattended=["claim", "sign"],
    rules=[
        Rule(claim, when=lambda *_: True, then=Review("Expenses.", route=ROUTE)),
        Rule(sign, when=lambda args, _: "two" in args.groups, then=Review("Big.", approvers=2)),
        Rule(sign, when=lambda args, _: "joint" in args.groups, then=Review("Law.", group="legal")),
    ],
    max_tool_calls=40,
)
shop = Toolbox(name="shop", tools=TOOLS, policy=POLICY)
clerk = Agent(name="clerk", instructions="Help.", tools=TOOLS, policy=POLICY)


class Desk:
    def __init__(self, box):
        self.box, self.deployment = box, box._deployment
        self.store = self.deployment.store

    def request(self, name, by=ALICE, **arguments):
        """Makes a call that waits. Returns its approval's id."""
        [approval_id] = self.box.call(name, arguments, caller=by).approvals
        return approval_id

    def stored(self, approval_id, tenant="tenant-a"):
        return self.store.get(approval_key(tenant, approval_id))

    def copies(self, approval_id, count, seconds=-3600):
        """More like this one, for other orders and without runs. They expire an hour earlier."""
        model, ids = self.stored(approval_id), []
        for number in range(count):
            call = model.call.but(run_id=f"{model.call.run_id[:24]}{number:08d}")
            entity = f"COPY-{number:05d}"
            copy = model.but(revision=0, call=call, entity=entity)
            self.deployment.commit([copy.but(expires_at=model.expires_at + seconds)])
            ids.append(call.id)
        return ids

    def items(self):
        return self.store.rows(self.deployment.wiring.tables[Table.APPROVALS])

    def entries(self):
        return {key: item for key, item in self.items().items() if key[1].startswith("inbox-")}

    def api(self, caller, method, path, body=None, **query):
        claims = {
            "token_use": "id",
            "cognito:username": caller.user,
            "custom:tenant": caller.tenant,
            "cognito:groups": list(caller.groups),
        }
        event = _event(method, path, query, body and json.dumps(body))
        event["requestContext"] = {"authorizer": {"claims": claims}}
        answer = api.respond(self.deployment, event, CONTEXT)
        self.box._engine.run_until_quiet()
        return SimpleNamespace(status=answer["statusCode"], body=json.loads(answer["body"] or "{}"))

    def listed(self, caller, **query):
        answer = self.api(caller, "GET", "/v1/approvals", **query)
        assert answer.status == 200, answer.body
        return answer.body

    def ids(self, caller, **query):
        """From every page."""
        found, cursor = [], {}
        while True:
            page = self.listed(caller, **query, **cursor)
            found += [each["id"] for each in page["items"]]
            if not page["next"]:
                return found
            cursor = {"cursor": page["next"]}

    def decide(self, caller, ids, decision="approve", **more):
        decisions = [
            {"id": each, "digest": self.stored(each).digest(), "decision": decision, **more}
            for each in ids
        ]
        return self.api(caller, "POST", "/v1/decisions", {"decisions": decisions}).body["items"]

    def console(self, caller, address, form=None, url=CONSOLE, headers=None):
        """The console's own answer, to someone who has signed in."""
        parts = urlsplit(address)
        body = None if form is None else urlencode({"csrf": "token"} | form)
        event = _event("POST" if body else "GET", parts.path, dict(parse_qsl(parts.query)), body)
        event["headers"] = {"cookie": "__Host-ringi-client-csrf=token"} | (headers or {})
        cognito = SimpleNamespace(wiring=SimpleNamespace(url=url, client_id="client"))
        with mock.patch("ringi.entrypoints.console.sessions.caller_of", return_value=caller):
            answer = console.respond(self.deployment, cognito, event, CONTEXT)
        self.box._engine.run_until_quiet()
        return answer

    def open(self, caller, address="/", form=None):
        """The page at which a browser would end up."""
        answer = self.console(caller, address, form)
        if answer["statusCode"] == 303:
            return self.open(caller, answer["multiValueHeaders"]["Location"][0])
        return Page(address, answer["statusCode"], answer["body"])


def _event(method, path, query, body):
    query = {name: str(value) for name, value in query.items()}
    return {
        "httpMethod": method,
        "resource": "/{proxy+}",
        "pathParameters": {"proxy": path[1:]},
        "headers": {},
        "body": body,
        "queryStringParameters": query,
        "multiValueQueryStringParameters": {name: [value] for name, value in query.items()},
        "requestContext": {},
    }


class Page:
    def __init__(self, address, status, source):
        self.address, self.status, self.source = address, status, source
        main = source.partition("<main")[2]
        self.text = " ".join(html.unescape(re.sub(r"<[^>]*>", " ", main)).split())
        self.title = html.unescape(re.search(r"<title>(.*?)</title>", source, re.S)[1])
        self.rows = re.findall(r'id="row-([^"]+)"', source)

    def link(self, name):
        found = re.search(f'<a id="{name}"[^>]* href="([^"]*)"', self.source)
        return found and html.unescape(found[1])

    def form(self, ending):
        """The action of the form that posts there, and the page's hidden fields."""
        action = re.search(f'action="([^"?]*{ending}(?:\\?[^"]*)?)"', self.source)[1]
        hidden = re.findall(r'<input type="hidden" name="([^"]+)" value="([^"]*)"', self.source)
        return html.unescape(action), {name: html.unescape(value) for name, value in hidden}
