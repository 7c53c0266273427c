"""Which function may do what to which table."""

from collections.abc import Collection

from ringi.core.storage.items import OVERFLOWING
from ringi.core.storage.records import Table, tool_scope
from ringi.definitions.agents import Agent, all_tools, has_procedures
from ringi.definitions.tools.tool import AnyTool
from ringi.gate.ledger.keys import effect_scope
from ringi.gate.published.records import POLICY_KIND
from ringi.gate.published.toolbox import PUBLISH
from ringi.loop.requests.later_effects import may_repeat
from ringi.operations.erasure.sweeps import SWEEP_KIND
from ringi.operations.slack.sent_messages import SENT_KIND
from ringi.operations.usage.records import USAGE_KIND
from ringi_cdk.storage import Kinds, Right

# Each row is a table, the rights on it, and the kind of partition that they are limited to.
Rights = list[tuple[Table, tuple[Right, ...], Kinds]]

# A role gets the whole table in place of more operations than this. Naming each of 200 would take
# the template past CloudFormation's 1 MB.
MOST_NAMED_OPERATIONS = 20

# Ending a run withdraws its approvals and wakes its execution.
_END_A_RUN: Rights = [
    (Table.RUNS, ("read", "put"), None),
    (Table.APPROVALS, ("read", "put", "query", "delete"), None),
    (Table.AUDIT, ("put",), None),
]
# Ending a run in the middle of a procedure frees the amounts of its remaining steps. That procedure
# may be one that a deployment has since removed.
_END_A_PROCEDURE: Rights = [(Table.LIMITS, ("add",), None)]
_START_AND_READ_A_RUN: Rights = [
    *_END_A_RUN,
    (Table.CONVERSATIONS, ("read", "query", "put"), None),
    (Table.CALLS, ("read", "put"), None),
    (Table.REPORTS, ("read",), None),
    (Table.LEDGER, ("read",), None),
    (Table.LIMITS, ("read", "put", "add"), None),
    (Table.PAUSES, ("read",), None),
    # For the span of a call that is refused at once.
    (Table.TRACES, ("put",), None),
]
_ERASE_BODIES: Rights = [(table, ("erase",), None) for table in sorted(OVERFLOWING)]
_ERASE: Rights = [
    *_ERASE_BODIES,
    (Table.RUNS, ("query",), SWEEP_KIND),
    (Table.CONVERSATIONS, ("delete",), None),
    (Table.EVENTS, ("delete",), None),
    (Table.CALLS, ("query", "delete"), None),
    # "put" is for the blank report that stops a tool from writing after the erasure.
    (Table.REPORTS, ("query", "delete", "put"), None),
]
# A record is renewed by putting it again, with a later expiry.
_RENEW: Rights = [
    (Table.RUNS, ("query",), None),
    (Table.CONVERSATIONS, ("query", "put"), None),
    (Table.CALLS, ("query",), None),
    (Table.REPORTS, ("query", "put"), None),
]
_COUNT_USAGE: Rights = [
    (Table.RUNS, ("read", "put"), USAGE_KIND),
    (Table.AUDIT, ("query",), None),
]

