"""Take one case through its turns on a stack."""

import time
from dataclasses import dataclass

from ringi.client import ApiError, Approval, Client, Run
from ringi.wire.values import JsonObject
from ringi_cli.evals.approvers import Approvers, Undecided
from ringi_cli.evals.cases import Case, Turn
from ringi_cli.evals.faults import Observed, fault_of
from ringi_cli.evals.results import Result

WAIT_SECONDS = 600
POLL_SECONDS = 0.2


@dataclass(frozen=True)
class Player:
    client: Client
    approvers: Approvers
    allow_writes: bool

    def play(self, number: int, case: Case, agent: str) -> Result:
        """It stops at the first fault. Whatever still waits at the end is cancelled."""
        started, fault = time.monotonic(), None
        runs: dict[str, Run] = {}
        withheld: list[str] = []
        session = None
        try:
            for place, turn in enumerate(case.turns, 1):
                try:
                    run = self.client.start(
                        agent,
                        turn.prompt,
                        session_id=session,
                        withhold_writes=not self.allow_writes,
                    )
                except ApiError as refusal:
                    fault = f"The run did not start: {refusal}"
                else:
                    runs[run.id], session = run, run.session_id
                    seen, fault = self._take(turn, run.id)
                    runs[run.id] = seen.run
                    withheld += seen.withheld
                if fault:
                    fault = f"Turn {place}: {fault}" if case.then else fault
                    break
            seconds = time.monotonic() - started if runs else 0
        finally:
            for run in runs.values():
                if not run.ended_at:
                    self.client.cancel(run.id)
        costs = [run.usage.cost_usd for run in runs.values()]
        return Result(
            case=number,
            prompt=case.prompt,
            run_id=next(reversed(runs), None),
            fault=fault,
            withheld=withheld,
            seconds=round(seconds, 3),
            tokens=sum(run.usage.total_tokens for run in runs.values()),
            cost_usd=None if None in costs else sum(filter(None, costs)),
        )

    def _take(self, turn: Turn, run_id: str) -> tuple[Observed, str | None]:
        run, pending = self._at_rest(run_id)
        before_edits: dict[str, JsonObject] = {}
        undecided = None
        for number, decision in enumerate(turn.decisions, 1):
            seen = Observed(run, self._children(run), before_edits)
            if not pending:
                # A call that went wrong is the likely cause, so its fault is told first.
                return seen, fault_of(turn, seen) or f"Decision {number}: nothing waits for it."
            try:
                decided = self.approvers.decide(self.client, turn, decision, seen, pending)
            except (Undecided, ApiError) as refusal:
                undecided = f"Decision {number}: {refusal}"
                break
            before_edits.setdefault(decided.id, decided.arguments)
            run, pending = self._at_rest(run_id)
        seen = Observed(run, self._children(run), before_edits)
        return seen, undecided or fault_of(turn, seen)

    def _at_rest(self, run_id: str) -> tuple[Run, list[Approval]]:
        """After the last vote, a run still reads as waiting until its execution has woken."""
        deadline = time.monotonic() + WAIT_SECONDS
        while True:
            run = self.client.wait(run_id, seconds=max(0, deadline - time.monotonic()))
            approvals = map(self.client.approval, () if run.ended_at else run.approvals)
            pending = [each for each in approvals if each.status == "pending"]
            is_stuck = run.halted or not run.approvals
            if run.ended_at or pending or is_stuck or time.monotonic() >= deadline:
                return run, pending
            time.sleep(POLL_SECONDS)

    def _children(self, run: Run) -> dict[str, Run]:
        children: dict[str, Run] = {}
        for child_id in filter(None, (call.child_run_id for call in run.calls)):
            child = self.client.run(child_id)
            children |= {child.id: child} | self._children(child)
        return children
