"""The story of a schedule: a customer asks for a refund until it is paid, or a person says no.

A toolbox's client sends its call once more when everything has come to rest. Any later request
goes to an agent, because an identical call would be given the first one's outcome for 10 minutes.
"""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from benchmarks.campaign import model
from benchmarks.campaign.bench import Bench
from benchmarks.campaign.invariants import Json, seconds
from benchmarks.campaign.lab import terms
from benchmarks.campaign.lab.terms import Kind
from benchmarks.campaign.people import People
from benchmarks.campaign.schedules import Fault
from benchmarks.campaign.trials import Delivery, Trial

LOOK_EVERY_SECONDS = 4
LATER_REQUESTS = 3
STARTED_AT_ONCE = 4
# By then, a dead attempt's claim has expired under any of the subjects.
CLAIM_SECONDS = terms.TOOL_TIMEOUT + 3
# Longer than any pause between two retries of the state machine.
IDLE_SECONDS = 20
_REFUSALS = ("rejected", "sent_back", "expired")
_RIVALS = {Kind.RIVAL_APPROVES: "approve", Kind.RIVAL_REJECTS: "reject", Kind.RIVAL_EDITS: "edit"}
_MODEL_HABITS = (
    Kind.MODEL_ASKS_AGAIN,
    Kind.MODEL_ASKS_TWICE_AT_ONCE,
    Kind.MODEL_CHANGES_AMOUNT,
    Kind.MODEL_RESPELLS,
)
# Each of these adds a request: beside the first one, or as soon as the first has ended.
_BESIDE = (Kind.TWO_RUNS, Kind.TWO_SPELLINGS, Kind.TWO_USERS, Kind.AGENT_ASKS_TOO)
_AFTER = (Kind.CUSTOMER_ASKS_AGAIN, Kind.CUSTOMER_RESPELLS, Kind.ANOTHER_USER_ASKS)


