"""What must hold after a procedure. Pure: it compares what people saw with the provider's books."""

from collections import Counter
from collections.abc import Iterator, Sequence
from enum import StrEnum
from itertools import chain, pairwise

from benchmarks.campaign.invariants import Evidence, Json, Violation, at_rest, broken
from benchmarks.campaign.lab.terms import STEPS
from benchmarks.campaign.payments import Payment

_ACTED = ("created", "undone")


class Ending(StrEnum):
    DONE = "All done"
    UNDONE = "All undone"
    UNTOUCHED = "No step done"
    LEFT = "Left to an operator"


def actions(payments: Sequence[Payment]) -> list[str]:
    """The steps and undos that happened, in order. The provider books each in place of an order."""
    return [payment.order_id for payment in payments]


def _remaining(made: Sequence[str]) -> list[str]:
    return [step for step, undo in STEPS.items() if step in made and undo not in made]


def ending(payments: Sequence[Payment]) -> Ending:
    if not (made := actions(payments)):
        return Ending.UNTOUCHED
    remaining = _remaining(made)
    return Ending.DONE if remaining == list(STEPS) else Ending.LEFT if remaining else Ending.UNDONE


def violations(evidence: Evidence, payments: Sequence[Payment]) -> list[Violation]:
    made = actions(payments)
    once = (f"{action} happened {n} times" for action, n in Counter(made).items() if n > 1)
    if evidence.unfinished:
        return broken({"once": once, "ends": [evidence.unfinished]})
    return broken(
        {
            "once": once,
            "order": _in_order(payments),
            "all or nothing": _whole_or_handed_over(evidence, payments),
            "ledger": _ledger_agrees(evidence.effects, payments),
            "approval": _approved(evidence, payments),
            "ends": at_rest(evidence),
            "told": chain(*(_truthful(run, made) for run in evidence.told)),
        }
    )


def _in_order(payments: Sequence[Payment]) -> Iterator[str]:
    made = list(dict.fromkeys(actions(payments)))
    steps = list(STEPS)[: sum(action in STEPS for action in made)]
    undos = [STEPS[step] for step in reversed(steps) if STEPS[step] in made]
    if made != [*steps, *undos]:
        yield f"The provider saw {made}"
    for earlier, later in pairwise(payments):
        if later.sent_at < earlier.landed_at:
            yield f"{later.order_id} was sent before {earlier.order_id} had landed"


def _whole_or_handed_over(evidence: Evidence, payments: Sequence[Payment]) -> Iterator[str]:
    made = actions(payments)
    listed = [step for each in evidence.procedures for step in each["steps"]]
    if ending(payments) == Ending.LEFT and not listed:
        yield f"{_remaining(made)} remain, and no operator was told"
    for step in listed:
        tool = step["tool"]
        true = "not_done" if tool not in made else "undone" if STEPS[tool] in made else "left"
        if step["state"] != true:
            yield f"The operators read that {tool} is {step['state']}, and it is {true}"


def _ledger_agrees(effects: list[Json], payments: Sequence[Payment]) -> Iterator[str]:
    done = [effect for effect in effects if effect["state"] == "done"]
    recorded = sorted((effect["tool"], effect["result"]["payment_id"]) for effect in done)
    if recorded != sorted((payment.order_id, payment.payment_id) for payment in payments):
        yield f"The ledger has {[tool for tool, _ in recorded]}, and not {actions(payments)}"
    for effect in done:
        if bool(effect["undone_at"]) != (STEPS.get(effect["tool"]) in actions(payments)):
            yield f"The ledger is wrong about whether {effect['tool']} was undone"


def _approved(evidence: Evidence, payments: Sequence[Payment]) -> Iterator[str]:
    approved = {each["id"]: each for each in evidence.approvals if each["status"] == "approved"}
    for payment in payments:
        shown = {
            tool
            for decision in evidence.decisions
            if decision.agrees and decision.sent_at < payment.sent_at
            for step in approved.get(decision.approval_id, {}).get("steps", ())
            for tool in (step["tool"], step["undo"])
        }
        if payment.order_id not in shown:
            yield f"No approver had agreed to {payment.order_id}"


def _truthful(run: Json, made: Sequence[str]) -> Iterator[str]:
    for call in run["calls"]:
        said = {step["tool"]: step["outcome"] for step in call["steps"]}
        for tool, undo in STEPS.items():
            true = None if tool not in made else "undone" if undo in made else "created"
            outcome = said.get(tool)
            if outcome != "in_doubt" and true != (outcome if outcome in _ACTED else None):
                yield f"The customer was told that {tool} is {outcome}, after {list(made)}"
        remaining = _remaining(made)
        if call["outcome"] == "created" and remaining != list(STEPS):
            yield f"The customer was told that every step is done, after {list(made)}"
        if call["error"] == "procedure_failed" and remaining:
            yield f"The customer was told that nothing remains, after {list(made)}"
