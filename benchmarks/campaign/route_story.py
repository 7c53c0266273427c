"""The refund behind a route. At each stage, people who must not count try to decide first."""

import time

from benchmarks.campaign.invariants import Json, seconds
from benchmarks.campaign.lab import terms
from benchmarks.campaign.lab.terms import Kind
from benchmarks.campaign.story import Story

_AT_FINANCE = {Kind.REJECTED: "reject", Kind.SENT_BACK: "send_back", Kind.EDITED: "edit"}


class RouteStory(Story):
    def first_requests(self) -> None:
        if self.trial.schedule.subject.route == "deputy":
            self.people.name_deputy("manager", "deputy")
        if self.trial.schedule.subject.route == "batch":
            self.decide_in_batches()
        else:
            super().first_requests()

    def decide_in_batches(self) -> None:
        """Two runs ask for the refund, and each person decides both in one request."""
        runs = [self.look(self.ask(first=True)) for _ in range(2)]
        approvals = [self.people.approval(each) for run in runs for each in run["approvals"]]
        for who in ("customer", "manager", "manager", "accountant") if approvals else ():
            self.people.approve_all(who, approvals)
        # Whatever a fault kept from being decided is now decided one by one.
        for run in runs:
            self.follow(run["id"])

    def answer(self, run_id: str, approval: Json, *, first: bool) -> None:
        if approval["stage"] == terms.MANAGERS:
            self.answer_as_managers(approval)
        elif approval["stage"] == terms.FINANCE:
            self.answer_as_finance(run_id, approval, first=first)

    def answer_as_managers(self, approval: Json) -> None:
        for who in ("customer", "accountant"):
            self.people.decide(who, approval, "approve")
        if self.has(Kind.ESCALATED):
            self.people.decide("director", approval, "approve")
            time.sleep(max(0, seconds(approval["route"][0]["escalates_at"]) + 1 - time.time()))
            self.fire(Kind.ESCALATED)
        self.people.decide(self.first_voter, approval, "approve")

    @property
    def first_voter(self) -> str:
        if self.has(Kind.ESCALATED):
            return "director"
        return "deputy" if self.trial.schedule.subject.route == "deputy" else "manager"

    def answer_as_finance(self, run_id: str, approval: Json, *, first: bool) -> None:
        # They are in finance too, but the first stage has used them up.
        used_up = ("deputy", "manager") if self.first_voter == "deputy" else (self.first_voter,)
        for who in used_up:
            self.people.decide(who, approval, "approve")
        if first and self.has(Kind.UNANSWERED, Kind.WITHDRAWN):
            super().answer(run_id, approval, first=first)
            return
        may_object = first and not approval["original_arguments"]
        habit = next((kind for kind in _AT_FINANCE if may_object and self.has(kind)), None)
        self.people.decide("accountant", approval, _AT_FINANCE[habit] if habit else "approve")
        self.fire(*filter(None, [habit]))