CONVERSE: Rights = [
    *_START_AND_READ_A_RUN,
    *_RENEW,
    (Table.REPORTS, ("check",), None),
    (Table.EVENTS, ("put", "query", "delete"), None),
]
GATE: Rights = [
    *_END_A_RUN,
    *_RENEW,
    (Table.CONVERSATIONS, ("read",), None),
    (Table.CALLS, ("read", "put"), None),
    # "check" is for a grant that it takes back under a newer policy.
    (Table.REPORTS, ("read", "check"), None),
    (Table.LIMITS, ("read",), None),
    (Table.PAUSES, ("read",), POLICY_KIND),
]
# For the gate, if an agent has a procedure. It fences off a step that it gives up on, reserves the
# steps' amounts, and lists a halted run on the entry that the run waits for. That entry can be of
# any operation, since a deployment may have taken its tool out of the procedure.
RUN_PROCEDURES: Rights = [
    (Table.RUNS, ("check",), "run"),
    (Table.LEDGER, ("read", "put"), None),
    (Table.LIMITS, ("add",), None),
    (Table.PAUSES, ("read",), None),
]
CONSOLE: Rights = [
    *_START_AND_READ_A_RUN,
    (Table.RUNS, ("list",), None),
    (Table.RUNS, ("query",), USAGE_KIND),
    (Table.APPROVALS, ("list",), None),
    # A deputy's vote commits only if their appointment still stands.
    (Table.APPROVALS, ("check",), "deputy"),
    (Table.CALLS, ("check",), None),
    # Ending a run frees the amount of its procedure's open step, unless that step has claimed it.
    (Table.REPORTS, ("check",), None),
    (Table.LEDGER, ("list", "put"), None),
    (Table.PAUSES, ("put",), None),
    (Table.AUDIT, ("read", "query"), None),
    (Table.TRACES, ("query",), None),
    (Table.EVENTS, ("query",), None),
]
API: Rights = [*CONSOLE, *_ERASE]
TRIGGER = _START_AND_READ_A_RUN
# The end of a run is published with the outcome of each of its writes.
NOTIFIER: Rights = [
    *_COUNT_USAGE,
    # An approver's deputy is told too.
    (Table.APPROVALS, ("read", "list"), "deputy"),
    (Table.PAUSES, ("read",), POLICY_KIND),
    (Table.RUNS, ("read",), "run"),
    (Table.CONVERSATIONS, ("query",), None),
    *((table, ("read",), None) for table in (Table.CALLS, Table.REPORTS, Table.LEDGER)),
]
SPAN_EXPORTER: Rights = [(Table.RUNS, ("read",), "run"), (Table.TRACES, ("query",), None)]
# Outside agents reach this function. It reads an approval, and can never decide one.
MCP: Rights = [
    (Table.RUNS, ("read", "put"), None),
    (Table.APPROVALS, ("read",), None),
    (Table.CONVERSATIONS, ("read", "query", "put"), None),
    (Table.CALLS, ("read", "put"), None),
    (Table.REPORTS, ("read",), None),
    (Table.LEDGER, ("read",), None),
    (Table.LIMITS, ("read", "put"), None),
    (Table.PAUSES, ("read",), None),
    (Table.AUDIT, ("put",), None),
    (Table.TRACES, ("put",), None),
]
SLACK_REQUESTS: Rights = [
    *_END_A_RUN,
    (Table.APPROVALS, ("list",), None),
    (Table.APPROVALS, ("check",), "deputy"),
    (Table.PAUSES, ("read",), None),
    *_END_A_PROCEDURE,
]
# It reads approvals and what came of them, but no conversation. It can never decide one.
SLACK_MESSENGER: Rights = [
    (Table.APPROVALS, ("read", "query", "list"), None),
    (Table.APPROVALS, ("put",), SENT_KIND),
    (Table.RUNS, ("read",), "run"),
    *(
        (table, ("read",), None)
        for table in (Table.CALLS, Table.REPORTS, Table.LEDGER, Table.PAUSES, Table.AUDIT)
    ),
]
RECONCILER: Rights = [
    *_END_A_RUN,
    *_END_A_PROCEDURE,
    # It finishes a user's erasure, for the runs that no index listed in time.
    *_ERASE,
    # To find a procedure's steps, and to take an erased user's arguments out of an undo's call.
    (Table.CALLS, ("read", "put"), None),
    (Table.CONVERSATIONS, ("read", "query"), None),
    (Table.EVENTS, ("query",), None),
    (Table.REPORTS, ("read", "check"), None),
    (Table.APPROVALS, ("list",), None),
    (Table.RUNS, ("delete",), SWEEP_KIND),
    *_COUNT_USAGE,
    (Table.RUNS, ("query", "delete"), USAGE_KIND),
    (Table.RUNS, ("list",), None),
    (Table.LEDGER, ("list", "read", "put"), None),
]


def has_undos(agents: Collection[Agent]) -> bool:
    return any(tool.undo for tool in all_tools(agents))


def has_repeatable_toolbox_calls(agents: Collection[Agent]) -> bool:
    return any(may_repeat(tool) for each in agents if not each.has_model for tool in each.tools)


def _mark_undone(agents: Collection[Agent]) -> Rights:
    """To mark an effect that is being undone, or has been. Its operation declares an undo."""
    kinds = sorted(
        effect_scope(t.effect.operation) for t in all_tools(agents) if t.effect and t.undo
    )
    named = tuple(kinds) if len(kinds) <= MOST_NAMED_OPERATIONS else None
    return [(Table.LEDGER, ("read",), None), (Table.LEDGER, ("put",), named)] if kinds else []


def of_model_step(agents: Collection[Agent]) -> Rights:
    return [*CONVERSE, *_mark_undone(agents)]


def of_gate(agents: Collection[Agent]) -> Rights:
    steps = RUN_PROCEDURES if any(map(has_procedures, agents)) else []
    return [*GATE, *_mark_undone(agents), *steps]


def of_tool(tool: AnyTool) -> Rights:
    own = tool_scope(tool.name)
    rights: Rights = [
        (Table.RUNS, ("read", "check"), "run"),
        (Table.CALLS, ("read",), own),
        (Table.REPORTS, ("read", "put"), own),
        (Table.LIMITS, ("read", "put", "add"), own),
        (Table.PAUSES, ("read", "check"), None),
        (Table.AUDIT, ("put",), None),
        (Table.TRACES, ("put",), None),
    ]
    if tool.effect:
        rights.append((Table.LEDGER, ("read", "put"), effect_scope(tool.effect.operation)))
        rights.append((Table.LEDGER, ("read", "put"), "operations"))
    if tool.name == PUBLISH:
        rights.append((Table.APPROVALS, ("read", "put"), POLICY_KIND))
        rights.append((Table.PAUSES, ("put",), POLICY_KIND))
    return rights
