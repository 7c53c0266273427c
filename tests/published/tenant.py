"""A shop with no Cedar of its own, and the people who publish rules for it."""

from contextlib import contextmanager, nullcontext
from dataclasses import replace

from ringi import Agent, Policy, Toolbox
from ringi.core.audit_events import operations_trail, read_trail
from ringi.definitions.catalog import Catalog
from ringi.operations.policies.versions import propose_rollback
from tests.cedar.shop import PERMIT, ROUTES, Shop, ask, forbid
from tests.inbox.desk import Desk, person

ADMIN, SECOND = person("security-1", "policy_admins"), person("security-2", "policy_admins")
APPROVER, FINANCE = person("approver", "approvers"), person("accountant", "approvers", "finance")
LARGE = forbid("pay", "context.input.yen > 50", '@id("large") @review("finance")')
NO_PAYING = forbid("pay", notes='@id("frozen")')
UNRELATED = forbid("look")


class Tenant:
    def __init__(self, sandbox, **gates):
        self.shop = Shop()
        self.policy = Policy(routes=ROUTES, **(gates or {"unattended": ["pay", "pay_all"]}))
        self.log = self.shop.log
        self.box = sandbox(*self.declared(self.shop.tools, self.policy))
        self.box._with_publishing()
        self.desk, self.store = Desk(self.box), self.box._store

    @staticmethod
    def declared(tools, policy):
        return [
            Agent(name="shop", instructions="Help.", tools=tools, policy=policy),
            Toolbox(name="till", tools=tools, policy=policy),
        ]

    def deploy(self, tools, policy):
        box = self.box
        catalog = Catalog.of(self.declared(tools, policy), box._options)
        box._deployment = replace(box._deployment, catalog=catalog)
        self.desk.deployment = box._with_publishing()

    def publish(self, rules):
        run = self.box.approve(self.box.publish_policy(PERMIT + rules), by=SECOND)
        assert run.calls[0].outcome == "created", run.calls
        return run

    def roll_back(self, version):
        made = propose_rollback(self.box._deployment, ADMIN, version)
        return self.box._view(ADMIN, made.run.id)

    def pay(self, customer="C-1", yen=100):
        return ask(self.box, "pay", customer=customer, yen=yen)

    def pay_all(self, *customers):
        return ask(self.box, "pay_all", customers=list(customers))

    def trail(self, run=None):
        name = run.id if run else operations_trail(self.box._engine.now())
        return read_trail(self.store, "tenant-a", name)

    def ready_to_publish(self, rules):
        """Returns a function that publishes from inside another run's step."""
        run, engine = self.box.publish_policy(PERMIT + rules), self.box._engine

        def publish():
            self.box.approve(run, by=SECOND)
            while engine._flows[run.id].advance():
                pass

        return publish

    def publish_before_running(self, rules, tool="pay", skip=0):
        """Publishes after the gate has granted a call of this tool, and before it is delivered."""
        publish, seen = self.ready_to_publish(rules), []

        @contextmanager
        def first():
            seen.append(tool)
            if len(seen) == skip + 1:
                publish()
            yield

        self.box._engine.around_delivery = lambda request: (
            first() if (request.call.tool, request.phase) == (tool, "run") else nullcontext()
        )
