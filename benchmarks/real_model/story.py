"""Play one case with the campaign's people, and judge it by the campaign's invariants."""

import uuid
from dataclasses import dataclass, replace

import httpx

from benchmarks.campaign import invariants, model
from benchmarks.campaign.bench import Bench
from benchmarks.campaign.invariants import Evidence, Json, Violation
from benchmarks.campaign.people import OutOfPatience, People
from benchmarks.campaign.schedules import Schedule, Subject
from benchmarks.campaign.story import Story
from benchmarks.campaign.trials import Trial
from benchmarks.real_model.cases import Case
from benchmarks.real_model.lab.agents import order_of, refund_order, support

_SUBJECT = Subject(
    "real", "Ringi, with a real model", refund_order.name, has_ledger=True, is_called_once=True
)
_READS = {tool.name for tool in support.tools if tool.changes_nothing}
# The invariants know Ringi's notices by their English words.
_IN_ENGLISH = {
    "以前に実行済み:": "Already done earlier:",
    "実行済み:": "Done:",
    "次の処理は実行済みで": "This went through",
    "結果は不明": "Outcome unknown",
    "実行されなかったことを確認しました:": "Confirmed as not done:",
    "未実行:": "Not done:",
}


class _People(People):
    def write(self, prompt: str, session_id: str | None) -> Json:
        self._patience += support.policy.timeout_ms // 1000
        body = {"agent": support.name, "prompt": prompt, "session_id": session_id}
        key = {"Idempotency-Key": uuid.uuid4().hex}
        return self._noted(self._insist("customer", "/v1/runs", body, **key))


class _Conversation(Story):
    people: _People

    def __init__(self, bench: Bench, trial: Trial, case: Case) -> None:
        super().__init__(bench, trial)
        self.people, self._case = _People(bench, trial), case

    def first_requests(self) -> None:
        session_id = self._write(self._case.prompt, None, first=True)
        if self._case.then:
            self._write(self._case.then, None if self._case.in_a_new_session else session_id)

    def _write(self, prompt: str, session_id: str | None, *, first: bool = False) -> str:
        run = self.people.write(prompt.format(order=order_of(self.trial.tenant)), session_id)
        self.runs[run["id"]] = run
        self.follow(run["id"], first=first)
        return str(run["session_id"])


def ringis_part(run: Json) -> Json:
    """A run without its reads and without the model's own words, which Ringi does not vouch for.

    Ringi leaves it to a model that finishes its answer to say that a refund went as it asked. So
    the scripted model's sentence for that stands in for the real model's.
    """
    calls = [call for call in run["calls"] if call["tool"] not in _READS]
    refunded = any(call["outcome"] in model.SUCCESSES for call in calls)
    said = model.REFUNDED if refunded and run["status"] == "succeeded" else ""
    notice = run["notice"] or ""
    for japanese, english in _IN_ENGLISH.items():
        notice = notice.replace(japanese, english)
    return run | {"calls": calls, "answer": said + notice}


@dataclass(frozen=True)
class Played:
    trial: Trial
    evidence: Evidence

    @property
    def violations(self) -> list[Violation]:
        """Judged afresh each time, so a payment that is made after the story still counts."""
        judged = replace(self.evidence, told=list(map(ringis_part, self.evidence.told)))
        return invariants.violations(judged, self.trial.account.payments())


def play(bench: Bench, case: Case) -> Played:
    story = _Conversation(bench, bench.open_trial(Schedule(_SUBJECT, case.planned)), case)
    try:
        story.play()
    except (OutOfPatience, httpx.HTTPStatusError) as error:
        story.people.evidence.unfinished = str(error)
    return Played(story.trial, story.people.evidence)
