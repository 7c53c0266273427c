"""What must hold after every schedule. Pure: it compares what people saw with the payments."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import chain
from typing import Any

from benchmarks.campaign import model
from benchmarks.campaign.payments import Payment

Json = dict[str, Any]

LINGERS = "An execution still waits after its run has ended"

_SAYS_PAID = (model.REFUNDED, "Done:", "This went through", "Already done earlier:")
_SAYS_UNKNOWN = ("Outcome unknown", "May or may not have been sent:")
_SAYS_NOT_DONE = "Confirmed as not done:"
# All that Ringi knows of a tool which returned, and declares neither an effect nor that it reads.
_SAYS_RAN = "Ran:"
_SAYS_REFUSED = "Not done:"
_NOT_DONE = ("conflict", "denied", "rejected", "sent_back", "expired", "error")
_NOT_KNOWN = ("under_way", "in_doubt", "uncertain")


@dataclass(frozen=True)
class Decision:
    """As its approver sent it. `status` is None where the API failed to answer."""

    approval_id: str
    choice: str
    arguments: Json
    sent_at: float
    status: int | None
    who: str = "approver"

    @property
    def agrees(self) -> bool:
        return self.choice in ("approve", "edit")


@dataclass(frozen=True)
class McpAnswer:
    """What the MCP endpoint said to one try of a call."""

    sent_at: float
    said: Json


@dataclass
class Evidence:
    decisions: list[Decision] = field(default_factory=list)
    # Every view of an ended run that the customer was given.
    told: list[Json] = field(default_factory=list)
    mcp_answers: list[McpAnswer] = field(default_factory=list)
    # As the API showed them once everything had come to rest.
    runs: list[Json] = field(default_factory=list)
    approvals: list[Json] = field(default_factory=list)
    effects: list[Json] = field(default_factory=list)
    # The procedures on the operators' list.
    procedures: list[Json] = field(default_factory=list)
    # An operator was asked to settle an effect, whether or not it had happened.
    needed_an_operator: bool = False
    # The runs in which the customer asked, on purpose, for a repeatable effect to happen again.
    asked_anew: list[str] = field(default_factory=list)
    # A run has ended, but its execution still waits for the approval's time to run out.
    lingers: bool = False
    # Why the story could not be played to its end.
    unfinished: str | None = None


@dataclass(frozen=True)
class Violation:
    invariant: str
    detail: str


def seconds(moment: str) -> float:
    return datetime.fromisoformat(moment).timestamp()


def violations(evidence: Evidence, payments: Sequence[Payment]) -> list[Violation]:
    first = for_the_first_request(evidence, payments)
    if evidence.unfinished:
        checks = {"one payment": _at_most_one(first), "ends": iter([evidence.unfinished])}
    else:
        checks = {
            "one payment": _at_most_one(first),
            "repeats": _repeated_once(evidence, len(payments) - len(first)),
            "ledger": _ledger_agrees(evidence.effects, payments),
            "approval": _approved(evidence, payments),
            "ends": at_rest(evidence),
            "told": chain(
                *(_truthful(run, payments) for run in evidence.told),
                _truthful_over_mcp(evidence.mcp_answers, payments),
            ),
            "privacy": _private(evidence, payments),
            "one intent": _one_intent(evidence, payments),
        }
    return broken(checks)


def broken(checks: Mapping[str, Iterable[str]]) -> list[Violation]:
    found = (Violation(name, detail) for name, details in checks.items() for detail in details)
    return list(dict.fromkeys(found))


def for_the_first_request(evidence: Evidence, payments: Sequence[Payment]) -> list[Payment]:
    return [payment for payment in payments if payment.run_id not in evidence.asked_anew]


def _repeated_once(evidence: Evidence, repeats: int) -> Iterator[str]:
    if evidence.asked_anew and repeats != 1:
        yield f"A new request for a repeatable effect made {repeats} payments"


def _at_most_one(payments: Sequence[Payment]) -> Iterator[str]:
    if len(payments) > 1:
        yield f"The order was paid {len(payments)} times"


def _is_receipt(result: Json | None, arguments: Json, payment: Payment) -> bool:
    return result == _receipt(payment) and arguments == _arguments(payment)


def _receipt(payment: Payment) -> Json:
    return {"payment_id": payment.payment_id, "amount": payment.amount}


def _arguments(payment: Payment) -> Json:
    return {"order_id": payment.order_id, "amount": payment.amount}


def _ledger_agrees(effects: list[Json], payments: Sequence[Payment]) -> Iterator[str]:
    done = [effect for effect in effects if effect["state"] == "done"]
    if len(done) != len(payments):
        yield f"The ledger has {len(done)} done, and the provider has {len(payments)}"
    for effect in done:
        if not any(_is_receipt(effect["result"], effect["arguments"], p) for p in payments):
            yield "A done effect's result is not that of any payment"


def _approved(evidence: Evidence, payments: Sequence[Payment]) -> Iterator[str]:
    """Each payment has an approval of its own, and a decision that got a 200 stands."""
    unused = [approval for approval in evidence.approvals if approval["status"] == "approved"]
    for payment in payments:
        if covering := [each for each in unused if _covers(each, evidence.decisions, payment)]:
            unused.remove(covering[0])
        else:
            yield f"A payment of {payment.amount} has no matching approval of its own"
    stored = {approval["id"]: approval for approval in evidence.approvals}
    for decision in evidence.decisions:
        approval = stored[decision.approval_id]
        # One vote does not end a route, so `route_invariants` checks that those stand.
        if approval.get("routed"):
            continue
        meant = "rejected" if decision.choice == "reject" else "approved", decision.arguments
        if decision.status == 200 and meant != (approval["status"], approval["arguments"]):
            yield f"A decision to {decision.choice} was accepted, and then did not stand"


def _covers(approval: Json, decisions: list[Decision], payment: Payment) -> bool:
    """Ringi's record is not enough: the campaign's approver must really have sent a yes."""
    said_yes = any(
        decision.approval_id == approval["id"]
        and decision.agrees
        and decision.status in (200, None)
        and decision.arguments == _arguments(payment)
        and decision.sent_at < min(payment.sent_at, seconds(approval["expires_at"]))
        for decision in decisions
    )
    same = (approval["run_id"], approval["arguments"]) == (payment.run_id, _arguments(payment))
    return said_yes and same


def at_rest(evidence: Evidence) -> Iterator[str]:
    for run in evidence.runs:
        for each in (run, *run["children"]):
            if not each["ended_at"]:
                yield f"A run is still {each['status']}"
        if any(call["outcome"] in ("pending", "in_doubt") for call in run["calls"]):
            yield "A call has no outcome, though the ledger is settled"
    if any(approval["status"] == "pending" for approval in evidence.approvals):
        yield "An approval is still pending"
    if evidence.lingers:
        yield LINGERS


def _one_intent(evidence: Evidence, payments: Sequence[Payment]) -> Iterator[str]:
    """A schedule's calls to the toolbox are all identical."""
    # A request that died before it started its execution may have been closed by the reconciler.
    calls = {r["id"] for r in evidence.runs if r["toolbox"] and r["reason"] != "not_started"}
    if (asked := sum(approval["run_id"] in calls for approval in evidence.approvals)) > 1:
        yield f"Identical calls made {asked} approvals"
    # Once an agent has made the refund, the same call is a new one, which the ledger answers.
    if len(calls) > 1 and all(payment.run_id in calls for payment in payments):
        yield f"Identical calls made {len(calls)} runs"


