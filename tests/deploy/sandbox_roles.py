"""Hold each function of the sandbox to the rights that its deployed role has on the tables."""

from contextlib import ExitStack, contextmanager
from unittest import mock

from ringi.testing import sandbox as sandbox_module
from ringi.testing.account import WIRING
from ringi.testing.engine import Engine
from ringi.testing.memory_store import MemoryStore
from ringi_cdk import rights

TABLES = {name: table for table, name in WIRING.tables.items()}
VERBS = {"Put": "put", "Update": "add", "Delete": "delete", "ConditionCheck": "check"}


def _of_step(engine, task, _):
    agents = engine.deployment.catalog.agents.values()
    if task.kind == "converse":
        return "converse", rights.of_model_step(agents)
    return "gate", rights.of_gate(agents)


def _of_tool(engine, name):
    return name, rights.of_tool(engine.deployment.catalog.tool(name))


ROLES = [
    (Engine, "_take_step", _of_step),
    (Engine, "_deliver", lambda engine, task, n: _of_tool(engine, task.request(n).call.tool)),
    (Engine, "settle", lambda engine, tool, _: _of_tool(engine, tool)),
    (sandbox_module, "reconcile", lambda *_: ("reconciler", rights.RECONCILER)),
    (sandbox_module, "request_undo", lambda *_: ("console", rights.CONSOLE)),
    (sandbox_module, "cancel_run", lambda *_: ("console", rights.CONSOLE)),
]


def _fetched(store, request):
    return [(t, "read", key["pk"]["S"]) for t, wanted in request.items() for key in wanted["Keys"]]


def _sent(store, actions):
    return [
        (request["TableName"], VERBS[verb], (request.get("Item") or request["Key"])["pk"]["S"])
        for action in actions
        for verb, request in action.items()
    ]


REQUESTS = {
    "_fetch": _fetched,
    "_send": _sent,
    "_range": lambda store, kind, partition, *_, **__: [(store._table(kind), "query", partition)],
    "listed": lambda store, kind, *_, **__: [(store._table(kind), "list", None)],
}


def _reaches(kind, partition):
    kinds = kind if isinstance(kind, tuple) else (kind,)
    return not (kind and partition) or any(f"#{each}#" in partition for each in kinds)


@contextmanager
def watching_roles():
    """Yields the requests that IAM would have refused, and the names of the roles that made any."""
    acting, refused, seen = [], set(), set()

    def in_role(function, role_of):
        def wrapped(*args, **options):
            acting.append(role_of(*args))
            try:
                return function(*args, **options)
            finally:
                acting.pop()

        return wrapped

    def checked(function, requests_of):
        def wrapped(*args, **options):
            for name, right, partition in requests_of(*args, **options) if acting else ():
                role, allowed = acting[-1]
                seen.add(role)
                if not any(
                    table == TABLES[name] and right in some and _reaches(kind, partition)
                    for table, some, kind in allowed
                ):
                    refused.add((role, TABLES[name], right, partition))
            return function(*args, **options)

        return wrapped

    with ExitStack() as stack:
        for owner, name, role_of in ROLES:
            wrapped = in_role(getattr(owner, name), role_of)
            stack.enter_context(mock.patch.object(owner, name, wrapped))
        for name, requests_of in REQUESTS.items():
            wrapped = checked(getattr(MemoryStore, name), requests_of)
            stack.enter_context(mock.patch.object(MemoryStore, name, wrapped))
        yield refused, seen
