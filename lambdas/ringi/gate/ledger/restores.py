"""Ask the downstream before a write, if the ledger was restored from a backup.

A restored ledger may lack effects that happened after the backup was taken.
"""

from ringi.definitions.tools.arguments import Arguments
from ringi.definitions.tools.later import Failed
from ringi.definitions.tools.tool import AnyTool, Effect
from ringi.gate.ledger import rules
from ringi.gate.ledger.dispatch import context_of
from ringi.gate.ledger.entry import Entry, idempotency_key
from ringi.gate.ledger.lookups import look_up
from ringi.gate.ledger.transitions import record
from ringi.gate.services import CallServices
from ringi.gate.tool_code.failures import Failure
from ringi.gate.tool_code.runner import Returned

# How many claims to look up. The lost records may have reached a later claim, and each claim has
# its own idempotency key.
CLAIMS_ASKED = 3
_FOUND = (
    "This had already been done before the records were restored, perhaps with other arguments."
)


def ask_downstream(
    deployment: CallServices, tool: AnyTool, effect: Effect, entry: Entry, args: Arguments
) -> Entry | None:
    """The entry, marked done or left to an operator, if the tool must not run. Otherwise None."""

    def for_an_operator(latest: Entry) -> Entry:
        return rules.doubted(latest, effect, deployment.now(), "restored").but(due_at=None)

    if not (lookup := effect.lookup):
        return record(deployment, entry, for_an_operator)
    for claim in range(entry.claim, entry.claim + CLAIMS_ASKED):
        key = idempotency_key(deployment.wiring.deployment_id, entry.effect, claim)
        found = look_up(tool, lookup, args, context_of(entry.but(idempotency_key=key)))
        # From a tool that may be accepted, None can mean that the effect is still under way.
        if not (isinstance(found, Failed) or (found is None and not tool.may_accept)):
            break
    else:
        return None
    if not isinstance(found, Returned):
        return record(deployment, entry, for_an_operator)
    result = found.value
    # We cannot tell whose effect it was, so keep its result only if it cannot be private to another
    # user.
    may_see = effect.shared_result or effect.per_caller or effect.is_keyless
    kept = result if may_see and not isinstance(result, Failure) else None
    return record(
        deployment, entry, lambda e: rules.done(e, deployment.now(), "lookup", kept, _FOUND)
    )