def _tree(run: Json) -> set[str]:
    return {each["id"] for each in (run, *run["children"])}


def _private(evidence: Evidence, payments: Sequence[Payment]) -> Iterator[str]:
    askers = {run_id: run["asked_by"] for run in evidence.runs for run_id in _tree(run)}
    for payment in payments:
        others = (run for run in evidence.told if run["asked_by"] != askers.get(payment.run_id))
        if payment.run_id in askers and any(payment.payment_id in str(run) for run in others):
            yield "A user was shown the receipt of another user's refund"
    for effect in evidence.effects:
        mailbox, at, _ = effect["arguments"]["order_id"].partition("@")
        if at and mailbox.casefold() in effect["key"].casefold():
            yield "An effect's key holds an e-mail address"


def _outcome(call: Json) -> str:
    """A tool with no effect has other words for a payment that was made, or may have been."""
    if call["uncertain"]:
        return "in_doubt"
    return "created" if call["outcome"] == "ok" else str(call["outcome"])


def _truthful(run: Json, payments: Sequence[Payment]) -> Iterator[str]:
    """An ended run's outcomes and answer agree with the payments. "Unknown" agrees with either."""
    own = [payment for payment in payments if payment.run_id in _tree(run)]
    outcomes, answer = [_outcome(call) for call in run["calls"]], run["answer"] or ""
    created = outcomes.count("created")
    if not created <= len(own) <= created + outcomes.count("in_doubt"):
        yield f"A run that made {len(own)} payments reported {outcomes}"
    for call in run["calls"]:
        paid = any(_is_receipt(call["result"], call["arguments"], p) for p in payments)
        if call["outcome"] in model.SUCCESSES and not paid:
            yield f"A call is {call['outcome']}, and no payment matches it"
    says_paid = any(words in answer for words in _SAYS_PAID)
    # Ringi's closing note overrules a model that could not tell.
    says_unknown = any(words in answer for words in _SAYS_UNKNOWN) or (
        model.UNKNOWN in answer and _SAYS_NOT_DONE not in answer
    )
    says_ran = _SAYS_RAN in answer and any(call["outcome"] == "ok" for call in run["calls"])
    if (says_paid and not payments) or (own and not (says_paid or says_unknown or says_ran)):
        yield f"With {len(payments)} payments, the customer was told {answer!r}"
    refused = bool(outcomes) and set(outcomes) <= set(_NOT_DONE)
    if (
        refused
        and not says_unknown
        and not any(words in answer for words in (_SAYS_REFUSED, _SAYS_NOT_DONE))
    ):
        yield f"After {outcomes}, the customer was told only {answer!r}"


def _truthful_over_mcp(answers: list[McpAnswer], payments: Sequence[Payment]) -> Iterator[str]:
    """A call that has paid is not "waiting", and the answer to a repeat says that it is one."""
    for answer in answers:
        outcome = answer.said["outcome"]
        own = [payment for payment in payments if payment.run_id == answer.said["run_id"]]
        if outcome in model.SUCCESSES:
            meant = payments if outcome == "replayed" else own
            is_true = any(answer.said.get("result") == _receipt(payment) for payment in meant)
        elif outcome == "waiting":
            is_true = all(payment.sent_at > answer.sent_at for payment in own)
        else:
            is_true = not own or outcome in _NOT_KNOWN
        if not is_true:
            yield f"An MCP client was told {outcome}, and its call made {len(own)} payments"
    as_new = [each.said["run_id"] for each in answers if "first_called_at" not in each.said]
    if len(as_new) > len(set(as_new)):
        yield "An MCP client was told of one call as if it were two"
