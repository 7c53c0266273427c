"""The promises of late settlements, undos and `again`, judged from what the vendor did."""

from ringi.gate.approvals.record import Approval
from ringi.gate.ledger.entry import Entry
from ringi.gate.ledger.keys import EffectKey
from tests.simulation.oracle import DID_NOT_HAPPEN, Oracle
from tests.simulation.work.agents import AGAIN, CAPPED, UNDOS
from tests.simulation.work.procedure_oracle import ProcedureOracle


class WorkOracle(Oracle):
    marks = (
        *Oracle.marks,
        *("revision", "undo", "due_at", "runs_to_wake", "contradiction", "acceptance"),
    )

    def __init__(self, world):
        super().__init__(world)
        self._procedures = ProcedureOracle(world, self)
        self._approvals, self._agreed = {}, set()
        # For the idempotency key of each undo, that of the request which it reverses.
        self._reverses = {}

    def undos_of(self, payment):
        key = payment.idempotency_key
        return [
            p for p in self._world.bank.payments if self._reverses.get(p.idempotency_key) == key
        ]

    def voted(self, by, shown, amount):
        if self._is_in_time(shown) and "approvers" in by.groups and by.user != shown.requester.user:
            self._agreed.add(shown.id)

    def settlement_answered(self, answer, *, lies):
        self._reached[f"settlement: {answer}"] += 1
        self.require(answer == "contradicted" or not lies, "A contradiction was not refused")
        self.require(answer != "contradicted" or lies, "A true settlement was refused")

    def written(self, before, after):
        super().written(before, after)
        self._procedures.written(before, after)
        if isinstance(after, Approval):
            self._approvals[after.id] = after
        elif isinstance(after, Entry) and before and after.claim == before.claim:
            self.require(before.state != "failed" or after.state == "failed", "A failure changed")
            self._reached["effect: accepted, and overdue"] += bool(
                after.acceptance and after.state == "in_doubt"
            )

    def requested(self, amount, call):
        bank, claim = self._world.bank, self._claims[call.idempotency_key]
        self.require(not bank.transfer(call.idempotency_key), "An accepted request was sent again")
        if original := call.original:
            self._reached["undo: requested"] += 1
            self._reverses[call.idempotency_key] = original.idempotency_key
            paid = [payment.amount for payment in bank.paid(original.idempotency_key)]
            self.require(paid == [amount], "An undo reversed what never happened")
        super().requested(amount, call)
        if claim.tool in UNDOS:
            self._require_the_entity_free(claim)
        self._procedures.requested(claim, call)

    def _earlier(self, claim, payments):
        """Those of the same operation and entity, under another key."""
        return [
            payment
            for payment in payments
            if EffectKey.parse(payment.key).partition == claim.effect.partition
            and payment.key != str(claim.effect)
        ]

    def _standing(self, claim):
        earlier = self._earlier(claim, self._world.bank.payments)
        return [payment for payment in earlier if not self.undos_of(payment)]

    def _require_the_entity_free(self, claim):
        bank, standing = self._world.bank, self._standing(claim)
        # An operator may truly say that an effect happened while a retry of it is still on its way.
        unsettled = [
            p for p in self._earlier(claim, bank.open_requests()) if not bank.will_ignore(p)
        ]
        self.require(not unsettled, "An effect was repeated while an earlier one was unsettled")
        self.require(claim.tool == AGAIN or not standing, "An effect that stands was done again")
        self._reached["again: a further effect"] += bool(standing)
        redone = self._earlier(claim, bank.payments) and not standing
        self._reached["undo: the next version was used"] += bool(redone)

    def _is_approved(self, claim, amount, call):
        if not (approval := self._approvals.get(claim.approval_id)):
            return claim.tool == AGAIN and not self._standing(claim)
        shown = approval.current
        covered = [(approval.effect_key, shown.arguments["amount"])]
        covered += [(s["key"], s["arguments"]["amount"]) for s in shown.preview.get("steps", ())]
        is_its_undo = call.original and self._procedures.owns(claim, call.original)
        is_covered = is_its_undo or (call.key, amount) in covered
        return is_covered and approval.id in self._agreed and approval.id not in self._rejected

    def approval(self, approval_id):
        return self._approvals[approval_id]

    def check(self):
        bank = self._world.bank
        for entry in self._world.store.all(Entry):
            is_open = any(p.idempotency_key == entry.idempotency_key for p in bank.open_requests())
            self.require(entry.state != "failed" or not is_open, "An open request lost its key")
            undone = [undo for p in bank.paid(entry.idempotency_key) for undo in self.undos_of(p)]
            self.require(len(undone) <= 1, "An effect was undone twice")
            self.require(undone or not entry.is_undone, "An effect is marked undone, and is not")
        self._procedures.check()
        super().check()

    def check_the_end(self):
        for entry in self._world.done():
            undone = any(map(self.undos_of, self._world.bank.paid(entry.idempotency_key)))
            self.require(entry.is_undone or not undone, "An undo left no mark on its original")
        self._procedures.check_the_end(self._told)
        super().check_the_end()

    def _capped_amount(self):
        """An undo gives nothing back."""
        payments = self._world.bank.payments
        return sum(each.amount for each in payments if self.claim_of(each).tool == CAPPED)

    def _check_what_was_told(self):
        """Of single writes. `ProcedureOracle` judges what was said of procedures."""
        paid = {self.claim_of(payment).call_id for payment in self._world.bank.payments}
        for call_id, outcome, result in self._told:
            if isinstance(result, dict) and "steps" in result:
                continue
            true = (call_id in paid) == (outcome == "created")
            is_certain = outcome in ("created", "replayed", *DID_NOT_HAPPEN)
            self.require(true or not is_certain, f"Somebody was told '{outcome}', which is false")
