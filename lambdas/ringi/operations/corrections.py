"""Correct how an effect was settled. A correction changes the record, and runs nothing."""

from ringi.core.errors import Conflicting, ToolError
from ringi.core.identity import same_person
from ringi.core.storage.store import Change, retry_lost_races
from ringi.definitions.agents import all_tools
from ringi.definitions.tools.arguments import validate
from ringi.gate.calls.procedure_indexes import is_made_by_a_procedure
from ringi.gate.ledger import rules
from ringi.gate.ledger.entry import Entry
from ringi.gate.ledger.places import Place, find_place
from ringi.gate.ledger.secret import secret_for
from ringi.gate.ledger.statements import Statement
from ringi.gate.ledger.transitions import transition
from ringi.gate.services import CallServices
from ringi.loop.agent_run import agent_run_key
from ringi.loop.conversation.turns import read_turn
from ringi.operations.effects import DID_NOT_HAPPEN, get_effect, may_still_land, require_fence
from ringi.operations.stated_results import operators_result
from ringi.wire.callers import Caller
from ringi.wire.values import Json


@retry_lost_races
def correct(
    deployment: CallServices,
    caller: Caller,
    key_or_id: str,
    *,
    happened: bool,
    result: Json,
    reason: str,
    fence: int | None = None,
    confirm_difference: bool = False,
    corrections: int | None = None,
) -> Entry:
    """A new result applies at once. The other outcome applies once two operators have stated it."""
    entry, now = get_effect(deployment, caller, key_or_id), deployment.now()
    require_fence(entry, fence)
    if not entry.settled:
        raise Conflicting("not_settled", f"The effect is {entry.state}. Settle it instead.")
    if entry.is_erased:
        raise Conflicting("erased", "The effect's details have been erased.")
    if happened:
        tool = deployment.catalog.tool(entry.tool)
        result = operators_result(tool, entry, result, confirmed=confirm_difference)
    same_outcome = happened == (entry.state == "done")
    if same_outcome and result == entry.result:
        return entry
    if corrections not in (None, entry.corrections):
        detail = f"{entry.settled_by_user} has corrected the effect since you looked."
        raise Conflicting("already_corrected", detail, user=entry.settled_by_user or "")
    statement = Statement(happened=happened, result=result, message=reason, by=caller, at=now)
    if not same_outcome:
        return _change_the_outcome(deployment, entry, statement)
    changed = _corrected(entry, statement).but(result=result, message=None)
    # A new result does not answer anyone who says that it did not happen.
    changed = changed.but(proposed_correction=entry.proposed_correction)
    if entry.contradiction and not entry.contradiction.statement.happened:
        changed = changed.but(contradiction=entry.contradiction)
    deployment.commit([changed, entry.later_event("effect.corrected", now, caller, reason=reason)])
    return changed


@retry_lost_races
def uphold(deployment: CallServices, caller: Caller, key_or_id: str, reason: str) -> Entry:
    """Say that the record is right, against a contradiction or another operator's correction."""
    entry = get_effect(deployment, caller, key_or_id)
    if not entry.is_questioned:
        return entry
    changed = _unquestioned(entry)
    event = entry.later_event("effect.upheld", deployment.now(), caller, reason=reason)
    deployment.commit([changed, event])
    return changed


def why_final(deployment: CallServices, entry: Entry) -> str | None:
    """Why it can no longer be changed whether this settled effect happened, if it cannot."""
    return _acted_on(deployment, entry, _place_of(deployment, entry))


