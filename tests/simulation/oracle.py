"""The promises, judged from what people did and were told, and from what the bank paid."""

from collections import Counter, defaultdict

from ringi.core.storage.store import Counter as Total
from ringi.gate.approvals.record import Approval
from ringi.gate.ledger.entry import Entry
from ringi.loop.agent_run import AgentRun
from tests.simulation.agents import APPROVAL_SECONDS, TWO_APPROVERS_OVER

DID_NOT_HAPPEN = ("conflict", "denied", "rejected", "sent_back", "expired", "error")


class Oracle:
    # What may change in a done effect. A replay marks it, so that operators can no longer change
    # its outcome.
    marks = ("acted_on",)

    def __init__(self, world):
        self._world, self._reached = world, world.scheduler.reached
        # Noted, not raised: the code under test would catch an exception.
        self.violations = []
        self._claims, self._roots = {}, {}
        self._votes, self._rejected = defaultdict(list), set()
        self._told, self._nothing_changed, self._ended = [], set(), set()
        self._identical = defaultdict(list)

    def require(self, holds, promise):
        if not holds:
            self.violations.append(promise)

    def voted(self, by, shown, amount):
        """Noted when it is sent, because its response may be lost."""
        if (
            self._is_in_time(shown)
            and "approvers" in by.groups
            and by.tenant == shown.requester.tenant
        ):
            seen = (shown.effect_key, amount)
            # The preview of an edit is built after the editor has sent it.
            preview = None if self._is_an_edit(shown, amount) else shown.current.preview
            self._votes[shown.id].append((by.user, seen, preview))

    def _is_an_edit(self, shown, amount):
        return amount != shown.current.arguments["amount"]

    def _is_in_time(self, shown):
        """By the slowest clock."""
        slowest = self._world.now - self._world.scheduler.skew / 2
        return slowest < shown.created_at + APPROVAL_SECONDS

    def rejected(self, approval_id):
        self._rejected.add(approval_id)

    def called(self, intent, made):
        self._reached["toolbox: attached" if made.attached else "toolbox: a new run"] += 1
        self._identical[intent].append(made.run)
        open_runs = {run.id for run in self._identical[intent]} - self._ended
        self.require(len(open_runs) <= 1, "Identical calls are open side by side")

    def told(self, call_id, outcome, result):
        self._reached[f"told: {outcome}"] += 1
        self._told.append((call_id, outcome, result))

    def model_heard(self, call_id, heard):
        self.told(call_id, heard["outcome"], heard.get("result"))

    def answered(self, run, answer):
        if "Nothing was changed" in answer:
            self._nothing_changed.add(run.id)

    def written(self, before, after):
        if isinstance(after, Entry):
            self._entry_written(before, after)
        elif isinstance(after, Approval) and before:
            self.require(before.status == "pending", "A final decision was changed")
            shown = self._world.scheduler.current.shown.get(after.id)
            self.require(shown in (None, before.current), "A vote counted for a call nobody saw")
            self._reached[f"approval: {after.status}".replace("pending", "a vote of two")] += 1
            self._reached["approval: edited"] += len(after.versions) > len(before.versions)
        elif isinstance(after, AgentRun):
            self._roots[after.id] = after.root_id
            if after.ended and after.id not in self._ended:
                self._ended.add(after.id)
                self._reached[f"run: {after.reason or after.status}"] += 1

    def _entry_written(self, before, after):
        operation, key = self._world.scheduler.current, str(after.effect)
        if before and before.state == "done":
            was, now = (each.model_dump(exclude=set(self.marks)) for each in (before, after))
            self.require(was == now and after.acted_on >= before.acted_on, "A done effect changed")
            return
        if not before or after.claim > before.claim:
            self._claims[after.idempotency_key] = after
            self.require(after.run_id not in self._ended, "A run claimed a key after it had ended")
            self._reached["claim: again, after a failure"] += before is not None
            self._reached["claim: a later version"] += after.effect.version not in ("0", "1")
        if not before or after.fence > before.fence:
            operation.fences[key] = after.fence
        elif after.state != before.state:
            holder = operation.fences.get(key) == before.fence
            leased = (
                before.state == "pending" and self._world.scheduler.clock() < before.lease_until
            )
            late = key in operation.fences and not holder
            entitled = holder or after.settled_by == "service" or not (leased or late)
            self.require(entitled, "A late attempt overwrote a later one")
            self._reached[f"effect: {after.state} by {after.settled_by or after.error}"] += 1

    def requested(self, amount, call):
        """A request is about to leave for the bank."""
        flying = self._world.bank.open_for(call.key)
        self.require(not flying, "A key was dispatched while an earlier request could still land")
        approved = self._is_approved(self._claims[call.idempotency_key], amount, call)
        self.require(approved, "A payment was requested without a matching approval")
        if self._world.is_repeatable:
            self._repeatable_requested(self._claims[call.idempotency_key], amount, call)

    def _repeatable_requested(self, claim, amount, call):
        bank, order = self._world.bank, (claim.effect.tenant, claim.effect.entity)
        flying = [
            each for each in bank.in_flight if each.order == order and not bank.will_ignore(each)
        ]
        self.require(not flying, "A version began while an earlier one could still land")
        if paid := [each for each in bank.payments if each.order == order and each.key != call.key]:
            self._reached["repeatable: done again, at a new version"] += 1
            runs = {self._request_of(each) for each in (claim, self.claim_of(paid[-1]))}
            is_a_repeat = len(runs) == 1 and paid[-1].amount == amount
            self.require(not is_a_repeat, "One request had the same effect twice")

    def claim_of(self, payment):
        return self._claims[payment.idempotency_key]

    def _request_of(self, claim):
        """The run that a person started."""
        return self._roots[claim.run_id]

    def _is_approved(self, claim, amount, call):
        operation = self._world.scheduler.current
        retry = operation.fences[call.key] > claim.fence
        voters = {
            user
            for user, seen, preview in self._votes[claim.call_id]
            if seen == (call.key, amount) and (retry or preview in (None, operation.preview))
        } - {call.caller.user}
        needed = self._approvers_needed(claim, amount)
        self._reached["payment: with two approvers"] += needed == 2
        return len(voters) >= needed and claim.call_id not in self._rejected

    def _approvers_needed(self, claim, amount):
        return 2 if amount > TWO_APPROVERS_OVER else 1

    def check(self):
        """What holds at every moment."""
        bank = self._world.bank
        keys = Counter(payment.key for payment in bank.payments)
        self.require(max(keys.values(), default=0) <= 1, "A key was paid twice")
        for entry in self._world.store.all(Entry):
            paid = [payment.amount for payment in bank.paid(entry.idempotency_key)]
            if entry.state == "done":
                self.require(paid == [entry.arguments["amount"]], "A done effect has no payment")
            self.require(entry.state != "failed" or not paid, "A failed effect was paid")
        assert not self.violations, self.violations[0]

    def check_the_end(self):
        """What holds once every fault has passed, and every repair has run."""
        store, payments = self._world.store, self._world.bank.payments
        self.require(all(run.ended for run in store.all(AgentRun)), "A run never ended")
        self.require(all(e.settled for e in store.all(Entry)), "An effect was never settled")
        pending = [approval for approval in store.all(Approval) if approval.status == "pending"]
        self.require(not pending, "An approval outlived its run")
        self.require(self._world.is_at_rest(), "An execution outlived its run")
        reserved = sum(total.used for total in store.all(Total) if "amount" in total.name)
        self.require(reserved == self._capped_amount(), "The amount cap lost count")

        claims = list(map(self.claim_of, payments))
        paying_runs = {*(claim.run_id for claim in claims), *map(self._request_of, claims)}
        self.require(not paying_runs & self._nothing_changed, "A run denied its own payment")
        self._check_what_was_told()
        self.check()

    def _capped_amount(self):
        return sum(payment.amount for payment in self._world.bank.payments)

    def _check_what_was_told(self):
        payments = self._world.bank.payments
        paid = {self._claims[payment.idempotency_key].call_id: payment for payment in payments}
        for call_id, outcome, result in self._told:
            if outcome == "created":
                true = call_id in paid and result == {"amount": paid[call_id].amount}
            elif outcome == "replayed":
                amount = self._world.amount_of(call_id)
                true = call_id not in paid and result == {"amount": amount}
                true = true and amount in [payment.amount for payment in payments]
            else:
                true = outcome not in DID_NOT_HAPPEN or call_id not in paid
            self.require(true, f"Somebody was told '{outcome}', and the payments disagree")
