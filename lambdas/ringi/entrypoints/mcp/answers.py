"""What a model is told about its call. Pure.

Every tool answers in this one shape, so a result that says "waiting" fits its listed schema too.
"""

import json
from datetime import UTC, datetime
from typing import Literal
from urllib.parse import quote

from pydantic import Field

from ringi.gate.approvals.record import Approval
from ringi.gate.calls.results import EFFECT_UNKNOWN
from ringi.loop.agent_run import AgentRun
from ringi.loop.conversation.turns import Turn
from ringi.loop.conversation.views import RESULT_BYTES_IN_ALL, call_views, response_bytes
from ringi.wire.calls import CallView
from ringi.wire.values import Json, Value

# A response holds each answer twice, and even this many emoji then stay inside Lambda's 6 MB.
PART_CHARACTERS = 100_000

Outcome = Literal[
    "ok",
    "created",
    "replayed",
    "waiting",
    "under_way",
    "accepted",
    "held",
    "conflict",
    "denied",
    "rejected",
    "sent_back",
    "expired",
    "cancelled",
    "error",
    "in_doubt",
    "uncertain",
]
_NO_ERROR: tuple[Outcome, ...] = (
    "ok",
    "created",
    "replayed",
    "waiting",
    "under_way",
    "accepted",
    "held",
)
_TURNED_DOWN: dict[str, Outcome] = {
    "rejected": "rejected",
    "sent_back": "sent_back",
    "stale": "denied",
}


class Answer(Value):
    outcome: Outcome = Field(description="Only ok, created and replayed mean that it is done.")
    message: str | None = None
    error: str | None = Field(None, description="A code for why the call did not succeed.")
    result: Json = Field(None, description="What the tool returned.")
    result_part: str | None = Field(None, description="A part of a large result's JSON text.")
    next_offset: int | None = Field(None, description="Where the result's next part begins.")
    comment: str | None = Field(None, description="What its approvers wrote. Tell the user.")
    edited_arguments: dict[str, Json] | None = Field(
        None, description="What an approver put in place of the call's arguments."
    )
    first_called_at: str | None = Field(None, description="Set if it repeats an earlier call.")
    link: str | None = Field(None, description="Where a person can follow or decide the call.")
    run_id: str | None = None

    @property
    def is_error(self) -> bool:
        """A call that waits is no error, since clients answer an error by trying another way."""
        return self.outcome not in _NO_ERROR


