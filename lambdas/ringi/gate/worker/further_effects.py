"""What `Effect(again=…)` makes of a call on an entity that already has an effect. Pure."""

from ringi.core.identity import same_person
from ringi.gate.calls.results import Result, errored, unsuccessful
from ringi.gate.ledger.entry import Entry
from ringi.gate.ledger.rules import EntityHistory
from ringi.gate.ledger.series import MAX_SERIES, Series, numbered
from ringi.wire.callers import Caller

NO_SUCH_EFFECT = errored(
    "invalid_arguments",
    "follows must be the key of an effect of this tool that is done on the same entity.",
)
_TOO_MANY = unsuccessful(
    "conflict",
    "conflict",
    f"This operation was already done {MAX_SERIES} times on this entity, which is the limit. "
    "This call did not run.",
)


def named_effect(history: EntityHistory, follows: str) -> Entry | None:
    return next((e for e in numbered(history) if follows in (str(e.effect), e.effect.id)), None)


def with_latest_key(replay: Result, history: EntityHistory) -> Result:
    """A model is told no keys otherwise, and so could never name the effect that a call follows."""
    latest = Series.of(history).standing[-1].effect
    return replay.but(message=f"{replay.message} The key of the latest such effect is {latest}")


def obstacle(
    history: EntityHistory, follows: str | None, digests: set[str], caller: Caller
) -> Entry | Result | None:
    """The earlier effect or the refusal that answers the call, or None if it may ask for more."""
    series, named = Series.of(history), named_effect(history, follows) if follows else None
    # A call that names an effect knows of that one, so only a later one can be its own first try.
    after = int(named.effect.version) if named else 0
    unknown = [entry for entry in series.standing if int(entry.effect.version) > after]
    if same := [entry for entry in unknown if entry.arguments_digest in digests]:
        return max(reversed(same), key=lambda entry: same_person(entry.caller, caller))
    if unsettled := [e for e in history.held if not e.settled or e.is_being_undone]:
        return unsettled[-1]
    if named and unknown:
        message = (
            f"Another effect has already followed that one. The latest is {unknown[-1].effect}. "
            "This call did not run."
        )
        return unsuccessful("conflict", "conflict", message)
    return _TOO_MANY if len(series.done) >= MAX_SERIES else None
