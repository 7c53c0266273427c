"""Which of a run's calls its user must hear about, whatever the model said of them. Pure."""

from dataclasses import dataclass, replace

from ringi.core.values import folded
from ringi.gate.calls.results import EFFECT_UNKNOWN, NOT_APPROVED, NOT_FINAL, SUCCESSES, Result
from ringi.loop.conversation.messages import ProposedCall
from ringi.loop.conversation.turns import Turn
from ringi.loop.delegation.gaps import unanswered
from ringi.wire.values import Json, JsonObject


@dataclass(frozen=True)
class Write:
    """A call that could have changed something, or a plan that was turned down."""

    proposal: ProposedCall
    result: Result
    # Its outcome was unknown when a model last heard of it.
    was_in_doubt: bool
    # It was made below a delegate, and some delegate failed before it could give an account.
    unaccounted: bool = False
    # The arguments of earlier calls on the same thing, which failed before this one succeeded.
    in_place_of: tuple[JsonObject, ...] = ()

    @property
    def arguments(self) -> JsonObject:
        """As an approver may have edited them."""
        edited = self.result.arguments
        return self.asked_for if edited is None else _given(edited)

    @property
    def asked_for(self) -> JsonObject:
        return _given(self.proposal.arguments)

    @property
    def subject(self) -> tuple[str, str]:
        return self.proposal.ref.tool, folded(self.proposal.entity or "")

    @property
    def succeeded(self) -> bool:
        return self.result.outcome in SUCCESSES

    @property
    def unknown(self) -> bool:
        unsettled = self.result.outcome in NOT_FINAL
        return unsettled or self.proposal.left_in_doubt(self.result)

    @property
    def not_done(self) -> bool:
        in_part = any(step.has_acted for step in self.result.steps)
        return not (self.succeeded or self.unknown or in_part)

    @property
    def only_ran(self) -> bool:
        """It succeeded, but its tool does not say whether it reads or writes."""
        return self.result.outcome == "ok" and self.proposal.undeclared


def writes_to_tell(turn: Turn, *, answered: bool) -> list[Write]:
    """In the order in which they were made. `answered` says that the model finished its answer.

    A write that went as the model asked is left to the model's answer. It is listed only beside
    one that did not, since "not done" alone would suggest that nothing was done. A replay is
    listed, because a model may report it as a second refund. So is the write that it repeats.
    """
    writes = _without_corrected(_writes(turn))
    if not answered:
        return writes
    failed_tools = {write.proposal.ref.tool for write in writes if write.not_done}
    replayed = {write.result.key for write in writes if write.result.outcome == "replayed"}

    def is_news(write: Write) -> bool:
        changed = write.result.arguments is not None or write.in_place_of
        if changed or write.was_in_doubt or write.result.steps or not write.succeeded:
            return True
        if write.result.key and write.result.key in replayed:
            return True
        beside_a_failure = (
            write.proposal.ref.tool in failed_tools if write.only_ran else bool(failed_tools)
        )
        return beside_a_failure or write.unaccounted

    return list(filter(is_news, writes))


def _given(arguments: JsonObject) -> JsonObject:
    return {name: value for name, value in arguments.items() if value is not None}


def _writes(turn: Turn) -> list[Write]:
    calls, child_failed = [], bool(unanswered(turn))
    for step in turn.steps:
        heard = step.told or step.results
        calls += [
            Write(proposal, result, told.outcome in EFFECT_UNKNOWN)
            for (proposal, result), told in zip(step.calls(), heard, strict=True)
        ]
        calls += [Write(c.proposal, c.result, c.was_in_doubt, child_failed) for c in step.below]
    plans = [call for call in calls if call.proposal.is_plan and not call.proposal.refusal]
    # A later plan takes the place of one that was turned down.
    last_plans = {plan.proposal.ref.run_id: plan for plan in plans}.values()
    turned_down = [plan for plan in last_plans if plan.result.outcome in NOT_APPROVED]
    return [c for c in calls if c.proposal.may_act or c.proposal.made_up or c in turned_down]


def _without_corrected(writes: list[Write]) -> list[Write]:
    """A failure gives way to a later success of the same write."""
    kept: list[Write] = []
    for write in writes:
        if write.succeeded:
            failures = [each for each in kept if each.not_done and _makes_good(write, each)]
            kept = [each for each in kept if each not in failures]
            write = replace(
                write,
                was_in_doubt=any(each.was_in_doubt for each in (write, *failures)),
                in_place_of=tuple(each.arguments for each in failures if not _is_same(write, each)),
            )
        kept.append(write)
    return kept


def _follows(later: Write, earlier: Write) -> bool:
    """Calls of one reply were made together, so neither corrects the other."""
    one, other = later.proposal.ref, earlier.proposal.ref
    return (one.run_id, one.step) != (other.run_id, other.step)


def _makes_good(success: Write, failure: Write) -> bool:
    if not _follows(success, failure):
        return False
    if failure.proposal.made_up:
        return success.asked_for == failure.asked_for
    if success.proposal.ref.tool != failure.proposal.ref.tool:
        return False
    return (
        success.subject == failure.subject
        if failure.proposal.entity
        else _is_same(success, failure)
    )


def _is_same(success: Write, failure: Write) -> bool:
    """Whether the model asked for the same thing again, at most mending the form of its call."""
    before, after = failure.arguments, success.asked_for
    if not (failure.proposal.refusal and failure.result.outcome == "error"):
        return before == after
    return all(_as_read(before[name]) == _as_read(after[name]) for name in before.keys() & after)


def _as_read(value: Json) -> str:
    """To a person, "1,000" and 1000 are the same value."""
    return folded(str(value)).replace(",", "")
