"""A world with effects that settle later, undos and procedures."""

from ringi.core.errors import Conflicting, Refused, TryAgain
from ringi.gate.ledger.entry import Entry
from ringi.gate.ledger.keys import EffectKey
from ringi.operations.settlements import Settlement, Settler, settle
from ringi.operations.undos import request_undo
from tests.simulation.work.agents import AGENTS
from tests.simulation.work.oracle import WorkOracle
from tests.simulation.work.vendor import Vendor, reference_of
from tests.simulation.world import World


class Workshop(World):
    oracle_kind, bank_kind = WorkOracle, Vendor

    def __init__(self, settled_by, seed=0):
        super().__init__(AGENTS[settled_by], seed)
        self.bank.is_late = AGENTS[settled_by].tools[0].may_accept
        self.bank.on_accepted = self._webhook_may_come_early
        # The chance that a webhook overtakes the vendor's answer to the tool.
        self.haste = 0.0
        # Each transfer whose outcome Ringi has acknowledged, with the name that was used for it.
        self.acknowledged = []
        # The references whose report a slow clock has dated before their claim. Ringi may take such
        # a report to be about something else, and then waits for another.
        self._too_early = set()

    def webhook(self, transfer, named_by="idempotency_key", *, lies=False):
        """The vendor reports a transfer's outcome. A lie says the opposite."""
        return self.scheduler.run("webhook", lambda _: self._send(transfer, named_by, lies))

    def _send(self, transfer, named_by, lies):
        payment, happened = transfer.payment, transfer.happened != lies
        tool = EffectKey.parse(payment.key).operation
        name = reference_of(payment) if named_by == "reference" else payment.idempotency_key
        result = {"amount": payment.amount} if happened else None
        sent = Settlement(tool=tool, happened=happened, result=result, **{named_by: name})
        claimed_at = self.oracle.claim_of(payment).claimed_at
        if named_by == "reference" and self.scheduler.clock() < claimed_at:
            self._too_early.add(name)
        try:
            settler = Settler(name="grant:webhook", tools=(tool,), tenant=payment.order[0])
            outcome = settle(self.deployment, settler, sent).outcome
        except Conflicting as refusal:
            self.oracle.settlement_answered(refusal.code, lies=lies)
            raise
        self.oracle.settlement_answered(outcome, lies=lies)
        if outcome == "kept" and name in self._too_early:
            self.scheduler.reached["skew: a settlement was dated before its claim"] += 1
        else:
            self.acknowledged.append((transfer, named_by))
        return outcome

    def _webhook_may_come_early(self, transfer):
        dice = self.scheduler.dice
        if dice.random() >= self.haste:
            return
        self.scheduler.reached["settlement: before the tool returned"] += 1
        self.bank.decide(transfer, dice.random() < 0.7)
        named_by = dice.choice(["reference", "idempotency_key"])
        try:
            for lies in (False, True)[: dice.randint(1, 2)]:
                self._send(transfer, named_by, lies)
        except (Refused, TryAgain):
            # It is the webhook's request that failed, and the tool knows nothing of that.
            return

    def undo(self, by, entry):
        def work(_):
            return request_undo(self.deployment, by, entry.effect.id, None, None)

        return self.scheduler.run("undo", work, points=8)

    def resolve(self, entry):
        """An operator has the vendor decide before saying what it did."""
        if transfer := self.bank.transfer(entry.idempotency_key):
            self.bank.decide(transfer, True)
        return super().resolve(entry)

    def help_out(self):
        for transfer in self.bank.undecided():
            self.bank.decide(transfer, True)
            self.webhook(transfer)
        super().help_out()

    def is_at_rest(self):
        marking = any(entry.is_being_undone for entry in self.store.all(Entry))
        return super().is_at_rest() and not marking and not self.bank.undecided()

    def done(self):
        return [entry for entry in self.store.all(Entry) if entry.state == "done"]
