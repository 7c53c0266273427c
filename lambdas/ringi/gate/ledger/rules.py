"""The ledger's rules, as pure functions: which entry blocks a call, and how an entry changes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ringi.definitions.tools.later import Accepted
from ringi.definitions.tools.tool import Attributes, Effect
from ringi.gate.ledger.entry import Acceptance, Entry, Head, SettledBy
from ringi.gate.ledger.keys import returned_version
from ringi.gate.ledger.statements import Contradiction
from ringi.gate.runs.record import Run
from ringi.wire.codes import CallError, RelayedCode
from ringi.wire.values import Json

MAX_RETRIES = 3
LONGEST_BACKOFF_SECONDS = 3600


@dataclass(frozen=True)
class EntityHistory:
    """What the ledger holds for one entity and operation."""

    head: Head
    entries: Mapping[str, Entry]

    @property
    def last_done(self) -> Entry | None:
        entries = (self.entries.get(v or "") for v in (self.head.latest, self.head.done_before))
        return next((entry for entry in entries if entry and entry.state == "done"), None)

    @property
    def held(self) -> list[Entry]:
        """The effects that happened or may have, with the latest one last."""
        entries = (entry for entry in self.entries.values() if entry.state != "failed")
        return sorted(entries, key=lambda entry: entry.effect.version == self.head.latest)

    def version_for(self, checked: str) -> str:
        """The version for a repeatable effect's key, given the version that its check returned.

        A version can come back: a subscription may go from free to pro to free. The second "free"
        is a new state, so it gets a key of its own.
        """
        done, earlier = self.last_done, self.entries.get(checked)
        if done and done.is_undone:
            return returned_version(checked, after=done.effect.version)
        if done and (done.effect.was_checked_at(checked) or done.began_from == checked):
            return done.effect.version
        if done and earlier and earlier.state == "done":
            return returned_version(checked, after=done.effect.version)
        return checked

    def holder(self, effect: Effect, version: str, digests: set[str], run: Run) -> Entry | None:
        """The earlier entry, if any, that makes this call replay, conflict or wait.

        `digests` are those of the call's arguments, in each form that they may be stored in.
        """
        latest, done = self.entries.get(self.head.latest or ""), self.last_done
        # An unsettled effect may itself have changed the version, so it blocks every version.
        if latest and not latest.settled:
            return latest
        stands = done and not done.is_undone and done.arguments_digest in digests
        if done and stands and _happened_during(done, run):
            return done
        entry = self.entries.get(version)
        # Do not replay a repeatable effect that is not the latest: a later one may have undone it.
        overtaken = effect.repeatable and entry and entry.state == "done" and entry != done
        return entry if entry and entry.state != "failed" and not overtaken else None

    def time_of_claim(self, now: float, run: Run) -> float:
        """Never before the request or an earlier claim, even if this function's clock is slow.

        Ringi tells from these times which came first.
        """
        return max(now, run.requested_at, *(entry.claimed_at for entry in self.entries.values()))

    def claimed(self, version: str) -> Head:
        done = self.last_done
        return self.head.but(latest=version, done_before=done.effect.version if done else None)


def _happened_during(entry: Entry, run: Run) -> bool:
    latest = max(entry.claimed_at, entry.settled_at or 0)
    return entry.run_id == run.id or latest >= run.requested_at


def dispatch_times(effect: Effect, lease_until: float) -> dict[str, Any]:
    quiet_at = lease_until + effect.lands_within.total_seconds()
    return {"lease_until": lease_until, "quiet_at": quiet_at, "due_at": lease_until}


def done(entry: Entry, now: float, by: SettledBy, result: Json, note: str | None = None) -> Entry:
    if said := entry.early_failure:
        entry = entry.but(contradiction=Contradiction(statement=said, claim=entry.claim))
    return _settled(entry, now, by).but(state="done", result=result, error=None, message=note)


def failed(
    entry: Entry, now: float, by: SettledBy, error: CallError | RelayedCode, message: str
) -> Entry:
    return _settled(entry, now, by).but(state="failed", error=error, message=message)


def _settled(entry: Entry, now: float, by: SettledBy) -> Entry:
    """Every settlement passes through here, so none can leave a run waiting for it."""
    return entry.but(
        settled_at=now,
        settled_by=by,
        # A settled undo stays due until the gate has marked its original.
        due_at=now if entry.original else None,
        original=entry.original and entry.original.but(arguments={}, result=None),
        attributes=Attributes(),
        early_failure=None,
        # A correction asks the entry's own run whether it was still there to hear this.
        acted_on=entry.acted_on or any(run_id != entry.run_id for run_id in entry.waiting_runs),
        waiting_runs=(),
        runs_to_wake=tuple(dict.fromkeys((*entry.runs_to_wake, *entry.waiting_runs))),
    )


def accepted(entry: Entry, effect: Effect, now: float, answer: Accepted) -> Entry:
    """A claim is accepted once. A lookup that keeps saying so cannot put off its deadline."""
    if entry.acceptance:
        return entry
    until = now + answer.within.total_seconds()
    changed = entry.but(
        state="accepted",
        acceptance=Acceptance(reference=answer.reference, at=now, until=until),
        quiet_at=now,
        error=None,
        message=None,
    )
    return changed.but(due_at=next_try(changed, now) if effect.lookup else until)


def is_overdue(entry: Entry, now: float) -> bool:
    return entry.state == "accepted" and bool(entry.acceptance and now >= entry.acceptance.until)


def overdue(entry: Entry) -> Entry:
    """Mark an accepted entry in doubt because its time has passed."""
    message = "The service accepted it, and has not reported an outcome in the time expected."
    return entry.but(state="in_doubt", error="outcome_unknown", message=message)


def unasked(entry: Entry) -> Entry:
    """Stop asking about an entry. An accepted one still falls due when its time passes."""
    acceptance = entry.acceptance if entry.state == "accepted" else None
    return entry.but(due_at=acceptance.until if acceptance else None)


def moved_past(entry: Entry, seen: Entry) -> bool:
    """Whether an outcome of the dispatch `seen` is stale: the entry is settled or was resent."""
    return entry.fence != seen.fence or entry.settled


def is_quiet(entry: Entry, now: float) -> bool:
    """Whether no request of this entry can still land downstream."""
    return entry.state != "pending" and now >= entry.quiet_at


def key_is_remembered(entry: Entry, effect: Effect, at: float) -> bool:
    """Whether the downstream still knows the idempotency key at the time `at`.

    A tool with no `key_remembered_for` is taken to keep lasting records, which its lookup reads.
    """
    remembered = effect.key_remembered_for
    return remembered is None or at < entry.claimed_at + remembered.total_seconds()


def lease_expired(entry: Entry, now: float) -> bool:
    return entry.state == "pending" and now >= entry.lease_until


def abandoned(entry: Entry, now: float) -> Entry:
    """Mark an entry in doubt because its invocation died without recording an outcome."""
    return entry.but(state="in_doubt", error="lease_expired", due_at=now)


def doubted(entry: Entry, effect: Effect, now: float, error: CallError | RelayedCode) -> Entry:
    """Mark an entry in doubt because its tool failed. `lands_within` counts from `now`."""
    if entry.acceptance:
        return entry
    quiet_at = now + effect.lands_within.total_seconds()
    due_at = now if effect.lookup or effect.key_remembered_for or entry.early_failure else None
    return entry.but(state="in_doubt", error=error, quiet_at=quiet_at, due_at=due_at)


def may_retry(entry: Entry, effect: Effect, lease_until: float) -> bool:
    """Whether a retry would land, at the latest, while the downstream still knows the key."""
    if effect.key_remembered_for is None or entry.retries >= MAX_RETRIES or entry.acceptance:
        return False
    return key_is_remembered(entry, effect, lease_until + effect.lands_within.total_seconds())


def retried(entry: Entry, effect: Effect, lease_until: float) -> Entry:
    return entry.but(
        state="pending",
        fence=entry.fence + 1,
        retries=entry.retries + 1,
        **dispatch_times(effect, lease_until),
    )


def next_try(entry: Entry, now: float) -> float:
    """When to try next to settle an entry: at its `quiet_at`, and then with exponential backoff."""
    if now < entry.quiet_at:
        return entry.quiet_at
    later = now + min(max(now - entry.quiet_at, 1), LONGEST_BACKOFF_SECONDS)
    if not (entry.state == "accepted" and entry.acceptance):
        return later
    return min(later, entry.acceptance.until if now < entry.acceptance.until else now + 1)