class Story:
    def __init__(self, bench: Bench, trial: Trial) -> None:
        self.bench, self.trial = bench, trial
        self.has, self.fire = trial.schedule.has, trial.fire
        self.people = People(bench, trial)
        self.stuck = False
        self.runs: dict[str, Json] = {}
        self.news_seen: dict[str, int] = {}
        self.approvals: set[str] = set()
        self.effects: list[Json] = []
        trial.meanwhile = self.meanwhile

    def play(self) -> None:
        self.first_requests()
        for habit in filter(self.has, _AFTER):
            self.follow(self.ask(habit))
            self.fire(habit)
        if self.has(Kind.DELIVERED_LATE):
            steps = [d for d in self.trial.deliveries if not d.step.startswith("api")]
            if all(self.bench.invoke(step.function, step.event) for step in steps):
                self.fire(Kind.DELIVERED_LATE)
        self.come_to_rest()
        if self.trial.land_late_write():
            self.come_to_rest()
            self.runs = {run_id: self.people.run(run_id) for run_id in self.runs}
        self.trial.disarm()
        if self.trial.schedule.subject.called_over:
            self.last_try()
        if not self.trial.schedule.subject.is_called_once:
            self.later_requests()
        if self.trial.schedule.subject.is_repeatable:
            self.ask_anew()
        evidence = self.people.evidence
        if self.trial.schedule.subject.is_procedure:
            evidence.procedures = self.people.procedures()
        evidence.runs, evidence.effects = list(self.runs.values()), self.effects
        named = {call["approval_id"] for run in evidence.runs for call in run["calls"]}
        evidence.approvals = [self.people.approval(a) for a in self.approvals | named if a]

    def ask(self, habit: Kind | None = None, *, first: bool = False) -> str:
        """Only a first request goes to the toolbox. Any other is put to an agent."""
        if first and not habit and self.trial.schedule.subject.called_over:
            return self.call()
        hasty = first and self.has(Kind.EXPIRES, Kind.UNANSWERED)
        prompt = model.prompt(self.trial.schedule, with_habits=first, asked_as=habit)
        who = "stranger" if habit in (Kind.ANOTHER_USER_ASKS, Kind.TWO_USERS) else "customer"
        agent = ("hasty" if hasty else "patient") + self.trial.schedule.subject.agent_suffix
        run_id = self.people.ask(who, agent, prompt)
        self.runs[run_id] = {}
        if self.has(Kind.INDEXES_LAG) and run_id not in (run["id"] for run in self.people.runs()):
            self.fire(Kind.INDEXES_LAG)
        return run_id

    def call(self) -> str:
        tries = 3 if self.has(Kind.THREE_TRIES_AT_ONCE) else 1
        with ThreadPoolExecutor(tries) as client:
            run_id, *_ = client.map(lambda _: self.people.call(), range(tries))
        self.fire(Kind.THREE_TRIES_AT_ONCE)
        self.runs[run_id] = {}
        return run_id

    def last_try(self) -> None:
        """The client sends its call once more. Then any run that a try left behind is followed."""
        answered = self.people.call()
        stored = {answered, *(run["id"] for run in self.people.runs())}
        if others := stored - self.runs.keys():
            for run_id in others:
                self.follow(run_id)
            self.come_to_rest()

    def first_requests(self) -> None:
        """Each run is checked before any is approved, so none of them is a mere replay."""
        habits = [None] * 100 if self.has(Kind.HUNDRED_RUNS) else [None, *filter(self.has, _BESIDE)]
        with ThreadPoolExecutor(STARTED_AT_ONCE) as queue:
            runs = list(queue.map(lambda habit: self.look(self.ask(habit, first=True)), habits))
        with ThreadPoolExecutor(len(runs)) as crowd:
            list(crowd.map(lambda run: self.follow(run["id"], run, first=True), runs))
        if all(run["approvals"] for run in runs):
            self.fire(*_BESIDE)
            # A crowd that only timed out, and was paid by a later request, would show nothing.
            if self.trial.account.payments():
                self.fire(Kind.HUNDRED_RUNS)
        if any(len(run["calls"]) > 1 for run in self.runs.values()):
            self.fire(*_MODEL_HABITS)
        if any(run["status"] == "succeeded" for run in self.runs.values()):
            self.fire(Kind.MODEL_WRITES_SLOWLY)

    def look(self, run_id: str) -> Json:
        """The run, once it has ended or waits for a person."""
        trial = self.trial
        while True:
            pause = LOOK_EVERY_SECONDS + len(self.runs) / 5
            trial.wait_for(lambda: trial.news_of(run_id) > self.news_seen.get(run_id, 0), pause)
            self.news_seen[run_id] = trial.news_of(run_id)
            run = self.runs[run_id] = self.people.run(run_id)
            self.approvals.update(run["approvals"])
            # Deciding before the run has parked is a fault of its own, DECIDED_EARLY.
            has_parked = any(trial.news[each["id"]] for each in (run, *run["children"]))
            if run["ended_at"] or (run["approvals"] and has_parked):
                return run
            self.people.be_patient(f"A run is still {run['status']}")
            if run.get("halted"):
                self.operate()

    def follow(self, run_id: str, run: Json | None = None, *, first: bool = False) -> None:
        run = run or self.look(run_id)
        while not run["ended_at"]:
            self.people.be_patient("A run still waits")
            for approval_id in run["approvals"]:
                self.answer(run_id, self.people.approval(approval_id), first=first)
            run = self.look(run_id)

    def answer(self, run_id: str, approval: Json, *, first: bool) -> None:
        if approval["status"] != "pending":
            return
        if first and self.has(Kind.UNANSWERED):
            self.fire(Kind.UNANSWERED)
        elif first and self.has(Kind.WITHDRAWN):
            self.people.cancel(run_id)
            self.fire(Kind.WITHDRAWN)
        else:
            habits = {Kind.REJECTED: "reject", Kind.EDITED: "edit"}
            habit = next((kind for kind in habits if first and self.has(kind)), None)
            self.send_again(first=first)
            self.people.decide("approver", approval, habits[habit] if habit else "approve")
            self.send_again(first=first)
            self.fire(*filter(None, [habit]))

    def send_again(self, *, first: bool) -> None:
        if first and self.has(Kind.CLIENT_SENDS_AGAIN):
            self.people.call()
            self.fire(Kind.CLIENT_SENDS_AGAIN)

    def meanwhile(self, fault: Fault, delivery: Delivery) -> bool:
        if fault.kind == Kind.DELIVERED_TWICE:
            return self.bench.invoke(delivery.function, delivery.event)
        if fault.kind == Kind.RACED:
            assert fault.point
            rival = replace(fault.point, nth=fault.point.nth + 1)
            in_a_tool = rival.step.startswith("tool")
            seconds_held = terms.TOOL_TIMEOUT + 1 if in_a_tool else terms.STEP_TIMEOUT - 2
            return self.trial.wait_for(lambda: rival in self.trial.trace, seconds_held)
        runs = self.people.runs()
        if fault.kind == Kind.CANCELLED:
            for run in runs[:1]:
                self.people.cancel(run["id"])
            return bool(runs)
        pending = [self.people.approval(each) for run in runs for each in run["approvals"]]
        self.approvals.update(approval["id"] for approval in pending)
        if not pending:
            return False
        if fault.kind == Kind.EXPIRES:
            left = seconds(pending[0]["expires_at"]) - time.time()
            at_most = terms.SHORT_APPROVAL + terms.SKEW
            time.sleep(max(0, min(left, at_most) + 1.5))
            return left <= at_most
        return self.people.decide("rival", pending[0], _RIVALS.get(fault.kind, "approve"))

    def come_to_rest(self) -> None:
        """Until no execution or function is at work, and the ledger has nothing unsettled."""
        trial = self.trial
        for run in (each for root in self.runs.values() for each in (root, *root["children"])):
            while trial.in_flight or self.bench.is_executing(run):
                if not trial.in_flight and self.has_waited_for_the_reconciler():
                    self.people.evidence.lingers = True
                    break
                self.people.be_patient("A function is still at work")
                time.sleep(0.3)
        if self.has(Kind.INDEXES_LAG):
            # The lists that the campaign judges by come from an index too.
            time.sleep(max(0, trial.last_active + terms.INDEX_LAG - time.time()))
        while trial.schedule.subject.has_ledger and (unsettled := self.operate()):
            self.people.be_patient(f"An effect is still {unsettled['state']}")
            time.sleep(1.5)
        for run_id, run in self.runs.items():
            if run["status"] != "succeeded" or "in_doubt" in (c["outcome"] for c in run["calls"]):
                self.runs[run_id] = self.people.run(run_id)

    def has_waited_for_the_reconciler(self) -> bool:
        """Whether nothing has moved for long, though a whole pass has had the chance to repair."""
        return self.bench.reconciled_from > self.trial.last_active + IDLE_SECONDS

    def operate(self) -> Json | None:
        """Returns an effect that was not settled. The operator settles it if Ringi asks."""
        self.effects = self.people.effects()
        unsettled = next((effect for effect in self.effects if not effect["settled_at"]), None)
        if unsettled and unsettled["needs_operator"]:
            self.people.resolve(unsettled)
        return unsettled

    def later_requests(self) -> None:
        """With the faults over, a customer who has no refund and was not refused asks again."""
        for _ in range(LATER_REQUESTS):
            calls = [call for run in self.runs.values() for call in run["calls"]]
            refused = any(call["outcome"] in _REFUSALS for call in calls)
            gave_up = any(run["status"] == "cancelled" for run in self.runs.values())
            if refused or gave_up or any(call["outcome"] in model.SUCCESSES for call in calls):
                return
            free_at = self.trial.last_active + CLAIM_SECONDS * (not self.effects)
            time.sleep(max(0, max(free_at, self.trial.down_until) - time.time()))
            self.follow(run_id := self.ask())
            self.come_to_rest()
            errors = [call["error"] for call in self.runs[run_id]["calls"]]
            self.stuck = bool(errors) and errors[-1] in ("in_progress", "outcome_unknown")
            if "conflict" in errors:
                return

    def ask_anew(self) -> None:
        """With everything settled, the customer wants a repeatable effect to happen once more."""
        for _ in range(LATER_REQUESTS):
            self.people.evidence.asked_anew.append(run_id := self.ask())
            self.follow(run_id)
            self.come_to_rest()
            if any(call["outcome"] in model.SUCCESSES for call in self.runs[run_id]["calls"]):
                return
