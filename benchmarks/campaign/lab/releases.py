"""The tools as a later deployment defines them, for one invocation.

When AWS deploys, an invocation that has begun ends on the old code, later ones get the new code,
and an execution keeps its state machine. Changing the definitions for one schedule's invocations
does the same, at a chosen point and without disturbing the other schedules.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any
from unittest.mock import patch

from benchmarks.campaign.lab import agents
from benchmarks.campaign.lab.terms import Kind
from ringi import Checked, Effect

_WRITES = (agents.refund_lookup, agents.refund_keyed, agents.refund_plain, agents.charge_card)

# The fields of a tool that each release changes, given the tool's present effect.
_CHANGES: dict[str, Callable[[Effect], dict[str, Any]]] = {
    Kind.REDEPLOY_CHANGES_PREVIEW: lambda _: {
        "check": lambda args, call: Checked(preview={"fee": 100})
    },
    Kind.REDEPLOY_DROPS_RECOVERY: lambda effect: {
        "effect": replace(effect, lookup=None, key_remembered_for=None)
    },
    Kind.REDEPLOY_CHANGES_ENTITY: lambda effect: {
        "effect": replace(effect, entity=lambda args: args.order_id.removeprefix("ORD-"))
    },
}


@contextmanager
def deployed(release: str | None) -> Iterator[None]:
    with ExitStack() as changes:
        for tool in _WRITES:
            if release and tool.effect:
                changes.enter_context(patch.dict(vars(tool), _CHANGES[release](tool.effect)))
        yield
