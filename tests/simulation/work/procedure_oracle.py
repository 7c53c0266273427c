"""The promises of a procedure: its order, its halts, and how it ends."""

from collections import defaultdict
from dataclasses import dataclass, field

from ringi.gate.ledger.entry import Entry
from ringi.gate.runs.procedures import ProcedureRecord
from ringi.gate.runs.record import Run
from ringi.operations.procedures import list_procedures, step_states
from tests.simulation.world import person

UNSETTLED = ("pending", "accepted", "in_doubt")


@dataclass
class Course:
    """What one procedure has done so far."""

    on_failure: str = ""
    # The idempotency keys of its steps and undos.
    claims: set[str] = field(default_factory=set)
    # The number of each step that it has sent, and of each whose undo it has sent.
    steps: list[int] = field(default_factory=list)
    undos: list[int] = field(default_factory=list)
    # The approvals under which it has halted.
    halted_under: set[str] = field(default_factory=set)


class ProcedureOracle:
    def __init__(self, world, oracle):
        self._world, self._oracle, self._require = world, oracle, oracle.require
        self._reached = world.scheduler.reached
        self._runs, self._records, self._courses = {}, {}, defaultdict(Course)
        # For an idempotency key, the id of the procedure that claimed it.
        self._owners = {}

    def owns(self, claim, original):
        """Whether one procedure made both an effect and this claim."""
        owner = self._owners.get(claim.idempotency_key)
        return owner and owner == self._owners.get(original.idempotency_key)

    def written(self, before, after):
        if isinstance(after, ProcedureRecord):
            self._records[after.id] = after
        elif isinstance(after, Run):
            self._runs[after.id] = after
            if after.procedure:
                self._cursor_moved(before.procedure, after.procedure)
        elif isinstance(after, Entry) and (not before or after.claim > before.claim):
            self._claimed(after, self._runs[after.run_id])

    def _cursor_moved(self, before, cursor):
        course = self._courses[cursor.call_id]
        course.on_failure = cursor.on_failure
        self._reached["procedure: asked for a new approval"] += cursor.renewing
        if cursor.awaits:
            self._reached[f"procedure: halted on {'an undo' if cursor.undoing else 'a step'}"] += 1
            course.halted_under.add(cursor.approval_id)
        is_granted = before and cursor.open_call not in (None, before.open_call)
        if is_granted and not cursor.undoing and cursor.approval_id in course.halted_under:
            expires_at = self._oracle.approval(cursor.approval_id).expires_at
            operation = self._world.scheduler.current
            in_time = operation.began + operation.ahead < expires_at
            self._require(in_time, "A halted procedure went on under an expired approval")

    def _claimed(self, entry, run):
        if run.procedure:
            self._owners[entry.idempotency_key] = run.procedure.call_id
            self._courses[run.procedure.call_id].claims.add(entry.idempotency_key)
            self._require(entry.original or not run.leaving, "A step began after a cancellation")

    def requested(self, claim, call):
        if not (owner := self._owners.get(claim.idempotency_key)):
            return
        course, keys = self._courses[owner], [step.key for step in self._records[owner].steps]
        others = course.claims - {claim.idempotency_key}
        unsettled = [p for p in self._world.bank.open_requests() if p.idempotency_key in others]
        self._require(not unsettled, "A procedure went on while a step was not settled")
        if call.original:
            self._require(course.on_failure == "undo", "A procedure undid what it should leave")
            self._require(self.owns(claim, call.original), "A procedure undid another's effect")
            course.undos.append(keys.index(call.original.key))
        else:
            self._require(not course.undos, "A step ran after an undo")
            course.steps.append(keys.index(call.key))
            paid = {payment.key for payment in self._world.bank.payments}
            in_turn = course.on_failure == "continue" or paid >= set(keys[: course.steps[-1]])
            self._require(in_turn, "A step ran though an earlier one was not done")
        in_order = course.steps == sorted(course.steps)
        self._require(in_order and course.undos == sorted(course.undos)[::-1], "It is out of order")

    def _own(self, procedure_id):
        """By key, the steps that this procedure carried out."""
        payments, claims = self._world.bank.payments, self._courses[procedure_id].claims
        keys = [step.key for step in self._records[procedure_id].steps]
        return {p.key: p for p in payments if p.idempotency_key in claims and p.key in keys}

    def _is_undone(self, key):
        """Whoever made it. A step that replayed an effect is undone once that effect is."""
        return any(self._oracle.undos_of(p) for p in self._world.bank.payments if p.key == key)

    def check(self):
        """Operators may read their list at any moment, and not only once all is at rest."""
        for record in self._records.values():
            if record.status == "needs_operator":
                self._check_what_operators_read(record)

    def check_the_end(self, told):
        page = list_procedures(self._world.deployment, person("operator"), None, 100)
        listed = {record.id for record in page.records}
        for record in self._records.values():
            self._require(record.status != "running", "A procedure never ended")
            if record.id in listed:
                self._check_it_is_explained(record)
            else:
                self._check_it_is_whole(record)
        for call_id, outcome, result in told:
            if isinstance(result, dict) and "steps" in result and outcome not in UNSETTLED:
                self._check_what_was_told(call_id, outcome, result["steps"])

    def _check_what_operators_read(self, record):
        own, entries = self._own(record.id), self._world.unsettled()
        unsettled = {str(entry.effect.undone_key or entry.effect) for entry in entries}
        for step in step_states(self._world.store, record.steps):
            if step.key not in own:
                true = ["not_done", "done_earlier"] + ["undone"] * self._is_undone(step.key)
            else:
                true = ["undone" if self._oracle.undos_of(own[step.key]) else "left"]
            true += ["unsettled"] * (step.key in unsettled)
            self._require(step.state in true, "The operators were not told exactly what remains")

    def _check_it_is_explained(self, record):
        self._reached[f"procedure: left to an operator, {record.reason}"] += 1
        for step in step_states(self._world.store, record.steps):
            if record.reason == "not_undone" and step.state == "left":
                self._require(step.why, "A finished step was never undone, and nothing says why")

    def _check_it_is_whole(self, record):
        course, own = self._courses[record.id], self._own(record.id)
        paid = {payment.key for payment in self._world.bank.payments}
        all_done = not course.undos and all(step.key in paid for step in record.steps)
        all_undone = all(map(self._oracle.undos_of, own.values()))
        how = "all done" if all_done else "all undone" if all_undone else "some items done"
        self._reached[f"procedure: {how}"] += bool(own)
        is_whole = all_done or all_undone or course.on_failure == "continue"
        self._require(is_whole, "A procedure ended half done, and no operator was told")

    def _check_what_was_told(self, call_id, outcome, steps):
        own = self._own(call_id) if call_id in self._records else {}
        paid = {payment.key for payment in self._world.bank.payments}
        for step in steps:
            said, payment = step["outcome"], own.get(step.get("key"))
            if said == "created":
                true = payment
            elif said == "undone":
                true = self._is_undone(step["key"])
            elif said == "replayed":
                true = not payment and step["key"] in paid
            else:
                true = said in UNSETTLED or not payment
            self._require(true, f"Somebody was told that a step is '{said}', which is false")
        if outcome in ("created", "replayed"):
            whole = all(step["outcome"] in ("created", "replayed") for step in steps)
            self._require(whole, "Somebody was told that a procedure is done, which is false")
