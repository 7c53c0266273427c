"""Take one guard out of Ringi, for one invocation, to show that the campaign notices."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from datetime import timedelta
from types import ModuleType
from typing import Any
from unittest.mock import patch

from botocore.client import BaseClient

from benchmarks.campaign.lab.injection import TABLES
from benchmarks.campaign.lab.terms import Guard
from ringi import Effect
from ringi.gate import run_endings
from ringi.gate.approvals.progress import Progress, Vote
from ringi.gate.calls.results import NO_ANSWER
from ringi.gate.ledger import rules
from ringi.gate.ledger.places import find_place
from ringi.gate.procedures.progress import _Turn
from ringi.gate.runs.procedures import ProcedureRecord
from ringi.gate.tool_code import runner
from ringi.gate.tool_code.traffic import Traffic
from ringi.gate.worker import admission, conflicts, holders
from ringi.loop.toolbox_calls import start

Removal = AbstractContextManager[Any]


def _forgetting_doubt() -> Removal:
    def failed(entry: Any, effect: Any, now: float, error: Any) -> Any:
        return rules.failed(entry, now, "tool", error, "It failed.")

    return patch.object(rules, "doubted", failed)


def _misreading_the_effect(module: ModuleType, rule: str, **fields: Any) -> Removal:
    original = getattr(module, rule)

    def misread(*args: Any) -> Any:
        return original(*(replace(a, **fields) if isinstance(a, Effect) else a for a in args))

    return patch.object(module, rule, misread)


def _overlooking_other_spellings() -> Removal:
    def alone(*args: Any, **kwargs: Any) -> Any:
        return replace(find_place(*args, **kwargs), rival=None)

    return patch.object(holders, "find_place", alone)


def _owing_no_wake() -> Removal:
    original = run_endings.ending

    def ending(deployment: Any, run: Any, *args: Any, **kwargs: Any) -> Any:
        return original(deployment, run.but(owes_a_wake=False), *args, **kwargs)

    return patch.object(run_endings, "ending", ending)


def _unconditional(*tables: str) -> Removal:
    """Transactions keep their conditions on these tables, but each of them is always true."""
    original = BaseClient._make_api_call

    def call(client: Any, operation: str, request: dict[str, Any]) -> Any:
        for action in request.get("TransactItems", ()):
            for part in action.values():
                if TABLES[part["TableName"]] in tables and "ConditionExpression" in part:
                    always = "attribute_exists(pk) OR attribute_not_exists(pk)"
                    part["ConditionExpression"] += f" OR {always}"
        return original(client, operation, request)

    return patch.object(BaseClient, "_make_api_call", call)


_REMOVALS: dict[str, Callable[[], Removal]] = {
    Guard.DOUBT: _forgetting_doubt,
    Guard.LANDING_TIME: lambda: _misreading_the_effect(
        rules, "dispatch_times", lands_within=timedelta(0)
    ),
    Guard.KEY_MEMORY: lambda: _misreading_the_effect(
        rules, "may_retry", key_remembered_for=timedelta(days=1)
    ),
    Guard.CLAIM_CONDITION: lambda: _unconditional("ledger", "audit"),
    Guard.CANCELLATION_FENCE: lambda: _unconditional("runs"),
    Guard.DECISION_CONDITION: lambda: _unconditional("approvals", "runs", "audit"),
    Guard.REQUEST_WATCHING: lambda: patch.object(runner, "watching", nullcontext),
    Guard.NO_RESEND: lambda: patch.object(runner, "Traffic", lambda **_: Traffic(may_resend=True)),
    Guard.LEFTOVERS: lambda: patch.object(runner, "tracking", nullcontext),
    Guard.SINGLE_START: lambda: patch.object(admission, "runs_once", return_value=False),
    Guard.SPELLINGS: _overlooking_other_spellings,
    Guard.OWN_RESULTS: lambda: _misreading_the_effect(conflicts, "of_key", shared_result=True),
    Guard.PERSONAL_DIGEST: lambda: patch.object(holders, "looks_personal", return_value=False),
    Guard.ATTACHING: lambda: patch.object(start, "intent_of", return_value=None),
    Guard.INTENT_CONDITION: lambda: _unconditional("conversations"),
    Guard.HALTING: lambda: patch.object(_Turn, "_halt", lambda turn, _: turn._record(NO_ANSWER)),
    Guard.HAND_OVER: lambda: patch.object(ProcedureRecord, "handed_over", lambda own, *_: [own]),
    Guard.COUNTED_ONCE: lambda: patch.object(Vote, "names", property(lambda _: set())),
    Guard.INDEPENDENCE: lambda: patch.object(Progress, "is_independent", return_value=True),
    Guard.LATER_STAGES: lambda: patch.object(Progress, "_later_stages", ()),
    Guard.OUTCOME_CONDITION: lambda: _unconditional("ledger", "audit", "reports"),
    Guard.SAME_RUN: lambda: patch.object(rules, "_happened_during", return_value=False),
    Guard.OWED_WAKE: _owing_no_wake,
}


def removed(guard: str | None) -> Removal:
    return _REMOVALS[guard]() if guard else nullcontext()
