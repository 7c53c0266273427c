"""The store, the bank and the other services as Ringi's code sees them: each call is a request."""

from collections import defaultdict
from dataclasses import replace
from functools import partial

from ringi.core.storage.store import Found, Store
from ringi.gate.worker.check import check_draft
from ringi.gate.worker.deliveries import settle_effect
from tests.explore.requests import Ask, Commit, IndexLook, Look, Pay, Plain
from tests.explore.tables import Rows
from tests.simulation.executions import TOOL_SECONDS
from tests.simulation.scheduler import Scheduler


class _Service:
    def __init__(self, code):
        self._code, self._states = code, code.states


class RequestStore(_Service, Store):
    def read(self, keys):
        if not (keys := list(keys)):
            return Found([])

        def request():
            by_table = defaultdict(list)
            for key in keys:
                by_table[key.table].append(key)
            parts = {table: partial(Rows.read, keys=some) for table, some in by_table.items()}
            return Look(self._states, f"reads {' and '.join(sorted(parts))}", parts)

        return Found(self._code.step("read", lambda: frozenset(keys), request))

    def query(self, kind, partition, *, start="", end="", back=False):
        return iter(self._look(Look, "queries", Rows.query, kind, partition, start, end, back))

    def listed(self, kind, listings, *, after, limit, back, until=""):
        rest = (tuple(listings), after, limit, back, until)
        return list(self._look(IndexLook, "lists", Rows.listed, kind, *rest))

    def _look(self, look, verb, method, kind, *rest):
        parts = {kind.table: lambda rows: method(rows, kind, *rest)}
        request = partial(look, self._states, f"{verb} {kind.table}", parts)
        return self._code.step(verb, lambda: (kind, *rest), request)

    def commit(self, changes):
        changes = list(changes)
        self._code.step_on_books("commit", changes, partial(Commit, self._states, changes))

    def renew(self, kind, partition, until, **_):
        """Nothing expires here."""


class RequestBank(_Service):
    def __init__(self, code, always_refused):
        super().__init__(code)
        self._always_refused = always_refused

    def ask(self, text, act, *args, kind=Ask, **options):
        """`act` takes a world of the simulation, and `args`."""
        request = partial(kind, self._states, text, lambda world: act(world, *args), **options)
        return self._code.step_on_books(text, args, request, with_notes=False)

    def _call(self, text, method, *args, **options):
        return self.ask(text, lambda w, *a: getattr(w.bank, method)(*a), *args, **options)

    def pay(self, order, amount, call):
        def send(world, order, amount, call):
            if self._always_refused and f":{self._always_refused}-" in call.key:
                # Whatever else goes wrong with this request, it never takes effect.
                world.bank.planned = ["drops it" if world.bank.planned else "refuses"]
            return world.bank.pay(order, amount, call)

        text = f"asks the bank for {call.key}, {amount}"
        return self.ask(text, send, order, amount, replace(call, progress=None), kind=Pay)

    def describe(self, order):
        return self._call("checks the order", "describe", order, error=ConnectionError)

    def find(self, key):
        return self._call("looks the payment up", "find", key, error=ConnectionError)

    def search(self, key):
        return self._call("looks the transfer up", "search", key, error=ConnectionError)

    def paid(self, key):
        return self._call("reads the bank's statement", "paid", key)


class _Starter(_Service):
    def __init__(self, code, actors):
        super().__init__(code)
        self._actors = actors

    def _step(self, text, subject, act):
        request = partial(Plain, self._states, text, act, can_fail=True)
        return self._code.step(text, lambda: self._states.values.frozen(subject), request)


class RequestExecutions(_Starter):
    def start(self, run):
        name = f"{self._code.job.name}'s run"
        start = partial(self._actors.start_execution, name, run)
        self._step("starts the execution", (name, run), start)

    def status(self, run):
        def look(state):
            return state, dict(state.executions).get(run.id)

        return self._step("asks how the execution stands", run.id, look)

    def wake(self, token):
        def spend(state):
            return state._replace(spent_tokens=state.spent_tokens | {token}), None

        self._step("wakes the execution", token, spend)


class RequestFunctions(_Starter):
    def check_draft(self, request):
        deployment = self._code.world.deployment
        return check_draft(deployment, deployment.catalog.tool(request.call.tool), request)

    def settle(self, tool, request):
        name = f"{tool}'s function, for {self._code.job.name}"

        def work(world):
            deployment, deadline = world.deployment, world.scheduler.current.own_deadline
            settle_effect(deployment, deployment.catalog.tool(tool), request, deadline)

        def invoke(state):
            return state, None, self._actors.once(name, work, TOOL_SECONDS, request)

        self._step(f"invokes {tool}'s function", (name, request), invoke)

    def deploy(self, release):
        """Functions that have begun go on with the release that they have, as in Lambda."""

        def deploy(state):
            return state._replace(release=release), None

        text = f"deploys release {release + 1}"
        self._code.step(text, lambda: release, partial(Plain, self._states, text, deploy))


class NotingOracle(_Service):
    """What an actor tells the oracle travels with its next commit, or with its end."""

    def __getattr__(self, method):
        return partial(self._code.note, method)

    def claim_of(self, payment):
        bank = self._code.world.bank
        return bank.ask("recalls the request", lambda world, p: world.oracle.claim_of(p), payment)

    def require(self, holds, promise):
        if not holds:
            self._code.note("require", holds, promise)


class InlineScheduler(Scheduler):
    """The search does the scheduling, so an operation of the simulation's world simply runs."""

    def run(self, name, work, **_):
        self.current.value = work(self.current)
        return self.current

    def point(self, *_):
        pass

    def foreign(self, call, *_, **__):
        return call()