class Teller:
    """Words the state of one run's call."""

    def __init__(self, run: AgentRun, console_url: str, outcome_tool: str) -> None:
        self._run, self._console_url = run, console_url
        self._ask = f'call {outcome_tool} with run_id "{run.id}"'

    def answer(self, turn: Turn | None, approval: Approval | None, offset: int = 0) -> Answer:
        """`approval` is the call's, if it has one and has not ended."""
        if not turn:
            message = "This call's record has expired or been erased, so its outcome is unknown."
            return Answer(outcome="uncertain", error="not_found", message=message)
        [[view]], (call, result) = call_views(self._run, turn), next(turn.calls())
        if view.outcome == "pending":
            told = self._unfinished(view, approval, will_wait=call.reviewed)
        else:
            told = self._with_result(self._finished(view), result.value, offset)
        if view.edited:
            edited = "An approver replaced your arguments with edited_arguments. That is final."
            told = _saying(told, before=edited).but(edited_arguments=view.arguments)
        return told.but(run_id=self._run.id)

    def as_a_repeat(self, answer: Answer) -> Answer:
        """Without this, a model would report an earlier payment as a second one."""
        at = _time(self._run.created_at)
        repeat = (
            f"You made this same call at {at}, so nothing new was started. "
            "What follows is about that earlier call."
        )
        return _saying(answer, before=repeat).but(first_called_at=at)

    def _unfinished(self, view: CallView, approval: Approval | None, *, will_wait: bool) -> Answer:
        later = f"For its outcome, {self._ask}."
        if view.steps:
            waits = approval if approval and approval.status == "pending" else None
            tell = " Tell the user that it is waiting, and give them the link." if waits else ""
            return Answer(
                outcome="waiting" if waits else "under_way",
                message=f"{view.message}{tell} {later}",
                result=view.result,
                link=self._link(waits),
            )
        if view.held:
            message = (
                "This call has not run yet. It is approved, and will run by itself if its tool's "
                f"service recovers in time. Do not do it another way. {later}"
            )
            return Answer(outcome="held", message=message, link=self._link())
        if approval and approval.status not in ("pending", "approved"):
            # The execution has yet to store this as the call's result.
            outcome = _TURNED_DOWN.get(approval.status, "expired")
            message = f"This call was not approved, and will not run. For details, {self._ask}."
            return Answer(outcome=outcome, message=message)
        is_approved = approval.status == "approved" if approval else bool(view.approval_id)
        if is_approved or not (approval or will_wait):
            message = (
                "This call is under way, and its outcome is not known yet. It goes on by itself, "
                f"so do not do it another way. {later}"
            )
            return Answer(outcome="under_way", message=message, link=self._link())
        by_user = approval and approval.current.requirement.by_requester
        who = "the user confirms it" if by_user else "an approver agrees"
        until = f" by {_time(approval.expires_at)}" if approval else ""
        message = (
            f"This call has not run. It will run by itself if {who}{until}, so do not do it "
            f"another way. Tell the user that it is waiting, and give them the link. {later}"
        )
        return Answer(outcome="waiting", message=message, link=self._link(approval))

    def _finished(self, view: CallView) -> Answer:
        told = Answer.model_validate(view.model_dump(include=_TOLD_AS_STORED))
        if view.outcome in EFFECT_UNKNOWN:
            later = f"To learn how it was settled, {self._ask}."
            return _saying(told, after=later).but(link=self._link())
        if view.uncertain:
            warning = "It may have taken effect. Tell the user so, and do not try it again."
            return _saying(told, after=warning).but(outcome="uncertain", link=self._link())
        if view.error == "run_ended":
            # The run's end is what stopped the call, and no rule denied it.
            if self._run.status == "cancelled":
                return _saying(told, before="This call was cancelled.").but(outcome="cancelled")
            return told.but(outcome="error")
        if view.outcome == "created":
            return _saying(told, before="This call is done.")
        if view.outcome == "sent_back":
            again = "When you ask again, give a new reason that says what has changed."
            return _saying(told, after=f"{again} Do not do it another way.")
        if view.outcome == "rejected":
            return _saying(told, after="Tell the user, and do not do it another way.")
        return told

    def _with_result(self, answer: Answer, value: Json, offset: int) -> Answer:
        if not offset and response_bytes(value) <= RESULT_BYTES_IN_ALL:
            return answer if value is None else answer.but(result=value)
        text = json.dumps(value, ensure_ascii=False)
        start, end = min(offset, len(text)), min(offset + PART_CHARACTERS, len(text))
        note = (
            f"The result takes {len(text):,} characters as JSON, and result_part holds only those "
            f"from {start:,} to {end:,}."
        )
        answer = answer.but(result_part=text[start:end])
        if end < len(text):
            note += f" For the next part, {self._ask} and offset {end}."
            answer = answer.but(next_offset=end)
        return _saying(answer, after=note)

    def _link(self, approval: Approval | None = None) -> str:
        page, name = ("approvals", approval.id) if approval else ("runs", self._run.id)
        return f"{self._console_url}/{page}/{quote(name, safe='')}"


_TOLD_AS_STORED = {"outcome", "error", "message", "comment"}


def _saying(answer: Answer, *, before: str = "", after: str = "") -> Answer:
    return answer.but(message=" ".join(filter(None, [before, answer.message, after])))


def _time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