def _change_the_outcome(deployment: CallServices, entry: Entry, statement: Statement) -> Entry:
    now, caller, place = statement.at, statement.by, _place_of(deployment, entry)
    if (cause := _acted_on(deployment, entry, place)) or not place:
        raise Conflicting("acted_on", f"Whether it happened can no longer be changed. {cause}")
    if not (statement.happened or rules.is_quiet(entry, now)):
        raise may_still_land(entry.quiet_at - now)
    first, reason = entry.proposed_correction, statement.message
    agrees = first and first.result == statement.result
    if first and agrees and same_person(first.by, caller):
        return entry
    if not (first and agrees):
        event = entry.later_event(
            "effect.correction_proposed", now, caller, happened=statement.happened, reason=reason
        )
        deployment.commit([changed := entry.but(proposed_correction=statement), event])
        return changed

    if statement.happened:
        changed = rules.done(entry, now, "operator", statement.result)
    else:
        changed = rules.failed(
            entry.but(result=None), now, "operator", "not_performed", DID_NOT_HAPPEN
        )
    changed = _corrected(changed, statement)
    changes: list[Change] = [
        *transition(entry, changed, now, caller, reason),
        entry.later_event("effect.corrected", now, caller, reason=reason, first=first.by.user),
        # Every claim rewrites these two, so none can slip in between the check and the change.
        place.history.head,
        place.spellings,
    ]
    if statement.happened and entry.reservation:
        changes += entry.reservation.take_regardless()
    deployment.commit(changes)
    return changed


def _corrected(entry: Entry, statement: Statement) -> Entry:
    return _unquestioned(entry).but(
        settled_by="operator",
        settled_by_user=statement.by.user,
        settled_reason=statement.message,
        corrections=entry.corrections + 1,
        corrected_at=statement.at,
    )


def _unquestioned(entry: Entry) -> Entry:
    contradiction = entry.contradiction and entry.contradiction.but(dismissed=True)
    return entry.but(contradiction=contradiction, proposed_correction=None)


def _place_of(deployment: CallServices, entry: Entry) -> Place | None:
    """None if today's tool cannot say what the entry's entity is."""
    tool, store = deployment.catalog.tool(entry.tool), deployment.store
    if not (tool and (effect := tool.effect)):
        return None
    try:
        entity = validate(tool, entry.arguments).entity
    except ToolError:
        return None
    secret = secret_for(deployment, entity, effect)
    return find_place(
        store,
        effect,
        entry.caller,
        effect.ledger_entity(entity, entry.caller),
        secret=secret,
        checked_as=entry.effect.entity,
        versions=[entry.effect.version],
    )


def _acted_on(deployment: CallServices, entry: Entry, place: Place | None) -> str | None:
    undos = (
        tool.effect.undo for tool in all_tools(deployment.catalog.agents.values()) if tool.effect
    )
    if entry.undo:
        return "An undo of it has started."
    if entry.original or any(undo and undo.name == entry.tool for undo in undos):
        return "Its tool undoes other effects, whose records depend on it."
    if not place:
        return "Its tool is no longer deployed as it was."
    head, version = place.history.head, entry.effect.version
    is_reopened = version.isdecimal() and head.open_version > int(version)
    if place.rival or place.key.entity != entry.effect.entity or head.latest != version:
        return "A later effect has been started on the same thing."
    if is_reopened and not _is_repeatable(deployment, entry):
        return "Its next version has been opened."
    if entry.acted_on:
        return "Another call has been given its outcome, and has gone on from it."
    if _its_run_went_on(deployment, entry):
        return "Its run has been given its outcome, and has gone on from it."
    return None


def _is_repeatable(deployment: CallServices, entry: Entry) -> bool:
    tool = deployment.catalog.tool(entry.tool)
    return bool(tool and tool.effect and tool.effect.repeatable)


def _its_run_went_on(deployment: CallServices, entry: Entry) -> bool:
    """A run that ended before it knew the outcome reads it from the ledger each time."""
    if entry.settled_by in ("tool", "retry"):
        return True
    run = deployment.store.get(agent_run_key(entry.effect.tenant, entry.run_id))
    if not run:
        return False
    if not run.ended:
        return True
    if is_made_by_a_procedure(entry.call_id):
        # A procedure waits for its step, so it hears the outcome unless its run has ended first.
        ended_by = (run.ended_at or 0) + deployment.options.lease_margin_seconds
        return (entry.settled_at or 0) <= ended_by
    if not (turn := read_turn(deployment.store, run)):
        return False
    for step in turn.steps:
        for proposal in step.reply.proposals:
            if proposal.ref.id == entry.call_id:
                reported = (each.result for each in step.reports if each.ref == proposal.ref)
                heard = step.told[proposal.ref.index] if step.told else next(reported, None)
                return bool(heard and not heard.watch)
    return True
